"""CIE Lab, in which colours are compared."""

import cv2
import numpy as np

from ..types import Array


def to_lab(levels: Array) -> Array:
    """Convert (..., 3) sRGB levels from 0 to 255."""
    flat = levels.reshape(1, -1, 3).astype(np.float32) / 255
    return (cv2.cvtColor(flat, cv2.COLOR_RGB2Lab) if flat.size else flat).reshape(levels.shape)
