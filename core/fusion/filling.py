"""Equation 7 without weights: both spheres photographed the gap before they were opened."""

from collections.abc import Callable

import cv2
import numpy as np
from scipy import ndimage

from ..geometry import wrapped
from ..geometry.colour import to_bytes
from ..geometry.noise import noise
from ..types import Array
from . import opening
from .capsule import Capsule
from .options import FILL_OPTIONS

Floor = Callable[[Array, float], Array]  # The ground's colour at (N, 2) positions, for metres between texels.


def _toward(capsule: Capsule, side: int, roll: Array, metres: Array, narrowing: Array | float = 1.0) -> Array:
    """The directions in which the first or the second sphere saw places some metres past its rim.

    `narrowing` is their distance from the axis over the rim's.
    """
    rim, block = capsule.rims[side], (capsule.first, capsule.second)[side]
    roll = np.pi - roll if side else roll
    angle = block.site.layout.onward(rim, roll, metres)
    return opening.direction(roll, np.arctan2(narrowing * np.sin(angle), np.cos(angle)), rim.link)


def _handover(capsule: Capsule) -> Array:
    """The second sphere's share of the picture.

    From a lane to a square the land flares out. Only the square's station faces that, so it gives most of it.
    """
    first, second = capsule.radii
    flare = np.hypot(1, (second - first) / capsule.length)
    return np.clip(np.where(first < second, capsule.share * flare, 1 - (1 - capsule.share) * flare), 0, 1)


def _skylines(capsule: Capsule) -> Array:
    """(2 spheres, 2 sides, steps): how high each one's land rises across the gap, in radians of roll."""
    rise = np.linspace(0, np.pi / 2, 180, dtype=np.float32)
    roll = np.stack([rise, np.pi - rise])[:, None]
    length = np.median(capsule.length[capsule.width // 4])
    share = np.linspace(0, 1, FILL_OPTIONS.skyline_steps, dtype=np.float32)[:, None]
    heights = [
        np.pi / 2 * (~wrapped.sample(block.sky, _toward(capsule, side, roll, way * length))).mean(axis=-1)
        for side, (block, way) in enumerate(((capsule.first, share), (capsule.second, 1 - share)))
    ]
    return ndimage.gaussian_filter1d(np.array(heights), FILL_OPTIONS.skyline_steps / 6, mode="nearest") + 0.01


def _sources(capsule: Capsule, handover: Array) -> list[tuple[Array, Array]]:
    """Each sphere's land and its sky mask, carried on across the gap.

    The higher skyline is lowered toward the other, so a ridge or a roof keeps its outline on the way down.
    """
    heights, steps = _skylines(capsule), np.linspace(0, 1, FILL_OPTIONS.skyline_steps)
    between = heights[0] + steps * (heights[1] - heights[0])
    on_right = np.abs(capsule.roll) > np.pi / 2
    rise = np.where(on_right, np.pi - capsule.roll, capsule.roll)
    above = capsule.roll > 0
    sources = []
    for side, block in enumerate((capsule.first, capsule.second)):
        lowering = np.clip(between / heights[side], FILL_OPTIONS.flattest, 1).astype(np.float32)
        lowered = rise / wrapped.remap(
            lowering, capsule.share * (FILL_OPTIONS.skyline_steps - 1), on_right.astype(np.float32)
        )
        overhead = above & (lowered > np.pi / 2 + 1e-3)
        lowered = np.minimum(lowered, np.pi / 2)
        roll = np.where(above, np.where(on_right, np.pi - lowered, lowered), capsule.roll)
        # Outside the gap the picture runs on, so that blurs and outlines meet no edge there.
        beyond = np.maximum(capsule.outside, 0) * capsule.expected_depth * np.sign(capsule.share - 0.5)
        own, other = capsule.radii[side], capsule.radii[1 - side]
        share, handed = (1 - way if side else way for way in (capsule.share, handover))
        metres = capsule.length * np.where(own < other, handed, share) + (-1) ** side * beyond.clip(-1, 1)
        vectors = _toward(capsule, side, roll, metres, np.minimum(1 + share * (other / own - 1), 1))
        picture = wrapped.sample(wrapped.resize(block.picture, capsule.width), vectors, cv2.INTER_CUBIC)
        sources.append((picture, wrapped.sample(block.sky, vectors) | overhead))
    return sources


def _inland(sky: Array) -> Array:
    """Pixels from the skyline; negative in the sky."""
    reach = FILL_OPTIONS.outline_reach * wrapped.per_degree(sky)
    return np.minimum(wrapped.distance_to(sky, reach), reach) - np.minimum(
        wrapped.distance_to(~sky, reach), reach
    )


def _mix_across_scales(first: list[Array], second: list[Array], share: Array, wobble: Array) -> Array:
    """From one picture to another as `share` goes from 0 to 1. Each is given sharp, then ever more blurred.

    Broad colour changes over the whole way, so there is no band. Finer scales change over ever less of it,
    along a wobbling line, so there is no double exposure.
    """
    result = np.zeros_like(first[0])
    for level, half_width in enumerate(np.geomspace(0.06, 0.5, len(first))):
        ragged = share + np.clip(wobble, -2, 2) * np.float32((0.5 - half_width) / 2)
        weight = wrapped.smoothstep(ragged, 0.5 - half_width, 0.5 + half_width).astype(np.float32)[..., None]
        a, b = (
            scales[level] - (scales[level + 1] if level + 1 < len(scales) else 0)
            for scales in (first, second)
        )
        result += a + weight * (b - a)
    return result


def _with_floor(capsule: Capsule, picture: Array, floor: Floor) -> Array:
    """Compose the walked ground, which both stations saw at a slant."""
    points, height = capsule.rays * capsule.expected_depth[..., None], capsule.first.site.eye_height
    aside = np.abs(points @ capsule.link.frame[:, 1]) - max(capsule.link.left, capsule.link.right)
    weight = wrapped.smoothstep(np.abs(points[..., 2] + height), *FILL_OPTIONS.floor_height[::-1])
    weight *= wrapped.smoothstep(aside, *FILL_OPTIONS.floor_width[::-1])
    weight *= wrapped.smoothstep(np.minimum(capsule.share, 1 - capsule.share), 0, FILL_OPTIONS.floor_rim)
    if (used := weight > 0).any():
        composed = floor(points[used][:, :2], FILL_OPTIONS.floor_texel * 2 * np.pi / capsule.width)
        picture[used] += weight[used, None] * (composed - picture[used])
    return picture


class GapFill:
    def __init__(self, capsule: Capsule, floor: Floor) -> None:
        self.capsule, self._floor, self._share = capsule, floor, _handover(capsule)
        self._sources = _sources(capsule, self._share)
        self._inland = [_inland(sky) for _, sky in self._sources]
        self._lands: dict[int, Array] = {}

    @property
    def sky(self) -> Array:
        """Where the filled gap shows no land: one outline turns into the other."""
        first, second = self._inland
        return first + wrapped.smoothstep(self._share, 0, 1) * (second - first) < 0

    def painted(self, rendered: Array, backdrop: Array, seed: int) -> Array:
        """The `rendered` view with its hole filled."""
        # The sheet goes on a pixel or two past the skyline, and must not show sky there.
        filling = wrapped.choose(wrapped.erode(self.sky, 1), backdrop, self.land(seed))
        return wrapped.choose(self.capsule.hole, filling, rendered)

    def land(self, seed: int) -> Array:
        """The filling without its sky. It needs no render, so it can be made beside one."""
        if seed not in self._lands:
            self._lands[seed] = self._mixed(seed)
        return self._lands[seed]

    def _mixed(self, seed: int) -> Array:
        capsule, rng, degree = self.capsule, np.random.default_rng(seed), self.capsule.width / 360
        scales = []
        for picture, sky in self._sources:
            scales.append(
                [
                    picture.astype(np.float32),
                    *(wrapped.weighted_blur(picture, ~sky + 1e-4, s * degree) for s in FILL_OPTIONS.scales),
                ]
            )
        depth = capsule.expected_depth
        across = np.dstack([capsule.rays @ capsule.link.axis * depth, capsule.roll * depth])
        wobble = 0.8 * noise(across, 1.2, rng) + 0.5 * noise(across, 0.3, rng)
        # Where only one of them has land, that one gives the colour.
        first, second = (wrapped.smoothstep(distance, 0, degree) + 1e-3 for distance in self._inland)
        share = self._share * second / (self._share * second + (1 - self._share) * first)
        return to_bytes(
            _with_floor(capsule, _mix_across_scales(scales[0], scales[1], share, wobble), self._floor)
        )
