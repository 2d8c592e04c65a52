"""A sheet as few triangles, which keep the sheet's own grid as their texture.

The largest patch of each tile becomes a quad, and neighbouring quads share the corners that meet in space,
so the mesh is cut at depth edges and nowhere else. The texture's alpha draws outlines finer than a tile.
The inside is then decimated in the plane of the texture, so no triangle folds or loses its place in it.
"""

import math
from dataclasses import dataclass
from typing import Any

import fast_simplification
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ..geometry.projection import lengths
from ..geometry.tiles import means, quad_sides, quads_of, tile
from ..types import Array, Layer, Sheet

SURPLUS = 4  # Times the budget that decimation may start from. More costs time and gains little.
OUTLINE_COST = 2  # Triangles for each edge of the outline, which decimation leaves alone.
WELD = 1.5  # Tile widths between two corners that are the same place; farther is a depth edge.
# Per cell. The texture is spread evenly over a triangle, and the grid is not, so on a flat surface a large
# triangle would let it slide. This much curvature is added to every surface: a cell of error in 16 cells.
SLIDE_CURVATURE = 0.03
FLATTENING = 1e-3  # Of relief during decimation, so that its test for flipped triangles holds in the texture.
CELL_UNITS = 100  # The decimator's thresholds are absolute; they rise smoothly through errors of this size.
NUDGE = 1e-5  # Tiles by which a vertex lies inside a tile of its own: at a cut, two have the same grid place.

CORNERS = np.array([(0, 0), (0, 1), (1, 0), (1, 1)])  # Row and column.
QUAD_TRIANGLES = np.array([(0, 1, 2), (2, 1, 3)])


@dataclass(frozen=True)
class Mesh:
    positions: Array  # (V, 3)
    triangles: Array  # (T, 3), counter-clockwise from the front
    uvs: Array | None = None  # (V, 2), from the picture's top left corner

    def face_normals(self) -> Array:
        """(T, 3), twice as long as the triangle is large."""
        first, second, third = (self.positions[corner] for corner in self.triangles.T)
        return np.cross(second - first, third - first)

    def normals(self) -> Array:
        """(V, 3) unit vectors; any will do for a vertex whose triangles have no area."""
        sums = means(self.triangles.ravel(), np.repeat(self.face_normals(), 3, axis=0), len(self.positions))
        sums[lengths(sums) < 1e-30] = (0, 1, 0)
        return (sums / lengths(sums)[:, None]).astype(np.float32)


@dataclass(frozen=True)
class _Quads:
    """One quad for each tile that holds surface."""

    index: Array  # (R, C): each tile's quad, or -1.
    corners: Array  # (Q, 4) vertices, in the order of `CORNERS`.
    values: Array  # (V, 5): position, then row and column in the sheet.
    lattice: Array  # (V, 2): row and column in tiles.
    cell_sizes: Array  # (Q,) metres
    outline: int  # Edges.


def grid_triangles(corners: Array) -> Array:
    """(Q, 4) vertices in the order of `CORNERS` to (2Q, 3)."""
    return corners[:, QUAD_TRIANGLES].reshape(-1, 3)


def decimate(points: Array, triangles: Array, budget: int) -> tuple[Array, Array]:
    """By quadric error. Vertices on the border stay, so meshes that met still meet."""
    if len(triangles) <= budget:
        return points, triangles
    result: Any = fast_simplification.simplify(points, triangles, target_count=budget, preserve_border=True)
    return result


def sheet_mesh(sheet: Sheet, eye: Array, budget: int) -> Mesh:
    """At most `budget` triangles, which face `eye`, where the sheet was seen from. It must have a quad."""
    surface = quads_of(sheet.mask)
    stride = math.ceil(math.sqrt(2 * surface.sum() / (SURPLUS * budget)))
    while True:
        quads = _coarsened(sheet, surface, stride)
        if min(OUTLINE_COST * quads.outline, 2 * len(quads.corners)) <= budget:
            values, triangles = _decimated(quads, sheet.layer, eye, stride, budget)
            if len(triangles) <= budget:
                break
        stride = math.ceil(stride * 1.2)
    uvs = (values[:, [4, 3]] + 0.5) / sheet.mask.shape[::-1]
    mesh = Mesh(values[:, :3], triangles, uvs.astype(np.float32))
    toward = np.einsum("ij,ij->i", mesh.face_normals(), eye - mesh.positions[triangles[:, 0]])
    return mesh if np.sign(toward).sum() >= 0 else Mesh(mesh.positions, triangles[:, ::-1], mesh.uvs)


def _coarsened(sheet: Sheet, surface: Array, stride: int) -> _Quads:
    tiling = tile(surface, stride)
    lines = (tiling.row_lines, tiling.column_lines)
    rows, columns = np.nonzero(surface)
    patches = tiling.patches[rows, columns]

    tile_of = np.empty(tiling.count, int)
    tile_of[patches] = rows // stride * (len(lines[1]) - 1) + columns // stride
    by_size = np.argsort(-np.bincount(patches), kind="stable")
    tiles, first = np.unique(tile_of[by_size], return_index=True)
    quad_of = np.full(tiling.count, -1)
    quad_of[by_size[first]] = np.arange(len(tiles))
    index = np.full((len(lines[0]) - 1, len(lines[1]) - 1), -1)
    index.flat[tiles] = np.arange(len(tiles))

    kept = quad_of[patches] >= 0
    lattice = np.argwhere(index >= 0)[:, None] + CORNERS
    wanted = np.stack([lines[axis][lattice[..., axis]] for axis in (0, 1)], axis=-1)
    values, reach, cell_sizes = _corner_values(
        sheet, rows[kept], columns[kept], quad_of[patches[kept]], wanted
    )

    vertices, joined = _welded(index, values[..., :3], WELD * stride * cell_sizes)
    by_reach = np.argsort(reach.ravel(), kind="stable")
    best = by_reach[np.unique(vertices[by_reach], return_index=True)[1]]
    nudged = (lattice + NUDGE * (1 - 2 * CORNERS)).reshape(-1, 2)
    outline = 4 * len(tiles) - 2 * joined
    return _Quads(
        index, vertices.reshape(-1, 4), values.reshape(-1, 5)[best], nudged[best], cell_sizes, outline
    )


def _corner_values(
    sheet: Sheet, rows: Array, columns: Array, owners: Array, wanted: Array
) -> tuple[Array, Array, Array]:
    """From the cells of each quad, its (Q, 4, 5) corners, how far each is from a cell, and the cells' size.

    A patch is continued to its tile's corners. The ground is opaque, so its corners stop at the mask instead.
    """
    count = len(wanted)
    found = np.empty_like(wanted)
    for corner, (down, across) in enumerate(CORNERS):
        target = wanted[:, corner]
        distances = (rows + down - target[owners, 0]) ** 2 + (columns + across - target[owners, 1]) ** 2
        ranks = np.full(count, np.iinfo(np.int64).max)
        np.minimum.at(ranks, owners, distances * len(rows) + np.arange(len(rows)))
        found[:, corner] = np.column_stack(
            [rows[ranks % len(rows)] + down, columns[ranks % len(rows)] + across]
        )
    sides = np.stack([means(owners, side, count) for side in quad_sides(sheet, rows, columns)], axis=1)
    places = found if sheet.layer == Layer.GROUND else wanted
    positions = sheet.positions[found[..., 0], found[..., 1]] + (places - found) @ sides
    # On a slanting object the longer side runs into depth. The ground has no depth edges to protect.
    cell_sizes = lengths(sides).max(axis=1) if sheet.layer == Layer.GROUND else lengths(sides).min(axis=1)
    return np.concatenate([positions, places], axis=-1), lengths(wanted - found), cell_sizes


def _welded(index: Array, positions: Array, tolerances: Array) -> tuple[Array, int]:
    """The vertex of each of the (4Q,) corners, and the number of sides that two quads share."""
    links, joined = [], 0
    for before, after, pairs in (
        (index[:, :-1], index[:, 1:], ((1, 0), (3, 2))),
        (index[:-1], index[1:], ((2, 0), (3, 1))),
    ):
        both = (before >= 0) & (after >= 0)
        one, other = before[both], after[both]
        limit = np.minimum(tolerances[one], tolerances[other])
        close = [lengths(positions[one, own] - positions[other, theirs]) <= limit for own, theirs in pairs]
        joined += int(np.sum(close[0] & close[1]))
        links += [
            (4 * one[near] + own, 4 * other[near] + theirs)
            for near, (own, theirs) in zip(close, pairs, strict=True)
        ]
    ends = np.concatenate(links, axis=1)
    graph = coo_array((np.ones(ends.shape[1], bool), tuple(ends)), shape=(4 * len(positions),) * 2)
    return connected_components(graph, directed=False)[1], joined


def _decimated(quads: _Quads, layer: Layer, eye: Array, stride: int, budget: int) -> tuple[Array, Array]:
    """The (V, 5) values of the vertices that remain, and their triangles."""
    if layer == Layer.GROUND:
        relief = quads.values[:, 2] / max(float(np.median(quads.cell_sizes)), 1e-6)
    else:
        depths = np.maximum(lengths(quads.values[:, :3] - eye), 1e-3)
        relief = np.log(depths) / max(float(np.median(quads.cell_sizes / depths[quads.corners[:, 0]])), 1e-6)
    cells = quads.lattice * stride
    bowl = SLIDE_CURVATURE / 2 * np.sum((cells - cells.mean(axis=0)) ** 2, axis=1)
    points = np.column_stack([cells, FLATTENING * (relief + bowl)]) * CELL_UNITS
    points, triangles = decimate(points, grid_triangles(quads.corners), budget)

    lattice = points[:, :2] / (stride * CELL_UNITS)
    tiles = lattice.astype(int)
    weights = np.where(CORNERS, (lattice - tiles)[:, None], 1 - (lattice - tiles)[:, None]).prod(axis=-1)
    corners = quads.values[quads.corners[quads.index[tiles[:, 0], tiles[:, 1]]]]
    return np.einsum("vk,vkj->vj", weights, corners), triangles
