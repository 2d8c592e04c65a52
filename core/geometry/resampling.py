"""Turn a sheet into points that are evenly spaced on its surface, as seen from the path."""

import numpy as np

from ..types import Array, PointCloud, Sheet
from .cells import distance_to_line
from .projection import lengths

SPACING = 1.4  # Panorama pixels between points at most, seen from the nearest point of the eye line.
RADIUS = 0.74  # Spacings. Balls on a square grid close their gaps at 0.71.
MAX_SPLIT = 48  # Points along one side of a quad.
NEAREST = 1.0  # m. Closer to the path than this, points get no finer.


def resample(sheet: Sheet, line: Array, width: int) -> PointCloud:
    """Quads that are too large are split, and where they are too small only every 2ⁿ-th is kept."""
    mask, columns = sheet.mask, sheet.mask.shape[1]
    row, column = np.nonzero(mask[:-1, :-1] & mask[1:, :-1] & mask[:-1, 1:] & mask[1:, 1:])
    first = row * columns + column
    offsets = (0, 1, columns, columns + 1)
    positions = sheet.positions.reshape(-1, 3)
    a, b, c, d = (np.take(positions, first + offset, axis=0) for offset in offsets)
    spacing = np.maximum(distance_to_line(a, line), NEAREST) * np.float32(SPACING * 2 * np.pi / width)
    across = np.maximum(lengths(b - a), lengths(d - c)) / spacing
    down = np.maximum(lengths(c - a), lengths(d - b)) / spacing
    kept = np.flatnonzero((column % _stride(across) == 0) & (row % _stride(down) == 0))

    splits_across, splits_down = (
        np.clip(np.ceil(side[kept]), 1, MAX_SPLIT).astype(np.int32) for side in (across, down)
    )
    counts = splits_across * splits_down
    quad = np.repeat(np.arange(len(kept)), counts)
    step_down, step_across = np.divmod(
        np.arange(len(quad)) - (np.cumsum(counts) - counts)[quad], splits_across[quad]
    )
    u = (step_across / splits_across[quad]).astype(np.float32)[:, None]
    v = (step_down / splits_down[quad]).astype(np.float32)[:, None]
    corner, between = first[kept][quad], np.flatnonzero(step_across + step_down)
    u, v = u[between], v[between]

    def interpolate(grid: Array) -> Array:
        values = np.take(grid, corner, axis=0).astype(np.float32)
        b, c, d = (np.take(grid, corner[between] + offset, axis=0) for offset in offsets[1:])
        values[between] = (1 - v) * ((1 - u) * values[between] + u * b) + v * ((1 - u) * c + u * d)
        return values

    return PointCloud(
        interpolate(positions),
        np.rint(interpolate(sheet.colour.reshape(-1, 3))).astype(np.uint8),
        (RADIUS * spacing[kept][quad]).astype(np.float32),
        np.full(len(quad), sheet.layer, np.uint8),
    )


def _stride(side: Array) -> Array:
    """The largest power of two of such sides, in spacings, that fits in one spacing."""
    return 1 << np.clip(-np.log2(np.maximum(side, 1e-9)), 0, 8).astype(np.int32)
