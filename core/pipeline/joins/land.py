"""The open land of a finished world as refinement needs it: as functions of the world's plane."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace

import numpy as np
from scipy.spatial import KDTree

from ...fusion.landscape.plants.sowing import sown_sheets
from ...fusion.landscape.terrain import Terrain
from ...geometry.projection import nearest_distance
from ...protocols import Land, Models, Renderer, Reporter
from ...storage.steps import Part
from ...storage.world import World, is_join, number_of
from ...types import Array, Sheet
from ..job import Job
from ..placement import Placement


@dataclass(frozen=True)
class _Filmed(Terrain):
    """Its pieces of ground are chosen to be seen from cameras."""

    eyes: Array = field(kw_only=True)  # (E, 3): in plan, and the metres above a walker's eye.

    def off_path(self, plan: Array) -> Array:
        return plan - self.eyes[KDTree(self.eyes[:, :2]).query(plan)[1], :2]


class _Sown(_Filmed):
    """For plants, the cameras take the place of the walker."""

    def from_walk(self, plan: Array) -> Array:
        return nearest_distance(np.concatenate([plan, 0 * plan[..., :1]], axis=-1), self.eyes)

    def box(self, reach: float) -> tuple[Array, Array, Array]:
        plan = self.eyes[:, :2]
        return np.eye(2, dtype=np.float32), plan.min(axis=0) - reach, plan.max(axis=0) + reach


def _terrain_of(placement: Placement, part: str) -> tuple[Terrain, Array]:
    """Return it with its (M, 3) eye line in the world. It is measured from half way between the ends."""
    world, number = placement.job.world, number_of(part)
    if not is_join(part):
        return Terrain.around(placement.landscape(number), world.spec.sphere_seed(number)), world.stations[
            [number]
        ]
    link = world.graph.links[number]
    first, second = map(placement.landscape, link.stops)
    path = (link.line - link.line[[0, -1]].mean(axis=0))[:, :2].astype(np.float32)
    return Terrain.between(first, second, number, path, world.spec.join_seed(number)), link.line


class _Land:
    def __init__(self, terrain: Terrain, line: Array, eyes: Array) -> None:
        self._middle = (line[[0, -1]].mean(axis=0) * (1, 1, 0)).astype(np.float32)
        level, eyes = line[KDTree(line).query(eyes)[1], 2], eyes - self._middle
        eyes[:, 2] = (eyes[:, 2] - level - terrain.height(eyes[:, :2]) - terrain.eye_height).clip(0)
        own = {each.name: getattr(terrain, each.name) for each in fields(terrain)}
        self._filmed, self._sown = _Filmed(**own, eyes=eyes), _Sown(**own, eyes=eyes)

    def colour(self, plan: Array, texel: float) -> Array:
        return self._filmed.colour(plan - self._middle[:2], texel)

    def plants(self, height: Callable[[Array], Array]) -> list[Sheet]:
        sheets = sown_sheets(self._sown, lambda plan: height(plan + self._middle[:2]))
        return [replace(each, positions=each.positions + self._middle) for each in sheets]


def lands_of(
    world: World, models: Models, renderer: Renderer, reporter: Reporter
) -> Callable[[str, Array], Land]:
    """Give the land of a part that has terrain. It reads the stored pictures, and runs no network."""
    parts = {name: Part(world, name) for name in world.owners()}
    placement = Placement(Job(world, parts, models, renderer, reporter, time.perf_counter()))
    return lambda part, eyes: _Land(*_terrain_of(placement, part), eyes)
