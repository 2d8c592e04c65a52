"""Where a sphere's ground gives way to the backdrop's own, in the `open` layout."""

import numpy as np

from ..geometry import wrapped
from ..geometry.projection import lengths
from ..types import Array

RIM_FADE = (9.0, 15.0)  # m from the station
TRUSTED = (3.5, 5.5)  # m. Nearer than this, whatever is seen below the horizon does lie there.
UNLIKE = (0.55, 0.95)  # Distance in log colour from the ground underfoot.
BUSY = (0.05, 0.11)  # Local contrast in log brightness. Water and plain fields stay under this.
SURROUNDED = 0.4
_WIDTH = 512


def scenery(colour: Array, ground_inverse: Array) -> Array:
    """0 to 1: how surely a pixel over the ground shows something else, such as far trees beyond a crest.

    Laid on the ground it would be drawn out into long streaks.
    """
    log_colour = np.log(wrapped.resize(colour, 2 * _WIDTH) + np.float32(12))
    detail = np.abs(log_colour[..., 1] - wrapped.blur(log_colour[..., 1], 3))
    log_colour, inverse = wrapped.resize(log_colour, _WIDTH), wrapped.resize(ground_inverse, _WIDTH)
    underfoot = np.median(log_colour[inverse > min(1 / TRUSTED[0], inverse.max() / 2)], axis=0)
    unlike = wrapped.smoothstep(wrapped.blur(lengths(log_colour - underfoot), 1), *UNLIKE)
    busy = wrapped.smoothstep(wrapped.blur(wrapped.resize(detail, _WIDTH), 2), *BUSY)
    share = wrapped.weighted_blur(unlike * busy, inverse > 0, 3)
    far = wrapped.smoothstep(inverse, 1 / TRUSTED[0], 1 / TRUSTED[1])
    return wrapped.resize(wrapped.smoothstep(share, 0.08, 0.35) * far, colour.shape[1])


def apart_from_scenery(foreground: Array, scenery: Array, on_ground: Array) -> Array:
    """The objects that are not surrounded by scenery. The others are pieces of it."""
    around = wrapped.weighted_blur(scenery, on_ground & ~foreground, 3 * wrapped.per_degree(foreground))
    labels, count = wrapped.label(foreground)
    excess = np.bincount(labels.ravel(), ((around - SURROUNDED) * on_ground).ravel(), count + 1)
    return foreground & (excess < 0)[labels]


def rim_share(ground_inverse: Array) -> Array:
    return wrapped.smoothstep(ground_inverse, 1 / RIM_FADE[0], 1 / RIM_FADE[1])
