"""Offer each pixel the planes near it, and fit those planes to the pixels that took them."""

from dataclasses import dataclass

import numpy as np

from ...geometry import wrapped
from ...geometry.projection import panorama_rays
from ...types import Array
from .choice import Proposal, chosen
from .guided import colour_links
from .maps import median, picked
from .nearness import inverse_of, nearness_of
from .pairs import Pairs
from .plane_search import WIDTH, Found
from .planes import Samples, creases, merged, sums_of
from .relief import measured
from .sweep import Match

LAYERS = 7  # Planes that do not overlap share a proposal, so that their number costs nothing.
REACH = (3, 16)  # Pixels of the search by which a small and a large plane are offered beyond their own.
WITHIN = 1.25  # Times as near or far as the estimate nearby, beyond which a plane is not offered.
FEWEST = 12  # Pixels of the search that keep a plane.
ROUGH = 0.45  # The mean matching cost above which it is a slice through leaves.
SOFTNESS = 1.1  # Degrees by which the estimate's edges may be off.
EDGE = 0.12  # A step in nearness.
TEAR_COST = 3.5  # Costs are in the matching cost of one pixel.
FLATNESS = 0.07  # The cost by which a plane is preferred.
DEPARTURE, FURTHEST = 1.5, 0.13  # Its cost for each unit of nearness from the estimate, and up to how many.
BLANK = 0.18  # The share of that cost on a blank surface.
TEXTURED = (6.0, 60.0)  # Variance in levels², from blank to textured.
TURN_COST = 0.12  # Of a plane that faces another way than the estimate, as a tread does to a riser.
TURNED = (0.5, 1.5)  # The difference in their slopes, in nearness for each radian.
THIN_COST = 0.3  # Of dropping a pole or a trunk, which is too thin to pay for its outline by matching.
BARRED = np.float32(2)  # The cost of a layer where it offers no plane.
EDGE_COST = 0.02  # Of the near or the far side of an edge, in the estimate's place.
MATCH_COST = (0.15, 0.05)  # Of the bare match, from no belief to full.
LINE = 5.0  # Levels between two pixels that show a crease.
SLIVER = 2  # Pixels
ESTIMATE_SAY = 3e-5  # 1/pixel². It holds a plane that nothing else does.
REFITS = 2


@dataclass(frozen=True)
class Flattened:
    inverse: Array
    planes: Array  # (N, 3)
    numbers: Array  # Of each pixel's plane. Below 0, of the other proposal that it took.

    def found(self, pairs: Pairs) -> list[Found]:
        """The planes that were taken and that the neighbours bear out, the largest first."""
        numbers, flat = picked(self.numbers.astype(np.int16), WIDTH), (self.numbers >= 0) & pairs.seen
        sizes = np.bincount(numbers[numbers >= 0], minlength=len(self.planes))
        excess = np.bincount(self.numbers[flat], pairs.cost(self.inverse)[flat] - ROUGH, len(self.planes))
        kept = (sizes >= FEWEST) & (excess <= 0)
        return [Found(self.planes[k], numbers == k) for k in np.argsort(-sizes) if kept[k]]


def _layers(found: list[Found], inverse: Array) -> list[Array]:
    """Maps of the number of the plane that is offered, or -1."""
    small, rays = nearness_of(wrapped.resize(inverse, WIDTH)), panorama_rays(WIDTH)
    high, low = (
        wrapped.greatest_nearby(small, 2) + np.log(WITHIN),
        wrapped.least_nearby(small, 2) - np.log(WITHIN),
    )
    layers = np.full((LAYERS, *small.shape), -1, np.int16)
    for number, (plane, shown) in enumerate(found):
        own = nearness_of(rays @ plane)
        near = wrapped.dilate(shown, np.clip(np.sqrt(shown.sum()) / 2, *REACH)) & (own < high) & (own > low)
        offered = (wrapped.dilate(shown, 1) | near) & (rays @ plane > 0)
        layer = layers[(layers[:, wrapped.dilate(offered, 1)] >= 0).sum(axis=1).argmin()]
        layer[offered & (layer < 0)] = number
    return [picked(layer, inverse.shape[1]) for layer in layers if (layer >= 0).any()]


def _on_planes(pairs: Pairs, planes: Array, numbers: Array, elsewhere: Array) -> Array:
    parts = np.vstack([planes, np.zeros(3, np.float32)]).T
    inverse = np.einsum("ihw,ihw->hw", parts.take(numbers, axis=1), pairs.rays)
    return np.where(numbers >= 0, np.maximum(inverse, 0), elsewhere)


class _Estimate:
    """What the estimate shows at each pixel, and so what it costs to depart from it."""

    def __init__(self, pairs: Pairs, inverse: Array, trust: Array) -> None:
        self.nearness, self.pixel = nearness_of(inverse), pairs.pixel
        reach = max(round(SOFTNESS * wrapped.per_degree(inverse)), 1)
        self.high = wrapped.greatest_nearby(self.nearness, reach)
        self.low = wrapped.least_nearby(self.nearness, reach)
        span = self.high - self.low
        self.edge = span - wrapped.greatest_nearby(wrapped.least_nearby(span, 2 * reach), 2 * reach) > EDGE
        self.thin = self.nearness - wrapped.greatest_nearby(self.low, reach) > EDGE
        textured = wrapped.smoothstep(wrapped.blur(pairs.texture, reach), *TEXTURED)
        sure = np.maximum.reduce([trust, textured, wrapped.smoothstep(span, EDGE / 4, EDGE)])
        self.sure = BLANK + (1 - BLANK) * sure

    def sides(self, inverse: Array) -> list[Proposal]:
        """The near and the far side of its edges."""
        costs = (EDGE_COST + ~self.edge, EDGE_COST + ~self.edge + THIN_COST * self.thin)
        return [
            Proposal(np.where(self.edge, inverse_of(side), inverse), cost)
            for side, cost in zip((self.high, self.low), costs, strict=True)
        ]

    def departure(self, inverse: Array) -> Array:
        other = nearness_of(inverse)
        gap, beyond = other - self.nearness, np.maximum(np.maximum(other - self.high, self.low - other), 0)
        distance = np.minimum(self.sure * (beyond + np.minimum(np.abs(gap), FURTHEST)) / 2, FURTHEST)
        turn = np.hypot(*np.gradient(wrapped.blur(gap, 1.0))) / self.pixel
        turned = wrapped.smoothstep(turn, *TURNED) * ~self.edge
        return DEPARTURE * distance + TURN_COST * turned + THIN_COST * (self.thin & (gap < -EDGE))


def _proposals(
    pairs: Pairs, inverse: Array, trust: Array, match: Match, planes: Array, layers: list[Array]
) -> list[Proposal]:
    """The layers of planes come last."""
    estimate = _Estimate(pairs, inverse, trust)
    doubt = MATCH_COST[0] + (MATCH_COST[1] - MATCH_COST[0]) * match.belief
    proposals = [Proposal(inverse, 0.0), Proposal(median(match.inverse, 5), doubt), *estimate.sides(inverse)]
    for layer in layers:
        flat = _on_planes(pairs, planes, layer, inverse)
        proposals.append(Proposal(flat, np.where(layer >= 0, estimate.departure(flat) - FLATNESS, BARRED)))
    return proposals


def _refitted(pairs: Pairs, planes: Array, numbers: Array, inverse: Array) -> tuple[Array, Array]:
    (found, weight), flat, links = measured(pairs, inverse), numbers >= 0, colour_links(pairs.picture, LINE)
    matched = Samples(
        numbers[flat], pairs.rays[:, flat], pairs.inverse(found)[flat], weight[flat] + ESTIMATE_SAY
    )
    sums = np.zeros((len(planes), 4, 4))
    # The estimate rounds a crease, so a sliver of it often lies between the two planes.
    widened = np.where(flat, numbers, wrapped.greatest_nearby(numbers.astype(np.int16), SLIVER))
    for samples in (matched, *creases(planes, widened, pairs.rays, links)):
        per_pixel = (samples.inverse + 1 / pairs.baseline) * pairs.pixel
        sums += sums_of(samples._replace(weight=samples.weight / np.square(per_pixel)), len(planes))
    return merged(sums, numbers, links)


def flattened(pairs: Pairs, inverse: Array, trust: Array, match: Match, found: list[Found]) -> Flattened:
    planes, layers = (
        np.array([one.plane for one in found], np.float32).reshape(-1, 3),
        _layers(found, inverse),
    )
    proposals = _proposals(pairs, inverse, trust, match, planes, layers)
    inverse, best = chosen(pairs, proposals, TEAR_COST)
    offered = [np.full(best.shape, -1, np.int16)] * (len(proposals) - len(layers)) + layers
    numbers = np.where(pairs.land, np.take_along_axis(np.stack(offered), best[None], 0)[0], -1)
    for _ in range(REFITS):
        planes, numbers = _refitted(pairs, planes, numbers, inverse)
        inverse = _on_planes(pairs, planes, numbers, inverse)
    return Flattened(inverse, planes, np.where(numbers >= 0, numbers, -1 - best))
