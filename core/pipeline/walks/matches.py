"""Store the triangulated points that a placed photograph sees."""

from typing import Final

import numpy as np

from ...capture.matching.pairs import Pair
from ...capture.poses.anchoring import place_from_camera
from ...capture.poses.points import Matched, seen_points
from ...geometry.projection import lengths, rotation
from ...route.poses import Pose
from ...storage.ply import read_points, write_points
from ...storage.steps import Part, key_of
from ...storage.world import cure_for
from ...types import Array, PointCloud
from .evidence import Evidence

MATCHES = "matches.ply"
GREY: Final = 200  # These two are only for whoever opens the file.
RADIUS: Final = 0.004  # Of the distance.


def matched_points(part: Part) -> Array:
    """Return (N, 3) metres from the station, in the frame of its levelled panorama."""
    return read_points(part.file(MATCHES), cure_for(part.name)).positions


def store_matched_points(evidence: Evidence, poses: dict[int, Pose], index: int, others: list[int]) -> None:
    """Use only the `others` that it matches, so that a change further off leaves them alone."""
    part, pose = evidence.part(index), poses[index]
    nearby = {k: poses[k] for k in (index, *sorted(others, key=evidence.key))}
    key = key_of(
        evidence.key(*nearby), [(other.position, other.yaw, other.tilt) for other in nearby.values()]
    )
    if not part.needs("points", key):
        return
    matches = []
    for k, other in nearby.items():
        if k != index and isinstance(pair := evidence.pair(index, k), Pair):
            ours, theirs = (
                pair.rays[:, 0] @ place_from_camera(pose).T,
                pair.rays[:, 1] @ place_from_camera(other).T,
            )
            baseline = np.subtract(other.position, pose.position)
            matches.append(Matched(pair.matches[:, 0], ours, theirs, pair.sigma, baseline))
    points = seen_points(matches) @ rotation(pose.yaw)
    colours, layers = np.full(points.shape, GREY, np.uint8), np.zeros(len(points), np.uint8)
    write_points(part.file(MATCHES), PointCloud(points, colours, RADIUS * lengths(points), layers))
    part.finish("points", key, {}, [MATCHES])
