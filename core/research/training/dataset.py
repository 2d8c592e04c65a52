"""Pairs of degraded and clean clips for training a restorer (WonderFree, section 3.4), split by scene."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...errors import UserError
from ...geometry.colour import LUMINANCE, to_bytes
from ...inputs.photographs import read_panorama
from ...panorama.depth import estimate_depth
from ...panorama.detail import DETAILS
from ...panorama.sky import find_sky
from ...pipeline.build import build_world
from ...protocols import Models, Renderer
from ...refine.options import OPTIONS
from ...refine.stretch import Plan, Stretch
from ...refine.trajectories import MOVEMENTS, Pose, in_runs
from ...refine.working_copy import WorkingCopy
from ...spec import DEFAULT_REACH, PANORAMA_WIDTHS
from ...storage.steps import file_hash
from ...types import Array
from ...worker.events import Silent
from ..truth import EYE_HEIGHT, Blender, Truth
from .clips import CAMERAS, write_pair
from .warping import warped_pair

FIRST_SEED = 1_000_000  # Of the scenes. `benchmark restore` takes only seeds below it.
QUALITY = "draft"  # Frames scale with the panoramas, so a restorer serves every quality.
SPHERES = 2  # Of a scene's world: the fewest that have a join.
RUNS = 6  # For each scene.
WARPS = 6  # For each real panorama.

# Each maps a pixel to a pixel, so a scene's panorama and its views stay alike.
STYLES: dict[str, Callable[[Array], Array]] = {
    "natural": lambda colour: colour,
    "autumn": lambda colour: colour @ np.array([[0.7, 0.25, 0], [0.6, 0.65, 0], [-0.2, 0.05, 0.9]]),
    "dusk": lambda colour: 255 * (colour / 255) ** 1.5 * (0.8, 0.75, 1.05),
    "frost": lambda colour: 255 * (0.3 * colour / 255 + 0.7 * (colour @ LUMINANCE)[..., None] / 255) ** 0.5,
    "cartoon": lambda colour: 32 * np.rint((1.6 * colour - 0.6 * (colour @ LUMINANCE)[..., None]) / 32),
}


@dataclass(frozen=True)
class Scene:
    name: str
    index: int
    split: str

    @property
    def style(self) -> str:
        return list(STYLES)[(self.index + self.index // len(STYLES)) % len(STYLES)]  # Not in step with names.

    @property
    def title(self) -> str:
        return f"{self.name}-{self.index}-{self.style}"


def planned_scenes(names: Sequence[str], count: int) -> list[Scene]:
    """One in seven is kept for validation, beginning with the last."""
    held_out = range(count - 1, -1, -7) if count > 1 else ()
    return [Scene(names[k % len(names)], k, "validation" if k in held_out else "train") for k in range(count)]


def make_scene_pairs(
    folder: Path, scene: Scene, blender: Blender, renderer: Renderer, models: Models
) -> None:
    """Each run of poses is rendered in the scene, and in the world that `generate` makes of it."""
    out = folder / scene.split / scene.title
    if (out / f"run-{RUNS - 1}" / CAMERAS).is_file():
        return
    seed = FIRST_SEED + scene.index
    truth = Truth(blender, blender.scratch / scene.title, scene.name, seed, QUALITY)

    def styled(colour: Array) -> Array:
        return to_bytes(STYLES[scene.style](colour.astype(np.float32)))

    world = build_world(truth.spec(SPHERES), truth.folder / "world", models, renderer, Silent())
    stretch = Stretch.of(world, 0, Plan(tuple(MOVEMENTS)[1:], DEFAULT_REACH))
    runs = [run for run in in_runs([*stretch.poses(0), *stretch.poses(1)]) if len(run) == OPTIONS.steps]
    copy = WorkingCopy(stretch, renderer)
    copy.show()
    chosen = np.resize(np.random.default_rng(seed).permutation(len(runs)), RUNS)
    for index, clip in enumerate(copy.film().clips([runs[k] for k in chosen])):
        clean = np.stack([np.hstack(list(map(truth.view, views))) for views in clip.cameras])
        write_pair(out / f"run-{index}", replace(clip, colour=styled(clip.colour)), styled(clean))
    shutil.rmtree(truth.folder)


def make_warped_pairs(folder: Path, path: Path, models: Models) -> None:
    digest = file_hash(path)
    out = folder / "train" / f"photograph-{digest[:8]}"
    if (out / f"warp-{WARPS - 1}" / CAMERAS).is_file():
        return
    panorama, missing = read_panorama(path, 2 * PANORAMA_WIDTHS[QUALITY], "auto", 0)
    if missing.any():
        raise UserError(f"{path} does not cover the whole sphere.", "Leave it out.")
    sky = find_sky(panorama, models.sky.likelihood(panorama))
    depth = estimate_depth(panorama, models.depth, sky, EYE_HEIGHT, DETAILS[QUALITY])
    for index in range(WARPS):
        rng = np.random.default_rng([int(digest, 16), index])
        poses = [Pose((0.0, 0.0, 0.0), rng.uniform(0, 360), OPTIONS.pitches[index % 3 // 2])]
        write_pair(out / f"warp-{index}", *warped_pair(panorama, depth, poses, rng))
