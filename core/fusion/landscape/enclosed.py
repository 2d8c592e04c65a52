"""Where a link leads into a place that is closed in, such as a wood: its floor, and the land round it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from ...geometry import wrapped
from ...geometry.lifting import LAND
from ...geometry.projection import bearings, lengths, longitudes, panorama_rays
from ...types import Array, Layer, LayeredPanorama, Sheet
from ..blocks import Block, Site, open_sphere
from ..layouts import Open
from ..opening import Rim, at_roll
from .ground.small_pieces import texel_of
from .options import TERRAIN_OPTIONS as OPTIONS
from .terrain import Field, Terrain, everywhere


def doorstep(terrain: Terrain, closed: Block, number: int) -> Block:
    """Stand in for the open stop of a link: a patch of its plain, down to which the other's rim is joined."""
    link, height = closed.site.links[number], terrain.eye_height
    rays, station = panorama_rays(closed.sky.shape[1]), link.length * link.axis[:2]
    depth = height / np.maximum(-rays[..., 2], np.float32(height / np.hypot(height, link.length)))
    sky, colour = depth * -rays[..., 2] < 0.999 * height, np.zeros(rays.shape, np.uint8)
    colour[~sky] = terrain.colour((rays * depth[..., None])[~sky][:, :2] + station, texel_of(terrain.width))
    colour[sky] = np.median(colour[~sky], axis=0)
    nothing = np.zeros(sky.shape, np.int32)
    plain = LayeredPanorama(colour, depth, sky, nothing, 0 * depth, colour, depth, sky)
    facing = replace(link, axis=-link.axis, left=link.right, right=link.left)
    return open_sphere(plain, Site({number: facing}, np.zeros((0, 3)), Open(), height))


def _extents(closed: Block) -> Field:
    """Give the metres to which a sphere's land goes toward positions, which are measured from its station."""
    extents = np.max(lengths(closed.land.positions[..., :2]) * closed.land.mask, axis=0, keepdims=True)
    extents = wrapped.least_nearby(extents, round(OPTIONS.behind * wrapped.per_degree(extents)))[0]
    return lambda plan: np.interp(bearings(plan), longitudes(len(extents)), extents, period=2 * np.pi)


def _beside_join(rim: Rim, plan: Array) -> Array:
    """Measure the metres by which positions keep out of the join that a rim opens on, and of its far side."""
    ahead, left = np.moveaxis(plan @ rim.link.frame[:2, :2], -1, 0)
    side = np.where(left > 0, np.float32(0), np.float32(np.pi))
    in_join = np.maximum(
        np.abs(left) - at_roll(rim.radius, side), at_roll(rim.ahead, side) - OPTIONS.wall - ahead
    )
    return np.minimum(in_join, np.maximum(np.abs(left) - OPTIONS.wall, 0) - ahead)


def round_closed(terrain: Terrain, closed: Block, number: int) -> Terrain:
    """Let an open stop's terrain go round a closed one, and under the join that leads into it."""
    link, extents = closed.site.links[number], _extents(closed)
    opened, shut = sorted(terrain.sources, key=lambda source: not source.landscape.is_open)
    onward = [rim for other, rim in closed.rims.items() if other != number]

    def inside(plan: Array) -> Array:
        local = plan - shut.station
        rooms = [lengths(local) - extents(local) + OPTIONS.wall]
        rooms += [_beside_join(rim, local) for rim in onward]
        return np.minimum.reduce([*rooms, terrain.inside(plan * (plan @ opened.station > 0)[..., None])])

    def share(plan: Array) -> Array:
        return wrapped.smoothstep(lengths(plan - shut.station) / link.length, *OPTIONS.floor[::-1])

    def covered(plan: Array) -> Array:
        return wrapped.smoothstep(plan @ link.axis[:2] / link.length, *OPTIONS.covered[::-1])

    sources = replace(opened, share=everywhere), replace(shut, share=share)
    return replace(terrain, sources=sources, inside=inside, covered=covered)


def footing(sheets: Sequence[Sheet], eye_height: float) -> Field:
    """Give the height of some sheets' low land, and NaN where they have none."""
    lands = (sheet for sheet in sheets if sheet.layer == Layer.GROUND or sheet.name == LAND)
    points = np.vstack([sheet.positions[::2, ::4][sheet.mask[::2, ::4]] for sheet in lands])
    points = points[points[:, 2] < OPTIONS.highest_floor - eye_height]
    tree, heights = KDTree(points[:, :2], balanced_tree=False), np.append(points[:, 2], np.nan)
    return lambda plan: heights[tree.query(plan, distance_upper_bound=OPTIONS.foothold)[1]]
