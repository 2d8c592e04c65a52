"""A join between two open stops: terrain and plants, composed from both photographs."""

import numpy as np

from ...fusion.landscape.painting import Painting, middle_of
from ...fusion.landscape.plants.sowing import sown_sheets
from ...fusion.landscape.rings import ring_sheets
from ...route.half_links import HalfLink, half_link
from ...storage.world import PANORAMA
from ...types import Array, Sheet
from ..survey import DEPTH
from .join import Join


class OpenJoin(Join):
    """Its land is whole before it is rendered. Its picture is there to be painted on."""

    @property
    def _halves(self) -> list[HalfLink]:
        return [half_link(self._link, stop) for stop in self._link.stops]

    @property
    def _hole(self) -> Array:
        return middle_of(self._halves, self._job.spec.eye_height, self._job.spec.geometry_width)

    def _filled(self, rendered: Array) -> Array:
        return rendered

    def _measure_unpainted(self) -> tuple[str, ...]:
        for step in ("sky", "water", "depth", "foreground"):
            self.part.drop(step)
            self._job.skip(step)
        return (PANORAMA,)

    def _sheets(self) -> list[Sheet]:
        job, terrain = self._job, self._terrain
        if not self.is_painted:
            return [*self._rings, *sown_sheets(terrain, terrain.height)]
        filled, is_reshaped = self._placement.survey.layered(self.part), self.part.edited(DEPTH)
        painting = Painting(
            filled, self._rendered, self._halves, job.spec.eye_height, is_reshaped, job.ablation.blend
        )
        terrain = painting.on(terrain)

        def height(plan: Array) -> Array:
            heights = terrain.height(plan)
            return np.where(painting.is_bare(np.column_stack([plan, heights])), heights, np.nan)

        return [*ring_sheets(terrain), *sown_sheets(terrain, height), *painting.sheets()]
