"""A join that leads into a stop that is closed in: the paper's filling block between two rims."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ...fusion.capsule import Capsule
from ...fusion.composing import Composition
from ...fusion.filling import GapFill
from ...fusion.landscape.enclosed import doorstep, footing, round_closed
from ...fusion.landscape.plants.sowing import sown_sheets
from ...fusion.landscape.terrain import Terrain
from ...panorama.detail import RELIEF
from ...panorama.layering import over_sky
from ...storage.steps import key_of
from ...storage.world import PANORAMA
from ...types import Array, LayeredPanorama, Sheet
from ..depth_survey import measure
from ..survey import DEPTH, FOREGROUND, HOLE, SHAPE_FILES, SKY_MASK, read
from .join import Join


class BoundedJoin(Join):
    @cached_property
    def _terrain(self) -> Terrain:
        terrain, closed = super()._terrain, [k for k in self._link.stops if k not in self._open]
        return (
            round_closed(terrain, self._placement.block(closed[0]), self._number) if self._open else terrain
        )

    @cached_property
    def _gap(self) -> GapFill:
        block, link = self._placement.block, self._link
        first, second = (
            doorstep(self._terrain, block(link.other(k)), self._number) if k in self._open else block(k)
            for k in link.stops
        )
        return GapFill(
            Capsule(first, second, self._number), lambda plan, texel: self._terrain.colour(plan, texel)
        )

    @cached_property
    def _composition(self) -> Composition | None:
        """The paper's method has none, and nor has a captured site, which other stations saw too."""
        spec, walks = self._job.spec, self._placement.walks
        first, second = (k not in self._open and k not in walks for k in self._link.stops)
        if not spec.true_size or spec.link_layout(self._number) == "tunnel" or not (first or second):
            return None
        return Composition(self._gap.capsule, self._rendered, (first, second))

    @property
    def _hole(self) -> Array:
        return self._gap.capsule.hole

    def _prepare(self) -> object:
        return super()._prepare(), self._gap.land(self.seed)

    def _filled(self, rendered: Array) -> Array:
        filled, composition = self._gap.painted(rendered, self._backdrop, self.seed), self._composition
        return composition.painted(filled, self._gap.sky, self.seed) if composition else filled

    def _measure_unpainted(self) -> tuple[str, ...]:
        job, part = self._job, self.part
        measure(job, part, RELIEF)
        key = key_of("bare", part.hash(PANORAMA))
        job.step(part, "foreground", key, lambda: {FOREGROUND: np.zeros_like(read(job, part, HOLE))})
        return SHAPE_FILES

    def _layered(self) -> LayeredPanorama:
        if self.is_painted:
            return self._placement.survey.layered(self.part)
        colour, depth, sky = (read(self._job, self.part, name) for name in (PANORAMA, DEPTH, SKY_MASK))
        depth = 1 / over_sky(1 / depth, sky)
        nothing = np.zeros(depth.shape, np.int32)
        return LayeredPanorama(colour, depth, self._gap.sky, nothing, 0 * depth, colour, depth, self._gap.sky)

    def _plants(self, sheets: list[Sheet]) -> list[Sheet]:
        """They stand on its land, and on that of its spheres which their stations saw badly."""
        capsule, spec = self._gap.capsule, self._job.spec
        if not spec.true_size or (self.is_painted and not self._open):
            return []
        for stop, block, rim in zip(
            self._link.stops, (capsule.first, capsule.second), capsule.rims, strict=True
        ):
            if stop not in self._open and stop not in self._placement.walks:
                shift = rim.link.length * rim.link.axis
                sheets = [
                    *sheets,
                    *(replace(each, positions=each.positions - shift) for each in block.sheets()),
                ]
        terrain, floor = self._terrain, footing(sheets, spec.eye_height)
        if not self._open:
            return sown_sheets(terrain, floor)
        return sown_sheets(terrain, lambda plan: np.fmax(floor(plan), terrain.height(plan)))

    def _sheets(self) -> list[Sheet]:
        capsule, filled = self._gap.capsule, self._layered()
        blended = capsule.blend(self._rendered.depth, filled.background_depth, self._job.ablation.blend)
        sheets = capsule.sheets(filled, blended)
        sheets += self._composition.sheets(filled.colour) if self._composition else []
        return [*sheets, *self._rings, *self._plants(sheets)]
