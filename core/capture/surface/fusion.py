"""Give each ray of a station the surface that the photographs and the other stations bear out best.

A wall at arm's length is blank, and changes too much from step to step to be matched. A station farther off
sees it whole, between its corners. So every station's surface is offered to every other.
"""

from collections.abc import Sequence

import numpy as np

from ...geometry import wrapped
from ...geometry.projection import panorama_rays
from ...types import Array
from ..merging.visibility import Reprojection
from ..photograph import Photograph
from ..stereo.choice import cheapest
from ..stereo.guided import mean_nearby
from ..stereo.maps import inverse_of, land_nearness, nearness_of, picked, resized
from ..stereo.options import OPTIONS as STEREO
from ..stereo.outlines import snapped
from ..stereo.relief import affinities_of
from ..stereo.views import Views, apart_from, footprints
from .casting import first_hits
from .layout import is_indoors
from .mending import without_false_tears, without_specks
from .options import OPTIONS


class _Witness:
    """It is what one station says about the rays of the station at the origin."""

    def __init__(self, photograph: Photograph, position: Array, rays: Array) -> None:
        width, self._position = rays.shape[1], position
        depth, self._trust = picked(photograph.depth, width), wrapped.resize(photograph.trust, width)
        self._free, self._reach = wrapped.least_nearby(depth, 1), wrapped.greatest_nearby(depth, 1)
        grid = picked(photograph.depth, 2 * round(OPTIONS.mesh_share * width / 2))
        self.hits = first_hits(position, grid, rays) if position.any() else depth
        seen = Reprojection.of(rays * self.hits[..., None] - position, width)
        # From far along a wall, a door is too narrow to be seen.
        finest = np.minimum(*(footprints(seen.column, seen.row, axis) for axis in (0, 1)))
        resolved = wrapped.smoothstep(finest, 1 / STEREO.coarsest, OPTIONS.resolved)
        self._solid = (self.hits > 0) * seen.nearest(self._trust) * np.maximum(resolved, OPTIONS.glimpsed)

    def testimony(self, rays: Array, depth: Array) -> tuple[Array, Array]:
        """Return its objection to each point, and whether it can see it, from 0 to 1.

        It objects to a point in its free space, and to a ray that has passed through its surface.
        """
        seen = Reprojection.of(rays * depth[..., None] - self._position, rays.shape[1])
        resolved = np.clip(np.square(depth / seen.distance / OPTIONS.resolved), OPTIONS.glimpsed, 1)
        before, hidden, behind = (
            wrapped.smoothstep(np.log(ratio), *OPTIONS.conflict)
            for ratio in (
                seen.nearest(self._free) / seen.distance,
                seen.distance / seen.nearest(self._reach),
                depth / np.maximum(self.hits, 1e-3),
            )
        )
        return seen.nearest(self._trust) * resolved * before + self._solid * behind, 1 - hidden


def _cost(views: Views, witnesses: Sequence[_Witness], rays: Array, depth: Array) -> Array:
    """A depth costs by the objections to it, and by how it looks to those who can see it.

    Another colour is worse than no view at all, or a door that one station looks through would be walled up.
    """
    objections, visible = zip(*(witness.testimony(rays, depth) for witness in witnesses), strict=True)
    unseen, weights = OPTIONS.unseen
    total = unseen * weights
    for source, sees in zip(views.sources, visible[1:], strict=True):
        pattern, colour, real = views.mismatch(source, 1 / depth)
        weight = sees * real / float(np.linalg.norm(source.baseline) / views.baseline) ** 0.5
        total += weight * np.maximum(
            *(share * each for share, each in zip(OPTIONS.mismatch, (pattern, colour), strict=True))
        )
        weights += weight
    objected = np.minimum(OPTIONS.conflict_cost * sum(objections), OPTIONS.max_cost)
    return total / weights * views.seen + objected * views.land


def _bent(views: Views, shape: Array, nearness: Array, trust: Array) -> Array:
    """Bend a `shape` to the nearness that is sure. It then spans what shines or repeats."""
    affinities, degree = affinities_of(views, shape, OPTIONS.colour_stop), wrapped.per_degree(shape)
    weight, wanted = np.square(np.maximum(trust - OPTIONS.unsure, 0)), nearness - shape
    change = wrapped.weighted_blur(wanted, weight + 1e-5, OPTIONS.first_reach * degree)
    for reach, limit, prior in OPTIONS.bending:
        robust = weight / np.square(1 + np.square((wanted - change) / limit))
        change += mean_nearby(wanted - change, robust, affinities, reach * degree, prior)[0]
    return shape + change


def fused_depth(own: Photograph, estimate: Array, others: Sequence[Photograph]) -> Array:
    """Return metres along each of the photograph's rays. `estimate` is the network's depth of it."""
    if not (others := apart_from(own, others)):
        return own.depth
    full, width = own.depth.shape[1], min(OPTIONS.width, own.depth.shape[1])
    rays, nearness = panorama_rays(width), picked(land_nearness(own.depth, own.sky), width)
    views = Views(own, others, inverse_of(nearness))
    witnesses = [_Witness(each, each.position - own.position, rays) for each in (own, *others)]
    shape = picked(land_nearness(estimate, own.sky), width)
    depth, trust = 1 / inverse_of(nearness), wrapped.resize(own.trust, width)
    bent = 1 / inverse_of(_bent(views, shape, nearness, trust))
    # Outdoors, little trust comes of long steps and not of shine. Nor may the shape close a doorway.
    is_spanned = (np.log(depth / bent) < OPTIONS.small_tear[1]) & is_indoors(own.sky)
    shape_cost = np.interp(np.where(is_spanned, trust, 1), *OPTIONS.shape_costs)
    offers = [(bent, shape_cost), (depth, 0.0)]
    offers += [(np.where(each.hits > 0, each.hits, depth), OPTIONS.foreign_cost) for each in witnesses[1:]]
    proposals = [(1 / each, _cost(views, witnesses, rays, each) + more) for each, more in offers]
    inverse, _ = cheapest(views, proposals, OPTIONS.tear_cost)
    mended = without_specks(nearness_of(inverse), views.land, trust)
    if is_indoors(own.sky):
        mended = without_false_tears(mended, views.land, shape)
    taken = picked((np.abs(mended - nearness) > 1e-4).astype(np.uint8), full) > 0
    fine = np.where(taken, resized(mended, full, STEREO.smooth), land_nearness(own.depth, own.sky))
    fine = snapped(fine, own.colour, ~own.sky, max(full // width, 2))
    return np.where(own.sky, own.depth, 1 / inverse_of(without_specks(fine, ~own.sky, own.trust)))
