"""Stage I (section 3.1): lift each panorama to a spherical building block, open toward its neighbours."""

from contextlib import closing
from itertools import islice

from ..panorama.detail import DETAILS
from .depth_survey import measured
from .job import Job
from .placement import Placement
from .skies import keep_own_sky, lend_skies


def build_spheres(job: Job) -> Placement:
    placement, spec = Placement(job), job.spec
    parts = [placement.part(index) for index in range(len(spec.stops))]
    job.world.layout, job.world.headings, job.world.spacings = spec.layout, [], []
    with closing(measured(job, parts, DETAILS[spec.quality])) as with_depth:
        for batch in job.batches(len(parts)):
            for part in islice(with_depth, len(batch)):
                placement.survey.find_foreground(part)
            placement.survey.fill_backgrounds(
                [(parts[k], spec.stops[k].prompt, spec.sphere_seed(k)) for k in batch]
            )
            for index in batch:
                placement.settle(index)
                keep_own_sky(placement, index)
                _lift(placement, index)
    lend_skies(placement)
    return placement


def _lift(placement: Placement, index: int) -> None:
    """Equations 2 to 4: both layers, less what the openings remove."""
    route, part, key = placement.job.world.route, placement.part(index), placement.key(index)
    placement.lift(
        part, key, route.stations[index], route.between_joins(index), lambda: placement.block(index).sheets()
    )
