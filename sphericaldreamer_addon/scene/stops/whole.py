"""A stop's whole photograph as points round its handle, with all that the joins have cut from its sphere."""

import numpy as np

from ....core.geometry.projection import panorama_rays
from ....core.storage.world import PANORAMA, SKY_MASK, World, sphere_name
from ....core.types import Layer, PointCloud
from .clicking import pixels_of

WIDTH = 1024  # Points round the horizon
DEPTH = "depth.exr"
OVERLAP = 0.8  # Of the way between two points: their radius, at which no gap shows from the station.


def whole_sphere(world: World, index: int, is_drawn_in: bool) -> PointCloud:
    """It is measured from the ground under the station, in the panorama's own axes.

    Drawn in to its share of the path, its far land does not lie behind that of its neighbours.
    """
    colour, depth, sky = (
        pixels_of(world.file(sphere_name(index), name), WIDTH, blends=name == PANORAMA)[::-1]
        for name in (PANORAMA, DEPTH, SKY_MASK)
    )
    land = (sky[..., 0] < 0.5) & (depth[..., 0] > 0)
    away = np.minimum(depth[land, 0], np.float32(world.spacings[index] / 2 if is_drawn_in else np.inf))
    eye = np.array([0, 0, world.camera_heights[index]], np.float32)
    return PointCloud(
        panorama_rays(WIDTH)[land] * away[:, None] + eye,
        np.rint(255 * colour[land, :3].clip(0, 1)).astype(np.uint8),
        away * np.float32(OVERLAP * 2 * np.pi / WIDTH),
        np.full(len(away), Layer.BACKGROUND, np.uint8),
    )
