"""A world folder as a collection: an empty to move it by, a point cloud for each part, and its sky."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import bpy
import numpy as np

from ...core.errors import UserError
from ...core.geometry.projection import lengths
from ...core.storage.changes.revisions import move_between
from ...core.storage.ply import read_points
from ...core.storage.world import FORMAT, ROUGH, World
from ...core.types import PointCloud
from . import display, edits, floor, older_files
from .cameras import follow_world
from .members import add_member, remove_members, root_of
from .objects import tracking
from .objects.own_objects import is_from_start_up
from .photographs import sparing
from .photographs.loading import load_photographs
from .point_objects import SOURCE, point_data, set_attribute
from .sky import load_sky
from .world_links import (
    PART,
    REVISION,
    SAVED_FORMAT,
    STOPS,
    link_folder,
    objects_of,
    part_label,
    stop_ids_of,
    worlds_in,
)

LANE_WIDTH = 2000.0  # m between worlds that are put side by side; land reaches 700 m from the path.

_read: dict[str, PointCloud] = {}  # By its revision: the part that is loaded next.


def new_collection(scene: Any, world: World, location: Any = None, name: str = "") -> Any:
    """Without a `location`, the world goes to the origin, or beside the worlds that are there."""
    if location is None:
        taken = [root.location.y for other in worlds_in(scene) for root in objects_of(other, "root")]
        location = (0, max(taken, default=-LANE_WIDTH) + LANE_WIDTH, 0)
    collection = bpy.data.collections.new(name or world.folder.name)
    collection[SAVED_FORMAT] = FORMAT
    scene.collection.children.link(collection)
    link_folder(collection, world.folder, bpy.data.filepath)
    root_of(collection).location = location
    return collection


def read_ahead(collection: Any, world: World, part: str) -> bool:
    """Read a part's file, which is half the work of loading it. Return False if there was no need."""
    revision, held = world.revisions()[part], objects_of(collection, "part") if collection else []
    if revision in _read or any(move_between(member[REVISION], revision) is not None for member in held):
        return False
    _read.clear()
    _read[revision] = world.stored_points(part)
    return True


def _part_data(world: World, part: str) -> Any:
    revision = world.revisions()[part]
    cloud = _read.pop(revision) if revision in _read else world.stored_points(part)
    vectors = np.subtract(cloud.positions, world.eye_of(part).astype(np.float32), order="F")
    data = point_data(part_label(part), cloud)
    set_attribute(data, display.DEPTH, "FLOAT", "value", lengths(vectors))
    set_attribute(data, SOURCE, "INT", "value", np.arange(len(cloud), dtype=np.int32))
    edits.mark_as_loaded(data)
    return data


def is_current(collection: Any, world: World) -> bool:
    """It is not after an undo, after a part was deleted, or when the command line has changed the folder."""
    held = {(member[PART], member[REVISION]) for member in objects_of(collection, "part")}
    return held == set(world.revisions().items())


def _give_points(member: Any, data: Any, name: str) -> None:
    old, member.data = member.data, data
    if list(old.materials) != list(data.materials):
        data.materials.clear()
        for material in old.materials:
            data.materials.append(material)
    if not old.users:
        bpy.data.pointclouds.remove(old)
    data.name = name


def _follow_stops(members: Sequence[Any], world: World, suffix: str = "") -> list[Any]:
    """An object goes where its stop does, with its name and modifiers. Return those left without a part."""
    parts = {stop_ids_of(part, world): part for part in world.planned_parts()}
    found = {member: parts.get(tuple(member[STOPS])) for member in members}
    vacant = set(parts.values()) - set(found.values())
    found |= {member: member[PART] for member, part in found.items() if not part and member[PART] in vacant}
    renamed = [m for m, part in found.items() if part != m[PART] and m.name == part_label(m[PART]) + suffix]
    for member in renamed:
        member.name += " (old)"  # First, as two may be about to exchange their names.
    for member, part in found.items():
        if part and member in renamed:
            member.name = part_label(part) + suffix
        if part:
            member[PART], member[STOPS] = part, stop_ids_of(part, world)
    return [member for member, part in found.items() if not part]


def load_parts(scene: Any, collection: Any, world: World) -> list[str]:
    """Bring the collection up to date. Return the names of the objects that edited points were moved to."""
    older_files.convert(collection, world)
    # While a world is being remade, the old version of a part stays until the new one is there.
    gone, revisions = _follow_stops(objects_of(collection, "part"), world), world.revisions()
    _follow_stops(objects_of(collection, "mesh"), world, " Mesh")
    held = objects_of(collection, "part")
    stale = [m for m in held if m in gone or revisions.get(m[PART], m[REVISION]) != m[REVISION]]
    changed, movable = bool(stale), [m for m in stale if m not in gone and m.type == "POINTCLOUD"]
    for sharers in [[m for m in movable if m.data == data] for data in {m.data for m in movable}]:
        if edits.follow_shift(sharers, revisions[sharers[0][PART]]):
            stale = [member for member in stale if member not in sharers]
    kept = [edits.set_aside(collection, member).name for member in stale if edits.is_edited(member)]
    remove_members([member for member in stale if member in gone or member.type != "POINTCLOUD"])
    for part in world.finished_parts():
        holders = [member for member in objects_of(collection, "part") if member[PART] == part]
        for member in [member for member in holders if member[REVISION] != revisions[part]]:
            data = edits.take_back(collection, revisions[part]) or _part_data(world, part)
            _give_points(member, data, part_label(part))
            member[REVISION] = revisions[part]
        if not holders:
            data = edits.take_back(collection, revisions[part]) or _part_data(world, part)
            member, changed = add_member(collection, "part", part_label(part), data), True
            member[PART], member[REVISION] = part, revisions[part]
            member[STOPS] = stop_ids_of(part, world)
    if changed:
        remove_members(objects_of(collection, "floor"))
        display.show_form(collection, "part")
    floor.follow_region(collection, world)
    load_sky(scene, collection, world)
    follow_world(scene, collection, world)
    display.update(scene)
    load_photographs(collection, world)
    tracking.sync(collection, world)
    sparing.forget()
    sparing.spare(collection, world)
    return kept


def remove_rough(collection: Any) -> None:
    if shown := objects_of(collection, "rough"):
        remove_members(shown)


def show_rough(collection: Any, world: World, is_wanted: bool) -> None:
    """Show the stand-in for the first sphere, until there is a part or the job has ended."""
    if not is_wanted or objects_of(collection, "part"):
        remove_rough(collection)
    elif not objects_of(collection, "rough"):
        with suppress(OSError, UserError):  # It goes with its job, which may just have ended.
            data = point_data("Rough Sphere", read_points(world.file(ROUGH)))
            add_member(collection, "rough", "Rough Sphere", data)


def has_photo_colours(scene: Any) -> bool:
    view = scene.view_settings
    return (view.view_transform, view.look, view.exposure, view.gamma) == ("Standard", "None", 0, 1)


def use_photo_colours(scene: Any) -> None:
    """The points hold finished colours; AgX or Filmic would develop them a second time."""
    view = scene.view_settings
    view.view_transform, view.look, view.exposure, view.gamma = "Standard", "None", 0, 1


def hide_startup_cube(scene: Any) -> bool:
    """It stands on the first station. It is only hidden, and only if untouched. Return whether it was."""
    cube, layers = scene.objects.get("Cube"), scene.view_layers
    if not cube or cube.library or cube.hide_render or not is_from_start_up(cube):
        return False
    cube.hide_render = True
    for layer in (layer for layer in layers if cube.name in layer.objects):
        cube.select_set(False, view_layer=layer)
        cube.hide_set(True, view_layer=layer)
    return True
