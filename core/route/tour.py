"""A camera's way through the graph. Nothing is built from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from ..geometry.projection import bearings, lengths
from ..types import Array
from .graph import Graph


def _visits(graph: Graph) -> list[tuple[int, int]]:
    """Take every link, depth first from stop 0. Return each link's number and the stop that it leads to."""
    visits, taken, trail, stop = [], set(), [], 0
    while len(taken) < len(graph.links):
        if (number := next((k for k in graph.links_at(stop) if k not in taken), None)) is None:
            number = trail.pop()
        else:
            taken.add(number)
            trail.append(number)
        visits.append((number, stop := graph.links[number].other(stop)))
    return visits


@dataclass(frozen=True, eq=False)
class Tour:
    """An eye line, measured by metres walked. Beyond its ends it goes on straight and level."""

    line: Array  # (M, 3)
    stops: tuple[int, ...] = ()  # As they are visited, and again on the way back from a branch.
    arrivals: tuple[int, ...] = ()  # For each visit, the index of its station in the line.
    links: tuple[int, ...] = ()  # The number of the link from each visit to the next.

    @classmethod
    def of(cls, graph: Graph) -> "Tour":
        visits = _visits(graph)
        legs = [graph.links[number].line_from(stop)[-2::-1] for number, stop in visits]
        arrivals = tuple(np.cumsum([0, *map(len, legs)]).tolist())
        stops, links = (0, *(stop for _, stop in visits)), tuple(number for number, _ in visits)
        return cls(np.vstack([graph.stations[:1], *legs]), stops, arrivals, links)

    @cached_property
    def walked(self) -> Array:
        """Return the (M,) metres in plan from the start to each point."""
        return np.concatenate([[0], np.cumsum(lengths(np.diff(self.line[:, :2], axis=0)))])

    @property
    def length(self) -> float:
        return float(self.walked[-1])

    def yaws(self, walked: Array) -> Array:
        """Return the direction of travel in degrees."""
        if len(self.line) == 1:
            return np.zeros(len(walked))
        return np.degrees(self._along(walked, np.unwrap(bearings(np.gradient(self.line, axis=0)))))

    def positions(self, walked: Array, left: Array | float = 0.0) -> Array:
        """Return (N, 3) positions, `left` metres to the side of the line."""
        yaw = np.radians(self.yaws(walked))
        beyond = walked - np.clip(walked, 0, self.length)
        x, y, z = (self._along(walked, axis) for axis in self.line.T)
        cos, sin = np.cos(yaw), np.sin(yaw)
        return np.stack([x + beyond * cos - left * sin, y + beyond * sin + left * cos, z], axis=1)

    def every(self, metres: float, beyond: float = 0.0) -> Array:
        """Return distances from end to end and `beyond`, evenly spaced and at most `metres` apart."""
        span = self.length + 2 * beyond
        return np.linspace(-beyond, span - beyond, int(np.ceil(span / metres - 1e-6)) + 1)

    def height_near(self, plan: Array) -> Array:
        """Return the height of the eye line where it is nearest to (..., 2) positions."""
        return self.line[KDTree(self.line[:, :2]).query(plan)[1], 2]

    def _along(self, walked: Array, values: Array) -> Array:
        return np.interp(walked, self.walked, values)
