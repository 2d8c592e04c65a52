"""Which pixels of a panorama are sky: a likelihood, settled to the pixel and cleared of specks."""

from functools import partial

import cv2
import numpy as np
from scipy.ndimage import grey_opening

from ..geometry import wrapped
from ..geometry.projection import latitudes
from ..types import Array

MIN_CONTRAST = 25.0  # Levels between sky and land, below which colour cannot tell them apart.
EDGE_REACH = 0.5  # Degrees: about a pixel and a half of the likelihood.
TWIG_GAP = 1.5  # Degrees across which leaves still hang together, on twigs too thin to see.
TWIG_WIDTH = 0.7  # Degrees. The network sees all that is thicker.
TWIG_REACH = 3.0  # Degrees from the land that it saw.
CLOUD_STREAKS = 15.0  # Degrees of elevation below which a thin level line is a far cloud.
LEAST_ISLAND = 60.0  # Square degrees of land that may stand in the sky with nothing seen to hold it.
SURE = 0.9  # Every stretch of sky, and of land, is at least this likely somewhere.
WHITE = 235  # A level that haze and blue sky do not reach in all three channels.
WIDEST_GLITTER = 30.0  # Degrees
INDOORS = 0.01  # With less sky overhead than this share, what is seen of it is seen through windows.


def _matte(colour: Array, fine: Array) -> Array:
    """Along the outline, a pixel goes to the nearer of the two local colours."""
    width = colour.shape[1]
    sky = fine > 0.5
    coarse = wrapped.resize(fine, min(width, 1024))
    small, sigma = wrapped.resize(colour, coarse.shape[1]), EDGE_REACH * wrapped.per_degree(coarse)
    edge = (fine > 0.05) & (fine < 0.95)
    rows, columns = np.nonzero(edge)
    across, down = [(index + 0.5) * coarse.shape[1] / width - 0.5 for index in (columns, rows)]
    sky_colour, land_colour = (
        wrapped.remap(wrapped.weighted_blur(small, side**4 + 1e-9, sigma), across, down)
        for side in (coarse, 1 - coarse)
    )
    axis = sky_colour - land_colour
    contrast = np.einsum("ni,ni->n", axis, axis)
    toward_sky = np.einsum("ni,ni->n", colour[edge] - (sky_colour + land_colour) / 2, axis)
    sky[edge] = 2 * toward_sky / (contrast + MIN_CONTRAST**2) + (fine[edge] - 0.5) > 0
    return sky


def _holding(mask: Array, seeds: Array, gap: float = 0.0) -> Array:
    """The regions of a mask that hold a seed, or lie within `gap` degrees of one that does."""
    groups, count = wrapped.label(wrapped.dilate(mask, gap / 2 * wrapped.per_degree(mask)) if gap else mask)
    return mask & (np.bincount(groups[seeds], minlength=count + 1) > 0)[groups]


def _twigs(colour: Array, land: Array) -> Array:
    """Thin dark lines near land. In the backdrop they would stay behind as dirt when their tree moves."""
    per_degree, blue = wrapped.per_degree(land), np.ascontiguousarray(colour[..., 2])
    line = np.ones((1, 2 * round(TWIG_WIDTH / 2 * per_degree) + 1), np.uint8)
    upright, level = (
        wrapped.across_seam(partial(cv2.morphologyEx, op=cv2.MORPH_BLACKHAT, kernel=kernel), blue, line.size)
        > MIN_CONTRAST
        for kernel in (line, line.T)
    )
    high = latitudes(len(land))[:, None] > np.radians(CLOUD_STREAKS)
    return (upright | level & high) & wrapped.dilate(land, TWIG_REACH * per_degree)


def _without_specks(land: Array) -> Array:
    """Birds, the sun and scraps of cloud would hang in the air as land."""
    per_degree = wrapped.per_degree(land)
    groups, count = wrapped.label(wrapped.dilate(land, TWIG_GAP / 2 * per_degree))
    area = np.broadcast_to(np.cos(latitudes(len(land)))[:, None] / per_degree**2, land.shape)
    return land & (np.bincount(groups[land], area[land], count + 1) >= LEAST_ISLAND)[groups]


def _without_glitter(sky: Array, colour: Array) -> Array:
    """A tilted camera lowers the skyline broadly. A white notch below the horizon is sun on water."""
    rows = np.arange(len(sky))[:, None]
    lowest = (rows * sky).max(axis=0)
    broad = grey_opening(lowest, round(WIDEST_GLITTER * wrapped.per_degree(sky)), mode="wrap")
    notches = sky & (rows > np.maximum(broad, len(sky) // 2 - 1))
    return sky & ~_holding(notches, notches & (colour.min(axis=2) > WHITE), TWIG_GAP)


def find_sky(colour: Array, likelihood: Array) -> Array:
    """A bool mask at the panorama's size, from a `SkyFinder`'s answer at any size."""
    likelihood = wrapped.resize(likelihood, colour.shape[1])
    sky = _without_glitter(_holding(_matte(colour, likelihood), likelihood > SURE, TWIG_GAP), colour)
    land = _holding(~sky, likelihood < 1 - SURE)
    sky = ~_without_specks(land | _twigs(colour, land))
    return sky & (sky_share(sky) >= INDOORS)


def sky_share(sky: Array) -> float:
    """Of the solid angle more than 15° above the horizon."""
    latitude = latitudes(len(sky))
    return float(np.average(sky.mean(axis=1), weights=np.cos(latitude) * (latitude > np.radians(15))))
