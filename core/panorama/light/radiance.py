"""Give a sky back the range that its HDR source had."""

import numpy as np

from ...geometry import wrapped
from ...geometry.colour import LUMINANCE, to_linear
from ...geometry.projection import panorama_rays
from ...storage.daylight import Sun
from ...types import Array
from .options import OPTIONS


def exposed_like(light: Array, colour: Array) -> Array:
    """Scale a source's linear light so that its middle tones are those of the panorama made from it."""
    developed = to_linear(colour)
    shown, given = developed @ LUMINANCE, light @ LUMINANCE
    middle = (shown > OPTIONS.midtones[0]) & (shown < OPTIONS.midtones[1]) & (given > 0)
    light = light * np.float32(np.median(shown[middle] / given[middle]) if middle.any() else 0)
    is_bright = developed.max(axis=2, keepdims=True) > OPTIONS.rolled_off
    return np.where(is_bright, np.maximum(light, developed), developed)


def sky_radiance(backdrop: Array, light: Array, sky: Array, sun: Sun | None, ceiling: float | None) -> Array:
    """Take `light` in the open sky and at the sun, and else `backdrop`, as bright as the sky nearby."""
    developed, clear = to_linear(backdrop), wrapped.erode(sky, 1)
    lost = np.maximum(np.minimum(light, ceiling or np.inf) - developed, 0)
    # In logarithms, or one bright gap between leaves would light up all that they hide.
    lost_nearby = np.expm1(wrapped.spread(np.log1p(lost), clear))
    made_up = developed + lost_nearby * wrapped.smoothstep(developed, 0.3, 0.7)
    radiance = np.where(clear[..., None], light, made_up)
    if sun:
        at_sun = panorama_rays(sky.shape[1]) @ np.array(sun.toward, np.float32) > np.cos(OPTIONS.disc)
        radiance[at_sun] = np.maximum(radiance[at_sun], light[at_sun])
    return radiance.astype(np.float32)
