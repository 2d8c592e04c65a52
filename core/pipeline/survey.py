"""The stored steps that turn the `panorama.png` of a sphere or a join into a layered depth panorama."""

import re
from collections.abc import Callable, Sequence
from dataclasses import astuple
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Final

import numpy as np

from ..geometry import wrapped
from ..panorama import foreground, layering
from ..panorama.clicks import with_things
from ..panorama.depth import NEAREST, SKY_DEPTH
from ..panorama.detail import DETAILS
from ..panorama.objects import number_objects, outlines_of
from ..route.frames import point_of
from ..storage.images import read_floats
from ..storage.objects.catalogue import WorldObject
from ..storage.objects.changes import read_changes
from ..storage.objects.clicks import read_clicks
from ..storage.objects.listing import foot_of
from ..storage.objects.outlines import Identity, Outline, matches, name_of
from ..storage.objects.placements import Stand
from ..storage.pictures.edits import read_edit, read_edit_mask, require_land_below, require_panorama_shape
from ..storage.steps import Part, file_stamp, key_of
from ..storage.world import PANORAMA, SKY_MASK, WATER, is_join, sphere_name
from ..types import Array, Fill, LayeredPanorama, Sheet
from .edited_detail import read_panorama
from .job import Job

DEPTH, FOREGROUND, BACKGROUND = "depth.exr", "foreground.png", "background.png"
HOLE = "hole.png"
CLICKED = "clicked.png"  # The foreground with what the user has pointed at, where that adds anything.
SHAPE_FILES = (PANORAMA, DEPTH, SKY_MASK, FOREGROUND)
LAYER_FILES = (*SHAPE_FILES, BACKGROUND)
RECENT_PICTURES: Final = 16
_OBJECT_SHEET = re.compile(r"object-(\d+)(?:-(before|after))?")  # A join also holds its spheres' objects.


def read(job: Job, part: Part, name: str) -> Array:
    """A stage's picture at the geometry's size, since the user may have saved it at another."""
    return read_at(part, name, job.spec.geometry_width)


def object_mask(part: Part, width: int) -> Array:
    return read_at(part, CLICKED if part.file(CLICKED).is_file() else FOREGROUND, width)


def with_clicks(part: Part, names: Sequence[str]) -> list[str]:
    """The hashes of some files of a part, and of the objects that were added to them."""
    return part.hash(*names, *[CLICKED] * part.file(CLICKED).is_file())


def read_at(part: Part, name: str, width: int) -> Array:
    """Step after step asks for the same few, in a site also for its neighbours', and decoding is slow."""
    return _decoded(path := part.file(name), width, file_stamp(path)).copy()


@lru_cache(RECENT_PICTURES)
def _decoded(path: Path, width: int, _stamp: tuple[int, ...]) -> Array:
    name = path.name
    if name == SKY_MASK:
        sky = read_edit_mask(path, width)
        require_land_below(path, sky)
        return sky
    if path.suffix != ".exr":
        return (read_edit_mask if name in (FOREGROUND, CLICKED, HOLE, WATER) else read_edit)(path, width)
    depth = read_floats(path)[..., 0]
    if name == DEPTH:  # The only one that the user may have made.
        require_panorama_shape(path, depth)
        depth = np.clip(np.nan_to_num(depth, nan=SKY_DEPTH), NEAREST, SKY_DEPTH)
    return wrapped.resize(depth, width)


def read_picture(job: Job, part: Part) -> Array:
    """The panorama in all the detail that it has and the quality allows."""
    colour, step = read_panorama(part), job.spec.geometry_width
    return wrapped.resize(colour, min(-(-colour.shape[1] // step) * step, job.spec.width))


class Survey:
    """Of one run. It remembers the last depths that it split, which three steps ask for in turn."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self.held = job.at_once if job.world.graph.captured else 1  # Parts that are worked on at a time.
        self._split = lru_cache(self.held)(self._split_depth)
        self._named = cache(self._name_objects)

    def _split_depth(self, part: Part, _key: str) -> layering.Depths:
        colour, depth, sky = (read(self._job, part, name) for name in (PANORAMA, DEPTH, SKY_MASK))
        masks = object_mask(part, self._job.spec.geometry_width)
        return layering.split_depth(colour, depth, sky, masks, self._job.spec.eye_height)

    def _shape_key(self, part: Part) -> str:
        return key_of(with_clicks(part, SHAPE_FILES), self._job.spec.width, self._job.spec.eye_height)

    def layered(self, part: Part) -> LayeredPanorama:
        colour = read_picture(self._job, part)
        background = read_edit(part.file(BACKGROUND), colour.shape[1])
        return self._split(part, self._shape_key(part)).painted(colour, background)

    def _name_objects(self, part: Part, _key: str) -> dict[int, tuple[str, Outline]]:
        """By number."""
        mask, sky = object_mask(part, self._job.spec.geometry_width), read(self._job, part, SKY_MASK)
        named = {}
        for number, outline in outlines_of(number_objects(mask, sky & ~mask)).items():
            named[number] = name_of(part.owner, outline, [name for name, _ in named.values()]), outline
        return named

    def objects(self, part: Part, sheets: Sequence[Sheet], origin: Array) -> list[WorldObject]:
        """List those among a part's sheets. Like the sheets, they are measured from `origin`."""
        world, found = self._job.world, []
        for sheet, match in ((s, match) for s in sheets if (match := _OBJECT_SHEET.fullmatch(s.name))):
            source, eye, yaw = part, origin, 0.0
            if not is_join(part.name) or match[2]:
                stop = world.stops_of(part.name)[match[2] == "after"]
                source, eye, yaw = self._job.parts[sphere_name(stop)], world.stations[stop], world.yaw(stop)
            name, outline = self._named(source, self._shape_key(source))[int(match[1])]
            stand = Stand(point_of(eye - origin), float(yaw), foot_of(sheet))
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
        self.add_clicked(part)

    def _missing_objects(self, part: Part, name: str) -> list[Outline]:
        """Those that the user has made or changed, and that a mask lacks, as it may at another quality."""
        world, own = self._job.world, (part.owner, part.subject)
        clicked, changed = (
            [known for known in identities if (known.owner, known.picture) == own]
            for identities in (read_clicks(world), [change.identity for change in read_changes(world)])
        )
        wanted = clicked + [known for k, known in enumerate(changed) if k not in matches(clicked, changed)]
        if not wanted:
            return []
        mask, sky = (read(self._job, part, file) for file in (name, SKY_MASK))
        found = [Identity(*own, box) for box in outlines_of(number_objects(mask, sky & ~mask)).values()]
        return [known.outline for k, known in enumerate(wanted) if k not in matches(found, wanted)]

    def add_clicked(self, part: Part) -> None:
        job, wanted = self._job, self._missing_objects(part, FOREGROUND)
        inputs = part.hash(*SHAPE_FILES), job.spec.geometry_width, job.models.identity("masks")
        key = key_of(*inputs, list(map(astuple, wanted)))
        if not wanted:
            part.drop("clicks")
            part.file(CLICKED).unlink(missing_ok=True)
        elif part.needs_costly("clicks", key, [CLICKED]):
            colour, depth, sky, found = (read(job, part, name) for name in SHAPE_FILES)
            part.finish_with("clicks", key, CLICKED, with_things(colour, depth, sky, found, wanted, job))
            for lost in self._missing_objects(part, CLICKED):
                job.world.announce(
                    f"The object that you made or changed at {lost.bearing:.0f}° in {part.name} was not "
                    "found again, and is part of the land. Your change waits until it is."
                )

    def fill_backgrounds(
        self, work: Sequence[tuple[Part, str, int]], then: Callable[[int], None] = lambda _: None
    ) -> None:
        """For each part, with its prompt and seed. `then` is as for `Job.run_fills`."""
        job, fills = self._job, []
        for part, prompt, seed in work:
            key = key_of("background", self._shape_key(part), seed, job.fill_identity(prompt))
            if part.needs_costly("background", key, [BACKGROUND]):
                store = partial(part.finish_with, "background", key, BACKGROUND)
                fills.append(Fill(prompt, seed, partial(self._prefill, part, seed), store))
            else:
                fills.append(None)
                job.skip("background")
        job.run_fills(fills, job.models.inpainter.fill_backgrounds if job.models.inpainter else None, then)

    def _prefill(self, part: Part, seed: int) -> tuple[Array, Array]:
        with self._job.stage("background", part.name):
            depths, colour = self._split(part, self._shape_key(part)), read_picture(self._job, part)
            return layering.fill_background(colour, depths, seed), wrapped.resize(
                depths.hidden, colour.shape[1]
            )
