"""Smoothing that stops at edges: the fast global smoother of Min and others (2014), across the seam."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.linalg import get_lapack_funcs

from ...geometry import wrapped
from ...types import Array
from .maps import steps_of

PASSES = (0.8, 0.2)  # Shares of the smoothing. The second hides the streaks of the first.
TRACE = np.float32(1e-9)  # Added to all, because sums that fade to denormal numbers are slow.


@dataclass(frozen=True)
class Links:
    """How firmly, from 0 to 1, each pixel is tied to the one below it and to the one on its right."""

    down: Array
    across: Array

    def __mul__(self, other: "Links") -> "Links":
        return Links(self.down * other.down, self.across * other.across)

    def by_axis(self) -> tuple[tuple[int, Array], ...]:
        return (0, self.down), (1, self.across)


def contrast(picture: Array, other: Array) -> Array:
    """The greatest difference in red, green or blue, as uint8."""
    red, green, blue, *_ = cv2.split(cv2.absdiff(picture, other))
    return cv2.max(cv2.max(red, green), blue)


def colour_links(picture: Array, levels: float, least: float = 0.0) -> Links:
    table = np.maximum(np.exp(-np.minimum(np.arange(256) / levels, 20)), least).astype(np.float32)
    return Links(*(table[contrast(picture, np.roll(picture, -1, axis))] for axis in (0, 1)))


def depth_links(nearness: Array, step: float) -> Links:
    return Links(*(1 / (1 + np.square(np.square(steps_of(nearness, axis) / step))) for axis in (0, 1)))


def _along_rows(planes: Array, ties: Array) -> Array:
    """All rows are one tridiagonal system, with no tie from the end of one to the start of the next."""
    ties[:, -1] = 0
    ties, sides = ties.ravel(), planes.reshape(len(planes), -1).T
    (solve,) = get_lapack_funcs(("ptsv",), (sides,))
    return solve(1 + ties + np.roll(ties, 1), -ties[:-1], sides)[2].T.reshape(planes.shape)


def smoothed_along(planes: Array, ties: Array, axis: int, reach: float) -> Array:
    """(C, H, W) float32 planes, averaged over about `reach` pixels down (axis 0) or across."""
    ties = ties * np.float32(reach**2)
    if axis == 0:
        turned = _along_rows(
            np.stack([cv2.transpose(plane + TRACE) for plane in planes]), cv2.transpose(ties)
        )
        return np.stack([cv2.transpose(plane) for plane in turned])
    margin = min(int(3 * reach) + 1, planes.shape[2] // 8)
    padded = np.concatenate([planes[..., -margin:], planes, planes[..., :margin]], axis=2)
    return _along_rows(padded + TRACE, wrapped.pad(ties, margin))[..., margin:-margin]


def mean_nearby(
    values: Array, weight: Array, links: Links, reach: float, doubt: float
) -> tuple[Array, Array]:
    """The weighted mean, drawn toward 0 where the mean weight is not well above `doubt`; and that weight."""
    planes = np.stack([values * weight, weight])
    for share in PASSES:
        for axis, ties in reversed(links.by_axis()):
            planes = smoothed_along(planes, ties, axis, reach * share**0.5)
    return planes[0] / (planes[1] + doubt), planes[1]
