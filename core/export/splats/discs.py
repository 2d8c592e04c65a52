"""A sheet as flat Gaussians, one for each patch, with the patch's position, shape and colour."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from ...geometry.colour import to_bytes
from ...geometry.projection import lengths
from ...geometry.tiles import means, quad_sides, quads_of, tile
from ...types import Array, Layer, Sheet

# A tile's own deviation is 0.29 of its side. Viewers thin splats that are under a pixel, and a layer of
# them then lets exp(-2π deviation²) through: 0.6% at 0.9, and less as they grow.
LAND_SPREAD = 0.9 * math.sqrt(12)
OBJECT_SPREAD = 0.75 * math.sqrt(12)  # It has two layers, and an outline that wider splats would swell.
THICKNESS = 0.05  # Of the shorter axis.
MAX_GROWTH = 2  # Of the tiles. Larger ones do not make lace fewer islands, so its smallest are dropped.
BAND_CELLS = 1_000_000  # Made at once from a texture, which bounds the memory.
OPAQUE = 0.998  # Rounds to 1 in eight bits, and has a finite logit.
MIN_SCALE = 1e-7  # m. Scales are stored as logarithms.


@dataclass(frozen=True)
class Splats:
    positions: Array  # (N, 3)
    colours: Array  # (N, 3) sRGB, 0 to 1
    normals: Array  # (N, 3): the third axis, facing either way
    scales: Array  # (N, 3) standard deviations along the axes
    rotations: Array  # (N, 4) quaternions, w first
    opacity: float = OPAQUE

    def __len__(self) -> int:
        return len(self.positions)


def detailed_bands(sheet: Sheet, budget: int) -> Iterator[tuple[Sheet, int]]:
    """Yield bands of rows with their budgets, on as fine a grid as the texture and the budget allow."""
    in_rows = quads_of(sheet.mask).sum(axis=1)
    splits = min(sheet.fineness, math.ceil(math.sqrt(budget / in_rows.sum())))
    if splits <= 1:
        yield from [(sheet, budget)] if budget else []
        return
    height, width = sheet.mask.shape
    picture = cv2.resize(sheet.picture, (splits * width, splits * height), interpolation=cv2.INTER_AREA)
    step = max(BAND_CELLS // (splits**2 * width), 1)
    for top in range(0, height - 1, step):
        if share := int(budget * in_rows[top : top + step].sum() // in_rows.sum()):
            rows = np.s_[top : top + step + 1]
            positions = _finer(sheet.positions[rows], splits)
            colour = picture[splits * top : splits * rows.stop]
            if splits % 2 == 0:  # The finer grid's points then lie between texels.
                colour = to_bytes(cv2.blur(colour.astype(np.float32), (2, 2)))
            colour = colour[splits // 2 :, splits // 2 :][: positions.shape[0], : positions.shape[1]]
            mask = _finer(sheet.mask[rows, :, None].astype(np.float32), splits)[..., 0] > 0.999
            yield Sheet(sheet.name, sheet.layer, positions, colour, mask), share


def _finer(grid: Array, splits: int) -> Array:
    """Divide each cell of an (H, W, C) grid bilinearly."""
    for _ in range(2):
        shares = (np.arange(splits, dtype=np.float32) / splits)[:, None, None]
        between = grid[:-1, None] + shares * np.diff(grid, axis=0)[:, None]
        grid = np.concatenate([between.reshape(-1, *grid.shape[1:]), grid[-1:]]).swapaxes(0, 1)
    return grid


def sheet_splats(sheet: Sheet, budget: int) -> Splats:
    """Make at most `budget` splats. The sheet must have a quad."""
    surface = quads_of(sheet.mask)
    stride = max(1.0, math.sqrt(surface.sum() / budget))
    widest = MAX_GROWTH * stride
    while (tiling := tile(surface, stride)).count > budget and stride < widest:
        stride *= 1.01 * math.sqrt(tiling.count / budget)
    rows, columns = np.nonzero(surface)
    patches = tiling.patches[rows, columns]
    largest = np.sort(np.argsort(-np.bincount(patches), kind="stable")[:budget])

    def mean(values: Array) -> Array:
        return means(patches, values, tiling.count)[largest]

    down, across = (mean(side) for side in quad_sides(sheet, rows, columns))
    positions = mean(sheet.positions[rows, columns]) + (down + across) / 2
    colours = np.mean([mean(sheet.colour[rows + r, columns + c]) for r in (0, 1) for c in (0, 1)], axis=0)

    # The patch's covariance in cells, carried into space by its Cholesky factor.
    row, column, rr, rc, cc = mean(np.column_stack([rows, columns, rows**2, rows * columns, columns**2])).T
    tall = np.sqrt(rr - row**2 + 1 / 12)
    lean = (rc - row * column) / tall
    wide = np.sqrt(np.maximum(cc - column**2 + 1 / 12 - lean**2, 1 / 12))
    axes, sizes = _principal_axes(tall[:, None] * down + lean[:, None] * across, wide[:, None] * across)
    spread = OBJECT_SPREAD if sheet.layer == Layer.FOREGROUND else LAND_SPREAD
    scales = np.maximum(spread * sizes[:, [0, 1, 1]] * (1, 1, THICKNESS), MIN_SCALE)
    rotations = Rotation.from_matrix(axes).as_quat()[:, [3, 0, 1, 2]]
    return Splats(positions, colours / 255, axes[..., 2], scales, rotations)


def _principal_axes(one: Array, other: Array) -> tuple[Array, Array]:
    """Return (N, 3, 3) rotations and (N, 2) half axes of the ellipses that two (N, 3) vectors span."""
    angle = np.arctan2(2 * np.sum(one * other, axis=1), lengths(one) ** 2 - lengths(other) ** 2)[:, None] / 2
    long, short = one * np.cos(angle) + other * np.sin(angle), other * np.cos(angle) - one * np.sin(angle)
    sizes = np.column_stack([lengths(long), lengths(short)])
    flat = sizes[:, 1] < MIN_SCALE
    long[flat], short[flat] = (1, 0, 0), (0, 1, 0)
    long, short = long / lengths(long)[:, None], short / lengths(short)[:, None]
    return np.stack([long, short, np.cross(long, short)], axis=-1), sizes
