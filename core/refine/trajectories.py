"""The camera movements of WonderFree's appendix B, and a user's own camera, as short runs of poses."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ..route.tour import Tour
from ..spec import Point
from ..types import Array, Layer, PointCloud

# How far each goes ahead and to the left, as shares of the whole reach.
MOVEMENTS = {
    "panoramic": (0, 0),
    "forward": (1, 0),
    "forward-left": (1, 1),
    "forward-right": (1, -1),
    "left": (0, 1),
    "right": (0, -1),
}
STEPS = 3  # Poses in a run.
AHEAD = 0.7  # Spacings: to the far end of the join.
PITCHES = (-22.0, 5.0)  # Degrees, by turns: first the ground, where most is gained, then what stands on it.
PANORAMIC_PITCH = 30.0  # Degrees. A fan of views is a full turn already, so this movement looks up or down.
WALL_CLEARANCE, OBJECT_CLEARANCE = 0.8, 0.4  # m
SAME_PLACE, SAME_PITCH = 1.2, 30.0  # m and degrees. A pose this near to another shows nothing new.
_PROBES = np.linspace(0, 1, 41)


@dataclass(frozen=True)
class Pose:
    position: Point
    yaw: float
    pitch: float


class Obstacles:
    """A wall or a slope ends a movement. An object only costs it the poses that would be inside."""

    def __init__(self, cloud: PointCloud) -> None:
        is_object = cloud.layers == Layer.FOREGROUND
        self._walls, self._objects = (KDTree(cloud.positions[which]) for which in (~is_object, is_object))

    def free_share(self, probes: Array) -> float:
        blocked = np.isfinite(self._walls.query(probes, distance_upper_bound=WALL_CLEARANCE)[0])
        return float(np.logical_and.accumulate(~blocked)[1:].mean())

    def belong_to_objects(self, points: Array) -> Array:
        """Whether points hang in the air by an object, and lie on no wall or ground."""
        to_wall = self._walls.query(points)[0]
        return np.asarray((self._objects.query(points)[0] < 3 * to_wall) & (to_wall > OBJECT_CLEARANCE))

    def clear(self, positions: Array) -> Array:
        return np.isinf(self._objects.query(positions, distance_upper_bound=OBJECT_CLEARANCE)[0])


def movement(
    name: str, walk: Tour, start: float, reach: tuple[float, float], obstacles: Obstacles, turn: int
) -> list[Pose]:
    """From `start` metres along the walk, at most `reach` ahead and aside. Each `turn` gives other poses."""
    ahead, left = np.multiply(MOVEMENTS[name], reach)
    if name == "panoramic":
        shares, pitch = np.zeros(1), PANORAMIC_PITCH * (-1) ** turn
    else:
        free = obstacles.free_share(walk.positions(start + ahead * _PROBES, left * _PROBES))
        shares, pitch = free * (np.arange(1, STEPS + 1) - 0.5 * (turn % 2)) / STEPS, PITCHES[turn % 2]
    positions = walk.positions(start + ahead * shares, left * shares)
    yaws = walk.yaws(start + ahead * shares) + 25 * turn
    return [
        Pose(tuple(position.tolist()), float(yaw), pitch)
        for position, yaw, clear in zip(positions, yaws, obstacles.clear(positions), strict=True)
        if clear
    ]


def distinct(poses: Sequence[Pose]) -> list[Pose]:
    """An animation's first pose in each cell of space and pitch. Yaw does not matter to a fan of views."""
    places = np.array([(*pose.position, pose.pitch) for pose in poses]).reshape(-1, 4)
    cells = np.rint(places / (SAME_PLACE, SAME_PLACE, SAME_PLACE, SAME_PITCH))
    return [poses[index] for index in np.sort(np.unique(cells, axis=0, return_index=True)[1])]


def in_runs(poses: Sequence[Pose]) -> list[list[Pose]]:
    return [list(poses[start : start + STEPS]) for start in range(0, len(poses), STEPS)]
