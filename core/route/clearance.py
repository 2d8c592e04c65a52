"""Measure the safe region: cameras leave the eye line until they run into something or lose the ground."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
from scipy.spatial import KDTree

from ..geometry.projection import lengths, unit_vectors
from ..types import Array, PointCloud
from .graph import Graph, Link
from .safe_region import OPTIONS, SafeRegion, enclosed, swept, without_niches
from .tour import Tour


@dataclass(frozen=True, eq=False)
class _Rays:
    """A row of level rays, and how far a camera may go along each."""

    origins: Array  # (M, 3)
    yaws: Array  # (M,) degrees
    reaches: Array  # (M,) m. They are shortened in place, so a reversed row follows.

    def reversed(self) -> "_Rays":
        return _Rays(self.origins[::-1], self.yaws[::-1], self.reaches[::-1])

    @property
    def directions(self) -> Array:
        return unit_vectors(np.radians(self.yaws), np.zeros(1))

    @property
    def ends(self) -> Array:
        return (self.origins + self.reaches[:, None] * self.directions)[:, :2]


def _sideways(link: Link) -> tuple[_Rays, _Rays]:
    """Return the rays to the left of a link, and those to its right."""
    tour = Tour(link.line)
    walked = tour.every(OPTIONS.step) if tour.length > OPTIONS.step else np.array([0, tour.length])
    eyes, yaws, farthest = tour.positions(walked), tour.yaws(walked), np.full(len(walked), OPTIONS.farthest)
    return _Rays(eyes, yaws + 90, farthest), _Rays(eyes, yaws - 90, farthest.copy())


def _fan(station: Array, first: float, span: float, is_dead_end: bool) -> _Rays:
    turns = np.linspace(0, span, int(span / OPTIONS.fan_step) + 2)
    outward = np.abs(np.sin(np.radians(turns))) * is_dead_end
    reaches = OPTIONS.beyond / np.maximum(outward, OPTIONS.beyond / OPTIONS.farthest)
    return _Rays(np.tile(station, (len(turns), 1)), first + turns, reaches)


def _gap(ways_out: list[tuple[_Rays, _Rays]]) -> tuple[_Rays, _Rays, _Rays] | None:
    """Find the gap that the left and right rays of a station's links leave, if they leave one.

    Return the fan that fills it, and the rows to each side of that.
    """
    ways_out = sorted(ways_out, key=lambda sides: sides[0].yaws[0] % 360)
    for (left, _), (next_left, right) in pairwise([*ways_out, *ways_out[:1]]):
        if (between := (next_left.yaws[0] - left.yaws[0]) % 360 or 360) > 180:
            return _fan(left.origins[0], left.yaws[0], between - 180, len(ways_out) == 1), left, right
    return None


def _within(metres: float, points: Array, cameras: Array) -> Array:
    return np.isfinite(KDTree(points).query(cameras, distance_upper_bound=metres)[0])


def _shorten(rows: Sequence[_Rays], clouds: Iterable[PointCloud]) -> None:
    """End each ray at the last camera that is clear of every point, and has land below it."""
    origins, directions = np.vstack([row.origins for row in rows]), np.vstack([r.directions for r in rows])
    offsets = OPTIONS.step * np.arange(1, round(OPTIONS.farthest / OPTIONS.step) + 1)
    struck, above_land = np.zeros((2, len(origins), len(offsets)), bool)
    for cloud in filter(len, clouds):
        points, radii = cloud.positions[:: OPTIONS.thinning], cloud.radii[:: OPTIONS.thinning]
        # The finest points lie by the path, however far the rest goes.
        middle = np.median(points[radii <= np.percentile(radii, 10)], axis=0)
        near = np.flatnonzero(lengths(origins - middle) < OPTIONS.nearby)
        cameras = origins[near, None] + directions[near, None] * offsets[:, None]
        land = points[points[:, 2] < origins[near, 2].max(initial=-np.inf), :2]
        struck[near] |= _within(OPTIONS.clearance, points, cameras)
        above_land[near] |= _within(OPTIONS.foothold, land, cameras[..., :2])
    clear = OPTIONS.step * np.logical_and.accumulate(above_land & ~struck, axis=1).sum(axis=1)
    for row, own in zip(rows, np.split(clear, np.cumsum([len(row.yaws) for row in rows])), strict=False):
        row.reaches[:] = np.minimum(row.reaches, without_niches(own))


def measure_safe_region(graph: Graph, heights: Array, clouds: Iterable[PointCloud]) -> SafeRegion:
    """Sweep both sides of every link, and fan out from a station into the gap that its links leave.

    `heights` are those of each stop's camera above the ground.
    """
    if not graph.links:
        fan = _fan(graph.stations[0], graph.forward(0) + 90, 360, is_dead_end=True)
        _shorten([fan], clouds)
        return SafeRegion(tuple(enclosed(fan.origins[0, 2] - heights[0], fan.origins[0, 2], fan.ends)))
    sides, ways_out = list(map(_sideways, graph.links)), [[] for _ in heights]
    for link, (left, right) in zip(graph.links, sides, strict=True):
        ways_out[link.start].append((left, right))
        ways_out[link.end].append((right.reversed(), left.reversed()))
    gaps = {stop: gap for stop, gap in enumerate(map(_gap, ways_out)) if gap}
    _shorten([*chain(*sides), *(fan for fan, _, _ in gaps.values())], clouds)

    areas = []
    for link, (left, right) in zip(graph.links, sides, strict=True):
        floors = left.origins[:, 2] - np.linspace(heights[link.start], heights[link.end], len(left.origins))
        areas += swept(left.origins, floors, left.ends, right.ends)
    for stop, (fan, left, right) in gaps.items():
        # A thin fan that went farther than the rays beside it would be a niche.
        fan.reaches[:] = np.minimum(fan.reaches, max(left.reaches[0], right.reaches[0]))
        x, y, eye = graph.stations[stop]
        areas += enclosed(eye - heights[stop], eye, np.vstack([(x, y), fan.ends]))
    return SafeRegion(tuple(areas))
