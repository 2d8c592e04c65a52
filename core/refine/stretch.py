"""A sphere and the joins that lead on from it: what is refined at one time, and stored as one."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from ..geometry.lines import inside_bisector
from ..geometry.projection import lengths
from ..route.graph import Graph, Link
from ..route.safe_region import OPTIONS as SAFE_OPTIONS
from ..spec import USUAL_SPACING
from ..storage.objects.catalogue import WorldObject, objects_in
from ..storage.world import World, join_name, sphere_name
from ..types import Array, PointCloud
from .options import OPTIONS
from .trajectories import Obstacles, Pose, movement, ways_from


@dataclass(frozen=True)
class Plan:
    """A plan says where the camera will go."""

    movements: tuple[str, ...]
    reach: float  # m to each side of the path
    camera: tuple[Pose, ...] = ()


def _covering(start: Array, lines: list[Array]) -> Array:
    """Join lines that share their `start` into one, which comes back along each but the last."""
    *others, last = lines or [start[None]]
    return np.vstack([*(leg for line in others for leg in (line, line[-2:0:-1])), last])


@lru_cache(1)
def _centres(graph: Graph, spacing: float) -> Array:
    """Return the (N, 2) centre of each stretch, which is half way from its station to its joins."""
    ways = (ways_from(graph, stop, spacing) for stop in range(len(graph.stations)))
    ahead = ([way.tour.positions(np.array([way.start + way.length / 4]))[0] for way in own] for own in ways)
    return np.array([np.mean(points, axis=0)[:2] for points in ahead])


@dataclass(frozen=True)
class Stretch:
    """Each join belongs to the stretch of the stop at which its link starts."""

    world: World
    stop: int

    @property
    def _onward(self) -> dict[int, Link]:
        return {
            k: link for k, link in self.world.graph.links_at(self.stop).items() if link.start == self.stop
        }

    @property
    def _spacing(self) -> float:
        return self.world.spec.fixed_spacing or USUAL_SPACING

    @property
    def sphere(self) -> str:
        return sphere_name(self.stop)

    @property
    def parts(self) -> list[str]:
        return [self.sphere, *(join_name(k) for k in self._onward if k in self.world.graph.joins)]

    @property
    def stations(self) -> Array:
        """Return its own station, and then those that its links lead to."""
        return self.world.stations[[self.stop, *(link.end for link in self._onward.values())]]

    @property
    def witnesses(self) -> list[int]:
        """In a captured place, any stop nearby may hold some of the surfaces here."""
        graph = self.world.graph
        if not (place := graph.place_of(self.stop)).is_captured:
            return []
        is_near = lengths(graph.stations - graph.stations[self.stop]) < OPTIONS.shared
        is_near |= graph.distances_from(self.stop, in_links=True) <= 2
        return [stop for stop in place.stops if is_near[stop]]

    @property
    def sources(self) -> dict[str, str]:
        """Return every part that is rendered, with the hash of its points."""
        stops = (self.stop, *(link.end for link in self._onward.values()), *self.witnesses)
        parts = (*map(join_name, self.world.graph.joins_at(self.stop)), *map(sphere_name, stops))
        return {part: self.world.parts[part] for part in parts}

    def changed_objects(self, part: str) -> list[WorldObject]:
        """List those that the user has moved, copied or deleted."""
        return [thing for thing in objects_in(self.world, part, coarse=True) if thing.is_changed]

    @cached_property
    def line(self) -> Array:
        """Return one eye line that covers every link of its `stations`."""
        graph = self.world.graph

        def onward(link: Link) -> Array:
            beyond = [
                other.line_from(link.end) for other in graph.links_at(link.end).values() if other is not link
            ]
            return np.vstack([link.line[:-1], _covering(link.line[-1], beyond)])

        arriving = [link.line[::-1] for link in graph.links_at(self.stop).values() if link.end == self.stop]
        behind = _covering(self.stations[0], arriving)
        ahead = _covering(self.stations[0], list(map(onward, self._onward.values())))
        return np.vstack([behind[:0:-1], ahead]).astype(np.float32)

    def margin(self, points: Array) -> Array:
        """Return the metres by which (N, 3) points lie inside this stretch's share of the land."""
        centres, margin = _centres(self.world.graph, self._spacing), np.full(len(points), np.inf, np.float32)
        own, others = centres[self.stop], np.delete(centres, self.stop, axis=0)
        for other in others[lengths(others - own) < OPTIONS.rivals]:
            margin = np.minimum(margin, inside_bisector(points[:, :2], own, other))
        return margin

    def surroundings(self) -> list[PointCloud]:
        clouds = (self.world.placed_coarse_points(part) for part in self.sources if part not in self.parts)
        return [cloud.select(self.margin(cloud.positions) > -OPTIONS.surroundings) for cloud in clouds]

    def camera_poses(self, plan: Plan) -> list[Pose]:
        """List those poses of the user's own camera that are nearest to this stretch."""
        positions = np.array([pose.position for pose in plan.camera]).reshape(-1, 3)
        nearest = lengths(positions[:, None, :2] - _centres(self.world.graph, self._spacing)).argmin(axis=1)
        return [pose for pose, stop in zip(plan.camera, nearest, strict=True) if stop == self.stop]

    @cached_property
    def _obstacles(self) -> Obstacles:
        clouds = map(self.world.placed_coarse_points, self.sources)
        return Obstacles(
            PointCloud.join([each.select(np.arange(0, len(each), SAFE_OPTIONS.thinning)) for each in clouds])
        )

    def may_patch(self, points: Array) -> Array:
        """Objects are closed bodies, so a patch beside one could only be a web across a gap."""
        return (self.margin(points) > 0) & ~self._obstacles.belong_to_objects(points)

    def eyes(self, runs: list[list[Pose]]) -> Array:
        """Return the (E, 3) positions of the station and the cameras."""
        return np.array([self.stations[0], *(pose.position for run in runs for pose in run)], np.float32)

    def runs(self, plan: Plan, turn: int) -> list[list[Pose]]:
        """List the runs of poses that one round films."""
        ways, own = ways_from(self.world.graph, self.stop, self._spacing), self.camera_poses(plan)
        moved = (
            movement(name, way, plan.reach, self._obstacles, turn) for way in ways for name in plan.movements
        )
        return [
            *filter(None, moved),
            *(own[k : k + OPTIONS.steps] for k in range(0, len(own), OPTIONS.steps)),
        ]
