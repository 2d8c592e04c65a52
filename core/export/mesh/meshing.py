"""Sheets as few triangles, which keep the sheets' own grids as their textures.

Triangles go where a walker would see most error, in shape or in the texture's place, so one threshold shares
a part's budget between its land and its objects. Alpha draws the outlines. No triangle spans a depth edge.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...geometry.projection import lengths
from ...geometry.tiles import means
from ...types import Array, Layer, Sheet
from .bintree import Bintree, Candidates, Counter, Level, inherit
from .continuation import TEAR, Continuation, vectors_of

ROAMING = 3.0  # m from the station. From there, an error along its rays shows as well.
NEAREST = 1.0  # m. Nobody looks from closer.
FRINGE = 0.25  # Of a torn triangle's size: how much of it, in the mean, lands on the wrong side of the edge.
OUTLINE_BEND = 0.02  # For each cell of an opaque outline's side, the share of its length that it may cut off.
SEAM_WEIGHT = 20.0  # Where a sheet goes all round and meets itself, an error is a crack.
SURPLUS = 2  # Times the budget for which triangles are listed. Some of those hold no surface.

CORNERS = np.array([(0, 0), (0, 1), (1, 0), (1, 1)])  # Row and column.
QUAD_TRIANGLES = np.array([(0, 1, 2), (2, 1, 3)])


@dataclass(frozen=True)
class Mesh:
    positions: Array  # (V, 3)
    triangles: Array  # (T, 3), counter-clockwise from the front
    uvs: Array | None = None  # (V, 2), from the picture's top left corner

    def face_normals(self) -> Array:
        """(T, 3), twice as long as the triangle is large."""
        first, second, third = (self.positions[corner] for corner in self.triangles.T)
        return np.cross(second - first, third - first)

    def normals(self) -> Array:
        """(V, 3) unit vectors; any will do for a vertex whose triangles have no area."""
        sums = means(self.triangles.ravel(), np.repeat(self.face_normals(), 3, axis=0), len(self.positions))
        sums[lengths(sums) < 1e-30] = (0, 1, 0)
        return (sums / lengths(sums)[:, None]).astype(np.float32)


def grid_triangles(corners: Array) -> Array:
    """(Q, 4) vertices in the order of `CORNERS` to (2Q, 3)."""
    return corners[:, QUAD_TRIANGLES].reshape(-1, 3)


def is_cut_out(sheet: Sheet) -> bool:
    """The ground is opaque, so its triangles stop at its mask instead."""
    return sheet.layer != Layer.GROUND


def sheet_meshes(sheets: Sequence[Sheet], eye: Array, budget: int) -> list[Mesh | None]:
    """At most `budget` triangles in all, which face `eye`, where the sheets were seen from.

    Each sheet must have a quad. The smallest get None if the budget has not even their first triangles.
    """
    surfaces = [_Surface(sheet, eye) for sheet in sheets]
    errors = np.concatenate([surface.errors[surface.errors > 0] for surface in surfaces])
    splits = SURPLUS * budget // 2
    floor = float(np.partition(errors, -splits)[-splits]) if len(errors) > splits else 0.0
    choices = [surface.candidates(floor) for surface in surfaces]

    by_size = np.argsort([-sheet.mask.sum() for sheet in sheets], kind="stable")
    least = np.cumsum([np.isinf(choices[index].parent_errors).sum() for index in by_size])
    kept = set(by_size[least <= budget].tolist())
    threshold = _threshold([choices[index] for index in kept], floor, budget)
    return [
        surface.mesh(choices[index].at(threshold)) if index in kept else None
        for index, surface in enumerate(surfaces)
    ]


def _threshold(choices: Sequence[Candidates], floor: float, budget: int) -> float:
    """The least that keeps to the budget."""
    if not choices:
        return floor
    own = np.sort(np.concatenate([each.errors for each in choices]))
    parents = np.sort(np.concatenate([each.parent_errors for each in choices]))
    thresholds = np.unique(np.maximum(own, np.float32(floor)))
    counts = np.searchsorted(own, thresholds, "right") - np.searchsorted(parents, thresholds, "right")
    return float(thresholds[np.argmax(counts <= budget)])


class _Surface:
    """A sheet with the error, in radians, of leaving out each of its points."""

    def __init__(self, sheet: Sheet, eye: Array) -> None:
        self._sheet, self._eye, self._tree = sheet, eye, Bintree(sheet.mask.shape)
        self._grid = Continuation(sheet, eye, self._tree.shape)
        self._quads, self._tears = Counter(self._grid.quads), Counter(self._grid.tears)
        self._last = np.array(sheet.mask.shape) - 1
        both = sheet.mask[:, 0] & sheet.mask[:, -1]
        self._wraps = both.sum() > 2 and np.array_equal(sheet.positions[both, 0], sheet.positions[both, -1])
        self.errors, misses = np.zeros((2, *self._tree.shape), np.float32)
        for level in self._tree.levels(self._quads):
            self._measure(level, misses)

    def _measure(self, level: Level, misses: Array) -> None:
        """`misses` gathers how far the surface lies from triangles that ignore depth edges."""
        vectors = self._grid.vectors
        middle, one, other = (vectors[tuple((level.points + side * level.half).T)] for side in (0, 1, -1))
        depth, miss = np.maximum(lengths(middle), 1e-3), (one + other) / 2 - middle
        along = np.einsum("ni,ni->n", miss, middle) ** 2 / depth**2
        hidden = along * (1 - np.minimum(ROAMING / depth, 1) ** 2)
        error = np.sqrt(np.maximum(lengths(miss) ** 2 - hidden, 0)) / np.maximum(depth, NEAREST)
        error = inherit(misses, level, error)

        box = (level.points - level.reach, level.points + level.reach)
        torn = np.flatnonzero(self._tears.within(*box))
        error[torn] = np.minimum(error[torn], FRINGE * self._span(level, torn))
        if not is_cut_out(self._sheet):
            whole = np.prod(np.minimum(box[1], self._last) - np.maximum(box[0], 0), axis=1)
            edge = np.flatnonzero(self._quads.within(*box) < whole)
            error[edge] = np.maximum(error[edge], OUTLINE_BEND * level.reach * self._span(level, edge))
        if self._wraps:
            error[level.points[:, 1] % self._last[1] == 0] *= SEAM_WEIGHT
        inherit(self.errors, level, error)
        if self._wraps and self._last[1] == self._tree.shape[1] - 1:
            self.errors[:, [0, -1]] = self.errors[:, [0, -1]].max(axis=1, keepdims=True)

    def _span(self, level: Level, which: Array) -> Array:
        """Radians along the sides that some of a level's points halve."""
        middle, one, other = (
            self._grid.sights[tuple((level.points[which] + side * level.half[which]).T)][:, :3]
            for side in (0, 1, -1)
        )
        return lengths(one - middle) + lengths(other - middle)

    def candidates(self, floor: float) -> Candidates:
        return self._tree.candidates(
            self.errors,
            floor,
            lambda each: self._quads.within(each.min(axis=1), each.max(axis=1)) > 0,
        )

    def mesh(self, corners: Array) -> Mesh | None:
        grid, corners = self._grid, np.minimum(corners, self._last)
        if not is_cut_out(self._sheet):
            corners = grid.nearest[corners[..., 0], corners[..., 1]]
        one, other = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
        corners = corners[one[:, 0] * other[:, 1] != one[:, 1] * other[:, 0]]
        if not len(corners):
            return None
        vectors, is_own = self._untorn(corners)
        keys = corners.reshape(-1, 2) @ (self._tree.shape[1], 1)
        keys = np.where(is_own.ravel(), -1 - np.arange(len(keys)), keys)
        _, first, triangles = np.unique(keys, return_index=True, return_inverse=True)
        uvs = ((corners.reshape(-1, 2)[first] + 0.5) / self._sheet.mask.shape)[:, ::-1].astype(np.float32)
        mesh = Mesh(vectors.reshape(-1, 3)[first] + self._eye, triangles.reshape(-1, 3), uvs)
        # By solid angle and nearness, so that a closed body goes by its front.
        centres = vectors.mean(axis=1)
        away = np.sum(
            np.einsum("ij,ij->i", mesh.face_normals(), centres) / np.maximum(lengths(centres), 0.1) ** 4
        )
        return mesh if away <= 0 else Mesh(mesh.positions, mesh.triangles[:, ::-1], uvs)

    def _untorn(self, corners: Array) -> tuple[Array, Array]:
        """(T, 3, 3) vectors from the eye, and which of them a triangle does not share.

        A triangle across a depth edge goes with the surface at its middle. Its other corners slide along
        their rays to that surface, so the station sees the same picture.
        """
        grid = self._grid
        vectors, is_own = grid.vectors[corners[..., 0], corners[..., 1]], np.zeros(corners.shape[:2], bool)
        torn = np.flatnonzero(self._tears.within(corners.min(axis=1), corners.max(axis=1)))
        places = corners[torn].reshape(-1, 2)
        owners = np.repeat(grid.nearest[tuple(np.rint(corners[torn].mean(axis=1)).astype(int).T)], 3, axis=0)
        sights, wanted = grid.sights[tuple(places.T)], grid.continued(owners, places)
        astray = lengths(sights[:, :3] - wanted[:, :3]) > lengths(
            wanted[:, :3] - grid.sights[tuple(owners.T)][:, :3]
        )
        moved = astray | (np.abs(sights[:, 3] - wanted[:, 3]) > TEAR)
        wanted[~astray, :3] = sights[~astray, :3]
        is_own[torn] = moved.reshape(-1, 3)
        vectors[is_own] = vectors_of(wanted[moved])
        return vectors, is_own
