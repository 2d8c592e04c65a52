"""Move through a world, and put things in it."""

# pyright: reportInvalidTypeForm=false

from functools import partial
from typing import Any

import bpy
import numpy as np
from bpy.props import FloatProperty, IntProperty

from ..core.geometry.projection import lengths
from ..core.route.glide import SPEED
from ..core.route.tour import Tour
from ..core.storage.changes.words import start_view
from ..sphericaldreamer_addon.scene import cameras, floor
from ..sphericaldreamer_addon.scene.members import remove_members, root_of
from ..sphericaldreamer_addon.scene.world_links import ROLE, active_world, objects_of, world_of
from .base import Action, has_points, has_world, hidden, in_viewport, is_complete, object_mode

NEAR_PATH = 3.0  # m. A walk starts at the view if that is this near the path, and else at the first station.
WATCH = 0.25  # Seconds between looks at a walk.


def _eye(space: Any) -> Any:
    return space.region_3d.view_matrix.inverted().translation


def _while_walking(window: Any, space: Any, session_uid: int) -> float | None:
    """Lay the floor ahead, and take the net away at the end."""
    collection = next((each for each in bpy.data.collections if each.session_uid == session_uid), None)
    if not collection:
        return None
    if window in list(bpy.context.window_manager.windows) and any(
        operator.bl_idname == "VIEW3D_OT_walk" for operator in window.modal_operators
    ):
        floor.floor_of(collection, world_of(collection), _eye(space))
        return WATCH
    remove_members(objects_of(collection, "net"))
    return None


class Jump(Action):
    """Look from this station: at its start view, or else along the path"""

    bl_idname, bl_label = "sphericaldreamer.jump", "Jump to Station"
    needs = (in_viewport, has_world)

    index: hidden(IntProperty, "Station", "Counted from 0", min=0)

    def run(self, context: Any) -> None:
        collection = active_world(context.scene)
        world = world_of(collection)
        stop = min(self.index, len(world.spec.stops) - 1)
        cameras.look_from(context.area.spaces[0], collection, world, stop, start_view(world, stop))


class StartWalking(Action):
    """Walk at eye height: W, A, S and D move, the mouse looks, a click stops"""

    bl_idname, bl_label = "sphericaldreamer.walk", "Walk"
    needs = (in_viewport, object_mode, is_complete)

    def run(self, context: Any) -> None:
        collection, space = active_world(context.scene), context.area.spaces[0]
        world, placement = world_of(collection), root_of(collection).matrix_world
        eye = placement.inverted() @ _eye(space)
        from_path = lengths(Tour.of(world.graph).line - np.array(eye)).min()
        # In a camera view, walking would move the camera.
        if space.region_3d.view_perspective != "PERSP" or from_path > NEAR_PATH:
            cameras.look_from(space, collection, world, 0)
        space.region_3d.update()
        floor.spread_net(collection, floor.floor_of(collection, world, _eye(space)))
        bpy.app.timers.register(
            partial(_while_walking, context.window, space, collection.session_uid), first_interval=WATCH
        )
        # Blender reads these two when a walk starts, so the user's own values can go straight back.
        walk, changed = context.preferences.inputs.walk_navigation, context.preferences.is_dirty
        own = walk.use_gravity, walk.view_height
        walk.use_gravity, walk.view_height = True, world.spec.eye_height * placement.median_scale
        try:
            view = next(region for region in context.area.regions if region.type == "WINDOW")
            with context.temp_override(region=view):
                bpy.ops.view3d.walk("INVOKE_DEFAULT")
        finally:
            walk.use_gravity, walk.view_height = own
            context.preferences.is_dirty = changed


class FlyThrough(Action):
    """Make the scene's camera one that travels along the path. Space plays it"""

    bl_idname, bl_label, bl_options = "sphericaldreamer.fly_through", "Fly-through", {"REGISTER", "UNDO"}
    needs = (object_mode, has_world, has_points)

    speed: FloatProperty(
        name="Speed",
        description="Along the path",
        unit="VELOCITY",
        default=SPEED,
        min=0.1,
        soft_max=10,
    )

    def run(self, context: Any) -> None:
        collection = active_world(context.scene)
        cameras.fly_through(context.scene, collection, world_of(collection), self.speed)
        if not in_viewport(context):
            context.area.spaces[0].region_3d.view_perspective = "CAMERA"


def _own_objects(context: Any) -> list[Any]:
    """A child moves with its parent."""
    selected = [item for item in context.selected_objects if ROLE not in item]
    return [item for item in selected if item.parent not in selected]


class DropToGround(Action):
    """Stand the selected objects on the world's ground"""

    bl_idname, bl_label, bl_options = "sphericaldreamer.drop_to_ground", "Drop to Ground", {"UNDO"}
    needs = (
        object_mode,
        is_complete,
        lambda context: None if _own_objects(context) else "Select an object of your own",
    )

    def run(self, context: Any) -> None:
        collection = active_world(context.scene)
        for item in _own_objects(context):
            surface = floor.floor_of(collection, world_of(collection), item.matrix_world.translation)
            floor.drop(item, surface, context.evaluated_depsgraph_get())
