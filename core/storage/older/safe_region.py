"""Formats 1 and 2 stored the safe region as the metres left and right of each point of their one eye line."""

from itertools import pairwise

import numpy as np

from ...route.frames import numbers_from
from ...route.safe_region import OPTIONS, SLACK, Area, SafeRegion, enclosed, runs_of, signed_areas
from ...route.tour import Tour
from ...types import Array
from ..world import World

_END_RADII = (0.6, 3.0)  # m
_ARC = np.radians(np.arange(15, 180, 15))  # From one side, round an end of the line, to the other.
_NICHE = 5  # Rays. A narrower bay would only catch a player.
# The convex hull of four points is the largest of these polygons, in one sense or the other.
_HULLS = np.array(
    [(0, 1, 2, 3), (0, 1, 3, 2), (0, 2, 1, 3), (0, 1, 2, 2), (0, 1, 3, 3), (0, 2, 3, 3), (1, 2, 3, 3)]
)


def swept(eyes: Array, floors: Array, lefts: Array, rights: Array) -> list[Area]:
    """Return what a level rod covers between `lefts` and `rights` (M, 2), as it moves along (M, 3) `eyes`."""
    quads = np.stack([rights[:-1], rights[1:], lefts[1:], lefts[:-1]], axis=1)
    sizes = signed_areas(quads[:, _HULLS])
    # Inside a bend the rod's end goes backward, so each step there is an area of its own.
    is_folded = sizes[:, 0] < np.abs(sizes).max(axis=1) - SLACK**2
    bands, areas = np.rint(floors[:-1] / OPTIONS.band), []
    for run in runs_of(np.where(is_folded, np.arange(len(quads)) + 0.5, bands)):
        first, span = run[0], slice(run[0], run[-1] + 2)
        hull = quads[first, _HULLS[np.abs(sizes[first]).argmax()]]
        outline = hull if is_folded[first] else np.vstack([rights[span], lefts[span][::-1]])
        areas += enclosed(floors[run].mean(), eyes[run, 2].mean(), outline)
    return areas


def _without_niches(reaches: Array) -> Array:
    """Cut off the narrow bays among the (M,) metres that a row of rays reach: a morphological opening."""
    for extreme in (np.min, np.max):
        padded = np.pad(reaches, _NICHE // 2, "symmetric")
        reaches = extreme(np.lib.stride_tricks.sliding_window_view(padded, _NICHE), axis=1)
    return reaches


def from_widths(world: World, stored: list[list[float]]) -> SafeRegion:
    """Close each end with the half circle that those formats fenced there."""
    tour, widths = Tour.of(world.graph), numbers_from(stored, -1, 2)
    if len(widths) != len(tour.line):
        return SafeRegion()
    left, right = map(_without_niches, widths.T)
    lefts, rights = (tour.positions(tour.walked, side)[:, :2] for side in (left, -right))
    floors, areas = tour.floors(world.camera_heights), []
    for link in (slice(first, last + 1) for first, last in pairwise(tour.arrivals)):
        areas += swept(tour.line[link], floors[link], lefts[link], rights[link])
    for end, way in ((0, -1), (-1, 1)):
        radius = np.clip(min(left[end], right[end]), *_END_RADII)
        # Straight lines lead from the sides to where they touch the circle.
        arc = _ARC[(left[end] * np.cos(_ARC) <= radius) & (-right[end] * np.cos(_ARC) <= radius)]
        rim = tour.positions(tour.walked[end] + way * radius * np.sin(arc), radius * np.cos(arc))[:, :2]
        areas += enclosed(floors[end], tour.line[end, 2], np.vstack([lefts[end], rim, rights[end]]))
    return SafeRegion(tuple(areas))
