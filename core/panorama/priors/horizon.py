"""Send the horizon of an open landscape far away; the network puts it at 15 to 30 m."""

import numpy as np

from ...geometry import wrapped
from ...geometry.projection import latitudes
from ...types import Array
from ..sky import sky_share

BELOW = np.radians(1.0)  # Where the horizon's distance is read.
LOWER = np.radians(4.0)
LEAST_FALL = 0.15  # Of level ground's, between those two.
LOW_SKYLINE = (2.0, 4.0)  # Degrees from the horizon: surely the end of level land, and surely not.
FARTHEST_SHARE = 12  # Percent of the horizon.
BEYOND = 0.01  # 1/m. Land as far as this is no skyline of what lies before it.
MAX_EXCESS = 0.12  # 1/m. What the network puts nearer than this is near.
NEAR_FIELD = 0.4  # 1/m. The ground underfoot already fixes it.
OPEN = (0.6, 0.9)  # Shares of sky overhead, from none of this to all.
OVERSHOOT = 1.2  # Makes up for what the rounded subtraction leaves at the horizon itself.
SPREAD = 14.0  # Degrees along the horizon.
DOUBT = 0.1  # The weight of the farthest part beside the readings nearby.


def level_horizon(inverse: Array, sky: Array) -> Array:
    """(1, W) from 0 to 1: the land ends at eye level, which anything near would do only by chance."""
    rows = np.abs(latitudes(len(sky))) < np.radians(3 * LOW_SKYLINE[1])
    beyond = (sky | (inverse < BEYOND) & (latitudes(len(sky)) > 0)[:, None])[rows]
    skyline = (0.5 - beyond.mean(axis=0, keepdims=True)) * rows.sum() / wrapped.per_degree(sky)
    return 1 - wrapped.smoothstep(np.abs(skyline), *LOW_SKYLINE)


def open_horizon(inverse: Array, sky: Array, eye_height: float) -> Array:
    """Subtract the inverse depth by which the horizon exceeds level ground's, less so toward the near field.

    It is read where the skyline is low. Elsewhere the farthest part of the horizon stands for it.
    """
    latitude = latitudes(len(inverse))
    row = int(np.abs(latitude + BELOW).argmin())
    land, found = ~sky[row, None], np.maximum(inverse[row, None] + np.sin(latitude[row]) / eye_height, 0)
    # A wall or a hedge at eye level is no horizon: that is ground, which comes nearer below it.
    lower = int(np.abs(latitude + LOWER).argmin())
    fall = (inverse[lower] - inverse[row]) * eye_height / (np.sin(latitude[row]) - np.sin(latitude[lower]))
    lying = land & (fall > LEAST_FALL)
    if lying.mean() < FARTHEST_SHARE / 100:
        return inverse
    least = min(np.percentile(found[land], FARTHEST_SHARE), MAX_EXCESS)
    least *= lying[land & (found <= least)].mean() if least < MAX_EXCESS else 0
    read, sigma = level_horizon(inverse, sky) * lying * (found < MAX_EXCESS), SPREAD * wrapped.per_degree(sky)
    found = wrapped.least_nearby(
        np.where(land, found, MAX_EXCESS), round(sigma / 2)
    )  # Past a rock or a bush.
    excess = (wrapped.blur(read * found, sigma) + DOUBT * least) / (wrapped.blur(read, sigma) + DOUBT)
    excess = (OVERSHOOT * excess * wrapped.smoothstep(np.array(sky_share(sky)), *OPEN) + 1e-6).astype(
        np.float32
    )
    # What is farther than the horizon keeps its order.
    taken = inverse / np.sqrt(np.sqrt(1 + np.square(np.square(inverse / excess))))
    return inverse - taken * (1 - wrapped.smoothstep(inverse, excess, NEAR_FIELD))
