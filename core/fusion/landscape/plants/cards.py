"""Plants as sheets of square tiles: crossed cards, which look alike from every side."""

from dataclasses import dataclass

import cv2
import numpy as np

from ....geometry.lifting import CARDS
from ....geometry.projection import lengths
from ....geometry.tiles import as_atlas
from ....types import Array, Layer, Sheet
from ...options import OPENING_OPTIONS
from ..options import PLANT_OPTIONS as OPTIONS
from .finding import Plants


@dataclass(frozen=True)
class Planted:
    """Plants where they stand."""

    which: Array  # (N,) among their stop's plants
    feet: Array  # (N, 3)
    yaws: Array  # (N,) radians toward which the first card faces
    from_path: Array  # (N,) m


def fits(sizes: Array, found_at: Array, from_path: Array) -> Array:
    """Tell which plants would be clear of the path, and not look enlarged from it."""
    is_sharp = lengths(found_at) < OPTIONS.enlarged * np.hypot(from_path, 1)
    return is_sharp & (sizes / 2 < from_path - OPENING_OPTIONS.corridor)


def card_sheets(name: str, plants: Plants, planted: Planted, width: int) -> list[Sheet]:
    """Make a sheet for each size of tile. A plant gets as many texels as the path has pixels for it."""
    pixels = (
        plants.sizes[planted.which]
        / np.hypot(planted.from_path, 1)
        * min(width, OPTIONS.finest)
        / (2 * np.pi)
    )
    sides = np.array(OPTIONS.tiles)[np.searchsorted(OPTIONS.tiles[:-1], pixels / OPTIONS.coarser)]
    sheets, cards = [], OPTIONS.cards
    for side in np.unique(sides).tolist():
        own = np.repeat(np.flatnonzero(sides == side), cards)
        which, yaws = planted.which[own], planted.yaws[own] + np.pi / cards * (np.arange(len(own)) % cards)
        column = plants.pictures.reshape(-1, OPTIONS.side, 4)
        pictures = cv2.resize(column, (side, side * len(plants)), interpolation=cv2.INTER_AREA)
        pictures = pictures.reshape(-1, side, side, 4)
        pictures[:, [0, -1], :, 3] = pictures[:, :, [0, -1], 3] = 0
        steps = (np.arange(side, dtype=np.float32) + 0.5) / side
        sizes, positions = plants.sizes[which, None], np.empty((len(own), side, side, 3), np.float32)
        right = np.column_stack([-np.sin(yaws), np.cos(yaws)])
        positions[..., :2] = (
            planted.feet[own, None, :2] + (sizes * (steps - 0.5))[..., None] * right[:, None]
        )[:, None]
        positions[..., 2] = (planted.feet[own, 2:] + sizes * (1 - steps - OPTIONS.sunk))[..., None]
        picture = as_atlas(pictures[which])
        colour, mask = np.ascontiguousarray(picture[..., :3]), picture[..., 3] > 127
        sheets.append(Sheet(f"{CARDS}-{name}-{side}", Layer.BACKGROUND, as_atlas(positions), colour, mask))
    return sheets
