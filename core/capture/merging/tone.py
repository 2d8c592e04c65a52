"""A scale of light on which a change of exposure is a shift, though cameras roll their highlights off."""

import numpy as np

from ...geometry import wrapped
from ...geometry.colour import to_linear, to_srgb
from ...types import Array

FLOOR, CEILING = (
    np.float32(0.01),
    np.float32(1.25),
)  # Linear light. Without them, black and white are infinite.
ROWS = 512  # At a time, which bounds the memory.


def tone_of(colour: Array) -> Array:
    light = to_linear(colour)
    return np.log((light + FLOOR) / (CEILING - light))


def evened(colour: Array, gain: Array) -> Array:
    """A panorama whose tone is shifted by the log of a smaller panorama of gains."""
    gain, result = wrapped.resize(gain, colour.shape[1]), np.empty_like(colour)
    for start in range(0, len(colour), ROWS):
        light = to_linear(colour[start : start + ROWS])
        odds = (light + FLOOR) / (CEILING - light) * gain[start : start + ROWS]
        result[start : start + ROWS] = to_srgb((CEILING * odds - FLOOR) / (1 + odds))
    return result
