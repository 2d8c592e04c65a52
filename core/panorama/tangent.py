"""The perspective views that a monocular network sees of a panorama."""

import cv2
import numpy as np

from ..geometry import wrapped
from ..geometry.projection import camera_rays, latitudes, longitudes
from ..types import Array, Camera
from .depth_options import OPTIONS

CAMERAS = tuple(
    Camera((0.0, 0.0, 0.0), OPTIONS.view_size, OPTIONS.view_size, 360 * index / count, pitch, fov)
    for count, pitch, fov in OPTIONS.rings
    for index in range(count)
)


def cameras_for(sky: Array, wanted: Array | bool = True) -> tuple[Camera, ...]:
    """Choose those that face some of the `wanted` land better than the rest of their ring do.

    The downward ones are always among them, since the ground gives the scale.
    """
    land, elevations = ~sky & wanted, latitudes(len(sky))
    high = land[elevations > OPTIONS.well_seen]
    level = land[elevations > OPTIONS.low].any(axis=0)
    needs = (level, np.ones_like(level), high.any(axis=0) & (high.mean() > OPTIONS.specks))
    yaws = np.degrees(longitudes(sky.shape[1]))
    return tuple(
        camera
        for (count, pitch, _), needed in zip(OPTIONS.rings, needs, strict=True)
        for camera in CAMERAS
        if camera.pitch == pitch
        and needed[np.abs((yaws - camera.yaw + 180) % 360 - 180) <= 180 / count].any()
    )


def spare_sky(sky: Array, cameras: tuple[Camera, ...]) -> Array:
    """Return the share of each view, from its top, that is sky and well clear of any land."""
    land = ~wrapped.sample(sky, np.stack(list(map(camera_rays, cameras))))
    highest = (~land.any(axis=2)).cumprod(axis=1).mean(axis=1)
    return np.maximum(highest - OPTIONS.headroom, 0)


def tangent_views(panorama: Array, cameras: tuple[Camera, ...] = CAMERAS) -> Array:
    """Return a square colour picture for each camera."""
    source = wrapped.resize(panorama, min(panorama.shape[1], 4 * OPTIONS.view_size))
    return np.stack([wrapped.sample(source, camera_rays(camera), cv2.INTER_CUBIC) for camera in cameras])
