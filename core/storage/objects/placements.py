"""Where the user has put an object, measured from its station so that it goes where its stop does."""

from dataclasses import dataclass

import numpy as np

from ...route.frames import Frame, point_of
from ...types import Array

Triple = tuple[float, float, float]
DIGITS = 3  # A millimetre. What differs by less is rounding in Blender, not a change.


@dataclass(frozen=True)
class Placement:
    """It is measured in the panorama's axes, X through its centre. The default is the object as found."""

    at: Triple | None = None  # m from the station to its foot. None is wherever it was found.
    turn: Triple = (0.0, 0.0, 0.0)  # Degrees about X, then Y, then Z.
    scale: Triple = (1.0, 1.0, 1.0)


@dataclass(frozen=True)
class Stand:
    """It says where an object was found: in the world or, while it is stored, in its part's frame."""

    station: Triple
    yaw: float  # Of its panorama's centre.
    foot: Triple

    def carried(self, frame: Frame) -> "Stand":
        station, foot = map(point_of, frame.apply(np.array([self.station, self.foot])))
        return Stand(station, self.yaw + frame.yaw, foot)

    def matrix(self, placement: Placement) -> Array:
        """Return `world_from_object`, which has no shear."""
        axes, matrix = _rotation((0, 0, self.yaw)), np.eye(4)
        matrix[:3, :3] = axes @ _rotation(placement.turn) * placement.scale
        matrix[:3, 3] = self.foot if placement.at is None else self.station + axes @ placement.at
        return matrix

    def placement(self, matrix: Array) -> Placement:
        """Invert `matrix`."""
        axes = _rotation((0, 0, self.yaw))
        linear = axes.T @ matrix[:3, :3]
        scale = np.linalg.norm(linear, axis=0) * (-1 if np.linalg.det(linear) < 0 else 1, 1, 1)
        left, _, right = np.linalg.svd(linear * np.sign(scale))
        left[:, 2] *= np.linalg.det(left @ right)  # A flattened object may come out mirrored.
        stays = np.abs(matrix[:3, 3] - self.foot).max() < 10.0**-DIGITS
        at = None if stays else _rounded((matrix[:3, 3] - self.station) @ axes, DIGITS)
        return Placement(at, _rounded(_angles(left @ right), DIGITS - 1), _rounded(scale, DIGITS))


def _rounded(values: Array, digits: int) -> Triple:
    x, y, z = (round(float(value), digits) + 0.0 for value in values)
    return x, y, z


def _rotation(degrees: Triple) -> Array:
    (cx, cy, cz), (sx, sy, sz) = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    about_x = np.array([[1, 0, 0], [0, cx, -sx], [0, sx, cx]])
    about_y = np.array([[cy, 0, sy], [0, 1, 0], [-sy, 0, cy]])
    return np.array([[cz, -sz, 0], [sz, cz, 0], [0, 0, 1]]) @ about_y @ about_x


def _angles(rotation: Array) -> Array:
    level = np.hypot(rotation[0, 0], rotation[1, 0])
    y = np.arctan2(-rotation[2, 0], level)
    if level < 1e-4:  # Tipped a quarter turn, X and Z are one axis.
        return np.degrees([np.arctan2(-rotation[1, 2], rotation[1, 1]), y, 0])
    return np.degrees([np.arctan2(*rotation[2, 1:]), y, np.arctan2(*rotation[1::-1, 0])])
