"""Fit planes by least squares. A plane is a vector whose product with a ray is the inverse depth there."""

from typing import NamedTuple

import numpy as np

from ...geometry.projection import lengths
from ...types import Array
from .options import OPTIONS


class Samples(NamedTuple):
    """Each field is (N,), but for the (3, N) rays."""

    plane: Array
    rays: Array
    inverse: Array
    weight: Array


def biweight(value: Array) -> Array:
    return np.square(np.maximum(1 - np.square(value), 0))


def normals_of(planes: Array) -> Array:
    return planes / (lengths(planes)[..., None] + 1e-12)


def is_square(planes: Array, limit: float) -> Array:
    """Tell which are upright or level, to within the angle of this sine."""
    rise = np.abs(normals_of(planes)[..., 2])
    return (rise < limit) | (rise * rise > 1 - limit * limit)


def fitted_planes(sums: Array) -> Array:
    """Solve the normal equations in (..., 4, 4) weighted sums of the products of ray and inverse depth."""
    left, right = sums[..., :3, :3], sums[..., :3, 3:]
    scale = np.trace(left, axis1=-2, axis2=-1)[..., None] + 1e-12

    def solved(ridge: Array) -> Array:
        return np.linalg.solve(left + ((ridge + 1e-9) * scale)[..., None] * np.eye(3), right)[..., 0]

    free = solved(np.zeros(3))
    level = np.abs(normals_of(free)[..., 2:]) > 0.7
    plumb = solved(OPTIONS.plumb * np.where(level, [1, 1, 0], [0, 0, 1]))
    return np.where(is_square(free, OPTIONS.leaning)[..., None], plumb, free).astype(np.float32)


def sums_of(samples: Samples, count: int) -> Array:
    terms, sums = np.vstack([samples.rays, samples.inverse]).astype(np.float64), np.zeros((count, 4, 4))
    for i, j in zip(*np.triu_indices(4), strict=True):
        products = samples.weight * terms[i] * terms[j]
        sums[:, i, j] = sums[:, j, i] = np.bincount(samples.plane, products, count)
    return sums


def _error(planes: Array, sums: Array) -> Array:
    terms = np.column_stack([planes, -np.ones(len(planes))])
    return np.einsum("ni,nij,nj->n", terms, sums, terms)


def _borders(numbers: Array, axis: int) -> tuple[Array, Array, Array]:
    """Return the pixels whose next one lies on another plane, and the two planes' numbers."""
    beside = np.roll(numbers, -1, axis)
    at = (numbers != beside) & (numbers >= 0) & (beside >= 0)
    at[-1] &= axis == 1
    return at, numbers[at], beside[at]


def creases(planes: Array, numbers: Array, rays: Array, affinities: Array) -> list[Samples]:
    """Planes that meet on a line in the picture measure each other, so a floor places a blank wall."""
    samples, normals, (height, width) = [], normals_of(planes), numbers.shape
    for axis, affinity in enumerate(affinities):
        at, first, second = _borders(numbers, axis)
        # The border runs where the planes now meet, and the line may lie a little to one side.
        by = np.arange(-OPTIONS.crease_reach, OPTIONS.crease_reach + 2)[:, None]
        row, column = np.nonzero(at)
        row, column = np.clip(row + by * (1 - axis), 0, height - 1), (column + by * axis) % width
        line, each = affinity[row[:-1], column[:-1]].argmin(axis=0), np.arange(len(first))
        before, after = ((row[line + k, each], column[line + k, each]) for k in (0, 1))
        between = (rays[:, *before] + rays[:, *after]) / 2
        one, other = (np.maximum(np.einsum("ni,in->n", planes[k], between), 0) for k in (first, second))
        weight = biweight((one - other) / (one + OPTIONS.softening) / OPTIONS.crease_gap)
        weight *= 1 - affinity[before]
        weight *= np.einsum("ni,ni->n", normals[first], normals[second]) < OPTIONS.angled
        samples += [Samples(first, between, other, weight), Samples(second, between, one, weight)]
    return samples


def merged(sums: Array, numbers: Array, affinities: Array) -> tuple[Array, Array]:
    """Return planes and their pixels' numbers. Those that no line or match tells apart become one."""
    planes, sums, border = fitted_planes(sums), sums.copy(), np.zeros((len(sums),) * 2)
    for axis, affinity in enumerate(affinities):
        at, first, second = _borders(numbers, axis)
        np.add.at(border, (first, second), affinity[at])
    border += border.T
    into = np.append(np.arange(len(planes)), -1)
    while True:
        alike = normals_of(planes) @ normals_of(planes).T > OPTIONS.parallel
        a, b = np.nonzero(np.triu(border > OPTIONS.min_border, 1) & alike)
        both = fitted_planes(sums[a] + sums[b])
        worse = _error(both, sums[a] + sums[b]) - _error(planes[a], sums[a]) - _error(planes[b], sums[b])
        if not (worse < OPTIONS.border_worth * border[a, b]).any():
            return planes, into[numbers]
        best = (worse / border[a, b]).argmin()
        kept, gone = a[best], b[best]
        planes[kept], sums[kept], into[into == gone] = both[best], sums[kept] + sums[gone], kept
        border[kept] += border[gone]
        border[:, kept] += border[:, gone]
        border[gone] = border[:, gone] = 0
