"""The perspective views that a monocular network sees of a panorama."""

import cv2
import numpy as np

from ..geometry import wrapped
from ..geometry.projection import camera_rays, latitudes, longitudes
from ..types import Array, Camera

SIZE = 384
WELL_SEEN = np.radians(36)  # The elevation up to which the level views suffice.
LOW = np.radians(-15)  # Below this elevation the downward views suffice.
SPECKS = 2e-4  # A share of land above that which is only birds, or faults of the mask.

# Upright views in three rings, not an icosahedron: networks expect a level horizon, and most of what
# matters lies near it. Each ring is (views, pitch, field of view).
_RINGS = ((8, 0.0, 90.0), (5, -45.0, 100.0), (3, 60.0, 110.0))
CAMERAS = tuple(
    Camera((0.0, 0.0, 0.0), SIZE, SIZE, 360 * index / count, pitch, fov)
    for count, pitch, fov in _RINGS
    for index in range(count)
)


def cameras_for(sky: Array, wanted: Array | bool = True) -> tuple[Camera, ...]:
    """Those that face some of the `wanted` land better than the rest of their ring do.

    The downward ones are always among them, since the ground gives the scale.
    """
    land, elevations = ~sky & wanted, latitudes(len(sky))
    high = land[elevations > WELL_SEEN]
    level = land[elevations > LOW].any(axis=0)
    needs = (level, np.ones_like(level), high.any(axis=0) & (high.mean() > SPECKS))
    yaws = np.degrees(longitudes(sky.shape[1]))
    return tuple(
        camera
        for (count, pitch, _), needed in zip(_RINGS, needs, strict=True)
        for camera in CAMERAS
        if camera.pitch == pitch
        and needed[np.abs((yaws - camera.yaw + 180) % 360 - 180) <= 180 / count].any()
    )


def tangent_views(panorama: Array, cameras: tuple[Camera, ...] = CAMERAS) -> Array:
    """(len(cameras), SIZE, SIZE, 3)."""
    source = wrapped.resize(panorama, min(panorama.shape[1], 4 * SIZE))
    return np.stack([wrapped.sample(source, camera_rays(camera), cv2.INTER_CUBIC) for camera in cameras])
