"""What an open stop keeps of its sphere: the ground round it, its water, and all that stands in its wedge."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import ndimage

from ...geometry import wrapped
from ...geometry.lifting import Surface
from ...geometry.parallel import together
from ...geometry.projection import bearings, lengths
from ...types import Array, Sheet
from ..options import OPENING_OPTIONS
from .flanks import base_of, lowering_of
from .landscape import Landscape
from .options import DISTANCE_OPTIONS, SKYLINE_OPTIONS, TERRAIN_OPTIONS
from .plants.cards import Planted, card_sheets, fits
from .relief import read_polar


def _set_down(landscape: Landscape, surface: Surface, lowering: Array | float) -> Array:
    """Return positions on the terrain. What lies past a border goes down under it."""
    plan, positions = surface.positions[..., :2], surface.positions.copy()
    base = base_of(landscape, plan)
    standing = positions[..., 2] + np.float32(landscape.eye_height) - base
    past = np.clip(-landscape.wedge.inside(plan), 0, None)
    under = np.minimum(0.1 * past, 0.02 * lengths(plan))
    positions[..., 2] = landscape.wedge.eased(base, plan) + standing * lowering - under - landscape.eye_height
    return positions


def _smeared(landscape: Landscape, surface: Surface) -> Array:
    """Return 1 for land that the station sees at a graze and the path from above: it would be streaks."""
    positions = surface.positions
    length = np.pad(lengths(np.diff(positions, axis=0)), ((1, 1), (0, 0)), "edge")
    seen_from = np.hypot(landscape.wedge.from_walk(positions[..., :2]), positions[..., 2])
    enlarged = np.minimum(length[1:], length[:-1]) / seen_from * (len(positions) / np.pi)
    slant = -positions[..., 2] / seen_from  # Lying land is foreshortened from the path too.
    return wrapped.smoothstep(wrapped.blur(np.minimum(enlarged * slant, 20), 1), *TERRAIN_OPTIONS.smeared)


def _kept(landscape: Landscape, surface: Surface, stands: Array, factor: Array) -> Surface:
    """Keep what stands, what is far, and the ground near the station. Terrain takes the place of the rest."""
    plan, degree = surface.positions[..., :2], wrapped.per_degree(stands)
    away, own = lengths(plan), landscape.own(plan)
    footing = wrapped.smoothstep(wrapped.distance_to(stands, 3 * degree), 1.5 * degree, 0.5)
    footing *= 1 - _smeared(landscape, surface)
    far = read_polar(landscape.far, plan)
    # Behind a near thing, the land that is made up must not rise into the sky.
    backed = wrapped.dilate(stands & (far > 0), TERRAIN_OPTIONS.behind * degree) | ~landscape.rises(surface)
    scenery = np.maximum(footing, far * (backed | (away > SKYLINE_OPTIONS.far)))
    positions = _set_down(landscape, surface, factor * np.maximum(scenery, wrapped.smoothstep(own, 0.9, 1)))
    # Where a hollow is filled up, what stands in it is buried, not lifted.
    positions[..., 2] -= scenery * (own < 0.9) * np.maximum(positions[..., 2] - surface.positions[..., 2], 0)
    # Where it ends, it goes under the terrain.
    positions[..., 2] -= (1 - scenery) * 0.01 * away * (own < 0.9)
    # Past a border only hills go on. Flat land would hover over the neighbour's terrain.
    is_hill = positions[..., 2] > TERRAIN_OPTIONS.hill * away
    scenery *= (landscape.wedge.inside(plan) > 0) | wrapped.dilate(is_hill, TERRAIN_OPTIONS.foot * degree) & (
        wrapped.dilate(is_hill.any(axis=0, keepdims=True), degree)
    )
    return Surface(positions, surface.mask & ((own > 0.93) | (scenery > 0) & (factor > 0)))


def _land(landscape: Landscape, lowering: Array) -> Surface:
    land, water = landscape.block.land, landscape.drops > 0
    plan = land.positions[..., :2]
    kept = _kept(landscape, land, landscape.stands, read_polar(lowering, plan))
    # A bush comes up along its rays, so the station sees it where it was.
    kept.positions[:] *= 1 - (landscape.own_mounds(plan) / np.maximum(-land.positions[..., 2], 1))[..., None]
    kept.positions[water, 2] = -landscape.drops[water]
    return Surface(kept.positions, np.where(water, land.mask & (landscape.wedge.inside(plan) > 0), kept.mask))


def _near(landscape: Landscape, lowering: Array) -> Surface:
    """A piece that stands on the ground is kept whole or left out. Any other goes down with the land."""
    near, wedge = landscape.block.near, landscape.wedge
    labels, count = wrapped.label(near.mask)
    if not count:
        return near
    own, plan, above = (
        labels[near.mask],
        near.positions[near.mask][:, :2],
        landscape.above_ground(near)[near.mask],
    )
    every = np.arange(count + 1)
    low, high = (np.asarray(bound(above, own, every)) for bound in (ndimage.minimum, ndimage.maximum))
    columns = np.unique(own * labels.shape[1] + np.nonzero(near.mask)[1]) // labels.shape[1]
    is_thing = np.bincount(columns, minlength=count + 1) < TERRAIN_OPTIONS.whole * wrapped.per_degree(labels)
    is_thing &= low < 0.25 * high + TERRAIN_OPTIONS.standing[0]
    is_thing &= np.bincount(own, read_polar(landscape.far, plan), count + 1) == 0
    in_the_way = (wedge.from_path(plan) < OPENING_OPTIONS.corridor) & (
        above < landscape.eye_height + OPENING_OPTIONS.headroom
    )
    stays = np.bincount(own, wedge.inside(plan), count + 1) > 0
    stays &= np.bincount(own, in_the_way, count + 1) == 0
    factor = np.where(is_thing[labels], stays[labels], read_polar(lowering, near.positions[..., :2]))
    return _kept(landscape, near, landscape.rises(near), factor.astype(np.float32))


def _grounded(landscape: Landscape, kept: Surface, found: Surface, held: Array) -> Surface:
    """Leave out what would hang in the air: all that neither reaches the ground nor is `held`."""
    clearance = TERRAIN_OPTIONS.hanging * lengths(found.positions[..., :2])
    rests = kept.mask & ((landscape.above_ground(found) < clearance) | held)
    return replace(kept, mask=wrapped.holding(kept.mask, rests, TERRAIN_OPTIONS.fringe))


def _own_plants(landscape: Landscape) -> list[Sheet]:
    """Each faces the station from where it was seen, and shows that its second card's edge."""
    plants, wedge = landscape.plants, landscape.wedge
    if not len(plants):
        return []
    from_path = wedge.from_walk(plants.feet)
    stays = plants.is_loose & (wedge.inside(plants.feet) > 0) & fits(plants.sizes, plants.feet, from_path)
    plan = plants.feet[stays]
    feet = np.column_stack([plan, landscape.height(plan) - np.float32(landscape.eye_height)])
    planted = Planted(np.flatnonzero(stays), feet, bearings(plan) + np.pi, from_path[stays])
    return card_sheets("own", plants, planted, landscape.width) if len(plan) else []


def scenery_sheets(landscape: Landscape) -> list[Sheet]:
    block, (lowering, sides) = landscape.cleared, lowering_of(landscape)
    bodies = list(block.bodies)
    for number, body in enumerate(bodies):
        foot = body.foot[None, :2]
        rise = (landscape.wedge.eased(height := read_polar(landscape.relief, foot), foot) - height)[0]
        bodies[number] = body.moved(body.foot + np.array([0, 0, rise], np.float32))
    plants, land, near = together(
        partial(_own_plants, landscape),
        partial(_land, landscape, lowering),
        partial(_near, landscape, lowering),
    )
    land = _grounded(landscape, land, block.land, block.land.mask & False)
    beside = lengths(block.near.positions) * DISTANCE_OPTIONS.drawn_out > lengths(block.land.positions)
    near = _grounded(landscape, near, block.near, beside & land.mask)
    return [*replace(block, land=land, near=near, bodies=bodies).sheets(), *sides, *plants]
