"""Sheets as few triangles, which keep the sheets' own grids as their textures.

Triangles go where a walker on the path would see most error, in shape or in the texture's position, so one
threshold shares a part's budget between its land and its objects. No triangle spans a depth edge.
"""

import math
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
SMALL_CELL = 1.5  # Tolerances. Smaller cells are halved singly only along an outline.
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
    seen_from: Sequence[float] = (0,),
) -> list[list[Mesh | None]]:
    """Mesh each skin, for each of the `shares` of the triangles and the metres that it is `seen_from`.

    Each sheet must have a quad. They face `eye`, where the sheets were made and whence `nearer` measures, and
    `line` is the path nearby. Errors under `tolerance` get no triangles. The budget counts each skin as often
    as it has `copies`; the smallest get None if it has not even their first triangles.
    """
    copies, levels, kept = copies or [1] * len(skins), [], []
    surfaces = in_parallel(lambda skin: _Surface(skin, eye, line, nearer, tolerance, seen_from), skins)
    for level, share in enumerate(shares):
        choice = _Choice(surfaces, copies, level, share * budget, tolerance)
        if not levels:
            kept = choice.fitting(budget)
            budget = min(budget, choice.total(kept, 0))
        levels.append(choice.meshes(kept, share * budget))
    return levels


class _Choice:
    """The triangles from which one level of detail is chosen, by one threshold for all surfaces."""

    def __init__(
        self,
        surfaces: Sequence["_Surface"],
        copies: Sequence[int],
        level: int,
        budget: float,
        tolerance: float,
    ) -> None:
        self._surfaces, self._copies, self._is_coarse = surfaces, copies, level > 0
        errors = [surface.errors[level] for surface in surfaces]
        large = np.concatenate([[], *(own[own > tolerance] for own in errors)])
        splits = math.ceil(SURPLUS * budget / 2)
        floor = float(np.partition(large, -splits)[-splits]) if len(large) > splits > 0 else tolerance
        self._listed = [surface.candidates(own, floor) for surface, own in zip(surfaces, errors, strict=True)]
        steps = np.concatenate([[floor], *(each.errors[each.errors > floor] for each in self._listed)])
        self._steps = np.unique(steps).astype(np.float32)
        self._floors = [
            _least(self._steps, partial(self._count, k), MOST_IN_OBJECT)
            if own.skin.is_closed
            else self._steps[0]
            for k, own in enumerate(surfaces)
        ]

    def _count(self, k: int, threshold: float) -> int:
        return self._surfaces[k].count(self._listed[k].at(threshold))

    def fitting(self, budget: int) -> list[int]:
        """List the largest surfaces, for whose first triangles there is room."""
        by_size = np.argsort([-each.skin.sheet.mask.sum() for each in self._surfaces], kind="stable")
        counts = [self._copies[k] * self._count(k, self._steps[-1]) for k in by_size]
        return by_size[np.cumsum(counts) <= budget].tolist()

    def total(self, kept: Sequence[int], threshold: float) -> int:
        return sum(self._copies[k] * self._count(k, max(threshold, self._floors[k])) for k in kept)

    def meshes(self, kept: Sequence[int], allowed: float) -> list[Mesh | None]:
        at = _least(self._steps, partial(self.total, kept), allowed)
        return [
            surface.mesh(self._listed[k].at(max(at, self._floors[k])), self._is_coarse) if k in kept else None
            for k, surface in enumerate(self._surfaces)
        ]


def _least(thresholds: Array, count: Callable[[float], int], allowed: float) -> float:
    """Return the least of the ascending thresholds at which a count is allowed, or else the greatest."""
    if count(thresholds[0]) <= allowed:
        return thresholds[0]
    return thresholds[
        bisect_left(thresholds, True, hi=len(thresholds) - 1, key=lambda at: count(at) <= allowed)
    ]


class _Surface:
    """A skin with the error, in radians, of leaving out each of its points, for each viewer's distance."""

    def __init__(
        self,
        skin: Skin,
        eye: Array,
        line: Array,
        nearer: Nearer,
        tolerance: float,
        seen_from: Sequence[float],
    ) -> None:
        sheet = skin.sheet
        self.skin, self._eye, self._line, self._nearer = skin, eye, line - eye, nearer
        self._tree = Bintree(sheet.mask.shape, skin.largest)
        self._grid = Continuation(
            sheet, eye, self._tree.shape, MAX_RUN if skin.behind is None else OBJECT_RUN
        )
        self._quads, self._tears = Counter(self._grid.quads), Counter(self._grid.tears)
        self._last = np.array(sheet.mask.shape) - 1
        self._behind = None if skin.behind is None else self._padded(skin.behind).reshape(-1, 3)
        both = sheet.mask[:, 0] & sheet.mask[:, -1]
        self._wraps = both.sum() > 2 and np.array_equal(sheet.positions[both, 0], sheet.positions[both, -1])
        misses, contrast = np.zeros(self._tree.shape, np.float32), Counter(self._contrast())
        # A triangle that only touches an outline must shrink too, or it would swell the bounds.
        margin = int(skin.cut_out or skin.behind is not None)
        levels = self._tree.levels(self._quads, margin, self._grid.cell > SMALL_CELL * tolerance)
        self.errors = np.zeros((len(seen_from), *self._tree.shape), np.float32)
        for level in levels:
            own, distance = self._measure(level, misses, contrast)
            for errors, metres in zip(self.errors, seen_from, strict=True):
                # A slide looks smaller from there, and so does the side of what slides.
                inherit(errors, level, own * (distance / np.maximum(distance, metres)) ** 2)
            if self._wraps and self._last[1] == self._tree.shape[1] - 1:
                self.errors[..., [0, -1]] = self.errors[..., [0, -1]].max(axis=2, keepdims=True)

    def _padded(self, grid: Array) -> Array:
        return np.pad(grid, [*((0, extra) for extra in self._tree.shape - self._last - 1), (0, 0)])

    def _contrast(self) -> Array:
        """Return each cell's squared step in grey. Past an outline all counts as black."""
        grey = cv2.cvtColor(self._padded(self.skin.sheet.colour), cv2.COLOR_RGB2GRAY) * self._grid.inside
        grey = grey.astype(np.float32)
        return (np.diff(grey, axis=0)[:, :-1] ** 2 + np.diff(grey, axis=1)[:-1] ** 2) / 2

    def _measure(self, level: Level, misses: Array, contrast: Counter) -> tuple[Array, Array]:
        """Return its points' own errors, and the metres from which those are seen.

        `misses` gathers how far the surface lies from triangles that ignore depth edges.
        """
        ends = [level.points + side * level.half for side in (0, 1, -1)]
        middle, one, other = map(self._grid.vectors, ends)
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
            here, before, after = (self._behind.take(end, axis=0) for end in ends)
            error = np.maximum(error, seen(miss + (before + after) / 2 - here))
        error = inherit(misses, level, error)

        places = np.array(np.divmod(level.points, self._tree.shape[1]))
        low, high = places - level.reach, places + level.reach
        box = self._tree.boxes(low, high)
        torn = np.flatnonzero(self._tears.within(box))
        error[torn] = np.minimum(error[torn], FRINGE * self._span(level, torn))
        cells = self._quads.within(box)
        # A slide changes the picture by as much as the texture varies, over as much as the triangles cover.
        error *= np.sqrt(np.maximum(contrast.within(box), 0) + cells * PLAIN**2) / USUAL_DETAIL
        error *= self.skin.weight
        whole = np.multiply(*np.minimum(high, self._last[:, None]) - np.maximum(low, 0))
        edge = np.flatnonzero(cells < whole)
        if self.skin.cut_out and self._behind is None:
            edge = edge[self._quads.within(self._tree.boxes(low[:, edge] - 1, high[:, edge] + 1)) > 0]
            edge = edge[self._span(level, edge) > WIDEST_SKIRT]
        share = FIN if self.skin.cut_out else OUTLINE_BEND * level.reach
        error[edge] = np.maximum(error[edge], share * self._span(level, edge))
        if self._wraps:
            error[places[1] % self._last[1] == 0] *= SEAM_WEIGHT
        return error, distance

    def _span(self, level: Level, which: Array) -> Array:
        """Measure, in radians, the sides that some of a level's points halve."""
        middle, one, other = (
            self._grid.sights(level.points[which] + side * level.half[which])[:, :3] for side in (0, 1, -1)
        )
        return lengths(one - middle) + lengths(other - middle)

    def candidates(self, errors: Array, floor: float) -> Candidates:
        """Alpha draws an outline half a cell past the last quad, so triangles go on too."""
        margin = int(self.skin.cut_out)
        return self._tree.candidates(
            errors, floor, lambda each: self._quads.within(self._boxes(each, margin)) > 0
        )

    def _boxes(self, corners: Array, margin: int = 0) -> Array:
        """Return those round (T, 3, 2) triangles."""
        first, second, third = corners.transpose(1, 2, 0)
        low, high = (bound(bound(first, second), third) for bound in (np.minimum, np.maximum))
        return self._tree.boxes(low - margin, high + margin)

    def _flat(self, points: Array) -> Array:
        return points[..., 0] * self._tree.shape[1] + points[..., 1]

    def _drawn(self, corners: Array) -> Array:
        """Bring (T, 3, 2) triangles onto the sheet, and drop those that then have no area."""
        corners = np.minimum(corners, self._last)
        if not self.skin.cut_out:
            corners = np.stack(np.divmod(self._grid.nearest[self._flat(corners)], self._tree.shape[1]), -1)
        one, other = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
        return corners[one[:, 0] * other[:, 1] != one[:, 1] * other[:, 0]]

    def _welded(self, corners: Array, may_tear: bool = True) -> tuple[Array, Array, Array]:
        """Return (T, 3, 3) vectors from the eye, the first corner at each vertex, and the triangles."""
        vectors, is_own = self._untorn(corners, may_tear)
        keys = self._flat(corners).ravel()
        keys = np.where(is_own.ravel(), -1 - np.arange(len(keys)), keys)
        _, first, triangles = np.unique(keys, return_index=True, return_inverse=True)
        return vectors, first, triangles.reshape(-1, 3)

    def count(self, corners: Array) -> int:
        """Return the most triangles that the mesh of these will have."""
        return closed_count(self._welded(self._drawn(corners))[2]) if self.skin.is_closed else len(corners)

    def mesh(self, corners: Array, is_coarse: bool) -> Mesh | None:
        if not len(corners := self._drawn(corners)):
            return None
        # Torn off, a large triangle that no alpha trims would stand out of the ground as a spike.
        vectors, first, triangles = self._welded(corners, self.skin.cut_out or not is_coarse)
        points = corners.reshape(-1, 2)[first]
        uvs = ((points + 0.5) / (self._last + 1))[:, ::-1].astype(np.float32)
        mesh = Mesh(vectors.reshape(-1, 3)[first] + self._eye, triangles, uvs)
        # By solid angle and nearness, so that a closed body goes by its front.
        centres = vectors.mean(axis=1)
        away = np.sum(
            np.einsum("ij,ij->i", mesh.face_normals(), centres) / np.maximum(lengths(centres), 0.1) ** 4
        )
        mesh = mesh if away <= 0 else Mesh(mesh.positions, mesh.triangles[:, ::-1], uvs)
        if not self.skin.is_closed:
            return mesh
        behind = np.zeros_like(mesh.positions) if self._behind is None else self._behind[self._flat(points)]
        return closed(mesh, behind, self.skin.back is not None)

    def _untorn(self, corners: Array, may_tear: bool) -> tuple[Array, Array]:
        """Return (T, 3, 3) vectors from the eye, and which of them a triangle does not share.

        A triangle across a depth edge goes with the surface at its middle. Its other corners slide along
        their rays to that surface, so the station sees the same picture.
        """
        grid, points = self._grid, self._flat(corners)
        vectors, is_own = grid.vectors(points), np.zeros(points.shape, bool)
        if self._behind is not None or not may_tear:  # A body stays in one piece.
            return vectors, is_own
        torn = np.flatnonzero(self._tears.within(self._boxes(corners)))
        points = points[torn].ravel()
        owners = np.repeat(grid.nearest[self._flat(np.rint(corners[torn].mean(axis=1)).astype(int))], 3)
        sights, wanted = grid.sights(points), grid.continued(owners, points)
        astray = lengths(sights[:, :3] - wanted[:, :3]) > lengths(wanted[:, :3] - grid.sights(owners)[:, :3])
        moved = astray | (np.abs(sights[:, 3] - wanted[:, 3]) > TEAR)
        wanted[~astray, :3] = sights[~astray, :3]
        is_own[torn] = moved.reshape(-1, 3)
        vectors[is_own] = vectors_of(wanted[moved])
        return vectors, is_own
