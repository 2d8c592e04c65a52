"""An open stop at its true size: its ground anywhere in its wedge, and the scenery that stands on that."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from ...geometry import lifting, wrapped
from ...geometry.colour import BLACK
from ...geometry.lifting import Surface
from ...geometry.projection import lengths
from ...types import Array, LayeredPanorama
from ..blocks import Block, Site, open_sphere, out_of_the_way, without_fringe
from ..layouts import Open
from ..options import OPENING_OPTIONS
from .distance import at_true_distance
from .ground.patchwork import Patchwork, Stock, evening_gain, rare_spots
from .ground.small_pieces import Field, Ground, broad_colours
from .ground.thickets import Mounds, find_thickets
from .options import GROUND_OPTIONS, PATCHWORK_OPTIONS, RELIEF_OPTIONS, TERRAIN_OPTIONS
from .plants.finding import Plants, find_plants, roughness
from .relief import RADII, fit_relief, polar_positions, read_polar, smoothed
from .wedges import Wedge


@dataclass(frozen=True, eq=False)
class Landscape:
    """It is in world axes. Positions are (..., 2) metres from the station, and heights are above the path."""

    block: Block  # The sphere, whole.
    bare: Array  # Where its photograph shows its land, and nothing before that.
    drops: Array  # A panorama of the metres from the eye down to its water; 0 on land.
    wedge: Wedge
    width: int  # Of the world's pictures.
    is_open: bool  # If not, it only gives ground and plants to joins.

    @classmethod
    def of(
        cls, panorama: LayeredPanorama, water: Array | None, wedge: Wedge, eye_height: float, width: int
    ) -> "Landscape":
        """A stop that is closed in gives no `water`, and keeps the depth that it has."""
        drops = np.zeros_like(panorama.depth)
        if water is not None:
            panorama = replace(panorama, colour=without_fringe(panorama.colour, panorama.sky, np.array(True)))
            panorama, drops = at_true_distance(panorama, water, eye_height)
        hidden = (panorama.depth * lifting.OPTIONS.apart < panorama.background_depth) | (panorama.objects > 0)
        block = open_sphere(panorama, Site({}, np.zeros((0, 3)), Open(), eye_height, true_size=True))
        return cls(block, ~panorama.sky & ~hidden | (drops > 0), drops, wedge, width, water is not None)

    @property
    def eye_height(self) -> float:
        return self.block.site.eye_height

    @cached_property
    def cleared(self) -> Block:
        """Return the sphere with only its wedge's objects, which have left the path with their shade."""
        block = self.block
        bodies = [body for body in block.bodies if self.wedge.inside(body.foot[:2]) > 0]
        bodies, picture = out_of_the_way(
            bodies, block.land, block.picture, self.wedge.links, block.site.magnification
        )
        return replace(block, bodies=bodies, picture=picture)

    @cached_property
    def relief(self) -> Array:
        """Return a polar map of the ground's height as the photograph has it."""
        front = self.block.front
        return fit_relief(front.positions, self.bare | self.block.near.mask, ~front.mask, self.eye_height)

    def rays(self, plan: Array) -> Array:
        """Return the vectors from the station to that ground."""
        return np.concatenate(
            [plan, read_polar(self.relief, plan)[..., None] - np.float32(self.eye_height)], -1
        )

    def above_ground(self, surface: Surface) -> Array:
        return (
            surface.positions[..., 2]
            + np.float32(self.eye_height)
            - read_polar(self.relief, surface.positions[..., :2])
        )

    def rises(self, surface: Surface) -> Array:
        """Mark the pixels of a layer that stand up from the ground."""
        least, more = TERRAIN_OPTIONS.standing
        return surface.mask & (
            self.above_ground(surface) > least + more * lengths(surface.positions[..., :2])
        )

    @cached_property
    def stands(self) -> Array:
        """Mark the pixels of the photograph's own land that do."""
        fringe = wrapped.dilate(
            ~self.bare & ~self.block.sky, TERRAIN_OPTIONS.fringe * wrapped.per_degree(self.bare)
        )
        return self.rises(self.block.land) & self.bare & ~fringe

    @cached_property
    def _dry(self) -> Array:
        return self.bare & ~wrapped.dilate(self.drops > 0, wrapped.per_degree(self.bare))

    @cached_property
    def _rough_pixels(self) -> Array:
        return roughness(self.block.colour, ~self.block.sky & (self.drops == 0) & ~self.stands)

    @cached_property
    def _polar_rays(self) -> Array:
        return self.rays(polar_positions())

    @cached_property
    def _wet(self) -> Array:
        """Return a polar map of `drops`. Land that falls away behind a shore is not under that water."""
        drops = wrapped.sample(self.drops, self._polar_rays, cv2.INTER_NEAREST)
        return drops * (-self._polar_rays[..., 2] < RELIEF_OPTIONS.behind_shore * drops)

    @cached_property
    def rough(self) -> Array:
        """Return a polar map of how much stands on the ground. Steeply below, a photograph does not tell."""
        known = wrapped.sample(self._dry & ~self.stands, self._polar_rays) & (GROUND_OPTIONS.sharp < RADII)
        return wrapped.spread(wrapped.sample(self._rough_pixels, self._polar_rays), known)

    @cached_property
    def ground(self) -> Ground:
        usable = self._dry & ~self.stands
        broad = broad_colours(self.block.picture, usable, self.rough, self.rays)
        return Ground(self.block.picture, usable, broad, self.rays, self.width)

    def broad(self, plan: Array) -> Array:
        """Return `ground.broad_at`, but along the path the ground is much like that under the station."""
        aside, broad = self.wedge.prolonged().from_path(plan), self.ground.broad_at(plan)
        trodden = GROUND_OPTIONS.trodden * wrapped.smoothstep(aside, *GROUND_OPTIONS.footpath[::-1])[:, None]
        return broad + trodden * (self.ground.underfoot - broad)

    @cached_property
    def thickets(self) -> Array:
        return find_thickets(self.block.picture, ~self.block.sky & (self.drops == 0))

    @cached_property
    def has_mounds(self) -> bool:
        return self.is_open and bool(self.thickets.any())

    @cached_property
    def _patchwork(self) -> tuple[Patchwork, Array]:
        """Return it with a polar map of the gain on the photograph."""
        rays, thickets = self._polar_rays, wrapped.sample(self.thickets, self._polar_rays)
        colour = smoothed(wrapped.sample(wrapped.resize(self.block.picture, rays.shape[1]), rays), 1, 2)
        sharp = wrapped.smoothstep(self._grazing, *PATCHWORK_OPTIONS.grazing)
        sharp = np.minimum.accumulate(np.maximum(sharp, GROUND_OPTIONS.sharp > RADII))
        sharp *= wrapped.smoothstep(RADII, *PATCHWORK_OPTIONS.cut_within[::-1])
        # Only open land has terrain that could rise under a bush.
        usable = wrapped.sample(self._dry & ~self.stands, rays) & (self.is_open | ~thickets)
        usable &= ~rare_spots(colour, usable & (sharp > 0.5))
        fit = smoothed(usable, 0.7, 1.5) * sharp * (self.ground.in_line < PATCHWORK_OPTIONS.patterned)
        gain = evening_gain(colour, (fit > 0.5) & ~thickets)
        stock = Stock(colour * gain[..., None], fit.astype(np.float32), smoothed(thickets, 1, 1))
        return Patchwork(stock, self.broad, self.wedge), gain

    def composed(self, plan: Array, texel: float, sight: Field) -> tuple[Array, Array]:
        """Return the sRGB levels of composed ground at (N, 2) positions, and the brightness of its detail."""
        (patchwork, gain), (broad, suited) = self._patchwork, np.split(self.broad(plan), [3], 1)
        colour, (left, brightness) = np.zeros_like(broad), np.ones((2, len(plan)), np.float32)
        for covered, sources, share in patchwork.pieces(plan):
            seen = wrapped.sample(self.block.picture, self.rays(sources), cv2.INTER_CUBIC)
            seen, share = seen * read_polar(gain, sources)[:, None], share * suited[covered, 0]
            colour[covered] += share[:, None] * seen
            brightness[covered] += share * ((seen[:, 1] + BLACK) / (broad[covered, 1] + BLACK) - 1)
            left[covered] -= share
        if len(rest := np.flatnonzero(left > 0.01)):
            detail = self.ground.detail(plan[rest], texel, self.broad, sight)
            colour[rest] += left[rest, None] * (
                (broad[rest] + BLACK) * (1 + suited[rest] * (detail - 1)) - BLACK
            )
            brightness[rest] += left[rest] * (detail[:, 1] - 1)
        return colour, brightness

    def laid(self, plan: Array) -> Stock:
        """Return the large pieces at (N, 2) positions. None lies on land of a colour that they lack."""
        (colour, cover, thickets), suited = self._patchwork[0].laid(plan), self.ground.broad_at(plan)[:, 3]
        return Stock(colour / np.maximum(cover, 1e-3)[:, None], cover * suited, thickets * suited)

    def off_the_way(self, plan: Array) -> Array:
        aside = np.minimum(self.wedge.from_path(plan), self.wedge.prolonged().from_path(plan))
        return aside > OPENING_OPTIONS.corridor

    @cached_property
    def own_mounds(self) -> Mounds:
        """Raise the thickets on the photograph's own ground."""

        def is_thicket(plan: Array) -> Array:
            rays = self.rays(plan)
            found = wrapped.sample(self.thickets, rays) & ~wrapped.sample(self.stands, rays)
            return found & self.off_the_way(plan) & (self.own(plan) > 0.97)

        reach = np.full(2, RADII[self._own.any(axis=1)].max())
        return Mounds(is_thicket, -reach, reach)

    def is_composed_thicket(self, plan: Array) -> Array:
        """Tell it of (N, 2) positions. None lies on the way, or on the photograph's own ground."""
        is_near = lengths(plan) < PATCHWORK_OPTIONS.begin[0]
        found = (self.laid(plan).thickets > 0.5) | is_near & wrapped.sample(self.thickets, self.rays(plan))
        return found & self.off_the_way(plan) & (self.own(plan) < 0.7) & self.is_dry(plan)

    @cached_property
    def plants(self) -> Plants:
        land = self.block.land
        low = (
            (self.above_ground(land) < 1) & ~self.block.sky & (self.drops == 0) & (land.positions[..., 2] < 0)
        )
        return find_plants(
            self.block.colour, lengths(land.positions[..., :2]), low, ~self.bare, self._rough_pixels
        )

    @cached_property
    def _grazing(self) -> Array:
        """Return a polar map of about the sine of the angle at which the station sees the ground."""
        elevation = np.arctan2(self._polar_rays[..., 2], RADII)
        return smoothed(np.gradient(elevation, np.log(RADII[:, 0]), axis=0), 3, 3)

    @cached_property
    def far(self) -> Array:
        """Return a polar map that is 1 where land looks from the whole path much as from the station."""
        least, most = RELIEF_OPTIONS.far
        overlooked = wrapped.smoothstep(self._grazing * RADII, *RELIEF_OPTIONS.overlooked)
        far = np.maximum(
            overlooked * wrapped.smoothstep(RADII, least, 1.5 * least),
            wrapped.smoothstep(RADII, most / 1.5, most),
        )
        if self.wedge.roaming:  # Nobody may walk on it.
            far = far * wrapped.smoothstep(self.wedge.from_walk(polar_positions()), *RELIEF_OPTIONS.clear)
        return np.maximum.accumulate(far).astype(np.float32)

    @cached_property
    def _terrain(self) -> Array:
        """Return a polar map of heights that keep under the far land and the water."""
        far = self.far * RELIEF_OPTIONS.under * RADII
        bed = smoothed(self._wet > 0, 1, 1) * RELIEF_OPTIONS.bed
        heights = self.relief - far - bed
        if (wet := self._wet > 0).any():  # A bank holds the water in.
            level = self.eye_height - wrapped.spread(self._wet, wet)
            shore = np.minimum(4 * smoothed(wet, *RELIEF_OPTIONS.shore_width), 1) * ~wet
            heights += smoothed(shore, 1, 1) * np.maximum(level - heights, 0) * ~wet
        return heights.astype(np.float32)

    def height(self, plan: Array) -> Array:
        """Return the terrain's. Outside the wedge it is 0."""
        return self.wedge.eased(read_polar(self._terrain, plan), plan)

    def is_dry(self, plan: Array) -> Array:
        return (read_polar(self._wet, plan) == 0) | (
            self.height(plan) > self.eye_height - read_polar(self._wet, plan)
        )

    @cached_property
    def _own(self) -> Array:
        plan = polar_positions()
        aside = self.wedge.from_path(plan)
        aside = np.where(self.wedge.from_walk(plan) < aside, GROUND_OPTIONS.trodden_from, aside)
        enlarged = (RADII**2 + self.eye_height**2) / (aside**2 + self.eye_height**2)
        sharp = wrapped.smoothstep(self._grazing, *GROUND_OPTIONS.grazing)
        sharp *= wrapped.smoothstep(enlarged, *GROUND_OPTIONS.enlarged[::-1])
        sharp *= wrapped.smoothstep(
            self.wedge.inside(plan) / min((link.length for link in self.wedge.links), default=1), 0.3, 0.5
        )
        near = wrapped.smoothstep(RADII, *GROUND_OPTIONS.own[::-1])
        return np.minimum.accumulate(np.maximum(sharp, near)).astype(np.float32)

    def own(self, plan: Array) -> Array:
        """Return 1 where the photograph shows the ground well, and 0 where it is composed."""
        return read_polar(self._own, plan)
