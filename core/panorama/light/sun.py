"""A panorama's daylight: measured if its source kept the sun's range, and else judged by the glare."""

import numpy as np

from ...geometry import wrapped
from ...geometry.colour import LUMINANCE, to_linear
from ...geometry.projection import latitudes, lengths, panorama_rays
from ...storage.daylight import Daylight, Sun
from ...types import Array
from . import glare

WIDTH = 1024
DISC = np.radians(8)  # Round the sun, what may be its own light, spread by the lens or a veil of cloud.
TRUE_ANGLE = 0.53  # Degrees
AMONG_LEAVES = 10.0  # Degrees from the open sky. A gap with the sun in it is often taken for land.
NIGHT = (0.4, 0.7)  # A day's sky has more blue than these shares of the land's blue and of its own red.
FAINTEST = 0.1  # Of the ambient light. A weaker sun casts no shadow that one sees.
CLEAR_SUN = 3.5  # The strength of a high sun in a picture that is exposed for the land.
EXTINCTION = np.array([0.05, 0.09, 0.17])  # Of red, green and blue, by the air straight overhead.
BEHIND_LAND = 0.25  # Of its strength, what a sun keeps when it is hidden from the station.
VEILED_ANGLE = 10.0  # Degrees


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
    return bool(blue > max(NIGHT[0] * np.median(light[~sky, 2]), NIGHT[1] * red))


def _measured(light: Array, sky: Array) -> tuple[Sun, float] | None:
    """The sun is what stands out from all the rest of the sky. Also returns how bright that rest gets."""
    rays, bright = panorama_rays(WIDTH), light @ LUMINANCE
    may_be = wrapped.dilate(sky, AMONG_LEAVES * wrapped.per_degree(sky)) & (rays[..., 2] > -0.02)
    peak = rays.reshape(-1, 3)[(wrapped.blur(bright, 1) * may_be).argmax()]
    disc = rays @ peak > np.cos(DISC)
    if not (sky & ~disc).any():
        return None
    ceiling = max(2 * float(np.quantile(light.max(axis=2)[sky & ~disc], 0.999)), 1)
    excess = (np.maximum(light - ceiling, 0) * _solid_angles(WIDTH)[..., None])[disc]
    weights = excess @ LUMINANCE
    if weights.sum() <= FAINTEST * np.pi * (_ambient(np.minimum(light, ceiling)) @ LUMINANCE):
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
    through = np.exp(-EXTINCTION * air)
    strength = CLEAR_SUN * through * (0.5 + 0.5 * seen.clarity) * max(seen.shown, BEHIND_LAND)
    angle = 2 * TRUE_ANGLE + VEILED_ANGLE * (1 - seen.clarity * seen.shown) ** 2
    return _sun(seen.toward, strength, angle)


def find_daylight(colour: Array, sky: Array, radiance: Array | None = None) -> Daylight:
    """`radiance` is the same panorama in linear light, exposed alike, if its source was HDR."""
    developed, sky = to_linear(wrapped.resize(colour, WIDTH)), wrapped.resize(sky, WIDTH)
    light = developed if radiance is None else wrapped.resize(radiance, WIDTH)
    sun = ceiling = None
    if _is_day(light, sky):
        sun, ceiling = (radiance is not None and _measured(light, sky)) or (None, None)
        if not sun:
            seen = glare.find_glare(*(wrapped.resize(each, glare.WIDTH) for each in (developed, sky)))
            seen = seen or (radiance is not None and glare.find_aureole(light @ LUMINANCE, sky))
            sun = _judged(seen) if seen else None
    red, green, blue = _ambient(
        np.where(sky[..., None], np.minimum(light, ceiling or np.inf), developed)
    ).tolist()
    return Daylight(sun, (red, green, blue), bool(sky.any()), ceiling)
