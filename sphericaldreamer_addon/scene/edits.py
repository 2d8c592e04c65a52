"""Points that the user has changed in Blender are never thrown away.

When their part gets other points they stay as a hidden object, and return with their version of the part.
"""

import zlib
from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np

from ...core.geometry.colour import to_linear
from ...core.route.frames import Frame
from ...core.storage.changes.revisions import move_between
from ...core.types import PointCloud
from .display import DEPTH
from .objects.moved_points import remove_modifier
from .point_objects import COLOUR, HEALED, LAYER, OWNER, SOURCE, attribute_values, set_attribute
from .world_links import REVISION, ROLE, objects_of

AS_LOADED = "sphericaldreamer_as_loaded"  # On point data: its checksum before any edit.
_SUFFIX = " (edited)"
_ATTRIBUTES = {
    "position": ("vector", 3, np.float32),
    "radius": ("value", 1, np.float32),
    COLOUR: ("color", 4, np.float32),
    LAYER: ("value", 1, np.int32),
}


def _checksum(data: Any) -> str | None:
    """Return None if attributes were added, removed or converted. Selecting points changes nothing."""
    kinds = {item.name: item.data_type for item in data.attributes if not item.name.startswith(".")}
    usual = {"position": "FLOAT_VECTOR", "radius": "FLOAT", COLOUR: "FLOAT_COLOR", LAYER: "INT"}
    if {name: kinds[name] for name in kinds.keys() - {SOURCE, OWNER, HEALED}} != usual | {DEPTH: "FLOAT"}:
        return None
    return str([zlib.crc32(attribute_values(data, name, *how).data) for name, how in _ATTRIBUTES.items()])


def mark_as_loaded(data: Any) -> None:
    data[AS_LOADED] = _checksum(data)


def mark_if_equal(data: Any, cloud: PointCloud) -> None:
    """Mark points as unedited if they are still those of this cloud."""
    if _checksum(data):
        stored = cloud.positions, cloud.radii[:, None], to_linear(cloud.colours), cloud.layers[:, None]
        held = (attribute_values(data, name, *how)[:, :3] for name, how in _ATTRIBUTES.items())
        if all(map(np.array_equal, held, stored)):
            mark_as_loaded(data)


def changes_to(member: Any) -> str:
    """Return a checksum of edited points, or "" if they are as loaded. In doubt, they are edited."""
    now = (member.type == "POINTCLOUD" and _checksum(member.data)) or "?"
    return "" if now != "?" and now == member.data.get(AS_LOADED) else now


def is_edited(member: Any) -> bool:
    return bool(changes_to(member))


def follow_shift(members: Sequence[Any], revision: str) -> bool:
    """Carry objects that share their points to where their part stands now, if it has only moved."""
    move, data = move_between(members[0][REVISION], revision), members[0].data
    if move is None:
        return False
    if move != Frame():
        was_edited, positions = is_edited(members[0]), attribute_values(data, "position", "vector", 3)
        set_attribute(data, "position", "FLOAT_VECTOR", "vector", move.apply(positions))
        data.update_tag()
        if not was_edited:
            mark_as_loaded(data)
    for member in members:
        member[REVISION] = revision
    return True


def set_aside(collection: Any, member: Any) -> Any:
    """Make a hidden copy of the object, which holds its present points."""
    kept = member.copy()
    kept.name, kept[ROLE] = member.name + _SUFFIX, "edited"
    kept.hide_viewport = kept.hide_render = True
    remove_modifier(kept)
    collection.objects.link(kept)
    return kept


def take_back(collection: Any, revision: str) -> Any:
    """Return the edited points of this version of a part, unless the user has put them to another use."""
    for kept in objects_of(collection, "edited"):
        if kept.type == "POINTCLOUD" and kept.hide_viewport and follow_shift([kept], revision):
            data = kept.data
            bpy.data.objects.remove(kept)
            return data
    return None
