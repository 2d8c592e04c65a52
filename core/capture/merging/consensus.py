"""Bring a station to agree with the others about the surfaces that they share.

Every station weighs the views of a point in the same way, so all of them arrive at the same depth and tone.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ...geometry import wrapped
from ...geometry.projection import panorama_rays
from ...types import Array
from ..photograph import Photograph
from ..stereo.maps import picked
from .carving import FreeSpace, carved
from .options import OPTIONS
from .passing import Votes
from .tone import tone_of
from .visibility import Reprojection, penalties


@dataclass(frozen=True)
class Consensus:
    depth: Array  # At the photograph's size.
    gain: Array  # (H, 2H, 3), small and smooth, for `evened`.
    passing: Array  # Where the photograph shows something that was not there for the others.


class _Small:
    def __init__(self, photograph: Photograph) -> None:
        self.position, width = photograph.position, min(OPTIONS.width, photograph.depth.shape[1])
        self.sky, self.painted = (wrapped.resize(m, width) for m in (photograph.sky, photograph.painted))
        # A mean of depths across an edge would be a surface that nobody saw.
        depth, mean = picked(photograph.depth, width), wrapped.resize(1 / photograph.depth, width)
        self.inverse = np.where(np.abs(mean * depth - 1) < 2 * OPTIONS.on_surface, mean, 1 / depth)
        colour = wrapped.resize(photograph.colour, width)
        self.light = tone_of(colour)
        self.clipped = colour.max(axis=2) >= OPTIONS.clipped
        nobody, full_trust = np.zeros_like(self.sky), np.ones_like(depth)
        self.penalty = penalties(1 / self.inverse, self.sky, self.painted, nobody, full_trust)
        self.trust = wrapped.resize(photograph.trust, width) + np.float32(OPTIONS.min_trust)


def _intersection(vectors: Array, other: _Small) -> tuple[Array, Array, Reprojection]:
    """Return the log depth past their ends at which rays meet another's surface, whether, and where."""

    def at(offset: Array | float) -> Reprojection:
        moved = vectors * np.exp(np.asarray(offset, np.float32))[..., None]
        return Reprojection.of(moved - other.position, other.inverse.shape[1])

    search = OPTIONS.search
    before, here, after = (at(offset).behind(other.inverse) for offset in (-search, 0.0, search))
    end = np.where(here > 0, before, after)
    offset = np.clip(-search * here / np.maximum(np.abs(end - here), 1e-6), -search, search)
    seen = at(offset)
    meets = (here * end <= 0) & (np.abs(seen.behind(other.inverse)) < OPTIONS.on_surface)
    return offset, meets & ~seen.nearest(other.sky), seen


def _on_surfaces(values: Array, weight: Array, inverse: Array) -> Array:
    """Blur within surfaces of like depth, and fade to 0 where there is no weight."""
    level, sigma = np.log(inverse) / OPTIONS.depth_band, OPTIONS.depth_smoothing * wrapped.per_degree(inverse)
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
        offset, meets, seen = _intersection(vectors, other)
        meets &= land
        penalty = seen.nearest(other.penalty)
        quality = np.exp(-penalty) / seen.distance * meets
        # Fading out toward the end of the search leaves no step where a surface is given up.
        fading = wrapped.smoothstep(np.abs(offset), OPTIONS.search, OPTIONS.search / 2)
        weight = quality**2 * seen.nearest(other.trust) * fading
        depth_sum, depth_weight = depth_sum + weight * offset, depth_weight + weight

        ratio = seen.between(other.light) - mine.light
        real = meets & (penalty < OPTIONS.invented_cost) & ~mine.painted
        fair = real & ~mine.clipped & ~seen.nearest(other.clipped)
        overall = np.median(ratio[fair], axis=0) if fair.any() else np.zeros(3, np.float32)
        fair = real & (np.abs(ratio - overall).max(axis=2) < OPTIONS.odd_tone)
        # Where the pictures cannot be compared, their overall ratio stands.
        tone_sum += quality[..., None] * np.where(fair[..., None], ratio, overall)
        tone_weight += quality
        shared |= meets
        spaces.append(FreeSpace(other.position, other.inverse, other.painted))
        votes.add(real, ratio - overall, other.position, other.inverse, other.painted)

    shift = _on_surfaces(depth_sum / depth_weight, shared.astype(np.float32), mine.inverse)
    tone = wrapped.spread(tone_sum / tone_weight[..., None], shared)
    tone = wrapped.blur(tone, OPTIONS.tone_smoothing * wrapped.per_degree(tone))
    width = own.depth.shape[1]
    depth = np.where(own.sky, own.depth, own.depth * np.exp(wrapped.resize(shift, width)))
    passing = wrapped.resize(votes.passing(wrapped.resize(movable, land.shape[1])), width)
    gain = np.exp(wrapped.resize(tone, OPTIONS.gain_width))
    return Consensus(carved(depth, own.sky, own.trust, spaces), gain, passing)
