"""Stage I for photographs of one place. Each step needs the one before it of the stops nearby."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ...geometry.parallel import in_parallel
from ...panorama.detail import SITE_DETAILS
from ...storage.parts import clear
from ...storage.steps import key_of
from ...storage.world import join_name
from ..depth_survey import measure
from ..headings import orient
from ..placement import Placement
from ..skies import keep_own_sky
from ..storing import lift_sphere
from ..survey import FOREGROUND
from .depths import ESTIMATE
from .merging import WalkMerging


def build_walk(placement: Placement, merging: WalkMerging) -> None:
    job, spec, depths, walk = placement.job, placement.job.spec, merging.depths, merging.depths.walk
    job.models.fetch(["people"])
    job.world.models["people"] = job.models.identity("people")
    for link in {number for index in walk for number in job.world.graph.links_at(index)} - set(
        job.world.graph.joins
    ):
        clear(job.parts[join_name(link)])

    def estimate(index: int) -> None:
        measure(job, depths.part(index), SITE_DETAILS[spec.quality], "estimate", ESTIMATE)
        depths.find_movable(index)

    def bare(index: int) -> None:
        nothing = np.zeros((spec.geometry_width // 2, spec.geometry_width), bool)
        job.step(depths.part(index), "foreground", key_of("bare", spec.width), lambda: {FOREGROUND: nothing})
        placement.survey.add_clicked(depths.part(index))

    def complete(stops: Sequence[int]) -> None:
        work = [(depths.part(k), spec.stops[k].prompt, spec.sphere_seed(k)) for k in stops]
        placement.survey.fill_backgrounds(work, lambda k: merging.state_claims(stops[k], placement.survey))

    job.each(estimate, walk)
    for step in (depths.sweep, depths.match, depths.fuse, depths.agree):
        in_parallel(step, walk, job.at_once)
    job.each(bare, walk)
    if job.models.inpainter:  # It loads once for all.
        complete(walk)
    else:
        in_parallel(complete, ([index] for index in walk), job.at_once)
    for index in walk:
        orient(placement, index)
        keep_own_sky(placement, index)
    in_parallel(partial(lift_sphere, placement), walk, job.at_once)
