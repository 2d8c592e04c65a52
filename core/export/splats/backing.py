"""Coarse splats hidden behind the land, for viewers that keep centres as 16-bit floats.

Far from the origin such a viewer rounds fine splats into stripes with gaps between. The backing fills the
gaps with the local colour, and takes nothing from a viewer that rounds less.
"""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from ...geometry.projection import lengths
from ...geometry.tiles import means
from ...types import Array, Layer, Sheet
from .discs import THICKNESS, Splats

HALF_BITS = 10  # Of a 16-bit float's fraction.
TEARING = 0.6  # Splats whose deviation is under this share of the rounding leave gaps.
SPREAD = 1.0  # Deviation, in cells.
REACH = 8**0.5  # Deviations to which viewers draw a splat.
DEPTH = 2.5  # Cells behind the surface. Viewers sort by centres, and a shallower splat would come out on top.


def rounding(positions: Array) -> Array:
    """Return the step between 16-bit floats at (N, 3) positions, along the axis where it is widest."""
    return np.ldexp(1.0, np.frexp(np.abs(positions).max(axis=1))[1] - 1 - HALF_BITS)


def backing(splats: Splats, sheet: Sheet, eye: Array, budget: int) -> Splats | None:
    """Make one splat for each cell of the rounding's own grid, or of one coarse enough for the budget.

    `splats` are in the file's axes, and were made from `sheet`, whose origin is at `eye`.
    """
    cells = rounding(splats.positions)
    torn = np.flatnonzero(splats.scales[:, 1] < TEARING * cells)
    if not len(torn) or budget < 8:  # However coarse, a grid can cut a surface into eight.
        return None
    positions, cells = splats.positions[torn], cells[torn]
    while True:
        grid = np.column_stack([np.rint(positions / cells[:, None]), np.log2(cells)]).astype(np.int64)
        grid -= grid.min(axis=0)
        keys = np.ravel_multi_index(tuple(grid.T), tuple(grid.max(axis=0) + 1))
        _, first, groups = np.unique(keys, return_index=True, return_inverse=True)
        if len(first) <= budget:
            break
        cells = np.maximum(cells, 2 * cells.min())

    normals = splats.normals[torn]
    away = means(groups, normals * np.sign(np.sum(normals * (positions - eye), axis=1))[:, None], len(first))
    away /= np.maximum(lengths(away), 1e-9)[:, None]
    cell, own = cells[first, None], torn[first]
    centres = means(groups, positions, len(first))
    scales = np.hypot(splats.scales[own], SPREAD * cell * (1, 1, THICKNESS))
    hidden = np.ones(len(first), bool)
    if sheet.layer != Layer.GROUND:  # Whose edges lie under other land. Any other outline would get a halo.
        outline = sheet.positions[sheet.mask != ndimage.minimum_filter(sheet.mask, 3)]
        hidden = KDTree(outline).query(centres - eye)[0] > REACH * scales[:, 0] + DEPTH * cell[:, 0]
    return Splats(
        (centres + DEPTH * cell * away)[hidden],
        means(groups, splats.colours[torn], len(first))[hidden],
        splats.normals[own[hidden]],
        scales[hidden],
        splats.rotations[own[hidden]],
    )
