"""Views from the stations, and the fly-through camera."""

import hashlib
import math
from collections.abc import Iterable, Iterator
from typing import Any

import bpy
import numpy as np
from mathutils import Euler, Vector

from ...core.route.glide import SPEED, fly
from ...core.route.tour import Tour
from ...core.storage.world import World
from ...core.types import Array
from .members import add_member, remove_members, root_of
from .world_links import ROLE, objects_of

LENS = 20.0  # mm: 84° across. A longer lens shows single points.
VIEW_LENS = 36.0  # mm: the viewport's sensor is 72 mm wide, so this is 90° across.
CLIP_END = 2000.0  # m: past the farthest land, seen from either end of a long world.
PIVOT_DISTANCE = 2.0  # m ahead of the eye, about which the viewport orbits
MAX_CAMERA_SAMPLES = 1000  # Frames. Blender waits while each is evaluated.
_FLIGHT = "sphericaldreamer_flight"  # On the fly-through: its speed, frames, tour and keys as made.


def facing_of(collection: Any, scene_from_camera: Any) -> tuple[float, float]:
    """Return the yaw and pitch in a world, in degrees, of something that looks along its -Z."""
    x, y, z = -(root_of(collection).matrix_world.inverted_safe() @ scene_from_camera).col[2].xyz
    return math.degrees(math.atan2(y, x)), math.degrees(math.atan2(z, math.hypot(x, y)))


def look_from(
    space: Any, collection: Any, world: World, station: int, toward: tuple[float, float] | None = None
) -> None:
    """Put a 3D viewport's eye at a station. Unless told a yaw and a pitch, it looks along the path."""
    bpy.context.view_layer.update()
    placement = root_of(collection).matrix_world
    yaw, pitch = toward or (world.graph.forward(station), -8)
    facing = Euler((math.radians(90 + pitch), 0, math.radians(yaw - 90))).to_quaternion()
    view = space.region_3d
    view.view_perspective, view.view_distance = "PERSP", PIVOT_DISTANCE
    view.view_rotation = placement.to_quaternion() @ facing
    ahead = view.view_rotation @ Vector((0, 0, -PIVOT_DISTANCE))
    view.view_location = placement @ Vector(world.stations[station]) + ahead
    space.lens, space.clip_end = min(space.lens, VIEW_LENS), max(space.clip_end, CLIP_END)
    space.shading.use_scene_world = space.shading.use_scene_lights = True
    overlay = space.overlay  # The grid lies where the ground does, and would flicker through it.
    overlay.show_floor = overlay.show_axis_x = overlay.show_axis_y = overlay.show_relationship_lines = False


def _digest(values: Array) -> str:
    return hashlib.sha256(values.tobytes()).hexdigest()


def _keys(camera: Any) -> str:
    """Hash all that is keyed on the camera's object."""
    animation, values = camera.animation_data, [np.empty(0, np.float32)]
    for layer in animation.action.layers if animation and animation.action else ():
        bag = layer.strips[0].channelbag(animation.action_slot) if animation.action_slot else None
        for curve in bag.fcurves if bag else ():
            values.append(np.empty(2 * len(curve.keyframe_points), np.float32))
            curve.keyframe_points.foreach_get("co", values[-1])
    return _digest(np.concatenate(values))


def is_changed(camera: Any) -> bool:
    """Tell whether the fly-through's keys are the user's. Its lens and its tilt are theirs in any case."""
    return _FLIGHT not in camera or camera[_FLIGHT]["keys"] != _keys(camera)


def moves(item: Any) -> bool:
    animation = item.animation_data
    is_keyed = animation and (animation.action or animation.drivers or animation.nla_tracks)
    return bool(is_keyed or item.constraints or (item.parent and moves(item.parent)))


def is_own_shot(scene: Any) -> bool:
    """Tell whether the user has cut between cameras, or made the scene's move."""
    if not (camera := scene.camera):
        return False
    has_cuts = any(marker.camera for marker in scene.timeline_markers)
    return has_cuts or (is_changed(camera) if ROLE in camera else moves(camera))


def _set_keys(scene: Any, camera: Any, world: World, speed: float, first: int) -> None:
    line = Tour.of(world.graph).line
    positions, yaws, seconds = fly(line, world.graph.forward(0), speed)
    last = first + max(1, round(seconds * scene.render.fps / scene.render.fps_base))
    frames = np.linspace(first, last, len(positions))
    camera.keyframe_insert("location", frame=first)
    action = camera.animation_data.action
    tracks = [("location", axis, positions[:, axis]) for axis in range(3)]
    for path, axis, values in [*tracks, ("rotation_euler", 2, yaws - math.pi / 2)]:
        curve = action.fcurve_ensure_for_datablock(camera, path, index=axis)
        curve.keyframe_points.clear()
        curve.keyframe_points.add(len(frames))
        curve.keyframe_points.foreach_set("co", np.column_stack([frames, values]).ravel())
        curve.update()
    action.update_tag()
    route = _digest(line)
    camera[_FLIGHT] = {"speed": speed, "first": first, "last": last, "route": route, "keys": _keys(camera)}


def add_fly_through(scene: Any, collection: Any, world: World, speed: float = SPEED) -> Any:
    camera = add_member(collection, "camera", "Fly-through", bpy.data.cameras.new("Fly-through"))
    camera.data.lens, camera.data.clip_start, camera.data.display_size = LENS, 0.05, 0.2
    camera.data.clip_end, camera.rotation_euler.x = CLIP_END, math.pi / 2
    _set_keys(scene, camera, world, speed, scene.frame_start)
    return camera


def fly_through(scene: Any, collection: Any, world: World, speed: float = SPEED) -> Any:
    """Make the scene's camera one that walks the path. One that the user has keyed becomes theirs."""
    for old in filter(is_changed, objects_of(collection, "camera")):
        del old[ROLE]
        old.name = "Fly-through (yours)"
    if kept := objects_of(collection, "camera"):
        camera = kept[0]
        remove_members(kept[1:])
        _set_keys(scene, camera, world, speed, scene.frame_start)
    else:
        camera = add_fly_through(scene, collection, world, speed)
    scene.camera, scene.frame_end = camera, max(scene.frame_end, camera[_FLIGHT]["last"])
    scene.frame_set(scene.frame_current)
    return camera


def follow_world(scene: Any, collection: Any, world: World) -> None:
    """Give the fly-through the path as it is now, unless the user has keyed it."""
    for camera in objects_of(collection, "camera") if world.complete else ():
        route = _digest(Tour.of(world.graph).line)
        if is_changed(camera) or (made := camera[_FLIGHT].to_dict())["route"] == route:
            continue
        _set_keys(scene, camera, world, made["speed"], made["first"])
        last = camera[_FLIGHT]["last"]
        if scene.camera == camera and made["last"] <= scene.frame_end:  # A shorter range is the user's.
            scene.frame_end = last if scene.frame_end == made["last"] else max(scene.frame_end, last)


def sampled_frames(scene: Any) -> list[int]:
    count = min(scene.frame_end - scene.frame_start + 1, MAX_CAMERA_SAMPLES)
    return np.linspace(scene.frame_start, scene.frame_end, count).round().astype(int).tolist()


def cameras_at(scene: Any, frames: Iterable[int]) -> Iterator[Any]:
    """Yield the scene's camera as it is at each frame, and return to the present one."""
    current = scene.frame_current, scene.frame_subframe
    try:
        for frame in frames:
            scene.frame_set(frame)  # Markers may change the camera too.
            yield scene.camera
    finally:
        scene.frame_set(current[0], subframe=current[1])


def lens_of(scene: Any, camera: Any) -> tuple[float, float] | None:
    """Return a perspective camera's vertical field of view in radians, and its width over its height."""
    if camera.type != "CAMERA" or camera.data.type != "PERSP":
        return None
    corners = np.array(camera.data.view_frame(scene=scene))
    wide, high, _ = np.ptp(corners, axis=0).tolist()
    return 2 * math.atan2(high / 2, -corners[0, 2]), wide / high


def scene_camera_poses(scene: Any, collection: Any) -> list[dict[str, Any]]:
    """Sample the scene's camera through its frames, in the world's axes, as `refine --camera` reads it."""
    poses = []
    for camera in cameras_at(scene, sampled_frames(scene)):
        position = root_of(collection).matrix_world.inverted_safe() @ camera.matrix_world.translation
        yaw, pitch = facing_of(collection, camera.matrix_world)
        poses.append({"position": list(position), "yaw": yaw, "pitch": pitch})
    return poses
