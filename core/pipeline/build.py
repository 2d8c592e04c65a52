"""Run the three stages for a spec, computing only what its folder does not already hold."""

import time
from dataclasses import replace
from pathlib import Path

from ..protocols import Models, Renderer, Reporter
from ..route.line import plan_route
from ..spec import WorldSpec
from ..storage.sources import as_stored, check_sources, claimed, copy_sources, stored_world
from ..storage.steps import arrange
from ..storage.versions import note_versions
from ..storage.world import World
from .job import COSTS, Job
from .panoramas import make_panoramas, origin_of
from .stage1_spheres import build_spheres
from .stage2_joins import fuse_pairs
from .stage3_assembly import assemble


def build_world(
    spec: WorldSpec,
    folder: Path,
    models: Models,
    renderer: Renderer,
    reporter: Reporter,
    until_panoramas: bool = False,
) -> World:
    """Whatever can be refused is refused before anything is written."""
    started = time.perf_counter()
    plan_route(spec)
    check_sources(spec, folder)
    stored = stored_world(folder)
    roles = ["panorama"] if spec.is_generative else []
    roles += [] if until_panoramas else ["depth", "masks", "fill"]
    try:
        models.fetch(roles)
        with claimed(folder):
            world = World(folder, replace(spec, stops=tuple(as_stored(stop, folder) for stop in spec.stops)))
            world.layout = _settled_layout(world.spec, stored)
            world.models = {role: models.identity(role) for role in roles}
            if stored:
                note_versions(stored.spec, world)
                world.refined, world.use_refined = stored.refined, stored.use_refined
            copy_sources(spec, world)
            world.save()
            parts = arrange(world, [origin_of(world.spec, index) for index in range(len(spec.stops))])
            job = Job(world, parts, models, renderer, reporter, _cost(spec, until_panoramas), started)
            make_panoramas(job)
            if not until_panoramas:
                fuse_pairs(build_spheres(job))
                assemble(job)
            return world
    finally:
        models.release()


def _settled_layout(spec: WorldSpec, stored: World | None) -> str | None:
    """What `auto` chose stands while the first stop does, or a redo could change every part."""
    if spec.layout != "auto":
        return spec.layout
    same = stored and stored.spec.layout == "auto" and origin_of(stored.spec, 0) == origin_of(spec, 0)
    return stored.layout if stored and same else None


def _cost(spec: WorldSpec, until_panoramas: bool) -> float:
    spheres = len(spec.stops)
    cost = COSTS["painting"] * sum(not stop.panorama for stop in spec.stops) + COSTS["panorama"] * spheres
    if not until_panoramas:
        cost += (2 * spheres - 1) * sum(
            COSTS[stage] for stage in ("depth", "foreground", "background", "lift")
        )
        cost += (
            spheres * COSTS["heading"] + (spheres - 1) * (COSTS["render"] + COSTS["fill"]) + COSTS["assembly"]
        )
    return cost
