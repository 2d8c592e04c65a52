"""Pairs of degraded and clean clips for training a restorer (WonderFree, section 3.4), split by scene."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import UserError
from ..evaluation.truth import VIEW_STATION, Blender, Truth, station
from ..geometry.colour import LUMINANCE, to_bytes
from ..geometry.resampling import resample
from ..inputs.photographs import read_panorama
from ..protocols import Renderer
from ..refine.filming import Film
from ..refine.stretch import Plan, Stretch
from ..refine.trajectories import MOVEMENTS, PITCHES, STEPS, Pose
from ..spec import DEFAULT_REACH, PANORAMA_WIDTHS
from ..storage.sheets import require_sheets
from ..storage.skies import Skies
from ..storage.steps import file_hash
from ..storage.world import sphere_name
from ..types import Array
from .clips import CAMERAS, write_pair
from .damage import DAMAGES, sparse_world, warped_pair

FIRST_SEED = 1_000_000  # Of the scenes. `benchmark restore` takes only seeds below it.
QUALITY = "draft"  # Frames scale with the panoramas, so a restorer serves every quality.
RUNS = 3  # For each scene.
WARPS = 6  # For each real panorama.
WARP_STEP = 0.3  # m. Farther from where a panorama was taken, its clean views would blur too.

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
        return list(STYLES)[self.index % len(STYLES)]

    @property
    def title(self) -> str:
        return f"{self.name}-{self.index}-{self.style}"


def planned_scenes(names: Sequence[str], count: int) -> list[Scene]:
    """One in seven is kept for validation, beginning with the last."""
    return [
        Scene(
            names[index % len(names)],
            index,
            "train" if (count - 1 - index) % 7 or count == 1 else "validation",
        )
        for index in range(count)
    ]


def make_scene_pairs(folder: Path, scene: Scene, blender: Blender, renderer: Renderer) -> None:
    """Each run of poses is rendered once in the scene, and once in its twin at each level of damage."""
    out = folder / scene.split / scene.title
    if (out / f"{list(DAMAGES)[-1]}-{RUNS - 1}" / CAMERAS).is_file():
        return
    seed = FIRST_SEED + scene.index
    truth = Truth(blender, blender.scratch / scene.title, scene.name, seed, QUALITY)

    def styled(colour: Array) -> Array:
        return to_bytes(STYLES[scene.style](colour.astype(np.float32)))

    depth, colour, runs = truth.depth(VIEW_STATION), styled(truth.panorama(VIEW_STATION)), []
    for level, damage in DAMAGES.items():
        world = sparse_world(truth.folder / level, colour, depth, station(VIEW_STATION), damage, seed)
        if not runs:
            stretch, plan = Stretch(world, 0), Plan(tuple(MOVEMENTS)[1:], DEFAULT_REACH)
            runs = [run for turn in (0, 1) for run in stretch.runs(plan, turn)]
            runs = [runs[index] for index in np.random.default_rng(seed).permutation(len(runs))[:RUNS]]
        # The points are as fine as refinement makes them before it renders.
        eyes = np.array([pose.position for run in runs for pose in run])
        sheets = require_sheets(world, sphere_name(0))
        renderer.load([resample(sheet, world.stations, world.spec.width, eyes) for sheet in sheets])
        film = Film(renderer, Skies(world).of(0), world.stations, world.spec.width, enclosed=True)
        for index, run in enumerate(runs):
            clip = film.clip(run)
            clean = np.stack(
                [np.hstack([styled(truth.view(camera)) for camera in views]) for views in clip.cameras]
            )
            write_pair(out / f"{level}-{index}", clip, clean)


def make_warped_pairs(folder: Path, path: Path) -> None:
    digest = file_hash(path)
    out = folder / "train" / f"photograph-{digest[:8]}"
    if (out / f"warp-{WARPS - 1}" / CAMERAS).is_file():
        return
    panorama, missing = read_panorama(path, PANORAMA_WIDTHS[QUALITY], "auto", 0)
    if missing.any():
        raise UserError(f"{path} does not cover the whole sphere.", "Leave it out.")
    for index in range(WARPS):
        rng = np.random.default_rng([int(digest, 16), index])
        yaw, (x, y) = rng.uniform(0, 360), rng.normal(0, WARP_STEP / 1.5, 2)
        steps = np.arange(STEPS) - (STEPS - 1) / 2
        poses = [
            Pose((float(x * step), float(y * step), 0.0), yaw, PITCHES[index % 3 // 2]) for step in steps
        ]
        write_pair(out / f"warp-{index}", *warped_pair(panorama, poses, rng))
