"""A sphere and the join after it: what is refined at one time, and stored as one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..geometry.lines import inside_bisector
from ..geometry.projection import lengths
from ..route.safe_region import THINNING
from ..route.tour import Tour
from ..spec import USUAL_SPACING
from ..storage.objects.catalogue import WorldObject, objects_in
from ..storage.world import World, part_names, sphere_name
from ..types import Array, PointCloud
from .trajectories import AHEAD, Obstacles, Pose, in_runs, movement

RIVALS = 32.0  # m. A stretch that is farther off claims no land that a camera here comes near.
SHARED = 5.0  # m within which the stops of a captured walk hold one another's floors and walls.
SURROUNDINGS = 3.0  # m of the neighbouring parts that are rendered too.


@dataclass(frozen=True)
class Plan:
    """Where the camera will go."""

    movements: tuple[str, ...]
    reach: float  # m to each side of the path
    camera: tuple[Pose, ...] = ()


@dataclass(frozen=True)
class Stretch:
    world: World
    index: int

    def _names(self, before: int, after: int) -> list[str]:
        names = part_names(len(self.world.spec.stops))
        window = names[max(2 * self.index - before, 0) : 2 * self.index + 2 + after]
        return [name for name in window if name in self.world.parts]

    @property
    def witnesses(self) -> list[int]:
        """In a captured walk, any stop nearby may hold some of the surfaces here."""
        walk = next((walk for walk in self.world.walks if self.index in walk), ())
        apart = lengths(self.world.stations - self.stations[0])
        return [k for k in walk if apart[k] < SHARED or abs(k - self.index) <= 2]

    @property
    def parts(self) -> list[str]:
        return self._names(0, 0)

    @property
    def sources(self) -> dict[str, str]:
        """Every part that is rendered, with its revision."""
        return {
            part: self.world.parts[part] for part in (*self._names(1, 1), *map(sphere_name, self.witnesses))
        }

    def changed_objects(self, part: str) -> list[WorldObject]:
        """Those that the user has moved, copied or deleted."""
        return [thing for thing in objects_in(self.world, part, coarse=True) if thing.is_changed]

    @property
    def stations(self) -> Array:
        return self.world.stations[self.index : self.index + 2]

    @cached_property
    def line(self) -> Array:
        return self.world.route.around(self.index - 1, self.index + 2).astype(np.float32)

    @cached_property
    def _middles(self) -> Array:
        return self._walk.positions(self._starts + 0.25 * self._lengths)[:, :2]

    @cached_property
    def _walk(self) -> Tour:
        return Tour.of(self.world.graph)

    @cached_property
    def _starts(self) -> Array:
        return self._walk.walked[:: self.world.route.stride]

    @cached_property
    def _lengths(self) -> Array:
        """Metres from each station to the next."""
        return np.append(np.diff(self._starts), self.world.spec.fixed_spacing or USUAL_SPACING)

    def margin(self, points: Array) -> Array:
        """Metres by which (N, 3) points lie inside this stretch's share of the land."""
        own, margin = self._middles[self.index], np.full(len(points), np.inf, np.float32)
        others = np.delete(self._middles, self.index, axis=0)
        for other in others[lengths(others - own) < RIVALS]:
            margin = np.minimum(margin, inside_bisector(points[:, :2], own, other))
        return margin

    def surroundings(self) -> list[PointCloud]:
        clouds = (self.world.placed_coarse_points(part) for part in self.sources if part not in self.parts)
        return [cloud.select(self.margin(cloud.positions) > -SURROUNDINGS) for cloud in clouds]

    def camera_poses(self, plan: Plan) -> list[Pose]:
        places = np.array([pose.position for pose in plan.camera]).reshape(-1, 3)
        nearest = lengths(places[:, None, :2] - self._middles).argmin(axis=1)
        return [pose for pose, index in zip(plan.camera, nearest, strict=True) if index == self.index]

    @cached_property
    def _obstacles(self) -> Obstacles:
        clouds = (self.world.placed_coarse_points(part) for part in self.sources)
        return Obstacles(
            PointCloud.join([cloud.select(np.arange(0, len(cloud), THINNING)) for cloud in clouds])
        )

    def may_patch(self, points: Array) -> Array:
        """Objects are closed bodies, so a patch beside one could only be a web across a gap."""
        return (self.margin(points) > 0) & ~self._obstacles.belong_to_objects(points)

    def eyes(self, runs: list[list[Pose]]) -> Array:
        """(E, 3): the station, and where the cameras are."""
        return np.array([self.stations[0], *(pose.position for run in runs for pose in run)], np.float32)

    def runs(self, plan: Plan, turn: int) -> list[list[Pose]]:
        start, reach = self._starts[self.index], (AHEAD * self._lengths[self.index], plan.reach)
        moved = (movement(name, self._walk, start, reach, self._obstacles, turn) for name in plan.movements)
        return [*filter(None, moved), *in_runs(self.camera_poses(plan))]
