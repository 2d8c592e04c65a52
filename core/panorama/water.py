"""Which pixels of a panorama are open water: a coarse likelihood, with its shore settled by colour."""

import numpy as np

from ..geometry import wrapped
from ..geometry.projection import latitudes
from ..types import Array

WIDTH = 1024  # The collider's cubes are coarser than this shows.
SURE = 0.8  # Every body of water is at least this likely somewhere. Wet paving and ice are not.
LIKELY = 0.35  # From there it spreads as far as this, since glare and shallows score low.
COLOUR_SAY = 0.25  # By how much colour can change the likelihood.
GLITTER = 1.0  # Degrees in radius. Smaller gaps are closed.
SHORE_REACH = 4.0  # Degrees: about a patch of the likelihood.
MIN_CONTRAST = 20.0  # Levels between water and land, below which colour cannot tell them apart.
SMOOTHING = 0.5  # Degrees, over ripples and pebbles.


def find_water(colour: Array, likelihood: Array) -> Array:
    """A mask `WIDTH` wide. Water is level, so none lies above the eye."""
    likelihood = wrapped.resize(likelihood, WIDTH)
    if likelihood.max() < SURE:
        return np.zeros(likelihood.shape, bool)
    degree = wrapped.per_degree(likelihood)
    colour = wrapped.blur(wrapped.resize(colour, WIDTH).astype(np.float32), SMOOTHING * degree)
    wet, dry = (
        wrapped.weighted_blur(colour, side**4 + 1e-9, SHORE_REACH * degree)
        for side in (likelihood, 1 - likelihood)
    )
    toward_water = np.sum((colour - (wet + dry) / 2) * (wet - dry), axis=-1)
    toward_water /= np.sum((wet - dry) ** 2, axis=-1) + MIN_CONTRAST**2
    water = likelihood + np.clip(toward_water, -COLOUR_SAY, COLOUR_SAY) > LIKELY
    water = wrapped.erode(wrapped.dilate(water, GLITTER * degree), GLITTER * degree)
    groups, count = wrapped.label(water & (latitudes(len(water)) < 0)[:, None])
    return (groups > 0) & (np.bincount(groups[likelihood > SURE], minlength=count + 1) > 0)[groups]
