"""How a collection knows its world folder, and an object its role in the world.

Plain custom properties, not names, so that renaming is harmless and no registered add-on is needed.
"""

import os
from functools import lru_cache
from pathlib import Path
from typing import Any

import bpy

from ...core.errors import UserError
from ...core.storage.manifest import open_world
from ...core.storage.world import MANIFEST, World, is_join, number_of

FOLDER = "sphericaldreamer_folder"  # On a collection: where the folder was last seen.
RELATIVE = "sphericaldreamer_relative"  # On a collection: the way there from the .blend.
SAVED_FORMAT = "sphericaldreamer_format"  # On a collection: the format that its objects follow.
ROLE = "sphericaldreamer_role"  # On an object: root, part, edited, assembled, mesh, handle, camera and so on.
PART = "sphericaldreamer_part"  # On an object: "spheres/000" and the like.
STOPS = "sphericaldreamer_stops"  # On a part's object: the id of its stop, or those of a join's two.
HELD = "sphericaldreamer_held"  # On the assembled object: the names of its parts.
LABEL = "sphericaldreamer_label"  # On a text object: the key of the folder's label that it shows, or "".
REVISION = "sphericaldreamer_revision"  # What an object or a sky was loaded from.


def is_world(collection: Any) -> bool:
    return FOLDER in collection


def is_label(item: Any) -> bool:
    return LABEL in item and item.type == "FONT"


def worlds_in(scene: Any) -> list[Any]:
    return [collection for collection in scene.collection.children_recursive if is_world(collection)]


def active_world(scene: Any) -> Any:
    """Return the collection that the panel acts on, or None."""
    worlds = worlds_in(scene)
    chosen = scene.sphericaldreamer.world
    return chosen if chosen in worlds else next(iter(worlds), None)


def objects_of(collection: Any, *roles: str) -> list[Any]:
    return [member for member in collection.all_objects if member.get(ROLE) in roles]


def folder_of(collection: Any) -> Path:
    """The folder beside the .blend wins, so a project that was moved or copied uses its own."""
    blend = bpy.path.abspath(collection.library.filepath) if collection.library else bpy.data.filepath
    if blend and collection.get(RELATIVE):
        beside = Path(blend).parent / collection[RELATIVE]
        if (beside / MANIFEST).is_file() or not collection[FOLDER]:
            return beside.resolve()
    return Path(collection[FOLDER])


def link_folder(collection: Any, folder: Path, blend: str) -> None:
    collection[FOLDER] = str(folder)
    try:
        collection[RELATIVE] = (
            Path(os.path.relpath(folder, Path(blend).parent.resolve())).as_posix() if blend else ""
        )
    except ValueError:  # On another Windows drive.
        collection[RELATIVE] = ""


def collection_for(scene: Any, folder: Path) -> Any:
    return next((collection for collection in worlds_in(scene) if folder_of(collection) == folder), None)


@lru_cache(maxsize=16)
def _opened(folder: Path, _stamp: tuple[int, int]) -> World | UserError:
    try:
        return open_world(folder)
    except UserError as error:
        return error


def world_of(collection: Any) -> World:
    """This is cheap enough for every redraw. The result is shared: do not change it."""
    folder = folder_of(collection)
    try:
        status = (folder / MANIFEST).stat()
    except OSError as error:
        raise UserError(
            f"The world's folder {folder} is missing.", "Press Find Folder and choose where it is now."
        ) from error
    world = _opened(folder, (status.st_mtime_ns, status.st_ino))
    if isinstance(world, UserError):
        raise UserError(world.cause, world.cure)
    return world


def part_label(part: str) -> str:
    return f"{'Join' if is_join(part) else 'Sphere'} {number_of(part)}"


def stop_ids_of(part: str, world: World) -> tuple[int, ...]:
    """Return the id of a sphere's stop, or those of a join's two."""
    return tuple(map(world.spec.stop_id, world.stops_of(part)))
