"""Sheets as few triangles, which keep the sheets' own grids as their textures.

Triangles go where a walker on the path would see most error, in shape or in the texture's position, so one
threshold shares a part's budget between its land and its objects. No triangle spans a depth edge.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import partial

import cv2
import numpy as np

from ...geometry.lines import Nearer, distance_to_line
from ...geometry.parallel import in_parallel
from ...geometry.projection import lengths
from ...types import Array
from ..triangles import Mesh
from .bintree import Bintree, Candidates, Counter, Level, inherit
from .closing import closed, closed_count
from .continuation import MAX_RUN, OBJECT_RUN, TEAR, Continuation, vectors_of
from .skins import Skin

ROAMING = 3.0  # m from the path. From there, an error along the station's rays shows as well.
NEAREST = 1.0  # m. Nobody looks from closer.
FRINGE = 0.25  # Of a torn triangle's size: how much of it, in the mean, lands on the wrong side of the edge.
OUTLINE_BEND = 0.02  # For each cell of an opaque outline's side, the share of its length that it may cut off.
WIDEST_SKIRT = 0.25  # Radians. A wider triangle past an outline may hang across the path, unseen.
FIN = 0.03  # Of a triangle's size on an object's outline. Its unseen part is still there to click on.
SEAM_WEIGHT = 20.0  # Where a sheet goes all round and meets itself, an error is a crack.
MOST_IN_OBJECT = 5000  # Triangles
SURPLUS = 2  # Times the budget for which triangles are listed. Some of those hold no surface.
PLAIN = 4.0  # Grey levels between cells. Plainer surfaces count as this: their shape shows against others.
USUAL_DETAIL = 80.0  # That of 8 × 8 cells which differ by 10 grey levels. There, a slide counts as it is.


def skin_meshes(
    skins: Sequence[Skin],
    eye: Array,
    line: Array,
    budget: int,
    tolerance: float = 0.0,
    shares: Sequence[float] = (1,),
    copies: Sequence[int] | None = None,
    nearer: Nearer = lambda _, distance: distance,
) -> list[list[Mesh | None]]:
    """Mesh each skin, for each of the `shares` of the triangles. Each sheet must have a quad.

    They face `eye`, where the sheets were seen from and whence `nearer` measures, and `line` is the path
    nearby. Errors under `tolerance` get no triangles. The budget counts each skin as often as it has
    `copies`; the smallest get None if it has not even their first triangles.
    """
    surfaces = in_parallel(lambda skin: _Surface(skin, eye, line, nearer), skins)
    errors = np.concatenate([[], *(surface.errors[surface.errors > tolerance] for surface in surfaces)])
    splits = SURPLUS * budget // 2
    floor = float(np.partition(errors, -splits)[-splits]) if len(errors) > splits else tolerance
    choices = in_parallel(lambda surface: surface.candidates(floor), surfaces)
    steps = np.unique(np.concatenate([[floor], *(each.errors[each.errors > floor] for each in choices)]))
    steps, copies = steps.astype(np.float32), copies or [1] * len(skins)

    def count(k: int, threshold: float) -> int:
        return surfaces[k].count(choices[k].at(threshold))

    floors = [
        _least(steps, partial(count, k), MOST_IN_OBJECT) if skin.is_closed else steps[0]
        for k, skin in enumerate(skins)
    ]
    by_size = np.argsort([-skin.sheet.mask.sum() for skin in skins], kind="stable")
    kept = by_size[np.cumsum([copies[k] * count(k, steps[-1]) for k in by_size]) <= budget].tolist()

    def total(threshold: float) -> int:
        return sum(copies[k] * count(k, max(threshold, floors[k])) for k in kept)

    thresholds = [_least(steps, total, share * min(budget, total(steps[0]))) for share in shares]
    return [
        [
            surfaces[k].mesh(choices[k].at(max(at, floors[k]))) if k in kept else None
            for k in range(len(skins))
        ]
        for at in thresholds
    ]


def _least(thresholds: Array, count: Callable[[float], int], allowed: float) -> float:
    """Return the least of the ascending thresholds at which a count is allowed, or else the greatest."""
    if count(thresholds[0]) <= allowed:
        return thresholds[0]
    return thresholds[
        bisect_left(thresholds, True, hi=len(thresholds) - 1, key=lambda at: count(at) <= allowed)
    ]


class _Surface:
    """A skin with the error, in radians, of leaving out each of its points."""

    def __init__(self, skin: Skin, eye: Array, line: Array, nearer: Nearer) -> None:
        sheet = skin.sheet
        self._skin, self._eye, self._line, self._nearer = skin, eye, line - eye, nearer
        self._tree = Bintree(sheet.mask.shape, skin.largest)
        self._grid = Continuation(
            sheet, eye, self._tree.shape, MAX_RUN if skin.behind is None else OBJECT_RUN
        )
        self._quads, self._tears = Counter(self._grid.quads), Counter(self._grid.tears)
        self._last = np.array(sheet.mask.shape) - 1
        self._behind = None if skin.behind is None else self._padded(skin.behind)
        both = sheet.mask[:, 0] & sheet.mask[:, -1]
        self._wraps = both.sum() > 2 and np.array_equal(sheet.positions[both, 0], sheet.positions[both, -1])
        self.errors, misses = np.zeros((2, *self._tree.shape), np.float32)
        contrast = Counter(self._contrast())
        # A triangle that only touches an outline must shrink too, or it would swell the bounds.
        for level in self._tree.levels(self._quads, margin=int(skin.cut_out or skin.behind is not None)):
            self._measure(level, misses, contrast)

    def _padded(self, grid: Array) -> Array:
        return np.pad(grid, [*((0, extra) for extra in self._tree.shape - self._last - 1), (0, 0)])

    def _contrast(self) -> Array:
        """Return each cell's squared step in grey. Past an outline all counts as black."""
        grey = cv2.cvtColor(self._padded(self._skin.sheet.colour), cv2.COLOR_RGB2GRAY) * self._grid.inside
        grey = grey.astype(np.float32)
        return (np.diff(grey, axis=0)[:, :-1] ** 2 + np.diff(grey, axis=1)[:-1] ** 2) / 2

    def _measure(self, level: Level, misses: Array, contrast: Counter) -> None:
        """`misses` gathers how far the surface lies from triangles that ignore depth edges."""
        ends = [tuple((level.points + side * level.half).T) for side in (0, 1, -1)]
        middle, one, other = (self._grid.vectors[end] for end in ends)
        depth = np.maximum(lengths(middle), 1e-3)
        distance = np.clip(
            self._nearer(middle, distance_to_line(middle, self._line)), NEAREST, np.maximum(depth, NEAREST)
        )
        aside = ROAMING + np.minimum(
            np.sqrt(np.maximum(depth**2 - distance**2, 0)), lengths(self._line).max()
        )

        def seen(miss: Array) -> Array:
            hidden = (
                np.einsum("ni,ni->n", miss, middle) ** 2
                / depth**2
                * (1 - np.minimum(aside / distance, 1) ** 2)
            )
            return np.sqrt(np.maximum(lengths(miss) ** 2 - hidden, 0)) / distance

        miss = (one + other) / 2 - middle
        error = seen(miss)
        if self._behind is not None:
            here, before, after = (self._behind[end] for end in ends)
            error = np.maximum(error, seen(miss + (before + after) / 2 - here))
        error = inherit(misses, level, error)

        box = (level.points - level.reach, level.points + level.reach)
        torn = np.flatnonzero(self._tears.within(*box))
        error[torn] = np.minimum(error[torn], FRINGE * self._span(level, torn))
        cells = self._quads.within(*box)
        # A slide changes the picture by as much as the texture varies, over as much as the triangles cover.
        error *= np.sqrt(np.maximum(contrast.within(*box), 0) + cells * PLAIN**2) / USUAL_DETAIL
        error *= self._skin.weight
        whole = np.prod(np.minimum(box[1], self._last) - np.maximum(box[0], 0), axis=1)
        edge = np.flatnonzero(cells < whole)
        if self._skin.cut_out and self._behind is None:
            edge = edge[self._quads.within(box[0][edge] - 1, box[1][edge] + 1) > 0]
            edge = edge[self._span(level, edge) > WIDEST_SKIRT]
        share = FIN if self._skin.cut_out else OUTLINE_BEND * level.reach
        error[edge] = np.maximum(error[edge], share * self._span(level, edge))
        if self._wraps:
            error[level.points[:, 1] % self._last[1] == 0] *= SEAM_WEIGHT
        inherit(self.errors, level, error)
        if self._wraps and self._last[1] == self._tree.shape[1] - 1:
            self.errors[:, [0, -1]] = self.errors[:, [0, -1]].max(axis=1, keepdims=True)

    def _span(self, level: Level, which: Array) -> Array:
        """Measure, in radians, the sides that some of a level's points halve."""
        middle, one, other = (
            self._grid.sights[tuple((level.points[which] + side * level.half[which]).T)][:, :3]
            for side in (0, 1, -1)
        )
        return lengths(one - middle) + lengths(other - middle)

    def candidates(self, floor: float) -> Candidates:
        """Alpha draws an outline half a cell past the last quad, so triangles go on too."""
        margin = int(self._skin.cut_out)
        return self._tree.candidates(
            self.errors,
            floor,
            lambda each: self._quads.within(each.min(axis=1) - margin, each.max(axis=1) + margin) > 0,
        )

    def _drawn(self, corners: Array) -> Array:
        """Bring (T, 3, 2) triangles onto the sheet, and drop those that then have no area."""
        corners = np.minimum(corners, self._last)
        if not self._skin.cut_out:
            corners = self._grid.nearest[corners[..., 0], corners[..., 1]]
        one, other = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
        return corners[one[:, 0] * other[:, 1] != one[:, 1] * other[:, 0]]

    def _welded(self, corners: Array) -> tuple[Array, Array, Array]:
        """Return (T, 3, 3) vectors from the eye, the first corner at each vertex, and the triangles."""
        vectors, is_own = self._untorn(corners)
        keys = corners.reshape(-1, 2) @ (self._tree.shape[1], 1)
        keys = np.where(is_own.ravel(), -1 - np.arange(len(keys)), keys)
        _, first, triangles = np.unique(keys, return_index=True, return_inverse=True)
        return vectors, first, triangles.reshape(-1, 3)

    def count(self, corners: Array) -> int:
        """Return the most triangles that the mesh of these will have."""
        return closed_count(self._welded(self._drawn(corners))[2]) if self._skin.is_closed else len(corners)

    def mesh(self, corners: Array) -> Mesh | None:
        if not len(corners := self._drawn(corners)):
            return None
        vectors, first, triangles = self._welded(corners)
        points = corners.reshape(-1, 2)[first]
        uvs = ((points + 0.5) / (self._last + 1))[:, ::-1].astype(np.float32)
        mesh = Mesh(vectors.reshape(-1, 3)[first] + self._eye, triangles, uvs)
        # By solid angle and nearness, so that a closed body goes by its front.
        centres = vectors.mean(axis=1)
        away = np.sum(
            np.einsum("ij,ij->i", mesh.face_normals(), centres) / np.maximum(lengths(centres), 0.1) ** 4
        )
        mesh = mesh if away <= 0 else Mesh(mesh.positions, mesh.triangles[:, ::-1], uvs)
        if not self._skin.is_closed:
            return mesh
        behind = np.zeros_like(mesh.positions) if self._behind is None else self._behind[tuple(points.T)]
        return closed(mesh, behind, self._skin.back is not None)

    def _untorn(self, corners: Array) -> tuple[Array, Array]:
        """Return (T, 3, 3) vectors from the eye, and which of them a triangle does not share.

        A triangle across a depth edge goes with the surface at its middle. Its other corners slide along
        their rays to that surface, so the station sees the same picture.
        """
        grid = self._grid
        vectors, is_own = grid.vectors[corners[..., 0], corners[..., 1]], np.zeros(corners.shape[:2], bool)
        if self._behind is not None:  # A body stays in one piece.
            return vectors, is_own
        torn = np.flatnonzero(self._tears.within(corners.min(axis=1), corners.max(axis=1)))
        points = corners[torn].reshape(-1, 2)
        owners = np.repeat(grid.nearest[tuple(np.rint(corners[torn].mean(axis=1)).astype(int).T)], 3, axis=0)
        sights, wanted = grid.sights[tuple(points.T)], grid.continued(owners, points)
        astray = lengths(sights[:, :3] - wanted[:, :3]) > lengths(
            wanted[:, :3] - grid.sights[tuple(owners.T)][:, :3]
        )
        moved = astray | (np.abs(sights[:, 3] - wanted[:, 3]) > TEAR)
        wanted[~astray, :3] = sights[~astray, :3]
        is_own[torn] = moved.reshape(-1, 3)
        vectors[is_own] = vectors_of(wanted[moved])
        return vectors, is_own
