"""Render a video through a world."""

# pyright: reportInvalidTypeForm=false

from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty

from ..core.errors import UserError
from ..sphericaldreamer_addon.running import jobs
from ..sphericaldreamer_addon.running.video import VideoJob
from ..sphericaldreamer_addon.scene import cameras
from ..sphericaldreamer_addon.scene.world_links import ROLE, active_world, objects_of, world_of
from .base import has_points, has_world, idle, object_mode
from .export import Save


class RenderVideo(Save):
    """Render your camera or the fly-through to an MP4 file with Cycles. No setting is changed"""

    bl_idname, bl_label, bl_options = "sphericaldreamer.render_video", "Render Video", {"UNDO"}
    needs = (idle, object_mode, has_world, has_points)

    camera: EnumProperty(
        name="Camera",
        description="What the video is seen through",
        items=[
            ("AUTO", "Automatic", "The scene's camera if it is animated, and else the fly-through"),
            ("SCENE", "Scene Camera", "Through the scene's frames and markers, in the scene's proportions"),
            ("FLY", "Fly-through", "Along the whole path"),
        ],
    )
    panoramic: BoolProperty(name="360°", description="An equirectangular video, twice as wide as high")
    width: IntProperty(
        name="Width", description="Of the video", subtype="PIXEL", default=1280, min=32, max=8192
    )
    samples: IntProperty(
        name="Samples", description="For each pixel. Your own lit objects need more", default=8, min=1
    )
    photo_colours: BoolProperty(
        name="Photo Colours", description="Use the Standard view transform, not the scene's", default=True
    )

    def suffix(self) -> str:
        return ".mp4"

    def _is_own_shot(self, scene: Any) -> bool:
        if self.camera == "SCENE" and not scene.camera:
            raise UserError("The scene has no camera.", "Add one, or choose Fly-through.")
        if self.camera != "AUTO" or not scene.camera:
            return self.camera == "SCENE"
        has_cuts = any(marker.camera for marker in scene.timeline_markers)
        return has_cuts or (ROLE not in scene.camera and cameras.moves(scene.camera))

    def run(self, context: Any) -> None:
        if not bpy.app.build_options.codec_ffmpeg:
            raise UserError("This Blender cannot write videos.", "Use a build from blender.org.")
        scene, collection, path = context.scene, active_world(context.scene), self.path()
        if not path.parent.is_dir():
            raise UserError(f"The folder {path.parent} does not exist.", "Choose another.")
        flight = None
        if not self._is_own_shot(scene):
            made = objects_of(collection, "camera")
            flight = made[0] if made else cameras.add_fly_through(scene, collection, world_of(collection))
        options = {name: getattr(self, name) for name in ("panoramic", "width", "samples", "photo_colours")}
        jobs.start(VideoJob(scene, flight, path, **options))
