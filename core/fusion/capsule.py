"""Two opened spheres face to face (section 3.2): the gap between their rims, seen from its middle."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..geometry import lifting, wrapped
from ..geometry.lifting import (
    Surface,
    drawn,
    land_sheets,
    near_layer,
    object_sheets,
    sheet_of,
    with_footprints,
)
from ..geometry.projection import panorama_rays
from ..route.half_links import HalfLink
from ..types import Array, Layer, LayeredPanorama, Sheet
from . import opening, sliding
from .blending import blend_depth
from .blocks import Block
from .options import BLEND_OPTIONS
from .standing import Body, Footing


@dataclass(frozen=True)
class Capsule:
    """Panoramas are in world axes, and positions are measured from the join's middle."""

    first: Block
    second: Block
    number: int  # Of their link.

    @property
    def rims(self) -> tuple[opening.Rim, opening.Rim]:
        return self.first.rims[self.number], self.second.rims[self.number]

    @property
    def link(self) -> HalfLink:
        return self.rims[0].link

    @property
    def width(self) -> int:
        return self.first.sky.shape[1]

    @cached_property
    def rays(self) -> Array:
        return panorama_rays(self.width)

    @cached_property
    def _polar(self) -> tuple[Array, Array]:
        return opening.polar(self.rays, self.link)

    @property
    def roll(self) -> Array:
        return self._polar[0]

    @cached_property
    def _ends(self) -> tuple[Array, ...]:
        """For each pixel, the place along the axis and the radius of the first rim, then of the second."""
        (first, second), mirrored = self.rims, np.pi - self.roll
        return (
            opening.at_roll(first.ahead - first.link.length, self.roll),
            opening.at_roll(first.radius, self.roll),
            opening.at_roll(second.link.length - second.ahead, mirrored),
            opening.at_roll(second.radius, mirrored),
        )

    @cached_property
    def outside(self) -> Array:
        """Radians by which each pixel lies outside the gap."""
        start, near, end, far = self._ends
        return np.maximum(self._polar[1] - np.arctan2(near, start), np.arctan2(far, end) - self._polar[1])

    @property
    def hole(self) -> Array:
        """1 − M_r. It includes places where a farther surface shows through the gap."""
        return self.outside < 0

    @property
    def length(self) -> Array:
        """Metres along the axis from rim to rim."""
        return self._ends[2] - self._ends[0]

    @cached_property
    def share(self) -> Array:
        """Of the straight way from rim to rim, at which each ray crosses it. Outside, 0 or 1."""
        start, near, end, far = self._ends
        angle = np.clip(self._polar[1], np.arctan2(far, end), np.arctan2(near, start))
        ahead, out = np.cos(angle), np.sin(angle)
        return np.clip((near * ahead - start * out) / ((end - start) * out - (far - near) * ahead), 0, 1)

    @property
    def radii(self) -> tuple[Array, Array]:
        """Of the first rim and of the second."""
        return self._ends[1], self._ends[3]

    @cached_property
    def expected_depth(self) -> Array:
        """Of that straight way, which goes on along the axis past each rim."""
        _, near, _, far = self._ends
        return (near + self.share * (far - near)) / np.maximum(np.sin(self._polar[1]), 0.05)

    def blend(self, rendered: Array, estimated: Array, method: str) -> Array:
        """Equation 8 for the land. The estimate is first drawn in, as the spheres' was."""
        site, expected = self.first.site, self.expected_depth
        bound = site.layout.along(self.link).bound(self.rays, [rim.link for rim in self.rims])
        inverse = wrapped.blur(
            sliding.drawn_in(1 / estimated, bound), BLEND_OPTIONS.smoothing * wrapped.per_degree(bound)
        )
        # Where no point of a rim was hit, as in the sky, the rim still says where land would be.
        agrees = np.abs(np.log(np.maximum(rendered, 1e-3) / expected)) < BLEND_OPTIONS.trusted
        blended = blend_depth(np.where(agrees, rendered, expected), 1 / inverse, ~self.hole, method)
        limit = np.minimum(BLEND_OPTIONS.relief_per_metre * expected, BLEND_OPTIONS.max_relief)
        inverse = np.exp(-limit * np.tanh(np.log(blended / expected) / limit)) / expected
        ahead = (self.rays @ self.link.axis > 0)[..., None]
        mirrored = self.rays - 2 * ~ahead * (self.rays @ self.link.axis)[..., None] * self.link.axis
        clear = sliding.cleared(inverse, mirrored, self.link, site.eye_height)
        freedom = wrapped.smoothstep(np.minimum(self.share, 1 - self.share), 0, 0.1)
        # The walked strip is level in both spheres, so there the rims ask for nothing else.
        freedom[
            sliding.corridor(self.rays, self.link, site.eye_height) <= -self.rays[..., 2] / site.eye_height
        ] = 1
        return (1 / (inverse + freedom * (clear - inverse))).astype(np.float32)

    def sheets(self, filled: LayeredPanorama, blended: Array) -> list[Sheet]:
        """Equation 9, with the objects of both spheres that stand in the join."""
        depth = blended * (1 + BLEND_OPTIONS.tuck * wrapped.smoothstep(self.outside, 0, BLEND_OPTIONS.margin))
        land = Surface(
            self.rays * depth[..., None],
            with_footprints(~filled.background_sky) & (self.outside < BLEND_OPTIONS.margin),
        )
        # What was painted in front of the land goes along with it, and keeps out of the way.
        scale = depth / filled.background_depth
        front = np.maximum(
            filled.depth * scale,
            1 / sliding.corridor(self.rays, self.link, self.first.site.eye_height).clip(1e-3),
        )
        near = drawn(
            near_layer(filled) & self.hole & ((front * lifting.OPTIONS.apart < depth) | filled.background_sky)
        )
        picture = wrapped.choose(near | (filled.objects > 0), filled.background, filled.colour)
        return [
            *land_sheets(land, picture),
            *sheet_of("near", Layer.BACKGROUND, Surface(self.rays * front[..., None], near), filled.colour),
            *painted_objects(filled, scale, self.hole, [rim.link for rim in self.rims]),
            *self._spheres_objects(land),
        ]

    def _spheres_objects(self, land: Surface) -> list[Sheet]:
        sheets, here = [], None
        for name, block in (("before", self.first), ("after", self.second)):
            link, there = block.site.links[self.number], None
            for body in (body for body in block.bodies if block.in_join(body, self.number)):
                here, there = here or Footing(land), there or Footing(block.land)
                foot = body.foot - link.length * link.axis
                foot[2] += here.under(foot) - there.under(body.foot)
                sheets.append(replace(body.moved(foot).sheet, name=f"{body.sheet.name}-{name}"))
        return sheets


def painted_objects(
    filled: LayeredPanorama, scale: Array, within: Array, links: list[HalfLink]
) -> list[Sheet]:
    """Set those whose feet were painted `within` a mask on the blended land, and out of the way."""
    sheets, rays = [], panorama_rays(filled.width)
    for sheet, pixel in object_sheets(filled):
        foot = rays[pixel] * filled.depth[pixel]
        body = Body(sheet, foot).moved(foot * scale[pixel], scale[pixel])
        for link in links:
            body = body.moved(body.foot + body.sidestep(link))
        sheets += [body.sheet] * bool(within[pixel])
    return sheets
