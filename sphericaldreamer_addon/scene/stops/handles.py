"""The empty by which a stop is moved and turned. Its sphere follows it, until the world is made to match."""

import math
from dataclasses import replace
from typing import Any

import bpy
from mathutils import Matrix, Vector

from ....core.errors import UserError
from ....core.route.branching.checks import require_sound
from ....core.route.planning import plan_graph
from ....core.spec import Point
from ....core.storage.changes.by_hand import Placing, given_for
from ....core.storage.world import World, join_name, sphere_name
from ..members import add_member, remove_members, root_of
from ..objects.bodies import with_bodies
from ..point_objects import point_data
from ..world_links import PART, STOPS, objects_of
from .whole import whole_sphere

_PREVIEW = "SphericalDreamer Preview"  # The name of the constraint.
_PLACES = "sphericaldreamer_places"  # On a handle: it puts its photograph into a site.
_STANDS_IN = "sphericaldreamer_stands_in"  # On the whole sphere.
_GAVE_WAY = "sphericaldreamer_gave_way"  # On what is hidden for it.
SIZE = 1.5  # m


def handle_of(collection: Any) -> Any:
    return next(iter(objects_of(collection, "handle")), None)


def _foot(world: World, index: int) -> Vector:
    return Vector(world.stations[index]) - Vector((0, 0, world.camera_heights[index]))


def put_away(collection: Any) -> None:
    for member in list(collection.all_objects):
        if preview := member.constraints.get(_PREVIEW):
            member.constraints.remove(preview)
        if member.pop(_GAVE_WAY, False) and member.name in bpy.context.view_layer.objects:
            member.hide_set(False)
    remove_members([*_wholes(collection), *objects_of(collection, "handle")])


def _wholes(collection: Any) -> list[Any]:
    return [member for member in objects_of(collection, "rough") if _STANDS_IN in member]


def tidy(collection: Any) -> None:
    """To delete the handle is to cancel."""
    if _wholes(collection) and not handle_of(collection):
        put_away(collection)


def _show_whole(collection: Any, world: World, index: int, handle: Any) -> None:
    """Its sphere has a hole toward each join, and those will be made anew, so they give way."""
    name = f"Sphere {index} Whole"
    data = point_data(name, whole_sphere(world, index, is_drawn_in=not is_placing(handle)))
    whole = add_member(collection, "rough", name, data)
    whole.parent, whole[_STANDS_IN] = handle, True
    whole.hide_render = whole.hide_select = True
    parts = {sphere_name(index), *map(join_name, world.graph.joins_at(index))}
    for member in with_bodies([m for m in objects_of(collection, "part", "mesh") if m.get(PART) in parts]):
        if member.visible_get():
            member[_GAVE_WAY] = True
            member.hide_set(True)


def take_out(collection: Any, world: World, index: int, placing: bool) -> Any:
    """Put a handle on the ground under the station, with its X axis towards the panorama's centre."""
    put_away(collection)
    root, handle = root_of(collection), add_member(collection, "handle", f"Sphere {index} Handle", None)
    handle[STOPS], handle.location = [world.stop_ids[index]], _foot(world, index)
    handle[_PLACES], handle.rotation_euler.z = placing, math.radians(world.yaw(index))
    handle.empty_display_type, handle.empty_display_size, handle.show_in_front = "ARROWS", SIZE, True
    handle.lock_rotation, handle.lock_scale = (True, True, False), (True, True, True)
    bpy.context.view_layer.update()
    moved = [index] if placing and given_for(world, index, Placing) else world.graph.place_of(index).stops
    for member in collection.all_objects:
        if member.get(PART) in map(sphere_name, moved) and member.parent == root:
            preview = member.constraints.new("CHILD_OF")
            preview.name, preview.target = _PREVIEW, handle
            preview.inverse_matrix, preview.set_inverse_pending = handle.matrix_world.inverted_safe(), False
    if len(moved) == 1 and world.graph.joins_at(index):
        _show_whole(collection, world, index, handle)
    return handle


def is_placing(handle: Any) -> bool:
    return bool(handle.get(_PLACES))


def _sphere_of(handle: Any, world: World) -> int:
    if (stop_id := handle[STOPS][0]) not in world.stop_ids[: len(world.headings)]:
        raise UserError("The handle's sphere has left the world.", "Press Cancel.")
    return world.stop_ids.index(stop_id)


def hosts_for(world: World, index: int) -> list[int]:
    """List the photographs that one can be placed beside: that by which it was, or those of other places."""
    if placing := given_for(world, index, Placing):
        return [world.stop_ids.index(placing.beside)]
    stops, own = world.spec.stops, set(world.graph.place_of(index).stops)
    return [k for k, stop in enumerate(stops) if stop.panorama and stops[index].panorama and k not in own]


def placing_of(handle: Any, world: World) -> tuple[int, int, Vector, float]:
    """Return its sphere, the nearest host, and the metres and degrees from that one's panorama to its own."""
    index = _sphere_of(handle, world)
    if not (away := {k: handle.location - _foot(world, k) for k in hosts_for(world, index)}):
        raise UserError("There is no other photograph to place it beside.", "Press Cancel.")
    yaw = world.yaw(host := min(away, key=lambda k: away[k].length))
    turn = math.remainder(math.degrees(handle.rotation_euler.z) - yaw, 360)
    return index, host, Matrix.Rotation(math.radians(-yaw), 3, "Z") @ away[host], turn


def asked_of(handle: Any, world: World) -> tuple[int, Point, float]:
    """Return its sphere, the metres ahead, left and up by which that is to move, and its heading.

    Raise `UserError` where the sphere cannot stand.
    """
    index = _sphere_of(handle, world)
    yaw, stop = world.graph.forward(index), world.spec.stops[index]
    move = Matrix.Rotation(math.radians(-yaw), 3, "Z") @ (handle.location - _foot(world, index))
    ahead, left, up = (round(axis, 3) + 0.0 for axis in move)
    x, y, z = stop.offset or (0, 0, 0)
    stops = [replace(one, spacing=own) for one, own in zip(world.spec.stops, world.spacings, strict=False)]
    if len(stops) == len(world.stop_ids):
        stops[index] = replace(stops[index], offset=(x + ahead, y + left, z + up))
        spec = replace(world.spec, stops=tuple(stops))
        require_sound(spec, plan_graph(spec, (), world.poses if spec.has_own_places else ()), world.graph)
    return index, (ahead, left, up), round((math.degrees(handle.rotation_euler.z) - yaw + 180) % 360 - 180, 3)
