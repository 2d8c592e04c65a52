"""The land as it would be without an object: no shade round its foot, and no trace of its outline.

The background layer is only glimpsed past an object, and so carries its shadow on. This is seen whole.
It is copied from a few other places: the panorama turned about the vertical, or its ground slid along itself.
"""

from collections.abc import Sequence
from dataclasses import dataclass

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

SHAPE_WIDTH = 512  # Of the panorama on which shapes and shade are told.
DEGREE = SHAPE_WIDTH / 360  # Its pixels.
RIM = 1.4  # Degrees round an outline in which a mask leaves fringes of its object.
FEATHER = 2.0  # Degrees over which healed land fades into the photograph.
BORDER = 5.0  # Degrees round a trace in which a source should look like what is there.
SHADE_REACH = (1.2, 0.6, 1.2)  # Of an object's height; and at least and at most, in m.
SHADE = 0.8  # Of the lit ground's sRGB level. What is darker beside an object's foot is its shadow.
ROUGH = 2.0  # Times the lit ground's fine contrast, which no shadow on it exceeds.
SIDESTEP = (0.15, 3.0)  # m by which an object was moved aside, at least and at most.
LIT = 65  # The percentile of the ground round an object that counts as lit.
BRIGHT = 80  # The percentile of a trace's border that counts in full.
LEVEL = 0.8  # The upward part of a normal, from which land is ground.
TURNS = 45  # Sources round the vertical. Each is also mirrored, and slid.
SLIDES = (
    1.0,
    0.65,
    0.4,
    0.2,
)  # Of an object's distance, at which its sources lie. Farther ones would be blurred.
CELLS = 900  # At which a source is compared.
COHERENCE = 2.5  # Cells over which one source has to fit. Less would make crumbs.
MOST_SOURCES = 5
# In levels of colour: for a source that is missing or was itself made up; for each unit by which it differs
# in the upward part of its normal and in log distance; and for a seam between two sources.
MISSING_COST, MADE_UP_COST, SLOPE_COST, DISTANCE_COST, SEAM_COST = 500.0, 60.0, 60.0, 60.0, 15.0
HUE_COST = 600.0  # For each unit of the channels' shares. A bush on sand is less amiss than sea.
PLAN = np.array([1, 1, 0], np.float32)
MAX_TINT = 0.3  # In log level. A greater step at the border is another thing beginning, not other light.
BLACK = 10.0  # Levels, below which a ratio of tones is noise.


@dataclass(frozen=True)
class Patch:
    """A window of a panorama `width` pixels wide. It may run over the seam."""

    pixels: Array  # (h, w, 4) uint8: colour, and how much of it shows
    top: int
    left: int
    width: int

    def at(self, columns: Array, rows: Array) -> tuple[Array, Array]:
        """Of these places in the panorama: the indices of those that it shows at, and its pixels there."""
        near = np.flatnonzero((rows > self.top - 1) & (rows < self.top + len(self.pixels)))
        across = (columns[near] - self.left) % self.width
        near, across = (values[across < self.pixels.shape[1]] for values in (near, across))
        pixels = wrapped.remap(self.pixels, across, rows[near] - self.top)
        return near[pixels[:, 3] > 0], pixels[pixels[:, 3] > 0]


def texel_positions(sheet: Sheet) -> tuple[Array, Array]:
    """Of a sheet's picture: the flat indices of the texels that hold surface, and their positions."""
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
    """For the land of one part, as its `eye` sees it at `width`. The sheets `before` it are no objects."""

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
        tone = np.log(colour[..., 1] + np.float32(BLACK))
        self._roughness = wrapped.blur(
            wrapped.resize(np.abs(tone - wrapped.blur(tone, 1.5)), SHAPE_WIDTH), 1.0
        )
        self._colour, self._inland = colour, wrapped.erode(self._solid, 1).astype(np.float32)

    def patches(self, bodies: Sequence[Sheet], shown_at: Sequence[Array | None]) -> list[Patch | None]:
        """None for an object that has no land behind it.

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
        return trace | self._trace(points + back) if SIDESTEP[0] < lengths(back) < SIDESTEP[1] else trace

    def _trace(self, points: Array) -> Array:
        """Where an object has left its mark: its outline, and the shade that joins on to it."""
        places, outline = self._places, wrapped.dilate(_silhouette(points), RIM * DEGREE)
        low, high = points[:, 2].min(), points[:, 2].max()
        reach = np.clip(SHADE_REACH[0] * (high - low), *SHADE_REACH[1:])
        foot = points[points[:, 2] < low + reach] * PLAN
        beside = self._solid & ~outline & (self._upward > LEVEL) & (np.abs(places[..., 2] - low) < reach / 2)
        apart = np.full(beside.shape, np.inf, np.float32)
        apart[beside] = nearest_distance(places[beside] * PLAN, foot[:: len(foot) // 40 + 1])
        if not (around := apart < 1.5 * reach).any():
            return outline
        lit = np.percentile(self._grey[around], LIT)
        # Farther out it may be the next bush, which is rougher than the ground. A shadow is not.
        is_smooth = self._roughness < ROUGH * np.median(self._roughness[around & (self._grey >= lit)])
        shade = (apart < np.where(is_smooth, reach, reach / 3)) & (self._grey < SHADE * lit)
        labels, _ = wrapped.label(wrapped.dilate(wrapped.erode(shade | outline, 1), 1) | outline)
        return outline | wrapped.dilate(np.isin(labels, labels[outline]) & ~outline, 2)

    def _patch(self, trace: Array, sure: Array, points: Array) -> Patch:
        away = wrapped.distance_to(trace, BORDER * DEGREE)
        rows, columns = window_of(away <= BORDER * DEGREE)
        box, scale = np.ix_(rows, columns), self._width / SHAPE_WIDTH
        share = wrapped.smoothstep(away[box], FEATHER * DEGREE + 1, 0)
        border = sure[box] & (away[box] <= BORDER * DEGREE)
        sources, choice = self._sources(rows, columns, share * self._solid[box], border, sure, points)

        top, left, height, width = (round(n * scale) for n in (rows[0], columns[0], *share.shape))
        rays = _rays(top + np.arange(height), left + np.arange(width), self._width)
        copied, found = self._copied(rays, sources, choice)
        # Land from elsewhere takes on the light of this place, as it is at the border.
        brought = cv2.resize(copied, share.shape[::-1], interpolation=cv2.INTER_AREA)
        step = np.log((self._small[box] + BLACK) / (brought + BLACK))
        alike = border * np.exp(-(step**2).sum(axis=2) / (3 * MAX_TINT**2))
        tint = _interpolated(np.clip(step, -MAX_TINT, MAX_TINT), alike, 2 * DEGREE)
        colour = copied * cv2.resize(np.exp(tint), (width, height))
        pixels = np.dstack([colour, 255 * found * cv2.resize(share, (width, height))])
        return Patch(to_bytes(pixels), top, left, self._width)

    def _copied(self, rays: Array, sources: Array, choice: Array) -> tuple[Array, Array]:
        """Colour, each source fading into the next; and from 0 to 1, whether any had land to give."""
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
        """A few maps of rays; and on a coarse grid over the window, which to use."""
        box, shrink = np.ix_(rows, columns), min(np.sqrt(CELLS / hole.size), 1)
        # Lit, level ground beside a trace says more about what lies in it than the next bush does.
        grey = self._grey[box] + BLACK
        lit = np.minimum(grey / np.percentile(grey[border] if border.any() else grey, BRIGHT), 1)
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
        unusable = MISSING_COST * ~wrapped.erode(sure, 1) + MADE_UP_COST * self._made_up
        unusable = unusable.astype(np.float32).ravel()[at]
        inside = unusable + np.abs(colour - guess).sum(axis=3)
        inside += HUE_COST * np.abs(_hue(self._small).reshape(-1, 3)[at] - _hue(guess)).sum(axis=3)
        inside += SLOPE_COST * np.abs(upward - self._upward.ravel()[at])
        inside += DISTANCE_COST * np.abs(np.log((lengths(self._places).ravel()[at] + 0.1) / (expected + 0.1)))
        inside += SLOPE_COST * (slides < 1)[:, None, None] * (1 - upward)
        outside = np.abs(colour - self._small[box][cells]).sum(axis=3)
        costs = ndimage.gaussian_filter(
            inside * hole + outside * trust, (0, COHERENCE, COHERENCE), mode="constant"
        )
        costs /= ndimage.gaussian_filter(hole + trust, COHERENCE, mode="constant") + 1e-6
        costs += ndimage.maximum_filter(unusable, (1, 3, 3)) * (hole > 0)

        chosen = [int((costs * hole).sum(axis=(1, 2)).argmin())]
        while len(chosen) < MOST_SOURCES:
            gains = (np.maximum(costs[chosen].min(axis=0) - costs - SEAM_COST, 0) * hole).sum(axis=(1, 2))
            if gains.max() <= hole.sum():
                break
            chosen.append(int(gains.argmax()))
        choice = (costs[chosen] + SEAM_COST * (np.arange(len(chosen)) > 0)[:, None, None]).argmin(axis=0)
        return matrices[chosen], choice


def _hue(colour: Array) -> Array:
    return (colour + BLACK) / (colour + BLACK).sum(axis=-1, keepdims=True)


def _maps(body: Array) -> tuple[Array, Array]:
    """(C, 3, 3) matrices from a ray to the ray of its source, and their (C,) slides.

    A slide moves the plane on which the object stands toward the eye, and keeps its scale.
    """
    (x, y, _), drop = body.mean(axis=0), -body[:, 2].min()
    matrices, slides = [], []
    for slide in SLIDES[: None if drop > 0.3 else 1]:
        along = np.eye(3)
        along[:2, 2] = (1 - slide) * np.array([x, y]) / max(drop, 0.3)
        turns = np.stack([rotation(yaw) for yaw in np.arange(TURNS) * 360 / TURNS])
        matrices += [*turns @ along, *turns @ np.diag([1, -1, 1]) @ along]
        slides += [slide] * 2 * TURNS
    return np.array(matrices, np.float32), np.array(slides)


def _interpolated(values: Array, weights: Array, sigma: float) -> Array:
    """The weighted mean of what is near, or else of what is farther off."""
    stacked = np.dstack([values * weights[..., None], weights]).astype(np.float32)
    sums = sum(
        ndimage.gaussian_filter(stacked, (sigma * reach, sigma * reach, 0), mode="constant") / reach**2
        for reach in (1, 3, 9)
    )
    sums = np.asarray(sums)
    return sums[..., :3] / np.maximum(sums[..., 3:], 1e-20)
