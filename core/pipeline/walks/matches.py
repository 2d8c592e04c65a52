"""The triangulated points that a placed photograph sees."""

from dataclasses import asdict

import numpy as np

from ...capture.poses.pairs import Pair
from ...capture.poses.points import Matched, seen_points
from ...capture.poses.settling import turn_of
from ...capture.poses.walk import WINDOW
from ...geometry.projection import lengths, rotation
from ...route.poses import Pose
from ...storage.ply import read_points, write_points
from ...storage.steps import Part, key_of
from ...storage.world import cure_for
from ...types import Array, PointCloud
from .evidence import Evidence

MATCHES = "matches.ply"
GREY, RADIUS = 200, 0.004  # For whoever opens the file. The radius is a share of the distance.


def matched_points(part: Part) -> Array:
    """(N, 3) metres from the station, in the axes of its levelled panorama."""
    return read_points(part.file(MATCHES), cure_for(part.name)).positions


def store_matched_points(evidence: Evidence, poses: dict[int, Pose], index: int) -> None:
    """From its neighbours among the `poses` of its walk, so that a change further off leaves them alone."""
    part, pose = evidence.part(index), poses[index]
    nearby = {k: poses[k] for k in range(index - WINDOW, index + WINDOW + 1) if k in poses}
    key = key_of(evidence.key(*nearby), [asdict(other) | {"walk": k == index} for k, other in nearby.items()])
    if not part.needs("points", key):
        return
    matches = []
    for k, other in nearby.items():
        if k != index and isinstance(pair := evidence.pair(min(k, index), max(k, index)), Pair):
            own = int(k < index)
            rays = pair.rays[:, own] @ turn_of(pose).T, pair.rays[:, 1 - own] @ turn_of(other).T
            step = np.subtract(other.position, pose.position)
            matches.append(Matched(pair.features[:, own], *rays, pair.blur, step))
    points = seen_points(matches) @ rotation(pose.yaw)
    colours, layers = np.full(points.shape, GREY, np.uint8), np.zeros(len(points), np.uint8)
    write_points(part.file(MATCHES), PointCloud(points, colours, RADIUS * lengths(points), layers))
    part.finish("points", key, {}, [MATCHES])
