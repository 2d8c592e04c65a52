"""WonderFree's loop (its section 3.1): render new views, restore them, and fit the world to the result."""

from collections.abc import Callable
from dataclasses import astuple
from functools import partial
from itertools import chain
from typing import Final

from ..geometry.parallel import in_parallel
from ..geometry.resampling import OPTIONS as RESAMPLING_OPTIONS
from ..protocols import Renderer, Reporter, Restorer
from ..storage.refinements import holds_refinement, store_refinement
from ..storage.steps import key_of
from ..storage.world import World
from ..types import PointCloud, Sheet
from .fitting import Fit, corrections_of
from .hole_tiles import Patches
from .options import OPTIONS
from .photographs import fit_photographs
from .stretch import Plan, Stretch
from .working_copy import WorkingCopy

VERSION: Final = 1  # Raise it when the same inputs and options give another refinement.


def _key(stretch: Stretch, plan: Plan, restorer: Restorer) -> str:
    changed = (thing for part in stretch.sources for thing in stretch.changed_objects(part))
    placements = [list(map(astuple, thing.placements)) for thing in changed]
    cameras = [plan.movements, plan.reach, list(map(astuple, stretch.camera_poses(plan)))]
    method = [VERSION, astuple(OPTIONS), astuple(RESAMPLING_OPTIONS), restorer.identity]
    return key_of(method, stretch.sources, placements, cameras)


def refine_world(
    world: World, plan: Plan, restorer_for: Callable[[int], Restorer], renderer: Renderer, reporter: Reporter
) -> None:
    """Refine stretch by stretch, leaving out those that are stored with the same inputs."""
    waiting = []
    for stop in range(len(world.spec.stops)):
        stretch = Stretch(world, stop)
        key = _key(stretch, plan, restorer_for(stop))
        if (plan.movements or stretch.camera_poses(plan)) and not holds_refinement(world, stretch.parts, key):
            waiting.append((stop, key))
    world.use_refined = True
    world.save()

    def tell(done: int, step: str, share: float) -> None:
        reporter.progress(f"Sphere {waiting[done][0]}: {step}", (done + share) / len(waiting))

    for done, (stop, key) in enumerate(waiting):
        stretch = Stretch(world, stop)
        refined = refine_stretch(stretch, plan, restorer_for(stop), renderer, partial(tell, done))
        store_refinement(world, refined, key, stretch.sources)
        for part in stretch.parts:
            reporter.emit("part", name=part)
    reporter.progress("Refined", 1)


def refine_stretch(
    stretch: Stretch, plan: Plan, restorer: Restorer, renderer: Renderer, tell: Callable[[str, float], None]
) -> dict[str, tuple[list[Sheet], list[PointCloud]]]:
    """Return the refined sheets of each of the stretch's parts, and each sheet's points."""
    tell("preparing", 0)
    copy, film = WorkingCopy(stretch, stretch.eyes(stretch.runs(plan, 0)), renderer), None
    if stretch.witnesses:
        tell("photographs", 0.05)
        fit_photographs(stretch, copy, renderer)
    for turn in range(OPTIONS.max_rounds):
        copy.show()
        film, runs = film or copy.film(), stretch.runs(plan, turn)
        fits = {part: [Fit(sheet, stretch.eyes(runs)) for sheet in own] for part, own in copy.sheets.items()}
        patches = Patches(stretch.may_patch)
        for index, clip in enumerate(film.clips(runs)):
            tell(f"round {turn + 1}", 0.9 - 0.7 * (1 - 0.9 * index / len(runs)) * 0.1**turn)
            restored = restorer.restore(clip)
            corrections = corrections_of(clip, restored)
            in_parallel(partial(Fit.add, clip=clip, corrections=corrections), chain(*fits.values()))
            patches.add(clip, restored)
        for part, own in fits.items():
            copy.sheets[part] = in_parallel(partial(Fit.result, anchors=film.anchors), own)
        copy.sheets[stretch.sphere] += patches.sheets(f"patches-{turn}")
        if patches.closed_share < OPTIONS.few_holes:
            break
    tell("storing", 0.9)
    return copy.result()
