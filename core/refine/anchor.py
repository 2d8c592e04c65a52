"""What a station sees. Refinement adds nothing in front of that."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ..geometry import wrapped
from ..geometry.projection import latitudes, lengths
from ..types import Array, View
from .options import OPTIONS


@dataclass(frozen=True)
class Anchor:
    """An anchor answers whether points of the world show from one station."""

    position: Array  # (3,) float32
    view: View  # A panorama in world axes.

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
    def _farthest(self) -> Array:
        return wrapped.greatest_nearby(np.where(self.view.mask, self.view.depth, np.inf), 1)

    def _is_nearer(self, points: Array, share: float, depth: Array) -> Array:
        vectors = points - self.position
        return lengths(vectors) < share * wrapped.sample(depth, vectors, cv2.INTER_NEAREST)

    def sees_through(self, points: Array) -> Array:
        return self._is_nearer(points, 1 - OPTIONS.tolerance, self._free)

    def sees_sky(self, points: Array) -> Array:
        return np.isinf(wrapped.sample(self._free, points - self.position, cv2.INTER_NEAREST))

    def sees(self, points: Array) -> Array:
        return self._is_nearer(points, 1 + OPTIONS.tolerance, self._farthest)
