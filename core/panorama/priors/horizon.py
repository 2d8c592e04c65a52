"""Send the horizon of an open landscape far away; the network puts it at 15 to 30 m."""

import numpy as np

from ...geometry import wrapped
from ...geometry.projection import latitudes
from ...types import Array
from ..sky import sky_share
from .options import OPTIONS


def level_horizon(inverse: Array, sky: Array) -> Array:
    """Score each column from 0 to 1: the land ends at eye level, as anything near would only by chance."""
    rows = np.abs(latitudes(len(sky))) < np.radians(3 * OPTIONS.low_skyline[1])
    beyond = (sky | (inverse < OPTIONS.beyond) & (latitudes(len(sky)) > 0)[:, None])[rows]
    skyline = (0.5 - beyond.mean(axis=0, keepdims=True)) * rows.sum() / wrapped.per_degree(sky)
    return 1 - wrapped.smoothstep(np.abs(skyline), *OPTIONS.low_skyline)


def open_horizon(inverse: Array, sky: Array, eye_height: float) -> Array:
    """Subtract the inverse depth by which the horizon exceeds level ground's, less so toward the near field.

    It is read where the skyline is low. Elsewhere the farthest part of the horizon stands for it.
    """
    latitude = latitudes(len(inverse))
    row = int(np.abs(latitude + OPTIONS.below).argmin())
    land, found = ~sky[row, None], np.maximum(inverse[row, None] + np.sin(latitude[row]) / eye_height, 0)
    # A wall or a hedge at eye level is no horizon: that is ground, which comes nearer below it.
    lower = int(np.abs(latitude + OPTIONS.lower).argmin())
    fall = (inverse[lower] - inverse[row]) * eye_height / (np.sin(latitude[row]) - np.sin(latitude[lower]))
    lying = land & (fall > OPTIONS.least_fall)
    if lying.mean() < OPTIONS.farthest_share / 100:
        return inverse
    least = min(np.percentile(found[land], OPTIONS.farthest_share), OPTIONS.max_excess)
    least *= lying[land & (found <= least)].mean() if least < OPTIONS.max_excess else 0
    read = level_horizon(inverse, sky) * lying * (found < OPTIONS.max_excess)
    sigma = OPTIONS.spread * wrapped.per_degree(sky)
    # It is read past a rock or a bush.
    found = wrapped.least_nearby(np.where(land, found, OPTIONS.max_excess), round(sigma / 2))
    total = wrapped.blur(read * found, sigma) + OPTIONS.doubt * least
    excess = total / (wrapped.blur(read, sigma) + OPTIONS.doubt)
    openness = wrapped.smoothstep(np.array(sky_share(sky)), *OPTIONS.open)
    excess = (OPTIONS.overshoot * excess * openness + 1e-6).astype(np.float32)
    # What is farther than the horizon keeps its order.
    taken = inverse / np.sqrt(np.sqrt(1 + np.square(np.square(inverse / excess))))
    return inverse - taken * (1 - wrapped.smoothstep(inverse, excess, OPTIONS.near_field))
