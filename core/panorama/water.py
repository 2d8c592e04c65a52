"""Which pixels of a panorama are open water: a coarse likelihood, with its shore drawn by colour."""

from dataclasses import dataclass

import numpy as np

from ..geometry import wrapped
from ..geometry.projection import latitudes
from ..types import Array


@dataclass(frozen=True)
class WaterOptions:
    """The settings of `find_water`."""

    width: int = 1024  # The collider's cubes are coarser than this shows.
    sure: float = 0.8  # Every body of water is at least this likely somewhere. Wet paving and ice are not.
    likely: float = 0.35  # From there it spreads as far as this, since glare and shallows score low.
    colour_say: float = 0.25  # By how much colour can change the likelihood.
    glitter: float = 1.0  # Degrees in radius. Smaller gaps are closed.
    shore_reach: float = 4.0  # Degrees: about a patch of the likelihood.
    min_contrast: float = 20.0  # Levels between water and land, below which colour cannot tell them apart.
    smoothing: float = 0.5  # Degrees, over ripples and pebbles.


OPTIONS = WaterOptions()


def find_water(colour: Array, likelihood: Array) -> Array:
    """Return a mask `OPTIONS.width` wide. Water is level, so none lies above the eye."""
    likelihood = wrapped.resize(likelihood, OPTIONS.width)
    if likelihood.max() < OPTIONS.sure:
        return np.zeros(likelihood.shape, bool)
    degree = wrapped.per_degree(likelihood)
    colour = wrapped.blur(wrapped.resize(colour, OPTIONS.width), OPTIONS.smoothing * degree)
    wet, dry = (
        wrapped.weighted_blur(colour, side**4 + 1e-9, OPTIONS.shore_reach * degree)
        for side in (likelihood, 1 - likelihood)
    )
    toward_water = np.sum((colour - (wet + dry) / 2) * (wet - dry), axis=-1)
    toward_water /= np.sum((wet - dry) ** 2, axis=-1) + OPTIONS.min_contrast**2
    water = likelihood + np.clip(toward_water, -OPTIONS.colour_say, OPTIONS.colour_say) > OPTIONS.likely
    water = wrapped.erode(wrapped.dilate(water, OPTIONS.glitter * degree), OPTIONS.glitter * degree)
    return wrapped.holding(water & (latitudes(len(water)) < 0)[:, None], likelihood > OPTIONS.sure)
