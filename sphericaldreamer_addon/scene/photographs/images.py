"""The packed images that the shader reads. It is the same for 2 photographs and for 500."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Final, NamedTuple

import bpy
import numpy as np

from ....core.errors import UserError
from ....core.geometry.colour import to_bytes
from ....core.types import Array
from ....core.viewing.guides import picked
from ....core.viewing.options import OPTIONS
from ....core.viewing.photographs import Photographs
from ..clean_data import pack
from ..light.shading import table

SMALL: Final = 128  # Pixels round a photograph's tone, and round what it spares.
TONE_SPAN: Final = 4.0  # The log of the greatest gain that a byte holds, over the least.
ATLAS_COLUMNS: Final = 16  # The guides of 500 photographs then fit a texture of 8192 × 8192.
MAP_CELL: Final = 0.1  # m, if the map then has no more cells than these:
MAP_CELLS: Final = 250_000
MAP_WIDTH: Final = 512
FAR_AWAY: Final = 1e5  # m. There stands what fills an empty slot.


class NearestMap(NamedTuple):
    """For each cell of space, rows of `places`: the nearest stations, the next one, and the nearest limit."""

    image: Any  # The first three in its lower half, and the others in its upper.
    corner: Array
    cell: float
    counts: Array


def read_file(path: Path) -> Array:
    """Return (H, W, 4) floats, as the file has them."""
    image: Any = bpy.data.images.load(str(path))
    try:
        image.colorspace_settings.is_data = True
        if not image.size[0]:
            raise UserError(f"{path} cannot be read.", "Delete it and generate again to remake it.")
        return pixels_of(image)[::-1]
    finally:
        bpy.data.images.remove(image)


def pixels_of(image: Any) -> Array:
    pixels = np.empty((image.size[1], image.size[0], 4), np.float32)
    image.pixels.foreach_get(pixels.ravel())
    return pixels


def grid_of(count: int) -> tuple[int, int]:
    """Return the columns and rows of an atlas."""
    return min(count, ATLAS_COLUMNS), -(-count // ATLAS_COLUMNS)


def cell_of(pixels: Array, index: int, width: int) -> Array:
    """Return a view of one panorama in an atlas's pixels, with its top row first."""
    row, column = divmod(index, ATLAS_COLUMNS)
    return pixels[row * width // 2 : (row + 1) * width // 2, column * width : (column + 1) * width][::-1]


def store(image: Any, pixels: Array) -> None:
    image.pixels.foreach_set(pixels.ravel())
    pack(image)
    image.update()


def atlas(name: str, panoramas: Iterable[Array], count: int, width: int) -> Any:
    """Pack small panoramas of up to three bytes a pixel side by side."""
    columns, rows = grid_of(count)
    pixels = np.ones((rows * width // 2, columns * width, 4), np.float32)
    for index, panorama in enumerate(panoramas):
        cell_of(pixels, index, width)[..., : panorama.shape[2]] = panorama / np.float32(255)
    image = bpy.data.images.new(name, pixels.shape[1], pixels.shape[0], is_data=True)
    store(image, pixels)
    return image


def tone_bytes(tone: Array) -> Array:
    fine = np.log(picked(tone, 2 * SMALL)).reshape(SMALL // 2, 2, SMALL, 2, 3)
    return to_bytes(128 + 255 / TONE_SPAN * fine.mean(axis=(1, 3)))


def places_table(photographs: Photographs, widths: Array) -> Any:
    """Each column is a station, a limit, or at last nowhere.

    Its rows are the position; the yaw in turns, the width, and half a row's height; and the gain.
    """
    places = np.vstack([photographs.stations, photographs.limits, [[FAR_AWAY] * 3]])
    rows, count = np.ones((3, len(places), 3)), len(photographs)
    rows[0] = places
    rows[1, :count] = np.column_stack([np.array(photographs.yaws) / 360 % 1, widths, 1 / widths])
    rows[2, :count] = list(map(photographs.site_gain, range(count)))
    return table("Photographs' Places", np.moveaxis(rows, -1, 0))


def _ranked(centres: Array, places: Array, count: int) -> Array:
    """Return the indices of the nearest `count` places to each centre, or -1 where there are too few."""
    squares = ((centres[:, None] - places) ** 2).sum(axis=2)
    order = np.argsort(squares, axis=1)[:, :count]
    return np.pad(order, ((0, 0), (0, count - order.shape[1])), constant_values=-1)


def nearest_map(photographs: Photographs) -> NearestMap:
    """Above and below the stations, the nearest are those at their height."""
    stations, limits, margin = photographs.stations, photographs.limits, OPTIONS.reach * np.array([1, 1, 0])
    corner, span, cell = stations.min(axis=0) - margin, np.ptp(stations, axis=0) + 2 * margin, MAP_CELL
    while math.prod((counts := (span // cell + 1).astype(int)).tolist()) > MAP_CELLS:
        cell *= 1.1
    cells = np.arange(-(-counts.prod() // MAP_WIDTH) * MAP_WIDTH)
    centres = corner + cell * (
        np.column_stack(np.unravel_index(cells % counts.prod(), counts, order="F")) + 0.5
    )
    nowhere, rows = len(stations) + len(limits), []
    for row in centres.astype(np.float32).reshape(-1, MAP_WIDTH, 3):
        near, limit = _ranked(row, stations, OPTIONS.slots + 1), _ranked(row, limits, 1)
        both = np.hstack([near, np.where(limit < 0, -1, limit + len(stations))])
        rows.append(np.where(both < 0, nowhere, both))
    halves = np.vstack(np.split(np.array(rows), 2, axis=2))
    return NearestMap(table("Nearest Photographs", np.moveaxis(halves, -1, 0)), corner, cell, counts)
