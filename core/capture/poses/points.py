"""The points that one placed photograph sees."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ...geometry.projection import components
from ...types import Array
from .pairs import LEAST_PARALLAX, TOLERANCE, triangulate

SAME_DISTANCE = 0.1  # Two neighbours' distances to one spot differ by less, beside their blur.
COMPANY = 8, 2, 0.2  # Of a spot's nearest 8 in the picture, 2 are within 20% of its distance.


class Matched(NamedTuple):
    """A photograph's matches with one other. Rays are in the walk's axes."""

    features: Array  # (N,) its own
    own: Array  # (N, 3)
    other: Array  # (N, 3)
    blur: Array  # (N,)
    step: Array  # (3,) metres to the other.


def seen_points(matches: Sequence[Matched]) -> Array:
    """(N, 3) metres from the station.

    A wrong match along a row of like things fits its two rays, so a point needs a third, or company.
    """
    rows = []
    for matched in matches:
        found = triangulate(matched.own, matched.other, matched.step)
        kept = (found.miss < TOLERANCE * matched.blur) & (found.parallax > LEAST_PARALLAX * matched.blur)
        error = matched.blur / np.maximum(found.parallax, 1e-9)  # As a share of the distance.
        rows.append(np.column_stack([matched.features, found.inverse, error, matched.own])[kept])
    rows = np.concatenate(rows)
    _, first, spot, views = np.unique(rows[:, 0], return_index=True, return_inverse=True, return_counts=True)
    if len(views) <= COMPANY[0]:
        return np.zeros((0, 3), np.float32)
    levels, error, rays = np.log(components(rows)[1]), rows[:, 2], rows[first, 3:]
    mean = np.bincount(spot, levels / error**2) / np.bincount(spot, 1 / error**2)
    disputed = np.bincount(spot, np.abs(levels - mean[spot]) > SAME_DISTANCE / 2 + error) > 0
    # SIFT gives a spot that has two directions twice, and it is no company for itself.
    apart, around = KDTree(rays).query(rays, COMPANY[0] + 1)
    company = ((np.abs(mean[around] - mean[:, None]) < COMPANY[2]) & (apart > 0)).sum(axis=1)
    kept = ~disputed & (company + (views > 1) >= COMPANY[1])
    return (rays * np.exp(-mean)[:, None])[kept].astype(np.float32)
