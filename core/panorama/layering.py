"""The layered depth panorama (appendix A): tell the land from what stands before it, and complete it."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..geometry import lifting, wrapped
from ..geometry.lifting import depth_steps
from ..geometry.patch_fill import fill_with_patches
from ..geometry.projection import latitudes
from ..types import Array, LayeredPanorama
from .depth import SKY_DEPTH
from .objects import bodies, grown, number_objects
from .terrain import fit_terrain


@dataclass(frozen=True)
class LayeringOptions:
    """The settings of `split_depth` and `fill_background`."""

    # Of √(1/m) for each radian. The land then goes on behind an edge about as far as 2 m uncover.
    ramp: float = 0.9
    narrow: float = 24.0  # Degrees. Behind a thing that is narrower, the land runs straight through.
    halo: float = 0.9  # Degrees round an object that the depth network may still take for it.
    # Share of its depth by which a thing stands out: still land, and wholly before it.
    relief: tuple[float, float] = (0.04, 0.12)
    smoothing: float = 0.6  # Degrees
    sky_fringe: float = 0.7  # Degrees
    sky_reach: float = 12.0  # Degrees
    sky_behind: float = 0.6  # In doubt, land lies behind a thing: a wrong hole shows more than a wrong leaf.


OPTIONS = LayeringOptions()


@dataclass(frozen=True)
class Depths:
    """A layered panorama before its background is painted."""

    depth: Array
    sky: Array
    objects: Array
    thickness: Array
    background_depth: Array
    background_sky: Array

    @property
    def hidden(self) -> Array:
        """Return where the photograph does not show the background layer."""
        return ~self.sky & (self.depth * lifting.OPTIONS.apart < self.background_depth) | (self.objects > 0)

    def painted(self, colour: Array, background: Array) -> LayeredPanorama:
        return LayeredPanorama(colour=colour, background=background, **vars(self))


def _cones(heights: Array, slope: float) -> Array:
    """Return each row's lower envelope of cones that stand on `heights` and rise by `slope` a pixel."""
    ramp = np.arange(heights.shape[1], dtype=np.float32) * np.float32(slope)
    onward = np.minimum.accumulate(heights - ramp, 1) + ramp
    back = np.minimum.accumulate((heights + ramp)[:, ::-1], 1)[:, ::-1] - ramp
    return np.minimum(onward, back)


def _along_rows(heights: Array, slope: float) -> Array:
    return wrapped.across_seam(lambda padded: _cones(padded, slope), heights, heights.shape[1] / 8)


def _farther_end(padded: Array) -> Array:
    """Each run of NaN in a row takes the lesser of the values at its ends; 0 if it lacks one."""
    columns, gap = np.arange(padded.shape[1]), np.isnan(padded)
    before = np.maximum.accumulate(np.where(gap, 0, columns), axis=1)
    after = np.minimum.accumulate(np.where(gap, columns[-1], columns)[:, ::-1], axis=1)[:, ::-1]
    return np.nan_to_num(np.minimum(*(np.take_along_axis(padded, ends, 1) for ends in (before, after))))


def _behind_objects(inverse: Array, sky: Array, covered: Array, ground: Array) -> Array:
    """Take the ground where a ray meets it, and else the farther of what stands to the left and right."""
    if not covered.any():
        return inverse
    standing = np.where(covered, np.nan, np.maximum(over_sky(inverse * ~covered, sky | covered) - ground, 0))
    standing = wrapped.across_seam(_farther_end, standing, sky.shape[1] / 8)
    standing = wrapped.weighted_blur(standing, covered, OPTIONS.smoothing * wrapped.per_degree(sky))
    return np.where(covered, ground + standing, inverse)


def _behind_edges(inverse: Array, far_sides: Array, ground: Array) -> Array:
    """Return the land's inverse depth. It runs on from each edge's far side, and rises to the near one."""
    degree, slope = wrapped.per_degree(inverse), OPTIONS.ramp * 2 * np.pi / inverse.shape[1]
    columns = cv2.transpose(_along_rows(np.sqrt(far_sides), slope))
    ramps = np.maximum(cv2.transpose(_cones(columns, slope)) ** 2, ground)
    opened = wrapped.morphology(inverse, cv2.MORPH_OPEN, (1, round(OPTIONS.narrow * degree) | 1))
    far = wrapped.blur(np.minimum(ramps, np.maximum(opened, ground)), OPTIONS.smoothing * degree)
    share = wrapped.smoothstep(1 - np.minimum(ramps / inverse, 1), *OPTIONS.relief)
    return inverse + share * np.minimum(far - inverse, 0)


def _sky_behind(sky: Array, beside: Array, hidden: Array) -> Array:
    """A skyline runs on level: what is hidden is sky where, in its row, sky is nearer than land `beside`."""
    to_sky, to_land = (_along_rows(np.where(mask, np.float32(0), np.inf), 1) for mask in (sky, beside))
    votes = wrapped.weighted_blur(to_sky < to_land, hidden, wrapped.per_degree(sky))
    return sky | hidden & (votes > OPTIONS.sky_behind) & (latitudes(len(sky)) > 0)[:, None]


def over_sky(inverse: Array, sky: Array) -> Array:
    """Carry the land's inverse depth on over gaps in it, and let it fall away toward open sky."""
    if not sky.any():
        return inverse
    reach = OPTIONS.sky_reach * wrapped.per_degree(sky)
    from_land = wrapped.distance_to(~sky, reach)
    carried = wrapped.spread(inverse, ~sky) * wrapped.smoothstep(from_land, reach, reach / 4)
    known = ~sky | (from_land < 1.5) & (inverse > 1 / SKY_DEPTH)
    return np.maximum(np.where(known, inverse, carried), 1 / SKY_DEPTH)


def split_depth(colour: Array, depth: Array, sky: Array, foreground: Array, eye_height: float) -> Depths:
    """Return D_bg, and the objects' bodies. All four panoramas are of one size."""
    sky = sky & ~foreground
    objects = number_objects(foreground, sky)
    covered = wrapped.dilate(objects > 0, OPTIONS.halo * wrapped.per_degree(sky))
    ground = fit_terrain(depth, ~sky & ~covered, eye_height).inverse_depth(sky.shape[1], SKY_DEPTH)
    seen = np.where(sky, np.float32(0), 1 / depth)
    behind = _behind_objects(seen, sky, covered, ground)
    # What a mask missed of its object goes with it, and would else hang in the air where the object was.
    missed = covered & (objects == 0) & (seen * (1 - OPTIONS.relief[1]) > behind)
    objects = grown(objects, missed, round(OPTIONS.halo * wrapped.per_degree(sky)))
    seen = np.maximum(np.where(objects > 0, behind, seen), 1 / SKY_DEPTH)

    # A pixel on an edge mixes both colours. It goes with the near side, or it would outline a ghost.
    steps, nearest, farthest = depth_steps(seen, ~sky)
    seen = over_sky(np.where(steps | sky, nearest, seen), sky)
    land = _behind_edges(seen, np.where(steps, farthest, np.inf), np.minimum(ground, seen))
    land = np.maximum(land, 1 / SKY_DEPTH)
    hidden = ~sky & (seen > lifting.OPTIONS.apart * land) | (objects > 0)

    front, thickness = bodies(colour, depth, objects, 1 / land)
    # Beside the sky a step is a stray pixel of it, and says nothing of land behind.
    inland = ~wrapped.dilate(sky, OPTIONS.sky_fringe * wrapped.per_degree(sky))
    beside = inland & (steps | covered & (objects == 0))
    depth = np.where(objects > 0, front, 1 / seen)
    return Depths(depth, sky, objects, thickness, 1 / land, _sky_behind(sky, beside, hidden))


def fill_background(colour: Array, depths: Depths, seed: int) -> Array:
    """Return I_bg without weights; a diffusion model may refine it (equation 11)."""
    width, hidden = depths.sky.shape[1], depths.hidden
    small = wrapped.resize(colour, width)
    # Sky is no source for land, but the model that refines this fill needs to see where it lies.
    unusable = wrapped.dilate(hidden | depths.sky, 1)
    unusable |= wrapped.dilate(depths.objects > 0, OPTIONS.halo / 2 * wrapped.per_degree(hidden))
    filled = fill_with_patches(small, unusable, seed, hidden, np.log(depths.background_depth))
    if (in_sky := hidden & depths.background_sky).any() and depths.sky.any():
        filled = np.where(in_sky[..., None], wrapped.spread(small, depths.sky).astype(np.uint8), filled)
    return wrapped.choose(hidden, wrapped.resize(filled, colour.shape[1]), colour)
