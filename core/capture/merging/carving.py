"""Slide what hangs in other stations' free space back along its ray, to where they allow it to be.

A lamp post whose depth was guessed would stand once for each photograph. Slid back, each copy stops where
the others see a post too, and the photograph loses nothing.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from ...geometry import wrapped
from ...geometry.projection import panorama_rays
from ...types import Array
from .options import OPTIONS
from .visibility import Reprojection


class FreeSpace:
    """It is what one station saw to be empty."""

    def __init__(self, position: Array, inverse: Array, painted: Array) -> None:
        self._position, reach = position, max(round(OPTIONS.carving_slack * wrapped.per_degree(inverse)), 1)
        self._inverse = wrapped.greatest_nearby(np.where(painted, np.float32(1e3), inverse), reach)

    def holds(self, points: Array, margin: float) -> Array:
        seen = Reprojection.of(points - self._position, self._inverse.shape[1])
        return seen.distance * seen.nearest(self._inverse) < np.exp(-margin)


def _violations(points: Array, spaces: Sequence[FreeSpace], margin: float) -> Array:
    return sum((space.holds(points, margin) for space in spaces), np.zeros(points.shape[:-1], np.int32))


def _least_violating(points: Array, spaces: Sequence[FreeSpace]) -> Array:
    """Return the least factor on the distance of (N, 3) points that leaves each in the fewest free spaces."""
    factors, fewest = np.ones(len(points), np.float32), _violations(points, spaces, OPTIONS.allowed)
    for factor in np.exp(OPTIONS.slide[0] * np.arange(1, OPTIONS.slide[1] + 1, dtype=np.float32)):
        left = np.flatnonzero(fewest)
        count = _violations(points[left] * factor, spaces, OPTIONS.allowed)
        better = count < fewest[left]
        factors[left[better]], fewest[left[better]] = factor, count[better]
    return factors


def carved(depth: Array, sky: Array, trust: Array, spaces: Sequence[FreeSpace]) -> Array:
    """Return the depth of a station at the origin, with no point left where several others saw nothing."""
    width = min(OPTIONS.width, depth.shape[1])
    step = depth.shape[1] // width
    # A small pixel stands for the nearest thing in it, so that no twig is missed.
    nearest = depth.reshape(width // 2, step, width, step).min(axis=(1, 3))
    points = panorama_rays(width) * nearest[..., None]
    afloat = _violations(points, spaces, OPTIONS.afloat) >= OPTIONS.witnesses
    afloat &= (wrapped.resize(trust, width) < OPTIONS.sure_trust) & (points[..., 2] > OPTIONS.lowest)
    afloat &= ~sky.reshape(width // 2, step, width, step).all(axis=(1, 3))
    least = np.zeros_like(nearest)
    least[afloat] = nearest[afloat] * _least_violating(points[afloat], spaces)
    # Neighbours on one thing stop at like depths, or it would be combed out into streaks.
    inverse = wrapped.weighted_blur(afloat / np.maximum(least, 1e-3), afloat, 1.0)
    least = np.where(afloat, 1 / np.maximum(inverse, 1 / depth.max()), 0).astype(np.float32)
    return np.maximum(depth, cv2.resize(least, depth.shape[::-1], interpolation=cv2.INTER_NEAREST))
