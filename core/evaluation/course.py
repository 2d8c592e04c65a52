"""The tour along which a world is measured. In a captured place, no step aside enters a wall."""

from dataclasses import dataclass, field

import numpy as np
from scipy.spatial import KDTree

from ..route.graph import Graph
from ..route.tour import Tour
from ..storage.world import World
from ..types import Array


def captured_links(graph: Graph) -> list[int]:
    """List the links that stay within one place."""
    return [link for link in range(len(graph.links)) if link not in graph.joins]


def height_near(tour: Tour, plan: Array) -> Array:
    """Return the height of the eye line where it is nearest to (..., 2) positions."""
    return tour.line[KDTree(tour.line[:, :2]).query(plan)[1], 2]


@dataclass(frozen=True, eq=False)
class Course(Tour):
    world: World = field(kw_only=True)

    @classmethod
    def through(cls, world: World) -> "Course":
        tour = Tour.of(world.graph)
        return cls(tour.line, tour.stops, tour.arrivals, tour.links, world=world)

    def positions(self, walked: Array, left: Array | float = 0.0) -> Array:
        positions, graph, region = super().positions(walked, left), self.world.graph, self.world.safe_region
        if graph.captured and region.areas:
            within = np.array([False, *(number not in graph.joins for number in self.links), False])
            arrivals = self.walked[list(self.arrivals)]
            kept = within[arrivals.searchsorted(walked)] | within[arrivals.searchsorted(walked, "right")]
            positions[kept] = region.farthest_toward(super().positions(walked[kept]), positions[kept])
        return positions
