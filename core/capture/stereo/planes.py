"""Least squares for planes. A plane is a vector whose product with a ray is the inverse depth along it."""

from typing import NamedTuple

import numpy as np

from ...geometry.projection import lengths
from ...types import Array
from .guided import Links
from .nearness import SOFTENING

PLUMB = 3e-3  # Radians². A plane much narrower than the root of this cannot tell its lean, and has none.
LEANING = 0.4  # Sine of the angle from upright or level beyond which a plane is left to lean.
PARALLEL, ANGLED = 0.95, 0.7  # Cosines between planes that may be one, and that make a crease.
SEARCH = 3  # Pixels to each side of a border within which the picture may show its crease.
CREASE = 0.12  # Relative gap beyond which two planes do not meet at their border.
SHORTEST_BORDER = 3  # Pixels
WORTH = 1.0  # The misfit, in weighted pixels², that is accepted to be rid of one pixel of unseen border.


class Samples(NamedTuple):
    """(N,) each, but for (3, N) rays."""

    plane: Array
    rays: Array
    inverse: Array
    weight: Array


def biweight(value: Array) -> Array:
    return np.square(np.maximum(1 - np.square(value), 0))


def normals_of(planes: Array) -> Array:
    return planes / (lengths(planes)[..., None] + 1e-12)


def is_square(planes: Array, limit: float) -> Array:
    """Upright or level, to within the angle of this sine."""
    rise = np.abs(normals_of(planes)[..., 2])
    return (rise < limit) | (rise * rise > 1 - limit * limit)


def fitted_planes(sums: Array) -> Array:
    """From (..., 4, 4) weighted sums of the products of ray and inverse depth."""
    left, right = sums[..., :3, :3], sums[..., :3, 3:]
    scale = np.trace(left, axis1=-2, axis2=-1)[..., None] + 1e-12

    def solved(held: Array) -> Array:
        return np.linalg.solve(left + ((held + 1e-9) * scale)[..., None] * np.eye(3), right)[..., 0]

    free = solved(np.zeros(3))
    level = np.abs(normals_of(free)[..., 2:]) > 0.7
    plumb = solved(PLUMB * np.where(level, [1, 1, 0], [0, 0, 1]))
    return np.where(is_square(free, LEANING)[..., None], plumb, free).astype(np.float32)


def sums_of(samples: Samples, count: int) -> Array:
    terms, sums = np.vstack([samples.rays, samples.inverse]).astype(np.float64), np.zeros((count, 4, 4))
    for i, j in zip(*np.triu_indices(4), strict=True):
        sums[:, i, j] = sums[:, j, i] = np.bincount(
            samples.plane, samples.weight * terms[i] * terms[j], count
        )
    return sums


def _misfit(planes: Array, sums: Array) -> Array:
    terms = np.column_stack([planes, -np.ones(len(planes))])
    return np.einsum("ni,nij,nj->n", terms, sums, terms)


def _borders(numbers: Array, axis: int) -> tuple[Array, Array, Array]:
    """The pixels whose next one lies on another plane, and the two planes' numbers."""
    beside = np.roll(numbers, -1, axis)
    at = (numbers != beside) & (numbers >= 0) & (beside >= 0)
    at[-1] &= axis == 1
    return at, numbers[at], beside[at]


def creases(planes: Array, numbers: Array, rays: Array, links: Links) -> list[Samples]:
    """Planes that meet on a line in the picture measure each other, so a floor places a blank wall."""
    samples, normals, (height, width) = [], normals_of(planes), numbers.shape
    for axis, ties in links.by_axis():
        at, first, second = _borders(numbers, axis)
        # The border runs where the planes now meet, and the line may lie a little to one side.
        by = np.arange(-SEARCH, SEARCH + 2)[:, None]
        row, column = np.nonzero(at)
        row, column = np.clip(row + by * (1 - axis), 0, height - 1), (column + by * axis) % width
        line, each = ties[row[:-1], column[:-1]].argmin(axis=0), np.arange(len(first))
        before, after = ((row[line + k, each], column[line + k, each]) for k in (0, 1))
        between = (rays[:, *before] + rays[:, *after]) / 2
        one, other = (np.maximum(np.einsum("ni,in->n", planes[k], between), 0) for k in (first, second))
        weight = biweight((one - other) / (one + SOFTENING) / CREASE) * (1 - ties[before])
        weight *= np.einsum("ni,ni->n", normals[first], normals[second]) < ANGLED
        samples += [Samples(first, between, other, weight), Samples(second, between, one, weight)]
    return samples


def merged(sums: Array, numbers: Array, links: Links) -> tuple[Array, Array]:
    """Planes and their pixels' numbers, with those made one that neither picture nor matches tell apart."""
    planes, sums, border = fitted_planes(sums), sums.copy(), np.zeros((len(sums),) * 2)
    for axis, ties in links.by_axis():
        at, first, second = _borders(numbers, axis)
        np.add.at(border, (first, second), ties[at])
    border += border.T
    into = np.append(np.arange(len(planes)), -1)
    while True:
        alike = normals_of(planes) @ normals_of(planes).T > PARALLEL
        a, b = np.nonzero(np.triu(border > SHORTEST_BORDER, 1) & alike)
        both = fitted_planes(sums[a] + sums[b])
        worse = _misfit(both, sums[a] + sums[b]) - _misfit(planes[a], sums[a]) - _misfit(planes[b], sums[b])
        if not (worse < WORTH * border[a, b]).any():
            return planes, into[numbers]
        best = (worse / border[a, b]).argmin()
        kept, gone = a[best], b[best]
        planes[kept], sums[kept], into[into == gone] = both[best], sums[kept] + sums[gone], kept
        border[kept] += border[gone]
        border[:, kept] += border[:, gone]
        border[gone] = border[:, gone] = 0
