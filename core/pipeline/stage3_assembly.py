"""Stage III (section 3.3): the world is the union of its spheres and filling blocks (equation 10)."""

from ..route.safe_region import safe_widths
from .job import Job


def assemble(job: Job) -> None:
    """The parts already lie in world coordinates, so they stay separate files, listed together."""
    world = job.world
    with job.stage("assembly"):
        clouds = map(world.placed_coarse_points, world.finished_parts())
        world.safe_region = safe_widths(world.route.line, clouds).tolist()
    world.timings = job.timings()
    world.complete = True
    world.save()
    job.tell("assembly", "")
