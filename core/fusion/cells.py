"""Which part of the world owns which ground, seen from above.

A join owns a band half way between its two stations. A sphere owns the rest of what is nearest to it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..geometry.lines import distance_to_line, inside_bisector
from ..geometry.projection import lengths
from ..geometry.wrapped import smoothstep
from ..panorama.terrain import REACH, RIM
from ..route.line import Route
from ..types import Array

# Half the width of a join, in spacings. It is wider far from the path, where two grounds differ more.
BAND_AT_PATH, BAND_AT_RIM = 0.25, 0.42


def probe_grid() -> Array:
    """Coarse (N, 2) offsets over all that a cell can reach."""
    axis = np.arange(-REACH, REACH, 0.25, dtype=np.float32)
    return np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)


def across_band(plan: Array, start: Array, end: Array) -> tuple[Array, Array]:
    """How far (..., 2) points are through the join between two stations, 0 to 1, and its width in metres."""
    chord = (end - start)[:2].astype(np.float32)
    length = float(lengths(chord))
    offset = plan - ((start + end)[:2] / 2).astype(np.float32)
    aside = np.abs(offset @ np.array([-chord[1], chord[0]])) / length
    width = 2 * length * (BAND_AT_PATH + (BAND_AT_RIM - BAND_AT_PATH) * smoothstep(aside, 2, 0.75 * RIM))
    return 0.5 + offset @ (chord / length) / width, width


@dataclass(frozen=True)
class Cell:
    """The ground of sphere `first` if `last` is the same, or else of the join between the two."""

    route: Route
    first: int
    last: int

    @property
    def origin(self) -> Array:
        return ((self.route.stations[self.first] + self.route.stations[self.last]) / 2).astype(np.float32)

    @property
    def yaw(self) -> float:
        x, y, _ = self.route.stations[self.last] - self.route.stations[self.first]
        return self.route.yaw(self.first) if self.first == self.last else float(np.degrees(np.arctan2(y, x)))

    @property
    def line(self) -> Array:
        """The eye line, as far as it can matter here."""
        return self.route.around(self.first - 1, self.last + 1)

    @property
    def neighbours(self) -> list[Array]:
        """The stations before and after a sphere."""
        return [
            self.route.stations[k]
            for k in (self.first - 1, self.last + 1)
            if 0 <= k < len(self.route.stations)
        ]

    @cached_property
    def others(self) -> Array:
        """The stations that claim some of this ground, as on the inside of a turn."""
        plan = self.origin[:2] + probe_grid()
        plan = plan[(self._matched(plan) > -1) & (distance_to_line(plan, self.line[:, :2]) < RIM + 1)]
        stations = np.delete(self.route.stations[:, :2], [self.first, self.last], axis=0)
        stations = stations[lengths(stations - self.origin[:2]) < 2 * REACH]
        return stations[np.array([self._nearer_than(other, plan).min() < 0 for other in stations], bool)]

    def key(self) -> list[object]:
        """All of the route that this cell's geometry depends on."""
        return [self.origin.tolist(), self.line.tolist(), self.others.tolist()]

    def margins(self, plan: Array) -> tuple[Array, Array]:
        """Metres inside the cell, negative outside, for (..., 2) points.

        The first is to the parts before and after, whose ground meets this one exactly. The second is to
        any other, as on the inside of a turn.
        """
        foreign = np.full(plan.shape[:-1], np.inf, np.float32)
        for other in self.others:
            foreign = np.minimum(foreign, self._nearer_than(other, plan))
        return self._matched(plan), foreign

    def _matched(self, plan: Array) -> Array:
        start, end = self.route.stations[[self.first, self.last]]
        if self.first != self.last:
            share, width = across_band(plan, start, end)
            return np.minimum(share, 1 - share) * width
        margin = np.full(plan.shape[:-1], np.inf, np.float32)
        for neighbour in self.neighbours:
            share, width = across_band(plan, start, neighbour)
            margin = np.minimum(margin, -share * width)
        return margin

    def _nearer_than(self, other: Array, plan: Array) -> Array:
        own = self.route.stations[self.first : self.last + 1, :2]
        return np.max([inside_bisector(plan, station, other) for station in own], axis=0)

    def owns(self, plan: Array) -> Array:
        return (np.minimum(*self.margins(plan)) >= 0) & (distance_to_line(plan, self.line[:, :2]) < RIM)
