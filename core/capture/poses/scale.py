"""The cameras' height above the ground gives a walk its size, and GPS gives a second opinion."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from ...geometry.projection import lengths
from ...types import Array
from .options import OPTIONS


class Heights(NamedTuple):
    usual: float
    each: Array
    is_found: bool  # Or too little ground was matched for them to be more than a guess.


def weighted_median(values: Array, weights: Array) -> float:
    order = np.argsort(values)
    return float(values[order][np.searchsorted(np.cumsum(weights[order]), weights.sum() / 2)])


def _under_path(points: Array, path: Array) -> tuple[Array, Array]:
    """Return how far each point lies below the nearest part of the path, and its (N, 2) offset in plan."""
    steps, offsets = path[:, 1] - path[:, 0], points[:, None] - path[:, 0]
    shares = (offsets * steps)[..., :2].sum(axis=2) / (np.square(steps[:, :2]).sum(axis=1) + 1e-12)
    offsets = offsets - shares.clip(0, 1)[..., None] * steps
    nearest = offsets[np.arange(len(points)), lengths(offsets[..., :2]).argmin(axis=1)]
    return -nearest[:, 2], nearest[:, :2]


def height_above(points: Array, path: Array, station: Array) -> tuple[float, float]:
    """Return a station's height over the ground among (N, 3) points, and the weight of its inliers.

    The ground is measured from the cameras' path, (M, 2, 3) steps in a level frame, so it may climb.
    """
    drop, aside = _under_path(points, path)
    away = lengths((points - station)[:, :2])
    low = drop > OPTIONS.below * away
    if not low.any():
        return 1.0, 0.0
    drop, aside, away = drop[low], aside[low] / drop[low, None], away[low] / drop[low]
    weights = 1 / ((1 + (lengths(aside) / OPTIONS.beside) ** 2) ** 2 * (1 + (away / OPTIONS.around) ** 4))
    levels, roughness = np.log(drop), OPTIONS.roughness
    tried = np.arange(levels.min() - roughness, levels.max() + 2 * roughness, roughness / 2)
    support = np.exp(-0.5 * np.square((tried[:, None] - levels) / roughness)) @ weights
    peaks = (support >= np.roll(support, 1)) & (support >= OPTIONS.min_support * support.max())
    # Then a plane, so that ground which falls away to one side does not count as lower.
    terms, plane = np.column_stack([np.ones(len(drop)), aside]), np.array([tried[peaks][-1], 0, 0])
    inliers = weights
    for _ in range(5):
        inliers = weights * np.exp(-0.5 * np.square((levels - terms @ plane) / (1.5 * roughness)))
        ridge = np.diag([1e-9, 0.1, 0.1]) * inliers.sum()
        plane = np.linalg.solve(terms.T * inliers @ terms + ridge, terms.T * inliers @ levels)
    return float(np.exp(plane[0])), float(inliers.sum())


def camera_heights(positions: Array, path: sparse.csr_matrix, points: Sequence[Array]) -> Heights:
    """`path` is the graph of the steps between stations, and `points` are the low ones that each sees."""
    found, steps = [], np.transpose(path.nonzero())
    within = np.isfinite(dijkstra(path, directed=False, unweighted=True, limit=OPTIONS.overlap))
    for station, nearby in zip(positions, within, strict=True):
        seen = np.concatenate([points[other] for other in np.flatnonzero(nearby)])
        found.append(height_above(seen, positions[steps[nearby[steps].all(axis=1)]], station))
    own, weights = np.array(found).T
    usual = weighted_median(own, np.minimum(weights, 10 * OPTIONS.sure_height) + 1e-9)
    believed = (weights > OPTIONS.sure_height) & (np.abs(np.log(own / usual)) < np.log(OPTIONS.height_range))
    return Heights(usual, np.where(believed, own, usual), bool(believed.any()))


def scale_with_gps(positions: Array, distances: Mapping[tuple[int, int], float]) -> float:
    """Return the factor for (N, 3) positions in metres, given level distances between some; 1 if poor."""
    if len({index for ends in distances for index in ends}) < OPTIONS.min_fixes:
        return 1.0
    ends, measured = np.array(list(distances)), np.array(list(distances.values()))
    found = lengths((positions[ends[:, 0]] - positions[ends[:, 1]])[:, :2])
    factor = float(found @ measured / (found @ found))
    if not 1 / OPTIONS.max_gps_factor < factor < OPTIONS.max_gps_factor:
        return 1.0
    noise = OPTIONS.gps_noise_margin * float(np.sqrt(np.mean(np.square(measured - factor * found))))
    error = np.sqrt(2) * max(noise, OPTIONS.min_gps_noise) / (factor * found.max())
    gain = float(OPTIONS.height_error**2 / (OPTIONS.height_error**2 + error**2))
    return factor**gain if error < OPTIONS.max_gps_error else 1.0
