"""Take off the horizon what would hang before another stop's sky."""

from dataclasses import replace

import cv2
import numpy as np
from scipy import ndimage

from ...geometry import wrapped
from ...geometry.colour import to_bytes
from ...geometry.lifting import OPTIONS as LIFTING
from ...geometry.projection import latitudes
from ...types import Array, LayeredPanorama
from .options import SKYLINE_OPTIONS as OPTIONS


def _wisps(sky: Array) -> Array:
    """Mark flat shreds with sky under them, such as clouds and wires. A crown or an arch is thicker."""
    degree = wrapped.per_degree(sky)
    upright = np.logical_and.accumulate(~sky[::-1])[::-1]
    window = (round(OPTIONS.wisp * degree) | 1, 1)
    thick = wrapped.morphology((~sky).astype(np.uint8), cv2.MORPH_OPEN, window) > 0
    return ~sky & ~wrapped.dilate(wrapped.holding(thick | upright, upright), OPTIONS.twigs * degree)


def _carried_on(seen: Array) -> Array:
    """Return the (1, W) elevations of a skyline that bridges narrow gaps in the `seen` land, else sinks."""
    degree = wrapped.per_degree(seen)
    tops = np.max(seen * latitudes(len(seen))[:, None], axis=0, keepdims=True)
    for operation, degrees in ((cv2.MORPH_OPEN, OPTIONS.glimpse), (cv2.MORPH_CLOSE, OPTIONS.bridged)):
        tops = wrapped.morphology(tops, operation, (1, round(degrees * degree) | 1))
    apart = np.abs(np.linspace(-np.pi / 2, np.pi / 2, seen.shape[1] // 2 | 1))
    return ndimage.grey_dilation(tops[0], structure=-OPTIONS.flank * apart, mode="wrap")[None]


def with_standing_skyline(panorama: LayeredPanorama, painted_sky: Array) -> LayeredPanorama:
    """Give far wisps to the sky, and carry far land on behind near things, down to the horizon.

    The panorama is at its true distance. `painted_sky` is where its background's picture shows no land.
    """
    elevation = latitudes(len(panorama.sky))[:, None]
    is_far = panorama.depth > OPTIONS.far
    sky = panorama.sky | _wisps(panorama.sky) & is_far & (elevation > 0)
    hidden = ~sky & ~is_far & (elevation > -np.radians(OPTIONS.foot))
    hidden &= (panorama.depth * LIFTING.apart < panorama.background_depth) | panorama.background_sky
    seen = ~sky & is_far
    tops = _carried_on(seen)
    bare = hidden & painted_sky & np.logical_or.accumulate(seen)
    behind = hidden & (~painted_sky | bare) & (elevation < tops) & (tops > 0)
    above = hidden & ~behind & (panorama.background_depth > OPTIONS.far) & (elevation > 0)
    depth, picture = panorama.background_depth, panorama.background
    if behind.any():
        depth = np.where(behind, wrapped.spread(depth, seen & (elevation > 0)), depth)
    if bare.any():
        tones = to_bytes(wrapped.spread(wrapped.resize(panorama.colour, panorama.width), seen))
        picture = wrapped.choose(bare, wrapped.resize(tones, picture.shape[1]), picture)
    background_sky = panorama.background_sky & ~behind | sky | above
    return replace(
        panorama, sky=sky, background=picture, background_sky=background_sky, background_depth=depth
    )
