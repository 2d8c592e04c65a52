"""A sphere as a building block (equation 4): drawn in, cleared for the walk, and open to its neighbours."""

from dataclasses import dataclass

import numpy as np

from ..geometry import wrapped
from ..geometry.lifting import (
    APART,
    Surface,
    drawn,
    land_sheets,
    near_layer,
    object_sheets,
    sheet_of,
    with_footprints,
)
from ..geometry.projection import lengths, panorama_rays
from ..route.links import Link
from ..types import Array, Layer, LayeredPanorama, Sheet
from . import opening, sliding
from .layouts import Layout
from .opening import Rim
from .standing import Body, Footing, move_shadow

OVERLAP = np.radians(0.6)  # Kept past the rim, so that no crack opens between a sphere and a join.
OVERHANG = 1.25  # Of the way to a join's middle: a thing that is kept whole may reach this far.
IN_FRONT = 0.93  # Of the land's depth. What lies farther is all of a piece with the land.


@dataclass(frozen=True)
class Site:
    """Where a sphere stands. A lone one has no links, and is lifted just as it is."""

    links: dict[int, Link]  # By the neighbour's index.
    others: Array  # (N, 3) vectors to other stations that are near.
    layout: Layout
    eye_height: float


@dataclass(frozen=True)
class Block:
    """In world axes, and measured from the station."""

    site: Site
    land: Surface  # Its positions go on into the openings.
    picture: Array  # Of the land.
    sky: Array  # Where that picture shows no land.
    near: Surface
    colour: Array  # The photograph.
    bodies: list[Body]
    rims: dict[int, Rim]  # By the neighbour's index.

    def in_join(self, body: Body, toward: int) -> bool:
        return bool(opening.past_the_cut(body.foot, self.site.links[toward]) > 0)

    def sheets(self) -> list[Sheet]:
        """Equation 3. Objects that stand in a join are that join's."""
        own = [body for body in self.bodies if not any(self.in_join(body, k) for k in self.rims)]
        return [
            *land_sheets(self.land, self.picture),
            *sheet_of("near", Layer.BACKGROUND, self.near, self.colour),
            *(body.sheet for body in own),
        ]


def open_sphere(panorama: LayeredPanorama, site: Site, with_background: bool = True) -> Block:
    """Without its background layer, a sphere has holes behind all that stands before the land."""
    rays, links = panorama_rays(panorama.width), list(site.links.values())
    land, front = _slid([1 / panorama.background_depth, 1 / panorama.depth], rays, site)
    opened, angles = np.zeros(land.shape, bool), {}
    for k, link in site.links.items():
        widest = opening.widest_angles(link, [other for other in links if other is not link])
        angles[k] = np.minimum(site.layout.cut(land, link), widest)
        roll, angle = opening.polar(rays, link)
        inside = opening.at_roll(angles[k], roll) - angle
        opened |= inside > OVERLAP
        short_of_join = np.cos(np.maximum(angle + inside, angle)) / np.float32(opening.FARTHEST * link.length)
        land = np.maximum(land, short_of_join * (inside < 2 * OVERLAP))
    front = np.maximum(front, land)
    land_at, front_at = (
        site.layout.placed(rays, inverse, links, site.eye_height) for inverse in (land, front)
    )

    roofed = bool(links) and site.layout.keeps_sky(panorama.sky)
    sky = panorama.background_sky & (not roofed)
    near = near_layer(panorama) & ((front > (1 + APART) / 2 * land) | sky | wrapped.dilate(sky, 1))
    near = _whole_pieces(near, Surface(front_at, front * IN_FRONT < land), opened, sky, links)
    bodies, covered = _bodies(panorama, rays, front_at, front, links)
    covered |= near
    picture = wrapped.choose(covered & ~panorama.sky, panorama.background, panorama.colour)
    # A pixel that nothing in front took over stays with the land, so the station loses none.
    sky &= panorama.sky | covered | opened
    mask = with_footprints(~sky) & ~opened & (with_background | ~wrapped.erode(covered, 1))
    surface = Surface(land_at, mask)
    bodies, picture = _out_of_the_way(bodies, surface, picture, links)
    rims = {k: Rim.of(land_at, link, angles[k]) for k, link in site.links.items()}
    return Block(site, surface, picture, sky, Surface(front_at, near), panorama.colour, bodies, rims)


def _slid(layers: list[Array], rays: Array, site: Site) -> list[Array]:
    links = list(site.links.values())
    if not links:
        return layers
    bound = np.maximum(site.layout.bound(rays, links), sliding.own_side(rays, site.others))
    inverse = sliding.drawn_in(np.stack(layers), bound)
    for link in links:
        inverse = sliding.cleared(inverse, rays, link, site.eye_height)
    return list(inverse)


def _whole_pieces(near: Array, front: Surface, opened: Array, sky: Array, links: list[Link]) -> Array:
    """The pieces of the near layer that stay. `front.mask` is where they are of a piece with the land.

    One that lies mostly past a join's middle goes, and so does one that an opening would leave in the air.
    """
    if not links:
        return drawn(near)
    beyond = np.max([front.positions @ (link.axis / link.length) for link in links], axis=0)
    labels, count = wrapped.label(drawn(near))

    def share(condition: Array) -> Array:
        return np.bincount(labels.ravel(), condition.ravel(), count + 1) / np.maximum(
            np.bincount(labels.ravel()), 1
        )

    held = share(front.mask & ~sky & (~opened | (front.positions[..., 2] < 0) & (beyond < 1))) > 0
    stays = (share(beyond > 1) < 0.5) & (held | (share(opened) < 0.5))
    return drawn(near & stays[labels] & (beyond < OVERHANG))


def _bodies(
    panorama: LayeredPanorama, rays: Array, positions: Array, inverse: Array, links: list[Link]
) -> tuple[list[Body], Array]:
    """Each object, gone along with its foot, unless that lies past a join's middle; and their pixels."""
    bodies, kept = [], np.zeros(panorama.objects.max() + 1, bool)
    for sheet, foot in object_sheets(panorama):
        if all(positions[foot] @ link.axis < link.length for link in links):
            was = rays[foot] * panorama.depth[foot]
            bodies.append(Body(sheet, was).moved(positions[foot], 1 / (inverse[foot] * panorama.depth[foot])))
            kept[panorama.objects[foot]] = True
    return bodies, kept[panorama.objects]


def _out_of_the_way(
    bodies: list[Body], land: Surface, picture: Array, links: list[Link]
) -> tuple[list[Body], Array]:
    footing, cleared = None, []
    for body in bodies:
        for link in links:
            if lengths(move := body.sidestep(link)) > 0:
                footing = footing or Footing(land)
                move[2] = footing.under(body.foot + move) - footing.under(body.foot)
                picture = move_shadow(picture, land.positions, body, move)
                body = body.moved(body.foot + move)
        cleared.append(body)
    return cleared, picture
