"""A sphere as a building block: its layered panorama turned, graded and stood at its station."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ..geometry import wrapped
from ..panorama.objects import Objects, inflate
from ..panorama.terrain import Terrain
from ..types import Array, LayeredPanorama, Sheet
from .cells import Cell
from .tunnel import wall_depth


@dataclass(frozen=True)
class Block:
    """Panoramas are in world axes, centred on the cell's origin."""

    cell: Cell
    panorama: LayeredPanorama
    terrain: Terrain
    ground_colour: Array  # The background layer, graded toward the backdrop far from the station.
    unfilled: Array  # Where nothing is known behind the foreground; empty if there is a background layer.
    spacing: float

    def height(self, plan: Array) -> Array:
        """World z of the ground at (..., 2) world positions."""
        return self.cell.origin[2] + self.terrain.height(plan - self.cell.origin[:2])

    def look(self, points: Array) -> tuple[Array, Array]:
        """The colour of ground points, and whether it is known."""
        vectors = points - self.cell.origin
        known = (
            ~wrapped.sample(self.unfilled, vectors)
            if self.unfilled.any()
            else np.ones(points.shape[:-1], bool)
        )
        return wrapped.sample(self.ground_colour, vectors, cv2.INTER_CUBIC), known

    @cached_property
    def ground_inverse(self) -> Array:
        return self.terrain.inverse_depth(self.unfilled.shape[1])

    @cached_property
    def wall(self) -> Array:
        return wall_depth(
            self.panorama.background_depth, self.panorama.sky, self.ground_inverse, self.spacing
        )

    @cached_property
    def objects(self) -> Objects:
        panorama = self.panorama
        return inflate(panorama.colour, panorama.depth, panorama.foreground, self.terrain, self.cell.origin)

    def objects_in(self, cell: Cell, name: str, ground: Array) -> list[Sheet]:
        """Whole objects that stand in a cell and off the path, set on its `ground` at their centres."""
        centres = self.objects.centres
        chosen = cell.owns(centres) & ~self.objects.too_close(cell.line)
        return self.objects.sheets(name, chosen, ground - self.height(centres))
