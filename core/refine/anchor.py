"""What a station sees. Refinement adds nothing in front of that, and keeps its photograph."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ..geometry import wrapped
from ..geometry.projection import latitudes, lengths, panorama_pixels, pixel_indices
from ..types import Array, Seen, View

TOLERANCE = 0.04  # Of the distance. Points nearer to a rendered surface than this are that surface.
LOWEST_BACKDROP = np.radians(-13)  # The ground's rim is never lower, so below it a gap is a hole.
OWN_WIDTH = 512
SPECK = 7  # Panorama pixels
PIXEL_SPREAD = 0.7  # Panorama pixels over which a render mixes colours.


@dataclass(frozen=True)
class Anchor:
    position: Array  # (3,) float32
    view: View  # A panorama in world axes.
    own: Array  # (H, 2H) bool, at any size: where that shows the station's own sphere.

    @staticmethod
    def of(position: Array, view: View, sphere: Sequence[Array]) -> "Anchor":
        """`sphere` are (N, 3) points of the station's own, two pixels apart at most."""
        width = min(OWN_WIDTH, view.mask.shape[1] // 2)
        nearest = np.full((width // 2, width), np.inf, np.float32)
        for vectors in (points - position for points in sphere):
            np.minimum.at(nearest.ravel(), pixel_indices(vectors, width), lengths(vectors))
        farthest = cv2.resize(
            wrapped.greatest_nearby(view.depth, 2), nearest.shape[::-1], interpolation=cv2.INTER_NEAREST
        )
        return Anchor(position, view, wrapped.least_nearby(nearest, 1) < (1 + TOLERANCE) * farthest)

    @cached_property
    def _free(self) -> Array:
        """Metres along each ray that are surely empty."""
        beyond = np.where(latitudes(len(self.view.mask)) > LOWEST_BACKDROP, np.inf, 0)[:, None]
        depth = np.where(self.view.mask, self.view.depth, beyond).astype(np.float32)
        nearest = wrapped.least_nearby(depth, 1)
        # A crack one pixel wide is no glimpse of sky.
        sky = np.isinf(depth) & (cv2.medianBlur(np.isinf(depth).astype(np.uint8), 3) > 0)
        return np.where(sky, depth, nearest)

    @cached_property
    def _farthest(self) -> Array:
        depth = np.where(self.view.mask, self.view.depth, np.inf)
        return wrapped.greatest_nearby(depth, 1)

    def sees_through(self, points: Array) -> Array:
        vectors = points - self.position
        return lengths(vectors) < (1 - TOLERANCE) * wrapped.sample(self._free, vectors, cv2.INTER_NEAREST)

    def sees_sky(self, points: Array) -> Array:
        return np.isinf(wrapped.sample(self._free, points - self.position, cv2.INTER_NEAREST))

    def sees(self, points: Array) -> Array:
        """Whether points of the world may show from here."""
        vectors = points - self.position
        return lengths(vectors) < (1 + TOLERANCE) * wrapped.sample(self._farthest, vectors, cv2.INTER_NEAREST)

    def seen(self, points: Array) -> Array:
        """Values of `Seen`."""
        own = wrapped.sample(self.own, points - self.position)
        return self.sees(points) * np.where(own, np.uint8(Seen.PHOTOGRAPH), np.uint8(Seen.FILL))

    @cached_property
    def _without_specks(self) -> Array:
        depth, window = np.where(self.view.mask, self.view.depth, np.inf), np.ones((SPECK, SPECK), np.uint8)
        return wrapped.across_seam(
            lambda padded: cv2.morphologyEx(padded, cv2.MORPH_CLOSE, window), depth, SPECK
        )

    def sees_as_speck(self, points: Array) -> Array:
        """Whether seen points are part of something thin, in front of all that is round it."""
        vectors = points - self.position
        behind = wrapped.sample(self._without_specks, vectors, cv2.INTER_NEAREST)
        return lengths(vectors) < (1 - 4 * TOLERANCE) * behind

    def unnoticed(self, points: Array, change: Array) -> Array:
        """A (N, 3) change to seen points, less what would show from here. The rest is finer than a pixel."""
        if not len(points):
            return change
        height, width = self.view.mask.shape
        column, row = (
            place.clip(0, size - 1)
            for place, size in zip(
                panorama_pixels(points - self.position, width), (width, height), strict=True
            )
        )
        row -= np.floor(row.min())
        shape = (int(row.max()) + 2, width)
        pixel = np.rint(row).astype(np.int64) * width + np.rint(column).astype(np.int64)

        def gathered(values: Array | None) -> Array:
            sums = np.bincount(pixel, values, shape[0] * width).reshape(shape).astype(np.float32)
            return wrapped.blur(sums, PIXEL_SPREAD)

        counts = np.maximum(gathered(None), 1e-6)
        return change - wrapped.remap(np.dstack([gathered(part) / counts for part in change.T]), column, row)
