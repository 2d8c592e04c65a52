"""Bring a sphere's exposure and white balance toward those of the sphere that gave the world its sky."""

from dataclasses import dataclass

import numpy as np

from ..types import Array
from . import wrapped
from .colour import LUMINANCE, to_linear, to_srgb
from .projection import latitudes

# Part of any difference is the ground's own, such as sand beside grass, so only a share of it is removed.
EXPOSURE_SHARE, MAX_EXPOSURE = 0.7, 2.5
BALANCE_SHARE, MAX_BALANCE = 0.6, 1.3
MAX_AT_RIM = 3.0  # At the rim the ground must pass for the backdrop's, whatever it was.
RAMP = (5.0, 16.0)  # m from the station
_WIDTH = 128


@dataclass(frozen=True)
class Tone:
    """Linear colour of the ground: near the station, and far from it for each longitude."""

    near: Array  # (3,)
    far: Array  # (_WIDTH, 3)


def ground_tone(colour: Array, ground_inverse: Array) -> Tone:
    light = np.log(to_linear(wrapped.resize(colour, _WIDTH)) + 0.003)
    inverse = wrapped.resize(ground_inverse, _WIDTH)
    area = np.cos(latitudes(_WIDTH // 2))[:, None]
    near = np.average(
        light, (0, 1), np.broadcast_to((area * (inverse > 1 / RAMP[0]) + 1e-9)[..., None], light.shape)
    )
    ring = (inverse > 1 / RAMP[1]) & (inverse < 1.5 / RAMP[1]) | (
        np.arange(len(light)) == len(light) // 2 + 1
    )[:, None]
    far = (light * ring[..., None]).sum(axis=0) / ring.sum(axis=0)[:, None]
    return Tone(np.exp(near), np.exp(wrapped.blur(far[None], _WIDTH / 14)[0]))


def _limited(ratio: Array, most: float) -> Array:
    return np.clip(ratio, 1 / most, most)


def matching_gain(own: Tone, reference: Tone, ground_inverse: Array) -> Array:
    """A small panorama of linear gains: one for the whole sphere, turning into the backdrop's at the rim."""
    exposure = (reference.near @ LUMINANCE) / (own.near @ LUMINANCE)
    balance = _limited((reference.near / own.near / exposure) ** BALANCE_SHARE, MAX_BALANCE)
    whole = _limited(exposure**EXPOSURE_SHARE, MAX_EXPOSURE) * balance
    inverse = wrapped.resize(ground_inverse, 4 * _WIDTH)
    ramp = wrapped.smoothstep(1 / np.maximum(inverse, 1e-3), *RAMP)[..., None]
    at_rim = np.repeat(_limited(reference.far / own.far / whole, MAX_AT_RIM), 4, axis=0)
    return np.stack([np.broadcast_to(whole, (*inverse.shape, 3)), whole * at_rim**ramp]).astype(np.float32)


def apply_gain(colour: Array, gain: Array) -> Array:
    """Shadows are multiplied; white stays white, since it was clipped before."""
    light, gain = to_linear(colour), wrapped.resize(gain, colour.shape[1])
    return to_srgb(gain * light / (1 + (gain - 1) * light))
