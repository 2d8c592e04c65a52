"""Tone is a scale of light on which exposure is a shift, though cameras roll their highlights off."""

from typing import Final

import numpy as np

from ...geometry import wrapped
from ...geometry.colour import to_linear, to_srgb
from ...types import Array
from .options import OPTIONS

ROWS_AT_ONCE: Final = 512


def _odds(colour: Array) -> Array:
    light, (floor, ceiling) = to_linear(colour), OPTIONS.light
    return (light + floor) / (ceiling - light)


def tone_of(colour: Array) -> Array:
    return np.log(_odds(colour))


def evened(colour: Array, gain: Array) -> Array:
    """Shift a panorama's tone by the log of a smaller panorama of gains."""
    gain, (floor, ceiling), bands = wrapped.resize(gain, colour.shape[1]), OPTIONS.light, []
    for top in range(0, len(colour), ROWS_AT_ONCE):
        odds = _odds(colour[top : top + ROWS_AT_ONCE]) * gain[top : top + ROWS_AT_ONCE]
        bands.append(to_srgb((ceiling * odds - floor) / (1 + odds)))
    return np.concatenate(bands)
