"""Stand the stored spheres in the world, and store what is lifted from them."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np

from ..fusion.blocks import Block
from ..fusion.capsule import Capsule
from ..fusion.cells import Cell
from ..fusion.exposure import Tone, apply_gain, ground_tone, matching_gain
from ..fusion.ground import level_along
from ..fusion.layouts import LAYOUTS
from ..geometry import wrapped
from ..geometry.resampling import resample
from ..panorama import layering
from ..storage.ply import write_points
from ..storage.sheets import write_sheets
from ..storage.steps import Part, key_of
from ..storage.world import POINTS, sphere_name
from ..types import Array, LayeredPanorama, PointCloud, Sheet
from . import survey
from .job import Job

_TONE_WIDTH = 512


class Placement:
    def __init__(self, job: Job, layout: str) -> None:
        self.job = job
        self.layout = LAYOUTS[layout]
        self.route = job.world.route
        self.layered = lru_cache(2)(self._layered)
        self.block = lru_cache(3)(self._block)
        self.capsule = lru_cache(1)(self._capsule)

    def _part(self, index: int) -> Part:
        return self.job.parts[sphere_name(index)]

    def _layered(self, index: int) -> LayeredPanorama:
        return survey.read_layered(self.job, self._part(index))

    def yaw(self, index: int) -> float:
        """Of the panorama's centre in the world."""
        return self.route.yaw(index) + self.job.world.headings[index]

    def key(self, index: int) -> str:
        """Everything that `block(index)` depends on. The first sphere sets the colour of all."""
        spec = self.job.spec
        spheres = [[self._part(k).hash(*survey.LAYER_FILES), self.yaw(k)] for k in (0, index)]
        settings = [
            spec.width,
            spec.eye_height,
            (spec.spacing or 8.0),
            spec.match_colour,
            spec.background_layer,
        ]
        return key_of(spheres, settings, self.layout.name, Cell(self.route, index, index).key())

    def unfilled(self, panorama: LayeredPanorama) -> Array:
        return layering.hidden_by(panorama.foreground) & (not self.job.spec.background_layer)

    def _ungraded(self, index: int) -> Block:
        spec, cell = self.job.spec, Cell(self.route, index, index)
        panorama = survey.turned(self.layered(index), self.yaw(index))
        terrain = layering.ground_of(panorama.depth, panorama.sky, panorama.foreground, spec.eye_height)
        terrain = level_along(terrain, cell.line - cell.origin, spec.eye_height)
        return Block(
            cell, panorama, terrain, panorama.background, self.unfilled(panorama), (spec.spacing or 8.0)
        )

    @cached_property
    def _first(self) -> Block:
        return self._ungraded(0)

    @cached_property
    def _reference(self) -> Tone:
        return ground_tone(self._first.ground_colour, self._first.terrain.inverse_depth(_TONE_WIDTH))

    def _graded(self, block: Block) -> Block:
        ground, panorama = block.terrain.inverse_depth(_TONE_WIDTH), block.panorama
        whole, toward_rim = matching_gain(ground_tone(panorama.background, ground), self._reference, ground)
        colour, background = apply_gain(panorama.colour, whole), apply_gain(panorama.background, whole)
        graded = replace(panorama, colour=colour, background=background)
        return replace(block, panorama=graded, ground_colour=apply_gain(panorama.background, toward_rim))

    def _block(self, index: int) -> Block:
        block = self._ungraded(index) if index else self._first
        graded = self._graded(block) if index and self.job.spec.match_colour else block
        return self.layout.fitted(graded, self._first)

    def _capsule(self, index: int) -> Capsule:
        cell = Cell(self.route, index, index + 1)
        return Capsule(self.block(index), self.block(index + 1), cell, self.layout, self.job.spec.eye_height)

    @cached_property
    def backdrop(self) -> Array:
        """In world axes."""
        background, sky = (
            survey.read(self.job, self._part(0), name) for name in (survey.BACKGROUND, survey.SKY_MASK)
        )
        return wrapped.turn(self.layout.backdrop(background, sky), self.yaw(0))

    def lift(self, part: Part, cell: Cell, key: str, make: Callable[[], list[Sheet]]) -> None:
        """Store a part's sheets and their points, unless they are there already."""
        job = self.job
        if part.needs("lift", key):
            with job.stage("lift", part.name):
                sheets = make()
                line = cell.line.astype(np.float32)
                write_points(
                    part.file(POINTS),
                    PointCloud.join([resample(sheet, line, job.spec.width) for sheet in sheets]),
                )
                part.finish("lift", key, {}, [POINTS, *write_sheets(job.world, part.name, sheets)])
        else:
            job.skip("lift")
        job.publish(part)
