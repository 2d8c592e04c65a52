"""Tell passers-by and traffic in one photograph: things that can move, where the others saw something else.

Disagreement alone is no proof. A letter box whose depth was guessed wrongly is disagreed with too.
"""

from collections.abc import Callable

import numpy as np

from ...geometry import wrapped
from ...types import Array
from .options import MOVABLE_OPTIONS, OPTIONS
from .visibility import Reprojection


def find_movable(colour: Array, boxes_in: Callable[[Array], Array]) -> Array:
    """Mask the boxes round people, animals and vehicles, from one look at the band where they stand."""
    width, (high, low) = MOVABLE_OPTIONS.width, MOVABLE_OPTIONS.band
    picture, mask = wrapped.resize(colour, width), np.zeros((width // 2, width), bool)
    top, bottom, wrap = (round(d * (width / 360)) for d in (90 - high, 90 - low, MOVABLE_OPTIONS.wrap))
    for left, upper, right, lower in np.rint(boxes_in(wrapped.pad(picture[top:bottom], wrap))).astype(int):
        mask[top + upper : top + lower, np.arange(left - wrap, right - wrap) % width] = True
    return wrapped.resize(mask, colour.shape[1])


class Votes:
    """Other stations vote on the (H, 2H, 3) points of one station, measured from it."""

    def __init__(self, points: Array) -> None:
        self._points = points
        self._backed, self._denied = np.zeros((2, *points.shape[:2]), bool)

    def add(self, shares: Array, difference: Array, position: Array, inverse: Array, blind: Array) -> None:
        """Another station `shares` some surfaces, which it sees with a `difference` in tone."""
        slack, alike = OPTIONS.passing_slack * wrapped.per_degree(inverse), OPTIONS.same_tone
        apart = np.abs(wrapped.weighted_blur(difference, shares, slack / 2)).max(axis=2)
        seen = Reprojection.of(self._points - position, inverse.shape[1])
        nearest = wrapped.greatest_nearby(inverse, max(round(slack), 1))
        self._backed |= shares & (apart < alike)
        self._denied |= shares & (apart > alike)
        self._denied |= (seen.behind(nearest) < -OPTIONS.through) & ~seen.nearest(blind)

    def passing(self, movable: Array) -> Array:
        """Keep the regions of a mask where others saw free space or another colour, and none the same."""
        labels, _ = wrapped.label(movable)
        gone = np.bincount(labels.ravel(), (self._denied & ~self._backed).ravel())
        gone = (gone > OPTIONS.gone * np.bincount(labels.ravel()))[labels] & movable
        return wrapped.dilate(gone, OPTIONS.passing_margin * wrapped.per_degree(gone))
