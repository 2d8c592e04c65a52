"""Measure where and how well a station sees each surface."""

from dataclasses import dataclass

import cv2
import numpy as np

from ...geometry import wrapped
from ...geometry.projection import latitudes, lengths, panorama_pixels
from ...types import Array
from .options import OPTIONS


def penalties(depth: Array, sky: Array, painted: Array, passing: Array, trust: Array) -> Array:
    """Return what each pixel of a panorama costs beyond its distance."""
    latitude, per_radian = latitudes(len(depth))[:, None], depth.shape[1] / (2 * np.pi)
    log_depth = np.log(depth)
    across = (np.roll(log_depth, -1, axis=1) - np.roll(log_depth, 1, axis=1)) / 2 / np.cos(latitude)
    slope = np.hypot(across, np.gradient(log_depth, axis=0)) * np.float32(per_radian)
    grazing = np.minimum(np.log(np.maximum(slope / OPTIONS.square_on, 1)) / 2, OPTIONS.max_grazing_cost)
    grazing *= ~wrapped.dilate(sky, 1)  # A skyline is no slope, and no other station has a better view of it.
    reach = OPTIONS.cost_smoothing * wrapped.per_degree(depth)
    invented = np.float32(OPTIONS.invented_cost) * wrapped.dilate(painted, reach)
    unreal = np.maximum(invented, np.float32(OPTIONS.passing_cost) * passing)
    underfoot = OPTIONS.underfoot_cost * wrapped.smoothstep(latitude, *np.radians(OPTIONS.underfoot))
    trust = wrapped.weighted_blur(trust, ~sky, 4 * reach)
    guessed = OPTIONS.guessed_cost * wrapped.smoothstep(trust, OPTIONS.enough_trust, 0)
    return (wrapped.blur(grazing, reach) + guessed + underfoot + unreal).astype(np.float32)


@dataclass(frozen=True)
class Reprojection:
    """It says where some points fall in a station's panoramas."""

    distance: Array  # m
    column: Array
    row: Array

    @classmethod
    def of(cls, vectors: Array, width: int) -> "Reprojection":
        return cls(np.maximum(lengths(vectors), 1e-3), *panorama_pixels(vectors, width))

    def nearest(self, panorama: Array) -> Array:
        if panorama.dtype == np.bool_:
            return self.nearest(panorama.view(np.uint8)) > 0
        return wrapped.remap(panorama, self.column, self.row, cv2.INTER_NEAREST)

    def between(self, panorama: Array) -> Array:
        return wrapped.remap(wrapped.pad(panorama, 1), self.column + 1, self.row)

    def behind(self, inverse_depth: Array) -> Array:
        """Return the log depth of the points behind what the station sees. It is negative in free space."""
        return np.log(self.distance * self.between(inverse_depth))
