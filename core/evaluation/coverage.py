"""How much of the ground shows a point. The backdrop fills everything, so it never counts."""

from typing import Any

import numpy as np

from ..geometry.projection import bearings, camera_rays, unit_vectors
from ..protocols import Renderer
from ..route.tour import Tour
from ..types import Array, Camera, View
from .fidelity import rows_in, solid_angles
from .poses import SIDE, panorama_camera

DIP = 15.0  # Degrees below the horizon from which there must be ground.
FALL_REACH = 6.3  # m, at which an eye of the usual height sees level ground at that dip.
SOLID_BAND = (-45.0, -3.0)  # Degrees above the horizon: level ground from 1.7 m to 32 m away.
PANORAMA_WIDTH = 512
POSE_SPACING = 1.0  # m
MAX_STOPS = 100  # A longer walk is sampled more thinly.


def route_fall(camera: Camera, walk: Tour, rays: Array) -> Array:
    """The slope at which the route falls away from the camera, toward (..., 3) rays; never below 0."""
    azimuths = np.linspace(-np.pi, np.pi, 181)
    ring = np.array(camera.position[:2]) + FALL_REACH * unit_vectors(azimuths, np.zeros(1))[:, :2]
    slopes = np.maximum(camera.position[2] - walk.height_near(ring), 0) / FALL_REACH
    return np.interp(bearings(rays), azimuths, slopes) if slopes.any() else slopes[0]


def ground_rays(camera: Camera, walk: Tour) -> Array:
    """(H, W) bool: the pixels `DIP` or more below the horizon, which sinks where the route falls away."""
    rays = camera_rays(camera)
    return rays[..., 2] <= -np.sin(np.arctan(np.tan(np.radians(DIP)) + route_fall(camera, walk, rays)))


def ground_share(view: View, camera: Camera, walk: Tour) -> float:
    """Of a panorama, by solid angle."""
    return float(np.average(view.mask, weights=solid_angles(ground_rays(camera, walk))))


def solid_share(view: View) -> float:
    """Of a panorama's `SOLID_BAND`, by solid angle."""
    rows = rows_in(SOLID_BAND, len(view.mask))
    return float(np.average(view.mask[rows], weights=solid_angles(np.ones_like(view.mask))[rows]))


def ground_coverage(renderer: Renderer, walk: Tour) -> dict[str, Any]:
    """With the backdrop off, by solid angle, from the path and from each side of it."""
    walked = walk.every(max(POSE_SPACING, walk.length / MAX_STOPS))
    positions = np.concatenate([walk.positions(walked, left) for left in (0, SIDE, -SIDE)])
    cameras = [panorama_camera(position, PANORAMA_WIDTH) for position in positions]
    shares = np.array([ground_share(renderer.render(camera), camera, walk) for camera in cameras])
    return {
        "mean": float(shares.mean()),
        "worst": float(shares.min()),
        "worst_at": positions[shares.argmin()].tolist(),
        "worst_on_path": float(shares[: len(walked)].min()),
        "poses": len(positions),
    }
