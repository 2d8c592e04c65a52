"""Make objects of what is clicked on, and put changed ones back."""

# pyright: reportInvalidTypeForm=false

from typing import Any

import numpy as np
from bpy.props import BoolProperty, FloatVectorProperty
from bpy_extras import view3d_utils

from ..core.errors import UserError
from ..sphericaldreamer_addon.running import exports, jobs
from ..sphericaldreamer_addon.running.worker import WorldJob
from ..sphericaldreamer_addon.scene import display
from ..sphericaldreamer_addon.scene.members import root_of
from ..sphericaldreamer_addon.scene.objects import bodies, tracking
from ..sphericaldreamer_addon.scene.world_links import active_world, collection_for, world_of
from .base import WORKER, Action, has_points, hidden, in_viewport, is_complete


def _has_objects(context: Any) -> str | None:
    is_old = world_of(active_world(context.scene)).is_outdated
    return "An earlier version made this world. Press Use Edited Files to rebuild it" if is_old else None


class ObjectsJob(WorldJob):
    """A world that was shown as a mesh is so again afterwards."""

    def __init__(self, title: str, scene: Any, *arguments: object) -> None:
        collection = active_world(scene)
        tracking.store(collection, world := world_of(collection))
        super().__init__(title, scene, world.folder)
        self._was_mesh, self._succeeded = display.shown_form(collection) == "mesh", False
        self.build("objects", world.folder, *arguments)

    def on_success(self) -> None:
        self._succeeded = True

    def on_end(self) -> None:
        super().on_end()
        collection = collection_for(self.scene, self.folder)
        if self._succeeded and self._was_mesh and collection and not exports.has_mesh(collection):
            jobs.start(exports.MeshJob(self.scene, collection, jobs.status.notes))


class PickObject(Action):
    """Click on a thing that is still part of the land"""

    bl_idname, bl_label = "sphericaldreamer.pick_object", "Make Object"
    needs = (*WORKER, is_complete, has_points, _has_objects)

    remove: hidden(BoolProperty, "Remove", "Delete the thing, and leave sound ground")
    origin: hidden(FloatVectorProperty, "From", "Where the click is seen from, in the scene")
    direction: hidden(FloatVectorProperty, "Along", "Which way it goes from there")

    @classmethod
    def description(cls, _: Any, properties: Any) -> str:
        if properties.remove:
            return "Click on a thing to take it out of the world. Sound ground lies where it stood"
        return "Click on a thing that is still part of the land, to make an object that can be moved"

    def invoke(self, context: Any, event: Any) -> set[str]:
        if reason := in_viewport(context):
            self.report({"ERROR"}, reason)
            return {"CANCELLED"}
        context.window.cursor_modal_set("EYEDROPPER")
        context.workspace.status_text_set("Click on the middle of a thing. Right click or Esc cancels")
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> set[str]:
        if event.value != "PRESS" or event.type not in ("LEFTMOUSE", "RIGHTMOUSE", "ESC"):
            return {"PASS_THROUGH"}
        self.cancel(context)
        under = [
            region
            for region in context.area.regions
            if 0 <= event.mouse_x - region.x < region.width and 0 <= event.mouse_y - region.y < region.height
        ]
        view = next((region for region in under if region.type == "WINDOW"), None)
        on_panel = any(region.type == "UI" for region in under)
        if event.type != "LEFTMOUSE" or not view or on_panel or self.obstacle(context):
            return {"CANCELLED"}
        place = view, view.data, (event.mouse_x - view.x, event.mouse_y - view.y)
        self.origin = view3d_utils.region_2d_to_origin_3d(*place)
        self.direction = view3d_utils.region_2d_to_vector_3d(*place)
        return self.execute(context)

    def cancel(self, context: Any) -> None:
        context.window.cursor_modal_restore()
        context.workspace.status_text_set(None)

    def run(self, context: Any) -> None:
        collection = active_world(context.scene)
        if not (shown := exports.shown_parts(collection, world_of(collection))):
            raise UserError("No sphere or join of this world is visible.", "Show the one that you mean.")
        inward = bodies.matrix_in(None, root_of(collection))
        ray = np.concatenate([(inward @ (*self.origin, 1))[:3], inward[:3, :3] @ self.direction]).tolist()
        options = ["--ray", *map(repr, ray), "--parts", *shown, *["--remove"] * self.remove]
        jobs.start(ObjectsJob("Remove" if self.remove else self.bl_label, context.scene, *options))
