"""Give a sheet more rows and columns where cameras come close, so that it can hold what they add."""

import cv2
import numpy as np

from ..geometry.colour import to_bytes
from ..geometry.lifting import card_side
from ..geometry.projection import lengths, nearest_distance
from ..geometry.resampling import OPTIONS as RESAMPLING_OPTIONS
from ..geometry.tiles import quads_of
from ..types import Array, Sheet
from .options import OPTIONS


def _splits(need: Array, count: int) -> Array:
    """Return how many rows each of `count` should become, from the measured cells' sides in pixels."""
    along_runs = cv2.blur(np.minimum(need, OPTIONS.max_split).astype(np.float32), (OPTIONS.cell_run, 3))
    return np.repeat(np.maximum(along_runs.max(axis=1), 1), OPTIONS.cell_stride)[:count]


def _lines(splits: Array) -> Array:
    """Every old line is kept exactly, so a sheet that is subdivided looks as it did."""
    splits = np.maximum(np.rint(splits), 1).astype(int)
    starts = np.cumsum(splits) - splits
    old = np.repeat(np.arange(len(splits)), splits)
    return np.append(old + (np.arange(len(old)) - starts[old]) / splits[old], len(splits))


def _between(grid: Array, lines: Array, axis: int) -> Array:
    low, high = np.floor(lines).astype(int), np.ceil(lines).astype(int)
    first = np.take(grid, low, axis)
    new = (slice(None),) * axis + (low != high,)
    second = np.take(grid, high[low != high], axis)
    if grid.dtype == np.bool_:
        first[new] &= second
        return first
    share = (lines - low)[low != high].astype(np.float32).reshape(-1, *[1] * (2 - axis))
    mixed = (1 - share) * first[new] + share * second
    first[new] = to_bytes(mixed) if grid.dtype == np.uint8 else mixed
    return first


def subdivide(sheet: Sheet, eyes: Array, pixel: float) -> Sheet:
    """Split a sheet until its cells are about one `pixel`, in radians, from the nearest of the (E, 3) `eyes`.

    A sheet with a texture has room enough in that, and cards keep their size.
    """
    quads, stride = quads_of(sheet.mask), OPTIONS.cell_stride
    if sheet.texture is not None or card_side(sheet) or not quads.any():
        return sheet
    corner = sheet.positions[:-1:stride, :-1:stride]
    away = np.maximum(nearest_distance(corner, eyes), RESAMPLING_OPTIONS.nearest)
    per_metre = quads[::stride, ::stride] / (pixel * away)
    down = _splits(lengths(sheet.positions[1::stride, :-1:stride] - corner) * per_metre, quads.shape[0])
    across = _splits((lengths(sheet.positions[:-1:stride, 1::stride] - corner) * per_metre).T, quads.shape[1])
    restraint = min(np.sqrt(OPTIONS.max_growth / (down.mean() * across.mean())), 1)
    rows, columns = _lines(restraint * down), _lines(restraint * across)
    grids = (
        _between(_between(grid, rows, 0), columns, 1) for grid in (sheet.positions, sheet.colour, sheet.mask)
    )
    return Sheet(sheet.name, sheet.layer, *grids)
