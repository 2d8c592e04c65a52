"""A sphere's sky alone, carried on behind its land."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from ..geometry import wrapped
from ..geometry.colour import to_bytes
from ..geometry.patch_fill import fill_with_patches
from ..geometry.projection import latitudes
from ..types import Array


@dataclass(frozen=True)
class BackdropOptions:
    """The settings of `sky_alone` and `add_sky`."""

    width: int = 1024  # Of what is made up.
    fringe: float = 0.7  # Degrees beside land, whose colour may still be mixed into the sky's.
    # Latitudes between which made-up clouds fade.
    haze: tuple[float, float] = (np.radians(4), np.radians(-2))
    tinted: float = 0.02
    meeting: float = 8.0  # Degrees
    twig: int = 3  # Pixels. Anything dark and thinner is not copied.
    few: float = 0.02  # Of a row. With less clear sky, it takes the colour of the rows beside it.
    # Times the deviation above the mean brightness: the light that a gap in a room would show.
    indoors: float = 1.5


OPTIONS = BackdropOptions()


def _carried_on(colour: Array, clear: Array, sky: Array) -> Array:
    """A sky is much the same all along a row, so each row is completed from itself."""
    colour = wrapped.morphology(colour, cv2.MORPH_CLOSE, (OPTIONS.twig, OPTIONS.twig))
    spare, degree = clear.mean(axis=1), wrapped.per_degree(clear)
    rows = np.flatnonzero(spare >= min(OPTIONS.few, spare.max()))
    means = (colour * clear[..., None]).sum(axis=1)[rows] / clear.sum(axis=1)[rows, None]
    gradient = np.stack([np.interp(np.arange(len(clear)), rows, each) for each in means.T], axis=-1)
    gradient = ndimage.gaussian_filter1d(gradient, degree, axis=0, mode="nearest")[:, None].astype(np.float32)
    smooth = gradient + wrapped.spread(colour - gradient, clear)
    # Only rows with sky to spare can lend clouds.
    above_haze = wrapped.smoothstep(latitudes(len(clear)), *OPTIONS.haze[::-1])
    lent = wrapped.smoothstep(spare, 0.1, 0.4) * above_haze
    lent = ndimage.gaussian_filter1d(lent, degree, mode="nearest")[:, None, None].astype(np.float32)
    made_up = smooth + lent * (fill_with_patches(colour, ~clear, seed=0) - smooth)
    # It meets the sky that shows beside the land. The last pixel of that may be tinted, and counts little.
    fringe = sky & ~clear
    weight = fringe * (OPTIONS.tinted + wrapped.erode(sky, 1))
    missed = wrapped.weighted_blur(colour - made_up, weight, degree / 2)
    near = wrapped.smoothstep(wrapped.distance_to(sky, OPTIONS.meeting * degree), OPTIONS.meeting * degree, 0)
    return made_up + near[..., None] * wrapped.spread(missed, fringe)


def sky_alone(colour: Array, sky: Array) -> Array:
    """Return the sky at the picture's size: the picture itself wherever that shows open sky."""
    small = wrapped.resize(colour, OPTIONS.width)
    clear = wrapped.erode(wrapped.resize(sky, OPTIONS.width), OPTIONS.fringe * wrapped.per_degree(small))
    if not clear.any():
        clear = wrapped.resize(sky, OPTIONS.width)
    if clear.any():
        made_up = _carried_on(small, clear, wrapped.resize(sky.astype(np.float32), OPTIONS.width) > 0.7)
    else:
        grey = small.mean(axis=2)
        bright = grey >= min(grey.mean() + OPTIONS.indoors * grey.std(), grey.max())
        made_up = np.broadcast_to(small[bright].mean(axis=0), small.shape)
    # Sky that is seen between twigs is tinted by them, and would speckle the backdrop when they move.
    fringe = OPTIONS.fringe * wrapped.per_degree(sky)
    untinted = wrapped.dilate(wrapped.erode(sky, fringe + 2), fringe)
    return wrapped.choose(untinted, colour, wrapped.resize(to_bytes(made_up), colour.shape[1]))


def add_sky(colour: Array, sky: Array, other: Array, other_sky: Array) -> tuple[Array, Array]:
    """Add what a second photograph of the same place, turned alike, shows behind the first one's land."""
    margin = OPTIONS.fringe * wrapped.per_degree(sky) + 2
    own, others = wrapped.erode(sky, margin), wrapped.erode(other_sky, margin)
    # Exposure differs and clouds drift, so it is shifted to meet the first wherever both show sky.
    difference = wrapped.resize(colour.astype(np.float32) - other, OPTIONS.width)
    shared = wrapped.resize(own & others, OPTIONS.width)
    shift = wrapped.resize(wrapped.spread(difference, shared), colour.shape[1])
    return wrapped.choose(others & ~own, to_bytes(other + shift), colour), sky | others
