"""Keep the photographs off whatever the user has changed in a captured site.

This runs between undo steps, so it writes only pixels.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import bpy
import numpy as np

from ....core.storage.objects.catalogue import copy_name, with_changes
from ....core.storage.objects.changes import read_changes
from ....core.storage.world import World, sphere_name
from ....core.types import Array, PointCloud
from ....core.viewing import spared
from ....core.viewing.guides import depth_of, picked, showing, shrunk, widened
from ....core.viewing.options import OPTIONS
from ....core.viewing.photographs import Photographs
from .. import display, edits
from ..members import root_of
from ..objects import bodies
from ..point_objects import cloud_of, parts_held, sources_by_part
from ..world_links import REVISION, objects_of
from .images import SMALL, cell_of, pixels_of, read_file, store
from .loading import OWNED

NO_PHOTOGRAPHS = "sphericaldreamer_no_photographs"  # On a collection, if the user has switched them off.
_SHOWS = "sphericaldreamer_shows"  # On the atlas: the work that it spares, as it is packed.
_PAINTED = "sphericaldreamer_painted"  # On a mesh whose picture the user has painted on.

_written: dict[int, str] = {}  # The same of its pixels, by session_uid. Undo leaves those as they are.
_checked: dict[int, str] = {}  # By an object's session_uid: how its geometry differs from what was loaded.


class _Work(NamedTuple):
    edited: dict[str, str]  # The names of point objects, and their checksums.
    reworked: list[str]  # Parts that may have changed anywhere.
    hidden: list[str]  # Objects that are hidden or reworked.
    stored: str  # The changed objects and the strokes.


def forget_changed(depsgraph: Any) -> None:
    for update in depsgraph.updates:
        if update.is_updated_geometry or update.is_updated_shading:
            _checked.pop(update.id.original.session_uid, None)


def forget() -> None:
    """Call it after an undo, or when another file is opened."""
    _checked.clear()


def _changes(member: Any) -> str:
    if member.session_uid not in _checked:
        is_points = member.type == "POINTCLOUD"
        _checked[member.session_uid] = (
            edits.changes_to(member) if is_points else "?" * bodies.is_reworked(member)
        )
    return _checked[member.session_uid]


def _is_reworked(member: Any) -> bool:
    if member.type == "POINTCLOUD":
        return any(map(display.is_users_modifier, member.modifiers)) or _changes(member) == "?"
    pictures = (node.image for slot in member.material_slots for node in bodies.pictures_of(slot.material))
    if any(picture.is_dirty for picture in pictures):
        member[_PAINTED] = True
    return bool(member.get(_PAINTED) or _changes(member))


def _is_hidden(member: Any) -> bool:
    return member.hide_render or (member.name in bpy.context.view_layer.objects and member.hide_get())


def _work(collection: Any, world: World) -> _Work | None:
    """Return None if the site is not all there as the world has it, since the photographs show all of it."""
    if collection.get(NO_PHOTOGRAPHS) or not (world.complete and objects_of(collection, "root")):
        return None
    form, root, revisions = display.shown_form(collection), root_of(collection), world.revisions()
    holders = [
        member
        for member in display.holders_of(collection, form)
        if not _is_hidden(member) and np.allclose(bodies.matrix_in(member, root), np.eye(4), atol=1e-4)
        if member[REVISION].split() == list(map(revisions.get, parts_held(member)))
    ]
    site = {sphere_name(stop) for place in world.graph.captured for stop in place.stops}
    if site - {part for member in holders for part in parts_held(member)}:
        return None
    holders = [member for member in holders if site.intersection(parts_held(member))]
    reworked, changes, hidden = list(filter(_is_reworked, holders)), read_changes(world), []
    for land, found in bodies.bodies_of(holders).items() if form == "mesh" else ():
        for thing in with_changes(bodies.roster_of(land), changes):
            own = enumerate(found[thing.sheet])
            hidden += [copy_name(thing.name, k) for k, body in own if _is_hidden(body) or _is_reworked(body)]
    edited = {
        member.name: _changes(member) for member in holders if member not in reworked and _changes(member)
    }
    stored = repr(changes) + repr(world.repainted) * bool(world.repainted)
    return _Work(edited, [part for member in reworked for part in parts_held(member)], hidden, stored)


def _points(world: World, work: _Work) -> Iterator[PointCloud]:
    yield from spared.of_objects(world, work.hidden)
    yield from spared.of_whole(world, work.reworked)
    for member in (bpy.data.objects[name] for name in work.edited):
        cloud = cloud_of(member)
        for part, (which, sources) in sources_by_part(member).items():
            yield from spared.of_edits(world.stored_points(part), cloud.select(which), sources)


def _mark(pixels: Array, photographs: Photographs, cloud: PointCloud) -> None:
    for index in range(len(photographs)):
        cell = cell_of(pixels, index, SMALL)
        farthest = picked(depth_of(255 * cell[..., 1]), OPTIONS.width)
        barred = showing(farthest, photographs.in_axes(index, cloud.positions), cloud.radii)
        cell[..., 0] = ~widened(shrunk(barred, np.maximum, SMALL), 1)  # As far as it is interpolated.


def spare(collection: Any, world: World) -> None:
    if not (image := collection.get(OWNED, {}).get("spared")):
        return
    shows = repr(work := _work(collection, world))
    if image.get(_SHOWS) == _written.get(image.session_uid, shows) == shows:
        return
    pixels = pixels_of(image)
    pixels[..., 0] = work is not None
    if work and (clouds := list(filter(len, _points(world, work)))):
        _mark(pixels, Photographs(world, read_file), PointCloud.join(clouds))
    store(image, pixels)
    image[_SHOWS] = _written[image.session_uid] = shows
