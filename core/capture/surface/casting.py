"""Meet one station's surface with the rays of another."""

import numpy as np
from embreex.mesh_construction import TriangleMesh  # pyright: ignore[reportMissingImports]
from embreex.rtcore_scene import EmbreeScene  # pyright: ignore[reportMissingImports]

from ...geometry import lifting
from ...geometry.projection import panorama_rays
from ...types import Array


def _triangles(depth: Array) -> Array:
    """Join a panorama's pixels, all round, but not across its depth edges."""
    own = np.arange(depth.size, dtype=np.int32).reshape(depth.shape)
    right = np.roll(own, -1, axis=1)
    corners = np.stack([own[:-1], right[:-1], own[1:], own[1:], right[:-1], right[1:]], -1).reshape(-1, 3)
    inverse = 1 / depth.ravel()[corners.T]
    slope = 2 * np.pi / depth.shape[1] / lifting.OPTIONS.nearest_plane
    return corners[np.ptp(inverse, axis=0) < lifting.OPTIONS.step * inverse.max(axis=0) + slope]


def first_hits(position: Array, depth: Array, rays: Array) -> Array:
    """Return the metres at which unit `rays` from the origin meet the `depth` of a station, or else 0."""
    scene, points = EmbreeScene(), position + panorama_rays(depth.shape[1]) * depth[..., None]
    TriangleMesh(scene, points.reshape(-1, 3).astype(np.float32), _triangles(depth))
    directions = np.ascontiguousarray(rays.reshape(-1, 3), np.float32)
    metres = scene.run(np.zeros_like(directions), directions, query="DISTANCE")
    return np.where(metres < 1e6, metres, 0).reshape(rays.shape[:-1]).astype(np.float32)
