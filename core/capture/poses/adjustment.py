"""Bundle adjustment on the sphere moves the cameras until the rays of each track meet.

A point is an inverse depth along the first ray of its track, so the far ones, which hold a walk straight,
count like any other. Only neighbours share tracks, so the equations are sparse and the work is linear.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import spsolve
from scipy.spatial.transform import Rotation

from ...geometry.projection import lengths
from ...types import Array
from ..matching.pairs import Pair
from .options import OPTIONS

Pairs = Mapping[tuple[int, int], Pair]  # By the numbers of their photographs, the earlier first.


class Cameras(NamedTuple):
    place_from_camera: Array  # (N, 3, 3), whose columns are each photograph's forward, left and up.
    positions: Array  # (N, 3)


class _Observations(NamedTuple):
    """Each is a later ray of a track, beside the first."""

    track: Array  # (M,)
    cameras: Array  # (M, 2)
    rays: Array  # (M, 2, 3)
    sigma: Array  # (M,)


def _observations(pairs: Pairs) -> Iterator[_Observations]:
    """Join matches into tracks, and yield batches of whole tracks, each numbered from 0."""
    # On Windows, NumPy 1's default integer has 32 bits.
    names = np.concatenate([(np.array(ends, np.int64) << 32) + pair.matches for ends, pair in pairs.items()])
    nodes, first, edges = np.unique(names.ravel(), return_index=True, return_inverse=True)
    rays = np.concatenate([pair.rays for pair in pairs.values()]).reshape(-1, 3)[first]
    sigma = np.concatenate([pair.sigma for pair in pairs.values()])[first // 2]
    graph = sparse.coo_matrix((np.ones(len(names)), edges.reshape(-1, 2).T), (len(nodes),) * 2)
    tracks = connected_components(graph, directed=False)[1]
    anchors = np.unique(tracks, return_index=True)[1][tracks]
    both = np.column_stack([anchors, np.arange(len(nodes))])
    both = both[np.diff(nodes[both] >> 32, axis=1)[:, 0] > 0]
    batches, track = divmod(np.unique(tracks[both[:, 1]], return_inverse=True)[1], OPTIONS.tracks_at_once)
    for batch in range(batches.max() + 1):
        own = both[batches == batch]
        yield _Observations(track[batches == batch], nodes[own] >> 32, rays[own], sigma[own].max(axis=1))


def _by_rotation(vectors: Array) -> Array:
    """Return the (M, 3, 3) Jacobians of vectors by a small rotation vector."""
    return np.cross(vectors[:, None, :], np.eye(3))


def _in_place(cameras: Cameras, seen: _Observations) -> tuple[Array, Array, Array]:
    """Return the first rays, the later ones, and the baselines from the later cameras back to the first."""
    first, later = np.einsum("mkij,mkj->kmi", cameras.place_from_camera[seen.cameras], seen.rays)
    return first, later, cameras.positions[seen.cameras[:, 0]] - cameras.positions[seen.cameras[:, 1]]


def _inverse_depths(cameras: Cameras, seen: _Observations) -> Array:
    first, later, baseline = _in_place(cameras, seen)
    lever, off = np.cross(later, baseline), np.cross(first, later)
    sums = [np.bincount(seen.track, (lever * other).sum(axis=1)) for other in (off, lever)]
    return np.maximum(sums[0] / (sums[1] + 1e-12), 0)


def _linearised(cameras: Cameras, seen: _Observations, inverse: Array, loss_scale: float) -> tuple[Any, ...]:
    """Return the sparse Jacobians by the cameras and by the points, and the residuals, all weighted."""
    first, later, baseline = _in_place(cameras, seen)
    near = inverse[seen.track, None]
    predicted = first + near * baseline
    length = lengths(predicted)[:, None]
    predicted /= length
    across = (np.eye(3) - predicted[:, :, None] * predicted[:, None, :]) / length[..., None]
    residual = predicted - later
    weight = 1 / np.hypot(seen.sigma, lengths(residual) / loss_scale)[:, None]  # Cauchy's loss
    by_position, rows = near[..., None] * across, np.arange(residual.size + 1)
    blocks = np.dstack([across @ _by_rotation(first), by_position, -_by_rotation(later), -by_position])
    columns = np.repeat((6 * seen.cameras[..., None] + np.arange(6)).reshape(-1, 12), 3, axis=0)
    shape = residual.size, 6 * len(cameras.positions)
    by_camera = sparse.csr_matrix(((blocks * weight[..., None]).ravel(), columns.ravel(), 12 * rows), shape)
    by_depth = np.einsum("mij,mj->mi", across, baseline) * weight
    by_point = sparse.csr_matrix((by_depth.ravel(), np.repeat(seen.track, 3), rows))
    return by_camera, by_point, (residual * weight).ravel()


def _stretches(positions: Array, steps: Array, wanted: Array) -> tuple[Any, Array]:
    """Return the weighted Jacobian and residuals of (M, 2) steps that should keep their lengths."""
    vectors, weights = positions[steps[:, 1]] - positions[steps[:, 0]], 1 / (OPTIONS.length_error * wanted)
    along = vectors * (weights / lengths(vectors))[:, None]
    columns, rows = (6 * steps[..., None] + (3, 4, 5)).ravel(), 6 * np.arange(len(steps) + 1)
    jacobian = sparse.csr_matrix(
        (np.hstack([-along, along]).ravel(), columns, rows), (len(steps), 6 * len(positions))
    )
    return jacobian, (lengths(vectors) - wanted) * weights


def bundle_adjusted(cameras: Cameras, pairs: Pairs, chain: Sequence[tuple[int, int]]) -> Cameras:
    """Run Gauss-Newton, with the points eliminated by the Schur complement."""
    steps = np.array(chain)
    wanted = lengths(np.diff(cameras.positions[steps], axis=1)[:, 0])
    batches, size = list(_observations(pairs)), 6 * len(cameras.positions)
    inverses = [_inverse_depths(cameras, seen) for seen in batches]
    for loss_scale in OPTIONS.loss_scales:
        by_length, stretch = _stretches(cameras.positions, steps, wanted)
        schur = sparse.diags(np.full(size, 1e-9)) + by_length.T @ by_length
        right_hand_side, substitutions = -(by_length.T @ stretch), []
        for seen, inverse in zip(batches, inverses, strict=True):
            by_camera, by_point, residual = _linearised(cameras, seen, inverse, loss_scale)
            point_hessian = (by_point.T @ by_point).diagonal()
            covariance = sparse.diags(1 / (point_hessian + 1e-4 * np.median(point_hessian)))
            hessian, coupling = by_camera.T @ by_camera, by_camera.T @ by_point
            point_step, substitution = covariance @ (by_point.T @ residual), covariance @ coupling.T
            schur += hessian - coupling @ substitution + sparse.diags(OPTIONS.damping * hessian.diagonal())
            right_hand_side += coupling @ point_step - by_camera.T @ residual
            inverse -= point_step
            substitutions.append(substitution)
        step = np.asarray(spsolve(schur.tocsc(), right_hand_side))
        for inverse, substitution in zip(inverses, substitutions, strict=True):
            inverse -= substitution @ step
        rotations, translations = step.reshape(-1, 2, 3).swapaxes(0, 1)
        place_from_camera = Rotation.from_rotvec(rotations).as_matrix() @ cameras.place_from_camera
        cameras = Cameras(place_from_camera, cameras.positions + translations)
    return cameras
