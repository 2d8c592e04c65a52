"""What the viewport shows of a world's points. A modifier does it, so renders still get every point."""

import math
from typing import Any

import bpy

from ...core.types import Layer
from .nodes import Nodes, geometry_group
from .objects.bodies import lands_of, with_bodies
from .objects.moved_points import PLACEMENTS
from .point_objects import COLOUR, LAYER, point_material
from .world_links import objects_of, worlds_in

DEPTH = "depth"  # A point attribute: metres from where the point's panorama was taken.
LOOK = "look"  # Another, in the viewport alone: the index of its look, for which photographs give way.
DEFAULT_BUDGET = 2.0  # Million points
LOOKS = ("COLOUR", "DEPTH", "MASK")
FORMS = ("part", "assembled", "mesh")
FARTHEST = 100.0  # m, at the end of the depth colours
_GROUP = "sphericaldreamer_display"  # On a collection: its node group. On that group: a mark.
_VERSION = 2  # Of that group. The first did not store the look.
_DEPTH_COLOURS = ((1, 0.9, 0.3, 1), (0.9, 0.15, 0.03, 1), (0.25, 0.01, 0.25, 1), (0.005, 0.005, 0.05, 1))


def _colour(nodes: Nodes, layer: Any, look: Any) -> Any:
    nearness = nodes.math("LOGARITHM", nodes.attribute(DEPTH), FARTHEST)
    ramp = nodes.add("ShaderNodeValToRGB", {0: nearness})
    for position in (1 / 3, 2 / 3):
        ramp.color_ramp.elements.new(position)
    for element, colour in zip(ramp.color_ramp.elements, _DEPTH_COLOURS, strict=True):
        element.color = colour
    own = nodes.attribute(COLOUR, "FLOAT_COLOR")
    mask = nodes.switch(
        nodes.math("COMPARE", layer, Layer.FOREGROUND, 0), (0.01, 0.01, 0.01, 1), (1, 1, 1, 1)
    )
    colour = nodes.switch(nodes.math("COMPARE", look, LOOKS.index("DEPTH"), 0), own, ramp.outputs[0])
    return nodes.switch(nodes.math("COMPARE", look, LOOKS.index("MASK"), 0), colour, mask)


def _fill(group: Any) -> None:
    group.nodes.clear()
    group[_GROUP] = _VERSION
    nodes = Nodes(group)
    points, layer = nodes.add("NodeGroupInput").outputs[0], nodes.attribute(LAYER)
    look = nodes.setting("Look")
    share: Any = 0
    for kind in Layer:
        share = nodes.math(
            "MULTIPLY_ADD", nodes.math("COMPARE", layer, kind, 0), nodes.setting(kind.name), share
        )
    lot = nodes.add("FunctionNodeRandomValue").outputs["Value"]
    shown = nodes.math("LESS_THAN", lot, share)
    points = nodes.geometry("SeparateGeometry", {0: points, "Selection": shown})
    radius = nodes.math("MULTIPLY", nodes.attribute("radius"), nodes.setting("Growth"))
    points = nodes.geometry("SetPointRadius", {0: points, "Radius": radius})
    stored = {0: points, "Name": COLOUR, "Value": _colour(nodes, layer, look)}
    points = nodes.geometry("StoreNamedAttribute", stored, data_type="FLOAT_COLOR")
    points = nodes.geometry("StoreNamedAttribute", {0: points, "Name": LOOK, "Value": look})
    # Blender drops a point cloud's materials along with any of its points.
    points = nodes.geometry("SetMaterial", {0: points, "Material": point_material()})
    nodes.add("NodeGroupOutput", {0: points})


def _attach(member: Any, group: Any) -> None:
    if not any(modifier.type == "NODES" and modifier.node_group == group for modifier in member.modifiers):
        modifier = member.modifiers.new("Viewport Points", "NODES")
        modifier.node_group, modifier.show_render, modifier.show_in_editmode = group, False, False


def is_users_modifier(modifier: Any) -> bool:
    group = getattr(modifier, "node_group", None) or {}
    return _GROUP not in group and PLACEMENTS not in group


def point_members(collection: Any) -> list[Any]:
    return [member for member in objects_of(collection, "part", "assembled") if member.type == "POINTCLOUD"]


def update(scene: Any) -> None:
    """Share the scene's point budget among the visible points of all its worlds."""
    settings = getattr(scene, "sphericaldreamer", None)  # Not there while the add-on is not registered.
    worlds = [collection for collection in worlds_in(scene) if not collection.library]
    view_layer = bpy.context.view_layer if scene == bpy.context.scene else scene.view_layers[0]
    view_layer.objects.keys()  # Brings the layer up to date with new objects, without evaluating them.
    members = [member for world in worlds for member in point_members(world)]
    visible = [member for member in members if member.visible_get(view_layer=view_layer)]
    budget = 1e6 * (settings.point_budget if settings else DEFAULT_BUDGET)
    share = min(1.0, budget / max(1, sum(len(member.data.points) for member in visible)))
    # Points picked by lot clump, so they must grow by more than the area that was taken away.
    growth = (1 + 0.6 * math.sqrt(1 - share)) / math.sqrt(share)
    for collection in worlds:
        if not collection.get(_GROUP):
            collection[_GROUP] = geometry_group("SphericalDreamer Viewport")
        if collection[_GROUP].get(_GROUP) != _VERSION:
            _fill(collection[_GROUP])
        own = getattr(collection, "sphericaldreamer", None)
        values = {kind.name: share * (own is None or own.layers[kind]) for kind in Layer}
        values |= {"Growth": growth, "Look": LOOKS.index(own.look) if own else 0}
        for name, value in values.items():
            socket = collection[_GROUP].nodes[name].outputs[0]
            # Any write re-evaluates every point.
            if not math.isclose(socket.default_value, value, rel_tol=1e-5):
                socket.default_value = value
        for member in point_members(collection):
            _attach(member, collection[_GROUP])


def holders_of(collection: Any, form: str) -> list[Any]:
    """List the objects that hold the parts in one form. In the mesh view those are the lands."""
    return lands_of(collection) if form == "mesh" else objects_of(collection, form)


def shown_form(collection: Any) -> str:
    shown = (form for form in FORMS if any(not m.hide_viewport for m in holders_of(collection, form)))
    return next(shown, "part")


def show_form(collection: Any, form: str) -> None:
    """The parts, the assembled object and the mesh lie on each other, so one of them shows at a time."""
    for other in FORMS:
        for member in with_bodies(holders_of(collection, other)):
            if member.hide_viewport != (other != form):
                member.hide_viewport = member.hide_render = other != form
