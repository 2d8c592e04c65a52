"""Rigid, upright transforms. Blender reads these too, so NumPy is all this may use."""

from dataclasses import dataclass, replace
from typing import Any, Final, TypeVar

import numpy as np

from ..spec import Point
from ..types import Array, PointCloud, Sheet

FARTHEST: Final = 1e6  # m. No world comes near it.
Placed = TypeVar("Placed", Sheet, PointCloud)


def numbers_from(values: Any, *shape: int) -> Array:
    """Read a stored array of coordinates or angles. Raise `ValueError` for anything else."""
    numbers = np.array(values, float).reshape(shape)
    if not (np.abs(numbers) < FARTHEST).all():
        raise ValueError("a position is not made of finite numbers")
    return numbers


def point_of(values: Array) -> Point:
    """Round a position to the tenth of a millimetre in which it is stored."""
    x, y, z = (np.round(values, 4) + 0.0).tolist()
    return x, y, z


@dataclass(frozen=True)
class Frame:
    """A transform `outer_from_inner`: it turns by `yaw` degrees about Z, then shifts by `origin` metres."""

    origin: Point = (0.0, 0.0, 0.0)
    yaw: float = 0.0

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Frame":
        return cls(point_of(numbers_from(data["origin"], 3)), float(numbers_from(data["yaw"])))

    def turn(self, vectors: Array) -> Array:
        """Take (..., 3) directions to the outer frame, in their own precision."""
        if not self.yaw:
            return vectors
        cos, sin = np.cos(np.radians(self.yaw)), np.sin(np.radians(self.yaw))
        return vectors @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]], np.result_type(vectors, 0.0))

    def apply(self, points: Array) -> Array:
        """Take (..., 3) positions to the outer frame, in their own precision."""
        rows = self.turn(points).reshape(-1, 3)
        moved = np.empty(rows.shape, np.result_type(rows, 0.0))
        np.add(rows, np.array(self.origin, moved.dtype), out=moved, order="F")  # NumPy is slow along threes.
        return moved.reshape(points.shape)

    def carry(self, thing: Placed) -> Placed:
        """Take a sheet or a cloud to the outer frame."""
        return thing if self == Frame() else replace(thing, positions=self.apply(thing.positions))

    def inverse(self) -> "Frame":
        return Frame(yaw=-self.yaw) @ Frame((-self.origin[0], -self.origin[1], -self.origin[2]))

    def __matmul__(self, inner: "Frame") -> "Frame":
        """Compose `a_from_b @ b_from_c` into `a_from_c`."""
        x, y, z = (np.round(self.apply(np.array(inner.origin)), 9) + 0.0).tolist()
        return Frame((x, y, z), self.yaw + inner.yaw + 0.0)
