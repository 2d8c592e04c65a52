"""A sphere as a building block (equation 4): drawn in, cleared for the walk, and open to its neighbours."""

from dataclasses import dataclass

import numpy as np

from ..geometry import lifting, wrapped
from ..geometry.colour import to_bytes
from ..geometry.lifting import (
    Surface,
    drawn,
    land_sheets,
    near_layer,
    object_sheets,
    sheet_of,
    with_footprints,
)
from ..geometry.projection import lengths, panorama_rays
from ..route.bounds import own_side
from ..route.half_links import HalfLink
from ..types import Array, Layer, LayeredPanorama, Sheet
from . import opening, sliding
from .landscape.plants.bushes import as_bush
from .layouts import Layout
from .opening import Rim
from .options import OPENING_OPTIONS
from .standing import Body, Footing, move_shadow


@dataclass(frozen=True)
class Site:
    """Where a sphere stands. A lone one has no links, and is lifted just as it is."""

    links: dict[int, HalfLink]  # By the number of their link.
    others: Array  # (N, 3) vectors to other stations that are near.
    layout: Layout
    eye_height: float
    is_captured: bool = False  # Other stations show the same place, so only the half toward a join may move.
    true_size: bool = False  # If so, bushes stand as crossed cards, and objects leave the path more room.

    @property
    def magnification(self) -> float:
        """Return the times enlarged from which an object is in the way."""
        return (
            OPENING_OPTIONS.true_size_magnification if self.true_size else OPENING_OPTIONS.max_magnification
        )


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
    rims: dict[int, Rim]  # By the number of their link.

    @property
    def front(self) -> Surface:
        """Return the near layer over the land: what the station sees, but for its objects."""
        near = self.near
        positions = np.where(near.mask[..., None], near.positions, self.land.positions)
        return Surface(positions, ~self.sky | near.mask)

    def in_join(self, body: Body, number: int) -> bool:
        return bool(opening.past_the_cut(body.foot, self.site.links[number]) > 0)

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
    land, angles, inside = _opened(land, rays, site)
    front, opened = np.maximum(front, land), inside > OPENING_OPTIONS.overlap
    backdrop = np.logical_not(site.layout.keeps_sky(panorama.sky) if links else False)
    sky = panorama.background_sky & backdrop

    near = near_layer(panorama)
    if links:
        near, front = _whole_pieces(near, (land, front), inside, sky, rays, links)
    # Where sliding has brought both layers together, one is enough.
    near = drawn(near & ((front > (1 + lifting.OPTIONS.apart) / 2 * land) | wrapped.dilate(sky, 1)))
    land_at, front_at = (
        site.layout.placed(rays, inverse, links, site.eye_height) for inverse in (land, front)
    )
    bodies, covered = _bodies(panorama, rays, front_at, front, links)
    bodies = list(map(as_bush, bodies)) if site.true_size else bodies
    covered |= near
    colour = panorama.colour
    if links and backdrop.any():
        colour = without_fringe(colour, panorama.sky, backdrop)
    picture = wrapped.choose(covered & ~panorama.sky, panorama.background, colour)
    # A pixel that nothing in front took over stays with the land, so the station loses none.
    sky &= panorama.sky | covered
    mask = with_footprints(~sky) & ~opened & (with_background | ~wrapped.erode(covered, 1))
    surface = Surface(land_at, mask)
    bodies, picture = out_of_the_way(bodies, surface, picture, links, site.magnification)
    rims = {k: Rim.of(land_at, link, angles[k]) for k, link in site.links.items()}
    return Block(site, surface, picture, sky, Surface(front_at, near), colour, bodies, rims)


def without_fringe(colour: Array, sky: Array, backdrop: Array) -> Array:
    """The skyline's pixels hold some of their own sky, which would show against another stop's."""
    fringe = wrapped.dilate(sky, 1)
    inland = wrapped.weighted_blur(
        wrapped.resize(colour, sky.shape[1]), ~fringe + OPENING_OPTIONS.fringe_weight * ~sky, 1.0
    )
    return wrapped.choose(
        fringe & wrapped.dilate(~sky, 1) & backdrop, wrapped.resize(to_bytes(inland), colour.shape[1]), colour
    )


def _opened(land: Array, rays: Array, site: Site) -> tuple[Array, dict[int, Array], Array]:
    """The land, kept short of each join; each opening's angles; and the radians by which rays lie in one."""
    deepest, angles = np.full(land.shape, -np.pi, np.float32), {}
    for k, link in site.links.items():
        widest = opening.widest_angles(link, [other for other in site.links.values() if other is not link])
        angles[k] = np.minimum(site.layout.cut(land, link), widest)
        roll, angle = opening.polar(rays, link)
        inside = opening.at_roll(angles[k], roll) - angle
        short_of_join = np.cos(np.maximum(angle + inside, angle)) / np.float32(
            OPENING_OPTIONS.farthest * link.length
        )
        land, deepest = (
            np.maximum(land, short_of_join * (inside < 2 * OPENING_OPTIONS.overlap)),
            np.maximum(deepest, inside),
        )
    return land, angles, deepest


def _slid(layers: list[Array], rays: Array, site: Site) -> list[Array]:
    links = list(site.links.values())
    if not links:
        return list(np.maximum(layers, own_side(rays, site.others))) if len(site.others) else layers
    bound = np.maximum(site.layout.bound(rays, links), own_side(rays, site.others))
    if site.is_captured:
        bound *= wrapped.smoothstep(rays @ links[0].axis, 0, OPENING_OPTIONS.wholly_ahead)
    inverse = sliding.drawn_in(np.stack(layers), bound)
    for link in links:
        inverse = sliding.cleared(inverse, rays, link, site.eye_height)
    return list(inverse)


def _whole_pieces(
    near: Array, layers: tuple[Array, Array], inside: Array, sky: Array, rays: Array, links: list[HalfLink]
) -> tuple[Array, Array]:
    """The near layer's mask and inverse depth, so that no piece of it ends in a cut.

    A piece stays whole if it ends before a join's middle and no opening leaves it in the air. Any other
    sinks back into the land as it comes to the rim, and goes on in the join's picture.
    """
    (land, front), (labels, count) = layers, wrapped.label(near)

    def anywhere(condition: Array) -> Array:
        return np.bincount(labels[condition], minlength=count + 1) > 0

    beyond = np.max([rays @ (link.axis / link.length) for link in links], axis=0) > front
    held = (front * OPENING_OPTIONS.in_front < land) & ~sky & ((inside < 0) | (rays[..., 2] < 0))
    whole = (~anywhere(beyond) & (anywhere(held) | ~anywhere(inside > 0)))[labels] | ~near
    sunk = np.where(whole, np.float32(0), wrapped.smoothstep(inside, -OPENING_OPTIONS.sinking, 0))
    return near & (whole | (inside < 0)), front + sunk * (land - front)


def _bodies(
    panorama: LayeredPanorama, rays: Array, positions: Array, inverse: Array, links: list[HalfLink]
) -> tuple[list[Body], Array]:
    """Each object, gone along with its foot, unless that lies past a join's middle; and their pixels."""
    bodies, kept = [], np.zeros(panorama.objects.max() + 1, bool)
    for sheet, foot in object_sheets(panorama):
        if all(positions[foot] @ link.axis < link.length for link in links):
            was = rays[foot] * panorama.depth[foot]
            bodies.append(Body(sheet, was).moved(positions[foot], 1 / (inverse[foot] * panorama.depth[foot])))
            kept[panorama.objects[foot]] = True
    return bodies, kept[panorama.objects]


def out_of_the_way(
    bodies: list[Body], land: Surface, picture: Array, links: list[HalfLink], magnification: float
) -> tuple[list[Body], Array]:
    footing, cleared = None, []
    for body in bodies:
        for link in links:
            if lengths(move := body.sidestep(link, magnification)) > 0:
                footing = footing or Footing(land)
                move[2] = footing.under(body.foot + move) - footing.under(body.foot)
                picture = move_shadow(picture, land.positions, body, move)
                body = body.moved(body.foot + move)
        cleared.append(body)
    return cleared, picture
