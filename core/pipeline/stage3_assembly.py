"""Stage III (section 3.3): the world is the union of its spheres and filling blocks (equation 10)."""

from typing import Final

import numpy as np

from ..export.collision.floors import Station, walkable_floors
from ..geometry import wrapped
from ..geometry.lines import distance_to_line
from ..geometry.parallel import in_parallel
from ..route.clearance import measure_safe_region, reach_for
from ..route.graph import Place
from ..route.safe_region import SafeRegion
from ..route.sight import Sight
from ..route.tour import Tour
from ..storage.objects.directed import directed_part
from ..storage.objects.staging import Staging
from ..storage.steps import Part
from ..storage.world import World, sphere_name
from .job import Job
from .survey import DEPTH, read_at

READ_AT_ONCE: Final = 2  # Parts, whose sheets are then in memory.


def _floors_of(world: World, site: Place, reach: float) -> SafeRegion:
    def station(stop: int) -> Station:
        part = sphere_name(stop)
        depth = wrapped.turn(read_at(Part(world, part), DEPTH, world.spec.geometry_width), world.yaw(stop))
        land = directed_part(world, part, Staging()).land
        return Station.of(world.stations[stop], world.camera_heights[stop], depth, land, reach)

    stations = dict(zip(site.stops, in_parallel(station, site.stops, READ_AT_ONCE), strict=True))
    links = {k: link for k, link in enumerate(world.graph.links) if set(link.stops) <= set(site.stops)}
    return walkable_floors(stations, links, reach)


def safe_region_of(world: World) -> SafeRegion:
    """Measure the world as it is shown, at least as far out as its land is made for walking."""
    graph, spec = world.graph, world.spec
    corners = np.reshape(spec.area, (-1, 3))[:, :2].astype(np.float32)
    aside = distance_to_line(corners, np.repeat(Tour.of(graph).line[:, :2], 2, axis=0)) if spec.area else 0
    radius = max(spec.radius, np.max(aside))
    widest = reach_for(radius) + max((link.length / 2 for link in graph.links), default=0)

    def sight(part: str) -> Sight:
        return Sight.of(
            directed_part(world, part, Staging()).sheets(), world.eye_of(part), widest, spec.width
        )

    sights = in_parallel(sight, world.finished_parts(), READ_AT_ONCE)
    region = measure_safe_region(graph, world.camera_heights, Sight.join(sights), radius)
    for site in (_floors_of(world, place, reach_for(radius)) for place in graph.captured):
        region = SafeRegion(region.areas, region.walkable + site.walkable, region.walled + site.walled)
    return region


def assemble(job: Job) -> None:
    """Finish the world. Its parts stay separate files, which the graph places."""
    world = job.world
    with job.stage("assembly"):
        world.safe_region = safe_region_of(world)
    world.timings = job.timings()
    world.complete = True
    world.save()
    job.tell("assembly", "")
