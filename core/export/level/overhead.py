"""Sheets as they are seen from straight above."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from embreex.mesh_construction import TriangleMesh  # pyright: ignore[reportMissingImports]
from embreex.rtcore_scene import EmbreeScene  # pyright: ignore[reportMissingImports]

from ...geometry.projection import lengths
from ...geometry.tiles import corners_of, quads_of
from ...geometry.wrapped import remap
from ...types import Array, Layer, Sheet
from ..mesh.textures import bled
from ..rectangles import corners_of_rectangles, rectangles_of
from ..triangles import grid_triangles
from .options import OPTIONS

NOTHING = -1


class Sight(NamedTuple):
    """What is seen at some places. The other values hold where there is an owner."""

    owners: Array  # The number of the sheet, or `NOTHING`.
    columns: Array  # Of its picture.
    rows: Array
    heights: Array
    densities: Array  # Texels in a metre, along the sheet's finer axis.


class Overhead:
    def __init__(self, sheets: Sequence[tuple[Sheet, Array]]) -> None:
        """Each sheet comes with a mask of the quads that count. There must be some."""
        self._pictures = [bled(sheet.picture, corners_of(quads_of(sheet.mask))) for sheet, _ in sheets]
        each = [rectangles_of(sheet, quads, OPTIONS.small_block, overlapping=True) for sheet, quads in sheets]
        corners = np.hstack([corners_of_rectangles(s, own) for (s, _), own in zip(sheets, each, strict=True)])
        self._owners = np.repeat(np.arange(len(sheets), dtype=np.int16), [own.shape[1] for own in each])
        fineness = np.array([sheet.fineness for sheet, _ in sheets], np.float32)[self._owners]
        self._rectangles = np.hstack(each, dtype=np.float32) * fineness  # In texels.
        self._rectangles[:2] += fineness / 2 - 0.5
        sides = np.maximum(lengths(corners[2:0:-1] - corners[0]), 1e-6)
        self._densities = np.maximum(*self._rectangles[2:] / sides)
        self._is_ground = np.array([sheet.layer == Layer.GROUND for sheet, _ in sheets])
        self._top = corners[..., 2].max() + 1
        self._scene = EmbreeScene()
        triangles = grid_triangles(np.arange(corners[..., 0].size, dtype=np.int32).reshape(4, -1).T)
        TriangleMesh(self._scene, corners.reshape(-1, 3), triangles)

    def _cast(self, plan: Array, starts: Array) -> dict[str, Array]:
        origins, ways = np.zeros((2, len(starts), 3), np.float32)
        origins[:, :2], origins[:, 2], ways[:, 2] = plan, starts, -1
        hits = self._scene.run(origins, ways, output=1)
        return hits | {"owners": np.where(hits["primID"] < 0, NOTHING, self._owners[hits["primID"] // 2])}

    def over_the_floor(self, plan: Array) -> Array:
        """Return the heights at (N, 2) places from which a look down meets the floor, and no overhang.

        Where grounds overlap, the upper one is the floor. Where a sheet folds over itself, it is the lower.
        """
        starts, which = np.full(len(plan), self._top, np.float32), np.arange(len(plan))
        upper = self._cast(plan, starts)
        over, drops = upper["owners"], upper["tfar"]
        for _ in range(OPTIONS.folds):
            which, over, drops = (each[over != NOTHING] for each in (which, over, drops))
            below = starts[which] - drops - OPTIONS.overhang
            lower = self._cast(plan[which], below)
            goes_on = (lower["owners"] != NOTHING) & ((over == lower["owners"]) | ~self._is_ground[over])
            starts[which[goes_on]] = below[goes_on]
            over, drops = np.where(goes_on, lower["owners"], NOTHING), lower["tfar"]
        return starts

    def sight(self, plan: Array, starts: Array) -> Sight:
        """Look down from heights at (N, 2) places."""
        hits = self._cast(plan, starts)
        met, is_second = np.divmod(np.maximum(hits["primID"], 0), 2)
        top, left, tall, wide = self._rectangles.take(met, axis=1)
        u, v = (np.where(hits["primID"] < 0, 0, hits[name]) for name in "uv")
        across, down = np.where(is_second, u + v, u), np.where(is_second, 1 - u, v)
        heights = starts - hits["tfar"]
        return Sight(hits["owners"], left + wide * across, top + tall * down, heights, self._densities[met])

    def paint(self, picture: Array, owners: Array, columns: Array, rows: Array) -> None:
        """Colour the pixels of a grid that have an owner."""
        for number, own in enumerate(self._pictures):
            if (is_own := owners == number).any():
                top, bottom = np.flatnonzero(is_own.any(axis=1))[[0, -1]] + (0, 1)
                seen = remap(own, columns[top:bottom], rows[top:bottom], cv2.INTER_CUBIC)
                cv2.copyTo(seen, is_own[top:bottom].view(np.uint8), picture[top:bottom])
