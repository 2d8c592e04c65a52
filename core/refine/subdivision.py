"""Give a sheet more rows and columns where cameras come close, so that it can hold what they add."""

import cv2
import numpy as np

from ..geometry.colour import to_bytes
from ..geometry.projection import lengths, nearest_distance
from ..geometry.resampling import OPTIONS as RESAMPLING_OPTIONS
from ..geometry.tiles import quads_of
from ..types import Array, Sheet

MAX_SPLIT = 3
MAX_GROWTH = 2.5  # Times the sheet's size.
STRIDE = 4  # Cells between those that are measured.
RUN = 9  # Measured cells. A row is split for a stretch this long, not for one cell on an outline.


def _splits(need: Array, count: int) -> Array:
    """For each of `count` rows, from the measured cells' sides in pixels."""
    along_runs = cv2.blur(np.minimum(need, MAX_SPLIT).astype(np.float32), (RUN, 3)).max(axis=1)
    return np.repeat(np.maximum(along_runs, 1), STRIDE)[:count]


def _places(splits: Array) -> Array:
    """Every old line is kept exactly, so a sheet that is subdivided looks as it did."""
    splits = np.maximum(np.rint(splits), 1).astype(int)
    starts = np.cumsum(splits) - splits
    old = np.repeat(np.arange(len(splits)), splits)
    return np.append(old + (np.arange(len(old)) - starts[old]) / splits[old], len(splits))


def _between(grid: Array, places: Array, axis: int) -> Array:
    low, high = np.floor(places).astype(int), np.ceil(places).astype(int)
    first = np.take(grid, low, axis)
    new = (slice(None),) * axis + (low != high,)
    second = np.take(grid, high[low != high], axis)
    if grid.dtype == np.bool_:
        first[new] &= second
        return first
    share = (places - low)[low != high].astype(np.float32).reshape(-1, *[1] * (2 - axis))
    mixed = (1 - share) * first[new] + share * second
    first[new] = to_bytes(mixed) if grid.dtype == np.uint8 else mixed
    return first


def subdivide(sheet: Sheet, eyes: Array, pixel: float) -> Sheet:
    """Until its cells are about one `pixel`, in radians, from the nearest of the (E, 3) `eyes`.

    A sheet with a texture has room enough in that.
    """
    quads = quads_of(sheet.mask)
    if sheet.texture is not None or not quads.any():
        return sheet
    corner = sheet.positions[:-1:STRIDE, :-1:STRIDE]
    away = np.maximum(nearest_distance(corner, eyes), RESAMPLING_OPTIONS.nearest)
    per_metre = quads[::STRIDE, ::STRIDE] / (pixel * away)
    down = _splits(lengths(sheet.positions[1::STRIDE, :-1:STRIDE] - corner) * per_metre, quads.shape[0])
    across = _splits((lengths(sheet.positions[:-1:STRIDE, 1::STRIDE] - corner) * per_metre).T, quads.shape[1])
    restraint = min(np.sqrt(MAX_GROWTH / (down.mean() * across.mean())), 1)
    rows, columns = _places(restraint * down), _places(restraint * across)
    grids = (
        _between(_between(grid, rows, 0), columns, 1) for grid in (sheet.positions, sheet.colour, sheet.mask)
    )
    return Sheet(sheet.name, sheet.layer, *grids)
