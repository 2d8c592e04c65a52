"""Contour a signed distance on an octree, by surface nets. Cells of unlike size leave no crack."""

from dataclasses import dataclass

import numpy as np

from ...geometry.tiles import means
from ...types import Array

LEVELS = 13  # The largest cells are 4,096 times as wide as the smallest.
_BITS = 21  # Of each coordinate in a key.
_MIDDLE = 1 << _BITS - 1
_CORNERS = np.array(list(np.ndindex(2, 2, 2)))
_STEPS = 1 << _BITS * np.array([2, 1, 0])  # By which a key changes along each axis.


def _keys(cells: Array) -> Array:
    return (cells + _MIDDLE) @ _STEPS


def _cells(keys: Array) -> Array:
    return np.stack([keys >> 2 * _BITS, keys >> _BITS, keys], axis=-1) % (2 * _MIDDLE) - _MIDDLE


def _parents(keys: Array) -> Array:
    return np.unique(_keys(_cells(keys) >> 1))


@dataclass(frozen=True)
class Contour:
    positions: Array  # (V, 3)
    quads: Array  # (Q, 4), counter-clockwise from outside. Where cells are unlike, a corner may repeat.
    ends: Array  # (Q, 2) corners of the octree, between which each quad lies.


class Octree:
    """Its cells are as small as the points near them ask. `unit` is the smallest cell's side."""

    def __init__(self, points: Array, sizes: Array, unit: float, centre: Array) -> None:
        """Every tree with the same `unit` has the same lattice, whatever its `centre`."""
        largest = unit * 2**LEVELS
        self._unit, self._origin = unit, np.round(centre / largest) * largest
        finest = np.floor((points - self._origin) / unit).astype(np.int64)
        wanted = np.rint(np.log2(sizes / unit))
        wanted[np.abs(finest).max(axis=1) > _MIDDLE - 2 ** (LEVELS + 2)] = LEVELS
        self._leaves, split = [], np.empty(0, np.int64)
        for level in range(LEVELS):
            near = np.unique(_keys(finest[wanted <= level] >> level))
            for step in _STEPS:
                near = np.unique([near - step, near, near + step])
            parents = _parents(np.concatenate([near, split]))
            children = _keys(2 * _cells(parents))[:, None] + _CORNERS @ _STEPS
            self._leaves.append(np.setdiff1d(children, split))
            split = parents
        self._levels = np.repeat(np.arange(LEVELS), list(map(len, self._leaves)))
        lowest = _keys(_cells(np.concatenate(self._leaves)) << self._levels[:, None])
        corners = lowest[:, None] + (_CORNERS @ _STEPS << self._levels[:, None])
        keys, of_leaves = np.unique(corners, return_inverse=True)
        self._lattice, self._of_leaves = _cells(keys), of_leaves.reshape(-1, 8)
        self.corners = (self._lattice * unit + self._origin).astype(np.float32)

    def _leaves_at(self, cells: Array) -> Array:
        """Find the leaves that hold some of the smallest cells, or -1."""
        found, first = np.full(len(cells), -1), 0
        for level, leaves in enumerate(self._leaves):
            if len(leaves):
                left = np.flatnonzero(found < 0)
                keys = _keys(cells[left] >> level)
                at = np.searchsorted(leaves, keys).clip(max=len(leaves) - 1)
                found[left] = np.where(leaves[at] == keys, first + at, -1)
            first += len(leaves)
        return found

    def _crossed(self, distance: Array, axis: int) -> tuple[Array, Array]:
        """Return the ends of the shortest edges along an axis that change sign, and the leaves round them."""
        low = np.flatnonzero(_CORNERS[:, axis] == 0)
        one, other = self._of_leaves[:, low], self._of_leaves[:, low + (4 >> axis)]
        changes = distance[one] * distance[other] < 0
        _, first = np.unique(one[changes] * len(distance) + other[changes], return_index=True)
        one, other, level = (
            each[first] for each in (one[changes], other[changes], self._levels[changes.nonzero()[0]])
        )
        right, up = np.roll(np.eye(3, dtype=int), -axis - 1, axis=0)[:2]
        round_it = np.stack([self._leaves_at(self._lattice[one] - k) for k in (right + up, up, 0, right)], 1)
        round_it = np.where(distance[one, None] < 0, round_it, round_it[:, ::-1])
        is_shortest = (round_it >= 0).all(axis=1) & (self._levels[round_it].min(axis=1) == level)
        return np.column_stack([one, other])[is_shortest], round_it[is_shortest]

    def contour(self, distance: Array) -> Contour:
        """`distance` is negative at the corners that are inside, and NaN where it is not known."""
        distance = np.where(distance == 0, 1e-9, distance)
        ends, leaves = map(np.concatenate, zip(*(self._crossed(distance, k) for k in range(3)), strict=True))
        one, other = distance[ends].T[..., None]
        crossings = (self.corners[ends[:, 0]] * other - self.corners[ends[:, 1]] * one) / (other - one)
        used, quads = np.unique(leaves, return_inverse=True)
        positions = means(quads.ravel(), np.repeat(crossings, 4, axis=0), len(used))
        return Contour(positions.astype(np.float32), quads.reshape(-1, 4), ends)
