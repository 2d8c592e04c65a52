"""Affine 4×4 matrices that take a world to where an export wants it."""

import numpy as np

from ..types import Array

# From Blender's axes to each convention for "up". All are rotations about X, so the path keeps its direction.
UP_AXES = {
    "z": np.eye(4),
    "y": np.array([[1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]]),
    "-y": np.array([[1.0, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]]),
}


def moved(positions: Array, matrix: Array) -> Array:
    """Transform (..., 3) positions, and return them as float32."""
    return (positions @ matrix[:3, :3].T + matrix[:3, 3]).astype(np.float32)


def volume_scale(matrix: Array) -> float:
    """Return the uniform scale with the same effect on volume. It is negative for a mirror."""
    return float(np.cbrt(np.linalg.det(matrix[:3, :3])))


def turn_of(matrix: Array) -> Array:
    """Take out translation, scale and shear, which leaves what happens to things infinitely far away."""
    left, _, right = np.linalg.svd(matrix[:3, :3])
    turn = np.eye(4)
    turn[:3, :3] = left @ right
    return turn
