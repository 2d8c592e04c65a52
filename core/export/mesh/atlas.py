"""A picture of only those tiles of a sheet that hold surface."""

import math

import cv2
import numpy as np

from ...geometry.tiles import quads_of
from ...types import Array
from ..triangles import Mesh

TILES = (16, 32, 64, 128)  # Cells along a side. Small ones waste less, but no triangle may lie across two.
MOST_TILES = 400  # Each takes two triangles, which must fit the least budget.
GUTTER = 3  # Cells of true neighbours round each run of tiles, for filtering and the first mipmaps.


class Atlas:
    """Runs of tiles stand on shelves. If that is no smaller, the sheet is only cropped."""

    def __init__(self, mask: Array) -> None:
        # An outline reaches into the next cell.
        cells = cv2.dilate(quads_of(mask).astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
        layouts = []
        for tile in TILES:
            rows, columns = (np.arange(0, size, tile) for size in cells.shape)
            used = np.logical_or.reduceat(np.logical_or.reduceat(cells, rows, 0), columns, 1)
            if used.sum() <= MOST_TILES or tile == TILES[-1]:
                layouts += [(*lay(used, tile), tile, np.argwhere(used)) for lay in (_cropped, _shelved)]
        self.shape, self._shifts, self.tile, self._tiles = min(layouts, key=lambda each: np.prod(each[0]))
        self._grid = np.array(mask.shape)

    def packed(self, picture: Array) -> Array:
        """Pack a picture of any fineness."""
        k, tile = len(picture) // self._grid[0], self.tile
        padded = np.pad(picture, [(k * GUTTER, k * (tile + GUTTER))] * 2 + [(0, 0)], mode="edge")
        packed, side = np.zeros((*k * self.shape, picture.shape[2]), picture.dtype), k * (tile + 2 * GUTTER)
        for at in self._tiles:
            (top, left), (row, column) = k * tile * at, k * (tile * at + self._shifts[*at] - GUTTER)
            packed[row : row + side, column : column + side] = padded[top : top + side, left : left + side]
        return packed

    def mapped(self, mesh: Mesh) -> Mesh:
        """A vertex between two runs becomes two at the same position."""
        assert mesh.uvs is not None
        texels = mesh.uvs[:, ::-1].astype(float) * self._grid
        tiles = ((texels[mesh.triangles].mean(axis=1) - 0.5) // self.tile).astype(int)
        shifts = np.repeat(self._shifts[*tiles.T], 3, axis=0)
        keys = np.column_stack([mesh.triangles.ravel(), shifts])
        keys, triangles = np.unique(keys, axis=0, return_inverse=True)
        uvs = ((texels[keys[:, 0]] + keys[:, 1:]) / self.shape)[:, ::-1].astype(np.float32)
        shading = None if mesh.shading is None else mesh.shading[keys[:, 0]]
        return Mesh(mesh.positions[keys[:, 0]], triangles.reshape(-1, 3), uvs, shading)


def _cropped(used: Array, tile: int) -> tuple[Array, Array]:
    """Return the picture's rows and columns, and for each tile the cells by which it moves."""
    tiles = np.argwhere(used)
    shift = GUTTER - tile * tiles.min(axis=0)
    return tile * (np.ptp(tiles, axis=0) + 1) + 2 * GUTTER, np.broadcast_to(shift, (*used.shape, 2))


def _shelved(used: Array, tile: int) -> tuple[Array, Array]:
    side, shifts = tile + 2 * GUTTER, np.zeros((*used.shape, 2), int)
    width, shelf, end = side * math.ceil(math.sqrt(used.sum())), 0, 0
    for row, column in np.argwhere(used):
        start = end - 2 * GUTTER if column and used[row, column - 1] else end
        if start + side > width:
            shelf, start = shelf + 1, 0
        shifts[row, column], end = (shelf * side - row * tile, start - column * tile), start + side
    return np.array([(shelf + 1) * side, width]), shifts + GUTTER
