"""Seeded smooth noise."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..types import Array
from . import wrapped


@dataclass(frozen=True)
class NoiseOptions:
    """The settings of `noise`."""

    period: int = 64  # Cells after which it repeats.


OPTIONS = NoiseOptions()


def noise(plan: Array, scale: float, rng: np.random.Generator) -> Array:
    """Return smooth values with a deviation near 1 at (..., 2) positions, changing over `scale`."""
    cells = plan / np.float32(scale) % OPTIONS.period
    lattice = np.pad(rng.standard_normal((OPTIONS.period, OPTIONS.period), np.float32), 2, mode="wrap")
    return wrapped.remap(lattice, cells[..., 0] + 2, cells[..., 1] + 2, cv2.INTER_CUBIC)
