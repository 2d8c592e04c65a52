"""Turn a panorama about any axis."""

from typing import Final

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from ...geometry import wrapped
from ...geometry.projection import latitudes, longitudes, panorama_pixels, unit_vectors
from ...types import Array

ROWS_AT_ONCE: Final = 256
MARGIN: Final = 4  # Pixels that Lanczos's filter reads to each side.


def tilted(panorama: Array, new_from_old: Rotation, method: int = cv2.INTER_LANCZOS4) -> Array:
    """What it showed in a direction, it shows in the turned one. A mask is not interpolated."""
    if panorama.dtype == np.bool_:
        return tilted(panorama.astype(np.uint8), new_from_old, cv2.INTER_NEAREST) > 0
    height, width = panorama.shape[:2]
    padded, matrix, bands = wrapped.pad(panorama, MARGIN), new_from_old.as_matrix().astype(np.float32), []
    for top in range(0, height, ROWS_AT_ONCE):
        rays = unit_vectors(longitudes(width), latitudes(height)[top : top + ROWS_AT_ONCE, None])
        columns, rows = panorama_pixels(rays @ matrix, width)
        bands.append(wrapped.remap(padded, columns + MARGIN, rows, method))
    return np.concatenate(bands)
