"""Find what stands on rough land, such as bushes, tufts and stones, and cut each out of its photograph.

Flat ground that is seen at a slant shows little but level streaks. So a round blob there stands up.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final

import cv2
import numpy as np
from scipy import ndimage

from ....geometry import wrapped
from ....geometry.lab import to_lab
from ....geometry.parallel import in_parallel
from ....geometry.projection import latitudes, longitudes, unit_vectors
from ....types import Array
from ..options import PLANT_OPTIONS as OPTIONS

AT_ONCE: Final = 32  # Plants, whose pictures then stay in the cache.


@dataclass(frozen=True)
class Plants:
    pictures: Array  # (N, S, S, 4) uint8
    sizes: Array  # (N,) m along a picture's side
    is_loose: Array  # (N,) whether it is no part of an object, which stands there already
    is_whole: Array  # (N,) whether it is a thing by itself, and no piece of a thicket or a scree
    feet: Array  # (N, 2) m from the station
    colours: Array  # (N, 3) Lab

    def __len__(self) -> int:
        return len(self.sizes)

    def select(self, which: Array) -> "Plants":
        return Plants(*(field[which] for field in vars(self).values()))

    @staticmethod
    def join(groups: Sequence["Plants"]) -> "Plants":
        return Plants(*map(np.concatenate, zip(*(vars(group).values() for group in groups), strict=True)))


def roughness(colour: Array, land: Array) -> Array:
    """Return a panorama that is 0 where the `land` lies flat, and 1 where things stand on it."""
    grey = np.log(wrapped.resize(colour, OPTIONS.width).mean(axis=2, dtype=np.float32) + 20)
    grey, land = wrapped.blur(grey, OPTIONS.sigmas[0]), wrapped.erode(wrapped.resize(land, OPTIONS.width), 2)
    changes = np.abs(np.dstack([np.roll(grey, 1, 1) - np.roll(grey, -1, 1), 2 * np.gradient(grey, axis=0)]))
    across, upward = np.moveaxis(
        wrapped.weighted_blur(changes, land + 1e-6, 4 * wrapped.per_degree(grey)), 2, 0
    )
    return wrapped.smoothstep(across / (upward + 1e-6), *OPTIONS.rough) * wrapped.smoothstep(
        across, 0.02, 0.04
    )


def _blobs(lab: Array, allowed: Array) -> tuple[Array, Array, Array, Array]:
    """Return the row, column, sigma and contrast of each peak of the Hessian's determinant."""
    # Only a band below the horizon is allowed, so the rest is left out, but for a margin.
    rows, margin = np.flatnonzero(allowed.any(axis=1)), round(max(OPTIONS.sigmas))
    band = slice(max(rows[0] - margin, 0), rows[-1] + margin + 1) if len(rows) else slice(0, 1)
    contrasts, allowed = [], allowed[band]
    for sigma in OPTIONS.sigmas:
        smooth = wrapped.blur(lab, sigma)[band]
        step = max(round(sigma / 2), 1)
        xx, yy, down, up = (
            np.roll(smooth, shift, (0, 1)) + np.roll(smooth, np.negative(shift), (0, 1)) - 2 * smooth
            for shift in ((0, step), (step, 0), (step, step), (step, -step))
        )
        determinant = np.maximum(xx * yy - ((down - up) / 4) ** 2, 0).sum(axis=2)
        contrasts.append(np.sqrt(determinant) * (2 * sigma / step) ** 2 * allowed)
    stack = np.array(contrasts)
    nearby = np.array(
        [wrapped.greatest_nearby(each, round(1.5 * s)) for each, s in zip(stack, OPTIONS.sigmas, strict=True)]
    )
    level, row, column = np.nonzero((stack >= nearby) & (stack > OPTIONS.least_contrast))
    return row + band.start, column, np.array(OPTIONS.sigmas, np.float32)[level], stack[level, row, column]


def _windows(row: Array, column: Array, radius: Array) -> Array:
    """Return the (N, S, S, 3) directions of square views round pixels of the search."""
    across = (
        np.linspace(1, -1, OPTIONS.side, dtype=np.float32) * (radius * 2 * np.pi / OPTIONS.width)[:, None]
    )
    latitude = latitudes(OPTIONS.width // 2)[row, None]
    longitude = longitudes(OPTIONS.width)[column, None] + across / np.cos(latitude)
    return unit_vectors(
        longitude[:, None].astype(np.float32), (latitude + across)[:, :, None].astype(np.float32)
    )


def _blurred(pictures: Array, parts: int) -> Array:
    """Average (N, S, S) pictures over squares of which so many fit along a side."""
    return ndimage.uniform_filter(pictures, OPTIONS.side // parts, axes=(1, 2))


def _outlines(pictures: Array) -> tuple[Array, Array]:
    """Keep of each picture the piece that has the colour of its middle, and not that of its rim.

    Tell also which of them end within their pictures.
    """
    side = OPTIONS.side
    axis = np.linspace(-1, 1, side, dtype=np.float32)
    out = np.hypot(axis[:, None], axis)
    lab = to_lab(pictures)
    inner, outer = (lab[:, where].mean(axis=1) for where in (out < 0.5, (out > 0.8) & (out < 1.1)))
    apart = inner - outer
    toward = np.einsum("nijc,nc->nij", lab, apart) - (outer * apart).sum(axis=1)[:, None, None]
    toward /= (apart**2).sum(axis=1)[:, None, None] + 1
    fine, broad = _blurred(toward, 32), _blurred(toward, 7)
    # The colour decides between a core that always belongs to it and a rim that never does.
    by_place = 1.6 * np.minimum(0.75 - out, 0.3) - 8 * np.maximum(out - 0.85, 0)
    inside = np.clip(0.4 * fine + 0.6 * broad, -0.3, 1.1) + by_place > 0.35
    in_plane = np.pad(ndimage.generate_binary_structure(2, 1)[None], ((1, 1), (0, 0), (0, 0)))
    labels = np.empty(inside.shape, np.int32)
    ndimage.label(inside, in_plane, labels)
    inside &= labels == labels[:, side // 2, side // 2, None, None]
    # Through a gap, its twin would show.
    inside = (inside | (out < 0.45)) & (axis < 1.3 - 2 * OPTIONS.sunk)[:, None]
    upper_rim = (out > 0.85) & (out < 1) & (axis < 0.3)[:, None]
    return inside, (broad[:, upper_rim] > 0.5).mean(axis=1) < OPTIONS.whole


def _is_natural(grey: Array, masks: Array) -> Array:
    """Tell which of some pictures have detail in all directions, unlike bare ground, kerbs and walls."""
    detail = np.abs(grey / _blurred(grey, 8) - 1)
    down, across = np.gradient(grey[:, ::2, ::2], axis=(1, 2))
    edges = np.square(across + 1j * down) * masks[:, ::2, ::2]
    in_line = np.abs(edges.sum(axis=(1, 2))) / (np.abs(edges).sum(axis=(1, 2)) + 1e-6)
    return (in_line < OPTIONS.in_line) & (((detail - OPTIONS.least_detail) * masks).sum(axis=(1, 2)) > 0)


def find_plants(colour: Array, ground_away: Array, land: Array, hidden: Array, rough: Array) -> Plants:
    """`ground_away` is a panorama of the level metres to the ground, and `land` where plants may be."""
    away, allowed = (wrapped.resize(grid, OPTIONS.width) for grid in (ground_away, land))
    near, far = OPTIONS.found_within
    lab = to_lab(wrapped.resize(colour, OPTIONS.width))
    row, column, sigma, contrast = _blobs(lab, allowed & (rough > 0.5) & (away > near) & (away < 2 * far))
    radius = OPTIONS.radius * sigma
    foot = away[np.minimum(row + ((1 - 2 * OPTIONS.sunk) * radius).astype(int), len(away) - 1), column]
    sizes = 2 * radius * 2 * np.pi / OPTIONS.width * foot / np.cos(latitudes(len(away))[row])
    fits = np.flatnonzero((foot > near) & (foot < far) & (sizes < 1.5 * OPTIONS.tallest))
    best = fits[np.argsort(np.negative(contrast * sigma)[fits], kind="stable")[: OPTIONS.most]]

    def cut_out(some: Array) -> Plants:
        rays = _windows(row[some], column[some], radius[some])
        pictures = wrapped.sample(colour, rays, cv2.INTER_CUBIC)
        masks, is_whole = _outlines(pictures)
        areas = masks.mean(axis=(1, 2))
        is_plant = (areas > 0.2) & ((masks & ~wrapped.sample(land, rays)).mean(axis=(1, 2)) < 0.02)
        is_plant &= _is_natural(pictures[..., 1] + np.float32(10), masks)
        bearing = longitudes(OPTIONS.width)[column[some]]
        colours = (
            np.einsum("nijc,nij->nc", pictures, masks, dtype=np.float32)
            / (areas * OPTIONS.side**2 + 1e-6)[:, None]
        )
        return Plants(
            np.concatenate([pictures, 255 * masks[..., None].astype(np.uint8)], axis=-1),
            sizes[some].astype(np.float32),
            (masks & wrapped.sample(hidden, rays)).mean(axis=(1, 2)) < 0.1,
            is_whole,
            foot[some, None] * np.column_stack([np.cos(bearing), np.sin(bearing)]),
            to_lab(colours),
        ).select(is_plant)

    return Plants.join(in_parallel(cut_out, np.array_split(best, 1 + len(best) // AT_ONCE)))
