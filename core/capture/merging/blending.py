"""Blend the photographs across the seams between their patches."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ...geometry import wrapped
from ...geometry.colour import to_bytes
from ...geometry.projection import panorama_rays
from ...types import Array
from ..stereo.maps import picked
from .options import OPTIONS
from .tone import ROWS_AT_ONCE
from .visibility import Reprojection


class Sight(NamedTuple):
    """These are a station's panoramas, in the frame that all share."""

    position: Array
    colour: Array
    depth: Array
    penalty: Array


def blend_change(own: Sight, sky: Array, others: Iterable[Sight]) -> Array:
    """Return a small panorama of the levels that take a photograph to the weighted mean of all.

    Every station finds the same mean, so no seam shows. What is finer stays its own, and is not seen double.
    """
    width = min(OPTIONS.width, own.depth.shape[1])
    depth, colour = picked(own.depth, width), wrapped.resize(own.colour, width).astype(np.float32)
    points, land = panorama_rays(width) * depth[..., None], ~wrapped.dilate(wrapped.resize(sky, width), 1)
    cost = np.log(depth) + wrapped.resize(own.penalty, width)
    total, weights = np.zeros_like(colour), np.ones_like(depth)
    for other in others:
        seen = Reprojection.of(points - other.position, width)
        lead = cost - np.log(seen.distance) - seen.between(wrapped.resize(other.penalty, width))
        apart = np.abs(seen.behind(1 / picked(other.depth, width)))
        shared = wrapped.smoothstep(apart, *OPTIONS.blended_within) * land
        # It fades out before an outline, where a pixel holds some of what lies behind.
        shared = wrapped.blur(wrapped.least_nearby(shared, 1), 1.0)
        weight = shared * np.exp(np.minimum(lead / OPTIONS.blend_cost, 3))
        total += weight[..., None] * (seen.between(wrapped.resize(other.colour, width)) - colour)
        weights += weight
    return total / weights[..., None]


def blended(colour: Array, change: Array) -> Array:
    change, tops = wrapped.resize(change, colour.shape[1]), range(0, len(colour), ROWS_AT_ONCE)
    return np.concatenate(
        [to_bytes(colour[top : top + ROWS_AT_ONCE] + change[top : top + ROWS_AT_ONCE]) for top in tops]
    )
