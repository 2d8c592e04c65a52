"""Bundle adjustment on the sphere: move the cameras until the rays to each matched spot meet.

A spot is an inverse distance along the first ray that saw it, so the far ones, which hold a walk straight,
count like any other. Only neighbours share spots, so the equations are sparse and the work is linear.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import spsolve
from scipy.spatial.transform import Rotation

from ...geometry.projection import lengths
from ...types import Array
from .pairs import Pair

# Of each round, the error in blurs beyond which a ray counts less. The first are wide, to close a loop.
PATIENCE = (64, 16, 4, 2, 1, 0.5, 0.5, 0.5, 0.5, 0.5)
DAMPING = 1e-7  # What the rays leave open, such as the scale, stays as it is.


class Cameras(NamedTuple):
    rotations: Array  # (N, 3, 3), whose columns are each photograph's forward, left and up.
    positions: Array  # (N, 3)


class _Sightings(NamedTuple):
    """Each is a later ray to a spot, beside the first."""

    spot: Array  # (M,)
    cameras: Array  # (M, 2)
    rays: Array  # (M, 2, 3)
    blur: Array  # (M,)


def _sightings(pairs: Mapping[tuple[int, int], Pair]) -> _Sightings:
    names = np.concatenate([(np.array(ends) << 32) + pair.features for ends, pair in pairs.items()])
    nodes, first, links = np.unique(names.ravel(), return_index=True, return_inverse=True)
    rays = np.concatenate([pair.rays for pair in pairs.values()]).reshape(-1, 3)[first]
    blur = np.concatenate([pair.blur for pair in pairs.values()])[first // 2]
    graph = sparse.coo_matrix((np.ones(len(names)), links.reshape(-1, 2).T), (len(nodes),) * 2)
    spots = connected_components(graph, directed=False)[1]
    anchors = np.unique(spots, return_index=True)[1][spots]
    both = np.column_stack([anchors, np.arange(len(nodes))])
    both = both[np.diff(nodes[both] >> 32, axis=1)[:, 0] > 0]
    return _Sightings(spots[both[:, 1]], nodes[both] >> 32, rays[both], blur[both].max(axis=1))


def _crossing(vectors: Array) -> Array:
    """(M, 3, 3): how each vector moves as a small rotation vector turns it."""
    return np.cross(vectors[:, None, :], np.eye(3))


def adjusted(cameras: Cameras, pairs: Mapping[tuple[int, int], Pair]) -> Cameras:
    seen, (rotations, positions) = _sightings(pairs), cameras
    count, rows = seen.spot.max() + 1, np.arange(3 * len(seen.spot))
    columns = np.repeat((6 * seen.cameras[..., None] + np.arange(6)).reshape(-1, 12), 3, axis=0).ravel()
    inverse = None
    for patience in PATIENCE:
        first, later = np.einsum("mkij,mkj->kmi", rotations[seen.cameras], seen.rays)
        back = positions[seen.cameras[:, 0]] - positions[seen.cameras[:, 1]]
        if inverse is None:
            lever, off = np.cross(later, back), np.cross(first, later)
            sums = [np.bincount(seen.spot, (lever * other).sum(axis=1), count) for other in (off, lever)]
            inverse = np.maximum(sums[0] / (sums[1] + 1e-12), 0)
        near = inverse[seen.spot, None]
        toward = first + near * back
        reach = lengths(toward)[:, None]
        toward /= reach
        across = (np.eye(3) - toward[:, :, None] * toward[:, None, :]) / reach[..., None]
        error = toward - later
        weight = 1 / np.hypot(seen.blur, lengths(error) / patience)[:, None]  # Cauchy's loss
        moved = near[..., None] * across
        slopes = np.dstack([across @ _crossing(first), moved, -_crossing(later), -moved]) * weight[..., None]
        by_camera = sparse.csr_matrix(
            (slopes.ravel(), columns, 12 * np.arange(len(rows) + 1)), (len(rows), 6 * len(positions))
        )
        slid = np.einsum("mij,mj->mi", across, back) * weight
        by_spot = sparse.csr_matrix((slid.ravel(), (rows, np.repeat(seen.spot, 3))), (len(rows), count))
        step, slide = _step(by_camera, by_spot, (error * weight).ravel())
        rotations = Rotation.from_rotvec(step[:, :3]).as_matrix() @ rotations
        positions, inverse = positions + step[:, 3:], inverse + slide
    return Cameras(rotations, positions)


def _step(by_camera: sparse.csr_matrix, by_spot: sparse.csr_matrix, error: Array) -> tuple[Array, Array]:
    """Gauss-Newton, with the spots eliminated first."""
    firmness = np.asarray(by_spot.multiply(by_spot).sum(axis=0)).ravel()
    softness = sparse.diags(1 / (firmness + 1e-4 * np.median(firmness)))
    own, shared = by_camera.T @ by_camera, by_camera.T @ by_spot
    system = own - shared @ softness @ shared.T + sparse.diags(DAMPING * own.diagonal() + 1e-9)
    pull = by_spot.T @ error
    step = np.asarray(spsolve(system.tocsc(), shared @ (softness @ pull) - by_camera.T @ error))
    return step.reshape(-1, 6), -(softness @ (pull + shared.T @ step))
