"""A second opinion on a walk's size."""

from collections.abc import Mapping

import numpy as np

from ...geometry.projection import lengths
from ...types import Array

LEAST_FIXES = 4  # Fewer cannot show whether they have the walk's shape.
LEAST_NOISE = 0.5  # m. Fixes seconds apart err together, which their scatter does not show.
NOISE_MARGIN = 2.0  # For the same reason.
GOOD_ENOUGH = 0.1  # The standard error of the scale.
HEIGHT_DOUBT = 0.15  # That of the camera's height: few measure it, and a pole is not at eye level.
MAX_FACTOR = 3.0  # No camera is carried this much higher or lower than was said.


def scale_with_gps(positions: Array, distances: Mapping[tuple[int, int], float]) -> float:
    """The factor for (N, 3) positions in metres, given level distances between some. 1 if those are poor."""
    if len({index for ends in distances for index in ends}) < LEAST_FIXES:
        return 1.0
    ends, measured = np.array(list(distances)), np.array(list(distances.values()))
    found = lengths((positions[ends[:, 0]] - positions[ends[:, 1]])[:, :2])
    factor = float(found @ measured / (found @ found))
    if not 1 / MAX_FACTOR < factor < MAX_FACTOR:
        return 1.0
    noise = max(NOISE_MARGIN * float(np.sqrt(np.mean(np.square(measured - factor * found)))), LEAST_NOISE)
    error = np.sqrt(2) * noise / (factor * found.max())
    return factor ** float(HEIGHT_DOUBT**2 / (HEIGHT_DOUBT**2 + error**2)) if error < GOOD_ENOUGH else 1.0
