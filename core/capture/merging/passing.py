"""Tell passers-by and traffic in one photograph: things that can move, where the others saw something else.

Disagreement alone is no proof. A letter box whose depth was guessed wrongly is disagreed with too.
"""

from collections.abc import Callable

import numpy as np

from ...geometry import wrapped
from ...types import Array
from .sight import Sight

MOVABLE = ("person", "dog", "cat", "horse", "bicycle", "motorcycle", "car", "bus", "truck")  # COCO's names.
BAND_WIDTH = 1536  # Pixels round. A person 10 m away is 40 high.
BAND = (20, -55)  # Degrees of latitude.
WRAP = 25  # Degrees by which the band goes on past the seam.
THROUGH = 0.15  # In log depth, by which another station must see past a point.
SLACK = 1.0  # Degrees by which a thing may be misplaced and still be the same thing.
ALIKE = 0.25  # In tone.
GONE = 0.25  # Of a box. The rest may be background, which all agree on.
MARGIN = 1.5  # Degrees, for hair, bags and shade.


def find_movable(colour: Array, boxes_in: Callable[[Array], Array]) -> Array:
    """A mask of the boxes round people, animals and vehicles, from one look at the band where they stand."""
    picture, mask = wrapped.resize(colour, BAND_WIDTH), np.zeros((BAND_WIDTH // 2, BAND_WIDTH), bool)
    top, bottom, wrap = (round(d * wrapped.per_degree(picture)) for d in (90 - BAND[0], 90 - BAND[1], WRAP))
    for left, upper, right, lower in np.rint(boxes_in(wrapped.pad(picture[top:bottom], wrap))).astype(int):
        mask[top + upper : top + lower, np.arange(left - wrap, right - wrap) % BAND_WIDTH] = True
    return wrapped.resize(mask, colour.shape[1])


class Votes:
    """About the (H, 2H, 3) points of one station, measured from it."""

    def __init__(self, points: Array) -> None:
        self._points = points
        self._backed, self._denied = np.zeros((2, *points.shape[:2]), bool)

    def add(self, shares: Array, difference: Array, position: Array, inverse: Array, blind: Array) -> None:
        """Another station `shares` some surfaces, which it sees with a `difference` in tone."""
        degree = wrapped.per_degree(inverse)
        apart = np.abs(wrapped.weighted_blur(difference, shares, SLACK / 2 * degree)).max(axis=2)
        sight = Sight.of(self._points - position, inverse.shape[1])
        nearest = wrapped.greatest_nearby(inverse, max(round(SLACK * degree), 1))
        self._backed |= shares & (apart < ALIKE)
        self._denied |= shares & (apart > ALIKE) | (sight.behind(nearest) < -THROUGH) & ~sight.nearest(blind)

    def passing(self, movable: Array) -> Array:
        """Those regions of a mask in which others saw open space or another colour, and none saw the same."""
        labels, _ = wrapped.label(movable)
        gone = np.bincount(labels.ravel(), (self._denied & ~self._backed).ravel())
        gone = (gone > GONE * np.bincount(labels.ravel()))[labels] & movable
        return wrapped.dilate(gone, MARGIN * wrapped.per_degree(gone))
