"""A sphere and the joins that lead on from it: what is refined at one time, and stored as one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import chain, compress, product

import numpy as np

from ..geometry.lines import distance_to_line, inside_bisector
from ..geometry.projection import lengths, nearest_distance
from ..route.graph import Graph, Link
from ..route.roaming import Roaming
from ..route.sight import Sight
from ..spec import USUAL_SPACING
from ..storage.objects.catalogue import WorldObject, objects_in, transformed
from ..storage.sheets import require_sheets
from ..storage.world import World, join_name, sphere_name
from ..types import Array, PointCloud, Sheet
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


class Sights:
    """Those of a world's parts as generated. The last few are remembered, since stretches share them."""

    def __init__(self, world: World, plan: Plan) -> None:
        self._world, self.of = world, lru_cache(8)(self._of)
        positions = np.array([pose.position for pose in plan.camera]).reshape(-1, 3)
        aside = nearest_distance(positions, world.stations).max() if plan.camera else 0
        self._reach = min(max(aside, plan.reach) + OPTIONS.surroundings, OPTIONS.farthest)

    def changed_objects(self, part: str) -> list[WorldObject]:
        """List those that the user has moved, copied or deleted."""
        return [thing for thing in objects_in(self._world, part, coarse=True) if thing.is_changed]

    def of_sheets(self, part: str, sheets: Sequence[Sheet]) -> Sight:
        """Objects stand where the user has put them."""
        moves = {thing.sheet: thing.moves for thing in self.changed_objects(part)}
        placed = [sheet for sheet in sheets if sheet.name not in moves]
        for sheet in (sheet for sheet in sheets if sheet.name in moves):
            placed += [
                replace(sheet, positions=transformed(sheet.positions, move)) for move in moves[sheet.name]
            ]
        return Sight.of(placed, self._world.eye_of(part), self._reach, self._world.spec.width)

    def _of(self, part: str) -> Sight:
        return self.of_sheets(part, require_sheets(self._world, part))


@dataclass(frozen=True)
class Stretch:
    """Each join belongs to the stretch of the stop at which its link starts."""

    world: World
    stop: int
    plan: Plan
    sights: Sights

    @classmethod
    def of(cls, world: World, stop: int, plan: Plan) -> "Stretch":
        return cls(world, stop, plan, Sights(world, plan))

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

    @property
    def _around(self) -> list[str]:
        """List the other parts that its cameras may stand over."""
        graph = self.world.graph
        stops = graph.neighbours(self.stop)
        joins = (join_name(number) for stop in stops for number in graph.joins_at(stop))
        return sorted({*self.sources, *map(sphere_name, stops), *joins}.difference(self.parts))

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

    @cached_property
    def roaming(self) -> Roaming:
        return Roaming.of(self.world.spec, self.stations[0]).moved(self.stations[0])

    def from_walk(self, plan: Array) -> Array:
        """Return the metres from which the land at (N, 2) positions was made to be seen."""
        return self.roaming.seen_from(plan, distance_to_line(plan, self.line[:, :2]))

    def margin(self, points: Array) -> Array:
        """Return the metres by which (N, 3) points lie inside this stretch's share of the land."""
        centres, margin = _centres(self.world.graph, self._spacing), np.full(len(points), np.inf, np.float32)
        own, others = centres[self.stop], np.delete(centres, self.stop, axis=0)
        for other in others[lengths(others - own) < OPTIONS.rivals]:
            margin = np.minimum(margin, inside_bisector(points[:, :2], own, other))
        return margin

    def surroundings(self) -> list[PointCloud]:
        clouds = (self.world.placed_coarse_points(part) for part in self._around)
        return [cloud.select(self.margin(cloud.positions) > -2 * OPTIONS.surroundings) for cloud in clouds]

    @cached_property
    def camera_poses(self) -> list[Pose]:
        """List those poses of the user's own camera that are over this stretch, or near it."""
        positions = np.array([pose.position for pose in self.plan.camera], np.float32).reshape(-1, 3)
        is_near = nearest_distance(positions, self.stations) < OPTIONS.farthest
        return list(compress(self.plan.camera, is_near & (self.margin(positions) > -OPTIONS.surroundings)))

    @cached_property
    def _obstacles(self) -> Obstacles:
        return Obstacles(PointCloud.join([self.sights.of(part).solid for part in self.sources]))

    def may_patch(self, points: Array) -> Array:
        """Objects are closed bodies, so a patch beside one could only be a web across a gap."""
        return (self.margin(points) > 0) & ~self._obstacles.belong_to_objects(points)

    def poses(self, turn: int) -> list[Pose]:
        """List those that one round looks from. Its joins also reach to the sides of the next stations."""
        graph, plan, poses = self.world.graph, self.plan, []
        for stop in (self.stop, *(link.end for link in self._onward.values())):
            names = [name for name in plan.movements if stop == self.stop or name in ("left", "right")]
            for way, name in product(ways_from(graph, stop, self._spacing), names):
                poses += movement(name, way, plan.reach, self._obstacles, turn)
        own = self.camera_poses  # Those of a long move take turns.
        return [*dict.fromkeys(poses), *(own[turn % 2 :: 2] if len(own) > OPTIONS.steps else own)]

    @property
    def all_poses(self) -> list[Pose]:
        return list(dict.fromkeys([*self.poses(0), *self.camera_poses]))

    def faults(self, poses: Sequence[Pose], own: Iterable[Sight]) -> Array:
        """Return the (N, 2) shares of what poses see that is enlarged in its `own` parts, and missing."""
        others = (self.sights.of(part).excused() for part in self._around)
        sight = Sight.join(chain(own, others))
        found = (sight.faults(np.array([pose.position]), OPTIONS.rays, pose.pitch) for pose in poses)
        return np.reshape(list(found), (-1, 2))
