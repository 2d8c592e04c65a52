"""Stage I (section 3.1): lift each panorama to a spherical building block, open toward its neighbours."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial
from itertools import groupby, islice

from ..panorama.detail import DETAILS
from .depth_survey import measured
from .job import Job
from .placement import Placement
from .settling import settle
from .skies import keep_own_sky, lend_skies
from .storing import lift
from .walks.building import build_walk


def build_spheres(job: Job) -> Placement:
    placement = Placement(job)
    job.world.layout, job.world.headings, job.world.spacings = job.spec.sole_layout, [], []
    for walk, stops in groupby(range(len(job.spec.stops)), placement.walks.get):
        if walk:
            build_walk(placement, walk)
        else:
            _build_places(placement, list(stops))
    lend_skies(placement)
    return placement


def _build_places(placement: Placement, stops: Sequence[int]) -> None:
    """Stops in a row, each of another place."""
    job, spec = placement.job, placement.job.spec
    with closing(measured(job, list(map(placement.part, stops)), DETAILS[spec.quality])) as with_depth:
        for batch in ([stops[k] for k in batch] for batch in job.batches(len(stops))):
            for part in islice(with_depth, len(batch)):
                placement.survey.find_foreground(part)
            placement.survey.fill_backgrounds(
                [(placement.part(k), spec.stops[k].prompt, spec.sphere_seed(k)) for k in batch]
            )
            for index in batch:
                settle(placement, index)
                keep_own_sky(placement, index)
                _lift(placement, index)


def _lift(placement: Placement, index: int) -> None:
    """Equations 2 to 4: both layers, less what the openings remove."""
    route, part, key = placement.job.world.route, placement.part(index), placement.key(index)
    lift(
        placement,
        part,
        key,
        route.stations[index],
        route.between_joins(index),
        partial(placement.sheets, index),
    )
