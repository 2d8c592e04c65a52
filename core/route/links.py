"""The way from a station to its neighbour, as a sphere needs to know it."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..geometry.projection import lengths
from ..types import Array
from .line import Route

LEVEL = np.array([1, 1, 0], np.float32)
CLIMB_CELL, CLIMB_REACH = 0.2, 20.0  # m: the grid on which a slope is carried out to the sides.
CLIMB_SOFTNESS = 0.15  # m


@dataclass(frozen=True)
class Link:
    """Level, and measured from the station. A slope is added last, by `climb`."""

    axis: Array  # (3,) unit vector toward the neighbour
    length: float  # m to the middle of the join
    left: float  # m by which the path strays to that side of the axis
    right: float

    @property
    def frame(self) -> Array:
        """Columns: ahead, left and up."""
        return np.array([self.axis, (-self.axis[1], self.axis[0], 0), (0, 0, 1)], np.float32).T

    def key(self) -> list[float]:
        return (np.round([*self.axis, self.length, self.left, self.right], 3) + 0.0).tolist()


def link(route: Route, index: int, toward: int) -> Link:
    """From station `index` to the one before or after."""
    first = min(index, toward)
    line = (route.around(first, first + 1) - route.stations[index]) * LEVEL
    chord = (route.stations[toward] - route.stations[index]) * LEVEL
    axis = (chord / lengths(chord)).astype(np.float32)
    start, middle, end = route.walked[route.stride * np.array([2 * index, 2 * first + 1, 2 * toward]) // 2]
    aside = line @ (-axis[1], axis[0], 0)
    length = float(lengths(chord) * (middle - start) / (end - start))
    return Link(axis, length, float(aside.max()) + 0.0, 0.0 - float(aside.min()))


def links_of(route: Route, index: int) -> dict[int, Link]:
    """By the neighbour's index."""
    return {k: link(route, index, k) for k in (index - 1, index + 1) if 0 <= k < len(route.stations)}


def crowding(route: Route, index: int, reach: float) -> Array:
    """(N, 3) level vectors to the stations, other than its neighbours, that a turn brings within reach."""
    others = (route.stations - route.stations[index]) * LEVEL
    steps = np.abs(np.arange(len(others)) - index)
    walked = np.abs(route.walked[:: route.stride] - route.walked[index * route.stride])
    apart = lengths(others)
    return others[(steps > 1) & (apart < 2 * reach) & (apart < 0.99 * walked)].astype(np.float32)


def climb(line: Array, origin: Array, plan: Array) -> Array | float:
    """Metres by which an eye line lies above `origin`, where it is nearest to (..., 2) places from there."""
    line = line - origin
    if not line[:, 2].any():
        return 0.0
    axis = np.arange(-CLIMB_REACH, CLIMB_REACH + CLIMB_CELL / 2, CLIMB_CELL)
    nodes = np.stack(np.meshgrid(axis, axis, indexing="ij"), axis=-1)
    apart = lengths(nodes[:, :, None] - line[:, :2])
    weights = np.exp((apart.min(axis=2, keepdims=True) - apart) / CLIMB_SOFTNESS)
    heights = weights @ line[:, 2] / weights.sum(axis=2)
    places = np.moveaxis((plan + CLIMB_REACH) / CLIMB_CELL, -1, 0)
    return np.asarray(ndimage.map_coordinates(heights, places, np.float32, 1, mode="nearest"))
