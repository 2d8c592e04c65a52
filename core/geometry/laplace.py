"""Laplace and Poisson problems on graphs."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyamg
from scipy import sparse
from scipy.sparse.linalg import splu

from ..types import Array


@dataclass(frozen=True)
class LaplaceOptions:
    """The settings of `solve`."""

    tolerance: float = 1e-7


OPTIONS = LaplaceOptions()


def pixel_edges(mask: Array) -> Array:
    """Return (E, 2) flat indices of neighbouring pixels of a panorama's mask, across the seam too."""
    index = np.arange(mask.size).reshape(mask.shape)
    across, down = mask & np.roll(mask, -1, axis=1), mask[:-1] & mask[1:]
    first = np.concatenate([index[across], index[:-1][down]])
    second = np.concatenate([np.roll(index, -1, axis=1)[across], index[1:][down]])
    return np.stack([first, second], axis=1)


def laplacian(edges: Array, weights: Array, size: int) -> sparse.csr_matrix:
    """Build the unnormalised graph Laplacian. An edge that is listed twice counts once."""
    _, once = np.unique(edges.min(axis=1).astype(np.int64) * size + edges.max(axis=1), return_index=True)
    adjacency = sparse.csr_matrix((weights[once].astype(np.float64), tuple(edges[once].T)), (size, size))
    adjacency = adjacency + adjacency.T
    return sparse.csr_matrix(sparse.diags(np.asarray(adjacency.sum(axis=1)).ravel()) - adjacency)


def solve(
    operator: sparse.csr_matrix, values: Array, free: Array, load: float = 0.0, direct: bool = False
) -> Array:
    """Solve `operator @ values = load` in the `free` rows of (N, C) values, and keep the others exactly.

    By multigrid, or if `direct` by factorisation.
    """
    result = np.where(free[:, None], 0.0, values)
    if not free.any():
        return result
    inner = operator[free][:, free]
    # A region that touches no fixed node would make the system singular; this holds it at zero.
    inner = sparse.csr_matrix(inner + sparse.diags(1e-10 * inner.diagonal() + 1e-12))
    right_sides = load - (operator @ result)[free]
    if direct:
        result[free] = splu(inner.tocsc()).solve(right_sides)
        return result
    solver: Any = pyamg.ruge_stuben_solver(inner, max_coarse=500, coarse_solver="splu")
    columns = [solver.solve(side, tol=OPTIONS.tolerance, accel="cg") for side in right_sides.T]
    result[free] = np.stack(columns, axis=1)
    return result
