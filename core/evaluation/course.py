"""A world's walk as it is measured. A captured walk may pass close to a wall, so no step aside enters one."""

from dataclasses import dataclass, field

import numpy as np

from ..route.tour import Tour
from ..storage.world import World
from ..types import Array


def captured_links(world: World) -> list[int]:
    return [link for walk in world.walks for link in walk[:-1]]


@dataclass(frozen=True, eq=False)
class Course(Tour):
    leeway: Array = field(kw_only=True)  # (M, 2) metres to the left and right of each point of the line.

    @classmethod
    def through(cls, world: World) -> "Course":
        route = world.route
        leeway = np.full((len(route.line), 2), np.inf)
        if len(world.safe_region) == len(leeway):
            for walk in world.walks:
                points = slice(walk[0] * route.stride, walk[-1] * route.stride + 1)
                leeway[points] = world.safe_region[points]
        return cls(route.line, leeway=leeway)

    def positions(self, walked: Array, left: Array | float = 0.0) -> Array:
        nearest = np.rint(np.interp(walked, self.walked, np.arange(len(self.line)))).astype(int)
        most_left, most_right = self.leeway[nearest].T
        return super().positions(walked, np.clip(left, -most_right, most_left))
