"""Stand the stored spheres in the world, and store what is lifted from them."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache

import numpy as np

from ..fusion.blocks import Block, Site, open_sphere
from ..fusion.capsule import Capsule
from ..fusion.exposure import apply_gain, matching_gain, tones
from ..fusion.filling import GapFill
from ..fusion.heading import clearest_heading, fitting_spacing
from ..fusion.layouts import LAYOUTS, REACH
from ..geometry import wrapped
from ..geometry.resampling import resample
from ..route.links import climb, crowding, links_of
from ..storage.ply import write_points
from ..storage.sheets import write_sheets
from ..storage.steps import Part, key_of
from ..storage.world import PANORAMA, POINTS, sphere_name
from ..types import Array, LayeredPanorama, PointCloud, Sheet
from .job import Job
from .survey import LAYER_FILES, SKY_MASK, Survey, read


class Placement:
    def __init__(self, job: Job) -> None:
        self.job, self.survey = job, Survey(job)
        self._layered = lru_cache(1)(self.survey.layered)
        self._tones = cache(self._read_tones)
        self.block = lru_cache(3)(self._block)
        self.gap = lru_cache(1)(self._gap)

    def part(self, index: int) -> Part:
        return self.job.parts[sphere_name(index)]

    def settle(self, index: int) -> None:
        """Give the next sphere its heading and its spacing."""
        job, part, stop = self.job, self.part(index), self.job.spec.stops[index]
        route, height = job.world.route, job.spec.eye_height
        axes = (link.axis for link in links_of(route, index).values())
        exits = [round(float(np.degrees(np.arctan2(y, x))) - route.yaw(index), 2) % 360 for x, y, _ in axes]
        taken = [way for k, way in enumerate(job.world.headings) if self.part(k).subject == part.subject]

        def clearest() -> float:
            return clearest_heading(self._layered(part), height, exits, taken, stop.seed)

        def fitting() -> float:
            return fitting_spacing(self._layered(part), height, ways)

        with job.stage("heading", part.name):
            heading = stop.heading
            if heading is None:
                heading = part.chosen("heading", key_of(height, exits, taken, stop.seed), clearest)
            ways = [way - heading for way in exits]
            spacing = job.spec.fixed_spacing or part.chosen("spacing", key_of(height, ways), fitting)
        job.world.headings.append(float(heading))
        job.world.spacings.append(float(spacing))

    def yaw(self, index: int) -> float:
        """Of the panorama's centre in the world."""
        return self.job.world.route.yaw(index) + self.job.world.headings[index]

    def _read_tones(self, index: int) -> Array:
        return tones(*(read(self.job, self.part(index), name) for name in (PANORAMA, SKY_MASK)))

    def gain(self, index: int) -> Array:
        """Toward the first sphere's exposure and white balance."""
        matched = index and self.job.spec.match_colour
        return matching_gain(self._tones(index), self._tones(0)) if matched else np.ones(3)

    def _site(self, index: int) -> Site:
        spec, route = self.job.spec, self.job.world.route
        others = crowding(route, index, REACH * self.job.world.spacings[index])
        return Site(links_of(route, index), others, LAYOUTS[spec.layout], spec.eye_height)

    def key(self, index: int) -> str:
        """Everything that `block(index)` depends on."""
        spec, site = self.job.spec, self._site(index)
        picture = [self.part(index).hash(*LAYER_FILES), self.yaw(index), self.gain(index).tolist()]
        place = [[link.key() for link in site.links.values()], site.others.round(4).tolist()]
        return key_of(picture, place, spec.width, spec.eye_height, spec.layout, spec.background_layer)

    def _block(self, index: int) -> Block:
        panorama, gain = _turned(self._layered(self.part(index)), self.yaw(index)), self.gain(index)
        colour, background = apply_gain(panorama.colour, gain), apply_gain(panorama.background, gain)
        graded = replace(panorama, colour=colour, background=background)
        return open_sphere(graded, self._site(index), self.job.spec.background_layer)

    def _gap(self, index: int) -> GapFill:
        return GapFill(Capsule(self.block(index), self.block(index + 1), index))

    def lift(self, part: Part, key: str, origin: Array, line: Array, make: Callable[[], list[Sheet]]) -> None:
        """Store sheets and their points. `make` measures from `origin`, as if the `line` were level."""

        def in_world(sheet: Sheet) -> Sheet:
            positions = sheet.positions + origin.astype(np.float32)
            positions[..., 2] += climb(line, origin, sheet.positions[..., :2])
            return replace(sheet, positions=positions)

        def store() -> dict[str, None]:
            sheets, eyes = list(map(in_world, make())), line.astype(np.float32)
            width = self.job.spec.geometry_width
            clouds = [resample(sheet, eyes, width * sheet.fineness) for sheet in sheets]
            write_points(part.file(POINTS), PointCloud.join(clouds))
            return dict.fromkeys([POINTS, *write_sheets(self.job.world, part.name, sheets)])

        self.job.step(part, "lift", key_of(key, origin.tolist(), line.tolist()), store)
        self.job.publish(part)


def _turned(panorama: LayeredPanorama, yaw: float) -> LayeredPanorama:
    """By whole pixels of the geometry, so that finer pictures stay on it."""
    yaw = round(yaw * panorama.width / 360) * 360 / panorama.width
    return LayeredPanorama(**{name: wrapped.turn(picture, yaw) for name, picture in vars(panorama).items()})
