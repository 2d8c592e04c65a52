"""ConsistView (WonderFree, section 3.3): a fan of views at each step, joined side by side in one picture."""

from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np

from ..geometry.colour import to_bytes
from ..geometry.projection import camera_rays, focal_length, rotation
from ..geometry.wrapped import remap
from ..types import Array, Camera, Clip
from .options import OPTIONS
from .trajectories import Pose

Fan = tuple[Camera, ...]


def fan(pose: Pose, panorama_width: int) -> Fan:
    """Return the cameras of equations 3 and 4, clockwise."""
    side = round(OPTIONS.side_share * panorama_width)
    yaws = (pose.yaw - k * OPTIONS.yaw_step for k in range(-OPTIONS.each_side, OPTIONS.each_side + 1))
    return tuple(Camera(pose.position, side, side, yaw, pose.pitch, OPTIONS.fov) for yaw in yaws)


@lru_cache(OPTIONS.steps)
def fan_rays(views: Fan) -> Array:
    """Return the (S, K·S, 3) unit vectors of one step's pixels."""
    rays = np.hstack([camera_rays(camera) for camera in views])
    rays.flags.writeable = False
    return rays


def surface_points(views: Fan, depth: Array) -> Array:
    """Return the (S, K·S, 3) world positions of one step's pixels."""
    return np.array(views[0].position, np.float32) + fan_rays(views) * depth[..., None]


def locate(vectors: Array, views: Fan, avoid: Array | None = None) -> tuple[Array, Array, Array]:
    """Find the column and row of (..., 3) vectors from the eye, in the joined view that faces them.

    The third result falls from 1 in that view's middle to 0 at its border and beyond. `avoid` names a view
    for each vector that is not to be chosen.
    """
    side, count = views[0].width, len(views)
    local = vectors @ np.hstack([rotation(camera.yaw, camera.pitch) for camera in views])
    facing = local[..., ::3]
    if avoid is not None:
        facing = np.where(avoid[..., None] == np.arange(count), -np.inf, facing)
    best = facing.argmax(axis=-1)[..., None]
    ahead, left, up = (np.take_along_axis(local, 3 * best + axis, -1)[..., 0] for axis in range(3))
    scale = focal_length(side, OPTIONS.fov) / np.maximum(ahead, 1e-6)
    across, down = (np.clip(offset * -scale, (1 - side) / 2, (side - 1) / 2) for offset in (left, up))
    inside = (1 - np.abs(across) / ((side - 1) / 2)) * (1 - np.abs(down) / ((side - 1) / 2)) * (ahead > 0)
    if avoid is not None:
        inside *= best[..., 0] != avoid
    return across + (side - 1) / 2 + (side * best[..., 0]).astype(np.float32), down + (side - 1) / 2, inside


def centrality(views: Fan) -> Array:
    """Return (S, K·S) weights that are 1 in the middle of each view, and nearly 0 at its border."""
    tent = 1 - np.abs(np.linspace(-1, 1, views[0].width + 2, dtype=np.float32)[1:-1])
    return tent[:, None] * np.tile(tent, len(views))


@lru_cache(8)
def _overlaps(views: Fan) -> tuple[Array, Array, Array]:
    return locate(fan_rays(views), views, avoid=np.repeat(np.arange(len(views)), views[0].width))


def overlaps(views: Fan) -> tuple[Array, Array, Array]:
    """Locate each pixel of the joined picture in the neighbouring view."""
    # Fans of one pitch then share the answer.
    centred = (replace(view, position=(0, 0, 0), yaw=round(view.yaw - views[0].yaw, 3)) for view in views)
    return _overlaps(tuple(centred))


def reconcile(clip: Clip, restored: Array) -> Array:
    """Where two views overlap, both get one mix of their corrections. The backdrop gets none."""
    result = clip.colour.copy()
    for step, views in enumerate(clip.cameras):
        surface = clip.depth[step] > 0
        correction = (restored[step].astype(np.float32) - clip.colour[step]) * surface[..., None]
        column, row, weight = overlaps(views)
        both = (weight > 0) & surface
        share = (weight / (weight + centrality(views)))[both, None]
        correction[both] += share * (remap(correction, column[both], row[both]) - correction[both])
        result[step] = to_bytes(clip.colour[step] + correction)
    return result


def disagreement(clip: Clip, pictures: Array) -> float:
    """Return the mean difference in levels between two views of one direction, backdrop aside."""
    differences = []
    for views, picture, depth in zip(clip.cameras, pictures, clip.depth, strict=True):
        column, row, weight = overlaps(views)
        both = (weight > 0.02) & (centrality(views) > 0.02) & (depth > 0)
        # The two views' pixels do not coincide, so single pixels would differ even in a true picture.
        soft = cv2.GaussianBlur(picture.astype(np.float32), (0, 0), 1.5)
        differences.append(np.abs(remap(soft, column[both], row[both]) - soft[both]))
    return float(np.concatenate(differences).mean())
