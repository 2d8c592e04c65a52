"""What of a sheet is meshed and painted. Of an object, its front and the way from there to its back."""

from dataclasses import dataclass, replace

import numpy as np

from ...geometry.tiles import corners_of, quads_of
from ...types import Array, Layer, Sheet
from .bintree import LARGEST


@dataclass(frozen=True, eq=False)
class Skin:
    sheet: Sheet
    cut_out: bool  # Whether alpha draws its outline. If not, its triangles stop at its mask.
    behind: Array | None = None  # (H, W, 3) metres from an object's front to its back.
    back: Array | None = None  # The back's picture, laid out as the front's, if the two differ.
    is_closed: bool = False  # Whether it gets a back and a rim.
    largest: int = LARGEST  # Cells along the side of the squares across which no triangle lies.
    weight: float = 1.0  # Of its errors.


def trimmed(sheet: Sheet) -> Sheet:
    """Leave out the empty rows above and below. The columns stay, since they may go all round."""
    top, bottom = np.flatnonzero(sheet.mask.any(axis=1))[[0, -1]] + (0, 1)
    grids = (grid[top:bottom] for grid in (sheet.positions, sheet.colour, sheet.mask))
    texture = None if sheet.texture is None else sheet.texture[sheet.fineness * top : sheet.fineness * bottom]
    return Sheet(sheet.name, sheet.layer, *grids, texture=texture)


def is_body(sheet: Sheet) -> bool:
    """Tell whether it is an object's front beside its back."""
    is_mirrored = (
        not sheet.mask[:, sheet.mask.shape[1] // 2].any() and (sheet.mask == sheet.mask[:, ::-1]).all()
    )
    return bool(sheet.layer == Layer.FOREGROUND and is_mirrored)


def skin_of(sheet: Sheet, is_object: bool = False) -> Skin:
    """An object that is no body, such as a bush's crossed cards, is closed as it lies."""
    if not is_body(sheet):
        return Skin(sheet, sheet.layer != Layer.GROUND, is_closed=is_object)
    half = sheet.mask.shape[1] // 2

    def sides(grid: Array, fineness: int = 1) -> tuple[Array, Array]:
        return grid[:, : fineness * half], grid[:, ::-1][:, : fineness * half]

    (front, back), (mask, _) = sides(sheet.positions), sides(sheet.mask)
    picture, back_picture = sides(sheet.picture, sheet.fineness)
    inner = quads_of(np.pad(quads_of(mask), 1))
    behind = (back - front) * inner[..., None]
    texture = None if sheet.texture is None else picture
    own = replace(sheet, positions=front, colour=sides(sheet.colour)[0], mask=mask, texture=texture)
    differs = (picture != back_picture)[:: sheet.fineness, :: sheet.fineness][
        corners_of(quads_of(mask))
    ].any()
    return Skin(own, True, behind, back_picture if differs else None, is_closed=True)
