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


class Counter:
    """It tells how many cells of a mask lie in boxes, or the sum of other values there."""

    def __init__(self, cells: Array) -> None:
        self._sums = cv2.integral(cells.view(np.uint8) if cells.dtype == bool else cells)

    def within(self, box: Array) -> Array:
        """Sum the cells of some of `Bintree.boxes`."""
        first, right, below, last = self._sums.take(box)
        return last - right - below + first

    def around(self, rows: Array, columns: Array, reach: int) -> Array:
        """Sum the cells within reach of each crossing of some rows and columns."""
        sums = self._sums
        for axis, lines in enumerate((rows, columns)):
            sums = sums.take(lines + reach, axis, mode="clip") - sums.take(lines - reach, axis, mode="clip")
        return sums


@dataclass(frozen=True)
class Level:
    """The points at which the triangles of one size are halved. All are flat indices of the lattice."""

    points: Array  # (N,)
    half: Array  # (N,) from each to an end of the side that it halves
    reach: int  # Cells from a point to the edge of its triangles.
    dependants: Array  # (4, N): the points of the next smaller size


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

    def boxes(self, low: Array, high: Array) -> Array:
        """Return the (4, N) points of the boxes between (2, N) corners, which may lie outside."""
        (top, left), (bottom, right) = (
            np.clip(each, 0, np.array(self.shape)[:, None] - 1) for each in (low, high)
        )
        top, bottom = top * self.shape[1], bottom * self.shape[1]
        return np.array([top + left, top + right, bottom + left, bottom + right])

    def levels(self, surface: Counter, margin: int = 0, finest_inside: bool = True) -> Iterator[Level]:
        """Yield them from the smallest up, where there is surface within `margin` cells.

        Without `finest_inside`, the smallest are only along the surface's outline.
        """
        width = self.shape[1]

        def used(first_row: int, first_column: int, reach: int) -> Array:
            rows, columns = map(np.arange, (first_row, first_column), self.shape, (2 * reach,) * 2)
            cells = surface.around(rows, columns, reach + margin)
            is_used = cells > 0
            if reach == 1 and not finest_inside:
                is_used &= cells < 4 * (reach + margin) ** 2
            down, across = np.nonzero(is_used)
            return np.array([rows[down], columns[across]])

        for reach in (1 << power for power in range(self.root.bit_length() - 1)):
            across, down = used(0, reach, reach), used(reach, 0, reach)
            sides, half = np.hstack([across, down]), np.repeat([1, width], [across.shape[1], down.shape[1]])
            # At the lattice's edge, those that are missing give way to their own dependants.
            smaller = self.boxes(sides - reach // 2, sides + reach // 2)
            yield Level(sides[0] * width + sides[1], reach * half, reach, smaller)
            rows, columns = used(reach, reach, reach)
            centres, leaning = (
                rows * width + columns,
                1 - 2 * ((rows // (2 * reach) + columns // (2 * reach)) % 2),
            )
            smaller = centres + reach * np.array([[-width], [width], [-1], [1]])
            yield Level(centres, reach * (width + leaning), reach, smaller)

    def candidates(self, errors: Array, floor: float, wanted: Callable[[Array], Array]) -> Candidates:
        """List them for thresholds from `floor` up. `wanted` says which (T, 3, 2) triangles hold surface."""
        first = np.mgrid[: self.shape[0] - 1 : self.root, : self.shape[1] - 1 : self.root].reshape(2, -1).T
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
    own = np.maximum(own, errors.take(level.dependants).max(axis=0))
    errors.put(level.points, own)
    return own
