"""Where cameras may go beside the path: within a radius of it, and inside an outline."""

from dataclasses import dataclass, field, replace
from typing import Final

import numpy as np
import shapely

from ..geometry.lines import distance_to_line
from ..spec import DEFAULT_RADIUS, WorldSpec
from ..types import Array
from .frames import Frame

STANDOFF: Final = 3.45  # m beside the path. All such land is made as fine as that which lies there.
IN_VIEW: Final = 100.0  # m. An outline that is farther from a part does not shape it.
_OCTAGON: Final = np.exp(1j * np.pi * np.arange(1, 16, 2) / 8)[:, None].view(float) / np.cos(np.pi / 8)


@dataclass(frozen=True, eq=False)
class Roaming:
    """Land is always made for a walker who strays by the default radius. This is what goes beyond that."""

    wider: float = 0.0  # m
    outline: Array = field(default_factory=lambda: np.zeros((0, 2), np.float32))  # (K, 2), closed

    @classmethod
    def of(cls, spec: WorldSpec, origin: Array) -> "Roaming":
        """Measure it from a place in the world."""
        outline = np.reshape([*spec.area, *spec.area[:1]], (-1, 3))[:, :2] - origin[:2]
        is_near = bool(spec.area) and shapely.Polygon(outline).distance(shapely.Point(0, 0)) < IN_VIEW
        return cls(spec.radius - DEFAULT_RADIUS, outline[: len(outline) * is_near].astype(np.float32))

    def __bool__(self) -> bool:
        return bool(self.wider or len(self.outline))

    def moved(self, by: Array) -> "Roaming":
        return replace(self, outline=self.outline + by[:2].astype(np.float32))

    def key(self, axes_from_world: Frame) -> list[object]:
        outline = axes_from_world.turn(np.pad(self.outline, ((0, 0), (0, 1))))
        return [self.wider, (outline.round(3) + 0.0).tolist()] if self else []

    def _away(self, plan: Array, from_path: Array) -> Array:
        """Measure as if from a path, whose default radius ends where this does."""
        away = from_path - np.float32(self.wider)
        if not len(self.outline):
            return away
        is_outside = ~shapely.contains_xy(shapely.Polygon(self.outline), plan[..., 0], plan[..., 1])
        return np.minimum(away, distance_to_line(plan, self.outline) * is_outside + DEFAULT_RADIUS)

    def holds(self, plan: Array, from_path: Array) -> Array:
        return self._away(plan, from_path) <= DEFAULT_RADIUS

    def seen_from(self, points: Array, from_path: Array) -> Array:
        """Return the metres from which (..., 2 or 3) points, so far from the path, are to look right."""
        if not self:
            return from_path
        return np.minimum(from_path, np.maximum(self._away(points[..., :2], from_path), np.float32(STANDOFF)))

    def corners(self, path: Array) -> Array:
        """Return (N, 2) points such that whatever is seen from some distance lies as near to their hull."""
        return np.vstack(
            [(path[:, None] + self.wider * _OCTAGON).reshape(-1, 2), self.outline], dtype=np.float32
        )
