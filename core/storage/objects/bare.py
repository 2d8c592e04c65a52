"""`sheets/bare.npz`: how the land looks where an object has left. Blender reads it too.

For each object and each target, which is the part's points or a sheet's picture, it holds the flat indices of
what changes, and for each of those a colour and its share.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ...types import Array, PointCloud
from ..packed import open_packed, write_packed
from .catalogue import CURE, WorldObject
from .records import Folder

BARE = "sheets/bare.npz"
ON_POINTS = "points"

Mark = tuple[Array, Array]  # (N,) indices and (N, 4) uint8


def write_bare(world: Folder, folder: str, marks: Mapping[tuple[str, str], Mark]) -> None:
    """The marks go by the name of the object's sheet, and the target."""
    arrays = {}
    for (sheet, target), (indices, pixels) in marks.items():
        arrays |= {f"{sheet} {target} at": indices.astype(np.int32), f"{sheet} {target}": pixels}
    write_packed(world.file(folder, BARE), arrays)


def targets_of(world: Folder, folder: str) -> set[str]:
    """Name those that any object has left a mark on."""
    if not world.file(folder, BARE).is_file():
        return set()
    with open_packed(world.file(folder, BARE), CURE) as stored:
        return {target for name in stored.names for target in name.split()[1:2]}


def marks_of(
    world: Folder, folder: str, objects: Sequence[WorldObject], target: str, size: int
) -> list[Mark]:
    """Read the marks of those objects that have left, on a target of `size` points or texels."""
    names = [f"{thing.sheet} {target}" for thing in objects if thing.has_left]
    if not (names and world.file(folder, BARE).is_file()):
        return []
    with open_packed(world.file(folder, BARE), CURE) as stored:
        marks = [(stored[f"{name} at"], stored[name]) for name in names if name in stored.names]
        if any(pixels.shape != (len(at), 4) or not 0 <= at.min() <= at.max() < size for at, pixels in marks):
            raise ValueError("a mark does not fit its target")
    return marks


def overlay(marks: Sequence[Mark], colours: Array, white: float = 255) -> None:
    """Lay marks onto (N, 3 or more) sRGB levels, in place."""
    for at, pixels in marks:
        was = colours.take(at, axis=0)[:, :3].astype(np.float32)
        mixed = was + pixels[:, 3:] / np.float32(255) * (pixels[:, :3] * np.float32(white / 255) - was)
        colours[at, :3] = np.rint(mixed) if colours.dtype == np.uint8 else mixed


def healed_points(
    world: Folder, folder: str, cloud: PointCloud, objects: Sequence[WorldObject]
) -> PointCloud:
    """Heal the land in `cloud`, which is the folder's file whole."""
    if not (marks := marks_of(world, folder, objects, ON_POINTS, len(cloud))):
        return cloud
    overlay(marks, colours := cloud.colours.copy())
    return replace(cloud, colours=colours)
