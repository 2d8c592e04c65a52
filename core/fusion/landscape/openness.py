"""Tell open land from a place that is closed in."""

import numpy as np

from ...geometry import wrapped
from ...geometry.projection import latitudes
from ...types import Array
from .options import DISTANCE_OPTIONS as OPTIONS


def is_open(depth: Array, sky: Array) -> bool:
    """It is not if much round it is near and high, or if less of it is close enough to be walked past."""
    inverse = wrapped.resize(~sky / depth, OPTIONS.probe)
    elevation = latitudes(len(inverse))[:, None]

    def bearings_with(within: float, above: float) -> float:
        return float(((inverse * within > np.cos(elevation)) & (elevation > above)).any(axis=0).mean())

    return (
        bearings_with(OPTIONS.near, OPTIONS.high) < OPTIONS.enclosed
        and bearings_with(OPTIONS.passed, OPTIONS.overhead) < OPTIONS.crowded
    )
