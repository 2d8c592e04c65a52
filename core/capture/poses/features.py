"""Spots of a panorama that can be found again from a few steps away."""

from typing import NamedTuple

import cv2
import numpy as np

from ...geometry import wrapped
from ...geometry.projection import lengths, unit_vectors
from ...types import Array

BAND = 62.0  # Degrees above and below the horizon. Beyond, a panorama is too stretched.
GROUND = 35.0  # Degrees below the horizon from which the plan of the ground takes over.
PLAN_REACH = 2.0  # Camera heights from the nadir to the middle of the plan's edge.
UNDERFOOT = 0.35  # Camera heights from the nadir. Within lies the rig.
SEAM = 1 / 32  # Of a turn, repeated at each side.
CONTRAST = 0.008  # A fifth of SIFT's usual: plaster and carpet have little.
MOST = 5000  # In a panorama 2048 pixels wide, and in proportion to the width.
CELL = np.radians(12)  # Each cell gives its strongest first, so that one bush cannot take every place.
SHARP = 6.0  # Pixels. A spot larger than this is located less well, in proportion.


class Features(NamedTuple):
    """The most useful come first."""

    rays: Array  # (N, 3) float32 unit vectors
    blur: Array  # (N,) radians: a pixel, or more for a large spot.
    descriptors: Array  # (N, 128) uint8


def plan_rays(reach: float, size: int) -> Array:
    """(size, size, 3) toward level ground one unit below, as seen from above: X rightward, Y upward."""
    steps = reach * ((2 * np.arange(size, dtype=np.float32) + 1) / size - 1)
    return np.dstack([*np.meshgrid(steps, -steps), np.full((size, size), -1, np.float32)])


def _sift(picture: Array, usable: Array) -> tuple[Array, Array]:
    """(N, 4) column, row, size and strength; and their descriptors."""
    sift = cv2.SIFT.create(0, 3, CONTRAST, 10, 1.6, cv2.CV_8U, True)
    spots, descriptors = sift.detectAndCompute(picture, usable.astype(np.uint8))
    found = np.array([(*spot.pt, spot.size, spot.response) for spot in spots], np.float32).reshape(-1, 4)
    return found, np.asarray(descriptors if spots else (), np.uint8).reshape(-1, 128)


def _in_band(grey: Array, shown: Array) -> tuple[Array, Array, Array]:
    height, width = grey.shape
    top, bottom = (round(height * (0.5 - degrees / 180)) for degrees in (BAND, -BAND))
    margin = round(SEAM * width)
    usable = np.pad(shown[top:bottom], ((0, 0), (margin, margin)))
    spots, descriptors = _sift(wrapped.pad(grey[top:bottom], margin), usable)
    turns = 0.5 - (spots[:, 0] - margin + 0.5) / width, 0.25 - (spots[:, 1] + top + 0.5) / width
    return unit_vectors(*(2 * np.pi * turn for turn in turns)), spots[:, 2:], descriptors


def _in_plan(grey: Array, shown: Array) -> tuple[Array, Array, Array]:
    """Seen from above, the ground only slides and turns from one station to the next."""
    size = grey.shape[1] // 3
    rays = plan_rays(PLAN_REACH, size)
    usable = wrapped.sample(shown, rays) & (lengths(rays[..., :2]) > UNDERFOOT)
    spots, descriptors = _sift(wrapped.sample(grey, rays, cv2.INTER_CUBIC), usable)
    x, y = PLAN_REACH * ((2 * spots[:, :2].T + 1) / size - 1)
    found = np.column_stack([x, -y, -np.ones_like(x)])
    return found / lengths(found)[:, None], spots[:, 2:], descriptors


def _spread_out(rays: Array, strength: Array) -> Array:
    """An order: the strongest of each cell, then the second strongest of each, and so on."""
    cells = np.unique(np.floor(rays / CELL), axis=0, return_inverse=True)[1].ravel()
    order = np.lexsort((-strength, cells))
    rank = np.arange(len(order)) - np.searchsorted(cells[order], cells[order])
    return order[np.lexsort((-strength[order], rank))]


def find_features(grey: Array, missing: Array) -> Features:
    """Of a uint8 panorama, away from what its bool mask says that it lacks."""
    width = grey.shape[1]
    shown = ~wrapped.dilate(missing, SHARP) if missing.any() else ~missing
    band, plan = _in_band(grey, shown), _in_plan(grey, shown)
    # No spot may be described twice: each would be the other's rival in matching.
    low = -np.sin(np.radians(GROUND))
    kept = np.concatenate([band[0][:, 2] > low, plan[0][:, 2] <= low])
    rays, spots, descriptors = (np.concatenate(both)[kept] for both in zip(band, plan, strict=True))
    best = _spread_out(rays, spots[:, 1])[: MOST * width // 2048]
    blur = np.maximum(spots[best, 0] / SHARP, 1) * np.float32(2 * np.pi / width)
    return Features(rays[best].astype(np.float32), blur, descriptors[best])
