"""The measure in which depth is corrected: relative error nearby, parallax far away."""

import numpy as np

from ...types import Array

SOFTENING = 0.03  # 1/m. Beyond about 30 m, a few steps' parallax no longer tells ratios of depth.
NEAREST, FARTHEST = 0.2, 400.0  # m


def nearness_of(inverse: Array) -> Array:
    return np.log(np.clip(inverse, 0, 1 / NEAREST).astype(np.float32) + np.float32(SOFTENING))


def inverse_of(nearness: Array) -> Array:
    return np.clip(np.exp(nearness) - np.float32(SOFTENING), 1 / FARTHEST, 1 / NEAREST)
