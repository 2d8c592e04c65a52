"""Deformable alignment of tangent views into one metric depth panorama, after 360MonoDepth.

Each view's disparity gets a scale and an offset that vary bilinearly over a coarse grid. One robust linear
least-squares problem in inverse depth makes the views agree where they overlap, lays the ground `eye_height`
below the camera, and sends the sky to infinity but keeps the land from it. A room has little ground and no
sky to hold it, so there the solution is refined by `_in_a_room`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from typing import Any, Final

import numpy as np
from scipy import sparse

from ..geometry import wrapped
from ..geometry.projection import latitudes, panorama_rays, perspective_pixels
from ..types import Array, Camera
from .depth_options import OPTIONS
from .priors.surfaces import is_room
from .tangent import CAMERAS

_UNKNOWNS: Final = 2 * OPTIONS.grid * OPTIONS.grid * len(CAMERAS)


@dataclass(frozen=True)
class _Seen:
    """The directions of a panorama that one view sees."""

    index: Array  # Flat, into the panorama.
    column: Array
    row: Array
    cosine: Array  # Turns planar inverse depth into radial.
    weight: Array  # Falls to 0 at the view's border.


@lru_cache(2 * len(CAMERAS))
def _seen(width: int, camera: Camera) -> _Seen:
    column, row, ahead = perspective_pixels(panorama_rays(width).reshape(-1, 3), camera)
    last = OPTIONS.view_size - 1
    index = np.flatnonzero((ahead > 0) & (np.minimum(column, row) > 0) & (np.maximum(column, row) < last))
    column, row = column[index], row[index]
    weight = np.sin(np.pi * column / last) * np.sin(np.pi * row / last)
    return _Seen(index, column, row, ahead[index], weight**2 + 1e-6)


def _tents(position: Array) -> Array:
    """Return (N, grid) linear interpolation weights of pixel positions."""
    in_nodes = position[:, None] * ((OPTIONS.grid - 1) / (OPTIONS.view_size - 1))
    return np.maximum(1 - np.abs(in_nodes - np.arange(OPTIONS.grid)), 0)


def _design(view: int, seen: _Seen, disparity: Array) -> sparse.csr_matrix:
    """Map the unknowns to this view's radial inverse depth at each direction it sees."""
    nodes = (_tents(seen.row)[:, :, None] * _tents(seen.column)[:, None]).reshape(len(seen.index), -1)
    own = np.hstack([nodes * wrapped.remap(disparity, seen.column, seen.row)[:, None], nodes])
    own_columns = sparse.eye(own.shape[1], _UNKNOWNS, view * own.shape[1], format="csr")
    return sparse.csr_matrix(own * seen.cosine[:, None]) @ own_columns


def _smoothness() -> Array:
    step = np.diff(np.eye(OPTIONS.grid), axis=0)
    edges = np.vstack([np.kron(step, np.eye(OPTIONS.grid)), np.kron(np.eye(OPTIONS.grid), step)])
    return np.kron(np.eye(2 * len(CAMERAS)), edges.T @ edges) / OPTIONS.softening**2


def least_inverse(sky: Array) -> Array:
    """Bound each column. The network calls the farthest land infinite, but a high skyline is never far."""
    land = 1 - wrapped.resize(sky.astype(np.float32), 360)[:90].mean(axis=0, keepdims=True)
    skyline = wrapped.blur(np.minimum(land * np.pi / 2, np.pi / 4), OPTIONS.skyline_blur)[0]
    degrees = (np.arange(sky.shape[1]) + 0.5) * 360 / sky.shape[1] - 0.5
    least = np.interp(degrees, np.arange(360), np.tan(skyline) / OPTIONS.tallest, period=360)
    return least.astype(np.float32)[None]


def _lying(inverse: Array, eye_height: float) -> Array:
    """Score each pixel of a panorama from 0, where it is upright, to 1, where it lies as a floor does."""
    latitude = latitudes(len(inverse))
    fall = -eye_height * np.gradient(inverse / np.cos(latitude)[:, None], np.tan(latitude), axis=0)
    return np.maximum(wrapped.smoothstep(fall, *OPTIONS.lying), (latitude < OPTIONS.underfoot)[:, None])


def _in_a_room(
    solution: Array, prior: Array, overlaps: list[Any], views: list[_Seen], design: Any, eye_height: float
) -> Array:
    """Refine a solution by Gauss-Newton, without the two biases that would send near walls twice as far.

    Views agree the better the farther and flatter they are made, so their disagreement is taken as a share of
    their own depth and relief, which vary with the unknowns. And much of what lies below the eye is wall or
    furniture, so the floor only bounds it, and draws down no more than what lies.
    """
    differences, means = (sparse.vstack([block[k] for block in overlaps], format="csr") for k in (0, 3))
    is_offset = np.arange(_UNKNOWNS) // OPTIONS.grid**2 % 2
    sizes = means @ sparse.diags(1 - OPTIONS.relief * is_offset)
    shared = np.concatenate([block[2] for block in overlaps])
    index, weight = (np.concatenate(each) for each in zip(*((v.index, v.weight) for v in views), strict=True))
    shape, down = (OPTIONS.sample_width // 2, -1), -panorama_rays(OPTIONS.sample_width)[..., 2].ravel()
    below, coverage = down[index], np.bincount(index, weight, len(down)) + 1e-12
    ground = (
        OPTIONS.ground_weight * wrapped.smoothstep(below, 0, OPTIONS.surely_ground) * np.sqrt(1 - below**2)
    )
    floor = np.maximum(below, 0) / eye_height
    for _ in range(OPTIONS.room_rounds):
        size, apart, inverse = np.maximum(sizes @ solution, 0), differences @ solution, design @ solution
        share = np.clip(apart / (size + OPTIONS.softening), -1, 1) * (size > 0)
        merged = np.bincount(index, weight * inverse, len(down)) / coverage
        lying = _lying(merged.reshape(shape), eye_height).ravel()[index]
        drawn = ground * np.where(inverse < floor, 1, OPTIONS.furniture * lying)
        system, load = prior.copy(), np.zeros(_UNKNOWNS)
        for rows, target, trust, scale, error in (
            (differences - sparse.diags(share) @ sizes, -share * size, shared, size, apart),
            (design, floor, drawn, np.maximum(inverse, 0), inverse - floor),
        ):
            robust = (scale + OPTIONS.softening) ** 2 + (error / OPTIONS.outlier) ** 2
            weighted = rows.T @ sparse.diags(trust / robust)
            system, load = system + (weighted @ rows).toarray(), load + weighted @ target
        solution = np.linalg.solve(system, load)
    return solution


def _solve(disparities: Array, cameras: Sequence[Camera], sky: Array, eye_height: float) -> Array:
    rays = panorama_rays(OPTIONS.sample_width)
    down = -rays[..., 2].ravel()
    area = np.sqrt(1 - down**2)
    share = wrapped.resize(sky.astype(np.float32), OPTIONS.sample_width)
    is_sky, is_land = wrapped.erode(share > 0.9, OPTIONS.open_sky).ravel(), (share < 0.5).ravel() & (down < 0)
    least = np.broadcast_to(least_inverse(share), share.shape).ravel()
    views = [_seen(OPTIONS.sample_width, camera) for camera in cameras]
    designs = [_design(k, seen, disparities[k]) for k, seen in enumerate(views)]

    # Each block: rows, their targets, their weights, and rows that give the inverse depth at stake.
    blocks = []
    for (a, design_a), (b, design_b) in combinations(zip(views, designs, strict=True), 2):
        shared, in_a, in_b = np.intersect1d(a.index, b.index, assume_unique=True, return_indices=True)
        if not len(shared):
            continue
        weight = np.minimum(a.weight[in_a], b.weight[in_b]) ** 0.25 * area[shared] * ~is_sky[shared]
        first, second = design_a[in_a], design_b[in_b]
        blocks.append((first - second, 0 * weight, weight, (first + second) / 2))
    for seen, design in zip(views, designs, strict=True):
        below = down[seen.index]
        # Underfoot is surely ground. Toward the horizon, slopes and objects take over.
        ground = OPTIONS.ground_weight * wrapped.smoothstep(below, 0.0, OPTIONS.surely_ground)
        weight = (ground + OPTIONS.sky_weight * is_sky[seen.index]) * area[seen.index]
        blocks.append((design, np.maximum(below, 0) / eye_height, weight, design))
    exact, overlaps = sum(len(block[1]) for block in blocks), blocks[: -len(views)]
    # These only bound the land: they count while it lies farther.
    for seen, design in zip(views, designs, strict=True):
        on_land = is_land[seen.index]
        index, design = seen.index[on_land], design[on_land]
        weight = OPTIONS.land_weight * (OPTIONS.tallest * least[index]) ** 2 * area[index]
        blocks.append((design, least[index], weight, design))
    rows, at_stake = (sparse.vstack([block[k] for block in blocks], format="csr") for k in (0, 3))
    target, weight = (np.concatenate([block[k] for block in blocks]) for k in (1, 2))

    prior = OPTIONS.smoothness * _smoothness() + 1e-3 * np.eye(_UNKNOWNS)
    trust = weight / (0.2 + OPTIONS.softening) ** 2
    trust[exact:] = 0
    solution = np.zeros(_UNKNOWNS)
    for _ in range(OPTIONS.rounds):
        weighted = rows.T @ sparse.diags(trust)
        solution = np.linalg.solve((weighted @ rows).toarray() + prior, weighted @ target)
        scale = np.maximum(at_stake @ solution, 0) + OPTIONS.softening
        error = rows @ solution - target
        trust = weight / (scale**2 + (error / OPTIONS.outlier) ** 2)
        robust = np.hypot(OPTIONS.softening, error[exact:] / OPTIONS.outlier)
        trust[exact:] = weight[exact:] / robust / OPTIONS.softening * (error[exact:] < 0)
    design, falls = sparse.vstack(designs, "csr"), np.concatenate([down[seen.index] for seen in views])
    if is_room((design @ solution)[np.abs(falls) < np.pi / OPTIONS.sample_width * 2], sky):
        solution = _in_a_room(solution, prior, overlaps, views, design, eye_height)
    return solution.reshape(len(CAMERAS), 2, OPTIONS.grid, OPTIONS.grid)[: len(disparities)]


def _blend(maps: Array, cameras: Sequence[Camera], sky: Array, width: int) -> Array:
    """Where no view looks, the sky is 0 and the land is carried on."""
    total, weights = np.zeros((2, width * width // 2), np.float32)
    for camera, values in zip(cameras, maps, strict=True):
        seen = _seen(width, camera)
        # A view that looks up or down has no horizon to judge by, so level views prevail.
        weight = seen.weight * (1.0 if camera.pitch == 0 else 0.25)
        total[seen.index] += weight * wrapped.remap(values, seen.column, seen.row) * seen.cosine
        weights[seen.index] += weight
    inverse, unseen = (each.reshape(-1, width) for each in (total / np.maximum(weights, 1e-12), weights == 0))
    land = ~wrapped.resize(sky, width)
    if (unseen & land).any():
        return np.where(unseen & land, wrapped.spread(inverse, land & ~unseen), inverse)
    return inverse


def _normalised(disparities: Array) -> Array:
    top = np.percentile(disparities[:, ::4, ::4], 98, axis=(1, 2), keepdims=True)
    return (disparities / np.maximum(top, 1e-6)).astype(np.float32)


def align(disparities: Array, cameras: Sequence[Camera], sky: Array, eye_height: float, width: int) -> Array:
    """Merge the disparities of some of `CAMERAS` into a panorama of inverse depth, in 1/m."""
    disparities = _normalised(disparities)
    tents = _tents(np.arange(OPTIONS.view_size))
    fields = (tents @ _solve(disparities, cameras, sky, eye_height) @ tents.T).astype(np.float32)
    return _blend(fields[:, 0] * disparities + fields[:, 1], cameras, sky, width)
