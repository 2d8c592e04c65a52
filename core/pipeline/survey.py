"""The stored steps that turn the `panorama.png` of a sphere or a join into a layered depth panorama."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ..errors import UserError
from ..geometry import wrapped
from ..panorama import layering
from ..panorama.depth import NEAREST, SKY_DEPTH
from ..panorama.detail import DETAILS
from ..storage.images import read_colour, read_floats, read_mask
from ..storage.steps import Part, key_of
from ..storage.world import PANORAMA
from ..types import Array, LayeredPanorama
from .job import Fill, Job

DEPTH, SKY_MASK, FOREGROUND, BACKGROUND, HOLE = (
    "depth.exr",
    "sky.png",
    "foreground.png",
    "background.png",
    "hole.png",
)
LAYER_FILES = (PANORAMA, DEPTH, SKY_MASK, FOREGROUND, BACKGROUND)


def read(job: Job, part: Part, name: str) -> Array:
    """A stage's picture at the world's size, since the user may have saved it at another."""
    path = part.file(name)
    reader = (
        read_floats if name == DEPTH else read_mask if name in (SKY_MASK, FOREGROUND, HOLE) else read_colour
    )
    pixels = reader(path)
    if abs(pixels.shape[1] / pixels.shape[0] - 2) > 0.04:
        raise UserError(
            f"{path} is not twice as wide as high.", "Save it so, or delete it to have it remade."
        )
    if name == DEPTH:
        pixels = np.clip(np.nan_to_num(pixels[..., 0], nan=SKY_DEPTH), NEAREST, SKY_DEPTH)
    return wrapped.resize(pixels, job.spec.width)


def read_layered(job: Job, part: Part) -> LayeredPanorama:
    colour, depth, sky, foreground, background = (read(job, part, name) for name in LAYER_FILES)
    behind = layering.background_depth(depth, sky, foreground, job.spec.eye_height)
    return LayeredPanorama(colour, depth, sky, foreground, background, behind)


def turned(panorama: LayeredPanorama, yaw: float) -> LayeredPanorama:
    return replace(panorama, **{name: wrapped.turn(picture, yaw) for name, picture in vars(panorama).items()})


def find_foreground(job: Job, part: Part, only_in_hole: bool = False) -> None:
    inputs = (PANORAMA, DEPTH, SKY_MASK, *([HOLE] if only_in_hole else []))
    spec, detail = job.spec, DETAILS[job.spec.quality].masks
    key = key_of(
        "foreground", part.hash(*inputs), spec.width, spec.eye_height, job.models.identity("masks"), detail
    )
    if not part.needs_costly("foreground", key, [FOREGROUND]):
        return job.skip("foreground")
    with job.stage("foreground", part.name):
        colour, depth, sky, *hole = (read(job, part, name) for name in inputs)
        within = hole[0] if hole else np.ones_like(sky)
        mask = layering.find_foreground(colour, depth, sky, within, job, spec.eye_height, detail)
        part.finish("foreground", key, {FOREGROUND: mask})


def fill_backgrounds(job: Job, work: Sequence[tuple[Part, str, int]]) -> None:
    """For each part, with its prompt and seed."""
    fills = []
    for part, prompt, seed in work:
        key = key_of(
            "background", part.hash(PANORAMA, FOREGROUND), job.spec.width, seed, job.fill_identity(prompt)
        )
        if not part.needs_costly("background", key, [BACKGROUND]):
            job.skip("background")
            continue
        fill = Fill(
            prompt,
            seed,
            partial(_prefill, job, part, seed),
            partial(part.finish_with, "background", key, BACKGROUND),
        )
        if read(job, part, FOREGROUND).any():
            fills.append(fill)
        else:
            job.run_fills([fill], None)
    inpainter = job.models.inpainter
    job.run_fills(fills, inpainter.fill_backgrounds if inpainter else None)


def _prefill(job: Job, part: Part, seed: int) -> tuple[Array, Array]:
    with job.stage("background", part.name):
        foreground = read(job, part, FOREGROUND)
        return layering.fill_background(read(job, part, PANORAMA), foreground, seed), layering.hidden_by(
            foreground
        )
