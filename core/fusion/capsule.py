"""Two opened spheres face to face (section 3.2): what is missing between them, and how it is filled."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ..geometry import wrapped
from ..geometry.colour import to_bytes
from ..geometry.projection import panorama_rays
from ..panorama.terrain import RIM, Terrain, node_positions
from ..types import Array
from . import mixing
from .blocks import Block
from .cells import Cell, across_band, distance_to_line
from .ground import LEVEL_NODES, TEXEL, GroundGrid, overlap
from .layouts import Gap, Layout

HOLE_MARGIN = 0.05  # m
SCALES = (0.08, 0.5)  # m. The blurs that split the ground into the scales at which it is mixed.
GRAIN_ACROSS = (3.0, 7.0)  # m from the path. Farther out, the station saw as much as a walker does.
MAX_RELIEF = 0.4  # m by which a join's own ground may differ from its neighbours'.


@dataclass(frozen=True)
class Capsule:
    first: Block
    second: Block
    cell: Cell
    layout: Layout
    eye_height: float

    @property
    def width(self) -> int:
        return self.first.unfilled.shape[1]

    def share(self, plan: Array) -> Array:
        return across_band(plan, self.first.cell.origin, self.second.cell.origin)[0]

    def bridged_height(self, plan: Array) -> Array:
        """World z of a ground that eases from one sphere's to the other's."""
        first = self.first.height(plan)
        return first + wrapped.smoothstep(self.share(plan), 0, 1) * (self.second.height(plan) - first)

    def height(self, plan: Array, own: Terrain) -> Array:
        """The bridge with the join's `own` relief, but level on the path and exact at both borders."""
        bridged, origin = self.bridged_height(plan), self.cell.origin
        relief = MAX_RELIEF * np.tanh((origin[2] + own.height(plan - origin[:2]) - bridged) / MAX_RELIEF)
        freedom = np.sin(np.pi * np.clip(self.share(plan), 0, 1)) ** 2
        return bridged + relief * freedom * wrapped.smoothstep(
            distance_to_line(plan, self.cell.line[:, :2]), 0, 6
        )

    def as_terrain(self, own: Terrain | None = None) -> Terrain:
        plan = (node_positions(LEVEL_NODES) + self.cell.origin[:2]).astype(np.float32)
        heights = self.bridged_height(plan) if own is None else self.height(plan, own)
        return Terrain((heights - self.cell.origin[2]).astype(np.float32))

    @cached_property
    def gap(self) -> Gap:
        return self.layout.gap(self.first, self.second)

    @cached_property
    def _ground_depth(self) -> Array:
        return 1 / np.maximum(self.as_terrain().inverse_depth(self.width, RIM + 3), 1e-6)

    @cached_property
    def on_ground(self) -> Array:
        """Where the midpoint sees ground, once the capsule is closed."""
        return self._ground_depth < np.minimum(self.gap.depth, 2 * RIM)

    @cached_property
    def expected_depth(self) -> Array:
        return np.minimum(self._ground_depth, self.gap.depth)

    def _ground_plan(self, where: Array) -> Array:
        return (
            self.cell.origin[:2]
            + panorama_rays(self.width)[where][:, :2] * self._ground_depth[where][:, None]
        )

    @cached_property
    def hole(self) -> Array:
        """1 − M_r, less the backdrop. It includes places where a farther surface shows through the gap."""
        hole = self.gap.region & ~self.on_ground
        plan = self._ground_plan(self.on_ground)
        # The overlap is filled too: on the inside of a turn, no sphere's ground covers it.
        reach = overlap(distance_to_line(plan, self.cell.line[:, :2]), self.eye_height) + HOLE_MARGIN
        hole[self.on_ground] = self.cell.margins(plan)[0] > -reach
        return hole

    def fill(self, rendered: Array, seed: int) -> Array:
        """Equation 7 without weights: both spheres photographed this place before they were opened."""
        rng = np.random.default_rng(seed)
        grid = GroundGrid.over(self.cell, self.width, self.eye_height)
        colour = self.layout.gap_colour(self.first, self.second, rng)
        band = self.hole & self.on_ground
        colour[band] = wrapped.remap(
            self._ground_from_above(grid, rng), *grid.pixels(self._ground_plan(band)), cv2.INTER_CUBIC
        )
        return np.where(self.hole[..., None], to_bytes(colour), rendered)

    def _ground_from_above(self, grid: GroundGrid, rng: np.random.Generator) -> Array:
        plan = grid.plan()
        texel = TEXEL * 2 * np.pi / self.width * self.eye_height
        share = self.share(plan)
        near_path = wrapped.smoothstep(distance_to_line(plan, self.cell.line[:, :2]), *GRAIN_ACROSS[::-1])
        around = np.arange(-mixing.EXEMPLAR_REACH, mixing.EXEMPLAR_REACH, texel, dtype=np.float32)
        around = np.stack(np.meshgrid(around, around, indexing="ij"), axis=-1)
        sources = []
        for block, inward in ((self.first, share), (self.second, 1 - share)):
            picture, exemplar = (
                block.look(np.dstack([place, block.height(place)]))[0].astype(np.float32)
                for place in (plan, around + block.cell.origin[:2])
            )
            weight = near_path * wrapped.smoothstep(inward, 0, 0.25)
            picture = mixing.restore_grain(picture, plan, weight, texel, exemplar, rng)
            sources.append([picture, *(mixing.soften(picture, scale / texel) for scale in SCALES)])
        wobble = 0.8 * mixing.noise(plan, 1.2, rng) + 0.5 * mixing.noise(plan, 0.3, rng)
        return mixing.mix_across_scales(sources[0], sources[1], share, wobble)
