"""Stand the stored spheres in the world as blocks: turned, matched in colour, and opened."""

import gc
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from typing import Final

import numpy as np

from ..fusion.blocks import Block, Site, open_sphere
from ..fusion.exposure import apply_gain, matching_gain, tones
from ..fusion.landscape.landscape import Landscape
from ..fusion.landscape.openness import is_open
from ..fusion.landscape.options import WEDGE_OPTIONS
from ..fusion.landscape.plants.sowing import sown_sheets
from ..fusion.landscape.rings import ring_sheets
from ..fusion.landscape.scenery import scenery_sheets
from ..fusion.landscape.terrain import Terrain
from ..fusion.landscape.wedges import Border, Wedge
from ..fusion.layouts import layout_of
from ..geometry import wrapped
from ..panorama.layering import split_depth
from ..route import bounds
from ..route.frames import Frame
from ..route.half_links import crowding, half_links
from ..route.roaming import Roaming
from ..storage.changes.exposure import reference_tones
from ..storage.steps import Part, key_of
from ..storage.world import PANORAMA, WATER, sphere_name
from ..types import Array, LayeredPanorama, Sheet
from .job import Job
from .survey import DEPTH, LAYER_FILES, SKY_MASK, Survey, read, with_clicks
from .walks.depths import WalkDepths
from .walks.merging import WalkMerging

HELD: Final = 3  # Spheres in memory: a join's two, and the next.


class Placement:
    def __init__(self, job: Job) -> None:
        self.job, self.survey = job, Survey(job)
        self.layered = lru_cache(self.survey.held)(self.survey.layered)
        self._tones = cache(self._read_tones)
        self.block = lru_cache(HELD)(self._block)
        self.landscape = lru_cache(HELD)(self._landscape)
        self.is_open = cache(self._is_open)
        walks = (WalkMerging(WalkDepths(job, place.stops)) for place in job.world.graph.captured)
        self.walks = {index: merging for merging in walks for index in merging.depths.walk}  # By stop.

    def part(self, index: int) -> Part:
        return self.job.parts[sphere_name(index)]

    def yaw(self, index: int) -> float:
        return self.job.world.yaw(index)

    def _read_tones(self, index: int) -> Array:
        return tones(*(read(self.job, self.part(index), name) for name in (PANORAMA, SKY_MASK)))

    @cached_property
    def _reference(self) -> Array:
        return reference_tones(self.job.world, lambda: self._tones(0))

    def gain(self, index: int) -> Array:
        """Return the gain toward the world's exposure and white balance. A place's stops share theirs."""
        if not self.job.spec.match_colour:
            return np.ones(3)
        return matching_gain(self._tones(self.job.world.graph.place_of(index).stops[0]), self._reference)

    def _site(self, index: int) -> Site:
        spec, graph = self.job.spec, self.job.world.graph
        links = half_links(graph, index)
        layout = layout_of(list(links.values()), list(map(spec.link_layout, links)))
        if index in self.walks:
            return Site(links, np.zeros((0, 3)), layout, spec.eye_height, True)
        return Site(
            links,
            crowding(graph, index, bounds.OPTIONS.reach * self.job.world.spacings[index]),
            layout,
            spec.eye_height,
            true_size=spec.true_size and bool(links or self.roaming(index)),
        )

    def roaming(self, index: int) -> Roaming:
        return Roaming.of(self.job.spec, self.job.world.stations[index])

    def _is_open(self, index: int) -> bool:
        """Tell whether a stop is land at its true size. A lone one is only if it is to be roamed."""
        spec, links = self.job.spec, self.job.world.graph.joins_at(index)
        layouts = [*map(spec.link_layout, links)] or [spec.layout] * bool(self.roaming(index))
        if not (spec.true_size and layouts) or index in self.walks or "tunnel" in layouts:
            return False
        return is_open(*(read(self.job, self.part(index), name) for name in (DEPTH, SKY_MASK)))

    def _lean(self, index: int, other: int) -> int:
        """A dead end leaves the sides to its neighbour, unless that is known to be closed in."""
        graph = self.job.world.graph
        lean = int(np.sign(len(graph.links_at(index)) - len(graph.links_at(other))))
        return 0 if lean < 0 and self._is_known(other) and not self.is_open(other) else lean

    def _is_known(self, index: int) -> bool:
        return index in self.walks or index < len(self.job.world.headings)

    def awaited_by(self, index: int) -> list[int]:
        """List the neighbours whose survey may still change a stop's wedge."""
        unknown = (k for k in self.job.world.graph.neighbours(index) if not self._is_known(k))
        return [k for k in unknown if self.is_open(index) and self._lean(index, k) < 0]

    def last_awaited(self, link: int) -> int:
        """Return the last stop whose survey may change a join: one of its own, or a fork beside them."""
        graph = self.job.world.graph
        ends = graph.links[link].stops
        forks = (k for end in ends for k in graph.neighbours(end) if len(graph.links_at(k)) > 2)
        return max(*ends, *forks)

    def wedge(self, index: int) -> Wedge:
        graph = self.job.world.graph
        borders = {
            number: Border(half, self._lean(index, graph.links[number].other(index)))
            for number, half in half_links(graph, index).items()
        }
        path = (graph.line_around(index) - graph.stations[index])[:, :2].astype(np.float32)
        return Wedge(borders, crowding(graph, index, WEDGE_OPTIONS.rivals), path, self.roaming(index))

    def _landscape(self, index: int) -> Landscape:
        """A stop that is closed in has one too, for the floor of its joins."""
        if self.landscape.cache_info().misses > HELD:
            # Those let go refer to themselves. Beside PyTorch's many objects, Python seldom looks.
            gc.collect()
        spec, panorama, wedge = self.job.spec, self._graded(index), self.wedge(index)
        if not self.is_open(index):
            return Landscape.of(panorama, None, wedge.straight(), spec.eye_height, spec.width)
        yaw = _in_whole_pixels(self.yaw(index), panorama.width)
        water = wrapped.turn(read(self.job, self.part(index), WATER), yaw)
        return Landscape.of(panorama, water, wedge, spec.eye_height, spec.width)

    def key(self, index: int, in_own_axes: bool = False) -> str:
        """Hash everything that `block(index)` depends on, as measured in the world's axes or its place's."""
        spec, site, part = self.job.spec, self._site(index), self.part(index)
        axes_from_world, yaw = Frame(), self.yaw(index)
        if in_own_axes:
            axes_from_world = Frame(yaw=-self.job.world.world_from_part(part.name).yaw)
            # The path's direction wavers by rounding, but a sphere turns by whole pixels.
            yaw = _in_whole_pixels(yaw + axes_from_world.yaw, spec.geometry_width) % 360
        picture = [with_clicks(part, LAYER_FILES), round(yaw, 6), self.gain(index).tolist()]
        links = [half.turned(axes_from_world).key() for half in site.links.values()]
        place = [links, (axes_from_world.turn(site.others).round(3) + 0.0).tolist()]
        place += [self.walks[index].key(index, axes_from_world)] if index in self.walks else []
        place += ["bushes"] * site.true_size + self.roaming(index).key(axes_from_world)
        if self.is_open(index):
            wedge = self.wedge(index)
            others = (axes_from_world.turn(wedge.others).round(3) + 0.0).tolist()
            place += [[border.lean for border in wedge.borders.values()], others, part.hash(WATER)]
            place += [spec.sphere_seed(index)] * (not wedge.borders)
        layouts = list(map(spec.link_layout, site.links))
        return key_of(
            picture, place, spec.width, spec.eye_height, layouts, self.job.ablation.background_layer
        )

    def _graded(self, index: int) -> LayeredPanorama:
        panorama, gain = self.layered(self.part(index)), self.gain(index)
        if index in self.walks:
            panorama = self.walks[index].coloured(index, panorama)
        panorama = _turned(panorama, self.yaw(index))
        colour, background = apply_gain(panorama.colour, gain), apply_gain(panorama.background, gain)
        return replace(panorama, colour=colour, background=background)

    def _block(self, index: int) -> Block:
        return open_sphere(self._graded(index), self._site(index), self.job.ablation.background_layer)

    def would_stand(self, index: int, foreground: Array, pixel: tuple[int, int]) -> bool:
        """Whether, with this mask, the thing at a pixel is an object. One past a join's middle is not."""
        colour, depth, sky = (read(self.job, self.part(index), name) for name in (PANORAMA, DEPTH, SKY_MASK))
        depths = split_depth(colour, depth, sky, foreground, self.job.spec.eye_height)
        block = open_sphere(_turned(depths.painted(colour, colour), self.yaw(index)), self._site(index))
        return any(
            int(body.sheet.name.removeprefix("object-")) == depths.objects[pixel] for body in block.bodies
        )

    def sheets(self, index: int) -> list[Sheet]:
        """Of a sphere. In a walk, only what it saw best."""
        if self.is_open(index):
            landscape = self.landscape(index)
            if landscape.wedge.borders:
                return scenery_sheets(landscape)
            terrain = Terrain.around(landscape, self.job.spec.sphere_seed(index))  # No join holds it.
            return [*scenery_sheets(landscape), *ring_sheets(terrain), *sown_sheets(terrain, terrain.height)]
        if index not in self.walks:
            return self.block(index).sheets()
        block, yaw = self._block(index), self.yaw(index)  # Few of a walk's are asked for again, by a join.
        panorama = _turned(self.layered(self.part(index)), yaw)
        return self.walks[index].trimmed(index, block, panorama, yaw).sheets()


def _in_whole_pixels(yaw: float, width: int) -> float:
    return round(yaw * width / 360) * 360 / width


def _turned(panorama: LayeredPanorama, yaw: float) -> LayeredPanorama:
    """Turn it by whole pixels of the geometry, so that finer pictures stay on it."""
    yaw = _in_whole_pixels(yaw, panorama.width)
    return LayeredPanorama(**{name: wrapped.turn(picture, yaw) for name, picture in vars(panorama).items()})
