"""What a visitor to the web page is told and shown: names, start views and labels."""

# pyright: reportInvalidTypeForm=false

import math
from typing import Any

from bpy.props import BoolProperty, IntProperty, StringProperty
from mathutils import Vector

from ..core.spec import Label
from ..core.storage.changes.words import world_from_photograph
from ..sphericaldreamer_addon.running import jobs
from ..sphericaldreamer_addon.running.worker import WorkerJob
from ..sphericaldreamer_addon.scene import cameras
from ..sphericaldreamer_addon.scene.members import root_of
from ..sphericaldreamer_addon.scene.stops.labels import add_label
from ..sphericaldreamer_addon.scene.world_links import active_world
from .base import WORKER, Action, Dialog, hidden, in_viewport, is_complete, object_mode
from .iterate import can_change, stop_in, world_in


def _describe(context: Any, title: str, index: int, *options: str) -> None:
    job = WorkerJob(title, context.scene)
    job.tells_of_its_end = False
    job.run("describe", world_in(context).folder, f"--sphere={index}", *options)
    jobs.start(job)


class Rename(Dialog):
    """Name this stop, here and in the web page"""

    bl_idname, bl_label, bl_property = "sphericaldreamer.rename", "Rename", "text"
    needs = (*WORKER, can_change)

    index: hidden(IntProperty, "Sphere", "Counted from 0")
    text: StringProperty(name="Name", description="Empty takes its name away", options={"SKIP_SAVE"})

    def invoke(self, context: Any, event: Any) -> set[str]:
        self.text = stop_in(context, self.index).name
        return super().invoke(context, event)

    def run(self, context: Any) -> None:
        _describe(context, self.bl_label, self.index, f"--name={self.text}")


class UseView(Action):
    """Let a visitor who comes to this stop look the way that the viewport does now"""

    bl_idname, bl_label = "sphericaldreamer.use_view", "Start with This View"
    needs = (*WORKER, in_viewport, is_complete)

    index: hidden(IntProperty, "Sphere", "Counted from 0")
    forget: hidden(BoolProperty, "Forget", "Let the page choose the stop's best view again")

    @classmethod
    def description(cls, _: Any, properties: Any) -> str:
        return "Forget this stop's start view, so that the page chooses one" if properties.forget else ""

    def run(self, context: Any) -> None:
        stop_in(context, self.index)
        if self.forget:
            return _describe(context, self.bl_label, self.index, "--best-view")
        collection, world, space = active_world(context.scene), world_in(context), context.area.spaces[0]
        is_filmed = space.region_3d.view_perspective == "CAMERA" and space.camera
        turn = space.camera.matrix_world if is_filmed else space.region_3d.view_rotation.to_matrix().to_4x4()
        yaw, pitch = cameras.facing_of(collection, turn)
        left = math.remainder(yaw - world_from_photograph(world, self.index).yaw, 360)
        cameras.look_from(space, collection, world, self.index, (yaw, pitch))  # As the visitor will see it.
        return _describe(context, self.bl_label, self.index, "--view", f"{left:.1f}", f"{pitch:.1f}")


class AddLabel(Dialog):
    """Add text for the web page at the 3D cursor. Move it with G, retype it with Tab, delete it with X"""

    bl_idname, bl_label, bl_options = "sphericaldreamer.add_label", "Add Label", {"UNDO"}
    bl_property, needs = "text", (object_mode, is_complete)

    text: StringProperty(name="Text", description="What the label says", options={"SKIP_SAVE"})

    def run(self, context: Any) -> None:
        collection, place = active_world(context.scene), context.scene.cursor.location
        inward = root_of(collection).matrix_world.inverted_safe()
        eye = Vector(world_in(context).stations[0])
        if not in_viewport(context):
            view = context.area.spaces[0].region_3d
            eye = inward @ view.view_matrix.inverted().translation
            place = place if place.length else view.view_location  # A cursor that was never set is underfoot.
        label = Label(self.text, tuple(inward @ place))
        for other in context.selected_objects:
            other.select_set(False)
        context.view_layer.objects.active = add_label(collection, label.text, inward @ place, eye)
        context.view_layer.objects.active.select_set(True)
