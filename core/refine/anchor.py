"""What a station sees. Refinement adds nothing in front of that, and keeps its photograph."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import cv2
import numpy as np

from ..geometry import wrapped
from ..geometry.projection import latitudes, lengths, panorama_pixels, pixel_indices
from ..types import Array, View
from .options import OPTIONS


@dataclass(frozen=True)
class Anchor:
    """An anchor answers whether points of the world show from one station."""

    position: Array  # (3,) float32
    view: View  # A panorama in world axes.
    own: Array  # (H, 2H) bool, at any size: where that shows the station's own sphere.

    @staticmethod
    def of(position: Array, view: View, sphere: Sequence[Array]) -> "Anchor":
        """`sphere` holds (N, 3) points of the station's own, two pixels apart at most."""
        width = min(OPTIONS.own_width, view.mask.shape[1] // 2)
        nearest = np.full((width // 2, width), np.inf, np.float32)
        for vectors in (points - position for points in sphere):
            np.minimum.at(nearest.ravel(), pixel_indices(vectors, width), lengths(vectors))
        farthest = cv2.resize(
            wrapped.greatest_nearby(view.depth, 2), nearest.shape[::-1], interpolation=cv2.INTER_NEAREST
        )
        return Anchor(position, view, wrapped.least_nearby(nearest, 1) < (1 + OPTIONS.tolerance) * farthest)

    @cached_property
    def _free(self) -> Array:
        """Return the metres along each ray that are surely empty."""
        beyond = np.where(latitudes(len(self.view.mask)) > OPTIONS.lowest_backdrop, np.inf, 0)[:, None]
        depth = np.where(self.view.mask, self.view.depth, beyond).astype(np.float32)
        nearest = wrapped.least_nearby(depth, 1)
        # A crack one pixel wide is no glimpse of sky.
        sky = np.isinf(depth) & (cv2.medianBlur(np.isinf(depth).astype(np.uint8), 3) > 0)
        return np.where(sky, depth, nearest)

    @cached_property
    def _depth(self) -> Array:
        return np.where(self.view.mask, self.view.depth, np.inf)

    @cached_property
    def _farthest(self) -> Array:
        return wrapped.greatest_nearby(self._depth, 1)

    @cached_property
    def _without_specks(self) -> Array:
        window = np.ones((OPTIONS.speck, OPTIONS.speck), np.uint8)
        close = partial(cv2.morphologyEx, op=cv2.MORPH_CLOSE, kernel=window)
        return wrapped.across_seam(close, self._depth, OPTIONS.speck)

    def _is_nearer(self, points: Array, share: float, depth: Array) -> Array:
        vectors = points - self.position
        return lengths(vectors) < share * wrapped.sample(depth, vectors, cv2.INTER_NEAREST)

    def sees_through(self, points: Array) -> Array:
        return self._is_nearer(points, 1 - OPTIONS.tolerance, self._free)

    def sees_sky(self, points: Array) -> Array:
        return np.isinf(wrapped.sample(self._free, points - self.position, cv2.INTER_NEAREST))

    def sees(self, points: Array) -> Array:
        return self._is_nearer(points, 1 + OPTIONS.tolerance, self._farthest)

    def sees_as_speck(self, points: Array) -> Array:
        """Say whether seen points are part of something thin, in front of all that is round it."""
        return self._is_nearer(points, 1 - 4 * OPTIONS.tolerance, self._without_specks)

    def unnoticed(self, points: Array, change: Array) -> Array:
        """Take from an (N, 3) change to seen points all that would show from here, in whole pixels."""
        if not len(points):
            return change
        height, width = self.view.mask.shape
        column, row = panorama_pixels(points - self.position, width)
        column, row = column.clip(0, width - 1), row.clip(0, height - 1)
        row -= np.floor(row.min())
        shape = (int(row.max()) + 2, width)
        pixel = np.rint(row).astype(np.int64) * width + np.rint(column).astype(np.int64)

        def gathered(values: Array | None) -> Array:
            sums = np.bincount(pixel, values, shape[0] * width).reshape(shape).astype(np.float32)
            return wrapped.blur(sums, OPTIONS.pixel_spread)

        counts = np.maximum(gathered(None), 1e-6)
        return change - wrapped.remap(np.dstack([gathered(part) / counts for part in change.T]), column, row)
