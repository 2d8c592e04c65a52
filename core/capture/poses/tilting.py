"""Turn a panorama about any axis."""

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from ...geometry import wrapped
from ...geometry.projection import latitudes, longitudes, panorama_pixels, unit_vectors
from ...types import Array

ROWS_AT_ONCE = 256
MARGIN = 4  # Pixels that Lanczos's filter reads to each side.


def tilted(panorama: Array, turn: Rotation, smooth: bool = True) -> Array:
    """What it showed in a direction, it shows in the turned one. Only `smooth` values are interpolated."""
    if panorama.dtype == np.bool_:
        return tilted(panorama.astype(np.uint8), turn, smooth=False) > 0
    height, width = panorama.shape[:2]
    padded, matrix, bands = wrapped.pad(panorama, MARGIN), turn.as_matrix().astype(np.float32), []
    method = cv2.INTER_LANCZOS4 if smooth else cv2.INTER_NEAREST
    for top in range(0, height, ROWS_AT_ONCE):
        rays = unit_vectors(longitudes(width), latitudes(height)[top : top + ROWS_AT_ONCE, None])
        columns, rows = panorama_pixels(rays @ matrix, width)
        bands.append(wrapped.remap(padded, columns + MARGIN, rows, method))
    return np.concatenate(bands)
