"""`sheets/bare.npz`: how the land looks where an object has left. Blender reads it too.

For each object and each target, which is the part's points or a sheet's picture, it holds the flat indices of
what changes, and for each of those a colour and its share.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from zipfile import BadZipFile

import numpy as np

from ...errors import UserError
from ...types import Array, PointCloud
from ..atomic import replacing
from .catalogue import WorldObject
from .records import Folder

BARE = "sheets/bare.npz"
ON_POINTS = "points"

Mark = tuple[Array, Array]  # (N,) indices and (N, 4) uint8


def write_bare(world: Folder, folder: str, marks: Mapping[tuple[str, str], Mark]) -> None:
    """By the name of the object's sheet, and the target."""
    arrays = {}
    for (sheet, target), (indices, pixels) in marks.items():
        arrays |= {f"{sheet} {target} at": indices.astype(np.uint32), f"{sheet} {target}": pixels}
    with replacing(world.file(folder, BARE)) as scratch:
        np.savez(scratch, **arrays)


@contextmanager
def _opened(world: Folder, folder: str) -> Iterator[Mapping[str, Array]]:
    path = world.file(folder, BARE)
    try:
        with np.load(path) if path.is_file() else nullcontext({}) as stored:
            yield stored
    except (BadZipFile, EOFError, KeyError, ValueError) as error:
        raise UserError(f"{path} is damaged.", "Generate the world again; finished work is kept.") from error


def targets_of(world: Folder, folder: str) -> set[str]:
    """Those that any object has left a mark on."""
    with _opened(world, folder) as stored:
        return {target for name in stored for target in name.split()[1:2]}


def marks_of(
    world: Folder, folder: str, objects: Sequence[WorldObject], target: str, size: int
) -> list[Mark]:
    """Of those that have left, on a target of `size` points or texels."""
    if not (names := [f"{thing.sheet} {target}" for thing in objects if thing.has_left]):
        return []
    with _opened(world, folder) as stored:
        marks = [(stored[f"{name} at"], stored[name]) for name in names if name in stored]
        if any(pixels.shape != (len(at), 4) or at.max() >= size for at, pixels in marks):
            raise ValueError
    return marks


def overlay(marks: Sequence[Mark], colours: Array, white: float = 255) -> None:
    """Onto (N, 3 or more) sRGB levels, in place."""
    for at, pixels in marks:
        was = colours[at, :3].astype(np.float32)
        mixed = was + pixels[:, 3:] / np.float32(255) * (pixels[:, :3] * np.float32(white / 255) - was)
        colours[at, :3] = np.rint(mixed) if colours.dtype == np.uint8 else mixed


def healed_points(
    world: Folder, folder: str, cloud: PointCloud, objects: Sequence[WorldObject]
) -> PointCloud:
    """`cloud` is the folder's file whole."""
    if not (marks := marks_of(world, folder, objects, ON_POINTS, len(cloud))):
        return cloud
    overlay(marks, colours := cloud.colours.copy())
    return replace(cloud, colours=colours)
