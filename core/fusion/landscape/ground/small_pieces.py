"""The colour of a stop's ground anywhere in the plane, composed of pieces of the ground round its station.

A photograph shows ground sharply only within a few metres. Beyond, it still gives the broad colour of each
spot, and the detail comes from the near piece whose colour is most like that. Pieces are never turned, so
shadows and paving keep their direction.
"""

from collections.abc import Callable
from functools import cache

import cv2
import numpy as np
from scipy.spatial import KDTree

from ....geometry import wrapped
from ....geometry.colour import BLACK
from ....geometry.projection import lengths
from ....types import Array
from ..options import GROUND_OPTIONS as OPTIONS
from ..relief import RADII, polar_positions, read_polar, smoothed

Field = Callable[[Array], Array]  # Of (..., 2) positions.
Rays = Field  # The vectors from the station to the ground there.


def texel_of(width: int) -> float:
    """Return the metres of the finest composed ground, for panoramas so many pixels round."""
    return OPTIONS.texel * 2 * np.pi / min(width, OPTIONS.finest)


def broad_colours(picture: Array, usable: Array, rough: Array, rays: Rays) -> Array:
    """Return a polar map. Rough land would lie in streaks, so its colour is evened out across them."""
    vectors = rays(polar_positions())
    small = wrapped.resize(picture, min(2 * vectors.shape[1], picture.shape[1]))
    known = wrapped.sample(usable, vectors)
    colours = wrapped.spread(wrapped.sample(small, vectors), known if known.any() else ~known)
    cell = 2 * np.pi / vectors.shape[1]
    wanted = (
        np.maximum((OPTIONS.flat + (OPTIONS.broad - OPTIONS.flat) * rough) / RADII, OPTIONS.streak * rough)
        / cell
    )
    evened = colours
    for sigma in (2, 4, 8, 16, 32):
        share = np.clip(2 * wanted / sigma - 1, 0, 1).astype(np.float32)[..., None]
        evened = evened + share * (smoothed(colours, sigma / 3, sigma) - evened)
    return evened


def _in_line(plan_view: Array, radius: float) -> float:
    """Return the share of the edges, within some share of a square view, that run one way or across that."""
    down, across = np.gradient(cv2.GaussianBlur(plan_view, (0, 0), 1))
    axis = np.linspace(-1, 1, len(plan_view))
    edges = (across + 1j * down)[np.hypot(axis, axis[:, None]) < radius]
    weights, turns = np.abs(edges) ** 2 + 1e-12, np.angle(edges)
    return float(max(np.abs(np.average(np.exp(1j * fold * turns), weights=weights)) for fold in (2, 4)))


class Ground:
    """Positions are (..., 2) metres from the station."""

    def __init__(self, picture: Array, usable: Array, broad: Array, rays: Rays, width: int) -> None:
        """`usable` is where the `picture` shows bare ground, and `broad` a polar map of its colour."""
        self.broad, self._texel, self._reach = broad, texel_of(width), OPTIONS.sharp + OPTIONS.piece
        axis = np.arange(-self._reach, self._reach, self._texel, dtype=np.float32)
        plan = np.stack(np.meshgrid(axis, axis), axis=-1)
        vectors = rays(plan)
        colours = wrapped.sample(picture, vectors, cv2.INTER_CUBIC).astype(np.float32) + BLACK
        slow = self._blurred(colours, OPTIONS.broad)
        detail = colours / slow
        standing_out = self._blurred(
            lengths(self._blurred(detail, OPTIONS.piece / 40) - 1), OPTIONS.piece / 30
        )
        self._detail = np.dstack([detail, np.tanh(standing_out / (2 * standing_out.mean() + 1e-6))])
        self.in_line = max(
            _in_line(self._detail_at(texel)[..., 1], OPTIONS.sharp / self._reach)
            for texel in OPTIONS.patterns
        )
        self._at = cache(self._detail_at)

        rng = np.random.default_rng(0)  # Each of a stop's links lays the same pieces.
        bare = self._blurred(wrapped.sample(usable, vectors).astype(np.float32), OPTIONS.piece / 3)
        bare = np.where(lengths(plan) < OPTIONS.sharp - OPTIONS.piece / 3, bare, -1)
        good = np.flatnonzero(bare >= min(0.97, np.percentile(bare[bare >= 0], 90)))
        chosen = rng.choice(good, (OPTIONS.table, OPTIONS.table, OPTIONS.candidates))
        self._centres, self._colours = plan.reshape(-1, 2)[chosen], slow.reshape(-1, 3)[chosen] - BLACK
        self._broad = self._like_pieces(broad)
        away = lengths(self._centres)
        self.underfoot = np.append(
            np.median(self._colours[away <= np.percentile(away, 25)], axis=0), np.float32(1)
        )

    def _blurred(self, image: Array, metres: float) -> Array:
        shrink = max(int(metres / self._texel / 2), 1)
        small = cv2.resize(image, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
        return cv2.resize(cv2.GaussianBlur(small, (0, 0), metres / self._texel / shrink), image.shape[1::-1])

    def _detail_at(self, texel: float) -> Array:
        side = round(len(self._detail) * min(self._texel / texel, 1))
        return cv2.resize(self._detail, (side, side), interpolation=cv2.INTER_AREA)

    def _pieces(
        self, plan: Array, texel: float, shift: float, broad: Field, sight: Field
    ) -> tuple[Array, Array]:
        """Lay one grid of pieces. Return their detail, and how strongly each texel claims its place."""
        scale = max(texel / OPTIONS.magnified_from, 1)
        place = plan / np.float32(scale * OPTIONS.piece) + np.float32(shift)
        cells = np.floor(place)
        low, high = (np.array([bound(cells[:, 0]), bound(cells[:, 1])], int) for bound in (np.min, np.max))
        grid = np.moveaxis(np.mgrid[low[0] : high[0] + 1, low[1] : high[1] + 1], 0, -1).reshape(-1, 2)
        middles = ((grid + 0.5 - shift) * scale * OPTIONS.piece).astype(np.float32)
        row, column = ((grid + round(shift * OPTIONS.table)) % OPTIONS.table).T
        seen = sight(middles)
        seen *= OPTIONS.sharp / np.hypot(lengths(seen), OPTIONS.sharp)[:, None]
        costs = lengths(self._colours[row, column] - broad(middles)[:, None, :3])
        best = (costs + OPTIONS.askew * lengths(self._centres[row, column] - seen[:, None])).argmin(axis=1)
        own = ((cells - low.astype(np.float32)) @ np.array([high[1] - low[1] + 1, 1], np.float32)).astype(
            np.intp
        )
        offsets = place - cells - 0.5
        detail = self._at(texel / scale)
        source = self._centres[row, column, best].take(own, axis=0) + offsets * np.float32(OPTIONS.piece)
        source = (source + np.float32(self._reach)) * np.float32(len(detail) / (2 * self._reach))
        pieces = wrapped.remap(detail, source[:, 0], source[:, 1], cv2.INTER_NEAREST)
        inward = 0.5 - np.maximum(np.abs(offsets[:, 0]), np.abs(offsets[:, 1]))
        pieces[:, :3] = 1 + (pieces[:, :3] - 1) / np.float32(scale**OPTIONS.paling)
        return pieces[:, :3], inward + np.float32(OPTIONS.prominence) * pieces[:, 3] * np.minimum(
            10 * inward, 1
        )

    def detail(self, plan: Array, texel: float, broad: Field, sight: Field) -> Array:
        """Return the factors on the `broad` colour at (N, 2) positions. Two grids hide each other's edges.

        `sight` gives the vectors to positions from where they are seen. Grass and stones lie streaked away
        from the station, so a piece looks right only if it is seen from about the same side.
        """
        (one, claim), (other, rival) = (self._pieces(plan, texel, shift, broad, sight) for shift in (0, 0.5))
        return one + wrapped.smoothstep(rival - claim, -OPTIONS.seam / 2, OPTIONS.seam / 2)[:, None] * (
            other - one
        )

    def _like_pieces(self, broad: Array) -> Array:
        """The colour of a bush or a wood belongs to what is planted there, not to the ground under it."""
        palette = self._colours.reshape(-1, 3)[: OPTIONS.table]
        nearest = palette[KDTree(palette).query(broad)[1]]
        nearest = smoothed(nearest, 1, 3)
        limit = (
            OPTIONS.stray
            * (nearest + 20)
            / np.maximum(wrapped.smoothstep(RADII, *OPTIONS.stray_beyond[::-1]), 1e-3)[..., None]
        )
        colours = nearest + limit * np.tanh((broad - nearest) / limit)
        # Pieces of gravel give no detail to a field of snow.
        likeness = wrapped.smoothstep(
            np.abs(np.log((colours + 20) / (nearest + 20))).max(axis=2), *OPTIONS.unlike[::-1]
        )
        return np.dstack([colours, likeness]).astype(np.float32)

    def broad_at(self, plan: Array) -> Array:
        """Return sRGB levels, and how much of the pieces' detail suits them."""
        return read_polar(self._broad, plan)
