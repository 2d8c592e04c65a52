"""What a join's middle needs of its spheres' points, most of which are far finer than it can see."""

from dataclasses import replace
from typing import Final

import numpy as np

from ..geometry.projection import lengths, pixel_indices
from ..types import PointCloud

COVERING: Final = 0.72  # Pixels. A ball of this radius covers the centre of the pixel that it lies in.


def seen_from_origin(cloud: PointCloud, width: int) -> PointCloud:
    """Of the balls that are smaller than a pixel of a panorama, the nearest in each pixel stands for all."""
    distance = lengths(cloud.positions)
    pixel = pixel_indices(cloud.positions, width)
    nearest = np.full(width * width // 2, np.inf, np.float32)
    np.minimum.at(nearest, pixel, distance)
    least = distance * np.float32(COVERING * 2 * np.pi / width)
    kept = (cloud.radii > least) | (distance == nearest[pixel])
    return replace(cloud, radii=np.maximum(cloud.radii, least)).select(kept)
