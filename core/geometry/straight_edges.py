"""A panorama's straight edges, each as (2, 3) unit vectors to its ends."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Final

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from ..types import Array, Camera
from . import wrapped
from .projection import camera_rays, focal_length, lengths, rotation

VIEW: Final = 90.0  # Degrees across each view in which they are sought.
ROUND: Final = [(yaw, 0) for yaw in (0, 90, 180, 270)]  # The yaw and pitch of such views.
CUBE: Final = [*ROUND, (0, 90), (0, -90)]


@dataclass(frozen=True)
class StraightEdgeOptions:
    """The settings of `straight_edges`."""

    shortest: float = np.radians(2.5)


OPTIONS = StraightEdgeOptions()


def straight_edges(grey: Array, missing: Array, views: Iterable[tuple[int, int]], tall: float = 1.0) -> Array:
    """Find (N, 2, 3) edges, away from what is `missing`. `tall` is each view's height over its width."""
    width = grey.shape[1] * 5 // 16
    height, found = round(width * tall), []
    for yaw, pitch in views:
        view = wrapped.sample(grey, camera_rays(Camera((0, 0, 0), width, height, yaw, pitch, VIEW)))
        ends = cv2.createLineSegmentDetector().detect(view)[0]
        if ends is not None:
            aside = (np.array([width, height]) - 1) / 2 - ends.reshape(-1, 2, 2)
            found.append(np.insert(aside, 0, focal_length(width, VIEW), axis=2) @ rotation(yaw, pitch).T)
    edges = np.concatenate([np.zeros((0, 2, 3)), *found])
    edges /= lengths(edges)[..., None]
    kept = spans(edges) > OPTIONS.shortest
    if missing.any():
        kept &= ~wrapped.sample(wrapped.dilate(missing, 3), edges.sum(axis=1))
    return edges[kept]


def spans(edges: Array) -> Array:
    """Return (N,) chords, which for short edges are radians."""
    return lengths(edges[:, 0] - edges[:, 1])


def longest(edges: Array, count: int) -> Array:
    return edges[np.argsort(-spans(edges), kind="stable")[:count]]


def normals_and_middles(edges: Array) -> tuple[Array, Array]:
    """Return (N, 3) unit vectors: across the plane through each edge and the camera, and toward the edge."""
    normals, middles = np.cross(edges[:, 0], edges[:, 1]), edges.sum(axis=1)
    return normals / (lengths(normals)[:, None] + 1e-12), middles / (lengths(middles)[:, None] + 1e-12)


def levelling(up: Array) -> Array:
    """Return the least (3, 3) rotation that takes `up` to +Z."""
    return Rotation.align_vectors([[0, 0, 1]], [up])[0].as_matrix()


def ups_about(up: Array, reach: float, side: int) -> Array:
    """Return (side², 3) unit vectors on a square grid that goes about `reach` radians each way from `up`."""
    ups = np.dstack([*np.meshgrid(*[np.linspace(-reach, reach, side)] * 2), np.ones((side, side))])
    return (ups / lengths(ups)[..., None]).reshape(-1, 3) @ levelling(up)
