"""Stage II (section 3.2): fuse each pair of different places by render, fill, blend and lift."""

from ..panorama.detail import DETAILS
from .depth_survey import measured
from .join import Join
from .placement import Placement


def fuse_pairs(placement: Placement) -> None:
    job, inpainter = placement.job, placement.job.models.inpainter
    links = [index for index in range(len(job.spec.stops) - 1) if not job.world.is_captured(index)]
    for batch in job.batches(len(links)):
        joins = [Join(placement, links[k]) for k in batch]
        for join in joins:
            join.render()  # Equation 6
        fills = [fill for join in joins if (fill := join.pending_fill())]
        job.run_fills(fills, inpainter.fill_joins if inpainter else None)  # Equation 7
        # A fill with nothing painted into it gives only smooth relief, for which a draft's depth is enough.
        painted = [join for join in joins if join.is_painted]
        detail = DETAILS[job.spec.quality if painted else "draft"]
        for join, _ in zip(joins, measured(job, [join.part for join in joins], detail), strict=True):
            join.find_foreground()
        placement.survey.fill_backgrounds([(join.part, join.prompt, join.seed) for join in painted])
        for join in joins:
            join.blend_and_lift()  # Equations 8 and 9
