"""Put the steps of a depth map on its picture's edges: a matching window makes near things too wide."""

from typing import Final

import numpy as np

from ...geometry import wrapped
from ...geometry.projection import lengths
from ...types import Array
from .maps import median, steps_of
from .options import OPTIONS

PIXELS_AT_ONCE: Final = 20_000


def snapped(nearness: Array, colour: Array, land: Array, reach: int) -> Array:
    """Within `reach` pixels of a tear, each joins the side that has its colour, by a weighted median."""
    (height, width), torn = land.shape, np.zeros_like(land)
    for axis in (0, 1):
        torn |= (np.abs(steps_of(nearness, axis)) > OPTIONS.tear) & land & np.roll(land, -1, axis)
    distance = wrapped.distance_to(torn, 2 * reach)
    confidence = (land * np.square(np.clip(distance / reach, OPTIONS.at_tear, 1))).ravel()
    outward = np.array([(reach + 1) // 2, reach + 1, 2 * reach])
    down, across = (grid.ravel() for grid in np.meshgrid(*2 * [[*-outward, 0, *outward]]))
    away = np.hypot(down, across).astype(np.float32) / reach
    values, colours, result = nearness.ravel(), colour.reshape(-1, 3), nearness.copy()
    band = np.flatnonzero((distance <= reach) & land)
    for at in np.array_split(band, len(band) // PIXELS_AT_ONCE + 1):
        row, column = np.divmod(at[:, None], width)
        around = np.clip(row + down, 0, height - 1) * width + (column + across) % width
        unlike = lengths(colours[around].astype(np.float32) - colours[at, None]) / OPTIONS.same_colour
        weight = confidence[around] / (2 + np.square(away)) / np.square(1 + np.square(unlike))
        theirs, each = values[around], np.arange(len(at))
        order = np.argsort(theirs, axis=1)
        below = np.cumsum(np.take_along_axis(weight, order, 1), axis=1)
        middle = theirs[each, order[each, (below < below[:, -1:] / 2).sum(axis=1)]]
        # The nearest pixel of that side has its slope best, and may be the pixel itself.
        nearest = np.where(np.abs(theirs - middle[:, None]) < OPTIONS.tear / 2, away, np.inf).argmin(axis=1)
        result.flat[at] = theirs[each, nearest]
    return np.where(distance <= reach + 1, median(result, 3), result)
