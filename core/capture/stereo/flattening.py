"""Offer each pixel the planes near it, and fit those planes to the pixels that took them."""

import numpy as np

from ...geometry import wrapped
from ...geometry.projection import panorama_rays
from ...types import Array
from .choice import Proposal, chosen
from .guided import colour_affinities
from .maps import median, nearness_of, picked
from .options import OPTIONS
from .plane_search import Found
from .planes import Samples, creases, merged, sums_of
from .relief import measured
from .sweep import DenseMatch
from .views import Views


def _layers(found: list[Found], inverse: Array) -> list[Array]:
    """Return maps of the number of the plane that is offered, or -1."""
    small = nearness_of(wrapped.resize(inverse, OPTIONS.search_width))
    rays, within = panorama_rays(OPTIONS.search_width), np.log(OPTIONS.offer_within)
    high, low = wrapped.greatest_nearby(small, 2) + within, wrapped.least_nearby(small, 2) - within
    layers = np.full((OPTIONS.layers, *small.shape), -1, np.int16)
    for number, (plane, inliers) in enumerate(found):
        own, reach = nearness_of(rays @ plane), np.clip(np.sqrt(inliers.sum()) / 2, *OPTIONS.offer_reach)
        near = wrapped.dilate(inliers, reach) & (own < high) & (own > low)
        offered = (wrapped.dilate(inliers, 1) | near) & (rays @ plane > 0)
        layer = layers[(layers[:, wrapped.dilate(offered, 1)] >= 0).sum(axis=1).argmin()]
        layer[offered & (layer < 0)] = number
    return [picked(layer, inverse.shape[1]) for layer in layers if (layer >= 0).any()]


def _on_planes(views: Views, planes: Array, numbers: Array, elsewhere: Array) -> Array:
    parts = np.vstack([planes, np.zeros(3, np.float32)]).T
    inverse = np.einsum("ihw,ihw->hw", parts.take(numbers, axis=1), views.rays)
    return np.where(numbers >= 0, np.maximum(inverse, 0), elsewhere)


def _offers(views: Views, inverse: Array, trust: Array, planes: Array, layers: list[Array]) -> list[Proposal]:
    """Each layer of planes pays for departing from the estimate, and more where that is sure."""
    nearness, reach = nearness_of(inverse), max(round(OPTIONS.edge_error * wrapped.per_degree(inverse)), 1)
    high, low = wrapped.greatest_nearby(nearness, reach), wrapped.least_nearby(nearness, reach)
    span, edge, most, proposals = high - low, OPTIONS.edge, OPTIONS.max_departure, []
    at_edge = span - wrapped.greatest_nearby(wrapped.least_nearby(span, 2 * reach), 2 * reach) > edge
    thin = nearness - wrapped.greatest_nearby(low, reach) > edge
    textured = wrapped.smoothstep(wrapped.blur(views.texture, reach), *OPTIONS.plane_texture)
    sure = np.maximum.reduce([trust, textured, wrapped.smoothstep(span, edge / 4, edge)])
    sure = OPTIONS.blank + (1 - OPTIONS.blank) * sure
    for layer in layers:
        other = nearness_of(flat := _on_planes(views, planes, layer, inverse))
        gap, beyond = other - nearness, np.maximum(np.maximum(other - high, low - other), 0)
        distance = np.minimum(sure * (beyond + np.minimum(np.abs(gap), most)) / 2, most)
        slope = np.hypot(*np.gradient(wrapped.blur(gap, 1.0))) / views.pixel
        turned = wrapped.smoothstep(slope, *OPTIONS.turned) * ~at_edge
        dropped = thin & (gap < -edge)
        cost = OPTIONS.departure_cost * distance + OPTIONS.turn_cost * turned + OPTIONS.thin_cost * dropped
        proposals.append((flat, np.where(layer >= 0, cost - OPTIONS.flatness, OPTIONS.barred_cost)))
    return proposals


def _refitted(views: Views, planes: Array, numbers: Array, inverse: Array) -> tuple[Array, Array]:
    (found, weight), flat = measured(views, inverse), numbers >= 0
    weight = weight[flat] + OPTIONS.estimate_weight
    matched = Samples(numbers[flat], views.rays[:, flat], views.inverse(found)[flat], weight)
    sums, affinities = np.zeros((len(planes), 4, 4)), colour_affinities(views.picture, OPTIONS.crease_line)
    # The estimate rounds a crease, so a sliver of it often lies between the two planes.
    widened = np.where(flat, numbers, wrapped.greatest_nearby(numbers.astype(np.int16), OPTIONS.sliver))
    for samples in (matched, *creases(planes, widened, views.rays, affinities)):
        per_pixel = (samples.inverse + 1 / views.baseline) * views.pixel
        sums += sums_of(samples._replace(weight=samples.weight / np.square(per_pixel)), len(planes))
    return merged(sums, numbers, affinities)


def flattened(
    views: Views, inverse: Array, trust: Array, match: DenseMatch, found: list[Found]
) -> tuple[Array, Array, Array]:
    """Return the inverse depth, the (N, 3) planes, and the number of each pixel's plane, or -1."""
    planes = np.array([one.plane for one in found], np.float32).reshape(-1, 3)
    layers, (unsure, sure) = _layers(found, inverse), OPTIONS.match_cost
    free = (inverse, 0.0), (median(match.inverse, 5), unsure + (sure - unsure) * match.confidence)
    proposals = [*free, *_offers(views, inverse, trust, planes, layers)]
    inverse, best = chosen(views, proposals, OPTIONS.plane_tear_cost)
    offered = np.stack([np.full(best.shape, -1, np.int16)] * len(free) + layers)
    numbers = np.where(views.land, np.take_along_axis(offered, best[None], 0)[0], -1)
    for _ in range(OPTIONS.refits):
        planes, numbers = _refitted(views, planes, numbers, inverse)
        inverse = _on_planes(views, planes, numbers, inverse)
    return inverse, planes, numbers


def confirmed(views: Views, inverse: Array, planes: Array, numbers: Array) -> list[Found]:
    """Return the planes that pixels took and that the source views bear out, the largest first."""
    small, flat = picked(numbers.astype(np.int16), OPTIONS.search_width), (numbers >= 0) & views.seen
    sizes = np.bincount(small[small >= 0], minlength=len(planes))
    excess = np.bincount(numbers[flat], views.cost(inverse)[flat] - OPTIONS.rough, len(planes))
    kept = (sizes >= OPTIONS.min_pixels) & (excess <= 0)
    return [Found(planes[k], small == k) for k in np.argsort(-sizes) if kept[k]]
