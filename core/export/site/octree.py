"""Contour a signed distance on an octree, by surface nets. Cells of unlike size leave no crack."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ...geometry.parallel import in_parallel
from ...geometry.tiles import means
from ...types import Array

LEVELS = 13  # The largest cells are 4,096 times as wide as the smallest.
_BITS = 21  # Of each coordinate in a key.
_MIDDLE = 1 << _BITS - 1
_CORNERS = np.array(list(np.ndindex(2, 2, 2)))
_FAMILY = np.array(list(np.ndindex(3, 3, 3)))  # The corners of a cell's children.
_STEPS = 1 << _BITS * np.array([2, 1, 0])  # By which a key changes along each axis.
_ORIGIN = _MIDDLE * _STEPS.sum()


def _keys(cells: Array) -> Array:
    return (cells + _MIDDLE) @ _STEPS


def _cells(keys: Array) -> Array:
    return np.stack([keys >> 2 * _BITS, keys >> _BITS, keys], axis=-1) % (2 * _MIDDLE) - _MIDDLE


def _halved(keys: Array, times: int = 1) -> Array:
    """Return the keys of the cells that hold these, so many levels up."""
    kept = _STEPS.sum() * ((2 * _MIDDLE >> times) - 1)
    return (keys >> times & kept) + _STEPS.sum() * (_MIDDLE - (_MIDDLE >> times))


def _doubled(keys: Array, times: int = 1) -> Array:
    """Return the keys of these cells' first descendants, so many levels down."""
    return (keys - _ORIGIN << times) + _ORIGIN


def _sorted(*keys: Array) -> Array:
    """Return each once. They are mostly in order already."""
    merged = np.sort(np.concatenate(keys), kind="stable")
    return merged[np.diff(merged, prepend=-1) > 0]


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
        self._leaves, families, own, split = [], [], [], np.empty(0, np.int64)
        cells = _keys(finest[wanted < LEVELS]), wanted[wanted < LEVELS].clip(0)
        asking = np.empty(0, np.int64)
        for level in range(LEVELS):
            near = asking = _sorted(_halved(asking), _halved(cells[0][cells[1] == level], level))
            for step in _STEPS:
                near = _sorted(near - step, near, near + step)
            parents = _sorted(_halved(near), _halved(split))
            firsts = _doubled(parents)
            children, order = np.unique(firsts + (_CORNERS @ _STEPS)[:, None], return_index=True)
            is_leaf = ~np.isin(children, split, assume_unique=True, kind="sort")
            child, parent = np.divmod(order[is_leaf], max(len(parents), 1))
            self._leaves.append(children[is_leaf])
            own.append((sum(each.shape[1] for each in families) + parent, child))
            families.append(_doubled(firsts, level) + (_FAMILY @ _STEPS << level)[:, None])
            split = parents
        self._levels = np.repeat(np.arange(LEVELS, dtype=np.int8), list(map(len, self._leaves)))
        # Eight cells share 27 corners. Each row is a few sorted runs, which a stable sort only merges.
        keys, _, numbers = np.unique(np.hstack(families), return_index=True, return_inverse=True)
        numbers, (parent, child) = numbers.astype(np.int32).reshape(len(_FAMILY), -1), np.hstack(own)
        self._of_leaves = numbers[((_CORNERS[:, None] + _CORNERS) @ (9, 3, 1))[child], parent[:, None]]
        self._keys = keys
        self.corners = (_cells(keys) * unit + self._origin).astype(np.float32)

    def _leaves_at(self, cells: Array) -> Array:
        """Find the leaves that hold some of the smallest cells, by their keys, or -1."""
        found, first = np.full(len(cells), -1), 0
        for level, leaves in enumerate(self._leaves):
            if len(leaves):
                left = np.flatnonzero(found < 0)
                keys = _halved(cells[left], level)
                at = np.searchsorted(leaves, keys).clip(max=len(leaves) - 1)
                found[left] = np.where(leaves[at] == keys, first + at, -1)
            first += len(leaves)
        return found

    def _crossed(self, distance: Array, cut: Array, axis: int) -> tuple[Array, Array]:
        """Return the ends of the shortest edges along an axis that change sign, and the leaves round them."""
        low, corners = np.flatnonzero(_CORNERS[:, axis] == 0), self._of_leaves[cut].astype(np.int64)
        one, other = corners[:, low], corners[:, low + (4 >> axis)]
        changes = distance[one] * distance[other] < 0
        _, first = np.unique(one[changes] * len(distance) + other[changes], return_index=True)
        one, other, level = (
            each[first] for each in (one[changes], other[changes], self._levels[cut][changes.nonzero()[0]])
        )
        right, up = np.roll(_STEPS, -axis - 1)[:2]
        round_it = np.stack([self._leaves_at(self._keys[one] - k) for k in (right + up, up, 0, right)], 1)
        round_it = np.where(distance[one, None] < 0, round_it, round_it[:, ::-1])
        is_shortest = (round_it >= 0).all(axis=1) & (self._levels[round_it].min(axis=1) == level)
        return np.column_stack([one, other])[is_shortest], round_it[is_shortest]

    def contour(self, distance: Array) -> Contour:
        """`distance` is negative at the corners that are inside, and NaN where it is not known."""
        distance = np.where(distance == 0, 1e-9, distance)
        inside = (distance < 0)[self._of_leaves].view(np.uint64)[:, 0]  # A byte for each corner.
        cut = np.flatnonzero((inside > 0) & (inside < np.ones(8, bool).view(np.uint64)))
        crossed = in_parallel(partial(self._crossed, distance, cut), range(3))
        ends, leaves = map(np.concatenate, zip(*crossed, strict=True))
        one, other = distance[ends].T[..., None]
        crossings = (self.corners[ends[:, 0]] * other - self.corners[ends[:, 1]] * one) / (other - one)
        used, quads = np.unique(leaves, return_inverse=True)
        positions = means(quads.ravel(), np.repeat(crossings, 4, axis=0), len(used))
        return Contour(positions.astype(np.float32), quads.reshape(-1, 4), ends)
