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
SOFTNESS = 1.1  # Degrees by which the estimate's edges may be off.
EDGE = 0.12  # A step in nearness.
TEAR_COST = 5.0
FLATNESS = 0.07  # The cost by which a plane is preferred.
DEPARTURE, FURTHEST = 1.5, 0.13  # Its cost for each unit of nearness from the estimate, and up to how many.
UNMATCHED = 0.3  # The share of that cost where the estimate is the network's alone.
EDGE_COST = 0.02  # Of the near or the far side of an edge, in the estimate's place.
MATCH_COST = (0.15, 0.05)  # Of the bare match, from no belief to full.
LINE = 5.0  # Levels between two pixels that show a crease.
ESTIMATE_SAY = 3e-5  # 1/pixel². It holds a plane that nothing else does.
REFITS = 2
TILT = 0.0


@dataclass(frozen=True)
class Flattened:
    inverse: Array
    planes: Array  # (N, 3)
    numbers: Array  # Of each pixel's plane. Below 0, of the other proposal that it took.

    def found(self) -> list[Found]:
        """The planes that were taken, the largest first."""
        numbers = picked(self.numbers.astype(np.int16), WIDTH)
        sizes = np.bincount(numbers[numbers >= 0], minlength=len(self.planes))
        return [Found(self.planes[k], numbers == k) for k in np.argsort(-sizes) if sizes[k] >= FEWEST]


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


def _proposals(
    pairs: Pairs, inverse: Array, trust: Array, match: Match, planes: Array, layers: list[Array]
) -> list[Proposal]:
    """The layers of planes come last."""
    nearness, reach = nearness_of(inverse), max(round(SOFTNESS * wrapped.per_degree(inverse)), 1)
    high, low = wrapped.greatest_nearby(nearness, reach), wrapped.least_nearby(nearness, reach)
    span = high - low
    edge = span - wrapped.greatest_nearby(wrapped.least_nearby(span, 2 * reach), 2 * reach) > EDGE
    proposals = [
        Proposal(inverse, 0.0),
        Proposal(median(match.inverse, 5), MATCH_COST[0] + (MATCH_COST[1] - MATCH_COST[0]) * match.belief),
        *(Proposal(np.where(edge, inverse_of(side), inverse), EDGE_COST + ~edge) for side in (high, low)),
    ]
    # The network is surer of what stands out than of how a blank wall runs.
    sure = UNMATCHED + (1 - UNMATCHED) * np.maximum(trust, wrapped.smoothstep(span, EDGE / 4, EDGE))
    for layer in layers:
        flat = _on_planes(pairs, planes, layer, inverse)
        own = nearness_of(flat)
        beyond = np.maximum(np.maximum(own - high, low - own), 0)
        departure = np.minimum(sure * (beyond + np.minimum(np.abs(own - nearness), FURTHEST)) / 2, FURTHEST)
        if TILT:
            gap = wrapped.blur(own - nearness, 1.0)
            departure += (
                TILT * wrapped.smoothstep(np.hypot(*np.gradient(gap)) / pairs.pixel, 0.5, 1.5) * ~edge
            )
        proposals.append(
            Proposal(flat, np.where(layer >= 0, DEPARTURE * departure - FLATNESS, np.float32(2)))
        )
    return proposals


def _refitted(pairs: Pairs, planes: Array, numbers: Array, inverse: Array) -> tuple[Array, Array]:
    (found, weight), flat, links = measured(pairs, inverse), numbers >= 0, colour_links(pairs.picture, LINE)
    matched = Samples(
        numbers[flat], pairs.rays[:, flat], pairs.inverse(found)[flat], weight[flat] + ESTIMATE_SAY
    )
    sums = np.zeros((len(planes), 4, 4))
    for samples in (matched, *creases(planes, numbers, pairs.rays, links)):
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
