"""Stage II (section 3.2): fuse each pair of different places by render, fill, blend and lift."""

from ..storage.world import join_name
from .joins.bounded import BoundedJoin
from .joins.join import Join
from .joins.open import OpenJoin
from .placement import Placement


def _join(placement: Placement, number: int) -> Join:
    is_open = all(map(placement.is_open, placement.job.world.graph.links[number].stops))
    return (OpenJoin if is_open else BoundedJoin)(placement, number)


def fuse_pairs(placement: Placement, last: int) -> None:
    """Make the joins between the stops up to `last` that this run has not yet made."""
    job, inpainter = placement.job, placement.job.models.inpainter
    due = (number for number in job.world.graph.joins if placement.last_awaited(number) <= last)
    links = [number for number in due if join_name(number) not in job.world.parts]
    for batch in job.batches(len(links)):
        joins = [_join(placement, links[k]) for k in batch]
        for join in joins:
            join.render()  # Equation 6
        fills = [fill for join in joins if (fill := join.pending_fill())]
        job.run_fills(fills, inpainter.fill_joins if inpainter else None)  # Equation 7
        painted = [join for join in joins if join.is_painted]
        for join in joins:
            join.survey()
        placement.survey.fill_backgrounds([(join.part, join.prompt, join.seed) for join in painted])
        for join in joins:
            join.blend_and_lift()  # Equations 8 and 9
