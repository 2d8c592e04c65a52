"""Triangulate the points that one placed photograph sees."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ...geometry.projection import components
from ...types import Array
from ..matching.options import OPTIONS as MATCHING_OPTIONS
from ..matching.pairs import triangulate
from .options import OPTIONS


class Matched(NamedTuple):
    """These are a photograph's matches with one other, with rays in the place's frame."""

    features: Array  # (N,) its own
    own: Array  # (N, 3)
    other: Array  # (N, 3)
    sigma: Array  # (N,)
    baseline: Array  # (3,) metres to the other.


def track_depths(features: Array, levels: Array, errors: Array, margin: float) -> tuple[Array, Array]:
    """Return for (N,) logarithms of depths their feature's mean, and whether any of them disputes it."""
    track = np.unique(features, return_inverse=True)[1]
    mean = (np.bincount(track, levels / errors**2) / np.bincount(track, 1 / errors**2))[track]
    return mean, (np.bincount(track, np.abs(levels - mean) > margin / 2 + errors) > 0)[track]


def seen_points(matches: Sequence[Matched]) -> Array:
    """Return (N, 3) metres from the station.

    A wrong match along a row of like things fits its two rays, so a point needs a third, or others like it.
    """
    rows, (nearest, needed, alike) = [np.zeros((0, 6))], OPTIONS.support
    for features, own, other, sigma, baseline in matches:
        found = triangulate(own, other, baseline)
        inliers = found.error < MATCHING_OPTIONS.max_error * sigma
        inliers &= found.parallax > MATCHING_OPTIONS.min_parallax * sigma
        error = sigma / np.maximum(found.parallax, 1e-9)  # As a share of the depth.
        rows.append(np.column_stack([features, found.inverse, error, own])[inliers])
    rows = np.concatenate(rows)
    _, first, views = np.unique(rows[:, 0], return_index=True, return_counts=True)
    if len(views) <= nearest:
        return np.zeros((0, 3), np.float32)
    found = track_depths(rows[:, 0], np.log(components(rows)[1]), rows[:, 2], OPTIONS.same_depth)
    mean, disputed, rays = found[0][first], found[1][first], rows[first, 3:]
    # SIFT gives a keypoint that has two orientations twice, and it is no support for itself.
    apart, around = KDTree(rays).query(rays, nearest + 1)
    support = ((np.abs(mean[around] - mean[:, None]) < alike) & (apart > 0)).sum(axis=1)
    kept = ~disputed & (support + (views > 1) >= needed)
    return (rays * np.exp(-mean)[:, None])[kept].astype(np.float32)
