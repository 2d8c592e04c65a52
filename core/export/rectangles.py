"""A sheet's quads in fewer, larger rectangles. Near its station, a panorama has more than its shape needs."""

import cv2
import numpy as np

from ..geometry.projection import lengths
from ..types import Array, Sheet

# Rows and columns of quads. On the ground, a panorama's rows lie farther apart than its columns.
SHAPES = ((8, 16), (4, 8), (2, 4), (1, 4))


def rectangles_of(sheet: Sheet, quads: Array, within: float, overlapping: bool = False) -> Array:
    """Return the (4, N) rows, columns, heights and widths of rectangles that cover a mask of quads.

    A side of several quads is shorter than `within` metres. If `overlapping`, smaller ones go on under the
    rim of larger ones, so that no ray slips between the two.
    """
    left, found = quads.astype(np.uint8), []
    for tall, wide in (shape for shape in SHAPES if np.less_equal(shape, quads.shape).all()):
        own = left[: len(left) // tall * tall, : left.shape[1] // wide * wide]
        whole = cv2.erode(own, np.ones((tall, wide), np.uint8), anchor=(0, 0))[::tall, ::wide].copy()
        places = np.nonzero(whole)
        rectangles = _sized(places, tall, wide)
        first, right, below, _ = corners_of_rectangles(sheet, rectangles)
        whole[places] = fits = (lengths(right - first) < within) & (
            (lengths(below - first) < within) | (tall == 1)
        )
        found.append(rectangles[:, fits])
        taken = cv2.erode(whole, np.ones((3, 3), np.uint8)) if overlapping else whole
        own[(taken > 0).repeat(wide, axis=1).repeat(tall, axis=0)] = 0
    return np.hstack([*found, _sized(np.nonzero(left), 1, 1)])


def _sized(places: tuple[Array, ...], tall: int, wide: int) -> Array:
    return np.array([*places, *np.ones((2, len(places[0])), int)]) * [[tall], [wide], [tall], [wide]]


def corners_of_rectangles(sheet: Sheet, rectangles: Array) -> Array:
    """Return their (4, N, 3) positions, in the order of `triangles.CORNERS`."""
    rows, columns, tall, wide = rectangles
    top, bottom = (each * sheet.mask.shape[1] + columns for each in (rows, rows + tall))
    return sheet.positions.reshape(-1, 3).take([top, top + wide, bottom, bottom + wide], axis=0)
