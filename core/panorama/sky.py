"""Which pixels of a panorama are sky: a likelihood, refined to the pixel and cleared of specks."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import grey_opening

from ..geometry import wrapped
from ..geometry.projection import latitudes
from ..types import Array


@dataclass(frozen=True)
class SkyOptions:
    """The settings of `find_sky`."""

    min_contrast: float = 25.0  # Levels between sky and land, below which colour cannot tell them apart.
    edge_reach: float = 0.5  # Degrees: about a pixel and a half of the likelihood.
    twig_gap: float = 1.5  # Degrees across which leaves still hang together, on twigs too thin to see.
    twig_width: float = 0.7  # Degrees. The network sees all that is thicker.
    twig_reach: float = 3.0  # Degrees from the land that it saw.
    cloud_streaks: float = 15.0  # Degrees of elevation below which a thin level line is a far cloud.
    # Square degrees of land that may stand in the sky with nothing seen to hold it.
    least_island: float = 60.0
    sure: float = 0.9  # Every stretch of sky, and of land, is at least this likely somewhere.
    white: int = 235  # A level that haze and blue sky do not reach in all three channels.
    widest_glitter: float = 30.0  # Degrees
    # With less sky overhead than this share, what is seen of it is seen through windows.
    indoors: float = 0.01


OPTIONS = SkyOptions()


def _matte(colour: Array, fine: Array) -> Array:
    """Along the outline, a pixel goes to the nearer of the two local colours."""
    width = colour.shape[1]
    sky = fine > 0.5
    coarse = wrapped.resize(fine, min(width, 1024))
    small, sigma = wrapped.resize(colour, coarse.shape[1]), OPTIONS.edge_reach * wrapped.per_degree(coarse)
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
    sky[edge] = 2 * toward_sky / (contrast + OPTIONS.min_contrast**2) + (fine[edge] - 0.5) > 0
    return sky


def _twigs(colour: Array, land: Array) -> Array:
    """Find thin dark lines near land. In the backdrop they would stay as dirt when their tree moves."""
    per_degree, blue = wrapped.per_degree(land), np.ascontiguousarray(colour[..., 2])
    across = 2 * round(OPTIONS.twig_width / 2 * per_degree) + 1
    upright = wrapped.morphology(blue, cv2.MORPH_BLACKHAT, (1, across)) > OPTIONS.min_contrast
    level = wrapped.morphology(blue, cv2.MORPH_BLACKHAT, (across, 1)) > OPTIONS.min_contrast
    high = latitudes(len(land))[:, None] > np.radians(OPTIONS.cloud_streaks)
    return (upright | level & high) & wrapped.dilate(land, OPTIONS.twig_reach * per_degree)


def _without_specks(land: Array) -> Array:
    """Birds, the sun and scraps of cloud would hang in the air as land."""
    per_degree = wrapped.per_degree(land)
    groups, count = wrapped.label(wrapped.dilate(land, OPTIONS.twig_gap / 2 * per_degree))
    area = np.broadcast_to(np.cos(latitudes(len(land)))[:, None] / per_degree**2, land.shape)
    return land & (np.bincount(groups[land], area[land], count + 1) >= OPTIONS.least_island)[groups]


def _without_glitter(sky: Array, colour: Array) -> Array:
    """A tilted camera lowers the skyline broadly. A white notch below the horizon is sun on water."""
    rows = np.arange(len(sky))[:, None]
    lowest = (rows * sky).max(axis=0)
    broad = grey_opening(lowest, round(OPTIONS.widest_glitter * wrapped.per_degree(sky)), mode="wrap")
    notches = sky & (rows > np.maximum(broad, len(sky) // 2 - 1))
    return sky & ~wrapped.holding(notches, notches & (colour.min(axis=2) > OPTIONS.white), OPTIONS.twig_gap)


def find_sky(colour: Array, likelihood: Array) -> Array:
    """Return a bool mask at the panorama's size, from a `SkyFinder`'s answer at any size."""
    likelihood = wrapped.resize(likelihood, colour.shape[1])
    sky = wrapped.holding(_matte(colour, likelihood), likelihood > OPTIONS.sure, OPTIONS.twig_gap)
    sky = _without_glitter(sky, colour)
    land = wrapped.holding(~sky, likelihood < 1 - OPTIONS.sure)
    sky = ~_without_specks(land | _twigs(colour, land))
    return sky & (sky_share(sky) >= OPTIONS.indoors)


def sky_share(sky: Array) -> float:
    """Return the sky's share of the solid angle more than 15° above the horizon."""
    latitude = latitudes(len(sky))
    return float(np.average(sky.mean(axis=1), weights=np.cos(latitude) * (latitude > np.radians(15))))
