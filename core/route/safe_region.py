"""How far a camera can leave the path before it sees a hole or runs into something."""

from collections.abc import Iterable

import numpy as np
from scipy.spatial import KDTree

from ..geometry.lines import distance_to_line
from ..geometry.projection import lengths
from ..panorama.terrain import RIM
from ..types import Array, Layer, PointCloud

OFFSETS = np.arange(0.25, 12.01, 0.25)  # m to one side
CLEARANCE = 0.5  # m from the camera to any point
HORIZON_BAND = np.radians(15)  # Below this the ground must cover the view; the backdrop has no parallax.
THINNING = 23  # Prime, so that it does not fall in step with a grid.


def safe_widths(line: Array, clouds: Iterable[PointCloud]) -> Array:
    """(M, 2) metres to the left and right of each point of the eye line, at its height."""
    ahead = np.gradient(line[:, :2], axis=0) if len(line) > 1 else np.array([[1.0, 0.0]])
    left = np.column_stack([-ahead[:, 1], ahead[:, 0], np.zeros(len(line))]) / lengths(ahead)[:, None]
    cameras = line[:, None, None] + left[:, None, None] * (np.array([[1], [-1]]) * OFFSETS)[..., None]
    unsafe = np.zeros(cameras.shape[:-1], bool)
    for cloud in clouds:
        points, is_ground = cloud.positions[::THINNING], cloud.layers[::THINNING] == Layer.GROUND
        nearby = np.flatnonzero(lengths(line - np.median(points, axis=0)) < 3 * RIM)
        unsafe[nearby] |= np.isfinite(
            KDTree(points).query(cameras[nearby], distance_upper_bound=CLEARANCE)[0]
        )
        ground = points[is_ground]
        rim = ground[distance_to_line(ground[:, :2], line[nearby, :2]) > RIM - 0.3][::4]
        to_rim = rim - cameras[nearby][..., None, :].astype(np.float32)
        unsafe[nearby] |= (-to_rim[..., 2] > np.sin(HORIZON_BAND) * lengths(to_rim)).any(axis=-1)
    return OFFSETS[0] * np.logical_and.accumulate(~unsafe, axis=-1).sum(axis=-1)
