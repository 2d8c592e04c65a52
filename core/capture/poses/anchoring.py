"""Turn a reconstruction into poses. Earlier ones stay as they were, because a new tilt means new depth."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from ...geometry.projection import lengths
from ...geometry.straight_edges import levelling
from ...route.poses import YAW_STEP, Pose
from ...types import Array
from .adjustment import Cameras
from .mapping import Reconstruction
from .options import OPTIONS

Poses = dict[int, Pose]  # By the numbers of their photographs.


def place_from_camera(pose: Pose) -> Array:
    """Return the (3, 3) rotation that takes a photograph's own directions to its place's."""
    return (Rotation.from_euler("z", pose.yaw, degrees=True) * Rotation.from_rotvec(pose.tilt)).as_matrix()


def _pose(rotation: Array, position: Array, height: float, scale: str) -> Pose:
    yaw = np.degrees(np.arctan2(rotation[1, 0] - rotation[0, 1], rotation[0, 0] + rotation[1, 1]))
    yaw = round(float(yaw) / YAW_STEP) * YAW_STEP
    tilt = Rotation.from_euler("z", -yaw, degrees=True) * Rotation.from_matrix(rotation)
    return Pose(0, tuple(position.tolist()), yaw, tuple(tilt.as_rotvec().tolist()), float(height), scale)


def _aligned(new: Reconstruction, old: Poses, same_level: float, resized: bool) -> tuple[Cameras, Array]:
    """Move it into the old poses' frame, with their level and scale unless its own are clearly others."""
    (new_from_camera, positions), kept = new.cameras, list(old)
    each = np.array(list(map(place_from_camera, old.values()))) @ new_from_camera[kept].swapaxes(1, 2)
    old_from_new = Rotation.from_matrix(each).mean().as_matrix()
    if old_from_new[2, 2] < np.cos(same_level):
        old_from_new = levelling(old_from_new[:, 2]) @ old_from_new
    anchors = np.array([pose.position for pose in old.values()])
    before, now = (lengths(some - some.mean(axis=0)).sum() for some in (anchors, positions[kept]))
    scale = before / now if not resized and abs(before - now) < OPTIONS.same_scale * now else 1.0
    positions = scale * positions @ old_from_new.T
    positions += np.median(anchors - positions[kept], axis=0)
    return Cameras(old_from_new @ new_from_camera, positions), scale * new.heights


def anchored_poses(new: Reconstruction, old: Poses, resized: bool, painted: Collection[int]) -> list[Pose]:
    """`old` are earlier poses of some of its photographs, in one frame.

    `resized` says that the scale was changed on purpose. `painted` are those whose pictures have edits.
    """
    same_level = OPTIONS.painted_level if painted else float(np.clip(new.level_error, *OPTIONS.same_level))
    (rotations, positions), heights = _aligned(new, old, same_level, resized) if old else new[:2]
    poses = [_pose(*each, new.scale) for each in zip(rotations, positions, heights, strict=True)]
    near = OPTIONS.same_position * np.median(np.asarray(KDTree(positions).query(positions, 2)[0])[:, 1])
    for index, pose in old.items():
        angle = Rotation.from_matrix(place_from_camera(pose).T @ rotations[index]).magnitude()
        if angle < (OPTIONS.painted_rotation if index in painted else OPTIONS.same_rotation):
            poses[index] = replace(poses[index], yaw=pose.yaw, tilt=pose.tilt)
        if not resized and np.linalg.norm(positions[index] - pose.position) < near:
            poses[index] = replace(poses[index], position=pose.position, height=pose.height)
    return poses
