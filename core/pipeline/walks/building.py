"""Stage I for photographs of one place. Each step needs the one before it of the stops nearby."""

import numpy as np

from ...panorama.detail import DETAILS
from ...storage.parts import clear
from ...storage.steps import key_of
from ...storage.world import join_name
from ..depth_survey import measure
from ..headings import orient
from ..placement import Placement
from ..skies import keep_own_sky
from ..storing import lift_sphere
from ..survey import FOREGROUND
from .depths import ESTIMATE, WalkDepths
from .merging import WalkMerging


def build_walk(placement: Placement, merging: WalkMerging) -> None:
    job, spec, depths, walk = placement.job, placement.job.spec, merging.depths, merging.depths.walk
    job.models.fetch(["people"])
    job.world.models["people"] = job.models.identity("people")
    for link in {number for index in walk for number in job.world.graph.links_at(index)} - set(
        job.world.graph.joins
    ):
        clear(job.parts[join_name(link)])
    _estimate_and_sweep(depths)
    for step in (depths.match, depths.fuse):
        for index in walk:
            step(index)
    for batch in ([walk[k] for k in batch] for batch in job.batches(len(walk))):
        for index in batch:
            depths.agree(index)
            bare = np.zeros((spec.geometry_width // 2, spec.geometry_width), bool)
            job.step(
                depths.part(index),
                "foreground",
                key_of("bare", spec.width),
                lambda bare=bare: {FOREGROUND: bare},
            )
            placement.survey.add_clicked(depths.part(index))
        placement.survey.fill_backgrounds(
            [(depths.part(k), spec.stops[k].prompt, spec.sphere_seed(k)) for k in batch]
        )
        for index in batch:
            merging.state_claims(index, placement.survey)
            orient(placement, index)
    for index in walk:
        keep_own_sky(placement, index)
        lift_sphere(placement, index)


def _estimate_and_sweep(depths: WalkDepths) -> None:
    """A stop is swept as soon as the networks have seen it and its partners."""
    job, seen = depths.job, -1

    def survey(index: int) -> None:
        measure(job, depths.part(index), DETAILS[job.spec.quality], "estimate", ESTIMATE)
        depths.find_movable(index)

    with job.ahead(survey, depths.walk) as surveyed:
        for index in depths.walk:
            while seen < max([index, *depths.partners(index)]):
                seen = next(surveyed)
            depths.sweep(index)
