"""One stop's share of the surface on which the photographs of its site agree.

A truncated signed distance is fused from their depths, and contoured. Where no photograph looks, and where
the user has changed the land, the sheets' own planes take over.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from ...geometry import wrapped
from ...geometry.parallel import in_parallel
from ...geometry.projection import nearest_distance
from ...types import Array
from ..triangles import Mesh, edge_uses
from .octree import Octree
from .options import OPTIONS
from .patches import Patch
from .samples import Samples
from .witnesses import Jury

AT_ONCE = 100_000  # Corners


class Cells:
    """Their size at each point, which is the same for every part."""

    def __init__(self, stations: Array, angle: float) -> None:
        self._stations, self.angle, self.smallest = stations, angle, angle * OPTIONS.nearest

    def at(self, points: Array) -> Array:
        return np.maximum(self.angle * nearest_distance(points, self._stations), self.smallest)

    def are_near(self, points: Array, others: Array, margin: float) -> Array:
        return KDTree(others, 32, balanced_tree=False).query(points, workers=-1)[0] < margin * self.at(points)


def _pieces(faces: Array) -> Array:
    """Give the faces that hang together one number."""
    edges = faces.ravel(), np.roll(faces, 1, axis=1).ravel()
    graph = sparse.coo_array((np.ones(faces.size, bool), edges), (faces.max(initial=0) + 1,) * 2)
    return sparse.csgraph.connected_components(graph, directed=False)[1][faces[:, 0]]


def _heights(points: Array, size: Array, samples: Samples) -> Array:
    """Return the metres above the planes of the nearest samples."""
    away, nearest = samples.nearest(points, OPTIONS.neighbours)
    heights = np.einsum("nki,nki->nk", points[:, None] - samples.positions[nearest], samples.normals[nearest])
    return np.average(heights, 1, np.exp((away[:, :1] ** 2 - away**2) / size[:, None] ** 2))


def _distance(corners: Array, samples: Samples, jury: Jury, cells: Cells) -> tuple[Array, Array]:
    """Return each corner's signed distance, in truncations, and whether it is seen near a surface."""
    size = cells.at(corners)
    reach, (total, counted, on_surface) = OPTIONS.truncation * size, np.zeros((3, len(size)), np.float32)
    for said in jury.heard(corners):
        before = said.before / reach[said.which]
        # A view weighs by the pixels that it has there.
        weight = (size[said.which] / cells.angle / said.distance) ** 2 * np.exp(-2 * said.penalty)
        weight *= said.shape * wrapped.smoothstep(before, *OPTIONS.hidden)
        total[said.which] += weight * np.clip(before, -1, 1)
        counted[said.which] += weight
        on_surface[said.which] += weight * (np.abs(before) < 1) * said.is_inland
    weight = OPTIONS.sheets_weight * np.maximum(1 - counted / OPTIONS.decided, 0)
    left = np.flatnonzero(weight)
    total[left] += weight[left] * np.clip(_heights(corners[left], size[left], samples) / reach[left], -1, 1)
    return total / (counted + weight), on_surface > OPTIONS.sheets_weight


def _supported(quads: Array, gap: Array, is_seen: Array, is_gone: Array) -> Array:
    """Choose the quads that lie on a sheet, that a photograph shows, or that close a hole between those."""
    kept = (gap < OPTIONS.on_sheets) | is_seen & (gap < OPTIONS.bridged) & ~is_gone
    loose = quads[~kept]
    edges, uses = edge_uses(quads)
    ends = ((uses[edges] == 1) & (quads != np.roll(quads, 1, axis=1))).any(axis=1)
    pieces = _pieces(loose)
    kept[~kept] = ~np.isin(pieces, pieces[(ends | is_gone | (gap > OPTIONS.bridged))[~kept]])
    return kept


def near_sky(mesh: Mesh, patch: Patch) -> Array:
    """Mark the triangles that reach the skyline, as their own station sees them."""
    band = wrapped.dilate(patch.sky, OPTIONS.skyline * wrapped.per_degree(patch.sky))
    vectors, ends = patch.in_axes(mesh.positions), mesh.triangles.T
    corners = vectors.take(ends, axis=0)
    is_near = wrapped.sample(band, vectors)[ends] | wrapped.sample(
        band, corners + np.roll(corners, 1, axis=0)
    )
    return is_near.any(axis=0)


def _without_scraps(mesh: Mesh, is_own: Array, patch: Patch, cells: Cells) -> Array:
    """Choose the triangles to keep. A piece stays if another part shares it, or the user put it there."""
    pieces = _pieces(mesh.triangles)
    sizes, in_sky = np.bincount(pieces), np.bincount(pieces, near_sky(mesh, patch))
    is_scrap = sizes * (cells.angle / OPTIONS.cell) ** 2 < np.where(
        2 * in_sky > sizes, OPTIONS.scrap, OPTIONS.crumb
    )
    is_scrap[pieces[~is_own]] = False
    if len(patch.added):
        doubted = np.flatnonzero(is_scrap[pieces])
        is_put = cells.are_near(mesh.positions[mesh.triangles[doubted, 0]], patch.added, OPTIONS.on_sheets)
        is_scrap[pieces[doubted[is_put]]] = False
    return is_own & ~is_scrap[pieces]


def welded(patch: Patch, others: Sequence[Patch], jury: Jury, cells: Cells) -> Mesh:
    """Return the triangles that lie nearest to a patch. The `others` meet them at the same vertices."""
    landmarks = patch.samples.positions[::4]
    near = [o.samples.select(cells.are_near(o.samples.positions, landmarks, OPTIONS.margin)) for o in others]
    samples = Samples.join([patch.samples, *near])
    tree = Octree(samples.positions, cells.at(samples.positions), cells.smallest, patch.station)
    bands = np.array_split(tree.corners, 1 + len(tree.corners) // AT_ONCE)
    found = in_parallel(lambda corners: _distance(corners, samples, jury, cells), bands)
    distance, is_seen = map(np.concatenate, zip(*found, strict=True))
    contour = tree.contour(distance)
    if not len(contour.quads):
        return Mesh.join([])
    middles = contour.positions[contour.quads].mean(axis=1)
    (away, nearest), size = samples.nearest(middles, 2 * OPTIONS.neighbours), cells.at(middles)
    gone = np.concatenate([each.gone for each in (patch, *others)])
    is_gone = KDTree(gone).query(middles)[0] < away[:, 0] if len(gone) else np.zeros(len(middles), bool)
    gap = away[:, 0] / size
    kept = _supported(contour.quads, gap, is_seen[contour.ends].any(axis=1), is_gone)
    # Where patches overlap, the first has it all, or the seam would zigzag.
    claims = away < away[:, :1] + OPTIONS.overlap * size[:, None]
    is_own = np.where(claims, samples.stops[nearest], np.inf).min(axis=1) == patch.stop
    triangles = contour.quads[kept][:, [(0, 1, 2), (0, 2, 3)]].reshape(-1, 3)
    is_whole = (triangles != np.roll(triangles, 1, axis=1)).all(axis=1)
    mesh = Mesh(contour.positions, triangles[is_whole])
    return mesh.select(_without_scraps(mesh, np.repeat(is_own[kept], 2)[is_whole], patch, cells))
