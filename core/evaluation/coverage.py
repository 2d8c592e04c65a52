"""How much of a view the world fills. The backdrop fills everything, so it never counts as ground."""

from typing import Any

import numpy as np

from ..geometry.projection import camera_rays, latitudes, unit_vectors
from ..protocols import Renderer
from ..route.walk import Walk
from ..types import Array, Camera, View
from .poses import SIDE

DIP = 15.0  # Degrees below the horizon from which there must be ground.
PANORAMA_WIDTH = 512
POSE_SPACING = 1.0  # m
MAX_STOPS = 100  # A longer walk is sampled more thinly.


def ground_rays(camera: Camera, walk: Walk, eye_height: float) -> Array:
    """(H, W) bool: the pixels `DIP` or more below the horizon, which sinks where the route falls away."""
    reach = eye_height / np.tan(np.radians(DIP))
    azimuths = np.linspace(-np.pi, np.pi, 181)
    ring = np.array(camera.position[:2]) + reach * unit_vectors(azimuths, np.zeros(1))[:, :2]
    fall = np.maximum(camera.position[2] - walk.height_near(ring), 0)
    limits = -np.sin(np.arctan2(eye_height + fall, reach))
    rays = camera_rays(camera)
    return rays[..., 2] <= np.interp(np.arctan2(rays[..., 1], rays[..., 0]), azimuths, limits)


def view_coverage(view: View, camera: Camera, walk: Walk, eye_height: float) -> float:
    """The share of pixels that show a point, or the backdrop where no ground is due."""
    return float((view.mask | ~ground_rays(camera, walk, eye_height)).mean())


def ground_coverage(renderer: Renderer, walk: Walk, eye_height: float) -> dict[str, Any]:
    """With the backdrop off, by solid angle, from the path and from each side of it."""
    walked = walk.every(max(POSE_SPACING, walk.length / MAX_STOPS))
    positions = np.concatenate([walk.positions(walked, left) for left in (0, SIDE, -SIDE)])
    solid_angle = np.cos(latitudes(PANORAMA_WIDTH // 2), dtype=np.float64)[:, None]
    shares = np.empty(len(positions))
    for index, position in enumerate(positions.tolist()):
        camera = Camera(tuple(position), PANORAMA_WIDTH, PANORAMA_WIDTH // 2)
        weights = ground_rays(camera, walk, eye_height) * solid_angle
        shares[index] = np.average(renderer.render(camera).mask, weights=weights)
    return {
        "mean": float(shares.mean()),
        "worst": float(shares.min()),
        "worst_at": positions[shares.argmin()].tolist(),
        "worst_on_path": float(shares[: len(walked)].min()),
        "poses": len(positions),
    }
