"""A camera's way through the graph. Nothing is built from it. Blender reads it, so it uses only NumPy."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from heapq import heappop, heappush
from itertools import pairwise
from typing import Final

import numpy as np

from ..geometry.lines import walked_along
from ..geometry.projection import bearings, lengths
from ..types import Array
from .graph import Graph

SAME_POINT: Final = 1e-3  # m. Stations and links are each rounded to a tenth of this.


def _visits(graph: Graph) -> list[tuple[int, int]]:
    """Take the links depth first from stop 0. Return each one's number and the stop that it leads to."""
    visits, taken, trail, stop = [], set(), [], 0
    reached = np.isfinite(graph.distances_from(0))
    count = sum(reached[link.start] for link in graph.links)
    while len(taken) < count:
        if (number := next((k for k in graph.links_at(stop) if k not in taken), None)) is None:
            number = trail.pop()
        else:
            taken.add(number)
            trail.append(number)
        visits.append((number, stop := graph.links[number].other(stop)))
    return visits


def _way_to_nearest(graph: Graph, start: int, goals: set[int], preferred: set[int]) -> list[int]:
    """Return the nodes that lead from `start` to a goal. Stop K is node K, and link K's middle is node ~K."""
    waiting, seen = [((0, 0), [start])], {start}
    while True:
        (strayed, steps), way = heappop(waiting)
        if (node := way[-1]) in goals:
            return way
        for other in {*(graph.links[~node].stops if node < 0 else (~k for k in graph.links_at(node)))} - seen:
            seen.add(other)
            is_a_part = other >= 0 or ~other in graph.joins
            heappush(waiting, ((strayed + (is_a_part and other not in preferred), steps + 1), [*way, other]))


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

    @classmethod
    def visiting(cls, graph: Graph, nodes: Sequence[int]) -> "Tour":
        """Visit some stops K and middles of links ~K: the first, and then always the nearest one left."""
        way, left = [nodes[0]], set(nodes[1:])
        while left:
            way += _way_to_nearest(graph, way[-1], left, set(nodes))[1:]
            left.remove(way[-1])
        legs = [
            graph.links[~to].half_from(node) if to < 0 else graph.links[~node].half_from(to)[::-1]
            for node, to in pairwise(way)
        ]
        start = graph.links[~way[0]].middle if way[0] < 0 else graph.stations[way[0]]
        return cls(np.vstack([start, *(leg[1:] for leg in legs)]))

    def visits_to(self, position: Array) -> Array:
        """Return the indices at which the line passes through a position."""
        return np.flatnonzero(lengths(self.line - position) < SAME_POINT)

    @cached_property
    def walked(self) -> Array:
        """Return the (M,) metres in plan from the start to each point."""
        return walked_along(self.line)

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

    def floors(self, heights: Array) -> Array:
        """Return the (M,) heights of the ground under the line, given the cameras' `heights` above it."""
        above = np.interp(np.arange(len(self.line)), self.arrivals, heights[list(self.stops)])
        return self.line[:, 2] - above

    def _along(self, walked: Array, values: Array) -> Array:
        return np.interp(walked, self.walked, values)
