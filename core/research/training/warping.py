"""A real panorama and its damaged twin: warped to a station a few metres off, and back, by its own depth."""

from collections.abc import Sequence

import cv2
import numpy as np

from ...geometry import wrapped
from ...geometry.colour import to_bytes
from ...geometry.noise import noise
from ...geometry.patch_fill import fill_with_patches
from ...geometry.projection import lengths, panorama_rays, pixel_indices
from ...panorama.depth import SKY_DEPTH
from ...refine.anchor import Anchor
from ...refine.consistview import fan, fan_rays, surface_points
from ...refine.options import OPTIONS
from ...refine.trajectories import Pose
from ...types import Array, Clip, View

APART = (1.0, 4.0)  # m
ELBOW_ROOM = 0.7  # Of the way to the nearest thing in that direction.
FILLED = 0.6  # The share of the pairs in which what the station does not see is filled, as a background is.


def _occlusions(shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """Draw blobs, upright strips and cracks."""
    pixels = np.moveaxis(np.indices(shape, np.float32), 0, -1)
    upright = pixels * (rng.uniform(0.15, 1), 1)
    field = noise(upright, rng.uniform(10, 40), rng) + 0.25 * noise(pixels, 5, rng)
    cracks = (np.abs(noise(upright, 60, rng)) < 0.04) & (noise(pixels, 50, rng) > 0.5)
    return (field > rng.uniform(0.9, 2.2)) | cracks


def _station(depth: Array, rng: np.random.Generator) -> Array:
    """Take the farther of two tries, since little is damaged near by."""
    angles = rng.uniform(0, 2 * np.pi, 2)
    ways = np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=1).astype(np.float32)
    room = ELBOW_ROOM * wrapped.sample(wrapped.least_nearby(depth, depth.shape[1] // 64), ways)
    apart = np.minimum(rng.uniform(*APART, 2), room)
    return (apart.max() * ways[apart.argmax()]).astype(np.float32)


def _away(panorama: Array, depth: Array, station: Array, width: int) -> View:
    """Return the view from the `station`, in which each pixel is the mean of the nearest surface."""
    vectors = (panorama_rays(depth.shape[1]) * depth[..., None] - station).reshape(-1, 3)
    pixel, distance, size = pixel_indices(vectors, width), lengths(vectors), width * width // 2
    nearest = np.full(size, np.inf, np.float32)
    np.minimum.at(nearest, pixel, distance)
    front = distance < (1 + 2 * OPTIONS.tolerance) * nearest[pixel]
    counts = np.bincount(pixel[front], None, size)
    sums = [np.bincount(pixel[front], plane[front], size) for plane in panorama.reshape(-1, 3).T]
    means = np.stack([*(sums / np.maximum(counts, 1)), 1 / nearest], axis=1).reshape(-1, width, 4)
    filled = wrapped.spread(means, counts.reshape(-1, width) > 0)
    return View(to_bytes(filled[..., :3]), 1 / filled[..., 3], filled[..., 3] > 2 / SKY_DEPTH)


def warped_pair(
    panorama: Array, depth: Array, poses: Sequence[Pose], rng: np.random.Generator
) -> tuple[Clip, Array]:
    """The `poses` are at the origin. The panorama and its depth are twice as wide as the clip's world."""
    width, station = panorama.shape[1] // 2, _station(depth, rng)
    view, smooth = _away(panorama, depth, station, width), to_bytes(wrapped.blur(panorama, 0.9))
    anchor = Anchor(station, view)
    hidden = ~anchor.sees(panorama_rays(width) * wrapped.resize(depth, width)[..., None])
    hidden, background = wrapped.dilate(wrapped.erode(hidden, 1), 1), None
    if rng.random() < FILLED:
        background = fill_with_patches(wrapped.resize(panorama, width), hidden, int(rng.integers(2**31)))
    cameras, steps = tuple(fan(pose, width) for pose in poses), []
    for views in cameras:
        rays = fan_rays(views)
        distance, clean = wrapped.sample(depth, rays, cv2.INTER_NEAREST), wrapped.sample(smooth, rays)
        points, land = surface_points(views, distance), distance < SKY_DEPTH
        unseen = wrapped.sample(hidden, rays) & land
        # A render shows the nearest ball, not a mean of them.
        jitter = rng.normal(0, 2.5 / width, points.shape).astype(np.float32) * distance[..., None]
        degraded = np.where(land[..., None], wrapped.sample(view.colour, points + jitter - station), clean)
        hole = (unseen | land & _occlusions(land.shape, rng)) & (background is None)
        if background is not None:
            degraded[unseen] = wrapped.sample(background, rays[unseen])
        steps.append((clean, degraded * ~hole[..., None], distance * land, hole))
    clean, *planes = (np.stack(each) for each in zip(*steps, strict=True))
    return Clip(cameras, *planes), clean
