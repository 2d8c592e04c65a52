"""A station's depth, corrected by matches: sparse, then dense from coarse to fine, then planes."""

from collections.abc import Sequence

import numpy as np

from ...geometry import wrapped
from ...geometry.projection import latitudes
from ...types import Array
from ..station import Station
from .choice import Proposal, chosen
from .flattening import flattened
from .maps import extended, median, picked, resized
from .nearness import inverse_of, nearness_of
from .outlines import healed, snapped
from .pairs import Pairs
from .plane_search import find_planes
from .relief import absorbed, polished
from .sparse import Measurements, fitted, measured_points
from .sweep import Match, sweep

MATCHING_WIDTH = 1024  # At most. Poses and stitching are good to about half a pixel of it.
SHORTEST_STEP = 0.05  # m. A nearer neighbour agrees with every depth.
# Steps of the sweep behind and before the estimate: at a quarter of the size, at half, and at full.
ROUGH_STEPS, COARSE_STEPS, FINE_STEPS = (10, 16), (18, 26), (6, 8)
MATCH_SAY = 0.5  # Of a coarse pixel, beside a triangulated point.
TEAR_COST = 2.0
# What it costs to take a coarse match, if the mean belief within so many pixels falls short of so much.
DOUBTS = ((0.12, 3, 0.3), (1.0, 6, 0.02))
SMOOTH = 0.025  # In nearness. Resizing must not change a pixel by more.
HALF_TRUSTED = 0.1  # 1/pixel²: the mean weight of the measurements around.
FATTENING = 3  # Pixels by which a matching window may move an outline.


def _land_nearness(own: Station, width: int) -> Array:
    """The land goes on into the sky, so that a window on the skyline lies at one depth."""
    return picked(extended(nearness_of(1 / own.depth), ~own.sky), width)


def _swept(
    own: Station, others: Sequence[Station], nearness: Array, shrink: int, steps: tuple[int, int]
) -> tuple[Array, Pairs, Match]:
    """Moved smoothly toward the matches in pictures that are `shrink` times smaller."""
    small = inverse_of(picked(nearness, nearness.shape[1] // shrink))
    pairs = Pairs(own, others, small)
    match = sweep(pairs, small, *steps)
    rows, columns = (2 * index for index in np.nonzero(match.belief[::2, ::2]))
    area = np.cos(latitudes(len(small)))[:, None]
    weight = (MATCH_SAY * match.belief * pairs.leverage() * area)[rows, columns]
    found = nearness_of(match.inverse[rows, columns])
    matches = Measurements(shrink * rows + shrink // 2, shrink * columns + shrink // 2, found, weight)
    return fitted(nearness, matches, measured_points(own, others, nearness.shape[1])), pairs, match


def _coarsely_matched(own: Station, others: Sequence[Station], nearness: Array) -> tuple[Array, Pairs, Match]:
    width = nearness.shape[1]
    nearness, _, _ = _swept(own, others, nearness, 4, ROUGH_STEPS)
    nearness, pairs, match = _swept(own, others, nearness, 2, COARSE_STEPS)

    # What the network missed or misplaced is taken from the matches whole.
    small = picked(nearness, width // 2)
    bent = Proposal(absorbed(pairs, inverse_of(small), match), 0.0)
    doubt = sum(
        cost * wrapped.smoothstep(wrapped.blur(match.belief, reach), enough, 0)
        for cost, reach, enough in DOUBTS
    )
    bare = Proposal(median(match.inverse, 5), doubt)
    inverse, taken = chosen(pairs, [bent, bare], TEAR_COST)
    whole, change = (resized(nearness_of(inverse) - base, width, SMOOTH) for base in (0, small))
    return np.where(picked(taken.astype(np.uint8), width), whole, nearness + change), pairs, match


def _matched(own: Station, others: Sequence[Station], nearness: Array) -> tuple[Array, Array]:
    nearness, coarse, coarse_match = _coarsely_matched(own, others, nearness)
    inverse = inverse_of(nearness)
    pairs = Pairs(own, others, inverse)
    match = sweep(pairs, inverse, *FINE_STEPS)
    inverse, support = polished(pairs, absorbed(pairs, inverse, match))
    trust = support / (support + HALF_TRUSTED)

    # A first round at half size fits and merges the planes, so that the second finds their true borders.
    small = inverse_of(resized(nearness_of(inverse), coarse.width, 2 * SMOOTH))
    found = find_planes(inverse, trust, pairs.land)
    found = flattened(coarse, small, picked(trust, coarse.width), coarse_match, found).found(coarse)
    flat = flattened(pairs, inverse, trust, match, found)
    nearness = healed(nearness_of(flat.inverse), flat.numbers)
    nearness = snapped(nearness, pairs.picture[..., :3], pairs.land, FATTENING)
    return extended(nearness, pairs.land), trust


def corrected_depth(own: Station, others: Sequence[Station]) -> tuple[Array, Array]:
    """(H, 2H) float32 metres along each ray, and how far matching vouches for each, from 0 to 1.

    Of the others, only the photographs and positions count. The sky keeps its depth.
    """
    width, trust = own.depth.shape[1], np.zeros_like(own.depth)
    others = [other for other in others if np.linalg.norm(other.position - own.position) > SHORTEST_STEP]
    size = min(width, MATCHING_WIDTH) if others else width
    nearness = fitted(_land_nearness(own, size), measured_points(own, others, size))
    if others:
        nearness, trust = _matched(own, others, nearness)
    if size < width:
        nearness = snapped(resized(nearness, width, SMOOTH), own.colour, ~own.sky, width // size)
    depth = np.where(own.sky, own.depth, 1 / inverse_of(nearness))
    return depth, np.clip(wrapped.resize(trust, width), 0, 1) * ~own.sky
