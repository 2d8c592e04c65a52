"""Stage I (section 3.1): lift each panorama to a spherical building block, open toward its neighbours."""

from contextlib import closing
from itertools import islice

from ..fusion.exposure import apply_gain
from ..panorama.backdrop import sky_alone
from ..panorama.detail import DETAILS
from ..storage.steps import key_of
from ..storage.world import PANORAMA
from ..types import Array
from .depth_survey import measured
from .job import Job
from .placement import Placement
from .skies import store_sky
from .survey import SKY_MASK, read, read_picture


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
                _keep_sky(placement, index)
                _lift(placement, index)
    return placement


def _keep_sky(placement: Placement, index: int) -> None:
    job, part, gain = placement.job, placement.part(index), placement.gain(index)

    def sky() -> Array:
        return apply_gain(sky_alone(read_picture(job, part), read(job, part, SKY_MASK)), gain)

    store_sky(job, index, key_of(part.hash(PANORAMA, SKY_MASK), job.spec.width, gain.tolist()), sky)


def _lift(placement: Placement, index: int) -> None:
    """Equations 2 to 4: both layers, less what the openings remove."""
    route, part, key = placement.job.world.route, placement.part(index), placement.key(index)
    placement.lift(
        part, key, route.stations[index], route.between_joins(index), lambda: placement.block(index).sheets()
    )
