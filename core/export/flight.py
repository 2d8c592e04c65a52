"""The exported fly-through: poses along the eye line, in time."""

import numpy as np
from scipy.spatial.transform import Rotation

from ..geometry.projection import lengths, unit_vectors
from ..route.glide import glide
from ..types import Array
from .transform import moved

SPEED = 1.4  # m/s: a walk.
TURN_SECONDS = 12.0  # With nowhere to walk, the camera turns once on the spot.


def flight(line: Array, yaw: float, matrix: Array) -> tuple[Array, Array, Array]:
    """Seconds, positions and quaternions (w last) of a camera that looks down its -Z, with +Y up.

    `yaw`, in degrees, is where it starts looking when the line is a single point.
    """
    if len(line) == 1:
        times = np.linspace(0, TURN_SECONDS, 25)
        line, yaws = np.repeat(line, len(times), axis=0), np.radians(yaw + 360 * times / TURN_SECONDS)
    else:
        line, yaws, metres = glide(line)
        times = np.linspace(0, metres / SPEED, len(line))
    back = -unit_vectors(yaws, np.zeros(1)) @ matrix[:3, :3].T
    right = np.cross(matrix[:3, 2], back)
    axes = np.stack([each / lengths(each)[:, None] for each in (right, np.cross(back, right), back)], axis=-1)
    turns = Rotation.from_matrix(axes).as_quat()
    # q and -q are one turn, but some engines go the long way round between keys of opposite sign.
    turns[1:] *= np.cumprod(np.where(np.sum(turns[1:] * turns[:-1], axis=1) < 0, -1, 1))[:, None]
    return times, moved(line, matrix), turns
