"""A smooth guess at the ground round a station: what things stand on, and what goes on behind them."""

from dataclasses import dataclass
from typing import Final

import numpy as np
from scipy import ndimage, sparse
from scipy.linalg import solveh_banded

from ..geometry import wrapped
from ..geometry.projection import latitudes, lengths, longitudes, panorama_rays
from ..types import Array


@dataclass(frozen=True)
class TerrainOptions:
    """The settings of `fit_terrain`."""

    reach: float = 24.0  # m from its station to the edge of a height field. Beyond, it goes on level.
    core: float = 3.0  # m. Nodes are evenly spaced within about this, and spread out beyond.
    fit_nodes: int = 41
    fit_width: int = 256
    fit_rounds: int = 6
    stiffness: float = 60.0


OPTIONS = TerrainOptions()
_SPAN: Final = float(np.arcsinh(OPTIONS.reach / OPTIONS.core))


def _node_coordinate(metres: Array, nodes: int) -> Array:
    return (np.arcsinh(metres / OPTIONS.core) / _SPAN + 1) * ((nodes - 1) / 2)


def node_positions(nodes: int) -> Array:
    """Return (nodes, nodes, 2) metres from the station."""
    axis = OPTIONS.core * np.sinh(np.linspace(-_SPAN, _SPAN, nodes))
    return np.stack(np.meshgrid(axis, axis, indexing="ij"), axis=-1)


@dataclass(frozen=True)
class Terrain:
    """Heights at `node_positions`. Both are measured from the station, so most are negative."""

    heights: Array

    def height(self, plan: Array) -> Array:
        """Interpolate at (..., 2) positions."""
        nodes = np.moveaxis(_node_coordinate(plan, len(self.heights)), -1, 0)
        return np.asarray(ndimage.map_coordinates(self.heights, nodes, np.float32, 1, mode="nearest"))

    def inverse_depth(self, width: int, reach: float = OPTIONS.reach) -> Array:
        """Return a panorama of 1 / metres to the ground; 0 where a ray meets none within `reach`."""
        coarse = min(width, 1024)
        longitude, latitude = longitudes(coarse), latitudes(coarse // 2)
        steps = np.append(1e-3, np.geomspace(0.1, reach, 240))
        ahead = np.stack([np.cos(longitude), np.sin(longitude)], axis=-1)
        elevation = np.arctan2(self.height(ahead[:, None] * steps[:, None]), steps)
        skyline = np.maximum.accumulate(elevation, axis=1) + 1e-7 * np.arange(len(steps))
        # One interpolation serves every column, each moved to an interval of its own.
        apart = 4.0 * np.arange(coarse)
        elevations, skylines = latitude[:, None] + apart, (skyline + apart[:, None]).ravel()
        reached = np.interp(elevations, skylines, np.tile(steps, coarse))
        inverse = np.cos(latitude)[:, None] / reached
        inverse = np.where(latitude[:, None] < skyline[:, -1], inverse, 0).astype(np.float32)
        hit = wrapped.resize((inverse > 0).astype(np.float32), width)
        return np.where(hit > 0.5, wrapped.resize(inverse, width) / np.maximum(hit, 0.5), np.float32(0))


def _interpolation(plan: Array) -> sparse.csr_matrix:
    """Return (N, nodes²) bilinear weights."""
    place = np.clip(_node_coordinate(plan, OPTIONS.fit_nodes), 0, OPTIONS.fit_nodes - 1.001)
    corner, share = np.divmod(place, 1)
    offsets = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    weights = np.where(offsets, share[:, None], 1 - share[:, None]).prod(axis=2)
    nodes = (corner[:, None].astype(int) + offsets) @ [OPTIONS.fit_nodes, 1]
    rows = np.repeat(np.arange(len(plan)), 4)
    return sparse.csr_matrix((weights.ravel(), (rows, nodes.ravel())), (len(plan), OPTIONS.fit_nodes**2))


def _bending() -> sparse.csr_matrix:
    """Penalise change of slope, and slope itself a little, so that unseen ground runs on and levels out."""
    axis = node_positions(OPTIONS.fit_nodes)[:, 0, 0]
    slope = np.diff(np.eye(OPTIONS.fit_nodes), axis=0) / np.diff(axis)[:, None]
    bend, same = np.diff(slope, axis=0), np.eye(OPTIONS.fit_nodes)
    along = bend.T @ bend + 0.02 * slope.T @ slope
    return sparse.csr_matrix(sparse.kron(along, same) + sparse.kron(same, along))


def _solved(system: sparse.spmatrix, load: Array) -> Array:
    """A node is tied only to those within two rows of it, so the system is a narrow band."""
    lower = sparse.coo_matrix(sparse.tril(system))
    band = np.zeros((2 * OPTIONS.fit_nodes + 1, len(load)))
    band[lower.row - lower.col, lower.col] = lower.data
    return solveh_banded(band, load, lower=True)


def fit_terrain(depth: Array, candidates: Array, eye_height: float) -> Terrain:
    """Fit the lower envelope of the `candidates`' points: whatever stands on the ground is an outlier."""
    points = panorama_rays(OPTIONS.fit_width) / wrapped.resize(1 / depth, OPTIONS.fit_width)[..., None]
    away = lengths(points[..., :2])
    usable = (wrapped.resize(candidates.astype(np.float32), OPTIONS.fit_width) > 0.9) & (away < OPTIONS.reach)
    usable &= points[..., 2] < 0.4 * away  # Ground does not rise more steeply than this from the eye.
    points, away = points[usable], away[usable]
    design, rise = _interpolation(points[:, :2]), points[:, 2] + eye_height
    area = away / lengths(points)
    prior = OPTIONS.stiffness * _bending() + 1e-4 * sparse.eye(OPTIONS.fit_nodes**2)
    heights = np.zeros(OPTIONS.fit_nodes**2)
    for remaining in reversed(range(OPTIONS.fit_rounds)):
        above = rise - design @ heights
        tolerance = (0.06 + 0.02 * away) * (1 + remaining / 2) * np.where(above > 0, 1, 3)
        weighted = design.T @ sparse.diags(area / (1 + (above / tolerance) ** 2) ** 2)
        heights = _solved(weighted @ design + prior, weighted @ rise)
    return Terrain((heights.reshape(OPTIONS.fit_nodes, OPTIONS.fit_nodes) - eye_height).astype(np.float32))


def height_above(terrain: Terrain, depth: Array) -> tuple[Array, Array]:
    """Measure each pixel of a depth panorama: metres above the ground, and from the station in plan."""
    points = panorama_rays(depth.shape[1]) * depth[..., None]
    return points[..., 2] - terrain.height(points[..., :2]), lengths(points[..., :2])
