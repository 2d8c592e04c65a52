"""What the worker's renderer calls in a background Blender: exact colour, depth and coverage."""

import math
from pathlib import Path
from typing import Any

import bpy

from ...core.storage.ply import read_points
from ..scene.nodes import Nodes
from ..scene.point_objects import point_data, point_material
from ..scene.sky import sky_world


def _scene() -> Any:
    return bpy.context.scene


def reset() -> None:
    """Start an empty scene with a camera, which renders emission alone."""
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene = _scene()
    scene.render.engine = "CYCLES"
    scene.render.use_persistent_data = True
    scene.render.use_compositing = False
    scene.cycles.use_denoising = scene.cycles.use_adaptive_sampling = False
    scene.cycles.max_bounces = 0
    if bpy.app.version >= (5, 0):
        scene.render.image_settings.media_type = "MULTI_LAYER_IMAGE"
    scene.render.image_settings.file_format = "OPEN_EXR_MULTILAYER"
    scene.render.image_settings.exr_codec = "NONE"
    scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    scene.collection.objects.link(scene.camera)
    _add_passes(scene.view_layers[0], point_material().node_tree)


def _add_passes(view_layer: Any, tree: Any) -> None:
    # The depth pass ends on each ball's surface; the distance to its centre is the depth that was lifted.
    nodes = Nodes(tree)
    centre = nodes.add("ShaderNodePointInfo").outputs["Position"]
    to_camera = {"vector_type": "POINT", "convert_from": "WORLD", "convert_to": "CAMERA"}
    seen = nodes.add("ShaderNodeVectorTransform", {0: centre}, **to_camera).outputs[0]
    distance = nodes.add("ShaderNodeVectorMath", {0: seen}, operation="LENGTH").outputs["Value"]
    for name, source in (("distance", distance), ("hit", nodes.math("ADD", 1, 0))):
        aov = view_layer.aovs.add()
        aov.name, aov.type = name, "VALUE"
        nodes.add("ShaderNodeOutputAOV", {"Value": source}, aov_name=name)


def add_points(path: str) -> None:
    data = point_data("Points", read_points(Path(path)))
    _scene().collection.objects.link(bpy.data.objects.new("Points", data))


def set_sky(path: str) -> None:
    _scene().world = sky_world("Sky", Path(path))


def aim(camera: Any, position: list[float], yaw: float, pitch: float, fov: float | None) -> None:
    """Give a camera object the pose and lens of a `core.types.Camera`."""
    camera.location = position
    camera.rotation_euler = (math.radians(90 + pitch), 0, math.radians(yaw - 90))
    lens = camera.data
    lens.clip_start, lens.clip_end, lens.sensor_fit = 0.01, 10_000, "HORIZONTAL"
    if fov is None:
        lens.type, lens.panorama_type = "PANO", "EQUIRECTANGULAR"
    else:
        lens.type, lens.angle = "PERSP", math.radians(fov)


def render(path: str, sky: bool, samples: int, width: int, height: int, **pose: Any) -> None:
    scene = _scene()
    aim(scene.camera, **pose)
    scene.render.resolution_x, scene.render.resolution_y = width, height
    scene.render.film_transparent = not sky
    scene.cycles.samples = samples
    scene.cycles.filter_width = 1.5 if samples > 1 else 0.01  # One sample goes through the pixel's centre.
    scene.render.filepath = path
    bpy.ops.render.render(write_still=True)


def bundled_panorama(name: str) -> str:
    """Return the path of a CC0 panorama that ships with Blender."""
    return str(Path(bpy.utils.system_resource("DATAFILES", path="studiolights/world")) / f"{name}.exr")
