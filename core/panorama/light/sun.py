"""A panorama's daylight: measured if its source kept the sun's range, and else judged by the glare."""

from typing import Final

import numpy as np

from ...geometry import wrapped
from ...geometry.colour import LUMINANCE, to_linear
from ...geometry.projection import latitudes, lengths, panorama_rays
from ...storage.daylight import Daylight, Sun
from ...types import Array
from . import glare
from .options import OPTIONS

TRUE_ANGLE: Final = 0.53  # Degrees


def _solid_angles(width: int) -> Array:
    return (np.cos(latitudes(width // 2)) * np.float32(2 * np.pi / width) ** 2)[:, None]


def _sun(toward: Array, light: Array, angle: float) -> Sun:
    (x, y, z), (red, green, blue) = (toward / lengths(toward)).tolist(), (light / light.max()).tolist()
    return Sun((x, y, z), (red, green, blue), float(light.max()), float(angle))


def _ambient(light: Array) -> Array:
    upward = np.maximum(np.sin(latitudes(len(light))), 0)[:, None] * _solid_angles(light.shape[1])
    return np.einsum("hwc,hw->c", light, np.broadcast_to(upward, light.shape[:2])) / np.pi


def _is_day(light: Array, sky: Array) -> bool:
    if sky.all() or not sky.any():
        return False
    red, _, blue = np.median(light[sky], axis=0)
    return bool(blue > max(OPTIONS.night[0] * np.median(light[~sky, 2]), OPTIONS.night[1] * red))


def _measured(light: Array, sky: Array) -> tuple[Sun, float] | None:
    """Find the sun as what stands out from the rest of the sky, and how bright that rest gets."""
    rays, bright = panorama_rays(OPTIONS.width), light @ LUMINANCE
    may_be = wrapped.dilate(sky, OPTIONS.among_leaves * wrapped.per_degree(sky)) & (rays[..., 2] > -0.02)
    peak = rays.reshape(-1, 3)[(wrapped.blur(bright, 1) * may_be).argmax()]
    disc = rays @ peak > np.cos(OPTIONS.disc)
    if not (sky & ~disc).any():
        return None
    ceiling = max(2 * float(np.quantile(light.max(axis=2)[sky & ~disc], 0.999)), 1)
    excess = (np.maximum(light - ceiling, 0) * _solid_angles(OPTIONS.width)[..., None])[disc]
    weights = excess @ LUMINANCE
    if weights.sum() <= OPTIONS.faintest * np.pi * (_ambient(np.minimum(light, ceiling)) @ LUMINANCE):
        return None
    toward = weights @ rays[disc] / weights.sum()
    # Half of a disc's light lies within 0.71 of its radius.
    apart = lengths(rays[disc] - toward / lengths(toward))
    order = np.argsort(apart)
    half = apart[order][np.searchsorted(np.cumsum(weights[order]), weights.sum() / 2)]
    return _sun(toward, excess.sum(axis=0), max(float(np.degrees(2 * 2**0.5 * half)), TRUE_ANGLE)), ceiling


def _judged(seen: glare.Glare) -> Sun:
    """The picture does not hold this sun's strength or colour, so they are those of a usual day."""
    air = 1 / max(seen.toward[2], 0.08)
    through = np.exp(-np.array(OPTIONS.extinction) * air)
    strength = OPTIONS.clear_sun * through * (0.5 + 0.5 * seen.clarity) * max(seen.shown, OPTIONS.behind_land)
    angle = 2 * TRUE_ANGLE + OPTIONS.veiled_angle * (1 - seen.clarity * seen.shown) ** 2
    return _sun(seen.toward, strength, angle)


def find_daylight(colour: Array, sky: Array, radiance: Array | None = None) -> Daylight:
    """`radiance` is the same panorama in linear light, exposed alike, if its source was HDR."""
    developed, sky = to_linear(wrapped.resize(colour, OPTIONS.width)), wrapped.resize(sky, OPTIONS.width)
    light = developed if radiance is None else wrapped.resize(radiance, OPTIONS.width)
    sun = ceiling = None
    if _is_day(light, sky):
        sun, ceiling = (radiance is not None and _measured(light, sky)) or (None, None)
        if not sun:
            seen = glare.find_glare(*(wrapped.resize(each, OPTIONS.glare_width) for each in (developed, sky)))
            seen = seen or (radiance is not None and glare.find_aureole(light @ LUMINANCE, sky))
            sun = _judged(seen) if seen else None
    without_sun = np.where(sky[..., None], np.minimum(light, ceiling or np.inf), developed)
    red, green, blue = _ambient(without_sun).tolist()
    return Daylight(sun, (red, green, blue), bool(sky.any()), ceiling)
