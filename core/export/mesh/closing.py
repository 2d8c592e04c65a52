"""An object's front as a closed body: with a back, and a rim between the two."""

import numpy as np

from ...geometry.projection import lengths
from ...types import Array
from ..triangles import Mesh, grid_triangles

THINNEST = 0.003  # m. Front and back stay apart when compression rounds them to a millimetre.


def _rim(triangles: Array) -> Array:
    """Return the (E, 2) edges that only one triangle has, in that triangle's direction."""
    edges = np.stack([triangles, np.roll(triangles, -1, axis=1)], axis=-1).reshape(-1, 2).astype(np.int64)
    return edges[~np.isin(edges @ (2**31, 1), edges @ (1, 2**31))]


def closed_count(triangles: Array) -> int:
    """Count the triangles of the body that has this front."""
    return 2 * len(triangles) + 2 * len(_rim(triangles))


def closed(front: Mesh, behind: Array, own_picture: bool) -> Mesh:
    """The back has the front's triangles, (V, 3) `behind` them. Its `own_picture` lies beside the front's."""
    assert front.uvs is not None
    thinnest, count = -THINNEST * front.normals(), len(behind)
    back = front.positions + np.where((lengths(behind) < THINNEST)[:, None], thinnest, behind)
    positions, uvs = [front.positions, back], [front.uvs, front.uvs]
    if own_picture:  # The rim wears the front's, and needs vertices of its own for that.
        half = front.uvs / (2, 1)
        positions, uvs = [*positions, back], [half, half + np.array([0.5, 0]), half]
    edges = _rim(front.triangles)[:, ::-1]
    rim = grid_triangles(np.hstack([edges, edges + count * (1 + own_picture)]))
    triangles = np.vstack([front.triangles, front.triangles[:, ::-1] + count, rim])
    return Mesh(np.vstack(positions, dtype=np.float32), triangles, np.vstack(uvs, dtype=np.float32)).select()
