"""A panorama on level ground under a dome: something to look at before any network has answered."""

from typing import Final

import numpy as np

from ..geometry import wrapped
from ..geometry.projection import panorama_rays
from ..geometry.resampling import resample
from ..types import Array, Layer, PointCloud, Sheet

WIDTH: Final = 768
RADIUS: Final = 12.0  # m


def rough_sphere(colour: Array, eye_height: float) -> PointCloud:
    """Return points that are measured from the station, in the panorama's axes."""
    rays = panorama_rays(WIDTH)
    positions = rays / np.maximum(-rays[..., 2:] / np.float32(eye_height), np.float32(1 / RADIUS))
    closed = np.arange(WIDTH + 1) % WIDTH
    positions, colour = positions[:, closed], wrapped.resize(colour, WIDTH)[:, closed]
    positions[[0, -1], :, :2] = 0  # Pixel centres stop short of the poles.
    sheet = Sheet("rough", Layer.BACKGROUND, positions, colour, np.ones(colour.shape[:2], bool))
    return resample(sheet, np.zeros((1, 3), np.float32), WIDTH)
