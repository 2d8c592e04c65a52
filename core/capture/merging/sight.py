"""How well a station sees each surface. A cost is a log distance: 0.69 is as bad as twice as far."""

from dataclasses import dataclass

import cv2
import numpy as np

from ...geometry import wrapped
from ...geometry.projection import latitudes, lengths, panorama_pixels
from ...types import Array

SQUARE_ON = 2.5  # Tangent of the angle of incidence up to which a surface is seen well enough.
MOST_GRAZING = 0.8
SMOOTHING = 0.8  # Degrees
UNDERFOOT = (np.radians(-55), np.radians(-70))  # Lower down lie the rig's shadow and the lenses' seam.
UNDERFOOT_COST = 0.7
GUESSED_COST, ENOUGH_TRUST = 0.7, 0.5  # A sharp picture at the wrong depth is worse than a soft one.
INVENTED_COST = 2.0  # Of what was painted in: any real view that is not seven times as far is better.
PASSING_COST = 3.0  # Even paint is better than half of a passer-by.


def penalties(depth: Array, sky: Array, painted: Array, passing: Array, trust: Array) -> Array:
    """What each pixel of a panorama costs beyond its distance."""
    latitude, per_radian = latitudes(len(depth))[:, None], depth.shape[1] / (2 * np.pi)
    log_depth = np.log(depth)
    across = (np.roll(log_depth, -1, axis=1) - np.roll(log_depth, 1, axis=1)) / 2 / np.cos(latitude)
    slope = np.hypot(across, np.gradient(log_depth, axis=0)) * np.float32(per_radian)
    # A skyline is no slope, and no other station has a better view of it.
    grazing = np.minimum(np.log(np.maximum(slope / SQUARE_ON, 1)) / 2, MOST_GRAZING) * ~wrapped.dilate(sky, 1)
    reach = SMOOTHING * wrapped.per_degree(depth)
    unreal = np.maximum(
        np.float32(INVENTED_COST) * wrapped.dilate(painted, reach), np.float32(PASSING_COST) * passing
    )
    underfoot = UNDERFOOT_COST * wrapped.smoothstep(latitude, *UNDERFOOT)
    guessed = GUESSED_COST * wrapped.smoothstep(
        wrapped.weighted_blur(trust, ~sky, 4 * reach), ENOUGH_TRUST, 0
    )
    return (wrapped.blur(grazing, reach) + guessed + underfoot + unreal).astype(np.float32)


@dataclass(frozen=True)
class Sight:
    """Where some points fall in a station's panoramas."""

    distance: Array  # m
    column: Array
    row: Array

    @classmethod
    def of(cls, vectors: Array, width: int) -> "Sight":
        return cls(np.maximum(lengths(vectors), 1e-3), *panorama_pixels(vectors, width))

    def nearest(self, panorama: Array) -> Array:
        if panorama.dtype == np.bool_:
            return self.nearest(panorama.view(np.uint8)) > 0
        return wrapped.remap(panorama, self.column, self.row, cv2.INTER_NEAREST)

    def between(self, panorama: Array) -> Array:
        return wrapped.remap(wrapped.pad(panorama, 1), self.column + 1, self.row)

    def behind(self, inverse_depth: Array) -> Array:
        """In log depth, how far the points lie behind what the station sees. Negative in its open space."""
        return np.log(self.distance * self.between(inverse_depth))
