"""Add and remove the objects of a world's collection."""

from collections.abc import Sequence
from typing import Any

import bpy

from .world_links import ROLE, objects_of


def root_of(collection: Any) -> Any:
    """Return the empty that carries the world. If it was deleted, a new one adopts the parts."""
    if roots := objects_of(collection, "root"):
        return roots[0]
    root = bpy.data.objects.new(collection.name, None)
    root[ROLE], root.empty_display_type = "root", "PLAIN_AXES"
    root.empty_display_size = 0.5
    collection.objects.link(root)
    for member in collection.objects:
        if ROLE in member and member != root and not member.parent:
            member.parent = root
    return root


def add_member(collection: Any, role: str, name: str, data: Any) -> Any:
    root = root_of(collection)
    member = bpy.data.objects.new(name, data)
    member[ROLE], member.parent = role, root
    collection.objects.link(member)
    return member


def hand_over(member: Any) -> None:
    """Hide an object that is out of date but may hold the user's work, and make it the user's own."""
    del member[ROLE]
    member.name += " (old)"
    member.hide_viewport = member.hide_render = True


def remove_members(members: Sequence[Any]) -> None:
    """Remove them with their data, unless something else uses it."""
    own_data = [member.data for member in members if member.data and member.data.users == 1]
    bpy.data.batch_remove([*members, *own_data])
