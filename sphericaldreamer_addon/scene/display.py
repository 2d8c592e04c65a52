"""What the viewport shows of a world's points. A modifier does it, so renders still get every point."""

import math
from itertools import islice
from operator import itemgetter
from typing import Any, NamedTuple

import bpy
import numpy as np
from mathutils import Vector

from ...core.types import Array, Layer
from ...core.viewing.budget import Focus, Viewer, focus_for
from .nodes import Nodes, geometry_group
from .objects.bodies import lands_of, with_bodies
from .objects.moved_points import PLACEMENTS
from .point_objects import COLOUR, LAYER, attribute_values, point_material
from .world_links import REVISION, objects_of, worlds_in

DEPTH = "depth"  # A point attribute: metres from where the point's panorama was taken.
LOOK = "look"  # Another, in the viewport alone: the index of its look, for which photographs give way.
DEFAULT_BUDGET = 2.0  # Million points
LOOKS = ("COLOUR", "DEPTH", "MASK")
FORMS = ("part", "assembled", "mesh")
FARTHEST = 100.0  # m, at the end of the depth colours
SAMPLE = 2000  # Points of each object, by which the budget is shared.
STALE = 0.15  # Of an object's drawn points that must be others before it is worth drawing anew.
_GROUP = "sphericaldreamer_display"  # On each object's node group: its version.
_VERSION = 3  # Earlier ones were shared by a world's objects, and knew no viewer.
_SETTINGS = ("Eye X", "Eye Y", "Eye Z", "Forward X", "Forward Y", "Forward Z", "Cone", "Least", "Size")
_CHOICES = ("Look", *(kind.name for kind in Layer))
_DEPTH_COLOURS = ((1, 0.9, 0.3, 1), (0.9, 0.15, 0.03, 1), (0.25, 0.01, 0.25, 1), (0.005, 0.005, 0.05, 1))

_samples: dict[int, tuple[object, Array, Array]] = {}  # By session_uid: a stamp, positions and radii.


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


def _share(nodes: Nodes) -> Any:
    """Compute `Focus.shares` of `Viewer.sizes`."""
    *axes, cone, least, size = map(nodes.setting, _SETTINGS)
    eye, forward = (
        nodes.add("ShaderNodeCombineXYZ", dict(enumerate(xyz))).outputs[0] for xyz in (axes[:3], axes[3:])
    )

    def vectors(operation: str, *operands: Any) -> Any:
        return nodes.add("ShaderNodeVectorMath", dict(enumerate(operands)), operation=operation).outputs

    ray = vectors("SUBTRACT", nodes.geometry("InputPosition"), eye)[0]
    metres = vectors("LENGTH", ray)[1]
    is_seen = nodes.math(
        "GREATER_THAN", vectors("DOT_PRODUCT", ray, forward)[1], nodes.math("MULTIPLY", cone, metres)
    )
    ratio = nodes.math("DIVIDE", nodes.attribute("radius"), nodes.math("MULTIPLY", metres, size))
    share = nodes.math("MULTIPLY", nodes.math("MULTIPLY", ratio, ratio), is_seen)
    return nodes.math("MINIMUM", nodes.math("MAXIMUM", share, least), 1)


def _new_group() -> Any:
    group = geometry_group("SphericalDreamer Viewport")
    group[_GROUP] = _VERSION
    nodes = Nodes(group)
    points, layer = nodes.add("NodeGroupInput").outputs[0], nodes.attribute(LAYER)
    (look, *layers), share = map(nodes.setting, _CHOICES), _share(nodes)
    is_shown: Any = 0
    for kind, switch in zip(Layer, layers, strict=True):
        is_shown = nodes.math("MULTIPLY_ADD", nodes.math("COMPARE", layer, kind, 0), switch, is_shown)
    lot = nodes.add("FunctionNodeRandomValue", {"Max": 0.999}).outputs["Value"]
    drawn = nodes.math("LESS_THAN", lot, nodes.math("MULTIPLY", share, is_shown))
    points = nodes.geometry("SeparateGeometry", {0: points, "Selection": drawn})
    # Points picked by lot clump, so they must grow by more than the area that was taken away.
    clumping = nodes.math("MULTIPLY_ADD", nodes.math("SQRT", nodes.math("SUBTRACT", 1, share)), 0.6, 1)
    growth = nodes.math("DIVIDE", clumping, nodes.math("SQRT", share))
    radius = nodes.math("MULTIPLY", nodes.attribute("radius"), growth)
    points = nodes.geometry("SetPointRadius", {0: points, "Radius": radius})
    stored = {0: points, "Name": COLOUR, "Value": _colour(nodes, layer, look)}
    points = nodes.geometry("StoreNamedAttribute", stored, data_type="FLOAT_COLOR")
    points = nodes.geometry("StoreNamedAttribute", {0: points, "Name": LOOK, "Value": look})
    # Blender drops a point cloud's materials along with any of its points.
    points = nodes.geometry("SetMaterial", {0: points, "Material": point_material()})
    nodes.add("NodeGroupOutput", {0: points})
    return group


def _modifier(member: Any) -> Any:
    return next((m for m in member.modifiers if _GROUP in (getattr(m, "node_group", None) or {})), None)


def _attach(member: Any, taken: set[Any]) -> bool:
    """Each has a group of its own, so that one can change without the rest. Return whether that is new."""
    if not (modifier := _modifier(member)):
        modifier = member.modifiers.new("Viewport Points", "NODES")
        modifier.show_render = modifier.show_in_editmode = False
    group = modifier.node_group
    if is_new := not group or group[_GROUP] != _VERSION or group in taken:
        modifier.node_group = _new_group()
    taken.add(modifier.node_group)
    return is_new


def is_users_modifier(modifier: Any) -> bool:
    group = getattr(modifier, "node_group", None) or {}
    return _GROUP not in group and PLACEMENTS not in group


def point_members(collection: Any) -> list[Any]:
    return [member for member in objects_of(collection, "part", "assembled") if member.type == "POINTCLOUD"]


def _sample(member: Any) -> tuple[Array, Array]:
    data = member.data
    stamp = len(data.points), member.get(REVISION)
    if _samples.get(data.session_uid, (None,))[0] != stamp:
        which = np.random.default_rng(0).integers(len(data.points), size=SAMPLE)
        positions = attribute_values(data, "position", "vector", 3)[which]
        has_radii = "radius" in data.attributes
        radii = attribute_values(data, "radius", "value", 1)[which, 0] if has_radii else np.zeros(SAMPLE)
        _samples[data.session_uid] = stamp, positions, radii
    return _samples[data.session_uid][1:]


def _seen_from(member: Any, viewer: Viewer) -> Viewer:
    """Return the viewer in the object's own axes."""
    inward = member.matrix_world.inverted_safe()
    forward = (inward.to_3x3() @ Vector(viewer.forward)).normalized()
    return Viewer((inward @ Vector(viewer.eye))[:], forward[:], viewer.cone)


class _Wanted(NamedTuple):
    """What an object should draw."""

    member: Any
    viewer: Viewer
    focus: Focus
    choices: tuple[int, ...]

    def sockets(self) -> list[Any]:
        nodes = _modifier(self.member).node_group.nodes
        return [nodes[name].outputs[0] for name in (*_SETTINGS, *_CHOICES)]

    def staleness(self) -> float:
        """Return by what share of its points the object as it is drawn differs from this."""
        now = (socket.default_value for socket in self.sockets())
        was = Viewer(tuple(islice(now, 3)), tuple(islice(now, 3)), next(now))
        focus, choices, sample = Focus(next(now), next(now)), tuple(now), _sample(self.member)
        if choices != self.choices or (focus.least < 1) != (self.focus.least < 1):
            return math.inf
        old, new = focus.shares(was.sizes(*sample)), self.focus.shares(self.viewer.sizes(*sample))
        return float(np.abs(new - old).sum() / new.sum())

    def write(self) -> None:
        """Any write makes Blender go through all of the object's points."""
        values = (*self.viewer.eye, *self.viewer.forward, self.viewer.cone, *self.focus, *self.choices)
        for socket, value in zip(self.sockets(), values, strict=True):
            socket.default_value = value


def _own_worlds(scene: Any) -> list[Any]:
    return [collection for collection in worlds_in(scene) if not collection.library]


def _wanted(scene: Any, viewer: Viewer) -> list[_Wanted]:
    """Share the scene's point budget among the visible points of all its worlds."""
    settings = getattr(scene, "sphericaldreamer", None)  # Not there while the add-on is not registered.
    view_layer = bpy.context.view_layer if scene == bpy.context.scene else scene.view_layers[0]
    view_layer.objects.keys()  # Brings the layer up to date with new objects, without evaluating them.
    members = {}
    for collection in _own_worlds(scene):
        own = getattr(collection, "sphericaldreamer", None)
        choices = (LOOKS.index(own.look), *own.layers) if own else (0, *[1] * len(Layer))
        for member in point_members(collection):
            is_ready = (modifier := _modifier(member)) and modifier.node_group[_GROUP] == _VERSION
            if is_ready and len(member.data.points):
                members[member] = _seen_from(member, viewer), choices
    visible = [member for member in members if member.visible_get(view_layer=view_layer)]
    focus = focus_for(
        [members[member][0].sizes(*_sample(member)) for member in visible],
        [len(member.data.points) for member in visible],
        1e6 * (settings.point_budget if settings else DEFAULT_BUDGET),
    )
    return [_Wanted(member, seen, focus, choices) for member, (seen, choices) in members.items()]


def update(scene: Any) -> None:
    """Give all points their modifier. In a window, `refocus` then brings the older ones up to date."""
    taken: set[Any] = set()
    members = [member for collection in _own_worlds(scene) for member in point_members(collection)]
    new = [member for member in members if _attach(member, taken)]
    for collection in _own_worlds(scene):
        collection.pop(_GROUP, None)
    for wanted in _wanted(scene, viewer_of(scene)):
        if wanted.member in new or (bpy.app.background and wanted.staleness() > 0.01):
            wanted.write()
    scene.update_tag()


def refocus(scene: Any, viewer: Viewer) -> bool:
    """Draw anew the one object that needs it most: all at once would hold the window. False if none does."""
    shown = (wanted for wanted in _wanted(scene, viewer) if wanted.member.visible_get())
    staleness, wanted = max(((one.staleness(), one) for one in shown), key=itemgetter(0), default=(0, None))
    if wanted and staleness > STALE:
        wanted.write()
    return staleness > STALE


def viewer_of(scene: Any) -> Viewer:
    """Find the scene's largest viewport. A plan, or a playing animation, has no one place to look from."""
    windows = [] if bpy.app.background else bpy.context.window_manager.windows
    screens = (window.screen for window in windows if window.scene == scene)
    areas = [a for s in screens if not s.is_animation_playing for a in s.areas if a.type == "VIEW_3D"]
    view = max(areas, key=lambda area: area.width * area.height).spaces[0].region_3d if areas else None
    if not (view and view.is_perspective):
        return Viewer()
    placement, lens = view.view_matrix.inverted_safe(), view.window_matrix
    corner = math.atan(math.hypot(*((1 + abs(lens[k][2])) / lens[k][k] for k in range(2))))
    return Viewer(placement.translation[:], (-placement.col[2].xyz)[:], math.cos(corner))


def forget() -> None:
    """Call it when another file is opened."""
    _samples.clear()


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
