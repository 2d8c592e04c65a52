"""A station's depth, corrected by matches."""

from collections.abc import Sequence

import numpy as np

from ...geometry import wrapped
from ...types import Array
from ..station import Station
from .nearness import inverse_of, nearness_of
from .sparse import fitted, measured_points


def corrected_depth(own: Station, others: Sequence[Station]) -> tuple[Array, Array]:
    """(H, 2H) float32 metres along each ray, and how far matching vouches for them, from 0 to 1."""
    pixels, measured = measured_points(own, own.depth.shape[1])
    nearness = fitted(nearness_of(1 / own.depth), pixels, measured, np.ones(len(measured)))
    seen = np.zeros(own.depth.shape, bool)
    seen[pixels] = True
    trust = wrapped.dilate(seen, 2 * wrapped.per_degree(seen)) & ~own.sky
    return np.where(own.sky, own.depth, 1 / inverse_of(nearness)), trust.astype(np.float32)
