"""The converter of `.blend` files: all that the add-on knows of what earlier releases saved in them."""

from typing import Any

from ...core.storage.world import FORMAT, World, is_join, number_of
from . import edits
from .world_links import HELD, PART, REVISION, SAVED_FORMAT, STOPS, objects_of


def convert(collection: Any, world: World) -> None:
    """Bring a world's collection up to date, once. Call it before the folder changes.

    Format 2 needs nothing. Format 1 knew neither ids nor checksums, and made one mesh of the whole world.
    """
    if SAVED_FORMAT in collection:
        return
    for member in objects_of(collection, "part", "mesh"):
        _from_format_1(member, world)
    for member in objects_of(collection, "assembled"):
        if HELD not in member:  # It does not say which part a point is from, so it is out of date.
            member[REVISION] = ""
    collection[SAVED_FORMAT] = FORMAT


def _from_format_1(member: Any, world: World) -> None:
    """Format 2 gave such an object only what it needed at the time, so each mark is looked for."""
    part = member[PART]
    number, revisions = number_of(part), member[REVISION].split()
    if STOPS not in member:
        member[STOPS] = (number, number + 1) if is_join(part) else (number,)
    if len(revisions) > 1:  # A mesh held those of all the parts, in walking order.
        member[REVISION] = revisions[2 * number + is_join(part)]
    lacks_checksum = member.type == "POINTCLOUD" and edits.AS_LOADED not in member.data
    if lacks_checksum and member[REVISION] == world.revisions().get(part):
        edits.mark_if_equal(member.data, world.stored_points(part))
