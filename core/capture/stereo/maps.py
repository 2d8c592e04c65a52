"""Convert, resize and fill depth maps. None of this invents a depth between two surfaces."""

import cv2
import numpy as np

from ...geometry import wrapped
from ...types import Array
from .options import OPTIONS


def nearness_of(inverse: Array) -> Array:
    """Nearness is the measure in which depth is corrected: relative error nearby, disparity far away."""
    return np.log(np.clip(inverse, 0, 1 / OPTIONS.nearest).astype(np.float32) + np.float32(OPTIONS.softening))


def inverse_of(nearness: Array) -> Array:
    inverse = np.exp(nearness) - np.float32(OPTIONS.softening)
    return np.clip(inverse, 1 / OPTIONS.farthest, 1 / OPTIONS.nearest)


def picked(image: Array, width: int) -> Array:
    return cv2.resize(image, (width, width // 2), interpolation=cv2.INTER_NEAREST_EXACT)


def resized(values: Array, width: int, step: float | Array) -> Array:
    """Interpolate, except where that would differ by `step` from the nearest pixel."""
    smooth, nearest = wrapped.resize(values, width), picked(values, width)
    return np.where(np.abs(smooth - nearest) < step, smooth, nearest)


def median(values: Array, side: int) -> Array:
    return wrapped.across_seam(lambda padded: cv2.medianBlur(padded, side), values, side // 2)


def extended(values: Array, known: Array) -> Array:
    """Each other pixel takes the nearest known one's value."""
    if not known.any():
        return values

    def fill(padded: Array) -> Array:
        unknown = np.isnan(padded)
        _, nearest = cv2.distanceTransformWithLabels(
            unknown.view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
        )
        return padded[~unknown][nearest.astype(np.int32, copy=False) - 1]

    return wrapped.across_seam(fill, np.where(known, values, np.float32(np.nan)), values.shape[1] / 64)


def land_nearness(depth: Array, sky: Array) -> Array:
    """The land goes on into the sky, so that a window on the skyline lies at one depth."""
    return extended(nearness_of(1 / depth), ~sky)


def steps_of(values: Array, axis: int) -> Array:
    """Return the step from each pixel to the next, beyond any slope on its two sides. A crease has none."""
    step = np.roll(values, -1, axis) - values
    before, after = np.roll(step, 2, axis), np.roll(step, -2, axis)
    step -= np.minimum(np.maximum(np.minimum(before, after), step), np.maximum(before, after))
    if axis == 0:
        step[-1] = 0
    return step
