"""Move a network's soft depth edges onto the picture's own."""

import numpy as np

from ..geometry import wrapped
from ..geometry.projection import lengths
from ..types import Array

SOFTNESS = 0.9  # Degrees to each side of an edge over which the network blurs it.
MIN_STEP = 0.045  # 1/m across that span. Level ground gives 0.02.
DOUBT = 12.0  # Levels. Colour must differ by about this much to overrule the network.


def snap_edges(inverse: Array, colour: Array) -> Array:
    """Each pixel on a slope between a near and a far surface joins the one whose colour it has."""
    radius = round(SOFTNESS * wrapped.per_degree(inverse))
    near, far = wrapped.greatest_nearby(inverse, radius), wrapped.least_nearby(inverse, radius)
    on_edge = near - far > MIN_STEP + 0.15 * np.maximum(far, 0)
    share = (inverse - far) / np.maximum(near - far, 1e-6)
    unlike_near, unlike_far = (
        lengths(colour[on_edge] - wrapped.weighted_blur(colour, on_edge & side, radius)[on_edge])
        for side in (share > 0.75, share < 0.25)
    )
    is_near = share[on_edge] - 0.5 + 0.45 * np.tanh((unlike_far - unlike_near) / DOUBT) > 0
    snapped = inverse.copy()
    snapped[on_edge] = np.where(is_near, near[on_edge], far[on_edge])
    return snapped
