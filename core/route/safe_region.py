"""How far a camera can leave the path before it runs into something or loses the ground."""

from collections.abc import Iterable

import numpy as np
from scipy.spatial import KDTree

from ..geometry.projection import bearings, lengths
from ..types import Array, PointCloud

OFFSETS = np.arange(0.25, 12.01, 0.25)  # m to one side
CLEARANCE = 0.5  # m from the camera to any point
FOOTHOLD = 0.4  # m from straight below the camera, within which there must be land.
NEARBY = 40.0  # m from the middle of a part, beyond which it lies under no camera and beside none.
FINEST = 0.06  # m along the line. Points that lie closer share their widths.
THINNING = 23  # Prime, so that it does not fall in step with a grid.


def safe_widths(line: Array, clouds: Iterable[PointCloud]) -> Array:
    """(M, 2) metres to the left and right of each point of the eye line, at its height."""
    walked = np.concatenate([[0], np.cumsum(lengths(np.diff(line, axis=0)))])
    _, tried, nearest = np.unique(np.rint(walked / FINEST), return_index=True, return_inverse=True)
    ahead = np.gradient(line[:, :2], axis=0)[tried] if len(line) > 1 else np.array([[1.0, 0.0]])
    yaw, line = bearings(ahead), line[tried]
    left = np.column_stack([-np.sin(yaw), np.cos(yaw), np.zeros(len(line))])
    cameras = line[:, None, None] + left[:, None, None] * (np.array([[1], [-1]]) * OFFSETS)[..., None]
    struck, above_land = np.zeros((2, *cameras.shape[:-1]), bool)
    for cloud in filter(len, clouds):
        points = cloud.positions[::THINNING]
        nearby = np.flatnonzero(lengths(line - np.median(points, axis=0)) < NEARBY)
        below = points[points[:, 2] < line[nearby, 2].max(initial=-np.inf), :2]
        struck[nearby] |= np.isfinite(
            KDTree(points).query(cameras[nearby], distance_upper_bound=CLEARANCE)[0]
        )
        above_land[nearby] |= np.isfinite(
            KDTree(below).query(cameras[nearby][..., :2], distance_upper_bound=FOOTHOLD)[0]
        )
    return OFFSETS[0] * np.logical_and.accumulate(above_land & ~struck, axis=-1).sum(axis=-1)[nearest]
