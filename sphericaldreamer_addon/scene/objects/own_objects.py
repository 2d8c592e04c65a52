"""Which of the scene's objects are the user's own, and stand in a world."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from mathutils import Matrix, Vector

from ....core.errors import UserError
from ....core.types import Array
from ..display import FORMS
from ..world_links import ROLE, is_label, objects_of, world_of, worlds_in
from .bodies import lands_of, matrix_in, with_bodies
from .stand_ins import pieces_of

REACH = 400.0  # m from the nearest station, where land ends and sky begins.
_NOT_EXPORTED = ("CAMERA", "LIGHT_PROBE", "SPEAKER", "LATTICE")
# Of Blender's start-up file. A cube that is added has its corners in another order.
_START_UP_CORNERS = [(x, y, z) for x in (1, -1) for y in (1, -1) for z in (1, -1)]
_START_UP_GREY, _START_UP_LAMP, _START_UP_WATTS = 0.8, Vector((4.076245, 1.005454, 5.903862)), 1000


class Census(NamedTuple):
    """Each list is in the order of names."""

    inside: list[Any]
    far: list[Any]  # In no world.
    next_door: list[Any]  # Within this world's reach, but nearer to another.


def own_objects(depsgraph: Any, collection: Any, stations: Array, scene_from_world: Array) -> Census:
    """Sort those that show. A world owns what it holds or carries; the rest goes by where it stands.

    The `stations` are in the world's axes.
    """
    scene, layer = depsgraph.scene, depsgraph.view_layer
    worlds = worlds_in(scene)
    others = [world for world in worlds if world != collection]
    known = {body for world in worlds for body in with_bodies(lands_of(world))}
    # A rock whose part was deleted is the user's now.
    shown = {
        item
        for item in scene.objects
        if (ROLE not in item or (item[ROLE] == "object" and item not in known))
        and item.type not in _NOT_EXPORTED
        and not is_label(item)
        and item.visible_get(view_layer=layer)
    }
    held = shown & set(collection.all_objects)
    loose = (shown & set(_rendered(scene.collection))).difference(*(world.all_objects for world in worlds))
    loose = {item for item in loose if not is_from_start_up(item)}
    carriers = {item: _carrier(item, worlds) for item in loose}
    census, neighbours = Census(list(held), [], []), list(_shown_worlds(others))
    for item, corners in _bounds(depsgraph, loose).items():
        if carriers[item]:
            census.inside.extend([item] * (carriers[item] == collection))
            continue
        gap = _gap(corners, stations, scene_from_world)
        nearest_other = min((_gap(corners, *other) for other in neighbours), default=np.inf)
        if gap <= REACH:
            (census.inside if gap <= nearest_other else census.next_door).append(item)
        elif nearest_other > REACH:
            census.far.append(item)
    return Census(*(sorted(items, key=lambda item: item.name) for items in census))


def _rendered(collection: Any) -> Iterator[Any]:
    if not collection.hide_render:
        for item in collection.objects:
            if not item.hide_render and (item.visible_camera or item.type == "LIGHT"):
                yield item
        for child in collection.children:
            yield from _rendered(child)


def is_from_start_up(item: Any) -> bool:
    """Tell whether it is the cube or the lamp that a new file has, untouched."""
    is_used = item.parent or item.children or item.modifiers or item.constraints or item.animation_data
    if is_used or item.is_instancer:
        return False
    if item.type == "LIGHT":
        is_in_place = (item.location - _START_UP_LAMP).length < 1e-4
        return is_in_place and (item.data.type, item.data.energy) == ("POINT", _START_UP_WATTS)
    if item.type != "MESH" or item.matrix_basis != Matrix() or len(item.data.vertices) != 8:
        return False
    material = item.active_material
    nodes = material.node_tree.nodes if material and material.node_tree else ()
    colours = [
        node.inputs["Base Color"].default_value[:3] for node in nodes if node.type == "BSDF_PRINCIPLED"
    ]
    is_grey = (
        len(nodes) == 2
        and len(colours) == 1
        and np.allclose([*colours, material.diffuse_color[:3]], _START_UP_GREY)
    )
    is_whole = len(item.data.polygons) == 6 and not item.data.shape_keys
    return is_grey and is_whole and [tuple(vertex.co) for vertex in item.data.vertices] == _START_UP_CORNERS


def _carrier(item: Any, worlds: list[Any]) -> Any:
    """Return the world of the nearest ancestor that is in one, or None."""
    while item := item.parent:
        if holders := [world for world in worlds if world.all_objects.get(item.name) == item]:
            return holders[0]
    return None


def _shown_worlds(worlds: list[Any]) -> Iterator[tuple[Array, Array]]:
    """Yield the stations and the `scene_from_world` of each world that can be seen."""
    for world in worlds:
        if shown := [member for member in objects_of(world, *FORMS) if member.visible_get()]:
            with suppress(UserError):  # Its folder is missing.
                yield world_of(world).stations, matrix_in(shown[0])


def _bounds(depsgraph: Any, items: set[Any]) -> dict[Any, Array]:
    """Return for each that draws something the (pieces, 8, 4) corners of its pieces' boxes in the scene."""
    corners: dict[Any, list[Array]] = {}
    for item, piece in pieces_of(depsgraph, items):
        box = np.column_stack([piece.object.bound_box, np.ones(8)])
        corners.setdefault(item, []).append(box @ np.array(piece.matrix_world).T)
    return {item: np.array(boxes) for item, boxes in corners.items()}


def is_far(positions: Array, stations: Array, scene_from_world: Array) -> bool:
    """Tell whether all of (N, 3) positions in the scene lie beyond a world's land."""
    corners = np.column_stack([positions, np.ones(len(positions))])[:, None]
    return _gap(corners, stations, scene_from_world) > REACH


def _gap(corners: Array, stations: Array, scene_from_world: Array) -> float:
    """Measure from the nearest station to the nearest box, in the world's own metres."""
    points = (corners @ np.linalg.pinv(scene_from_world).T)[..., :3]
    low, high = points.min(axis=1), points.max(axis=1)
    return min(np.linalg.norm(eye.clip(low, high) - eye, axis=1).min() for eye in stations)
