"""Join estimated depth to rendered depth: the paper's harmonic blending (appendix B) and its baselines."""

import numpy as np
import scipy  # Its slow parts load when they are first used.
from scipy import sparse
from scipy.spatial import Delaunay, KDTree

from ..geometry import laplace, wrapped
from ..geometry.projection import latitudes, lengths, longitudes, panorama_rays, unit_vectors
from ..types import Array
from .options import BLEND_OPTIONS


def _inverse_lengths(points: Array, edges: Array) -> sparse.csr_matrix:
    weights = 1 / np.maximum(lengths(points[edges[:, 0]] - points[edges[:, 1]]), 1e-4)
    return laplace.laplacian(edges, weights, len(points))


def neighbour_laplacian(points: Array, extra_edges: Array) -> sparse.csr_matrix:
    """Of the k-NN graph of (N, 3) points, with weights inverse to length."""
    nearest = np.asarray(
        KDTree(points).query(points, min(BLEND_OPTIONS.neighbours + 1, len(points)))[1]
    ).reshape(len(points), -1)
    own = np.broadcast_to(np.arange(len(points))[:, None], nearest.shape)
    edges = np.vstack([np.stack([own[own != nearest], nearest[own != nearest]], axis=1), extra_edges])
    return _inverse_lengths(points, edges)


def boundary_of(known: Array) -> Array:
    """The known pixels that touch an unknown one."""
    return known & wrapped.dilate(~known, 1)


def _deformation(rendered: Array, estimated: Array, known: Array) -> Array:
    """The factor by which the harmonic displacement changes each pixel's estimated depth."""
    used = ~known | boundary_of(known)
    rays, depth = panorama_rays(known.shape[1])[used], estimated[used]
    # Near a pole all nearest points lie on one row, so pixel neighbours are added to keep the graph whole.
    node = np.cumsum(used) - 1
    operator = neighbour_laplacian(rays * depth[:, None], node[laplace.pixel_edges(used)])
    displacement = laplace.solve(
        operator, rays * (rendered[used] - depth)[:, None], ~known[used], direct=True
    )
    factor = np.ones(known.shape, np.float32)
    factor[used] = 1 + np.einsum("ni,ni->n", displacement, rays) / depth
    return np.clip(factor, 1 / BLEND_OPTIONS.max_rescale, BLEND_OPTIONS.max_rescale)


def _relaxed(depth: Array, estimated: Array, band: Array) -> Array:
    """With a harmonic displacement within a band. It is thin, so its rays count as parallel."""
    used = wrapped.dilate(band, 1)
    rows, columns = np.nonzero(used)
    guess, edges = estimated[used], (np.cumsum(used, dtype=np.int32) - 1)[laplace.pixel_edges(used)]
    points = unit_vectors(longitudes(used.shape[1])[columns], latitudes(len(used))[rows]) * guess[:, None]
    operator, relaxed = _inverse_lengths(points, edges), depth.copy()
    moved = laplace.solve(operator, (depth[used] - guess)[:, None], band[used], direct=True)[:, 0]
    relaxed[used] = np.clip(
        guess + moved, guess / BLEND_OPTIONS.max_rescale, guess * BLEND_OPTIONS.max_rescale
    )
    return relaxed


def _interpolate(values: Array, known: Array) -> Array:
    """A smooth surface through the boundary's values."""
    return wrapped.spread(values, boundary_of(known))


def _rescaled(rendered: Array, estimated: Array, known: Array) -> Array:
    """The estimate, times a factor that varies linearly with direction and best fits the boundary.

    A displacement moves relief but cannot resize it, so the estimate's scale is set first.
    """
    boundary, rays = boundary_of(known), panorama_rays(known.shape[1])
    ratio = np.log(rendered[boundary] / estimated[boundary])
    middle = np.median(ratio)
    # Pixels where the two maps see different surfaces must not tilt the fit.
    limit = 3 * np.median(np.abs(ratio - middle))
    directions = rays[boundary]
    damping = 0.01 * len(ratio) * np.eye(3)
    tilt = np.linalg.solve(
        directions.T @ directions + damping, directions.T @ np.clip(ratio - middle, -limit, limit)
    )
    return (estimated * np.exp(middle + rays @ tilt)).astype(np.float32)


def _harmonic(rendered: Array, estimated: Array, known: Array) -> Array:
    estimated = _rescaled(rendered, estimated, known)
    ratio = np.log(np.where(known, rendered, estimated) / estimated)
    width = min(BLEND_OPTIONS.graph_width, known.shape[1])
    share = wrapped.resize(known.astype(np.float32), width)
    coarse = wrapped.resize(estimated, width)
    target = coarse * np.exp(wrapped.resize(ratio, width) / np.maximum(share, 1e-6))
    factor = wrapped.spread(_deformation(target, coarse, share > 0), wrapped.dilate(share == 0, 1))
    smooth = np.log(wrapped.resize(factor, known.shape[1]))
    rough = np.where(known, rendered, estimated * np.exp(smooth + _interpolate(ratio - smooth, known)))
    # Beside the boundary the displacement is not smooth, so a thin band is solved again at full size.
    band = ~known & wrapped.dilate(known, BLEND_OPTIONS.band * wrapped.per_degree(known))
    return _relaxed(rough, estimated, band)


def _linear_fill(values: Array, known: Array) -> Array:
    """Linear between the boundary's pixels, across the seam too. Beyond them, at a pole, the nearest."""
    boundary, wanted = boundary_of(known), np.argwhere(~known)
    pixels = np.concatenate(
        [np.argwhere(boundary) + np.array([0, turn * known.shape[1]]) for turn in (-1, 0, 1)]
    )
    samples = np.tile(values[boundary], 3)
    # Joggled, because a boundary that lies on one row has no triangles otherwise.
    found = scipy.interpolate.LinearNDInterpolator(Delaunay(pixels, qhull_options="QJ"), samples)(wanted)
    beyond = np.isnan(found)
    found[beyond] = samples[KDTree(pixels).query(wanted[beyond])[1]]
    filled = values.copy()
    filled[~known] = found
    return filled


def blend_depth(rendered: Array, estimated: Array, known: Array, method: str = "harmonic") -> Array:
    """Equation 8, on (H, 2H) panoramas in metres. Where `known`, the result is `rendered` exactly."""
    if method == "naive" or known.all() or not known.any():
        filled = estimated
    elif method == "direct":  # Appendix B as it is written: every pixel is a node.
        filled = estimated * _deformation(rendered, estimated, known)
    elif method == "interpolation":
        filled = _linear_fill(rendered, known)
    else:
        filled = _harmonic(rendered, estimated.astype(np.float32), known)
    return np.where(known, rendered, filled).astype(np.float32)
