"""A triangle mesh."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import fast_simplification
import numpy as np

from ..geometry.projection import lengths
from ..geometry.tiles import means
from ..types import Array
from .transform import moved, volume_scale

CORNERS = np.array([(0, 0), (0, 1), (1, 0), (1, 1)])  # Row and column.
QUAD_TRIANGLES = np.array([(0, 1, 2), (2, 1, 3)])
_SIMPLIFIER = threading.Lock()  # The library keeps its mesh in global variables.


@dataclass(frozen=True)
class Mesh:
    positions: Array  # (V, 3)
    triangles: Array  # (T, 3), counter-clockwise from the front
    uvs: Array | None = None  # (V, 2), from the picture's top left corner
    shading: Array | None = None  # (V, 3) normals of any length, if the triangles' own will not do

    def face_normals(self) -> Array:
        """Return (T, 3) normals, twice as long as the triangle is large."""
        first, second, third = (self.positions[corner].astype(float) for corner in self.triangles.T)
        return np.cross(second - first, third - first)

    def normals(self) -> Array:
        """Return (V, 3) unit vectors. Any will do for a vertex whose triangles have no area."""
        if self.shading is not None:
            return (self.shading / lengths(self.shading)[:, None]).astype(np.float32)
        sums = means(self.triangles.ravel(), np.repeat(self.face_normals(), 3, axis=0), len(self.positions))
        sums[lengths(sums) < 1e-30] = (0, 1, 0)
        return (sums / lengths(sums)[:, None]).astype(np.float32)

    def moved(self, matrix: Array) -> "Mesh":
        """Its front stays its front in a mirror."""
        triangles = self.triangles if volume_scale(matrix) > 0 else self.triangles[:, ::-1]
        shading = None if self.shading is None else self.shading @ np.linalg.inv(matrix[:3, :3])
        return Mesh(moved(self.positions, matrix), triangles, self.uvs, shading)

    def select(self, which: Array | slice = slice(None)) -> "Mesh":
        """Keep some triangles, and drop the vertices that they do not use."""
        used, triangles = np.unique(self.triangles[which], return_inverse=True)
        uvs, shading = (None if each is None else each[used] for each in (self.uvs, self.shading))
        return Mesh(self.positions[used], triangles.reshape(-1, 3), uvs, shading)

    @staticmethod
    def join(meshes: Sequence["Mesh"]) -> "Mesh":
        """Join meshes. Texture coordinates are kept if all have them."""

        uvs = [mesh.uvs for mesh in meshes if mesh.uvs is not None]
        is_shaded = any(mesh.shading is not None for mesh in meshes)
        starts = np.cumsum([0, *(len(mesh.positions) for mesh in meshes)], dtype=np.int32)
        triangles = (mesh.triangles + start for mesh, start in zip(meshes, starts, strict=False))
        return Mesh(
            np.concatenate([np.empty((0, 3)), *(mesh.positions for mesh in meshes)], dtype=np.float32),
            np.concatenate([np.empty((0, 3), int), *triangles], dtype=np.int32),
            np.concatenate(uvs) if uvs and len(uvs) == len(meshes) else None,
            np.concatenate([mesh.normals() for mesh in meshes]) if is_shaded else None,
        )


def simplify(points: Array, triangles: Array, count: int, **options: Any) -> tuple[Array, Array]:
    """Collapse edges by quadric error, down to a count of triangles."""
    with _SIMPLIFIER:
        points, triangles, *_ = fast_simplification.simplify(points, triangles, target_count=count, **options)
    return points, triangles


def edge_uses(faces: Array) -> tuple[Array, Array]:
    """Number the edge that leads to each corner of (F, K) faces, and count the faces along each edge."""
    ends = np.sort([faces, np.roll(faces, 1, axis=1)], axis=0).astype(np.int64)
    keys = ends[0] * (faces.max(initial=0) + 1) + ends[1]
    _, edges, uses = np.unique(keys, return_inverse=True, return_counts=True)
    return edges.reshape(faces.shape), uses


def grid_triangles(corners: Array) -> Array:
    """Split (Q, 4) vertices in the order of `CORNERS` into (2Q, 3) triangles."""
    return corners[:, QUAD_TRIANGLES].reshape(-1, 3)
