"""Tell passers-by and traffic in one photograph by what the others saw in their place."""

import numpy as np

from ...geometry import wrapped
from ...types import Array
from .sight import Sight

HIGHEST = 0.8  # m above the camera. What moves stays on the ground; a bough of unsure depth does not.
THROUGH = 0.15  # In log depth, by which another station must see past a point.
SLACK = 1.0  # Degrees by which a thing may be misplaced and still be the same thing.
ALIKE, UNLIKE = 0.25, 0.45  # In log light.
WITNESSES = 2  # One against one, nobody can say whose picture holds the stranger.
SMALLEST = 0.7  # Degrees in radius.
REST = 8.0  # Degrees
MARGIN = 2.5  # Degrees, for hair, feet and shade.


class Votes:
    """About the (H, 2H, 3) points of one station, measured from it."""

    def __init__(self, points: Array) -> None:
        self._points = points
        self._backed = np.zeros(points.shape[:2], bool)
        self._through = np.zeros(points.shape[:2], np.int32)
        self._unlike = np.zeros(points.shape[:2], np.int32)
        self._last = np.full(points.shape, np.nan, np.float32)  # The colour of the last that differed.

    def add(self, shares: Array, difference: Array, position: Array, inverse: Array, blind: Array) -> None:
        """Another station `shares` some surfaces, which it sees with a `difference` in log light."""
        degree = wrapped.per_degree(inverse)
        difference = wrapped.weighted_blur(difference, shares, SLACK / 2 * degree)
        apart = np.abs(difference).max(axis=2)
        self._backed |= shares & (apart < ALIKE)
        unlike = shares & (apart > UNLIKE)
        self._unlike += unlike & (np.abs(difference - self._last).max(axis=2) < ALIKE)
        self._last[unlike] = difference[unlike]
        sight = Sight.of(self._points - position, inverse.shape[1])
        nearest = wrapped.greatest_nearby(inverse, max(round(SLACK * degree), 1))
        self._through += (sight.behind(nearest) < -THROUGH) & ~sight.nearest(blind)

    def passing(self) -> Array:
        """Where several stations saw open space, or one other colour, and none saw what this one did."""
        doubted = (self._through > 0) | np.isfinite(self._last[..., 0])
        doubted &= ~self._backed & (self._points[..., 2] < HIGHEST)
        denied = doubted & ((self._through >= WITNESSES) | (self._unlike >= WITNESSES - 1))
        degree = wrapped.per_degree(denied)
        denied = wrapped.erode(denied, SMALLEST * degree)
        # For the rest of a body that is found, one witness is enough.
        denied |= doubted & wrapped.dilate(denied, REST * degree)
        return wrapped.dilate(denied, MARGIN * degree)
