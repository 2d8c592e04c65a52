"""Rid a depth map of specks and false tears, which would hang in the air as scraps."""

import cv2
import numpy as np

from ...geometry import wrapped
from ...types import Array
from ..stereo.guided import mean_nearby
from ..stereo.maps import extended, steps_of
from .options import OPTIONS


def _steps(nearness: Array) -> Array:
    return np.stack([np.abs(steps_of(nearness, axis)) for axis in (0, 1)])


def without_specks(nearness: Array, land: Array, trust: Array) -> Array:
    """A small piece that is torn from all round it, and that no match vouches for, joins what is nearest."""
    unit, nothing = 1000, np.iinfo(np.int16).min
    area = round(OPTIONS.speck * wrapped.per_degree(land) ** 2)

    def filtered(levels: Array) -> Array:
        return cv2.filterSpeckles(levels, nothing, area, round(unit * OPTIONS.speck_tear))[0]

    levels = wrapped.across_seam(filtered, np.where(land, unit * nearness, nothing).astype(np.int16), area)
    specks = land & (levels == nothing) & (trust < OPTIONS.standing)
    return np.where(specks, extended(nearness, land & ~specks), nearness)


def without_false_tears(nearness: Array, land: Array, shape: Array) -> Array:
    """Close the small tears that the network's `shape` lacks. They lie between two guesses at one surface."""
    reach, (least, most), steps = (
        OPTIONS.mending_reach * wrapped.per_degree(land),
        OPTIONS.small_tear,
        _steps(nearness),
    )
    known = wrapped.greatest_nearby(_steps(shape).max(axis=0), round(reach / 2)) > OPTIONS.network_edge
    stops = (steps > most) | (steps > least) & known
    torn = ((steps > least) & ~stops).any(axis=0) & land
    # The blur of a straight tear peaks at 0.8 / reach.
    share = np.minimum(wrapped.blur(torn.astype(np.float32), reach / 2) * 1.5 * reach, 1) * land
    # One gap in a doorway's outline would let the wall run into it.
    share *= wrapped.smoothstep(wrapped.distance_to((steps > most).any(axis=0), 2 * reach), reach, 2 * reach)
    smooth = mean_nearby(nearness, land.astype(np.float32), (~stops).astype(np.float32), reach, 1e-6)[0]
    return np.where(share > 0.01, nearness + share * (smooth - nearness), nearness)
