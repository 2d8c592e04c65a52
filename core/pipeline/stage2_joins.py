"""Stage II (section 3.2): fuse each pair of different places by render, fill, blend and lift."""

from collections.abc import Sequence
from dataclasses import replace

from ..storage.world import join_name
from ..types import Array, Fill
from .job import SURVEYS_AT_ONCE, Job
from .joins.bounded import BoundedJoin
from .joins.join import Join
from .joins.open import OpenJoin
from .placement import Placement


def _join(placement: Placement, number: int) -> Join:
    is_open = all(map(placement.is_open, placement.job.world.graph.links[number].stops))
    return (OpenJoin if is_open else BoundedJoin)(placement, number)


def _rendered_fill(job: Job, join: Join) -> Fill | None:
    """For a cluster a join is rendered only when its fill is read, and so while others are filled."""
    if not job.models.workers:
        join.render()
        return join.pending_fill()
    if not (fill := join.pending_fill()):
        return join.render()

    def read() -> tuple[Array, Array]:
        join.render()
        return fill.read()

    return replace(fill, reader=read)


def _fuse(placement: Placement, joins: Sequence[Join]) -> None:
    """Either all of them are painted, or there is only one."""
    job, inpainter = placement.job, placement.job.models.inpainter
    fills = [_rendered_fill(job, join) for join in joins]  # Equation 6
    job.run_fills(fills, inpainter.fill_joins if inpainter else None)  # Equation 7
    is_painted = all(join.is_painted for join in joins)
    with job.side_by_side(lambda k: joins[k].survey(), range(len(joins)), SURVEYS_AT_ONCE) as surveyed:
        list(surveyed)
    if is_painted:
        work = [(join.part, join.prompt, join.seed) for join in joins]
        placement.survey.fill_backgrounds(work, lambda k: joins[k].blend_and_lift())  # Equations 8 and 9
    else:
        joins[0].blend_and_lift()


def fuse_pairs(placement: Placement, last: int) -> None:
    """Make the joins between the stops up to `last` that this run has not yet made."""
    job = placement.job
    due = (number for number in job.world.graph.joins if placement.last_awaited(number) <= last)
    links = [number for number in due if join_name(number) not in job.world.parts]
    for batch in job.batches(len(links)):
        _fuse(placement, [_join(placement, links[k]) for k in batch])
