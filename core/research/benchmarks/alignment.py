"""Lay one set of camera poses over another: a world's over the truth, or over another world's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from ...capture.poses.anchoring import place_from_camera
from ...geometry.projection import lengths
from ...route.poses import Pose
from ...storage.world import World
from ...types import Array


@dataclass(frozen=True)
class Cameras:
    positions: Array  # (N, 3) metres
    rotations: Array  # (N, 3, 3), from each photograph's directions to the world's.

    @classmethod
    def of(cls, world: World) -> "Cameras":
        """Read them from a world that is one captured place."""
        turns = Rotation.from_euler(
            "z", [[world.yaw(stop)] for stop in range(len(world.poses))], degrees=True
        )
        tilts = Rotation.from_rotvec([pose.tilt for pose in world.poses if pose])
        return cls(world.stations, (turns * tilts).as_matrix())

    @classmethod
    def posed(cls, poses: Sequence[Pose]) -> "Cameras":
        """Read them in their place's own axes, which are known before any 3D work."""
        return cls(np.array([pose.position for pose in poses]), np.array(list(map(place_from_camera, poses))))

    def select(self, indices: Sequence[int]) -> "Cameras":
        return Cameras(self.positions[list(indices)], self.rotations[list(indices)])


@dataclass(frozen=True)
class Similarity:
    rotation: Array
    scale: float
    shift: Array

    @classmethod
    def between(cls, source: Cameras, target: Cameras) -> "Similarity":
        """The cameras' rotations fix its own: positions on a straight walk would leave it free to roll."""
        turns = target.rotations @ source.rotations.transpose(0, 2, 1)
        rotation = Rotation.from_matrix(turns).mean().as_matrix()
        turned = source.positions @ rotation.T
        own, other = turned - turned.mean(axis=0), target.positions - target.positions.mean(axis=0)
        scale = float((own * other).sum() / (own**2).sum())
        return cls(rotation, scale, target.positions.mean(axis=0) - scale * turned.mean(axis=0))

    def __call__(self, positions: Array) -> Array:
        return self.scale * positions @ self.rotation.T + self.shift


def pose_errors(found: Cameras, true: Cameras) -> dict[str, float]:
    """Return the worst camera's errors. A world is level, so only its yaw is free."""
    found_from_true = Similarity.between(true, found)
    length = lengths(np.diff(true.positions, axis=0)).sum()
    (xx, xy, _), (yx, yy, _), _ = found_from_true.rotation
    farthest = lengths(found_from_true(true.positions) - found.positions).max() / abs(found_from_true.scale)
    level = Rotation.from_euler("z", np.arctan2(yx - xy, xx + yy)).as_matrix()

    def angle(turn: Array) -> float:
        left_over = found.rotations.transpose(0, 2, 1) @ turn @ true.rotations
        return float(np.degrees(np.max(Rotation.from_matrix(left_over).magnitude())))

    return {
        "position_error": float(farthest / length),
        "angle_error": angle(level),
        "relative_angle_error": angle(found_from_true.rotation),
        "scale_error": abs(found_from_true.scale - 1),
    }
