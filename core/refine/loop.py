"""WonderFree's loop (its section 3.1): render new views, restore them, and fit the world to the result."""

from collections.abc import Callable
from dataclasses import astuple, dataclass

import numpy as np

from ..geometry.projection import focal_length
from ..geometry.resampling import resample
from ..protocols import Renderer, Reporter, Restorer
from ..storage.objects.catalogue import moved_points
from ..storage.refinements import holds_refinement, store_refinement
from ..storage.sheets import require_sheets
from ..storage.skies import Skies
from ..storage.steps import key_of
from ..storage.world import World
from ..types import Array, PointCloud, Sheet
from .consistview import FOV, SIDE_SHARE
from .filming import Film
from .fitting import Fit, corrections_of
from .hole_tiles import Patches
from .stretch import Plan, Stretch
from .subdivision import subdivide
from .trajectories import Pose

FINEST_VIEWS = 4096  # Pixels round a panorama.
MAX_ROUNDS = 4
COLOUR_ROUNDS = 2  # Later ones would only pile up grain, so holes alone call for them.
FEW_HOLES, FEW_LEVELS = 0.002, 3.0


@dataclass(frozen=True)
class Gain:
    closed: float  # The share of the frames' pixels that were holes and got points.
    recoloured: float  # Root mean square, in levels, over all that the frames showed.

    def is_small(self, rounds: int) -> bool:
        return self.closed < FEW_HOLES and (self.recoloured < FEW_LEVELS or rounds >= COLOUR_ROUNDS)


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
    """The refined sheets of the stretch's parts, and each sheet's points.

    An object that the user has changed is filmed where it was put, and its own sheet stays as it is.
    """
    world, width = stretch.world, min(stretch.world.spec.width, FINEST_VIEWS)
    tell("preparing", 0)
    eyes = _eyes([run for turn in (0, 1) for run in stretch.runs(plan, turn)], stretch)
    pixel = 1 / focal_length(round(SIDE_SHARE * width), FOV)
    sheets = {
        part: [subdivide(sheet, eyes, pixel) for sheet in require_sheets(world, part)]
        for part in stretch.parts
    }

    def points(sheet: Sheet) -> PointCloud:
        return resample(sheet, stretch.line, min(world.spec.width, width * sheet.fineness), eyes)

    surroundings, film, aside = stretch.surroundings(), None, {}
    for part in stretch.parts:
        moves = {thing.sheet: thing.moves for thing in stretch.changed_objects(part)}
        aside[part] = [sheet for sheet in sheets[part] if sheet.name in moves]
        sheets[part] = [sheet for sheet in sheets[part] if sheet.name not in moves]
        surroundings += [moved_points(points(s), move) for s in aside[part] for move in moves[s.name]]
    for turn in range(MAX_ROUNDS):
        renderer.load([*surroundings, *(PointCloud.join(list(map(points, own))) for own in sheets.values())])
        film = film or Film(
            renderer,
            Skies(world).at(stretch.stations.mean(axis=0)),
            stretch.stations,
            width,
            world.layout == "tunnel",
        )

        def tell_round(share: float, turn: int = turn) -> None:
            tell(f"round {turn + 1}", min(0.1 + 0.8 * (turn + share) / COLOUR_ROUNDS, 0.9))

        sheets, gain = _round(stretch, sheets, stretch.runs(plan, turn), film, restorer, turn, tell_round)
        if gain.is_small(turn + 1):
            break
    tell("storing", 0.9)
    whole = {part: sheets[part] + aside[part] for part in sheets}
    return {part: (own, list(map(points, own))) for part, own in whole.items()}


def _eyes(runs: list[list[Pose]], stretch: Stretch) -> Array:
    return np.array([stretch.stations[0], *(pose.position for run in runs for pose in run)], np.float32)


def _round(
    stretch: Stretch,
    sheets: dict[str, list[Sheet]],
    runs: list[list[Pose]],
    film: Film,
    restorer: Restorer,
    turn: int,
    tell: Callable[[float], None],
) -> tuple[dict[str, list[Sheet]], Gain]:
    fits = {part: [Fit(sheet, _eyes(runs, stretch)) for sheet in sheets[part]] for part in sheets}
    patches, pixels = Patches(stretch.may_patch), 0
    for index, run in enumerate(runs):
        tell(index / len(runs))
        clip = film.clip(run)
        restored = restorer.restore(clip)
        corrections = corrections_of(clip, restored)
        for fit in (fit for part in fits for fit in fits[part]):
            fit.add(clip, corrections)
        patches.add(clip, restored)
        pixels += clip.hole.size
    results = {part: [fit.result(film.anchors) for fit in fits[part]] for part in fits}
    fitted = {part: [sheet for sheet, _ in results[part]] for part in results}
    fitted[stretch.parts[0]] += patches.sheets(f"patches-{turn}")
    changes = np.concatenate([change for part in results for _, change in results[part]])
    recoloured = float(np.sqrt(np.square(changes).sum(dtype=np.float64) / max(changes.size, 1)))
    return fitted, Gain(patches.pixels / max(pixels, 1), recoloured)
