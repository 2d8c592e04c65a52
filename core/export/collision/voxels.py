"""Surfaces gathered in cubes, and the closed slabs that are wrapped round them.

Sheets are open, lacy and overlap, so a physics engine would let a player through or trap them. The outside of
a set of cubes has no hole, whatever went into it. Its corners are then pulled onto the surface in the cubes.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from ...geometry.projection import lengths
from ...types import Array
from ..triangles import Mesh, grid_triangles, simplify

LEAST_FILL = 0.15  # Of a cube's face: the area in it, under which it holds only a twig or a corner.
# The simplifier takes edges whose squared error is under 1e-9 × (pass + 3) to this power, in 100 passes.
# In cubes, that moves a surface by about a tenth of one, and leaves a post one cube thick standing.
AGGRESSION = 4.3
FACING = 0.5  # A face that is on a slab's front looks along its normal by this much. One of six always does.
FOOTING = 0.25  # m by which a floor is thicker than a cube, so that thinning does not turn it inside out.
FEWEST = 12  # Triangles in a block: those of one cube.

_CUBE = np.array(list(product((0, 1), repeat=3)))


@dataclass(frozen=True)
class Voxels:
    """Pieces of surface. Each is a row: its area, its centre, and its mean normal toward open space."""

    rows: Array  # (N, 7)

    @classmethod
    def of(cls, areas: Array, centres: Array, normals: Array) -> "Voxels":
        return cls(np.column_stack([areas, centres, normals]).astype(np.float32))

    @classmethod
    def join(cls, pieces: "list[Voxels]") -> "Voxels":
        return cls(np.vstack([np.empty((0, 7), np.float32), *(each.rows for each in pieces)]))

    @property
    def areas(self) -> Array:
        return self.rows[:, 0]

    @property
    def centres(self) -> Array:
        return self.rows[:, 1:4]

    @property
    def normals(self) -> Array:
        return self.rows[:, 4:]

    def select(self, which: Array) -> "Voxels":
        return Voxels(self.rows.compress(which, axis=0))

    def cubes(self, side: float) -> Array:
        """Return (N, 3) whole numbers. Level ground at height 0 lies in the middle of its cubes."""
        return np.rint(self.centres.astype(float) / side).astype(np.int64)

    def gathered(self, side: float) -> "Voxels":
        """Merge those in each cube, in the order of the cubes' keys."""
        return self._merged(np.unique(_keys(self.cubes(side)), return_inverse=True)[1])

    def solid(self, side: float) -> "Voxels":
        """Gather them, and drop the cubes that hold next to nothing."""
        gathered = self.gathered(side)
        return gathered.select(gathered.areas >= LEAST_FILL * side**2)

    def _merged(self, groups: Array) -> "Voxels":
        areas = np.bincount(groups, self.areas)
        means = [np.bincount(groups, self.areas * column.astype(float)) / areas for column in self.rows.T[1:]]
        return Voxels(np.column_stack([areas, *means]).astype(np.float32))

    def slabs(self, side: float, low: Array, high: Array, lift: float) -> Mesh:
        """Wrap the cubes from `low` up to `high` in plan. With their neighbours given, blocks meet.

        Their fronts lie `lift` metres before the surface, and their backs a cube or more behind.
        """
        cubes = self.cubes(side)
        keys, own = _keys(cubes), ((cubes[:, :2] >= low) & (cubes[:, :2] < high)).all(axis=1)
        if not own.any():
            return Mesh.join([])
        corner_keys, first, owners = np.unique(
            _keys(cubes[:, None] + _CUBE), return_index=True, return_inverse=True
        )
        corners = (cubes[first // 8] + _CUBE[first % 8] - 0.5) * side
        around = Voxels(np.repeat(self.rows, 8, axis=0))._merged(owners.ravel())
        normals = around.normals / np.maximum(lengths(around.normals), 0.3)[:, None]
        quads, is_back = [], np.ones(len(corners), bool)
        for axis, way in product(range(3), (0, 1)):
            outward = (2 * way - 1) * np.eye(3, dtype=int)[axis]
            bare = ~np.isin(_keys(cubes + outward), keys)
            face = np.roll([(way, 0, 0), (way, way, 1 - way), (way, 1 - way, way), (way, 1, 1)], axis, axis=1)
            faces = np.searchsorted(corner_keys, _keys(cubes[bare, None] + face))
            # Where cubes touch only along an edge, a corner is on both sides. Behind, it would be a pit.
            is_back[faces[normals[faces] @ outward > FACING]] = False
            quads.append(faces[own[bare]])
        before = np.einsum("ni,ni->n", corners - around.centres, normals)
        corners -= normals * (before + side * is_back - lift)[:, None]
        corners[:, 2] -= FOOTING * is_back * np.maximum(normals[:, 2], 0)
        return simplified(Mesh(corners, grid_triangles(np.vstack(quads))).select(), side)


def _keys(cubes: Array) -> Array:
    """Pack cubes into integers, which is good for a million cubes each way."""
    return (cubes[..., 0] * 2**21 + cubes[..., 1]) * 2**21 + cubes[..., 2]


def simplified(mesh: Mesh, side: float, count: int = FEWEST, aggression: float = AGGRESSION) -> Mesh:
    """Simplify by quadric error. Vertices on the border stay, so blocks that met still meet."""
    if len(mesh.triangles) <= count:
        return mesh
    origin = mesh.positions[0].astype(float)
    scaled = (mesh.positions - origin) / side
    points, triangles = simplify(scaled, mesh.triangles, count, agg=aggression, preserve_border=True)
    return Mesh((points * side + origin).astype(np.float32), triangles)
