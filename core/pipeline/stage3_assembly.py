"""Stage III (section 3.3): the world is the union of its spheres and filling blocks (equation 10)."""

import numpy as np

from ..geometry.lines import distance_to_line
from ..route.clearance import measure_safe_region, reach_for
from ..route.safe_region import SafeRegion
from ..route.sight import Sight
from ..route.tour import Tour
from ..storage.objects.directed import directed_part
from ..storage.objects.staging import Staging
from ..storage.world import World
from .job import Job


def safe_region_of(world: World) -> SafeRegion:
    """Measure the world as it is shown, at least as far out as its land is made for walking."""
    graph, spec = world.graph, world.spec
    corners = np.reshape(spec.area, (-1, 3))[:, :2].astype(np.float32)
    aside = distance_to_line(corners, np.repeat(Tour.of(graph).line[:, :2], 2, axis=0)) if spec.area else 0
    radius = max(spec.radius, np.max(aside))
    widest = reach_for(radius) + max((link.length / 2 for link in graph.links), default=0)
    sights = (
        Sight.of(directed_part(world, part, Staging()).sheets(), world.eye_of(part), widest, spec.width)
        for part in world.finished_parts()
    )
    return measure_safe_region(graph, world.camera_heights, Sight.join(sights), radius)


def assemble(job: Job) -> None:
    """Finish the world. Its parts stay separate files, which the graph places."""
    world = job.world
    with job.stage("assembly"):
        world.safe_region = safe_region_of(world)
    world.timings = job.timings()
    world.complete = True
    world.save()
    job.tell("assembly", "")
