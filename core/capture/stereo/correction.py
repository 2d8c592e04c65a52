"""Correct a photograph's depth by matches: sparse ones, then dense ones from coarse to fine, then planes."""

from collections.abc import Sequence

import numpy as np

from ...geometry import wrapped
from ...geometry.projection import latitudes
from ...types import Array
from ..photograph import Photograph
from .choice import chosen
from .flattening import confirmed, flattened
from .maps import extended, inverse_of, median, nearness_of, picked, resized
from .options import OPTIONS
from .outlines import snapped
from .plane_search import find_planes
from .relief import absorbed, polished
from .sparse import Measurements, fitted, measured_points
from .sweep import DenseMatch, sweep
from .views import Views


def _sampled(match: DenseMatch, shrink: int) -> Measurements:
    """Take every second row and column of matches in pictures that are `shrink` times smaller."""
    rows, columns = at = tuple(2 * index for index in np.nonzero(match.confidence[::2, ::2]))
    weight = OPTIONS.match_weight * match.confidence * np.cos(latitudes(len(match.inverse)))[:, None]
    found = nearness_of(match.inverse[at])
    return Measurements(shrink * rows + shrink // 2, shrink * columns + shrink // 2, found, weight[at])


def _with_missed(views: Views, nearness: Array, match: DenseMatch) -> Array:
    """What the network missed or misplaced is taken whole from matches of a smaller size."""
    width, small = nearness.shape[1], picked(nearness, views.width)
    surcharge = sum(
        cost * wrapped.smoothstep(wrapped.blur(match.confidence, reach), enough, 0)
        for cost, reach, enough in OPTIONS.unsure_costs
    )
    proposals = (absorbed(views, inverse_of(small), match), 0.0), (median(match.inverse, 5), surcharge)
    inverse, taken = chosen(views, proposals, OPTIONS.tear_cost)
    whole, change = (resized(nearness_of(inverse) - base, width, OPTIONS.smooth) for base in (0, small))
    return np.where(picked(taken.astype(np.uint8), width), whole, nearness + change)


def _matched(
    own: Photograph, others: Sequence[Photograph], nearness: Array, points: Measurements
) -> tuple[Array, Array]:
    def swept(inverse: Array, level: int) -> tuple[Views, DenseMatch]:
        views = Views(own, others, inverse)
        return views, sweep(views, inverse, *OPTIONS.disparities[level])

    width = nearness.shape[1]
    nearness = fitted(nearness, _sampled(swept(inverse_of(picked(nearness, width // 4)), 0)[1], 4), points)
    coarse, coarse_match = swept(inverse_of(picked(nearness, width // 2)), 1)
    nearness = fitted(nearness, _sampled(coarse_match, 2), points)
    inverse = inverse_of(_with_missed(coarse, nearness, coarse_match))
    views, match = swept(inverse, 2)
    inverse, support = polished(views, absorbed(views, inverse, match))
    trust = support / (support + OPTIONS.half_trusted)

    # A first round at half size fits and merges the planes, so that the second finds their true borders.
    small = inverse_of(resized(nearness_of(inverse), coarse.width, 2 * OPTIONS.smooth))
    found = find_planes(inverse, trust, views.land)
    found = confirmed(coarse, *flattened(coarse, small, picked(trust, coarse.width), coarse_match, found))
    nearness = nearness_of(flattened(views, inverse, trust, match, found)[0])
    nearness = snapped(nearness, views.picture[..., :3], views.land, OPTIONS.fattening)
    return extended(nearness, views.land), trust


def corrected_depth(own: Photograph, points: Array, others: Sequence[Photograph]) -> tuple[Array, Array]:
    """Return (H, 2H) float32 metres along each ray, and how far matching vouches for each, from 0 to 1.

    It sees the (N, 3) `points`, measured from its station. The others' depth is not used.
    """
    width, trust = own.depth.shape[1], np.zeros_like(own.depth)
    others = [view for view in others if np.linalg.norm(view.position - own.position) > OPTIONS.min_baseline]
    size = min(width, OPTIONS.width) if others else width
    # The land goes on into the sky, so that a window on the skyline lies at one depth.
    nearness = picked(extended(nearness_of(1 / own.depth), ~own.sky), size)
    nearness = fitted(nearness, known := measured_points(own, points, others, size))
    if others:
        nearness, trust = _matched(own, others, nearness, known)
    if size < width:
        nearness = snapped(resized(nearness, width, OPTIONS.smooth), own.colour, ~own.sky, width // size)
    depth = np.where(own.sky, own.depth, 1 / inverse_of(nearness))
    return depth, np.clip(wrapped.resize(trust, width), 0, 1) * ~own.sky
