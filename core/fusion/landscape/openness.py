"""Tell open land from a place that is closed in."""

import numpy as np

from ...geometry import wrapped
from ...geometry.projection import latitudes
from ...types import Array
from .options import DISTANCE_OPTIONS as OPTIONS


def enclosure(depth: Array, sky: Array) -> float:
    """Return the share of all bearings in which something near rises well above the eye."""
    inverse = wrapped.resize(~sky / depth, OPTIONS.probe)
    elevation = latitudes(len(inverse))[:, None]
    is_near = inverse * OPTIONS.near > np.cos(elevation)
    return float(np.mean((is_near & (elevation > OPTIONS.high)).any(axis=0)))


def is_open(depth: Array, sky: Array) -> bool:
    return enclosure(depth, sky) < OPTIONS.enclosed
