"""The tour along which a world is measured. In a captured place, no step aside enters a wall."""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from ..route.graph import Graph
from ..route.tour import Tour
from ..storage.world import World
from ..types import Array


def captured_links(graph: Graph) -> list[int]:
    """List the links that stay within one place."""
    return [link for link in range(len(graph.links)) if link not in graph.joins]


@dataclass(frozen=True, eq=False)
class Course(Tour):
    leeway: Array = field(kw_only=True)  # (M, 2) metres to the left and right of each point of the line.

    @classmethod
    def through(cls, world: World) -> "Course":
        tour = Tour.of(world.graph)
        leeway = np.full((len(tour.line), 2), np.inf)
        for link, (first, last) in zip(tour.links, pairwise(tour.arrivals), strict=True):
            if link not in world.graph.joins and len(world.safe_region) == len(leeway):
                leeway[first : last + 1] = world.safe_region[first : last + 1]
        return cls(tour.line, tour.stops, tour.arrivals, tour.links, leeway=leeway)

    def positions(self, walked: Array, left: Array | float = 0.0) -> Array:
        nearest = np.rint(np.interp(walked, self.walked, np.arange(len(self.line)))).astype(int)
        most_left, most_right = self.leeway[nearest].T
        return super().positions(walked, np.clip(left, -most_right, most_left))
