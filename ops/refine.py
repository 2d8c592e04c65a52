"""Refine a world, and switch or discard the layer that this makes."""

# pyright: reportInvalidTypeForm=false

from typing import Any

from bpy.props import BoolProperty, FloatProperty

from ..core.errors import UserError
from ..core.spec import DEFAULT_REACH, REACH_RANGE
from ..core.storage.atomic import write_json
from ..sphericaldreamer_addon.running import jobs
from ..sphericaldreamer_addon.running.worker import WorldJob
from ..sphericaldreamer_addon.scene.cameras import scene_camera_poses
from ..sphericaldreamer_addon.scene.world_links import active_world, folder_of
from .base import WORKER, Action, Dialog, has_world, hidden, is_complete


def _job(context: Any, title: str) -> WorldJob:
    return WorldJob(title, context.scene, folder_of(active_world(context.scene)))


def _start(job: WorldJob, *options: object) -> None:
    job.build("refine", job.folder, *options)
    jobs.start(job)


class Refine(Dialog):
    """Build the land that the camera needs. The result is a layer that can be switched off"""

    bl_idname, bl_label = "sphericaldreamer.refine", "Refine"
    needs = (*WORKER, is_complete)

    beside_path: BoolProperty(
        name="Beside the Path", description="Refine for a walk on and off the path", default=True
    )
    reach: FloatProperty(
        name="Reach",
        description="How far the camera will leave the path",
        unit="LENGTH",
        default=DEFAULT_REACH,
        min=REACH_RANGE[0],
        max=REACH_RANGE[1],
    )
    use_camera: BoolProperty(name="Scene Camera", description="Refine along the scene camera's animation")

    def draw(self, context: Any) -> None:
        self.layout.prop(self, "beside_path")
        row = self.layout.row()
        row.active = self.beside_path
        row.prop(self, "reach")
        self.layout.prop(self, "use_camera")

    def run(self, context: Any) -> None:
        if self.use_camera and not context.scene.camera:
            raise UserError("The scene has no camera.", "Add one, or turn off Scene Camera.")
        if not (self.beside_path or self.use_camera):
            raise UserError("There is no camera to refine for.", "Turn on Beside the Path or Scene Camera.")
        job = _job(context, self.bl_label)
        options = [f"--reach={self.reach:.2f}" if self.beside_path else "--trajectory=none"]
        if self.use_camera:
            write_json(
                job.scratch / "camera.json", scene_camera_poses(context.scene, active_world(context.scene))
            )
            options.append(f"--camera={job.scratch / 'camera.json'}")
        _start(job, *options)


class ShowRefinement(Action):
    """Switch between the refined world and the world as generated, in the scene and in exports"""

    bl_idname, bl_label = "sphericaldreamer.show_refinement", "Show Refinement"
    needs = (*WORKER, has_world)

    show: hidden(BoolProperty, "Show", "Use the refined layer")

    def run(self, context: Any) -> None:
        _start(_job(context, self.bl_label), "--on" if self.show else "--off")


class DiscardRefinement(Action):
    """Delete the refined layer from the world's folder. The world as generated stays"""

    bl_idname, bl_label = "sphericaldreamer.discard_refinement", "Discard Refinement"
    needs = (*WORKER, has_world)

    def invoke(self, context: Any, event: Any) -> set[str]:
        return context.window_manager.invoke_confirm(self, event, confirm_text="Discard")

    def run(self, context: Any) -> None:
        _start(_job(context, self.bl_label), "--discard")
