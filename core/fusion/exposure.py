"""Bring a sphere's exposure and white balance toward those of the sphere that gave the world its sky."""

from dataclasses import dataclass

import numpy as np

from ..geometry import wrapped
from ..geometry.colour import LUMINANCE, to_linear, to_srgb
from ..geometry.projection import latitudes
from ..panorama.terrain import RIM
from ..types import Array

# Between unlike grounds, such as sand and grass, much of the difference is their own, and less is removed.
SHARE_IF_ALIKE, SHARE_IF_UNLIKE = 0.9, 0.45
UNLIKE = (0.6, 1.3)  # Spread of the channels' log ratios.
MAX_EXPOSURE, MAX_BALANCE = 3.0, 1.6
RAMP = (4.0, 13.0)  # m from the station, over which the ground takes on the backdrop's colour.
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
    ring = (inverse > 1 / RIM) & (inverse < 2 / RIM)
    ring[len(ring) // 2 + 2] |= ~ring.any(axis=0)
    far = (light * ring[..., None]).sum(axis=0) / ring.sum(axis=0)[:, None]
    return Tone(np.exp(near), np.exp(wrapped.blur(far[None], _WIDTH / 14)[0]))


def _correction(own: Array, reference: Array, if_alike: float, if_unlike: float) -> Array:
    """A share of the gain from one linear colour to another, within limits."""
    unlike = wrapped.smoothstep(np.ptp(np.log(reference / own), axis=-1, keepdims=True), *UNLIKE)
    share = if_alike + (if_unlike - if_alike) * unlike
    exposure = ((reference @ LUMINANCE) / (own @ LUMINANCE))[..., None]
    balance = np.clip((reference / own / exposure) ** share, 1 / MAX_BALANCE, MAX_BALANCE)
    return np.clip(exposure**share, 1 / MAX_EXPOSURE, MAX_EXPOSURE) * balance


def matching_gain(own: Tone, reference: Tone, ground_inverse: Array) -> tuple[Array, Array]:
    """Small panoramas of linear gains: one for the whole sphere, and one that turns into the backdrop's."""
    whole = _correction(own.near, reference.near, SHARE_IF_ALIKE, SHARE_IF_UNLIKE)
    inverse = wrapped.resize(ground_inverse, 4 * _WIDTH)
    # Even in inverse depth, which is even in the picture.
    ramp = wrapped.smoothstep(inverse, 1 / RAMP[0], 1 / RAMP[1])[..., None]
    at_rim = np.repeat(_correction(own.far * whole, reference.far, 1.0, 0.0), 4, axis=0)
    return np.broadcast_to(whole, (*inverse.shape, 3)).astype(np.float32), (whole * at_rim**ramp).astype(
        np.float32
    )


def apply_gain(colour: Array, gain: Array) -> Array:
    """Shadows are multiplied; white stays white, since it was clipped before."""
    light, gain = to_linear(colour), wrapped.resize(gain, colour.shape[1])
    return to_srgb(gain * light / (1 + (gain - 1) * light))
