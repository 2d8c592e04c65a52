"""Take what a model or the user has painted in an open join's picture into its land."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from ...geometry import wrapped
from ...geometry.lifting import Surface, drawn, sheet_of
from ...geometry.projection import lengths, panorama_rays
from ...route.half_links import HalfLink
from ...types import Array, Layer, LayeredPanorama, Sheet, View
from .. import sliding
from ..blending import blend_depth
from ..capsule import painted_objects
from .landscape import Landscape
from .options import GROUND_OPTIONS
from .options import PAINTING_OPTIONS as OPTIONS
from .terrain import Source, Terrain
from .wedges import Border, Wedge


def _reach(links: list[HalfLink]) -> float:
    """Return the metres from the middle within which no station's own ground lies."""
    return float(np.clip(min(link.length for link in links) - GROUND_OPTIONS.own[1], *OPTIONS.reach))


def middle_of(links: list[HalfLink], eye_height: float, width: int) -> Array:
    """Mark the ground that a model paints, in a panorama from the link's middle."""
    return panorama_rays(width)[..., 2] < -eye_height / np.hypot(eye_height, _reach(links))


@dataclass(frozen=True)
class Painting:
    """Panoramas are seen from the link's middle."""

    filled: LayeredPanorama
    rendered: View
    links: list[HalfLink]  # From the middle toward each station.
    eye_height: float
    is_reshaped: bool  # Whether the user has given the hole a depth of their own.
    method: str

    @cached_property
    def _changed(self) -> Array:
        """A picture that was saved at another size differs everywhere, but only in its detail."""
        sigma = OPTIONS.smoothing * wrapped.per_degree(self.rendered.mask)
        colour = wrapped.resize(self.filled.colour, self.filled.width).astype(np.float32)
        changed = lengths(wrapped.blur(colour - self.rendered.colour, sigma)) > OPTIONS.least_change
        return wrapped.erode(wrapped.dilate(changed, 8 * sigma), 6 * sigma)

    @cached_property
    def _hole(self) -> Array:
        return middle_of(self.links, self.eye_height, self.filled.width)

    @cached_property
    def _is_near(self) -> Array:
        return self.rendered.mask & (self.rendered.depth < OPTIONS.near)

    @cached_property
    def _scale(self) -> Array:
        """Equation 8: the factor that makes the estimate meet the land round what was painted."""
        known, land = self._is_near & ~self._changed & ~self._hole, self.filled.background_depth
        return blend_depth(self.rendered.depth, land, known, self.method) / land

    def on(self, terrain: Terrain) -> Terrain:
        """Paint the ground. What fills the middle also gives pieces and plants to the land round it."""
        weight = wrapped.blur(self._changed & self._is_near, 1)
        sources, reach = list(terrain.sources), _reach(self.links)
        if self._changed[self._hole].mean() > 0.5:
            wedge = Wedge(
                {k: Border(link, 0) for k, link in enumerate(self.links)}, np.zeros((0, 3)), terrain.path
            )
            landscape = Landscape.of(self.filled, None, wedge, self.eye_height, terrain.width)
            stretch = np.array([1, 1 / OPTIONS.aside], np.float32) / reach
            sources.append(
                Source(
                    landscape,
                    np.zeros(2, np.float32),
                    lambda plan: wrapped.smoothstep(
                        lengths(plan @ self.links[0].frame[:2, :2] * stretch), 1.2, 0.7
                    ),
                    is_painting=True,
                )
            )

        def painted(plan: Array, colour: Array) -> Array:
            vectors = np.column_stack([plan, terrain.height(plan)])
            is_seen = lengths(vectors) * OPTIONS.in_front < wrapped.sample(self.rendered.depth, vectors)
            share = (wrapped.sample(weight, vectors) * is_seen)[:, None]
            return colour + share * (
                wrapped.sample(self.filled.background, vectors, cv2.INTER_CUBIC) - colour
            )

        return replace(terrain, sources=sources, painted=painted)

    def is_bare(self, feet: Array) -> Array:
        """Tell at which (N, 3) positions nothing was painted."""
        return ~wrapped.sample(self._changed & self._is_near, feet)

    def sheets(self) -> list[Sheet]:
        """Equation 9, for what stands on the ground or before the distance."""
        filled, rays = self.filled, panorama_rays(self.filled.width)
        behind = np.where(self.rendered.mask, self.rendered.depth, np.float32(np.inf))
        front = filled.depth * self._scale
        stands = (front < OPTIONS.in_front * behind) | ~self._is_near
        stands &= (self._changed | self._hole & self.is_reshaped) & ~filled.sky & (filled.objects == 0)
        clear = 1 / sliding.corridor(rays, self.links[0], self.eye_height).clip(1e-3)
        front = np.minimum(np.maximum(np.minimum(front, OPTIONS.in_front * behind), clear), behind)
        surface = Surface(rays * front[..., None], drawn(wrapped.dilate(stands, 1) & ~filled.sky))
        return [
            *sheet_of("near", Layer.BACKGROUND, surface, filled.colour),
            *painted_objects(filled, self._scale, self._hole | self._changed, self.links),
        ]
