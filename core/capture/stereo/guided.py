"""Smooth up to edges, with the fast global smoother of Min and others (2014), across the seam.

Affinities are (2, H, W), from 0 to 1: of each pixel to the one below it, and to the one on its right.
"""

from typing import Final

import cv2
import numpy as np
from scipy.linalg import get_lapack_funcs

from ...geometry import wrapped
from ...types import Array
from .options import OPTIONS

TRACE: Final = np.float32(1e-9)  # Added to all, because sums that fade to denormal numbers are slow.


def contrast(picture: Array, other: Array) -> Array:
    """Return the greatest difference in red, green or blue, as uint8."""
    red, green, blue, *_ = cv2.split(cv2.absdiff(picture, other))
    return cv2.max(cv2.max(red, green), blue)


def colour_affinities(picture: Array, levels: float, least: float = 0.0) -> Array:
    table = np.maximum(np.exp(-np.minimum(np.arange(256) / levels, 20)), least).astype(np.float32)
    return table[np.stack([contrast(picture, np.roll(picture, -1, axis)) for axis in (0, 1)])]


def _along_rows(planes: Array, weights: Array) -> Array:
    """All rows are one tridiagonal system, with no weight from the end of one to the start of the next."""
    weights[:, -1] = 0
    weights, sides = weights.ravel(), planes.reshape(len(planes), -1).T
    (solve,) = get_lapack_funcs(("ptsv",), (sides,))
    return solve(1 + weights + np.roll(weights, 1), -weights[:-1], sides)[2].T.reshape(planes.shape)


def smoothed_along(planes: Array, affinity: Array, axis: int, reach: float) -> Array:
    """Average (C, H, W) float32 planes over about `reach` pixels, down (axis 0) or across."""
    weights = affinity * np.float32(reach**2)
    if axis == 0:
        turned = np.stack([cv2.transpose(plane + TRACE) for plane in planes])
        return np.stack([cv2.transpose(plane) for plane in _along_rows(turned, cv2.transpose(weights))])
    margin = min(int(3 * reach) + 1, planes.shape[2] // 8)
    padded = np.concatenate([planes[..., -margin:], planes, planes[..., :margin]], axis=2)
    return _along_rows(padded + TRACE, wrapped.pad(weights, margin))[..., margin:-margin]


def mean_nearby(values: Array, weight: Array, affinities: Array, reach: float, prior: float) -> list[Array]:
    """Return the weighted mean, in which 0 has the weight `prior`, and the mean weight."""
    planes = np.stack([values * weight, weight])
    for share in OPTIONS.passes:
        for axis in (1, 0):
            planes = smoothed_along(planes, affinities[axis], axis, reach * share**0.5)
    return [planes[0] / (planes[1] + prior), planes[1]]
