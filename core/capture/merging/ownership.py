"""Give each surface to the station that saw it best, and take away what a better view shows to be air."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ...geometry import lifting, wrapped
from ...geometry.projection import panorama_rays
from ...types import Array, LayeredPanorama
from .sight import INVENTED_COST, Sight

OVERLAP = 0.8  # Degrees by which a patch goes on past its border, so that no crack opens.
# In log depth, how far behind a better view's surface a point is still that surface: at their border, where
# it has to close the gap, and at most. In between, this grows with the other's lead in cost.
SAME_SURFACE, WITH_LEAD = (0.008, 0.08), 0.5
SAME_AS_FILL = 0.04  # A fill is there to lie behind things.
ONE_FILL = 0.15
IN_THE_AIR = 0.03  # In log depth. So far in front of a surface, not even an overlap stays; of a fill, none.
OBJECT_FRONT = 0.1  # In log depth, by which another view of an object may stand before it.


@dataclass(frozen=True)
class Rival:
    """Another station's panoramas, in the axes that all share."""

    position: Array  # (3,) float32, m
    depth: Array
    land_depth: Array  # Of its background layer.
    penalty: Array  # With the station's handicap.
    claimed: Array  # Metres behind `depth` that one of its objects fills; 0 elsewhere.


class _Layer:
    """The pixels of one layer that no rival has taken yet."""

    def __init__(self, mask: Array, depth: Array, penalty: Array, invented: Array) -> None:
        self.mask, self.in_air = mask, np.zeros_like(mask)
        self.pixels = np.flatnonzero(mask)
        self.points = panorama_rays(mask.shape[1])[mask] * depth[mask, None]
        self.cost, self.invented = np.log(depth[mask]) + penalty[mask], invented[mask]

    def contest(self, rival: Rival) -> None:
        sight = Sight.of(self.points - rival.position, rival.depth.shape[1])
        front, land, claimed = (sight.nearest(p) for p in (rival.depth, rival.land_depth, rival.claimed))
        behind = np.log(sight.distance / front)
        lead = self.cost - np.log(sight.distance) - sight.nearest(rival.penalty)
        same = np.where(self.invented, SAME_AS_FILL, np.clip(WITH_LEAD * lead, *SAME_SURFACE))
        taken = (lead > 0) & (behind < same) & ((claimed == 0) | (behind < 0))
        has_fill = self.invented & (land > lifting.OPTIONS.apart * front) & (lead > INVENTED_COST)
        taken |= has_fill & (np.abs(np.log(sight.distance / land)) < ONE_FILL)
        in_object = (claimed > 0) & (behind > -OBJECT_FRONT) & (sight.distance < front + claimed)
        in_object &= sight.distance * (1 + SAME_AS_FILL) < land
        self.in_air.flat[self.pixels[taken & (behind < -IN_THE_AIR * ~self.invented) | in_object]] = True
        left = ~(taken | in_object)
        self.pixels, self.points = self.pixels[left], self.points[left]
        self.cost, self.invented = self.cost[left], self.invented[left]

    def kept(self) -> Array:
        own = np.zeros_like(self.mask)
        own.flat[self.pixels] = True
        overlap = wrapped.dilate(own, OVERLAP * wrapped.per_degree(own))
        return wrapped.dilate(own, 1) | overlap & ~self.in_air


def owned(
    panorama: LayeredPanorama, penalty: Array, masks: tuple[Array, Array], rivals: Iterable[Rival]
) -> tuple[Array, Array]:
    """What a station at the origin keeps of the `masks` of its land and of the near layer."""
    hidden = (panorama.depth * lifting.OPTIONS.apart < panorama.background_depth) | (panorama.objects > 0)
    # What lies before a fill, and how that is seen, says nothing of the fill.
    land_penalty = np.where(hidden, penalty.min() + np.float32(INVENTED_COST), penalty)
    layers = (
        _Layer(
            masks[0] & ~(panorama.sky & panorama.background_sky),
            panorama.background_depth,
            land_penalty,
            hidden,
        ),
        _Layer(masks[1], panorama.depth, penalty, np.zeros_like(hidden)),
    )
    for rival in rivals:
        for layer in layers:
            layer.contest(rival)
    return layers[0].kept(), layers[1].kept()
