"""Finish the borders of surfaces: close the slight steps, and put the real ones on the picture's edges."""

import numpy as np

from ...geometry import wrapped
from ...geometry.projection import lengths
from ...types import Array
from .guided import depth_links, smoothed_along
from .maps import median, steps_of

SLIGHT = 0.04  # A step in nearness.
HEALING = 2.8  # Pixels over which each of two passes spreads one.
TEAR = 0.06  # A step in nearness that is an outline.
ALIKE = 20.0  # Levels between the colours of one surface.
AT_TEAR = 0.3  # How far a pixel at a tear is believed, beside one that is clear of it.
BATCH = 20_000  # Pixels


def healed(nearness: Array, numbers: Array) -> Array:
    """Without the slight steps between pixels of different numbers."""
    for axis, ties in 2 * depth_links(nearness, SLIGHT).by_axis():
        step = steps_of(nearness, axis) * ties * (numbers != np.roll(numbers, -1, axis)) * HEALING**2
        nearness = nearness + smoothed_along((step - np.roll(step, 1, axis))[None], ties, axis, HEALING)[0]
    return nearness


def snapped(nearness: Array, colour: Array, land: Array, reach: int) -> Array:
    """Within `reach` pixels of a tear, each joins the side that has its colour, by a weighted median.

    A matching window makes near things a little too wide.
    """
    (height, width), torn = land.shape, np.zeros_like(land)
    for axis in (0, 1):
        torn |= (np.abs(steps_of(nearness, axis)) > TEAR) & land & np.roll(land, -1, axis)
    distance = wrapped.distance_to(torn, 2 * reach)
    say = (land * np.square(np.clip(distance / reach, AT_TEAR, 1))).ravel()
    outward = np.array([(reach + 1) // 2, reach + 1, 2 * reach])
    down, across = (grid.ravel() for grid in np.meshgrid(*2 * [[*-outward, 0, *outward]]))
    away = np.hypot(down, across).astype(np.float32) / reach
    values, colours, result = nearness.ravel(), colour.reshape(-1, 3), nearness.copy()
    band = np.flatnonzero((distance <= reach) & land)
    for at in np.array_split(band, len(band) // BATCH + 1):
        row, column = np.divmod(at[:, None], width)
        around = np.clip(row + down, 0, height - 1) * width + (column + across) % width
        unlike = lengths(colours[around].astype(np.float32) - colours[at, None]) / ALIKE
        weight = say[around] / (2 + np.square(away)) / np.square(1 + np.square(unlike))
        theirs, each = values[around], np.arange(len(at))
        order = np.argsort(theirs, axis=1)
        below = np.cumsum(np.take_along_axis(weight, order, 1), axis=1)
        middle = theirs[each, order[each, (below < below[:, -1:] / 2).sum(axis=1)]]
        # The nearest pixel of that side has its slope best, and may be the pixel itself.
        nearest = np.where(np.abs(theirs - middle[:, None]) < TEAR / 2, away, np.inf).argmin(axis=1)
        result.flat[at] = theirs[each, nearest]
    return np.where(distance <= reach + 1, median(result, 3), result)
