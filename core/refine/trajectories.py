"""The camera movements of WonderFree's appendix B, and a user's own camera, as short runs of poses."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Final

import numpy as np
from scipy.spatial import KDTree

from ..errors import UserError
from ..route.graph import Graph
from ..route.tour import Tour
from ..spec import MAX_COORDINATE, Point
from ..types import Array, Layer, PointCloud
from .options import OPTIONS

# How far each goes ahead and to the left, as shares of the whole reach.
MOVEMENTS: Final = {
    "panoramic": (0, 0),
    "forward": (1, 0),
    "forward-left": (1, 1),
    "forward-right": (1, -1),
    "left": (0, 1),
    "right": (0, -1),
}
MAX_BYTES: Final = 32_000_000  # Of a camera file: an hour at 60 frames a second.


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
        blocked = np.isfinite(self._walls.query(probes, distance_upper_bound=OPTIONS.wall_clearance)[0])
        return float(np.logical_and.accumulate(~blocked)[1:].mean())

    def belong_to_objects(self, points: Array) -> Array:
        """Say whether points hang in the air by an object, and lie on no wall or ground."""
        to_wall = self._walls.query(points)[0]
        return (self._objects.query(points)[0] < 3 * to_wall) & (to_wall > OPTIONS.object_clearance)

    def clear(self, positions: Array) -> Array:
        return np.isinf(self._objects.query(positions, distance_upper_bound=OPTIONS.object_clearance)[0])


@dataclass(frozen=True)
class Way:
    """A way leads through a station and on along one of its links, or straight on where there is none."""

    tour: Tour
    start: float  # m along the tour to the station
    length: float  # m from there to the next station


def ways_from(graph: Graph, stop: int, spacing: float) -> list[Way]:
    """Return a way for each link that starts at a stop. Without any, return one that is `spacing` long."""
    links, station = graph.links_at(stop).values(), graph.stations[stop][None]
    arriving = Tour(next((link.line for link in links if link.end == stop), station))
    onward = [link for link in links if link.start == stop]
    ways = [Way(Tour(np.vstack([arriving.line, k.line[1:]])), arriving.length, k.length) for k in onward]
    return ways or [Way(arriving, arriving.length, spacing)]


def movement(name: str, way: Way, reach: float, obstacles: Obstacles, turn: int) -> list[Pose]:
    """Move from the station along a way, and at most `reach` metres aside. Each `turn` has other poses."""
    ahead, left = np.multiply(MOVEMENTS[name], (OPTIONS.ahead * way.length, reach))
    if name == "panoramic":
        shares, pitch = np.zeros(1), OPTIONS.panoramic_pitch * (-1) ** turn
    else:
        probes, pitch = np.linspace(0, 1, OPTIONS.probes + 1), OPTIONS.pitches[turn % 2]
        free = obstacles.free_share(way.tour.positions(way.start + ahead * probes, left * probes))
        shares = free * (np.arange(1, OPTIONS.steps + 1) - 0.5 * (turn % 2)) / OPTIONS.steps
    positions = way.tour.positions(way.start + ahead * shares, left * shares)
    yaws = way.tour.yaws(way.start + ahead * shares) + 25 * turn
    return [
        Pose(tuple(position.tolist()), float(yaw), pitch)
        for position, yaw, clear in zip(positions, yaws, obstacles.clear(positions), strict=True)
        if clear
    ]


def in_runs(poses: Sequence[Pose]) -> list[Sequence[Pose]]:
    return [poses[first : first + OPTIONS.steps] for first in range(0, len(poses), OPTIONS.steps)]


def _pose(position: list[float], yaw: float = 0.0, pitch: float = 0.0) -> Pose:
    x, y, z = position
    if not all(isinstance(value, int | float) for value in (x, y, z, yaw, pitch)):
        raise ValueError(f"the pose at {position} holds something that is not a number")
    if not (all(abs(value) <= MAX_COORDINATE for value in (x, y, z, yaw)) and abs(pitch) <= 90):
        raise ValueError(f"the pose at {position} is out of range")
    return Pose((float(x), float(y), float(z)), float(yaw), float(pitch))


def read_camera_path(path: Path) -> tuple[Pose, ...]:
    """Read an animation's first pose in each `pose_cell`. Yaw does not matter to a fan of views."""
    if path.stat().st_size > MAX_BYTES:
        cure = "Give fewer poses; one a metre is enough."
        raise UserError(f"{path} is larger than {MAX_BYTES // 10**6} MB.", cure)
    cure = 'Give a list of poses such as {"position": [2, 1, 1.7], "yaw": 30, "pitch": -10}.'
    try:
        poses = [_pose(**pose) for pose in json.loads(path.read_bytes())]
    except (RecursionError, TypeError, ValueError) as error:
        raise UserError(f"{path} cannot be read as a camera ({error}).", cure) from error
    if not poses:
        raise UserError(f"{path} holds no poses.", cure)
    cells = np.rint(np.array([(*pose.position, pose.pitch) for pose in poses]) / OPTIONS.pose_cell)
    return tuple(poses[index] for index in np.sort(np.unique(cells, axis=0, return_index=True)[1]))
