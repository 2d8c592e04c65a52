"""The user's own objects in a world's collection go with the stop that they stand at."""

import math
from typing import Any

import bpy
from mathutils import Matrix, Vector

from ....core.storage.world import World
from ..members import root_of
from ..world_links import ROLE

_STANDS = "sphericaldreamer_stands"  # On a collection: by id, each stop's station and yaw when last seen.
_LEFT_BY = "sphericaldreamer_left_by"  # On an object: its stop that has left, and where both stood.


def _matrix(stand: Any) -> Matrix:
    return Matrix.Translation(stand[:3]) @ Matrix.Rotation(math.radians(stand[3]), 4, "Z")


def _stands(world: World) -> dict[str, list[float]]:
    return {str(one): [*world.stations[k].tolist(), world.yaw(k)] for k, one in enumerate(world.stop_ids)}


def stand_of(collection: Any, world: World, stop: int) -> Matrix | None:
    """Return the frame of a stop's photograph as the scene last saw it, if it has."""
    if _STANDS not in collection:
        collection[_STANDS] = _stands(world)
    stand = collection[_STANDS].get(str(world.spec.stop_id(stop)))
    return stand and _matrix(list(stand))


def _is_loose(thing: Any, root: Any) -> bool:
    """What is animated or held by something else has its place from there."""
    animated = thing.animation_data and thing.animation_data.action
    return ROLE not in thing and thing.parent in (None, root) and not (animated or thing.library)


def _stop_of(thing: Any, place: Vector, stands: dict[str, Any]) -> tuple[str, list[float]]:
    left_by = thing.pop(_LEFT_BY, None)  # As plain values.
    if left_by and (Vector(left_by["place"]) - place).length < 1e-3:
        return left_by["stop"], list(left_by["stand"])
    stop = min(stands, key=lambda one: (Vector(stands[one][:3]) - place).length)
    return stop, list(stands[stop])


def carry_belongings(collection: Any, world: World) -> None:
    """Move each with its stop. Those of a stop that has left stay, and wait for it."""
    if not world.complete:
        return
    now = _stands(world)
    before = collection[_STANDS].to_dict() if _STANDS in collection else now
    collection[_STANDS] = now
    if before == now:
        return
    root = root_of(collection)
    bpy.context.view_layer.update()
    inward = root.matrix_world.inverted_safe()
    for thing in [thing for thing in collection.all_objects if _is_loose(thing, root)]:
        place = inward @ thing.matrix_world.translation
        stop, stand = _stop_of(thing, place, before)
        if stop not in now:
            thing[_LEFT_BY] = {"stop": stop, "stand": stand, "place": list(place)}
        elif now[stop] != stand:
            move = _matrix(now[stop]) @ _matrix(stand).inverted()
            thing.matrix_world = root.matrix_world @ move @ inward @ thing.matrix_world
