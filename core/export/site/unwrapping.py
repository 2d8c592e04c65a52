"""Decimate a part's surface and lay it out in an atlas, both by how large it looks from its station."""

from dataclasses import dataclass

import numpy as np
import xatlas
from embreex.mesh_construction import TriangleMesh  # pyright: ignore[reportMissingImports]
from embreex.rtcore_scene import EmbreeScene  # pyright: ignore[reportMissingImports]
from scipy.spatial import KDTree

from ...geometry.projection import lengths
from ...types import Array
from ..nearest import nearest_in
from ..triangles import Mesh, edge_uses, simplify
from .options import OPTIONS


def flattened(vectors: Array) -> Array:
    """Draw everything in to about a unit from the station, where a length is an angle."""
    (scale, knee), distance = OPTIONS.flattening, np.maximum(lengths(vectors), 1e-9)[:, None]
    return vectors / distance * scale * np.log1p(distance / knee)


def _unflattened(points: Array) -> Array:
    (scale, knee), radius = OPTIONS.flattening, np.maximum(lengths(points), 1e-9)[:, None]
    return points / radius * knee * np.expm1(radius / scale)


def fewest_triangles(mesh: Mesh) -> int:
    """Estimate how many its borders hold in place. Asked for fewer, the simplifier spoils all the rest."""
    uses = edge_uses(mesh.triangles)[1]
    return int(OPTIONS.held_by_border * np.count_nonzero(uses != 2))


def decimated(mesh: Mesh, station: Array, wanted: int, most: int) -> Mesh:
    """Its borders stay as they are, and so meet the next part's, unless that takes more than `most`."""
    given = flattened(mesh.positions.astype(float) - station)
    points, triangles = given, mesh.triangles
    for count, keeps_borders in ((min(wanted, most), True), (most, False)):
        if len(triangles) > count:
            points, triangles = simplify(points, triangles, count, preserve_border=keeps_borders)
    moved, nearest = KDTree(given).query(points)
    # Along a ray this space is pressed flat, and a quadric may put a vertex far from any surface.
    is_put_back = (moved == 0) | (moved > OPTIONS.cell)
    positions = np.where(is_put_back[:, None], mesh.positions[nearest], _unflattened(points) + station)
    mesh = Mesh(positions.astype(np.float32), triangles)
    return mesh.select(np.sort(np.argsort(-lengths(Mesh(points, triangles).face_normals()))[:most]))


@dataclass(frozen=True)
class Atlas:
    mesh: Mesh
    triangles: Array  # (H, W): which lies on each texel or beside it, or -1.

    def points(self, texels: Array, fineness: int) -> Array:
        """Return (N, fineness², 3) positions in the world, for (N, 2) rows and columns."""
        assert self.mesh.uvs is not None
        corners = self.mesh.triangles[self.triangles[*texels.T]]
        flat, solid = self.mesh.uvs[corners][..., ::-1] * self.triangles.shape, self.mesh.positions[corners]
        within = (np.argwhere(np.ones((fineness, fineness))) + 0.5) / fineness
        wanted = (texels[:, None] + within - flat[:, :1]).astype(np.float32)
        one, other = (flat[:, 1:] - flat[:, :1]).astype(np.float32).transpose(1, 2, 0)
        area = one[0] * other[1] - one[1] * other[0]
        inverse = np.array([(other[1], -one[1]), (-other[0], one[0])]) / np.where(area == 0, np.inf, area)
        # Past its outline a sliver's plane would lead anywhere.
        shares = np.clip(wanted @ inverse.transpose(2, 0, 1), -1, 2)
        return solid[:, :1] + shares @ (solid[:, 1:] - solid[:, :1])


def _rasterised(texels: Array, triangles: Array, shape: tuple[int, int]) -> Array:
    """`texels` are the vertices' columns and rows."""
    scene = EmbreeScene()
    TriangleMesh(scene, np.pad(texels, ((0, 0), (0, 1))).astype(np.float32), triangles.astype(np.int32))
    rows, columns = np.indices(shape, np.float32).reshape(2, -1) + 0.5
    origins = np.column_stack([columns, rows, np.ones_like(rows)])
    found = scene.run(origins, origins * np.array([0, 0, -1], np.float32)).reshape(shape)
    # A small chart may cover no texel's centre.
    middles = tuple(texels[triangles].mean(axis=1).astype(int).clip(0, np.array(shape[::-1]) - 1).T[::-1])
    found[middles] = np.where(found[middles] < 0, np.arange(len(triangles)), found[middles])
    away, nearest = nearest_in(found >= 0)
    return np.where(away <= OPTIONS.gutter, found.take(nearest), -1)


def unwrapped(mesh: Mesh, station: Array, texels_per_radian: float) -> Atlas:
    atlas, points = xatlas.Atlas(), flattened(mesh.positions - station).astype(np.float32)
    # Charting takes more than linear time, so each quarter of a cube's face is charted alone.
    middles = points[mesh.triangles].sum(axis=1)
    quarters = (middles > 0) @ (4, 2, 1) + 8 * np.abs(middles).argmax(axis=1)
    pieces = [np.unique(mesh.triangles[quarters == k], return_inverse=True) for k in np.unique(quarters)]
    for used, triangles in pieces:
        atlas.add_mesh(points[used], triangles.reshape(-1, 3).astype(np.uint32))
    charting, packing = xatlas.ChartOptions(), xatlas.PackOptions()
    packing.texels_per_unit, packing.padding = texels_per_radian, OPTIONS.gutter - 1
    charting.max_iterations = 0  # Growing charts takes half of the time, and saves a tenth of them.
    atlas.generate(charting, packing)
    charted = [atlas[k] for k in range(len(pieces))]
    whole = Mesh.join(
        [Mesh(mesh.positions[used[of]], own) for (used, _), (of, own, _) in zip(pieces, charted, strict=True)]
    )
    uvs, shape = np.concatenate([uvs for _, _, uvs in charted]), (atlas.height, atlas.width)
    return Atlas(
        Mesh(whole.positions, whole.triangles, uvs), _rasterised(uvs * shape[::-1], whole.triangles, shape)
    )
