"""Find where a captured place ends, because a join leads from it into another."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...geometry.projection import lengths
from ...types import Array
from .options import OPTIONS


@dataclass(frozen=True)
class Exit:
    """It is measured from the station whose points are judged."""

    station: Array  # (3,) the end of the walk.
    beyond: Array  # (3,) the other place's station.

    def is_ahead(self, points: Array) -> Array:
        way = (self.beyond - self.station) * np.array([1, 1, 0], np.float32)
        return (points - self.station) @ (way / lengths(way)) > OPTIONS.threshold


def within_place(kept: Array, points: Array, exits: Sequence[Exit]) -> Array:
    """Toward a join, the last station keeps all that it sees, since it alone is drawn in and opened."""
    away = lengths(points)
    for way_out in exits:
        if not way_out.station.any():
            kept = kept | way_out.is_ahead(points)
            continue
        # A walk that turns back may pass ahead of its own end, and keeps what is nearest to it there.
        theirs = np.minimum(lengths(points - way_out.station), lengths(points - way_out.beyond)) < away
        kept = kept & ~(theirs & way_out.is_ahead(points))
    return kept
