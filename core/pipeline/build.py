"""Run the three stages for a spec, computing only what its folder does not already hold."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from ..errors import UserError
from ..protocols import Models, Renderer, Reporter
from ..repaint.replaying import apply_strokes, tidy
from ..route.branching.checks import require_sound
from ..route.planning import plan_graph
from ..spec import Ablation, WorldSpec
from ..storage.changes.by_hand import read_by_hand
from ..storage.changes.erasing import sweep
from ..storage.changes.past import Command, Past
from ..storage.changes.versions import without_stopped_change
from ..storage.changes.withholding import withhold_shelves
from ..storage.folders import (
    abandon,
    claimed,
    drop_finished,
    is_empty,
    keep_finished,
    scratch_copy,
    stored_world,
)
from ..storage.identities import source_of
from ..storage.images import decodes
from ..storage.objects.changes import read_changes
from ..storage.objects.clicks import read_clicks
from ..storage.older.refinement import carry_refinement
from ..storage.older.upgrade import upgrade, without_manifest
from ..storage.parts import arrange, own_strays, require_usable_edits, stored_parts
from ..storage.pictures.ledger import Ledger
from ..storage.refinements import arrange_twins
from ..storage.world import World, sphere_name
from .job import Job
from .methods import method_of
from .panoramas import make_panoramas, show_rough
from .sources.copying import Originals, copy_sources, originals_of, wanted_back
from .sources.naming import as_stored, check_sources
from .sources.people import remove_people
from .stage1_spheres import build_spheres
from .stage2_joins import fuse_pairs
from .stage3_assembly import assemble
from .walks.poses import place_photographs


def build_world(
    spec: WorldSpec,
    folder: Path,
    models: Models,
    renderer: Renderer,
    reporter: Reporter,
    until_panoramas: bool = False,
    command: Command | None = None,
    ablation: Ablation | None = None,
) -> World:
    """Build it. Whatever can be refused is refused before anything is written.

    The change that a `command` makes stays unfinished until `see_through`.
    """
    started = time.perf_counter()
    graph, stored = plan_graph(spec), stored_world(folder)
    standing = stored.graph if stored else None
    # Until its photographs are matched, the shape of a walk is not known.
    has_walks = spec.has_own_places and any(map(spec.may_capture, range(len(spec.stops) - 1)))
    if not has_walks:
        require_sound(spec, graph, standing)
    check_sources(spec.stops, folder)
    world = World(folder, replace(spec, stops=as_stored(spec.stops, folder, stored)))
    world.announce = lambda message: reporter.emit("note", message=message)
    originals = originals_of(spec.stops, world)
    _require_usable_files(world, originals)
    anew, roles = wanted_back(world, stored, originals), _roles(world, stored, until_panoramas)

    def job_for(world: World) -> Job:
        return Job(world, {}, models, renderer, reporter, started, ablation or Ablation())

    def begin(job: Job) -> None:
        world = job.world
        world.method_of = cache(partial(method_of, models))
        world.models = {role: models.identity(role) for role in roles}
        _take_over(world, stored, command)
        copy_sources(job, originals, anew)
        world.save()
        job.parts = arrange(world)
        arrange_twins(world)
        if spec.remove_people:
            remove_people(job)
        job.plan(until_panoramas)

    def place(job: Job) -> None:
        place_photographs(job)
        if has_walks:
            require_sound(job.spec, job.world.graph, standing)

    try:
        models.fetch(roles)
        with claimed(folder), ExitStack() as beside:
            job, is_new = job_for(world), is_empty(folder)
            has_news = not all(world.file(name).is_file() for name in originals)
            if has_news and not (spec.is_generative or models.inpainter):  # While the photographs are read.
                beside.enter_context(job.loading(*(role for role in ("sky", "depth") if role in roles)))
            if not is_new and (has_walks or spec.insists_on_a_walk):
                _rehearse(job, job_for, begin, place)
            else:
                begin(job)
            try:
                if not until_panoramas and spec.stops[0].panorama:
                    show_rough(job)
                place(job)
            except UserError:
                if is_new:
                    abandon(world)
                raise
            if not until_panoramas:
                job.plan_walks()
            make_panoramas(job, show_first=not until_panoramas)
            if not until_panoramas:
                build_spheres(job, fuse_pairs)
                carry_refinement(world)
                apply_strokes(world)
                assemble(job)
                tidy(world)
            sweep(world)
            return world
    finally:
        models.release()


def see_through(world: World) -> None:
    """End a command. Until then the same command resumes its change; afterwards it makes another."""
    if world.past.unfinished:
        with claimed(world.folder):
            if now := stored_world(world.folder):
                world.past = now.past = now.past.seen_through(now.spec.stops)
                now.save()


def _require_usable_files(world: World, originals: Originals) -> None:
    """Refuse now whichever of the user's files in the folder a later step would refuse."""
    ledger = Ledger(world)
    retouched = {name for name in originals if world.file(name).is_file() and ledger.is_users(name)}
    retouched = {name for name in retouched if decodes(world.file(name))}  # A damaged one is copied again.
    check_sources([stop for stop in world.spec.stops if stop.file in retouched], world.folder)
    require_usable_edits(world)
    read_changes(world)
    read_clicks(world)
    read_by_hand(world)


def _rehearse(
    job: Job, job_for: Callable[[World], Job], begin: Callable[[Job], None], place: Callable[[Job], None]
) -> None:
    """Only matching tells whether photographs show one place, so it is tried in a copy of the world."""
    with scratch_copy(world := job.world) as copy:
        begin(trial := job_for(World(copy, world.spec)))
        place(trial)
        begin(job)
        tried = {part.owner: part for part in trial.parts.values()}  # Its stops may have a new order.
        for name in map(sphere_name, range(len(world.spec.stops))):
            job.parts[name].adopt(tried[job.parts[name].owner])


def _roles(world: World, stored: World | None, until_panoramas: bool) -> list[str]:
    stops = [*world.spec.stops, *(stored.remembered_stops if stored and world.spec.remove_people else ())]
    roles = ["panorama"] * world.spec.is_generative + ["sky"] * any(stop.panorama for stop in stops)
    roles += ["people", "masks"] * world.spec.remove_people
    return list(dict.fromkeys(roles + ["depth", "sky", "masks", "fill"] * (not until_panoramas)))


def _past(world: World, old: World, command: Command | None) -> Past:
    past, ids = old.past, set(world.stop_ids)
    if command or world.spec.stops != old.spec.stops:
        base = without_stopped_change(old)
        past = base.past.with_change(base.spec.stops, world.spec.stops, command)
    former = {stop_id: source for stop_id, source in past.former.items() if stop_id not in ids}
    for index, stop in enumerate(old.spec.stops):
        if stop.id not in ids:
            former[old.spec.stop_id(index)] = source_of(stop)
            name = stop.caption if stop.name else Path(stop.file or "").name or stop.prompt
            world.announce(f"Sphere {index} ({name}) leaves the world.")
    return replace(past, former=former)


def _take_over(world: World, stored: World | None, command: Command | None) -> None:
    """Keep what must outlive the world that the folder holds."""
    old = stored_world(world.folder)
    if (old and old.spec) != (stored and stored.spec):
        raise UserError(f"Another job has changed {world.folder} meanwhile.", "Run this again.")
    if old is None:
        if not stored_parts(world.folder):
            return
        old = without_manifest(world.folder, world.spec)
    old.announce = world.announce
    upgrade(old, world)
    if old.complete:
        keep_finished(old)
    own_strays(old)
    if world.spec.remove_people and not old.spec.remove_people:
        drop_finished(old)  # An export must not fall back on it.
        if old.past.former:  # What is left of those stops cannot be searched.
            withhold_shelves(old, old.remembered_ids)
    world.past = _past(world, old, command)
    world.refined, world.use_refined = old.refined, old.use_refined
    world.repainted = old.repainted
