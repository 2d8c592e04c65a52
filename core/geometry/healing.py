"""The land as it would be without an object: no shade round its foot, and no trace of its outline.

The background layer is only glimpsed past an object, and so carries its shadow on. This is seen whole.
It is copied from a few other places: the panorama turned about the vertical, or its ground slid along itself.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final

import cv2
import numpy as np
from scipy import ndimage

from ..types import Array, Sheet
from . import wrapped
from .colour import to_bytes
from .lifting import window_of
from .parallel import in_parallel
from .projection import (
    latitudes,
    lengths,
    longitudes,
    nearest_distance,
    panorama_pixels,
    pixel_indices,
    rotation,
    unit_vectors,
)


@dataclass(frozen=True)
class HealingOptions:
    """The settings of `Healer`."""

    shape_width: int = 512  # Of the panorama on which shapes and shade are told.
    finest: int = 4096  # Pixels round a panorama. Made-up ground is not worth the memory of more.
    rim: float = 1.4  # Degrees round an outline in which a mask leaves fringes of its object.
    feather: float = 2.0  # Degrees over which healed land fades into the photograph.
    border: float = 5.0  # Degrees round a trace in which a source should look like what is there.
    shade_reach: float = 1.2  # Of an object's height.
    shade_limits: tuple[float, float] = (0.6, 1.2)  # m that shade reaches, at least and at most.
    shade: float = 0.8  # Of the lit ground's sRGB level. What is darker at an object's foot is its shadow.
    rough: float = 2.0  # Times the lit ground's fine contrast, which no shadow on it exceeds.
    sidestep: tuple[float, float] = (0.15, 3.0)  # m by which an object was moved aside, at least and at most.
    lit: int = 65  # The percentile of the ground round an object that counts as lit.
    bright: int = 80  # The percentile of a trace's border that counts in full.
    level: float = 0.8  # The upward part of a normal, from which land is ground.
    turns: int = 45  # Sources round the vertical. Each is also mirrored, and slid.
    # Of an object's distance, at which its sources lie. Farther ones would be blurred.
    slides: tuple[float, ...] = (1.0, 0.65, 0.4, 0.2)
    cells: int = 900  # At which a source is compared.
    coherence: float = 2.5  # Cells over which one source has to fit. Less would make crumbs.
    most_sources: int = 5
    # The costs are in levels of colour.
    missing_cost: float = 500.0  # Of a source that is missing.
    made_up_cost: float = 60.0  # Of one that was itself made up.
    slope_cost: float = 60.0  # For each unit by which the upward part of its normal differs.
    distance_cost: float = 60.0  # For each unit of log distance.
    hue_cost: float = 600.0  # For each unit of the channels' shares. A bush on sand is less amiss than sea.
    seam_cost: float = 15.0  # Of a seam between two sources.
    most_tint: float = 0.3  # In log level. A greater step at the border is another thing, not other light.
    black: float = 10.0  # Levels, below which a ratio of tones is noise.


OPTIONS = HealingOptions()
SHAPE_WIDTH: Final = OPTIONS.shape_width
DEGREE: Final = SHAPE_WIDTH / 360  # In its pixels.
PLAN: Final = np.array([1, 1, 0], np.float32)


@dataclass(frozen=True)
class Patch:
    """A window of a panorama `width` pixels wide. It may run over the seam."""

    pixels: Array  # (h, w, 4) uint8: colour, and how much of it shows
    top: int
    left: int
    width: int

    def at(self, columns: Array, rows: Array) -> tuple[Array, Array]:
        """Return the indices of the places in the panorama at which it shows, and its pixels there."""
        near = np.flatnonzero((rows > self.top - 1) & (rows < self.top + len(self.pixels)))
        across = (columns[near] - self.left) % self.width
        near, across = (values[across < self.pixels.shape[1]] for values in (near, across))
        pixels = wrapped.remap(self.pixels, across, rows[near] - self.top)
        return near[pixels[:, 3] > 0], pixels[pixels[:, 3] > 0]


def texel_positions(sheet: Sheet) -> tuple[Array, Array]:
    """Return the flat indices of the texels of a sheet's picture that hold surface, and their positions."""
    if sheet.fineness == 1:
        return np.flatnonzero(sheet.mask), sheet.positions[sheet.mask]
    size, inside = sheet.picture.shape[1::-1], sheet.mask.astype(np.float32)
    weight, total = cv2.resize(inside, size), cv2.resize(sheet.positions * inside[..., None], size)
    return np.flatnonzero(weight > 0), total[weight > 0] / weight[weight > 0, None]


def _silhouette(points: Array) -> Array:
    mask = np.zeros((SHAPE_WIDTH // 2, SHAPE_WIDTH), bool)
    mask.flat[pixel_indices(points, SHAPE_WIDTH)] = True
    return _closed(mask)


def _closed(mask: Array) -> Array:
    return wrapped.erode(wrapped.dilate(mask, 1), 1)


def _rays(rows: Array, columns: Array, width: int) -> Array:
    return unit_vectors(
        longitudes(width)[columns % width], latitudes(width // 2).take(rows, mode="clip")[:, None]
    )


class Healer:
    """A healer mends one part's land, as its `eye` sees it at `width`. Sheets `before` it are no objects."""

    def __init__(self, land: Sequence[Sheet], before: Sequence[Sheet], eye: Array, width: int) -> None:
        self._eye, self._width = eye, width
        colour, known = np.zeros((width // 2, width, 3), np.uint8), np.zeros((width // 2, width), bool)
        self._places = np.zeros((SHAPE_WIDTH // 2, SHAPE_WIDTH, 3), np.float32)
        for sheet in land:
            texels, positions = texel_positions(sheet)
            at = pixel_indices(positions - eye, width)
            colour.reshape(-1, 3)[at], known.flat[at] = sheet.picture.reshape(-1, 3)[texels], True
            vectors = sheet.positions[sheet.mask] - eye
            self._places.reshape(-1, 3)[pixel_indices(vectors, SHAPE_WIDTH)] = vectors
        for _ in range(2):  # Land that does not lie along its rays leaves cracks.
            colour = wrapped.choose(known, colour, cv2.dilate(colour, np.ones((3, 3), np.uint8)))
            known = cv2.dilate(known.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
        hit = self._places.any(axis=2)
        hiding = [np.zeros((0, 3), np.float32), *(sheet.positions[sheet.mask] - eye for sheet in before)]
        self._solid, self._made_up = _closed(hit), _silhouette(np.concatenate(hiding))
        self._places[self._solid & ~hit] = wrapped.weighted_blur(self._places, hit, 1.0)[self._solid & ~hit]
        self._small = wrapped.resize(colour, SHAPE_WIDTH).astype(np.float32)
        smooth = wrapped.weighted_blur(self._places, self._solid, 1.0)
        normals = np.cross(
            np.roll(smooth, -1, axis=1) - np.roll(smooth, 1, axis=1), np.gradient(smooth, axis=0)
        )
        self._upward = np.abs(normals[..., 2]) / np.maximum(lengths(normals), 1e-12)
        self._grey = wrapped.weighted_blur(self._small.mean(axis=2), self._solid, 0.7)
        tone = np.log(colour[..., 1] + np.float32(OPTIONS.black))
        self._roughness = wrapped.blur(
            wrapped.resize(np.abs(tone - wrapped.blur(tone, 1.5)), SHAPE_WIDTH), 1.0
        )
        self._colour, self._inland = colour, wrapped.erode(self._solid, 1).astype(np.float32)

    def patches(self, bodies: Sequence[Sheet], shown_at: Sequence[Array | None]) -> list[Patch | None]:
        """Return the healed land behind each object, or None where there is no land.

        `shown_at` are rays to the middle of each one's lower edge in the photograph, if the eye took that.
        """
        points = [body.positions[body.mask] - self._eye for body in bodies]
        traces = in_parallel(lambda k: self._traces(points[k], shown_at[k]), range(len(bodies)))
        sure = (self._inland > 0) & ~np.any(traces, axis=0)

        def patch(k: int) -> Patch | None:
            has_land = (traces[k] & self._solid).any() and sure.any()
            return self._patch(traces[k], sure, points[k]) if has_land else None

        return in_parallel(patch, range(len(bodies)))

    def _traces(self, points: Array, shown_at: Array | None) -> Array:
        """An object that was moved out of the walker's way has also left a mark where it stood."""
        rows, columns = window_of(_silhouette(points))
        now, trace = rows[-1] * SHAPE_WIDTH + columns[len(columns) // 2], self._trace(points)
        if (
            shown_at is None
            or not self._solid.flat[[now, was := pixel_indices(shown_at[None], SHAPE_WIDTH)[0]]].all()
        ):
            return trace
        back = np.subtract(*self._places.reshape(-1, 3)[[was, now]])
        least, most = OPTIONS.sidestep
        return trace | self._trace(points + back) if least < lengths(back) < most else trace

    def _trace(self, points: Array) -> Array:
        """Find where an object has left its mark: its outline, and the shade that joins on to it."""
        places, outline = self._places, wrapped.dilate(_silhouette(points), OPTIONS.rim * DEGREE)
        low, high = points[:, 2].min(), points[:, 2].max()
        reach = np.clip(OPTIONS.shade_reach * (high - low), *OPTIONS.shade_limits)
        foot = points[points[:, 2] < low + reach] * PLAN
        is_ground = self._solid & (self._upward > OPTIONS.level)
        beside = is_ground & ~outline & (np.abs(places[..., 2] - low) < reach / 2)
        apart = np.full(beside.shape, np.inf, np.float32)
        apart[beside] = nearest_distance(places[beside] * PLAN, foot[:: len(foot) // 40 + 1])
        if not (around := apart < 1.5 * reach).any():
            return outline
        lit = np.percentile(self._grey[around], OPTIONS.lit)
        # Farther out it may be the next bush, which is rougher than the ground. A shadow is not.
        is_smooth = self._roughness < OPTIONS.rough * np.median(self._roughness[around & (self._grey >= lit)])
        shade = (apart < np.where(is_smooth, reach, reach / 3)) & (self._grey < OPTIONS.shade * lit)
        labels, _ = wrapped.label(wrapped.dilate(wrapped.erode(shade | outline, 1), 1) | outline)
        return outline | wrapped.dilate(np.isin(labels, labels[outline]) & ~outline, 2)

    def _patch(self, trace: Array, sure: Array, points: Array) -> Patch:
        away = wrapped.distance_to(trace, OPTIONS.border * DEGREE)
        rows, columns = window_of(away <= OPTIONS.border * DEGREE)
        box, scale = np.ix_(rows, columns), self._width / SHAPE_WIDTH
        share = wrapped.smoothstep(away[box], OPTIONS.feather * DEGREE + 1, 0)
        border = sure[box] & (away[box] <= OPTIONS.border * DEGREE)
        sources, choice = self._sources(rows, columns, share * self._solid[box], border, sure, points)

        top, left, height, width = (round(n * scale) for n in (rows[0], columns[0], *share.shape))
        rays = _rays(top + np.arange(height), left + np.arange(width), self._width)
        copied, found = self._copied(rays, sources, choice)
        # Land from elsewhere takes on the light of this place, as it is at the border.
        brought = cv2.resize(copied, share.shape[::-1], interpolation=cv2.INTER_AREA)
        step = np.log((self._small[box] + OPTIONS.black) / (brought + OPTIONS.black))
        alike = border * np.exp(-(step**2).sum(axis=2) / (3 * OPTIONS.most_tint**2))
        tint = _interpolated(np.clip(step, -OPTIONS.most_tint, OPTIONS.most_tint), alike, 2 * DEGREE)
        colour = copied * cv2.resize(np.exp(tint), (width, height))
        pixels = np.dstack([colour, 255 * found * cv2.resize(share, (width, height))])
        return Patch(to_bytes(pixels), top, left, self._width)

    def _copied(self, rays: Array, sources: Array, choice: Array) -> tuple[Array, Array]:
        """Return colour, each source fading into the next; and from 0 to 1, whether any had land to give."""
        total, weights, found = np.zeros((*rays.shape[:2], 3), np.float32), 0, 0
        for index, matrix in enumerate(sources):
            chosen = cv2.GaussianBlur((choice == index).astype(np.float32), (0, 0), 0.5)
            column, row = panorama_pixels(cv2.transform(rays, matrix), self._width)
            weight = cv2.resize(chosen, rays.shape[1::-1]) ** 3
            shrink = SHAPE_WIDTH / self._width
            given = weight * wrapped.remap(self._inland, column * shrink, row * shrink)
            total += given[..., None] * wrapped.remap(self._colour, column, row)
            weights, found = weights + weight, found + given
        return total / np.maximum(found, 1e-6)[..., None], np.divide(found, weights)

    def _sources(
        self, rows: Array, columns: Array, hole: Array, border: Array, sure: Array, body: Array
    ) -> tuple[Array, Array]:
        """Choose a few maps of rays; and on a coarse grid over the window, which to use."""
        box, shrink = np.ix_(rows, columns), min(np.sqrt(OPTIONS.cells / hole.size), 1)
        # Lit, level ground beside a trace says more about what lies in it than the next bush does.
        grey = self._grey[box] + OPTIONS.black
        lit = np.minimum(grey / np.percentile(grey[border] if border.any() else grey, OPTIONS.bright), 1)
        trust = border * (1 - 0.8 * self._made_up[box]) * (0.2 + self._upward[box] ** 4) * lit**5
        guess = _interpolated(self._small[box], trust, 2 * DEGREE)
        counts = np.maximum(np.rint(np.multiply(hole.shape, shrink)), 1)
        cells = np.ix_(
            *(
                ((np.arange(n) + 0.5) * size / n).astype(int)
                for n, size in zip(counts, hole.shape, strict=True)
            )
        )
        rays, places, upward = (
            grid[cells] for grid in (_rays(rows, columns, SHAPE_WIDTH), self._places[box], self._upward[box])
        )
        hole, trust, guess = hole[cells], (trust / max(trust.max(), 1e-9))[cells], guess[cells]

        matrices, slides = _maps(body)
        at = pixel_indices(np.einsum("cij,hwj->chwi", matrices, rays, optimize=True), SHAPE_WIDTH)
        expected = lengths(np.einsum("cij,hwj->chwi", matrices, places, optimize=True))
        colour = self._small.reshape(-1, 3)[at]
        unusable = OPTIONS.missing_cost * ~wrapped.erode(sure, 1) + OPTIONS.made_up_cost * self._made_up
        unusable = unusable.astype(np.float32).ravel()[at]
        inside = unusable + np.abs(colour - guess).sum(axis=3)
        inside += OPTIONS.hue_cost * np.abs(_hue(self._small).reshape(-1, 3)[at] - _hue(guess)).sum(axis=3)
        inside += OPTIONS.slope_cost * np.abs(upward - self._upward.ravel()[at])
        farther = (lengths(self._places).ravel()[at] + 0.1) / (expected + 0.1)
        inside += OPTIONS.distance_cost * np.abs(np.log(farther))
        inside += OPTIONS.slope_cost * (slides < 1)[:, None, None] * (1 - upward)
        outside = np.abs(colour - self._small[box][cells]).sum(axis=3)
        sigma = OPTIONS.coherence
        costs = ndimage.gaussian_filter(inside * hole + outside * trust, (0, sigma, sigma), mode="constant")
        costs /= ndimage.gaussian_filter(hole + trust, sigma, mode="constant") + 1e-6
        costs += ndimage.maximum_filter(unusable, (1, 3, 3)) * (hole > 0)

        chosen, seam = [int((costs * hole).sum(axis=(1, 2)).argmin())], OPTIONS.seam_cost
        while len(chosen) < OPTIONS.most_sources:
            gains = (np.maximum(costs[chosen].min(axis=0) - costs - seam, 0) * hole).sum(axis=(1, 2))
            if gains.max() <= hole.sum():
                break
            chosen.append(int(gains.argmax()))
        choice = (costs[chosen] + seam * (np.arange(len(chosen)) > 0)[:, None, None]).argmin(axis=0)
        return matrices[chosen], choice


def _hue(colour: Array) -> Array:
    return (colour + OPTIONS.black) / (colour + OPTIONS.black).sum(axis=-1, keepdims=True)


def _maps(body: Array) -> tuple[Array, Array]:
    """Return (C, 3, 3) matrices from a ray to the ray of its source, and their (C,) slides.

    A slide moves the plane on which the object stands toward the eye, and keeps its scale.
    """
    (x, y, _), drop = body.mean(axis=0), -body[:, 2].min()
    matrices, slides = [], []
    for slide in OPTIONS.slides[: None if drop > 0.3 else 1]:
        along = np.eye(3)
        along[:2, 2] = (1 - slide) * np.array([x, y]) / max(drop, 0.3)
        turns = np.stack([rotation(yaw) for yaw in np.arange(OPTIONS.turns) * 360 / OPTIONS.turns])
        matrices += [*turns @ along, *turns @ np.diag([1, -1, 1]) @ along]
        slides += [slide] * 2 * OPTIONS.turns
    return np.array(matrices, np.float32), np.array(slides)


def _interpolated(values: Array, weights: Array, sigma: float) -> Array:
    """Take the weighted mean of what is near, or else of what is farther off."""
    stacked = np.dstack([values * weights[..., None], weights]).astype(np.float32)
    sums = sum(
        ndimage.gaussian_filter(stacked, (sigma * reach, sigma * reach, 0), mode="constant") / reach**2
        for reach in (1, 3, 9)
    )
    sums = np.asarray(sums)
    return sums[..., :3] / np.maximum(sums[..., 3:], 1e-20)
