"""A stop's half of each of its links, as its sphere needs to know them."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Final

import numpy as np
from scipy import ndimage
from scipy.spatial.distance import cdist
from scipy.special import softmax

from ..geometry.projection import lengths, unit_vectors
from ..types import Array
from .frames import Frame
from .graph import Graph, Link

LEVEL: Final = np.array([1, 1, 0], np.float32)
BEARINGS: Final = np.radians(np.arange(0.25, 360, 0.5))  # In which a station looks for its rivals.


@dataclass(frozen=True)
class ClimbOptions:
    """How the path's slope is carried out to the sides, on a grid."""

    cell: float = 0.2  # m
    reach: float = 20.0  # m
    far: tuple[float, int] = (800.0, 30)  # m to which the grid goes on from there, and in how many lines.
    softness: float = 0.15  # m


OPTIONS = ClimbOptions()


@dataclass(frozen=True)
class HalfLink:
    """It is level, and measured from the station. A slope is added last, by `climb`."""

    axis: Array  # (3,) unit vector toward the neighbour
    length: float  # m to the middle of the join
    left: float  # m by which the path strays to that side of the axis
    right: float

    @property
    def frame(self) -> Array:
        """Return the 3×3 whose columns point ahead, left and up."""
        return np.array([self.axis, (-self.axis[1], self.axis[0], 0), (0, 0, 1)], np.float32).T

    def key(self) -> list[float]:
        return (np.round([*self.axis, self.length, self.left, self.right], 3) + 0.0).tolist()

    def turned(self, frame: Frame) -> "HalfLink":
        return replace(self, axis=frame.turn(self.axis))


def half_link(link: Link, stop: int) -> HalfLink:
    line = (link.line_from(stop) - link.line_from(stop)[0]) * LEVEL
    axis = (line[-1] / lengths(line[-1])).astype(np.float32)
    steps, aside = lengths(np.diff(line, axis=0)), line @ (-axis[1], axis[0], 0)
    length = float(lengths(line[-1]) * steps[: len(steps) // 2].sum() / steps.sum())
    return HalfLink(axis, length, float(aside.max()) + 0.0, 0.0 - float(aside.min()))


def half_links(graph: Graph, stop: int) -> dict[int, HalfLink]:
    """Return those toward a join, by the number of their link."""
    return {number: half_link(link, stop) for number, link in graph.joins_at(stop).items()}


def crowding(graph: Graph, stop: int, reach: float) -> Array:
    """Return (N, 3) level vectors to the unlinked stations that a turn or a branch brings within reach."""
    others = (graph.stations - graph.stations[stop]) * LEVEL
    walked = graph.distances_from(stop)
    is_near = lengths(others) < np.minimum(2 * reach, 0.99 * walked)
    is_near |= np.isinf(walked) & graph.place_of(stop).is_aside  # Its land must not reach into theirs.
    is_near[graph.neighbours(stop)] = False
    others = others[is_near].astype(np.float32)
    if graph.is_chain or not len(others):
        return others
    # Only those that some ray meets the bisector of first, so that a change farther off changes nothing here.
    nearness = unit_vectors(BEARINGS, np.zeros(1)) @ (others / lengths(others)[:, None] ** 2).T
    return others[np.unique(nearness.argmax(axis=1)[nearness.max(axis=1) > 0])]


def rival_lines(graph: Graph, number: int, reach: float) -> list[Array]:
    """List the lines of the links that a turn or a loop brings within reach of one, but do not meet it."""
    link = graph.links[number]
    apart = cdist(graph.stations[list(link.stops), :2], graph.stations[:, :2]).min(axis=0)
    is_near = apart < np.minimum(reach, 0.99 * graph.distances_from(*link.stops))
    rivals = (other for other in graph.links if not {*other.stops} & {*link.stops})
    return [other.line for other in rivals if is_near[list(other.stops)].any()]


@lru_cache(2)
def _climbs(stored_line: bytes) -> tuple[Array, Array]:
    """Return the metres along both axes of a grid, whose cells grow far out, and the line's height there."""
    line = np.frombuffer(stored_line).reshape(-1, 3)
    far = np.geomspace(OPTIONS.reach, *OPTIONS.far)[1:]
    near = np.arange(-OPTIONS.reach, OPTIONS.reach + OPTIONS.cell / 2, OPTIONS.cell)
    axis = np.concatenate([-far[::-1], near, far])
    apart = cdist(np.stack(np.meshgrid(axis, axis, indexing="ij"), axis=-1).reshape(-1, 2), line[:, :2])
    return axis, (softmax(-apart / OPTIONS.softness, axis=1) @ line[:, 2]).reshape(len(axis), -1)


def climb(line: Array, origin: Array, plan: Array) -> Array | float:
    """Return the metres by which an eye line lies above `origin`, where nearest to (..., 2) offsets."""
    line = (line - origin).astype(float)
    if not line[:, 2].any():
        return 0.0
    axis, heights = _climbs(line.tobytes())
    places = np.moveaxis(np.interp(plan, axis, np.arange(len(axis))), -1, 0)
    return np.asarray(ndimage.map_coordinates(heights, places, np.float32, 1, mode="nearest"))
