"""Stage III (section 3.3): the world is the union of its spheres and filling blocks (equation 10)."""

from ..route.clearance import measure_safe_region
from .job import Job


def assemble(job: Job) -> None:
    """Finish the world. Its parts stay separate files, which the graph places."""
    world = job.world
    with job.stage("assembly"):
        clouds = map(world.placed_coarse_points, world.finished_parts())
        world.safe_region = measure_safe_region(world.graph, world.camera_heights, clouds)
    world.timings = job.timings()
    world.complete = True
    world.save()
    job.tell("assembly", "")
