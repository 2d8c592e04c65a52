"""Find SIFT keypoints of a panorama that can be found again from a few steps away."""

from typing import NamedTuple

import cv2
import numpy as np

from ...geometry import wrapped
from ...geometry.projection import lengths, rotation, unit_vectors
from ...types import Array
from .options import OPTIONS


class Features(NamedTuple):
    """The most useful come first."""

    rays: Array  # (N, 3) float32 unit vectors
    sigma: Array  # (N,) radians by which each may be off: a pixel, or more for a large keypoint.
    descriptors: Array  # (N, 128) uint8


def plan_rays(reach: float, size: int) -> Array:
    """Return (size, size, 3) vectors to level ground one unit below, from above: X rightward, Y upward."""
    steps = reach * ((2 * np.arange(size, dtype=np.float32) + 1) / size - 1)
    return np.dstack([*np.meshgrid(steps, -steps), np.full((size, size), -1, np.float32)])


def _sift(picture: Array, usable: Array, upright: bool = False) -> tuple[Array, Array]:
    """Return the keypoints' (N, 4) column, row, size and response, and their descriptors.

    An `upright` descriptor does not turn with its keypoint, and so tells more of them apart.
    """
    sift = cv2.SIFT.create(0, 3, OPTIONS.contrast, 10, 1.6, cv2.CV_8U, True)
    if upright:
        spots = {
            (k.pt[0], k.pt[1], k.size, 0, k.response, k.octave)
            for k in sift.detect(picture, usable.astype(np.uint8))
        }
        found = [cv2.KeyPoint(*spot) for spot in sorted(spots)]
        found, descriptors = sift.compute(picture, found) if found else ((), ())
    else:
        found, descriptors = sift.detectAndCompute(picture, usable.astype(np.uint8))
    keypoints = np.array([(*one.pt, one.size, one.response) for one in found], np.float32).reshape(-1, 4)
    return keypoints, np.asarray(descriptors if found else (), np.uint8).reshape(-1, 128)


def _in_band(grey: Array, shown: Array) -> tuple[Array, Array, Array]:
    height, width = grey.shape
    top, bottom = (round(height * (0.5 - degrees / 180)) for degrees in (OPTIONS.band, -OPTIONS.band))
    margin = round(OPTIONS.seam * width)
    usable = np.pad(shown[top:bottom], ((0, 0), (margin, margin)))
    keypoints, descriptors = _sift(wrapped.pad(grey[top:bottom], margin), usable)
    turns = 0.5 - (keypoints[:, 0] - margin + 0.5) / width, 0.25 - (keypoints[:, 1] + top + 0.5) / width
    return unit_vectors(*(2 * np.pi * turn for turn in turns)), keypoints[:, 2:], descriptors


def _in_plan(grey: Array, shown: Array) -> tuple[Array, Array, Array]:
    """Seen from above, the ground only slides and turns from one station to the next."""
    size = grey.shape[1] // 3
    rays = plan_rays(OPTIONS.plan_reach, size)
    usable = wrapped.sample(shown, rays) & (lengths(rays[..., :2]) > OPTIONS.underfoot)
    keypoints, descriptors = _sift(wrapped.sample(grey, rays, cv2.INTER_CUBIC), usable)
    x, y = OPTIONS.plan_reach * ((2 * keypoints[:, :2].T + 1) / size - 1)
    found = np.column_stack([x, -y, -np.ones_like(x)])
    return found / lengths(found)[:, None], keypoints[:, 2:], descriptors


def _spread_out(rays: Array, response: Array) -> Array:
    """Order keypoints: the strongest of each cell, then the second strongest of each, and so on."""
    cells = np.unique(np.floor(rays / OPTIONS.cell), axis=0, return_inverse=True)[1].ravel()
    order = np.lexsort((-response, cells))
    rank = np.arange(len(order)) - np.searchsorted(cells[order], cells[order])
    return order[np.lexsort((-response[order], rank))]


def _shown(missing: Array) -> Array:
    return ~wrapped.dilate(missing, OPTIONS.sharp_size) if missing.any() else ~missing


def _best(rays: Array, keypoints: Array, descriptors: Array, width: int) -> Features:
    """`keypoints` are (N, 2) sizes, in pixels of a panorama of this width, and responses."""
    best = _spread_out(rays, keypoints[:, 1])[: OPTIONS.max_features * width // 2048]
    sigma = np.maximum(keypoints[best, 0] / OPTIONS.sharp_size, 1) * np.float32(2 * np.pi / width)
    return Features(rays[best].astype(np.float32), sigma.astype(np.float32), descriptors[best])


def _on_plane(grey: Array, shown: Array, yaw: float, pitch: float) -> tuple[Array, Array, Array]:
    """Describe the panorama as it falls on a wall at this yaw, or with a pitch on the floor."""
    *reach, fineness = OPTIONS.floor_view if pitch else OPTIONS.wall_view
    per_unit = fineness * grey.shape[1] / (2 * np.pi)
    size = [round(2 * side * per_unit) for side in reach]

    def rays_at(columns: Array, rows: Array) -> Array:
        left, up = ((side / 2 - 0.5 - at) / per_unit for side, at in zip(size, (columns, rows), strict=True))
        return (np.stack([np.ones_like(left), left, up], -1) @ rotation(yaw, pitch).T).astype(np.float32)

    fine = rays_at(*np.meshgrid(*(np.arange(2 * side, dtype=np.float32) / 2 - 0.25 for side in size)))
    picture = cv2.resize(wrapped.sample(grey, fine), size, interpolation=cv2.INTER_AREA)
    keypoints, descriptors = _sift(picture, wrapped.sample(shown, fine[::2, ::2]), upright=not pitch)
    rays = rays_at(*keypoints[:, :2].T)
    keypoints[:, 2] /= fineness * lengths(rays)
    return rays / lengths(rays)[:, None], keypoints[:, 2:], descriptors


def find_unwarped(grey: Array, missing: Array) -> list[Features]:
    """Describe a panorama as if it showed a wide floor, and as if it showed walls that face each way.

    Where that is true, a surface looks the same from anywhere but for its size.
    """
    shown, yaws = _shown(missing), np.linspace(0, 360, OPTIONS.walls, endpoint=False)
    walls = zip(*(_on_plane(grey, shown, yaw, 0) for yaw in yaws), strict=True)
    rays, keypoints, descriptors = map(np.concatenate, walls)
    width = grey.shape[1]
    return [_best(*_on_plane(grey, shown, 0, -90), width), _best(rays, keypoints, descriptors, width)]


def find_features(grey: Array, missing: Array) -> Features:
    """Describe a uint8 panorama, away from what its bool mask says that it lacks."""
    shown = _shown(missing)
    band, plan = _in_band(grey, shown), _in_plan(grey, shown)
    # A keypoint that was described twice would fail the ratio test against itself.
    low = -np.sin(np.radians(OPTIONS.plan_from))
    kept = np.concatenate([band[0][:, 2] > low, plan[0][:, 2] <= low])
    rays, keypoints, descriptors = (np.concatenate(both)[kept] for both in zip(band, plan, strict=True))
    return _best(rays, keypoints, descriptors, grey.shape[1])
