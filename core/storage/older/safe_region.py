"""Formats 1 and 2 stored the safe region as the metres left and right of each point of their one eye line."""

from itertools import pairwise

import numpy as np

from ...route.frames import numbers_from
from ...route.safe_region import SafeRegion, enclosed, swept, without_niches
from ...route.tour import Tour
from ..world import World

_END_RADII = (0.6, 3.0)  # m
_ARC = np.radians(np.arange(15, 180, 15))  # From one side, round an end of the line, to the other.


def from_widths(world: World, stored: list[list[float]]) -> SafeRegion:
    """Close each end with the half circle that those formats fenced there."""
    tour, widths = Tour.of(world.graph), numbers_from(stored, -1, 2)
    if len(widths) != len(tour.line):
        return SafeRegion()
    left, right = map(without_niches, widths.T)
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
