"""A sphere's sky alone, carried on behind its land."""

import numpy as np

from ..geometry import wrapped
from ..geometry.colour import to_bytes
from ..geometry.patch_fill import fill_with_patches
from ..geometry.projection import latitudes
from ..types import Array

WIDTH = 1024  # Of what is made up.
FRINGE = 0.7  # Degrees beside land, whose colour may still be mixed into the sky's.
HAZE = (np.radians(4), np.radians(-2))  # Latitudes between which made-up clouds fade.
INDOORS = 1.5  # Times the deviation above the mean brightness: the light that a gap in a room would show.


def sky_alone(colour: Array, sky: Array) -> Array:
    """At the picture's size, and the picture itself wherever that shows sky."""
    small = wrapped.resize(colour, WIDTH)
    clear = wrapped.erode(wrapped.resize(sky, WIDTH), FRINGE * wrapped.per_degree(small))
    if clear.any():
        smooth = wrapped.spread(small, clear)
        clouds = fill_with_patches(small, ~clear, seed=0)
        # Only rows with sky to spare can lend some.
        spare = wrapped.smoothstep(clear.mean(axis=1), 0.1, 0.4) * wrapped.smoothstep(
            latitudes(len(clear)), *HAZE[::-1]
        )
        share = wrapped.blur(np.broadcast_to(spare[:, None], clear.shape), wrapped.per_degree(small))
        made_up = smooth + share[..., None] * (clouds - smooth)
    else:
        grey = small.mean(axis=2)
        bright = grey >= min(grey.mean() + INDOORS * grey.std(), grey.max())
        made_up = np.broadcast_to(small[bright].mean(axis=0), small.shape)
    # The last pixel of open sky would draw the skyline on it. A glint among leaves has no others to spare.
    outline = wrapped.dilate(~sky, 1) & wrapped.dilate(wrapped.erode(sky, 3), 4)
    return wrapped.choose(sky & ~outline, colour, wrapped.resize(to_bytes(made_up), colour.shape[1]))
