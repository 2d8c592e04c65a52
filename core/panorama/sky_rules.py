"""Which pixels of a panorama are sky. No one cue is enough, so colour, smoothness and depth vote."""

import numpy as np

from ..geometry import wrapped
from ..geometry.projection import latitudes, lengths
from ..types import Array

CUE_WIDTH = 512
ROUGH = 5.0  # Levels of local contrast above which a region is textured, not sky or cloud.
CLIPPED = 225  # A level that only sky reaches in all three channels, above the horizon.
FAR = 0.03  # 1/m
NEAR = 0.07  # 1/m
MIN_CONTRAST = 25.0  # Levels between sky and land, below which colour cannot tell them apart.


def _cues(colour: Array) -> tuple[Array, Array, Array, Array]:
    """Smooth, sky-coloured and clipped pixels, and elevation in degrees, at `CUE_WIDTH`."""
    grey = wrapped.resize(colour, 2 * CUE_WIDTH).astype(np.float32).mean(axis=2)
    contrast = wrapped.resize(wrapped.blur(np.abs(grey - wrapped.blur(grey, 1.2)), 1.5), CUE_WIDTH)
    small = wrapped.resize(colour, CUE_WIDTH).astype(np.float32)
    red, green, blue = np.moveaxis(small, 2, 0)
    is_blue = (blue > 1.12 * red + 4) & (blue > green)
    is_pale = (small.min(axis=2) > 140) & (blue > 0.8 * np.maximum(red, green))
    is_grey = (small.min(axis=2) > 80) & (blue > 0.93 * np.maximum(red, green))
    elevation = np.degrees(latitudes(CUE_WIDTH // 2))[:, None]
    smooth = contrast < ROUGH * (0.15 + small.mean(axis=2) / 300)
    return smooth, is_blue | is_pale | is_grey, small.min(axis=2) > CLIPPED, elevation


def open_sky(colour: Array, nearness: Array) -> Array:
    """Wide stretches that are surely sky, before there is any depth. `nearness` is the network's own.

    A network gives an empty view depth all the same, so a stretch counts if any good part of it is far.
    """
    smooth, coloured, _, elevation = _cues(colour)
    far = wrapped.resize(nearness, CUE_WIDTH) < 0.12
    regions, count = wrapped.label(
        wrapped.erode(smooth & (coloured | far & (elevation > 15)) & (elevation > 0), 3)
    )
    far_share = np.bincount(regions.ravel(), far.ravel(), count + 1) / np.maximum(
        np.bincount(regions.ravel()), 1
    )
    return (regions > 0) & (far_share > 0.05)[regions]


def find_sky(colour: Array, inverse_depth: Array, sure: Array) -> Array:
    """At the panorama's size. Between sure sky and sure land, a pixel goes to the nearer local colour."""
    smooth, coloured, clipped, elevation = _cues(colour)
    inverse = wrapped.resize(inverse_depth, CUE_WIDTH)
    beyond = wrapped.erode((inverse < FAR / 3) & (elevation > 3) & (smooth | coloured), 5)
    sky = sure | beyond | (elevation > 3) & (clipped | smooth & coloured & (inverse < FAR))
    width = colour.shape[1]
    if not sky.any():
        return np.zeros(colour.shape[:2], bool)
    land = ~sky & ((elevation < -2) | ~coloured & ((inverse > FAR) | ~smooth))
    small = wrapped.resize(colour, CUE_WIDTH)
    sky_colour, land_colour = (wrapped.resize(wrapped.spread(small, seeds), width) for seeds in (sky, land))
    axis = sky_colour - land_colour
    contrast = np.einsum("...i,...i", axis, axis)
    share = np.einsum("...i,...i", colour - land_colour, axis) / np.maximum(contrast, 1)
    # Sky shows through foliage that the network sees as solid: beside sure sky, or in its very colour.
    beside = wrapped.resize((elevation > -2) & ((inverse < NEAR) | wrapped.dilate(sky, 6)), width)
    nearby = wrapped.resize((elevation > 3) & coloured & wrapped.dilate(sky, 30), width)
    possible = beside | nearby & (lengths(colour - sky_colour) ** 2 < 0.3 * contrast)
    leaf = (share < 0.4) & (contrast > (2 * MIN_CONTRAST) ** 2)
    return (
        possible & (share > 0.5) & (contrast > MIN_CONTRAST**2)
        | wrapped.resize(wrapped.erode(sky, 1), width) & ~leaf
    )
