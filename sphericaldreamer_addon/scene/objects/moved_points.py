"""Show changed objects in the points. A modifier moves them, so the points stay as loaded or as edited."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ....core.geometry.colour import to_linear
from ....core.storage.objects.bare import ON_POINTS, marks_of, overlay
from ....core.storage.objects.catalogue import WorldObject, growth_of, listed_objects, objects_in
from ....core.storage.world import World
from ....core.types import Array
from ..nodes import Nodes, geometry_group
from ..point_objects import COLOUR, HEALED, OWNER, parts_held, set_attribute, sources_by_part

PLACEMENTS = "sphericaldreamer_places"  # On the modifier's node group: what it shows.
_MARKED = "sphericaldreamer_marked"  # On point data: the objects that its two attributes were written for.


def _modifier(member: Any) -> Any:
    own = (m for m in member.modifiers if m.type == "NODES" and m.node_group and PLACEMENTS in m.node_group)
    return next(own, None)


def _mark(member: Any, world: World, changed: dict[str, list[WorldObject]]) -> None:
    """Give each point its changed object, counted from 1, and its colour if the ground is healed there."""
    data, number = member.data, 0
    owners, healed = np.zeros(len(data.points), np.int32), np.zeros((len(data.points), 3), np.float32)
    for part, (which, sources) in sources_by_part(member).items():
        if not changed[part]:
            continue
        folder = world.shown(part)
        colours = world.point_colours(folder)
        count = len(colours)
        owner, is_healed = np.zeros(count, np.int32), np.zeros(count, bool)
        for thing in changed[part]:
            owner[slice(*thing.points)] = number = number + 1
        owners[which] = owner.take(sources, mode="clip")
        if marks := marks_of(world, folder, changed[part], ON_POINTS, count):
            overlay(marks, colours)
            is_healed[np.concatenate([at for at, _ in marks])] = True
            own = np.flatnonzero(is_healed.take(sources, mode="clip"))
            healed[which[own]] = to_linear(colours.take(sources[own], axis=0, mode="clip")) + 1e-6
    set_attribute(data, OWNER, "INT", "value", owners)
    set_attribute(data, HEALED, "FLOAT_VECTOR", "vector", healed)
    data.update_tag()


def add_modifier(member: Any, world: World) -> None:
    """It starts idle, and is filled between undo steps, where no data may be added or removed."""
    parts = set(parts_held(member)) & set(world.parts)
    if _modifier(member) or not any(listed_objects(world, world.shown(part)) for part in parts):
        return
    group = geometry_group("SphericalDreamer Objects")
    group[PLACEMENTS] = ""
    _fill(group, [], None)
    modifier = member.modifiers.new("Moved Objects", "NODES")
    modifier.node_group = group
    modifier.show_in_editmode = modifier.show_viewport = modifier.show_render = False
    member.modifiers.move(len(member.modifiers) - 1, 0)


def remove_modifier(member: Any) -> None:
    if modifier := _modifier(member):
        member.modifiers.remove(modifier)


def _fill(group: Any, moves: Sequence[Sequence[Array]], material: Any) -> None:
    group.nodes.clear()
    nodes = Nodes(group)
    owner, healed = nodes.attribute(OWNER), nodes.attribute(HEALED, "FLOAT_VECTOR")
    points = nodes.add("NodeGroupInput").outputs[0]
    stored = {0: points, "Selection": healed, "Name": COLOUR, "Value": healed}
    points = nodes.geometry("StoreNamedAttribute", stored, data_type="FLOAT_COLOR")
    changed, others = nodes.add("GeometryNodeSeparateGeometry", {0: points, "Selection": owner}).outputs
    joined = nodes.add("GeometryNodeJoinGeometry", {0: others})
    for number, own in enumerate(moves, 1):
        is_own = nodes.math("COMPARE", owner, number, 0)
        body = nodes.geometry("SeparateGeometry", {0: changed, "Selection": is_own})
        for move in own:
            matrix = nodes.add("FunctionNodeCombineMatrix", dict(enumerate(move.T.ravel().tolist())))
            moving = {0: nodes.geometry("InputPosition"), 1: matrix.outputs[0]}
            position = nodes.add("FunctionNodeTransformPoint", moving).outputs[0]
            copy = nodes.geometry("SetPosition", {0: body, "Position": position})
            radius = nodes.math("MULTIPLY", nodes.attribute("radius"), growth_of(move))
            copy = nodes.geometry("SetPointRadius", {0: copy, "Radius": radius})
            group.links.new(copy, joined.inputs[0])
    # Blender drops a point cloud's materials along with any of its points.
    points = nodes.geometry("SetMaterial", {0: joined.outputs[0], "Material": material})
    nodes.add("NodeGroupOutput", {0: points})


def show_in_points(member: Any, world: World) -> bool:
    """`member` holds the present points of its parts. Return whether they all had to be gone through."""
    if not (modifier := _modifier(member)):
        return False
    changed = {
        part: [one for one in objects_in(world, part) if one.is_changed] for part in parts_held(member)
    }
    things, data = [thing for own in changed.values() for thing in own], member.data
    marked = repr([(thing.name, thing.has_left) for thing in things])
    if unmarked := bool(things) and (data.get(_MARKED) != marked or OWNER not in data.attributes):
        _mark(member, world, changed)
        data[_MARKED] = marked
    placements = repr([(thing.stand, thing.placements) for thing in things])
    if things and modifier.node_group[PLACEMENTS] != placements:
        _fill(modifier.node_group, [thing.moves for thing in things], next(iter(data.materials), None))
        modifier.node_group[PLACEMENTS] = placements
    if modifier.show_render != bool(things):
        modifier.show_viewport = modifier.show_render = bool(things)
    return unmarked
