"""A part's sheets: `sheets/<layer>-<name>.png` holds colour and mask, the `.exr` beside it positions."""

from collections.abc import Sequence

import numpy as np

from ..errors import UserError
from ..geometry.tiles import quads_of
from ..types import Layer, Sheet
from .images import read_floats, read_pixels, write_image
from .world import World, cure_for


def write_sheets(world: World, part: str, sheets: Sequence[Sheet]) -> list[str]:
    """Replace the part's sheets. Returns the files' names, relative to the part."""
    names = []
    for sheet in sheets:
        stem = f"sheets/{sheet.layer.name.lower()}-{sheet.name}"
        write_image(
            world.file(part, f"{stem}.png"), np.dstack([sheet.colour, sheet.mask.astype(np.uint8) * 255])
        )
        write_image(world.file(part, f"{stem}.exr"), sheet.positions * sheet.mask[..., None])
        names += [f"{stem}.png", f"{stem}.exr"]
        if sheet.texture is not None:
            write_image(world.file(part, f"{stem}.texture.png"), sheet.texture)
            names.append(f"{stem}.texture.png")
    for old in world.file(part, "sheets").glob("*-*.*"):
        if f"sheets/{old.name}" not in names:
            old.unlink()
    return names


def read_sheets(world: World, part: str) -> list[Sheet]:
    sheets = []
    for layer in Layer:
        for path in sorted(world.file(part, "sheets").glob(f"{layer.name.lower()}-*.exr")):
            pixels = read_pixels(world.file(part, "sheets", f"{path.stem}.png"))
            positions = read_floats(world.file(part, "sheets", path.name))
            fine = world.file(part, "sheets", f"{path.stem}.texture.png")
            if pixels.shape[2] != 4 or positions.shape != (*pixels.shape[:2], 3):
                raise UserError(f"{path} does not fit its positions.", cure_for(part))
            colour = np.ascontiguousarray(pixels[..., :3])
            name, texture = path.stem.partition("-")[2], read_pixels(fine) if fine.is_file() else None
            sheets.append(Sheet(name, layer, positions, colour, pixels[..., 3] > 127, texture))
    return sheets


def require_sheets(world: World, part: str) -> list[Sheet]:
    """Those that hold surface. A part always has some."""
    sheets = [sheet for sheet in read_sheets(world, part) if quads_of(sheet.mask).any()]
    if not sheets or not all(np.isfinite(sheet.positions).all() for sheet in sheets):
        raise UserError(f"The sheets of {part} are missing or damaged.", cure_for(part))
    return sheets
