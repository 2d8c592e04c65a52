"""Places along the eye line and beside it, by metres walked."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ..geometry.projection import bearings
from ..types import Array
from .line import Route


@dataclass(frozen=True)
class Walk:
    """An (M, 3) eye line, by metres walked. It goes on straight and level."""

    line: Array
    walked: Array  # (M,) metres to each point

    @classmethod
    def of(cls, route: Route) -> "Walk":
        return cls(route.line, route.walked)

    @property
    def length(self) -> float:
        return float(self.walked[-1])

    def yaws(self, walked: Array) -> Array:
        """Degrees."""
        if len(self.line) == 1:
            return np.zeros(len(walked))
        return np.degrees(self._along(walked, np.unwrap(bearings(np.gradient(self.line, axis=0)))))

    def positions(self, walked: Array, left: Array | float = 0.0) -> Array:
        """(N, 3), `left` metres to the side of the line."""
        yaw = np.radians(self.yaws(walked))
        beyond = walked - np.clip(walked, 0, self.length)
        x, y, z = (self._along(walked, axis) for axis in self.line.T)
        cos, sin = np.cos(yaw), np.sin(yaw)
        return np.stack([x + beyond * cos - left * sin, y + beyond * sin + left * cos, z], axis=1)

    def every(self, metres: float, beyond: float = 0.0) -> Array:
        """Distances from end to end and `beyond`, evenly spaced and at most `metres` apart."""
        span = self.length + 2 * beyond
        return np.linspace(-beyond, span - beyond, int(np.ceil(span / metres - 1e-6)) + 1)

    def height_near(self, plan: Array) -> Array:
        """Of the eye line where it is nearest to (..., 2) positions."""
        return self.line[KDTree(self.line[:, :2]).query(plan)[1], 2]

    def _along(self, walked: Array, values: Array) -> Array:
        return np.interp(walked, self.walked, values)
