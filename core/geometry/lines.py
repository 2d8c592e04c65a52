"""Distances to lines and between places."""

import numpy as np

from ..types import Array
from .projection import lengths


def distance_to_line(points: Array, line: Array) -> Array:
    """From (..., D) points to a (M, D) polyline."""
    turns = lengths(np.diff(line, 2, axis=0)) > 1e-3
    corners = (np.vstack([line[:1], line[1:-1][turns], line[-1:]])).astype(np.float32)
    nearest = np.full(points.shape[:-1], np.inf, np.float32)
    for start, step in zip(corners[:-1], np.diff(corners, axis=0), strict=True):
        offset = points - start
        share = np.clip(offset @ (step / max(float(step @ step), 1e-12)), 0, 1)
        nearest = np.minimum(nearest, lengths(offset - share[..., None] * step))
    return nearest


def inside_bisector(plan: Array, own: Array, other: Array) -> Array:
    """Metres by which (..., 2) points lie on the side of `own`, of the line half way to `other`."""
    normal = ((own - other) / lengths(own - other)).astype(np.float32)
    return plan @ normal - np.float32((own + other) / 2 @ normal)
