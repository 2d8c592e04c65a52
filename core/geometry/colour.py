"""sRGB, as stored, and linear light, as Blender and glTF want it."""

from typing import Final

import numpy as np

from ..types import Array

BLACK: Final = 8.0  # Levels that are added before colours are divided, so that shadows hold no noise.
TONE_RANGE: Final = 0.01, 1.25  # A floor and a ceiling of light, or black and white would have infinite odds.

LUMINANCE: Final = np.array([0.2126, 0.7152, 0.0722], np.float32)


def srgb_curve(code: Array) -> Array:
    """Turn sRGB code values from 0 to 1 into linear light."""
    return np.where(code <= 0.04045, code / 12.92, ((code + 0.055) / 1.055) ** 2.4)


_LINEAR: Final = srgb_curve(np.arange(256) / 255).astype(np.float32)


def to_linear(srgb: Array) -> Array:
    """Turn uint8 into float32 in 0..1."""
    return _LINEAR.take(srgb)


def to_srgb(linear: Array) -> Array:
    """Turn floats, clipped to 0..1, into uint8."""
    light = np.clip(linear, 0, 1)
    return to_bytes(255 * np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055))


def to_bytes(levels: Array) -> Array:
    """Round floats in 0..255 to the nearest uint8."""
    return np.clip(np.rint(levels), 0, 255).astype(np.uint8)


def graded(light: Array, tone: Array, gain: Array) -> Array:
    """Expose linear light anew: by the `tone` of a stop within its site, then by the `gain` of its place."""
    floor, ceiling = TONE_RANGE
    odds = tone * (light + floor) / (ceiling - light)
    light = np.clip((ceiling * odds - floor) / (1 + odds), 0, 1)
    return gain * light / (1 + (gain - 1) * light)
