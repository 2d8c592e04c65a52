"""A part's sheets: `sheets/<layer>-<name>.png` holds colour and mask, the `.exr` beside it positions.

`sheets/index.json` lists them. Whatever else lies in the folder is neither read nor deleted.
"""

import json
import re
from collections.abc import Sequence

import numpy as np

from ..errors import UserError
from ..geometry.parallel import in_parallel
from ..geometry.tiles import quads_of
from ..types import Layer, Sheet
from .atomic import link_file, write_json
from .images import read_floats, read_pixels, write_image
from .objects.bare import BARE
from .objects.catalogue import INDEX, WorldObject
from .world import POINTS, World, cure_for

POSITIONS = "pxr24"  # Floats of 24 bits, which are good to 0.15 mm at 10 m from the part's eye.
_TEXTURE = ".texture.png"
_NAME = re.compile(rf"({'|'.join(layer.name.lower() for layer in Layer)})-[^/\\]+\.(png|exr)")


def _listed(world: World, part: str, *lists: str) -> list[str]:
    index = world.file(part, INDEX)
    if not index.is_file():
        return world.unlisted_sheets(part)
    try:
        stored = json.loads(index.read_bytes())
        return [name for which in lists for name in stored.get(which, ()) if _NAME.fullmatch(name)]
    except (AttributeError, TypeError, ValueError):
        return []


def geometry_files(world: World, part: str) -> list[str]:
    """Name the files of a part's points and sheets, even if their writing was stopped."""
    sheets = (f"sheets/{name}" for name in _listed(world, part, "files", "unfinished"))
    return [POINTS, *sheets, INDEX, BARE, *world.obsolete_files()]


def _stem(sheet: Sheet) -> str:
    return f"{sheet.layer.name.lower()}-{sheet.name}"


def write_sheets(
    world: World, part: str, sheets: Sequence[Sheet], objects: Sequence[WorldObject] = ()
) -> list[str]:
    """Replace the part's sheets and objects by these, which are in its own frame. Return the files' names."""
    old = _listed(world, part, "files", "unfinished")
    names = [
        _stem(sheet) + ending
        for sheet in sheets
        for ending in (".png", ".exr", *([] if sheet.texture is None else [_TEXTURE]))
    ]
    write_json(world.file(part, INDEX), {"unfinished": sorted({*old, *names})})

    def write(sheet: Sheet) -> None:
        stem = f"{part}/sheets/{_stem(sheet)}"
        write_image(world.file(f"{stem}.png"), np.dstack([sheet.colour, sheet.mask.astype(np.uint8) * 255]))
        write_image(world.file(f"{stem}.exr"), sheet.positions * sheet.mask[..., None], POSITIONS)
        if sheet.texture is not None:
            write_image(world.file(stem + _TEXTURE), sheet.texture)

    in_parallel(write, sheets)
    for name in set(old) - set(names):
        world.file(part, "sheets", name).unlink(missing_ok=True)
    write_json(world.file(part, INDEX), {"files": names, "objects": [thing.to_json() for thing in objects]})
    return [*(f"sheets/{name}" for name in names), INDEX]


def rewrite_sheets(
    world: World,
    source: str,
    target: str,
    sheets: Sequence[Sheet],
    same: Sequence[Sheet],
    objects: Sequence[WorldObject],
) -> None:
    """Write `sheets` into a new folder, with the files of `source` for those that stay the `same`."""
    stems, names = set(map(_stem, same)), write_sheets(world, target, sheets)[:-1]
    for name in (name for name in _listed(world, source, "files") if name.partition(".")[0] in stems):
        link_file(*(str(world.file(folder, "sheets", name)) for folder in (source, target)))
        names.append(name)
    files = [name.removeprefix("sheets/") for name in names]
    write_json(world.file(target, INDEX), {"files": files, "objects": [thing.to_json() for thing in objects]})


def _read_sheet(world: World, part: str, stem: str, has_texture: bool) -> Sheet:
    path = world.file(part, "sheets", f"{stem}.png")
    pixels, positions = read_pixels(path), read_floats(world.file(part, "sheets", f"{stem}.exr"))
    texture = read_pixels(world.file(part, "sheets", stem + _TEXTURE)) if has_texture else None
    layer, _, name = stem.partition("-")
    try:
        colour, mask = np.ascontiguousarray(pixels[..., :3]), pixels[..., 3] > 127
        return Sheet(name, Layer[layer.upper()], positions, colour, mask, texture)
    except (IndexError, ValueError) as error:
        raise UserError(f"{path} does not fit its positions or its texture.", cure_for(part)) from error


def read_sheets(world: World, part: str) -> list[Sheet]:
    """Read them in the world's frame, by layer and then by name."""
    names = set(_listed(world, part, "files"))
    stems = sorted(name.removesuffix(".exr") for name in names if name.endswith(".exr"))
    sheets = (_read_sheet(world, part, stem, stem + _TEXTURE in names) for stem in stems)
    return sorted(map(world.world_from_part(part).carry, sheets), key=lambda sheet: sheet.layer)


def require_sheets(world: World, part: str) -> list[Sheet]:
    """Read those that hold surface. A part always has some."""
    sheets = [sheet for sheet in read_sheets(world, part) if quads_of(sheet.mask).any()]
    if not sheets or not all(np.isfinite(sheet.positions).all() for sheet in sheets):
        raise UserError(f"The sheets of {part} are missing or damaged.", cure_for(part))
    return sheets
