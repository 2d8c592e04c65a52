"""Right triangles on a lattice, each halved through its long side for as long as it is wrong.

A point's error includes those of the points that depend on it, so any threshold gives a mesh without cracks
(Evans, Kirkpatrick and Townsend, "Right-triangulated irregular networks", 2001).
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from ...types import Array

LARGEST = 128  # Cells along the short side of the first triangles.
_DIAGONAL = np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)])
_STRAIGHT = np.array([(-1, 0), (1, 0), (0, -1), (0, 1)])


class Counter:
    """It tells how many cells of a mask lie in boxes, or the sum of other values there."""

    def __init__(self, cells: Array) -> None:
        self._sums = cv2.integral(cells.astype(np.uint8) if cells.dtype == bool else cells)

    def within(self, low: Array, high: Array) -> Array:
        """Sum the cells between (N, 2) corners, which may lie outside."""
        (top, left), (bottom, right) = (
            np.clip(each, 0, np.array(self._sums.shape) - 1).T for each in (low, high)
        )
        sums = self._sums
        return sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]


@dataclass(frozen=True)
class Level:
    """The points at which the triangles of one size are halved."""

    points: Array  # (N, 2) row and column
    half: Array  # (N, 2) from each to an end of the side that it halves
    reach: int  # Cells from a point to the edge of its triangles.
    dependants: Array  # (4, 2) from a point to those of the next smaller size


@dataclass(frozen=True)
class Candidates:
    """Triangles of all sizes. One is used from a threshold of its own error up to its parent's."""

    corners: Array  # (T, 3, 2) row and column
    errors: Array
    parent_errors: Array

    def at(self, threshold: float) -> Array:
        return self.corners[(self.errors <= threshold) & (threshold < self.parent_errors)]


class Bintree:
    def __init__(self, size: tuple[int, ...], largest: int = LARGEST) -> None:
        """Cover a grid with this many rows and columns of points."""
        self.root = min(1 << (max(size) - 2).bit_length(), largest)
        rows, columns = (-(-(side - 1) // self.root) * self.root + 1 for side in size)
        self.shape = (rows, columns)

    def _points(self, first_row: int, first_column: int, step: int) -> Array:
        return (
            np.mgrid[first_row : self.shape[0] : step, first_column : self.shape[1] : step].reshape(2, -1).T
        )

    def levels(self, surface: Counter, margin: int = 0) -> Iterator[Level]:
        """Yield them from the smallest up, where there is surface within `margin` cells."""

        def used(points: Array, reach: int) -> Array:
            return points[surface.within(points - reach - margin, points + reach + margin) > 0]

        for reach in (1 << power for power in range(self.root.bit_length() - 1)):
            sides = used(
                np.vstack([self._points(0, reach, 2 * reach), self._points(reach, 0, 2 * reach)]), reach
            )
            yield Level(sides, sides % (2 * reach), reach, _DIAGONAL * (reach // 2))
            centres = used(self._points(reach, reach, 2 * reach), reach)
            leaning = 1 - 2 * ((centres // (2 * reach)).sum(axis=1) % 2)
            yield Level(
                centres, reach * np.column_stack([np.ones_like(leaning), leaning]), reach, _STRAIGHT * reach
            )

    def candidates(self, errors: Array, floor: float, wanted: Callable[[Array], Array]) -> Candidates:
        """List them for thresholds from `floor` up. `wanted` says which (T, 3, 2) triangles hold surface."""
        centres = self._points(0, 0, self.root)
        first = centres[(centres < np.array(self.shape) - 1).all(axis=1)]
        leans = ((first // self.root).sum(axis=1) % 2)[:, None, None, None]
        # The long side comes first, and all turn the same way.
        halves = np.where(
            leans,
            [[(0, 1), (1, 0), (0, 0)], [(1, 0), (0, 1), (1, 1)]],
            [[(0, 0), (1, 1), (1, 0)], [(1, 1), (0, 0), (0, 1)]],
        )
        corners = (first[:, None, None] + self.root * halves).reshape(-1, 3, 2).astype(np.int32)
        parents, found = np.full(len(corners), np.inf, np.float32), []
        while len(corners):
            kept = wanted(corners)
            corners, parents = corners[kept], parents[kept]
            middles, odd = np.divmod(corners[:, 0] + corners[:, 1], 2)
            own = np.minimum(np.where(odd.any(axis=1), 0, errors[tuple(middles.T)]), parents)
            found.append((corners, own, parents))
            split = own > floor
            (one, other, apex), middles = corners[split].swapaxes(0, 1), middles[split]
            corners = np.concatenate([np.stack([apex, one, middles], 1), np.stack([other, apex, middles], 1)])
            parents = np.tile(own[split], 2)
        return Candidates(*map(np.concatenate, zip(*found, strict=True)))


def inherit(errors: Array, level: Level, own: Array) -> Array:
    """Give a level's points their errors, or those of their dependants if greater."""
    for offset in level.dependants if level.dependants.any() else ():
        dependants = level.points + offset
        present = ((dependants >= 0) & (dependants < errors.shape)).all(axis=1)
        own = np.maximum(own, errors[tuple((dependants * present[:, None]).T)] * present)
    errors[tuple(level.points.T)] = own
    return own
