"""Correct a photograph's depth by matches: coarsely over a wide range, then finely, with planes."""

from collections.abc import Sequence

import numpy as np

from ...geometry import wrapped
from ...geometry.projection import latitudes
from ...types import Array
from ..photograph import Photograph
from .choice import chosen
from .flattening import confirmed, flattened
from .maps import extended, inverse_of, land_nearness, median, nearness_of, picked, resized
from .options import OPTIONS
from .outlines import snapped
from .plane_search import find_planes
from .relief import absorbed, polished
from .sparse import Measurements, fitted, measured_points
from .sweep import DenseMatch, sweep
from .views import Views, apart_from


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


def _trust(views: Views, inverse: Array, support: Array) -> Array:
    """A depth is trusted where matched texture lies round it, and little where photographs contradict it."""
    reach = OPTIONS.trust_reach * wrapped.per_degree(inverse)
    measured = wrapped.blur(support / (support + OPTIONS.half_trusted), reach)
    cost = wrapped.weighted_blur(views.cost(inverse), views.seen, reach)
    trust = (OPTIONS.blank_trust + (1 - OPTIONS.blank_trust) * measured) * views.seen
    return np.maximum(trust * wrapped.smoothstep(cost, *OPTIONS.borne_out), OPTIONS.least_trust)


def _swept(
    own: Photograph, others: Sequence[Photograph], nearness: Array, width: int, disparities: tuple[int, int]
) -> tuple[Views, DenseMatch]:
    inverse = inverse_of(picked(nearness, width))
    views = Views(own, others, inverse)
    return views, sweep(views, inverse, *disparities)


def _in_full(own: Photograph, nearness: Array, trust: Array) -> tuple[Array, Array]:
    width, size = own.depth.shape[1], nearness.shape[1]
    if size < width:
        nearness = snapped(resized(nearness, width, OPTIONS.smooth), own.colour, ~own.sky, width // size)
    depth = np.where(own.sky, own.depth, 1 / inverse_of(nearness))
    return depth, np.clip(wrapped.resize(trust, width), 0, 1) * ~own.sky


def swept_depth(own: Photograph, points: Array, others: Sequence[Photograph]) -> tuple[Array, Array]:
    """Return (H, 2H) float32 metres along each ray, and how far matching vouches for each, from 0 to 1.

    It sees the (N, 3) `points`, measured from its station. The others' depth is not used.
    """
    others, width = apart_from(own, others), own.depth.shape[1]
    width = min(width, OPTIONS.width) if others else width
    nearness = picked(land_nearness(own.depth, own.sky), width)
    nearness = fitted(nearness, known := measured_points(own, points, others, width))
    if not others:
        return _in_full(own, nearness, np.zeros_like(nearness))
    _, match = _swept(own, others, nearness, width // 4, OPTIONS.sweeping[0])
    nearness = fitted(nearness, _sampled(match, 4), known)
    views, match = _swept(own, others, nearness, width // 2, OPTIONS.sweeping[1])
    nearness = _with_missed(views, fitted(nearness, _sampled(match, 2), known), match)
    small = inverse_of(picked(nearness, views.width))
    return _in_full(own, nearness, _trust(views, small, polished(views, small)[1]))


def matched_depth(own: Photograph, others: Sequence[Photograph]) -> tuple[Array, Array]:
    """Fit a depth that is about right to the photographs, below a pixel. Return it and its trust."""
    if not (others := apart_from(own, others)):
        return own.depth, own.trust
    width = min(own.depth.shape[1], OPTIONS.width)
    nearness = picked(land_nearness(own.depth, own.sky), width)
    coarse, coarse_match = _swept(own, others, nearness, width // 2, OPTIONS.matching[0])
    nearness = _with_missed(coarse, nearness, coarse_match)
    views, match = _swept(own, others, nearness, width, OPTIONS.matching[1])
    inverse, support = polished(views, absorbed(views, inverse_of(nearness), match))
    measured = support / (support + OPTIONS.half_trusted)

    # A first round at half size fits and merges the planes, so that the second finds their true borders.
    small = inverse_of(resized(nearness_of(inverse), coarse.width, 2 * OPTIONS.smooth))
    found = find_planes(inverse, measured, views.land)
    found = confirmed(coarse, *flattened(coarse, small, picked(measured, coarse.width), coarse_match, found))
    nearness = nearness_of(flattened(views, inverse, measured, match, found)[0])
    nearness = extended(snapped(nearness, views.picture[..., :3], views.land, OPTIONS.fattening), views.land)
    small = inverse_of(picked(nearness, coarse.width))
    return _in_full(own, nearness, _trust(coarse, small, picked(support, coarse.width)))
