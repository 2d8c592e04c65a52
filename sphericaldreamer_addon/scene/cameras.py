"""Views from the stations, and the fly-through camera."""

import math
from typing import Any

import bpy
import numpy as np
from mathutils import Euler, Vector

from ...core.route.line import STEP
from ...core.storage.world import World
from ...core.types import Array
from .members import add_member, remove_members, root_of
from .world_links import objects_of

WALKING_SPEED = 1.4  # m/s
LENS = 20.0  # mm: 84° across. A longer lens shows single points.
VIEW_LENS = 36.0  # mm: the viewport's sensor is 72 mm wide, so this is 90° across.
CLIP_END = 2000.0  # m: past the farthest land, seen from either end of a long walk.
PIVOT_DISTANCE = 2.0  # m ahead of the eye, about which the viewport orbits
TURN_LENGTH = 4.0  # m over which the camera eases round a corner
MAX_CAMERA_SAMPLES = 1000  # Frames. Blender waits while each is evaluated.
LOOK_ROUND_SECONDS = 12.0  # A world of one sphere has no path, so the camera turns on the spot.


def look_from(space: Any, collection: Any, world: World, station: int) -> None:
    """Put a 3D viewport's eye at a station, looking along the path."""
    bpy.context.view_layer.update()
    placement, route = root_of(collection).matrix_world, world.route
    facing = Euler((math.radians(82), 0, math.radians(route.yaw(station) - 90))).to_quaternion()
    view = space.region_3d
    view.view_perspective, view.view_distance = "PERSP", PIVOT_DISTANCE
    view.view_rotation = placement.to_quaternion() @ facing
    view.view_location = placement @ Vector(route.stations[station]) + view.view_rotation @ Vector(
        (0, 0, -PIVOT_DISTANCE)
    )
    space.lens, space.clip_end = min(space.lens, VIEW_LENS), max(space.clip_end, CLIP_END)
    space.shading.use_scene_world = True
    overlay = space.overlay  # The grid lies where the ground does, and would flicker through it.
    overlay.show_floor = overlay.show_axis_x = overlay.show_axis_y = overlay.show_relationship_lines = False


def _flight(world: World, speed: float) -> tuple[Array, Array, float]:
    """Positions and yaws in radians, evenly spaced in time, and the seconds that they take."""
    route = world.route
    if len(route.line) == 1:
        return np.repeat(route.line, 13, axis=0), np.linspace(0, 2 * np.pi, 13), LOOK_ROUND_SECONDS
    walked = route.walked

    def at(metres: Array) -> Array:
        return np.column_stack([np.interp(metres, walked, axis) for axis in route.line.T])

    even = np.linspace(0, walked[-1], math.ceil(walked[-1] / STEP) + 1)
    ahead = at(even + TURN_LENGTH / 2) - at(even - TURN_LENGTH / 2)
    return at(even), np.unwrap(np.arctan2(ahead[:, 1], ahead[:, 0])), walked[-1] / speed


def fly_through(scene: Any, collection: Any, world: World, speed: float = WALKING_SPEED) -> Any:
    """Replace the world's camera by one that walks the path, and make it the scene's."""
    remove_members(objects_of(collection, "camera"))
    camera = add_member(collection, "camera", "Fly-through", bpy.data.cameras.new("Fly-through"))
    camera.data.lens, camera.data.clip_start, camera.data.display_size = LENS, 0.05, 0.2
    camera.data.clip_end = CLIP_END
    positions, yaws, seconds = _flight(world, speed)
    last = scene.frame_start + max(1, round(seconds * scene.render.fps / scene.render.fps_base))
    frames = np.linspace(scene.frame_start, last, len(positions))
    camera.rotation_euler.x = math.pi / 2
    camera.keyframe_insert("location", frame=scene.frame_start)
    action = camera.animation_data.action
    tracks = [("location", axis, positions[:, axis]) for axis in range(3)]
    for path, axis, values in [*tracks, ("rotation_euler", 2, yaws - math.pi / 2)]:
        curve = action.fcurve_ensure_for_datablock(camera, path, index=axis)
        curve.keyframe_points.clear()
        curve.keyframe_points.add(len(frames))
        curve.keyframe_points.foreach_set("co", np.column_stack([frames, values]).ravel())
        curve.update()
    scene.camera, scene.frame_end = camera, max(scene.frame_end, last)
    scene.frame_set(scene.frame_current)
    return camera


def scene_camera_poses(scene: Any, collection: Any) -> list[dict[str, Any]]:
    """The scene's camera through its frame range, in the world's own axes, as `refine --camera` reads it."""
    count = min(scene.frame_end - scene.frame_start + 1, MAX_CAMERA_SAMPLES)
    current, poses = (scene.frame_current, scene.frame_subframe), []
    try:
        for frame in np.linspace(scene.frame_start, scene.frame_end, count).round().astype(int).tolist():
            scene.frame_set(frame)  # Markers may change the camera too.
            matrix = root_of(collection).matrix_world.inverted_safe() @ scene.camera.matrix_world
            x, y, z = -matrix.col[2].xyz
            yaw, pitch = math.degrees(math.atan2(y, x)), math.degrees(math.atan2(z, math.hypot(x, y)))
            poses.append({"position": list(matrix.translation), "yaw": yaw, "pitch": pitch})
    finally:
        scene.frame_set(current[0], subframe=current[1])
    return poses
