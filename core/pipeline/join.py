"""The stored steps of one join."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from ..fusion.context import seen_from_origin
from ..fusion.filling import GapFill
from ..geometry import wrapped
from ..panorama.layering import over_sky
from ..route.graph import corners
from ..route.half_links import climb, half_link
from ..storage.images import read_colour, read_floats
from ..storage.skies import Skies
from ..storage.sky_plan import BACKDROP
from ..storage.steps import file_hash, key_of
from ..storage.world import PANORAMA, join_name, sphere_name
from ..types import Array, Camera, Fill, Layer, LayeredPanorama, PointCloud, Sheet, View
from .placement import Placement
from .skies import keeps_its_sky
from .storing import lift
from .survey import DEPTH, FOREGROUND, HOLE, LAYER_FILES, SHAPE_FILES, SKY_MASK, read, with_clicks

RENDER, RENDERED_DEPTH = "render.png", "render_depth.exr"


class Join:
    """It is made and stored in the world's axes, from its middle."""

    def __init__(self, placement: Placement, number: int) -> None:
        job, link = placement.job, placement.job.world.graph.links[number]
        self._placement, self._job, self._number, self._link = placement, job, number, link
        self.part, self.seed = job.parts[join_name(number)], job.spec.join_seed(number)
        prompts = dict.fromkeys(job.spec.stops[k].prompt.strip() for k in link.stops)
        self.prompt = ", leading into ".join(filter(None, prompts))
        half = half_link(link, link.start)
        self._middle = link.line[0] + half.length * half.axis
        self._middle[2] = link.middle[2]
        # Level, the view from the middle is the same wherever the pair stands.
        self._key = key_of([placement.key(k) for k in link.stops], *self._other_skies())
        spheres = [[placement.part(k).subject, placement.yaw(k), job.world.spacings[k]] for k in link.stops]
        self.part.take_origin(
            key_of(spheres, job.spec.link_layout(number), job.spec.stops[link.end].join_seed)
        )

    def _other_skies(self) -> list[tuple[str, float]]:
        """List the skies over it, unless each stop's is made from its own picture, which its key covers."""
        placement, pair = self._placement, self._link.stops
        skies = Skies(self._job.world, pair).sources
        are_own = len(skies) == len(pair) and all(
            k not in placement.walks and placement.part(k).as_made(BACKDROP) and keeps_its_sky(placement, k)
            for k in pair
        )
        return [] if are_own else [(file_hash(sky.path), round(sky.yaw, 6)) for sky in skies]

    @property
    def _gap(self) -> GapFill:
        return self._placement.gap(self._number)

    @cached_property
    def is_painted(self) -> bool:
        """Only a model or the user paints new things: the weight-free fill mixes two lands."""
        return bool(self._job.models.inpainter) or any(map(self.part.edited, LAYER_FILES))

    @property
    def _backdrop(self) -> Array:
        return self._placement.backdrop(self._number, *self._middle)

    def _levelled(self, sphere: int) -> PointCloud:
        """Its points as `Capsule` has them. Objects are left out, so that what they hide is filled too."""
        cloud = self._job.world.coarse_points(sphere_name(sphere))
        cloud = cloud.select(cloud.layers != Layer.FOREGROUND)
        positions = cloud.positions - self._middle.astype(np.float32)
        positions[:, 2] -= climb(self._link.line, self._middle, positions[:, :2])
        return seen_from_origin(replace(cloud, positions=positions), self._job.spec.geometry_width)

    def render(self) -> None:
        job, width = self._job, self._job.spec.geometry_width

        def cycles() -> View:
            job.renderer.load(map(self._levelled, self._link.stops))
            view = job.renderer.render(Camera((0, 0, 0), width, width // 2))
            job.renderer.load([])  # Which frees Blender's memory.
            return view

        def look() -> dict[str, Array]:
            with ThreadPoolExecutor(1) as beside:
                rendering = beside.submit(cycles)
                backdrop, _ = self._backdrop, self._gap.land(self.seed)
                view = rendering.result()
            colour = wrapped.choose(view.mask, view.colour, backdrop)
            return {RENDER: colour, RENDERED_DEPTH: view.depth, HOLE: self._gap.capsule.hole}

        # Kept, so that a join which returns is the same, though its spheres have been moved and moved back.
        job.step(self.part, "render", self._key, look, [RENDER, RENDERED_DEPTH, HOLE])

    def pending_fill(self) -> Fill | None:
        key = key_of("fill", self._key, self.seed, self._job.fill_identity(self.prompt))
        if not self.part.needs_costly("fill", key, [PANORAMA]):
            return self._job.skip("fill")
        return Fill(
            self.prompt, self.seed, self._prefill, partial(self.part.finish_with, "fill", key, PANORAMA)
        )

    def _prefill(self) -> tuple[Array, Array]:
        with self._job.stage("fill", self.part.name):
            rendered = read_colour(self.part.file(RENDER))
            return self._gap.painted(rendered, self._backdrop, self.seed), self._gap.capsule.hole

    def find_foreground(self) -> None:
        job, part = self._job, self.part
        if self.is_painted:
            return self._placement.survey.find_foreground(part, only_in_hole=True)
        key = key_of("bare", part.hash(PANORAMA))
        job.step(part, "foreground", key, lambda: {FOREGROUND: np.zeros_like(read(job, part, HOLE))})
        part.drop("background")  # With no objects, it is the panorama.
        job.skip("background")

    def blend_and_lift(self) -> None:
        line = self._link.line
        shape = ((corners(line, 2) - self._middle).round(3) + 0.0).tolist()
        layers = with_clicks(self.part, LAYER_FILES if self.is_painted else SHAPE_FILES)
        key = key_of(self._key, layers, self.part.hash(RENDERED_DEPTH), self._job.ablation.blend, shape)
        lift(self._placement, self.part, key, self._middle, line, self._sheets)

    def _filled(self) -> LayeredPanorama:
        if self.is_painted:
            return self._placement.survey.layered(self.part)
        colour, depth, sky = (read(self._job, self.part, name) for name in (PANORAMA, DEPTH, SKY_MASK))
        depth = 1 / over_sky(1 / depth, sky)
        nothing = np.zeros(depth.shape, np.int32)
        return LayeredPanorama(colour, depth, self._gap.sky, nothing, 0 * depth, colour, depth, self._gap.sky)

    def _sheets(self) -> list[Sheet]:
        capsule, filled = self._gap.capsule, self._filled()
        rendered = read_floats(self.part.file(RENDERED_DEPTH))[..., 0]
        blended = capsule.blend(rendered, filled.background_depth, self._job.ablation.blend)
        return capsule.sheets(filled, blended)
