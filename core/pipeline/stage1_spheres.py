"""Stage I (section 3.1): lift each panorama to a spherical building block, open toward its neighbours."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import groupby, islice

from ..panorama.detail import DETAILS
from ..storage.world import PLACE
from ..types import Array
from .depth_survey import measure
from .headings import orient, view_features
from .job import Job
from .placement import Placement
from .skies import keep_own_sky, keeps_its_sky, lend_skies
from .storing import lift_sphere
from .survey import BACKGROUND
from .walks.building import build_walk

Ready = Callable[[Placement, int], None]  # Told up to which stop the spheres and skies are as they will stay.


def build_spheres(job: Job, ready: Ready) -> None:
    placement = Placement(job)
    job.world.layout, job.world.headings, job.world.spacings = job.spec.sole_layout, [], []
    has_sky = cache(partial(keeps_its_sky, placement))
    waiting: dict[int, list[int]] = defaultdict(list)  # By the stop that they wait for.

    def lifted(last: int) -> None:
        is_chosen_later = isinstance(job.spec.sky, int) and job.spec.sky > last
        if not is_chosen_later and all(map(has_sky, range(last + 1))):
            ready(placement, last)

    for walk, stops in groupby(range(len(job.spec.stops)), placement.walks.get):
        if walk:
            build_walk(placement, walk)
        else:
            _build_places(placement, list(stops), waiting, lifted)
    lend_skies(placement)
    ready(placement, len(job.spec.stops) - 1)


def _build_places(
    placement: Placement, stops: Sequence[int], waiting: dict[int, list[int]], lifted: Callable[[int], None]
) -> None:
    """Stops in a row, each of another place."""
    job, spec = placement.job, placement.job.spec
    features: dict[int, Array] = {}

    def survey(index: int) -> None:
        measure(job, part := placement.part(index), DETAILS[spec.quality])
        placement.survey.find_foreground(part)
        # Asked later, it would wait behind the next stop's networks, or take a large model off its card.
        is_open_to_turn = spec.stops[index].heading is None and not spec.stops[index].keep
        if is_open_to_turn and not part.file(BACKGROUND).is_file():
            features[index] = view_features(job, part)

    def lift(index: int) -> None:
        """A sphere that waits for a neighbour is shown meanwhile, as if that were open."""
        for earlier in waiting.pop(index, ()):
            if not placement.is_open(index):
                placement.landscape.cache_clear()
            if not placement.is_open(index) or placement.part(earlier).name not in job.world.parts:
                lift_sphere(placement, earlier)
        for other in (awaited := placement.awaited_by(index)):
            waiting[other].append(index)
        if not (awaited and placement.part(index).file(PLACE).is_file()):
            lift_sphere(placement, index)

    def stand(batch: Sequence[int], position: int) -> None:
        orient(placement, index := batch[position], features.pop(index, None))
        keep_own_sky(placement, index)
        lift(index)

    with job.ahead(survey, stops) as surveyed, job.behind(lifted) as go_on:
        for batch in (list(islice(surveyed, len(batch))) for batch in job.batches(len(stops))):
            work = [(placement.part(k), spec.stops[k].prompt, spec.sphere_seed(k)) for k in batch]
            placement.survey.fill_backgrounds(work, partial(stand, batch))
            go_on(batch[-1])
