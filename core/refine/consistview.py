"""ConsistView (WonderFree, section 3.3): a fan of views at each step, joined side by side in one picture."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np

from ..geometry.colour import to_bytes
from ..geometry.projection import camera_rays, focal_length, lengths, rotation
from ..geometry.wrapped import remap
from ..types import Array, Camera, Clip
from .trajectories import STEPS, Pose

EACH_SIDE = 2  # n
YAW_STEP = 72.0  # Δθ, in degrees: five views close the circle.
FOV = 90.0
SIDE_SHARE = 3 / 16  # Of the panorama's width. A view's pixel is then about as large as the refined points.
FAR = 1e4  # m at which the backdrop is taken to lie.

Fan = Sequence[Camera]


def fan(pose: Pose, panorama_width: int) -> tuple[Camera, ...]:
    """Equations 3 and 4, clockwise."""
    side = round(SIDE_SHARE * panorama_width)
    return tuple(
        Camera(pose.position, side, side, pose.yaw - (k - EACH_SIDE) * YAW_STEP, pose.pitch, FOV)
        for k in range(2 * EACH_SIDE + 1)
    )


def fan_rays(views: Fan) -> Array:
    """(S, K·S, 3) unit vectors."""
    return _rays(tuple(views))


@lru_cache(STEPS)
def _rays(views: tuple[Camera, ...]) -> Array:
    rays = np.hstack([camera_rays(camera) for camera in views])
    rays.flags.writeable = False
    return rays


def surface_points(views: Fan, depth: Array) -> Array:
    """(S, K·S, 3) world positions of one step's pixels."""
    return np.array(views[0].position, np.float32) + fan_rays(views) * depth[..., None]


def locate(vectors: Array, views: Fan, avoid: Array | None = None) -> tuple[Array, Array, Array]:
    """Column and row in the joined picture of (..., 3) vectors from the eye, in the view that faces them.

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
    scale = focal_length(side, FOV) / np.maximum(ahead, 1e-6)
    across, down = (np.clip(offset * -scale, (1 - side) / 2, (side - 1) / 2) for offset in (left, up))
    inside = (1 - np.abs(across) / ((side - 1) / 2)) * (1 - np.abs(down) / ((side - 1) / 2)) * (ahead > 0)
    if avoid is not None:
        inside *= best[..., 0] != avoid
    return across + (side - 1) / 2 + (side * best[..., 0]).astype(np.float32), down + (side - 1) / 2, inside


def own_view(views: Fan, stride: int = 1) -> Array:
    """The view of every `stride`-th column of the joined picture."""
    return np.arange(stride // 2, len(views) * views[0].width, stride) // views[0].width


def stretches(clip: Clip, stride: int) -> Array:
    """(T, S / stride, K·S / stride, 2): log₂ of how much a photograph is drawn out, most and least."""
    found, per_radian = [], np.float32(clip.side / SIDE_SHARE / (2 * np.pi))
    for views, depth in zip(clip.cameras, clip.depth, strict=True):
        rays = fan_rays(views)[stride // 2 :: stride, stride // 2 :: stride]
        inverse = cv2.resize(
            1 / np.where(depth > 0, depth, FAR), rays.shape[1::-1], interpolation=cv2.INTER_AREA
        )
        sights = rays / inverse[..., None] + (np.array(views[0].position, np.float32) - clip.station)
        sights *= (per_radian / stride / np.maximum(lengths(sights), 1e-6))[..., None]
        down, across = np.gradient(sights.reshape(len(sights), len(views), -1, 3), axis=(0, 2))
        a, b, c = (
            np.einsum("...i,...i->...", *pair) for pair in ((down, down), (down, across), (across, across))
        )
        squares = (a + c)[..., None] / 2 + np.hypot((a - c) / 2, b)[..., None] * np.array([-1, 1], np.float32)
        found.append(-np.log2(np.clip(squares, 2.0**-8, 2.0**4)).reshape(len(sights), -1, 2) / 2)
    return np.stack(found)


def centrality(views: Fan) -> Array:
    """(S, K·S): 1 in the middle of each view, and nearly 0 at its border."""
    tent = 1 - np.abs(np.linspace(-1, 1, views[0].width + 2, dtype=np.float32)[1:-1])
    return tent[:, None] * np.tile(tent, len(views))


@lru_cache(8)
def _overlaps(views: tuple[Camera, ...]) -> tuple[Array, Array, Array]:
    return locate(fan_rays(views), views, own_view(views))


def overlaps(views: Fan) -> tuple[Array, Array, Array]:
    """`locate`, for each pixel of the joined picture, in the neighbouring view."""
    return _overlaps(
        tuple(
            replace(camera, position=(0, 0, 0), yaw=round(camera.yaw - views[0].yaw, 3)) for camera in views
        )
    )


def links(clip: Clip, stride: int) -> Array:
    """(3, T, S / stride, K·S / stride, 3): `locate` in the next view, the step before and the step after."""
    cells = (slice(stride // 2, None, stride),) * 2
    found = np.zeros((3, *clip.depth[:, *cells].shape, 3), np.float32)
    for step, views in enumerate(clip.cameras):
        depth = clip.depth[step][cells]
        vectors = fan_rays(views)[cells] * np.where(depth > 0, depth, FAR)[..., None]
        found[0, step] = np.stack(locate(vectors, views, own_view(views, stride)), axis=-1)
        for link, other in ((1, step - 1), (2, step + 1)):
            if 0 <= other < len(clip.cameras):
                moved = np.subtract(views[0].position, clip.cameras[other][0].position, dtype=np.float32)
                found[link, step] = np.stack(locate(vectors + moved, clip.cameras[other]), axis=-1)
    return found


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
    """The mean difference in levels between two views of one direction, backdrop aside."""
    differences = []
    for views, picture, depth in zip(clip.cameras, pictures, clip.depth, strict=True):
        column, row, weight = overlaps(views)
        both = (weight > 0.02) & (centrality(views) > 0.02) & (depth > 0)
        # The two views' pixels do not coincide, so single pixels would differ even in a true picture.
        soft = cv2.GaussianBlur(picture.astype(np.float32), (0, 0), 1.5)
        differences.append(np.abs(remap(soft, column[both], row[both]) - soft[both]))
    return float(np.concatenate(differences).mean())
