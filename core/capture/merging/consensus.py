"""Bring a station to agree with the others about the surfaces that they share.

Every station weighs the views of a point in the same way, so all of them arrive at the same depth and tone.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from ...geometry import wrapped
from ...geometry.projection import panorama_rays
from ...types import Array
from .carving import OpenSpace, carved
from .passing import Votes
from .sight import INVENTED_COST, Sight, penalties
from .tone import tone_of

WIDTH, GAIN_WIDTH = 512, 256  # Corrections are smooth.
SEARCH = 0.16  # In log depth, each way along a ray. Surfaces that lie farther apart are not one.
ON_SURFACE = 0.02  # In log depth.
LEAST_TRUST = 0.15  # The weight of a depth that no match vouches for.
DEPTH_SMOOTHING, TONE_SMOOTHING = 1.2, 4.0  # Degrees
DEPTH_BAND = 0.25  # In log depth. A correction spreads no farther than this across an edge.
ODD_TONE = 0.6  # In log light, beside the two pictures' overall ratio. More is another thing, not exposure.
CLIPPED = 250


@dataclass(frozen=True)
class Photograph:
    """Panoramas of one size, in the axes that all share."""

    position: Array  # (3,) float32, m
    colour: Array
    depth: Array
    trust: Array  # From 0 to 1: how far matches vouch for the depth.
    sky: Array
    painted: Array  # Where the rig or people were painted out.


@dataclass(frozen=True)
class Consensus:
    depth: Array  # At the photograph's size.
    gain: Array  # (H, 2H, 3), small and smooth, for `evened`.
    passing: Array  # Where the photograph shows something that was not there for the others.


class _Small:
    def __init__(self, photograph: Photograph) -> None:
        self.position, width = photograph.position, min(WIDTH, photograph.depth.shape[1])
        self.sky, self.painted = (wrapped.resize(m, width) for m in (photograph.sky, photograph.painted))
        # A mean of depths across an edge would be a surface that nobody saw.
        depth = cv2.resize(photograph.depth, (width, width // 2), interpolation=cv2.INTER_NEAREST_EXACT)
        mean = wrapped.resize(1 / photograph.depth, width)
        self.inverse = np.where(np.abs(mean * depth - 1) < 2 * ON_SURFACE, mean, 1 / depth)
        colour = wrapped.resize(photograph.colour, width)
        self.light = tone_of(colour)
        self.clipped = colour.max(axis=2) >= CLIPPED
        self.penalty = penalties(
            1 / self.inverse, self.sky, self.painted, np.zeros_like(self.sky), np.ones_like(depth)
        )
        self.trust = wrapped.resize(photograph.trust, width) + np.float32(LEAST_TRUST)


def _meeting(vectors: Array, other: _Small) -> tuple[Array, Array, Sight]:
    """Where rays meet another station's surface near their own ends: in log depth, whether, and seen how."""

    def sight(offset: Array | float) -> Sight:
        moved = vectors * np.exp(np.asarray(offset, np.float32))[..., None]
        return Sight.of(moved - other.position, other.inverse.shape[1])

    before, here, after = (sight(offset).behind(other.inverse) for offset in (-SEARCH, 0.0, SEARCH))
    end = np.where(here > 0, before, after)
    offset = -SEARCH * here / np.maximum(np.abs(end - here), 1e-6)
    found = sight(offset := np.clip(offset, -SEARCH, SEARCH))
    meets = (here * end <= 0) & (np.abs(found.behind(other.inverse)) < ON_SURFACE)
    return offset, meets & ~found.nearest(other.sky), found


def _on_surfaces(values: Array, weight: Array, inverse: Array, degrees: float) -> Array:
    """A weighted blur that keeps to surfaces of like depth, and fades to 0 where there is no weight."""
    level, sigma = np.log(inverse) / DEPTH_BAND, degrees * wrapped.per_degree(inverse)
    smooth = np.zeros_like(values)
    for band in range(int(np.floor(level.min())), int(level.max()) + 2):
        share = np.maximum(1 - np.abs(level - band), 0)
        total, count = (wrapped.blur(plane * share, sigma) for plane in (values * weight, weight))
        smooth += share * total / (count + 0.01)
    return smooth


def find_consensus(own: Photograph, movable: Array, others: Iterable[Photograph]) -> Consensus:
    """`own` stands at the origin; `movable` is a mask of it. The others are read one at a time."""
    mine = _Small(own)
    vectors, land = panorama_rays(mine.inverse.shape[1]) / mine.inverse[..., None], ~mine.sky
    quality = mine.inverse * np.exp(-mine.penalty)
    depth_sum, depth_weight = np.zeros_like(quality), quality**2 * mine.trust
    tone_sum, tone_weight = np.zeros_like(mine.light), quality.copy()
    votes, shared, spaces = Votes(vectors), np.zeros_like(land), []
    for other in map(_Small, others):
        offset, meets, sight = _meeting(vectors, other)
        meets &= land
        penalty = sight.nearest(other.penalty)
        quality = np.exp(-penalty) / sight.distance * meets
        # Fading out toward the end of the search leaves no step where a surface is given up.
        weight = (
            quality**2 * sight.nearest(other.trust) * wrapped.smoothstep(np.abs(offset), SEARCH, SEARCH / 2)
        )
        depth_sum, depth_weight = depth_sum + weight * offset, depth_weight + weight

        ratio, real = (
            sight.between(other.light) - mine.light,
            meets & (penalty < INVENTED_COST) & ~mine.painted,
        )
        fair = real & ~mine.clipped & ~sight.nearest(other.clipped)
        overall = np.median(ratio[fair], axis=0) if fair.any() else np.zeros(3, np.float32)
        fair = real & (np.abs(ratio - overall).max(axis=2) < ODD_TONE)
        # Where the pictures cannot be compared, their overall ratio stands.
        tone_sum += quality[..., None] * np.where(fair[..., None], ratio, overall)
        tone_weight += quality
        shared |= meets
        spaces.append(OpenSpace.of(other.position, other.inverse, other.painted))
        votes.add(real, ratio - overall, other.position, other.inverse, other.painted)

    shift = _on_surfaces(depth_sum / depth_weight, shared.astype(np.float32), mine.inverse, DEPTH_SMOOTHING)
    tone = wrapped.spread(tone_sum / tone_weight[..., None], shared)
    width = own.depth.shape[1]
    depth = np.where(own.sky, own.depth, own.depth * np.exp(wrapped.resize(shift, width)))
    return Consensus(
        carved(depth, own.sky, own.trust, spaces),
        np.exp(wrapped.resize(wrapped.blur(tone, TONE_SMOOTHING * wrapped.per_degree(tone)), GAIN_WIDTH)),
        wrapped.resize(votes.passing(wrapped.resize(movable, land.shape[1])), width),
    )
