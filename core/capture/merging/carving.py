"""Slide what hangs in other stations' open space back along its ray, to where they allow it to be.

A lamp post whose depth was guessed would stand once for each photograph. Slid back, each copy stops where
the others see a post too, and the photograph loses nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ...geometry import wrapped
from ...geometry.projection import panorama_rays
from ...types import Array
from .sight import Sight

WIDTH = 512
SLACK = 0.7  # Degrees by which a thing may be misplaced and still be the same thing.
AFLOAT, SETTLED = 0.08, 0.02  # In log depth, before what another station sees.
WITNESSES = 2  # One against one, either depth may be the wrong one.
SURE = 0.7  # Trust at which a depth stands whatever the others say.
LOWEST = 0.8  # m above the camera. Lower down, a thing would be slid flat onto what lies behind it.
STRIDE, STEPS = 0.05, 60  # In log depth: out to twenty times as far.


@dataclass(frozen=True)
class OpenSpace:
    """What one station saw to be empty."""

    position: Array  # (3,) float32
    inverse: Array  # A panorama of the inverse depth at which it ends.

    @classmethod
    def of(cls, position: Array, inverse: Array, painted: Array) -> "OpenSpace":
        reach = max(round(SLACK * wrapped.per_degree(inverse)), 1)
        return cls(position, wrapped.greatest_nearby(np.where(painted, np.float32(1e3), inverse), reach))

    def holds(self, points: Array, margin: float) -> Array:
        sight = Sight.of(points - self.position, self.inverse.shape[1])
        return sight.distance * sight.nearest(self.inverse) < np.exp(-margin)


def _objections(points: Array, spaces: Sequence[OpenSpace], margin: float) -> Array:
    return sum((space.holds(points, margin) for space in spaces), np.zeros(points.shape[:-1], np.int32))


def _least_objected(points: Array, spaces: Sequence[OpenSpace]) -> Array:
    """For (N, 3) points, the smallest factor on their distance that the fewest stations object to."""
    factors, fewest = np.ones(len(points), np.float32), _objections(points, spaces, SETTLED)
    for factor in np.exp(STRIDE * np.arange(1, STEPS + 1, dtype=np.float32)):
        open_ = np.flatnonzero(fewest)
        count = _objections(points[open_] * factor, spaces, SETTLED)
        better = count < fewest[open_]
        factors[open_[better]], fewest[open_[better]] = factor, count[better]
    return factors


def carved(depth: Array, sky: Array, trust: Array, spaces: Sequence[OpenSpace]) -> Array:
    """The depth of a station at the origin, with no point left where several others saw nothing."""
    width = min(WIDTH, depth.shape[1])
    step = depth.shape[1] // width
    # A small pixel stands for the nearest thing in it, so that no twig is missed.
    nearest = depth.reshape(width // 2, step, width, step).min(axis=(1, 3))
    points = panorama_rays(width) * nearest[..., None]
    afloat = (_objections(points, spaces, AFLOAT) >= WITNESSES) & (wrapped.resize(trust, width) < SURE)
    afloat &= points[..., 2] > LOWEST
    afloat &= ~sky.reshape(width // 2, step, width, step).all(axis=(1, 3))
    least = np.zeros_like(nearest)
    least[afloat] = nearest[afloat] * _least_objected(points[afloat], spaces)
    # Neighbours on one thing stop at like depths, or it would be combed out into streaks.
    inverse = wrapped.weighted_blur(afloat / np.maximum(least, 1e-3), afloat, 1.0)
    least = np.where(afloat, 1 / np.maximum(inverse, 1 / depth.max()), 0).astype(np.float32)
    return np.maximum(depth, cv2.resize(least, depth.shape[::-1], interpolation=cv2.INTER_NEAREST))
