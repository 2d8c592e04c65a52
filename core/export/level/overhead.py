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
from ..triangles import CORNERS, QUAD_TRIANGLES
from .options import OPTIONS


class Sight(NamedTuple):
    """What is seen at each place of a grid. The values hold where `is_hit`."""

    is_hit: Array
    colours: Array
    heights: Array
    densities: Array  # Texels in a metre, along the sheet's finer axis.


def _squares(sheet: Sheet, quads: Array) -> Array:
    """Return (N, 3) rows, columns and sides. Underfoot, a panorama has more quads than its shape needs."""
    side = OPTIONS.block
    rows, columns = np.array(quads.shape) // side
    own, grid = quads[: rows * side, : columns * side], sheet.positions[::side, ::side]
    whole = own.reshape(rows, side, columns, side).all(axis=(1, 3))
    whole &= lengths(grid[1:, 1:] - grid[:-1, :-1]) < OPTIONS.small_block
    # Each takes its rim along as single quads, or rays would slip between the two sizes.
    inner = cv2.erode(whole.view(np.uint8), np.ones((3, 3), np.uint8)) > 0 if whole.size else whole
    single = quads.copy()
    single[: rows * side, : columns * side] &= ~inner.repeat(side, 0).repeat(side, 1)
    found = ((np.argwhere(whole) * side, side), (np.argwhere(single), 1))
    return np.vstack([np.column_stack([firsts, np.full(len(firsts), size)]) for firsts, size in found])


class Overhead:
    def __init__(self, sheets: Sequence[tuple[Sheet, Array]]) -> None:
        """Each sheet comes with a mask of the quads that count. There must be some."""
        self._pictures = [bled(sheet.picture, corners_of(quads_of(sheet.mask))) for sheet, _ in sheets]
        corners, texels, owners = [], [], []
        for number, (sheet, quads) in enumerate(sheets):
            squares = _squares(sheet, quads)
            cells = (squares[:, None, :2] + squares[:, None, 2:] * CORNERS)[:, QUAD_TRIANGLES]
            corners.append(sheet.positions[cells[..., 0], cells[..., 1]].reshape(-1, 3, 3))
            texels.append(((cells + 0.5) * sheet.fineness - 0.5).astype(np.float32).reshape(-1, 3, 2))
            owners.append(np.full(2 * len(squares), number, np.uint8))
        corners, texels, self._owners = map(np.concatenate, (corners, texels, owners))
        self._firsts, self._steps = texels[:, 0].copy(), texels[:, 1:] - texels[:, :1]
        sides = np.maximum(lengths(corners[:, 1:] - corners[:, :1]), 1e-6)
        self._densities = (lengths(self._steps) / sides).max(axis=1)
        self._is_ground = np.array([sheet.layer == Layer.GROUND for sheet, _ in sheets])
        self._top, self._depth = corners[..., 2].max() + 1, np.ptp(corners[..., 2]) + 2
        self._scene = EmbreeScene()
        TriangleMesh(self._scene, np.ascontiguousarray(corners))

    def _cast(self, xs: Array, ys: Array, starts: Array) -> dict[str, Array]:
        origins, ways = np.zeros((2, len(ys), len(xs), 3), np.float32)
        origins[..., 0], origins[..., 1], origins[..., 2], ways[..., 2] = xs, ys[:, None], starts, -1
        return self._scene.run(origins.reshape(-1, 3), ways.reshape(-1, 3), output=1)

    def over_the_floor(self, xs: Array, ys: Array) -> Array:
        """Return heights on a grid from which a look down meets the floor, and not what overhangs it.

        Where grounds overlap, the upper one is the floor. Where a sheet folds over itself, it is the lower.
        """
        starts = np.full((len(ys), len(xs)), self._top, np.float32)
        upper = self._cast(xs, ys, starts)
        for _ in range(OPTIONS.folds):
            below = starts - np.minimum(upper["tfar"], self._depth).reshape(starts.shape) - OPTIONS.overhang
            lower = self._cast(xs, ys, below)
            over, under = (self._owners[each["primID"]] for each in (upper, lower))
            goes_on = (lower["primID"] >= 0) & ((over == under) | ~self._is_ground[over])
            starts = np.where(goes_on.reshape(starts.shape), below, starts)
            upper = {name: np.where(goes_on, lower[name], upper[name]) for name in ("primID", "tfar")}
        return starts

    def sight(self, xs: Array, ys: Array, starts: Array) -> Sight:
        """Look down from heights on a grid, whose columns lie at `xs` and whose rows at `ys`."""
        hits = self._cast(xs, ys, starts)
        is_hit = hits["primID"] >= 0
        met = hits["primID"] * is_hit
        steps, owners = self._steps.take(met, axis=0), self._owners[met]
        texels = self._firsts.take(met, axis=0)
        for axis, name in enumerate("uv"):
            texels += np.where(is_hit, hits[name], 0)[:, None] * steps[:, axis]
        colours = np.zeros((len(met), 3), np.uint8)
        for number, picture in enumerate(self._pictures):
            if len(own := np.flatnonzero(is_hit & (owners == number))):
                colours[own] = remap(picture, texels[own, 1], texels[own, 0], cv2.INTER_CUBIC)
        found = is_hit, colours, starts.ravel() - hits["tfar"], self._densities[met]
        return Sight(*(each.reshape(len(ys), len(xs), *each.shape[1:]) for each in found))
