"""A sheet on a coarser grid: square tiles, each split into the patches that hang together within it.

A depth edge is a gap in the mask, so no patch lies across one. Meshes and splats are both made from patches.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ..types import Array, Sheet


def quads_of(mask: Array) -> Array:
    """Mark the (H - 1, W - 1) cells that are surface."""
    return mask[:-1, :-1] & mask[:-1, 1:] & mask[1:, :-1] & mask[1:, 1:]


def corners_of(quads: Array) -> Array:
    """Return the (H, W) mask without the pixels that belong to no quad."""
    return ~quads_of(~np.pad(quads, 1))


def quad_sides(sheet: Sheet, rows: Array, columns: Array) -> tuple[Array, Array]:
    """Return (N, 3) metres from each quad's first corner to the next row, and to the next column."""
    first = sheet.positions[rows, columns]
    return sheet.positions[rows + 1, columns] - first, sheet.positions[rows, columns + 1] - first


def as_atlas(tiles: Array) -> Array:
    """Lay (N, S, S, ...) tiles out in a square, and fill its last row with blank ones."""
    across = math.ceil(math.sqrt(len(tiles)))
    tiles = np.concatenate([tiles, np.zeros((-len(tiles) % across, *tiles.shape[1:]), tiles.dtype)])
    rows = tiles.reshape(-1, across, *tiles.shape[1:]).swapaxes(1, 2)
    return rows.reshape(-1, across * tiles.shape[1], *tiles.shape[3:])


def as_tiles(atlas: Array, side: int) -> Array:
    """Undo `as_atlas`."""
    rows = atlas.reshape(-1, side, atlas.shape[1] // side, side, *atlas.shape[2:])
    return rows.swapaxes(1, 2).reshape(-1, side, side, *atlas.shape[2:])


def means(groups: Array, values: Array, count: int) -> Array:
    """Return (count, K) means of (N, K) values; 0 for an empty group."""
    totals = np.column_stack([np.bincount(groups, column, count) for column in values.T])
    return totals / np.maximum(np.bincount(groups, minlength=count), 1)[:, None]


@dataclass(frozen=True)
class Tiling:
    row_lines: Array  # The rows between tiles, with the first and the last.
    column_lines: Array
    patches: Array  # (H - 1, W - 1) int32: each quad's patch, from 0; -1 where there is no quad.
    count: int  # Of patches.


def tile(quads: Array, stride: float) -> Tiling:
    """`stride` is the mean side of a tile in cells, at least 1."""
    rows, columns = (np.append(np.arange(0, size - 1e-6, stride).astype(int), size) for size in quads.shape)
    apart = np.insert(np.insert(quads, rows[:-1], False, axis=0), columns[:-1], False, axis=1)
    count, labels = cv2.connectedComponents(np.ascontiguousarray(apart, np.uint8), connectivity=4)
    for axis, lines in enumerate((rows, columns)):
        labels = np.delete(labels, lines[:-1] + np.arange(len(lines) - 1), axis)
    return Tiling(rows, columns, labels - 1, count - 1)
