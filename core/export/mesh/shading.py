"""Normals from a sheet itself, so that light shows no facets however few the triangles are."""

from dataclasses import replace

import numpy as np

from ...geometry.projection import lengths
from ...geometry.tiles import corners_of, quads_of
from ...types import Array
from ..nearest import nearest_in
from ..triangles import Mesh

REACH = 2  # Cells to each side of a vertex whose quads count.


def shaded(mesh: Mesh, positions: Array, mask: Array) -> Mesh:
    """The mesh's UVs lie on that grid. A vertex past the mask takes the nearest normal within it."""
    assert mesh.uvs is not None
    quads, coarse = quads_of(mask), mesh.normals()
    nearest = nearest_in(corners_of(quads))[1][*(mesh.uvs[:, ::-1] * mask.shape).astype(int).T]
    cells = np.column_stack(np.divmod(nearest, mask.shape[1]))
    cells = cells[:, None] + np.mgrid[-REACH:REACH, -REACH:REACH].reshape(2, -1).T
    rows, columns = np.moveaxis(np.clip(cells, 0, np.array(quads.shape) - 1), -1, 0)
    falling = positions[rows + 1, columns + 1] - positions[rows, columns]
    rising = positions[rows, columns + 1] - positions[rows + 1, columns]
    sums = np.einsum("nk,nki->ni", quads[rows, columns], np.cross(falling, rising), dtype=float)
    sizes = lengths(sums)[:, None]
    fine = sums / np.maximum(sizes, 1e-30)
    return replace(mesh, shading=np.where(sizes > 0, fine * np.copysign(1, np.sum(fine * coarse)), coarse))
