"""The stored steps that turn the `panorama.png` of a sphere or a join into a layered depth panorama."""

import re
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial

import numpy as np

from ..errors import UserError
from ..geometry import wrapped
from ..panorama import foreground, layering
from ..panorama.depth import NEAREST, SKY_DEPTH
from ..panorama.detail import DETAILS
from ..panorama.objects import number_objects, outlines_of
from ..storage.images import read_floats
from ..storage.objects.catalogue import WorldObject
from ..storage.objects.listing import foot_of
from ..storage.objects.outlines import Identity, Outline
from ..storage.objects.placements import Stand
from ..storage.pictures.edits import read_edit, read_edit_mask
from ..storage.steps import Part, key_of
from ..storage.world import PANORAMA, sphere_name
from ..types import Array, Fill, LayeredPanorama, Sheet
from .edited_detail import read_panorama
from .job import Job

DEPTH, SKY_MASK, FOREGROUND, BACKGROUND = "depth.exr", "sky.png", "foreground.png", "background.png"
HOLE = "hole.png"
SHAPE_FILES = (PANORAMA, DEPTH, SKY_MASK, FOREGROUND)
LAYER_FILES = (*SHAPE_FILES, BACKGROUND)
_OBJECT_SHEET = re.compile(r"object-(\d+)(?:-(before|after))?")  # A join also holds its spheres' objects.


def read(job: Job, part: Part, name: str) -> Array:
    """A stage's picture at the geometry's size, since the user may have saved it at another."""
    path, width = part.file(name), job.spec.geometry_width
    if name == SKY_MASK:
        sky = read_edit_mask(path, width)
        if sky[-len(sky) // 4 :].mean() > 0.5:
            raise UserError(
                f"{path} marks the ground under the camera as sky.", "Paint the sky white and land black."
            )
        return sky
    if name != DEPTH:
        return (read_edit_mask if name in (FOREGROUND, HOLE) else read_edit)(path, width)
    depth = read_floats(path)[..., 0]
    if abs(depth.shape[1] / depth.shape[0] - 2) > 0.04:
        raise UserError(
            f"{path} is not twice as wide as high.", "Save it so, or delete it to have it remade."
        )
    return wrapped.resize(np.clip(np.nan_to_num(depth, nan=SKY_DEPTH), NEAREST, SKY_DEPTH), width)


def read_picture(job: Job, part: Part) -> Array:
    """The panorama in all the detail that it has and the quality allows."""
    colour, step = read_panorama(part), job.spec.geometry_width
    return wrapped.resize(colour, min(-(-colour.shape[1] // step) * step, job.spec.width))


class Survey:
    """Of one run. It remembers the last depths that it split, which three steps ask for in turn."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._split = lru_cache(1)(self._split_depth)
        self._named = cache(self._name_objects)

    def _split_depth(self, part: Part, _key: str) -> layering.Depths:
        colour, depth, sky, masks = (read(self._job, part, name) for name in SHAPE_FILES)
        return layering.split_depth(colour, depth, sky, masks, self._job.spec.eye_height)

    def _shape_key(self, part: Part) -> str:
        return key_of(part.hash(*SHAPE_FILES), self._job.spec.width, self._job.spec.eye_height)

    def layered(self, part: Part) -> LayeredPanorama:
        colour = read_picture(self._job, part)
        background = read_edit(part.file(BACKGROUND), colour.shape[1])
        return self._split(part, self._shape_key(part)).painted(colour, background)

    def _name_objects(self, part: Part, _key: str) -> dict[int, tuple[str, Outline]]:
        """By number: a name of its stop's id and its bearing, and its outline."""
        mask, sky = (read(self._job, part, name) for name in (FOREGROUND, SKY_MASK))
        named, ids = {}, part.owner.partition("-")[2].replace("-", "_")
        for number, outline in outlines_of(number_objects(mask, sky & ~mask)).items():
            name = f"object_{ids}_{round(outline.bearing) % 360:03d}"
            namesakes = sum(other.startswith(name) for other, _ in named.values())
            named[number] = name + f"_{namesakes + 1}" * (namesakes > 0), outline
        return named

    def objects(
        self, part: Part, sheets: Sequence[Sheet], origin: Array, yaw_of: Callable[[int], float]
    ) -> list[WorldObject]:
        """Among a part's sheets in the world. It was seen from `origin`; `yaw_of` tells a sphere's yaw."""
        kind, _, number = part.name.partition("/")
        found = []
        for sheet, match in ((s, match) for s in sheets if (match := _OBJECT_SHEET.fullmatch(s.name))):
            source, eye, yaw = part, origin, 0.0
            if kind == "spheres" or match[2]:
                index = int(number) + (match[2] == "after")
                source, eye, yaw = (
                    self._job.parts[sphere_name(index)],
                    self._job.world.stations[index],
                    yaw_of(index),
                )
            name, outline = self._named(source, self._shape_key(source))[int(match[1])]
            stand = Stand(tuple(eye.tolist()), float(yaw), foot_of(sheet))
            found.append(
                WorldObject(name, Identity(source.owner, source.subject, outline), stand, sheet.name)
            )
        return found

    def find_foreground(self, part: Part, only_in_hole: bool = False) -> None:
        job, inputs = self._job, (PANORAMA, DEPTH, SKY_MASK, *([HOLE] if only_in_hole else []))
        height, detail = job.spec.eye_height, DETAILS[job.spec.quality].masks

        def find() -> dict[str, Array]:
            colour, depth, sky, *hole = (read(job, part, name) for name in inputs)
            within = hole[0] if hole else np.ones_like(sky)
            return {FOREGROUND: foreground.find_foreground(colour, depth, sky, within, job, height, detail)}

        key = key_of(
            part.hash(*inputs), job.spec.geometry_width, height, job.models.identity("masks"), detail
        )
        job.step(part, "foreground", key, find, costly=[FOREGROUND])

    def fill_backgrounds(self, work: Sequence[tuple[Part, str, int]]) -> None:
        """For each part, with its prompt and seed."""
        job, fills = self._job, []
        for part, prompt, seed in work:
            key = key_of("background", self._shape_key(part), seed, job.fill_identity(prompt))
            if part.needs_costly("background", key, [BACKGROUND]):
                store = partial(part.finish_with, "background", key, BACKGROUND)
                fills.append(Fill(prompt, seed, partial(self._prefill, part, seed), store))
            else:
                job.skip("background")
        job.run_fills(fills, job.models.inpainter.fill_backgrounds if job.models.inpainter else None)

    def _prefill(self, part: Part, seed: int) -> tuple[Array, Array]:
        with self._job.stage("background", part.name):
            depths, colour = self._split(part, self._shape_key(part)), read_picture(self._job, part)
            return layering.fill_background(colour, depths, seed), wrapped.resize(
                depths.hidden, colour.shape[1]
            )
