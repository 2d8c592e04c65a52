"""WonderFree's loop (its section 3.1): render new views, restore them, and fit the world to the result."""

from collections.abc import Callable
from dataclasses import astuple
from functools import partial
from itertools import chain

import numpy as np

from ..geometry.parallel import in_parallel
from ..protocols import Renderer, Reporter, Restorer
from ..storage.refinements import holds_refinement, store_refinement
from ..storage.steps import key_of
from ..storage.world import World
from ..types import Array, Clip, PointCloud, Seen, Sheet
from .consistview import Fan, locate, surface_points
from .filming import Film
from .fitting import Fit, corrections_of
from .hole_tiles import Patches
from .photographs import fit_photographs
from .shape.sweep import Sweep
from .staging import Stage
from .stretch import Plan, Stretch
from .trajectories import Pose

MAX_ROUNDS = 4
FEW_HOLES = 0.002  # Of the frames' pixels. Another round would only pile up grain, unless one closes more.
SWEPT = 6  # Pixels between those of a view that have a say in the shape.


def refine_world(
    world: World, plan: Plan, restorer_for: Callable[[int], Restorer], renderer: Renderer, reporter: Reporter
) -> None:
    """Stretch by stretch, leaving out those that are stored with the same inputs."""
    waiting = []
    for index in range(len(world.spec.stops)):
        stretch = Stretch(world, index)
        poses = [astuple(pose) for pose in stretch.camera_poses(plan)]
        changed = (thing for part in stretch.sources for thing in stretch.changed_objects(part))
        inputs = [stretch.sources, *(list(map(astuple, thing.placements)) for thing in changed)]
        key = key_of(*inputs, plan.movements, plan.reach, poses, restorer_for(index).identity)
        if (plan.movements or poses) and not holds_refinement(world, stretch.parts, key):
            waiting.append((index, key))
    world.use_refined = True
    world.save()
    for done, (index, key) in enumerate(waiting):
        stretch = Stretch(world, index)

        def tell(step: str, share: float, index: int = index, done: int = done) -> None:
            reporter.progress(f"Sphere {index}: {step}", (done + share) / len(waiting))

        refined = refine_stretch(stretch, plan, restorer_for(index), renderer, tell)
        store_refinement(world, refined, key, stretch.sources)
        for part in stretch.parts:
            reporter.emit("part", name=part)
    reporter.progress("Refined", 1)


def refine_stretch(
    stretch: Stretch, plan: Plan, restorer: Restorer, renderer: Renderer, tell: Callable[[str, float], None]
) -> dict[str, tuple[list[Sheet], list[PointCloud]]]:
    """The refined sheets of the stretch's parts, and each sheet's points."""
    tell("preparing", 0)
    stage = Stage(stretch, stretch.eyes(stretch.runs(plan, 0)), renderer)
    if stretch.witnesses:
        tell("photographs", 0.05)
        fit_photographs(stretch, stage, renderer)
    film, may_slide = None, True
    for turn in range(MAX_ROUNDS):
        stage.show()
        film, runs = film or stage.film(), stretch.runs(plan, turn)
        views = _Round(stretch, stage, runs, film)
        for index, clip in enumerate(film.clips(runs)):
            tell(f"round {turn + 1}", 0.9 - 0.7 * (1 - 0.9 * index / len(runs)) * 0.1**turn)
            views.add(clip, restorer.restore(clip))
        # Colours from views that disagree with the shape would be smeared, so they wait for the next round.
        if may_slide and (slide := views.sweep.slide()):
            stage.slide(slide)
            film, may_slide = None, False
        elif views.fit(f"patches-{turn}") < FEW_HOLES:
            break
    tell("storing", 0.9)
    return stage.result()


class _Round:
    """Gathers what restored views say about a stretch."""

    def __init__(self, stretch: Stretch, stage: Stage, runs: list[list[Pose]], film: Film) -> None:
        self._sphere, self._stage, self._anchors = stretch.parts[0], stage, film.anchors
        self._fits = {
            part: [Fit(sheet, stretch.eyes(runs)) for sheet in own] for part, own in stage.sheets.items()
        }
        self._patches, self._pixels = Patches(stretch.may_patch), 0
        self.sweep = Sweep(film.anchors[0].position)

    def add(self, clip: Clip, restored: Array) -> None:
        corrections = corrections_of(clip, restored)
        in_parallel(lambda fit: fit.add(clip, corrections), chain(*self._fits.values()))
        for step, views in enumerate(clip.cameras):
            own = clip.seen[step, ::SWEPT, ::SWEPT] == Seen.PHOTOGRAPH
            points = surface_points(views, clip.depth[step])[::SWEPT, ::SWEPT][own]
            self.sweep.add(points, clip.colour[step], restored[step], partial(_in_fan, views))
        self._patches.add(clip, restored)
        self._pixels += clip.hole.size

    def fit(self, name: str) -> float:
        """Returns the share of the frames' pixels that were holes, and are now in the sheet of this name."""
        for part, fits in self._fits.items():
            self._stage.sheets[part] = in_parallel(lambda fit: fit.result(self._anchors), fits)
        self._stage.sheets[self._sphere] += self._patches.sheets(name)
        return self._patches.pixels / max(self._pixels, 1)


def _in_fan(views: Fan, points: Array) -> tuple[Array, Array]:
    return locate(points - np.array(views[0].position, np.float32), views)[:2]
