"""Stage II (section 3.2): fuse each pair of spheres by render, fill, blend and lift."""

from dataclasses import replace
from functools import partial

import numpy as np

from ..fusion.blending import blend_depth
from ..fusion.blocks import Block
from ..fusion.capsule import Capsule
from ..fusion.cells import Cell
from ..fusion.ground import GroundGrid
from ..panorama import layering
from ..panorama.detail import DETAILS
from ..panorama.terrain import fit_terrain
from ..storage.images import read_floats
from ..storage.steps import key_of
from ..storage.world import PANORAMA, join_name, sphere_name
from ..types import Array, Camera, Layer, Sheet
from . import survey
from .depth_survey import measured
from .job import Fill
from .placement import Placement

RENDER, RENDERED_DEPTH, BLENDED_DEPTH = "render.png", "render_depth.exr", "blended_depth.exr"
TRUSTED = 0.25  # In log depth. A rendered surface farther than this from the expected one is another.


def fuse_pairs(placement: Placement) -> None:
    job = placement.job
    for batch in job.batches(len(job.spec.stops) - 1):
        joins = [_Join(placement, index) for index in batch]
        for join in joins:
            join.render()
        fills = [fill for join in joins if (fill := join.pending_fill())]
        inpainter = job.models.inpainter
        job.run_fills(fills, inpainter.fill_joins if inpainter else None)
        # A fill with no objects of its own gives only smooth relief, for which a draft's depth is enough.
        detail = DETAILS[job.spec.quality if any(join.is_painted for join in joins) else "draft"]
        for join, _ in zip(joins, measured(job, [join.part for join in joins], detail), strict=True):
            join.find_foreground()
        survey.fill_backgrounds(job, [(join.part, join.prompt, join.seed) for join in joins])
        for join in joins:
            join.lift()


class _Join:
    def __init__(self, placement: Placement, index: int) -> None:
        self.placement, self.job, self.index = placement, placement.job, index
        self.part = self.job.parts[join_name(index)]
        self.cell = Cell(placement.route, index, index + 1)
        self.seed = self.job.spec.join_seed(index)
        prompts = dict.fromkeys(stop.prompt.strip() for stop in self.job.spec.stops[index : index + 2])
        self.prompt = ", leading into ".join(filter(None, prompts))
        self.key = key_of(placement.key(index), placement.key(index + 1), self.cell.key())
        spheres = [[self.job.parts[sphere_name(k)].origin, placement.yaw(k)] for k in (index, index + 1)]
        self.part.take_origin(
            key_of(spheres, self.job.world.layout, self.job.spec.stops[index + 1].join_seed)
        )

    def capsule(self) -> Capsule:
        return self.placement.capsule(self.index)

    def render(self) -> None:
        """Equation 6. Objects are left out, so that what they hide is filled too."""
        job = self.job
        if not self.part.needs("render", self.key):
            return job.skip("render")
        with job.stage("render", self.part.name):
            clouds = (job.world.coarse_points(sphere_name(k)) for k in (self.index, self.index + 1))
            job.renderer.load([cloud.select(cloud.layers != Layer.FOREGROUND) for cloud in clouds])
            camera = Camera(tuple(self.cell.origin.tolist()), job.spec.width, job.spec.width // 2)
            view = job.renderer.render(camera, self.placement.backdrop)
            pictures = {RENDER: view.colour, RENDERED_DEPTH: view.depth, survey.HOLE: self.capsule().hole}
            self.part.finish("render", self.key, pictures)

    def pending_fill(self) -> Fill | None:
        """Equation 7."""
        key = key_of(
            "fill", self.part.hash(RENDER, survey.HOLE), self.seed, self.job.fill_identity(self.prompt)
        )
        if not self.part.needs_costly("fill", key, [PANORAMA]):
            return self.job.skip("fill")
        return Fill(
            self.prompt, self.seed, self._prefill, partial(self.part.finish_with, "fill", key, PANORAMA)
        )

    def _prefill(self) -> tuple[Array, Array]:
        with self.job.stage("fill", self.part.name):
            rendered, hole = (survey.read(self.job, self.part, name) for name in (RENDER, survey.HOLE))
            return self.capsule().fill(rendered, self.seed), hole

    @property
    def is_painted(self) -> bool:
        """Only a model or the user paints new objects: the weight-free fill mixes two background layers."""
        return bool(self.job.models.inpainter) or self.part.edited(PANORAMA)

    def find_foreground(self) -> None:
        if self.is_painted:
            return survey.find_foreground(self.job, self.part, only_in_hole=True)
        self.job.skip("foreground")
        if self.part.needs("foreground", "none"):
            nothing = np.zeros((self.job.spec.width // 2, self.job.spec.width), bool)
            self.part.finish_with("foreground", "none", survey.FOREGROUND, nothing)

    def lift(self) -> None:
        key = key_of(self.key, self.part.hash(*survey.LAYER_FILES), self.job.spec.blend)
        self.placement.lift(self.part, self.cell, key, self._sheets)

    def _sheets(self) -> list[Sheet]:
        """Equation 9, with the objects of both spheres that stand in the join."""
        spec, capsule = self.job.spec, self.capsule()
        panorama = survey.read_layered(self.job, self.part)
        own = layering.ground_of(panorama.depth, panorama.sky, panorama.foreground, spec.eye_height)
        filled = Block(
            self.cell,
            panorama,
            own,
            panorama.background,
            self.placement.unfilled(panorama),
            (spec.spacing or 8.0),
        )
        blended = self._blend(capsule, filled)
        own = fit_terrain(blended, capsule.on_ground, spec.eye_height)
        filled = replace(filled, terrain=capsule.as_terrain(own))
        height = partial(capsule.height, own=own)
        sheets = [GroundGrid.over(self.cell, spec.width, spec.eye_height).sheet(height, filled.look)]
        for name, block in (("before", capsule.first), ("own", filled), ("after", capsule.second)):
            sheets += block.objects_in(self.cell, name, height(block.objects.centres))
        return sheets + capsule.layout.gap_sheets(capsule.gap, filled, blended)

    def _blend(self, capsule: Capsule, filled: Block) -> Array:
        """Equation 8, for the background layer."""
        rendered = read_floats(self.part.file(RENDERED_DEPTH))[..., 0]
        agrees = np.abs(np.log(np.maximum(rendered, 1e-3) / capsule.expected_depth)) < TRUSTED
        ground = 1 / np.maximum(filled.ground_inverse, 1 / 40)
        estimated = np.where(capsule.on_ground, ground, filled.wall)
        # Outside the hole, whatever no trusted point covers keeps the depth that it was expected to have.
        reference = np.where(agrees, rendered, np.minimum(capsule.expected_depth, estimated))
        blended = blend_depth(reference, estimated, ~capsule.hole, self.job.spec.blend)
        self.part.finish_with("blend", self.key, BLENDED_DEPTH, blended)
        return blended
