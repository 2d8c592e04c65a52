"""Give each surface to the station that saw it best, and take away what most views show to be air."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...geometry import lifting, wrapped
from ...geometry.projection import lengths, panorama_rays
from ...geometry.tiles import corners_of, quads_of
from ...types import Array, LayeredPanorama
from .options import OPTIONS
from .visibility import Reprojection


@dataclass(frozen=True)
class Rival:
    """These are another station's panoramas, in the frame that all share."""

    position: Array  # (3,) float32, m
    depth: Array
    land_depth: Array  # Of its background layer.
    penalty: Array  # With the station's handicap.
    claimed: Array  # Metres behind `depth` that one of its objects fills; 0 elsewhere.


class Patch(NamedTuple):
    """It is what a station keeps of one layer."""

    mask: Array
    recess: Array  # Times as far as it was. Its margin goes behind the next patch, and so no crack opens.


class _Layer:
    """It holds the pixels of one layer that no rival has taken yet."""

    def __init__(self, mask: Array, depth: Array, penalty: Array, invented: Array) -> None:
        self.mask, self.in_air = mask, np.zeros_like(mask)
        self.pixels, self.recess = np.flatnonzero(mask), np.zeros(mask.shape, np.float32)
        self.points = panorama_rays(mask.shape[1])[mask] * depth[mask, None]
        self.cost, self.invented = np.log(depth[mask]) + penalty[mask], invented[mask]
        self.votes = np.ones(len(self.pixels), np.float32)  # For a point: its own station's, to begin with.

    def contest(self, rival: Rival) -> None:
        seen = Reprojection.of(self.points - rival.position, rival.depth.shape[1])
        front, land, claimed = (seen.nearest(p) for p in (rival.depth, rival.land_depth, rival.claimed))
        behind = np.log(seen.distance / front)
        lead = self.cost - np.log(seen.distance) - (penalty := seen.nearest(rival.penalty))
        same = np.clip(OPTIONS.with_lead * lead, *OPTIONS.same_surface)
        same = np.where(self.invented, OPTIONS.same_as_fill, same)
        is_close = behind > -OPTIONS.in_the_air
        taken = (lead > 0) & (behind < same) & ((claimed == 0) | (behind < 0)) & (is_close | self.invented)
        # Votes weigh by the pixels that a view has there. What was painted in sees through nothing.
        through = ~is_close & (penalty < OPTIONS.invented_cost)
        agrees = (np.abs(behind) < OPTIONS.same_as_fill).astype(np.float32)
        self.votes += (agrees - through) * np.exp(2 * lead)
        has_fill = self.invented & (land > lifting.OPTIONS.apart * front) & (lead > OPTIONS.invented_cost)
        taken |= has_fill & (np.abs(np.log(seen.distance / land)) < OPTIONS.one_fill)
        # What a far station makes up behind a wall would hang in the next room.
        is_far_fetched = self.invented & (seen.distance < OPTIONS.fill_left_to * lengths(self.points))
        taken |= is_far_fetched
        in_object = (claimed > 0) & (behind > -OPTIONS.object_front) & (seen.distance < front + claimed)
        in_object &= seen.distance * (1 + OPTIONS.same_as_fill) < land
        in_air = taken & self.invented & (behind < 0) | is_far_fetched
        self.in_air.flat[self.pixels[in_air | in_object]] = True
        self.recess.flat[self.pixels[taken]] = np.clip(-behind[taken], 0, OPTIONS.in_the_air) + OPTIONS.tucked
        left = ~(taken | in_object)
        self.pixels, self.points = self.pixels[left], self.points[left]
        self.cost, self.invented, self.votes = self.cost[left], self.invented[left], self.votes[left]

    def kept(self) -> Patch:
        own = np.zeros_like(self.mask)
        own.flat[self.pixels], self.in_air.flat[self.pixels] = self.votes > 0, self.votes <= 0
        overlap = wrapped.dilate(own, OPTIONS.overlap * wrapped.per_degree(own))
        return Patch(wrapped.dilate(own, 1) | overlap & ~self.in_air, np.exp(self.recess))


def hanging(sky: Array) -> Array:
    """Mark the small pieces in the sky that nothing holds, such as a lamp whose post is too thin to lift."""
    pieces, _ = wrapped.label(corners_of(quads_of(~sky)))
    is_small = np.bincount(pieces.ravel()) < OPTIONS.scrap * wrapped.per_degree(sky) ** 2
    small = is_small[pieces] & (pieces > 0)
    return wrapped.dilate(small, 2) & (small | (pieces == 0))


def owned(
    panorama: LayeredPanorama, penalty: Array, masks: tuple[Array, Array], rivals: Iterable[Rival]
) -> tuple[Patch, Patch]:
    """Return what a station at the origin keeps of the `masks` of its land and of the near layer."""
    hidden = (panorama.depth * lifting.OPTIONS.apart < panorama.background_depth) | (panorama.objects > 0)
    # What lies before a fill, and how that is seen, says nothing of the fill.
    land_penalty = np.where(hidden, penalty.min() + np.float32(OPTIONS.invented_cost), penalty)
    held = ~hanging(panorama.sky)
    land_mask = masks[0] & held & ~(panorama.sky & panorama.background_sky)
    land = _Layer(land_mask, panorama.background_depth, land_penalty, hidden)
    near = _Layer(masks[1] & held, panorama.depth, penalty, np.zeros_like(hidden))
    for rival in rivals:
        land.contest(rival)
        near.contest(rival)
    return land.kept(), near.kept()
