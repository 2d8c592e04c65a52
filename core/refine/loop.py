"""WonderFree's loop (its section 3.1): render new views, restore them, and fit the world to the result."""

from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, replace
from functools import partial
from itertools import compress
from typing import Final

import numpy as np
from scipy import ndimage

from ..errors import UserError
from ..geometry.lifting import TERRAIN, card_side
from ..geometry.parallel import in_parallel
from ..geometry.resampling import OPTIONS as RESAMPLING_OPTIONS
from ..protocols import Land, Renderer, Reporter, Restorer
from ..route.sight import OPTIONS as SIGHT_OPTIONS
from ..route.sight import longest_texel
from ..storage.refinements import holds_refinement, store_refinement
from ..storage.steps import key_of
from ..storage.world import World
from ..types import Array, Clip, Layer, PointCloud, Sheet
from .fitting import Fit, PieceFit, TextureFit
from .hole_tiles import Patches
from .open_land import FINER, finer_terrain, replanted
from .options import OPTIONS
from .photographs import fit_photographs
from .stretch import Plan, Sights, Stretch
from .trajectories import in_runs
from .working_copy import WorkingCopy

VERSION: Final = 2  # Raise it when the same inputs and options give another refinement.


@dataclass(frozen=True)
class Means:
    """What a world is mended with."""

    restorer_for: Callable[[int], Restorer]  # Takes a stretch's stop.
    renderer: Renderer
    # Takes a part that has terrain, and (E, 3) eyes. Without it only holes are closed.
    land_of: Callable[[str, Array], Land] | None = None


def _key(stretch: Stretch, restorer: Restorer) -> str:
    changed = (thing for part in stretch.sources for thing in stretch.sights.changed_objects(part))
    placements = [list(map(astuple, thing.placements)) for thing in changed]
    cameras = [stretch.plan.movements, stretch.plan.reach, list(map(astuple, stretch.camera_poses))]
    method = [VERSION, *map(astuple, (OPTIONS, SIGHT_OPTIONS, RESAMPLING_OPTIONS)), restorer.identity]
    return key_of(method, stretch.sources, placements, cameras)


def _is_faulty(faults: Array, enlarged: float) -> Array:
    return (faults > (enlarged, OPTIONS.few_missing)).any(axis=1)


def _is_due(stretch: Stretch) -> bool:
    if not (poses := stretch.all_poses) or stretch.witnesses:
        return bool(poses)
    return bool(
        _is_faulty(stretch.faults(poses, map(stretch.sights.of, stretch.parts)), OPTIONS.few_enlarged).any()
    )


def refine_world(world: World, plan: Plan, means: Means, reporter: Reporter) -> int:
    """Refine each stretch that has faults and is not stored with the same inputs. Return how many did."""
    sights, count, mended = Sights(world, plan), len(world.spec.stops), 0
    stretches = (Stretch(world, stop, plan, sights) for stop in range(count))
    if plan.camera and not any(stretch.camera_poses for stretch in stretches):
        raise UserError(
            f"The camera never comes within {OPTIONS.farthest:g} m of a station.",
            "Move it nearer; its positions are metres in the world's own axes.",
        )
    world.use_refined = True
    world.save()

    def tell(stop: int, step: str, share: float) -> None:
        reporter.progress(f"Sphere {stop}: {step}", (stop + share) / count)

    for stop in range(count):
        stretch = Stretch(world, stop, plan, sights)
        key = _key(stretch, means.restorer_for(stop))
        tell(stop, "looking", 0)
        if not holds_refinement(world, stretch.parts, key) and _is_due(stretch):
            store_refinement(world, refine_stretch(stretch, means, partial(tell, stop)), key, stretch.sources)
            mended += 1
            for part in stretch.parts:
                reporter.emit("part", name=part)
    reporter.progress("Refined", 1)
    return mended


def _compose_open_land(stretch: Stretch, copy: WorkingCopy, means: Means) -> None:
    longest = longest_texel(stretch.world.spec.width)
    for part, sheets in copy.sheets.items() if means.land_of else ():
        has_terrain = any(sheet.name.startswith(TERRAIN) for sheet in sheets)
        land = means.land_of(part, copy.eyes) if means.land_of and has_terrain else None
        if land:
            sheets = list(finer_terrain(sheets, copy.eyes, longest, land))
        copy.sheets[part] = replanted(sheets, copy.eyes, longest, stretch.from_walk, land)


def _restore(
    stretch: Stretch, copy: WorkingCopy, clips: Sequence[Clip], restorer: Restorer, turn: int, repaints: bool
) -> float:
    """Take the restored faults of clips into the sheets. Return the share of pixels that were closed."""
    longest = longest_texel(stretch.world.spec.width)

    eyes = np.array([views[0].position for clip in clips for views in clip.cameras], np.float32)

    def fit_of(sheet: Sheet) -> Fit | None:
        if sheet.name.endswith(FINER):
            return TextureFit(sheet, eyes)
        is_land = sheet.layer != Layer.FOREGROUND and not card_side(sheet)
        return PieceFit.of(sheet, clips, longest) if repaints and is_land else None

    fits = {part: in_parallel(fit_of, own) for part, own in copy.sheets.items()}
    every, patches = [fit for own in fits.values() for fit in own if fit], Patches(stretch.may_patch)
    for clip in clips:
        claims = np.any([clip.hole & False, *in_parallel(partial(Fit.claim, clip=clip), every)], axis=0)
        enlarged = np.logical_and(
            ndimage.maximum_filter(claims, (1, OPTIONS.speck, OPTIONS.speck)), clip.depth > 0
        )
        restored = restorer.restore(replace(clip, enlarged=enlarged))
        in_parallel(partial(Fit.take, restored=restored), every)
        patches.add(clip, restored)
    for part, own in fits.items():
        copy.sheets[part] = [
            new
            for sheet, fit in zip(copy.sheets[part], own, strict=True)
            for new in (fit.result(f"{sheet.name}-mended{turn}", part == stretch.sphere) if fit else [sheet])
        ]
    copy.sheets[stretch.sphere] += patches.sheets(f"patches-{turn}")
    return patches.closed_share


def refine_stretch(
    stretch: Stretch, means: Means, tell: Callable[[str, float], None]
) -> dict[str, tuple[list[Sheet], list[PointCloud]]]:
    """Return the refined sheets of each of the stretch's parts, and each sheet's points."""
    tell("composing", 0.05)
    copy, film, restorer = WorkingCopy(stretch, means.renderer), None, means.restorer_for(stretch.stop)
    if stretch.witnesses:
        fit_photographs(stretch, copy, means.renderer)
    _compose_open_land(stretch, copy, means)
    last, closed, repaints = np.inf, 0.0, means.land_of is not None
    # The first round films whichever poses saw faults before that, so the restorer goes over the new land.
    sights = map(stretch.sights.of, stretch.parts)
    for turn in range(OPTIONS.max_rounds):
        poses = stretch.poses(turn)
        faults = stretch.faults(poses, sights) * (repaints, 1)
        due = _is_faulty(faults, OPTIONS.few_enlarged)
        due &= faults.sum() / max(len(poses), 1) < (1 - OPTIONS.least_gain) * last
        due |= closed > OPTIONS.few_missing  # Rays miss the holes near the horizon.
        if not due.any():
            break
        tell(f"round {turn + 1}", 0.9 - 0.6 * 0.4**turn)
        copy.show()
        film, last = film or copy.film(), faults.sum() / len(poses)
        clips = list(film.clips(in_runs(list(compress(poses, due)))))
        closed = _restore(stretch, copy, clips, restorer, turn, repaints)
        sights = (stretch.sights.of_sheets(part, sheets) for part, sheets in copy.sheets.items())
    tell("storing", 0.9)
    return copy.result()
