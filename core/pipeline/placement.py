"""Stand the stored spheres in the world, and store what is lifted from them."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property, lru_cache

import numpy as np

from ..fusion.blocks import Block, Site, open_sphere
from ..fusion.capsule import Capsule
from ..fusion.exposure import apply_gain, matching_gain, tones
from ..fusion.filling import GapFill
from ..fusion.heading import clearest_heading, fitting_spacing
from ..fusion.layouts import REACH, layout_of
from ..geometry import wrapped
from ..geometry.resampling import resample
from ..route.line import Route
from ..route.links import Link, climb, crowding, link
from ..route.poses import Pose
from ..spec import USUAL_SPACING
from ..storage.changes.exposure import reference_tones
from ..storage.changes.moving import bring_to, note_place, translated
from ..storage.objects.listing import store_part
from ..storage.steps import Part, key_of
from ..storage.world import PANORAMA, sphere_name
from ..types import Array, LayeredPanorama, Sheet
from .job import Job
from .survey import LAYER_FILES, SKY_MASK, Survey, read, with_clicks
from .walks.depths import WalkDepths
from .walks.merging import WalkMerging


class Placement:
    def __init__(self, job: Job) -> None:
        self.job, self.survey = job, Survey(job)
        self._layered = lru_cache(1)(self.survey.layered)
        self._tones = cache(self._read_tones)
        self.block = lru_cache(3)(self._block)
        self.gap = lru_cache(1)(self._gap)
        walks = (WalkMerging(WalkDepths(job, walk)) for walk in job.world.walks)
        self.walks = {index: merging for merging in walks for index in merging.depths.walk}  # By stop.

    def part(self, index: int) -> Part:
        return self.job.parts[sphere_name(index)]

    def _links(self, index: int, route: Route) -> dict[int, Link]:
        """Those that have a join, by the neighbour's index."""
        world = self.job.world
        beside = (k for k in (index - 1, index + 1) if 0 <= k < len(world.spec.stops))
        return {k: link(route, index, k) for k in beside if not world.is_captured(min(index, k))}

    def _settle_captured(self, index: int, pose: Pose) -> None:
        """Its pose says how it is turned. Only at an end of its walk does it need room for a join."""
        world, part, height = self.job.world, self.part(index), self.job.spec.eye_height
        yaw = pose.yaw + world.route.turns[index]
        ways = [round(_yaw_of(way) - yaw, 2) % 360 for way in self._links(index, world.route).values()]

        def fitting() -> float:
            return fitting_spacing(self._layered(part), height, ways) if ways else USUAL_SPACING

        world.spacings.append(
            world.spec.own_spacing(index) or part.chosen("spacing", key_of(height, ways), fitting)
        )
        world.headings.append((yaw - world.route.yaw(index) + 180) % 360 - 180)

    def settle(self, index: int) -> None:
        """Give the next sphere its heading and its spacing."""
        if index in self.walks and (pose := self.job.world.poses[index]):
            return self._settle_captured(index, pose)
        job, part, stop = self.job, self.part(index), self.job.spec.stops[index]
        route, height = job.world.route.unmoved, job.spec.eye_height
        exits = [
            round(_yaw_of(way) - route.yaw(index), 2) % 360 for way in self._links(index, route).values()
        ]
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
            spacing = job.spec.own_spacing(index) or part.chosen("spacing", key_of(height, ways), fitting)
        job.world.headings.append(float(heading))
        job.world.spacings.append(float(spacing))

    def yaw(self, index: int) -> float:
        """Of the panorama's centre in the world."""
        return self.job.world.route.yaw(index) + self.job.world.headings[index]

    def _read_tones(self, index: int) -> Array:
        return tones(*(read(self.job, self.part(index), name) for name in (PANORAMA, SKY_MASK)))

    @cached_property
    def _reference(self) -> Array:
        return reference_tones(self.job.world, lambda: self._tones(0))

    def gain(self, index: int) -> Array:
        """Toward the world's exposure and white balance. The stops of a walk go together."""
        if index in self.walks:
            index = self.walks[index].depths.walk[0]
        if not self.job.spec.match_colour:
            return np.ones(3)
        return matching_gain(self._tones(index), self._reference)

    def _layouts(self, index: int, links: dict[int, Link]) -> list[str]:
        return [self.job.spec.link_layout(min(index, k)) for k in links]

    def _site(self, index: int) -> Site:
        spec, route = self.job.spec, self.job.world.route
        links = self._links(index, route)
        layout = layout_of(list(links.values()), self._layouts(index, links))
        if index in self.walks:
            return Site(links, np.zeros((0, 3)), layout, spec.eye_height, True)
        others = crowding(route, index, REACH * self.job.world.spacings[index])
        return Site(links, others, layout, spec.eye_height)

    def key(self, index: int) -> str:
        """Everything that `block(index)` depends on."""
        spec, site = self.job.spec, self._site(index)
        picture = [with_clicks(self.part(index), LAYER_FILES), self.yaw(index), self.gain(index).tolist()]
        place = [[way.key() for way in site.links.values()], (site.others.round(3) + 0.0).tolist()]
        place += [self.walks[index].key(index)] if index in self.walks else []
        layouts = self._layouts(index, site.links)
        return key_of(picture, place, spec.width, spec.eye_height, layouts, spec.background_layer)

    def _block(self, index: int) -> Block:
        panorama, gain = self._layered(self.part(index)), self.gain(index)
        if index in self.walks and self.job.spec.match_colour:
            panorama = self.walks[index].evened(index, panorama)
        panorama = _turned(panorama, self.yaw(index))
        colour, background = apply_gain(panorama.colour, gain), apply_gain(panorama.background, gain)
        graded = replace(panorama, colour=colour, background=background)
        return open_sphere(graded, self._site(index), self.job.spec.background_layer)

    def sheets(self, index: int) -> list[Sheet]:
        """Of a sphere. In a walk, only what it saw best."""
        block, yaw = self.block(index), self.yaw(index)
        if index in self.walks:
            block = self.walks[index].trimmed(
                index, block, _turned(self._layered(self.part(index)), yaw), yaw
            )
        return block.sheets()

    def _gap(self, index: int) -> GapFill:
        return GapFill(Capsule(self.block(index), self.block(index + 1), index))

    def lift(
        self,
        part: Part,
        key: str,
        origin: Array,
        line: Array,
        make: Callable[[], list[Sheet]],
        climbs: bool = True,
    ) -> None:
        """Store sheets and their points. `make` measures from `origin`, as if the `line` were level.

        The shape of a captured place is true as it is, so it `climbs` with no line.
        """

        eyes = np.round(line - origin, 3) + 0.0

        def sloping(sheet: Sheet) -> Sheet:
            positions = sheet.positions.copy()
            positions[..., 2] += climb(eyes, np.zeros(3), sheet.positions[..., :2]) if climbs else 0
            return replace(sheet, positions=positions)

        def store() -> dict[str, None]:
            sheets, width = list(map(sloping, make())), self.job.spec.geometry_width
            clouds = [resample(sheet, eyes.astype(np.float32), width * sheet.fineness) for sheet in sheets]
            note = note_place(part, clouds, origin)
            sheets, clouds = translated(sheets, origin), translated(clouds, origin)
            objects = self.survey.objects(part, sheets, origin, self.yaw)
            files = store_part(self.job.world, part.name, sheets, clouds, objects)
            return dict.fromkeys([*files, note])

        self.job.step(part, "lift", key_of(key, eyes.tolist()), store)
        self.job.publish(part, bring_to(part, "lift", origin))


def _yaw_of(way: Link) -> float:
    return float(np.degrees(np.arctan2(way.axis[1], way.axis[0])))


def _turned(panorama: LayeredPanorama, yaw: float) -> LayeredPanorama:
    """By whole pixels of the geometry, so that finer pictures stay on it."""
    yaw = round(yaw * panorama.width / 360) * 360 / panorama.width
    return LayeredPanorama(**{name: wrapped.turn(picture, yaw) for name, picture in vars(panorama).items()})
