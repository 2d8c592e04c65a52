"""What the worker's renderer calls in a background Blender: exact colour, depth and coverage."""

import math
from pathlib import Path
from typing import Any

import bpy

from ...core.storage.ply import read_points
from ..scene.point_objects import point_data, point_material
from ..scene.sky import sky_world


def _scene() -> Any:
    return bpy.context.scene


def reset() -> None:
    """An empty scene with a camera, which renders emission alone."""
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
    centre, to_camera = tree.nodes.new("ShaderNodePointInfo"), tree.nodes.new("ShaderNodeVectorTransform")
    to_camera.vector_type, to_camera.convert_from, to_camera.convert_to = "POINT", "WORLD", "CAMERA"
    length = tree.nodes.new("ShaderNodeVectorMath")
    length.operation = "LENGTH"
    one = tree.nodes.new("ShaderNodeValue")
    one.outputs[0].default_value = 1.0
    tree.links.new(centre.outputs["Position"], to_camera.inputs[0])
    tree.links.new(to_camera.outputs[0], length.inputs[0])
    for name, source in (("distance", length.outputs["Value"]), ("hit", one.outputs[0])):
        aov = view_layer.aovs.add()
        aov.name, aov.type = name, "VALUE"
        output = tree.nodes.new("ShaderNodeOutputAOV")
        output.aov_name = name
        tree.links.new(source, output.inputs["Value"])


def add_points(path: str) -> None:
    _scene().collection.objects.link(
        bpy.data.objects.new("Points", point_data("Points", read_points(Path(path))))
    )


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
    """The path of a CC0 panorama that ships with Blender."""
    return str(Path(bpy.utils.system_resource("DATAFILES", path="studiolights/world")) / f"{name}.exr")
