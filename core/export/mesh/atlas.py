"""A picture of only those tiles of a sheet that hold surface."""

import math

import numpy as np

from ...geometry.tiles import quads_of
from ...types import Array
from ..triangles import Mesh

TILE = 64  # Cells. No triangle of a patchy sheet lies across two tiles.
GUTTER = 4  # Cells of true neighbours round each run of tiles, for filtering and the first mipmaps.


class Atlas:
    """Runs of tiles stand on shelves. If that is no smaller, the sheet is only cropped."""

    def __init__(self, mask: Array) -> None:
        quads = quads_of(mask)
        starts = [np.arange(0, size, TILE) for size in quads.shape]
        used = np.logical_or.reduceat(np.logical_or.reduceat(quads, starts[0], 0), starts[1], 1)
        self._grid = np.array(mask.shape)
        self.shape, self._shifts = min(_cropped(used), _shelved(used), key=lambda each: np.prod(each[0]))
        self._tiles = np.argwhere(used)

    def packed(self, picture: Array) -> Array:
        """Of any fineness."""
        k = len(picture) // self._grid[0]
        padded = np.pad(picture, [(k * GUTTER, k * (TILE + GUTTER))] * 2 + [(0, 0)], mode="edge")
        packed, side = np.zeros((*k * self.shape, picture.shape[2]), picture.dtype), k * (TILE + 2 * GUTTER)
        for tile in self._tiles:
            (top, left), (row, column) = k * TILE * tile, k * (TILE * tile + self._shifts[*tile] - GUTTER)
            packed[row : row + side, column : column + side] = padded[top : top + side, left : left + side]
        return packed

    def mapped(self, mesh: Mesh) -> Mesh:
        """A vertex between two runs becomes two in the same place."""
        assert mesh.uvs is not None
        places = mesh.uvs[:, ::-1].astype(float) * self._grid
        tiles = ((places[mesh.triangles].mean(axis=1) - 0.5) // TILE).astype(int)
        shifts = np.repeat(self._shifts[*tiles.T], 3, axis=0)
        keys = np.column_stack([mesh.triangles.ravel(), shifts])
        keys, triangles = np.unique(keys, axis=0, return_inverse=True)
        uvs = ((places[keys[:, 0]] + keys[:, 1:]) / self.shape)[:, ::-1].astype(np.float32)
        return Mesh(mesh.positions[keys[:, 0]], triangles.reshape(-1, 3), uvs)


def _cropped(used: Array) -> tuple[Array, Array]:
    """The picture's rows and columns, and for each tile the cells by which it moves."""
    tiles = np.argwhere(used)
    shift = GUTTER - TILE * tiles.min(axis=0)
    return TILE * (np.ptp(tiles, axis=0) + 1) + 2 * GUTTER, np.broadcast_to(shift, (*used.shape, 2))


def _shelved(used: Array) -> tuple[Array, Array]:
    side, shifts = TILE + 2 * GUTTER, np.zeros((*used.shape, 2), int)
    width, shelf, end = side * math.ceil(math.sqrt(used.sum())), 0, 0
    for row, column in np.argwhere(used):
        start = end - 2 * GUTTER if column and used[row, column - 1] else end
        if start + side > width:
            shelf, start = shelf + 1, 0
        shifts[row, column], end = (shelf * side - row * TILE, start - column * TILE), start + side
    return np.array([(shelf + 1) * side, width]), shifts + GUTTER
