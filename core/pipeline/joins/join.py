"""The stored steps that every join has: render, fill, blend and lift."""

from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from ...fusion.context import seen_from_origin
from ...fusion.landscape.options import WEDGE_OPTIONS
from ...fusion.landscape.rings import ring_sheets
from ...fusion.landscape.terrain import Terrain
from ...geometry import wrapped
from ...geometry.resampling import resample
from ...panorama.detail import DETAILS
from ...route.graph import corners
from ...route.half_links import climb, half_link, rival_lines
from ...storage.images import read_colour, read_floats
from ...storage.skies import Skies
from ...storage.sky_plan import BACKDROP
from ...storage.steps import file_hash, key_of
from ...storage.world import PANORAMA, join_name, sphere_name
from ...types import Array, Camera, Fill, Layer, PointCloud, Sheet, View
from ..depth_survey import measure
from ..placement import Placement
from ..skies import keeps_its_sky
from ..storing import lift
from ..survey import HOLE, LAYER_FILES, with_clicks

RENDER, RENDERED_DEPTH = "render.png", "render_depth.exr"


class Join(ABC):
    """It is made and stored in the world's axes, from its middle."""

    def __init__(self, placement: Placement, number: int) -> None:
        job, graph = placement.job, placement.job.world.graph
        link = graph.links[number]
        self._placement, self._job, self._number, self._link = placement, job, number, link
        self.part, self.seed = job.parts[join_name(number)], job.spec.join_seed(number)
        prompts = dict.fromkeys(job.spec.stops[k].prompt.strip() for k in link.stops)
        self.prompt = ", leading into ".join(filter(None, prompts))
        half = half_link(link, link.start)
        self._middle = link.line[0] + half.length * half.axis
        self._middle[2] = link.middle[2]
        self._layers: tuple[str, ...] = LAYER_FILES  # Those that it is lifted from.
        self._open = [k for k in link.stops if placement.is_open(k)]
        # Terrain reaches to both stations, where it must climb as the next link's does.
        around = [graph.line_around(k) for k in link.stops]
        self._line = np.vstack(around) if self._open else link.line
        halves = [other.half_from(k) for k in self._open for other in graph.links_at(k).values()]
        self._rivals = rival_lines(graph, number, WEDGE_OPTIONS.rivals) if self._open else []
        # Level, the view from the middle is the same wherever the pair stands.
        keys = [placement.key(k) for k in link.stops]
        self._key = key_of(
            keys,
            *self._other_skies(),
            *map(self._shape, [*halves, *self._rivals]),
            *[self.seed] * bool(self._open),
        )
        spheres = [[placement.part(k).subject, placement.yaw(k), job.world.spacings[k]] for k in link.stops]
        layout, seed = job.spec.link_layout(number), job.spec.way(number).seed
        self.part.take_origin(key_of(spheres, layout, seed, *["open"] * len(self._open)))

    def _shape(self, line: Array, legs: int = 1) -> list[list[float]]:
        return ((corners(line, legs) - self._middle).round(3) + 0.0).tolist()

    def _other_skies(self) -> list[tuple[str, float]]:
        """List the skies over it, unless each stop's is made from its own picture, which its key covers."""
        placement, pair = self._placement, self._link.stops
        skies = Skies(self._job.world, pair).sources
        are_own = len(skies) == len(pair) and all(
            k not in placement.walks and placement.part(k).as_made(BACKDROP) and keeps_its_sky(placement, k)
            for k in pair
        )
        return [] if are_own else [(file_hash(sky.path), round(sky.yaw, 6)) for sky in skies]

    @cached_property
    def is_painted(self) -> bool:
        """Only a model or the user paints new things: the weight-free fill is made of the two lands."""
        return bool(self._job.models.inpainter) or any(map(self.part.edited, LAYER_FILES))

    @cached_property
    def _backdrop(self) -> Array:
        sky = Skies(self._job.world, self._link.stops).at(self._middle)
        return wrapped.resize(sky, self._job.spec.geometry_width)

    @cached_property
    def _terrain(self) -> Terrain:
        first, second = (self._placement.landscape(k) for k in self._link.stops)
        path, *rivals = (
            (line - self._middle)[:, :2].astype(np.float32) for line in (self._link.line, *self._rivals)
        )
        return Terrain.between(first, second, self._number, path, self.seed, rivals)

    @cached_property
    def _rings(self) -> list[Sheet]:
        return ring_sheets(self._terrain) if self._open else []

    @property
    @abstractmethod
    def _hole(self) -> Array: ...

    @abstractmethod
    def _filled(self, rendered: Array) -> Array:
        """Fill the hole without weights."""

    def _prepare(self) -> object:
        """Do the part of that work which needs no render, and can go on beside it."""
        return self._backdrop

    @abstractmethod
    def _measure_unpainted(self) -> tuple[str, ...]:
        """Store what an unpainted join is lifted from, and name those files."""

    @abstractmethod
    def _sheets(self) -> list[Sheet]: ...

    def _levelled(self, sphere: int) -> PointCloud:
        """Objects are left out, so that what they hide is filled too."""
        cloud = self._job.world.coarse_points(sphere_name(sphere))
        cloud = cloud.select(cloud.layers != Layer.FOREGROUND)
        positions = cloud.positions - self._middle.astype(np.float32)
        positions[:, 2] -= climb(self._link.line, self._middle, positions[:, :2])
        return replace(cloud, positions=positions)

    def render(self) -> None:
        job, width = self._job, self._job.spec.geometry_width

        def cycles(rings: list[Sheet]) -> View:
            terrain = [resample(ring, np.zeros((1, 3), np.float32), width) for ring in rings]
            clouds = [*map(self._levelled, self._link.stops), *terrain]
            job.renderer.load(seen_from_origin(cloud, width) for cloud in clouds)
            view = job.renderer.render(Camera((0, 0, 0), width, width // 2))
            job.renderer.load([])  # Which frees Blender's memory.
            return view

        def look() -> dict[str, Array]:
            with ThreadPoolExecutor(1) as beside:
                rendering = beside.submit(cycles, self._rings)
                self._prepare()
                view = rendering.result()
            colour = wrapped.choose(view.mask, view.colour, self._backdrop)
            return {RENDER: colour, RENDERED_DEPTH: view.depth, HOLE: self._hole}

        # Kept, so that a join which returns is the same, though its spheres have been moved and moved back.
        job.step(self.part, "render", self._key, look, [RENDER, RENDERED_DEPTH, HOLE])

    @property
    def _rendered(self) -> View:
        depth = read_floats(self.part.file(RENDERED_DEPTH))[..., 0]
        return View(read_colour(self.part.file(RENDER)), depth, depth > 0)

    def pending_fill(self) -> Fill | None:
        key = key_of("fill", self._key, self.seed, self._job.fill_identity(self.prompt))
        if not self.part.needs_costly("fill", key, [PANORAMA]):
            return self._job.skip("fill")
        return Fill(
            self.prompt, self.seed, self._prefill, partial(self.part.finish_with, "fill", key, PANORAMA)
        )

    def _prefill(self) -> tuple[Array, Array]:
        with self._job.stage("fill", self.part.name):
            return self._filled(read_colour(self.part.file(RENDER))), self._hole

    def survey(self) -> None:
        """Find the depth and the objects of the filled picture."""
        job = self._job
        if self.is_painted:
            measure(job, self.part, DETAILS[job.spec.quality])
            self._placement.survey.find_foreground(self.part, only_in_hole=True)
        else:
            self._layers = self._measure_unpainted()
            self.part.drop("background")  # With no objects, it is the panorama.
            job.skip("background")

    def blend_and_lift(self) -> None:
        job, part = self._job, self.part
        inputs = with_clicks(part, self._layers), part.hash(RENDERED_DEPTH), job.ablation.blend
        key = key_of(self._key, *inputs, self._shape(self._link.line, 2), self.seed, job.spec.true_size)
        lift(self._placement, part, key, self._middle, self._line, self._sheets)
