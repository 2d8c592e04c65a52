"""How much of the ground shows a point. The backdrop fills everything, so it never counts."""

from typing import Any

import numpy as np

from ..geometry.projection import bearings, camera_rays, unit_vectors
from ..protocols import Renderer
from ..route.tour import Tour
from ..types import Array, Camera, View
from .course import height_near
from .fidelity import mean_over, rows_in
from .poses import SIDE, panorama_camera

DIP = 15.0  # Degrees below the horizon from which there must be ground.
FALL_REACH = 6.3  # m, at which an eye of the usual height sees level ground at that dip.
SOLID_BAND = (-45.0, -3.0)  # Degrees above the horizon: level ground from 1.7 m to 32 m away.
PANORAMA_WIDTH = 512
POSE_SPACING = 1.0  # m
MAX_POSES = 100  # Along the tour. A longer one is sampled more thinly.


def path_fall(camera: Camera, tour: Tour, rays: Array) -> Array:
    """Return the slope at which the path falls away from the camera toward (..., 3) rays, or else 0."""
    azimuths = np.linspace(-np.pi, np.pi, 181)
    ring = np.array(camera.position[:2]) + FALL_REACH * unit_vectors(azimuths, np.zeros(1))[:, :2]
    slopes = np.maximum(camera.position[2] - height_near(tour, ring), 0) / FALL_REACH
    return np.interp(bearings(rays), azimuths, slopes) if slopes.any() else slopes[0]


def ground_rays(camera: Camera, tour: Tour) -> Array:
    """Mark the pixels that are `DIP` or more below the horizon, which sinks where the path falls away."""
    rays = camera_rays(camera)
    return rays[..., 2] <= -np.sin(np.arctan(np.tan(np.radians(DIP)) + path_fall(camera, tour, rays)))


def solid_share(view: View) -> float:
    """Return the share of a panorama's `SOLID_BAND` that shows a point."""
    band = np.zeros_like(view.mask)
    band[rows_in(SOLID_BAND, len(band))] = True
    return mean_over(view.mask, band)


def ground_coverage(renderer: Renderer, tour: Tour) -> dict[str, Any]:
    """Measure it with the backdrop off, by solid angle, from the path and from each side of it."""
    walked = tour.every(max(POSE_SPACING, tour.length / MAX_POSES))
    positions = np.concatenate([tour.positions(walked, left) for left in (0, SIDE, -SIDE)])
    cameras = [panorama_camera(position, PANORAMA_WIDTH) for position in positions]
    shares = np.array([mean_over(renderer.render(each).mask, ground_rays(each, tour)) for each in cameras])
    return {
        "mean": float(shares.mean()),
        "worst": float(shares.min()),
        "worst_at": positions[shares.argmin()].tolist(),
        "worst_on_path": float(shares[: len(walked)].min()),
        "poses": len(positions),
    }
