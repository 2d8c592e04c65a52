"""Many small pictures on few large ones."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from ...types import Array
from ..triangles import Mesh
from .options import OPTIONS

ALIGNMENT = 8  # Pixels. No block of a JPEG, and no texel of the first mipmaps, then mixes two pictures.


@dataclass(frozen=True, eq=False)
class Piece:
    """A finished surface."""

    name: str
    picture: Array  # RGB, or RGBA if alpha draws its outline.
    levels: Sequence[Mesh | None]  # Its mesh at each level of detail, with UVs into that picture.

    @property
    def size(self) -> Array:
        """Return its picture's width and height."""
        return np.array(self.picture.shape[1::-1])

    def moved(self, by: Array, picture: Array) -> "Piece":
        """Map it into another picture, in which its own starts at the column and row `by`."""

        def mapped(mesh: Mesh) -> Mesh:
            uvs = (mesh.uvs * self.size + by) / picture.shape[1::-1]
            return replace(mesh, uvs=uvs.astype(np.float32))

        return Piece(self.name, picture, [mesh and mapped(mesh) for mesh in self.levels])

    def cropped(self) -> "Piece":
        """Keep what its triangles use, and a gutter. Past the picture's edge, that repeats the edge."""
        texels = np.vstack([mesh.uvs * self.size for mesh in self.levels if mesh])
        low = np.floor(texels.min(axis=0)).astype(int) - OPTIONS.gutter
        size = np.ceil((texels.max(axis=0) + OPTIONS.gutter - low) / ALIGNMENT).astype(int) * ALIGNMENT
        columns, rows = map(np.arange, low, low + size)
        return self.moved(-low, self.picture.take(rows, 0, mode="clip").take(columns, 1, mode="clip"))


def _places(sizes: Array, width: int) -> Array:
    """Drop each box, the tallest first, where it comes to lie highest. Return (N, 2) columns and rows."""
    skyline, places = np.zeros(width, int), np.zeros_like(sizes)
    for index in np.argsort(-sizes[:, 1], kind="stable"):
        across, down = sizes[index]
        tops = np.lib.stride_tricks.sliding_window_view(skyline, across).max(axis=1)
        places[index] = column, row = tops.argmin(), tops.min()
        skyline[column : column + across] = row + down
    return places


def atlases(pieces: Sequence[Piece]) -> Iterator[tuple[Array, dict[Piece, Sequence[Mesh | None]]]]:
    """Yield each atlas, and the meshes of its pieces with UVs into it. All are opaque, or all cut out."""
    waiting, page = {piece: piece.cropped() for piece in pieces}, OPTIONS.page
    while waiting:
        sizes = np.array([piece.size for piece in waiting.values()]) // ALIGNMENT
        width = max(sizes[:, 0].max(), min(math.isqrt(sizes.prod(axis=1).sum()), page // ALIGNMENT))
        places, sizes = ALIGNMENT * _places(sizes, width), ALIGNMENT * sizes
        fits = ((places + sizes)[:, 1] <= page) | (places[:, 1] == 0)
        across, down = (places + sizes)[fits].max(axis=0)
        picture, placed = np.zeros((down, across, pieces[0].picture.shape[2]), np.uint8), {}
        for piece, place in zip(list(compress(waiting, fits)), places[fits], strict=True):
            cropped = waiting.pop(piece)
            (left, top), (right, bottom) = place, place + cropped.size
            picture[top:bottom, left:right] = cropped.picture
            placed[piece] = cropped.moved(place, picture).levels
        yield picture, placed
