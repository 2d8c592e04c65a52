"""Blender's own panoramas, and its cameras posed as the worker's."""

import math
from pathlib import Path
from typing import Any

import bpy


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


def bundled_panorama(name: str) -> str:
    """Return the path of a CC0 panorama that ships with Blender."""
    return str(Path(bpy.utils.system_resource("DATAFILES", path="studiolights/world")) / f"{name}.exr")
