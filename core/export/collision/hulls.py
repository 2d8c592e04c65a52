"""An object's own collider: a few convex hulls round what a player can run into."""

from collections.abc import Callable
from itertools import product

import numpy as np
import shapely
from scipy.spatial import ConvexHull

from ...geometry.lifting import card_side
from ...geometry.projection import lengths
from ...storage.objects.directed import DirectedPart
from ...types import Array, Sheet
from ..triangles import Mesh
from .collider import Collider, Passage

GRAIN = 0.1  # m. Points are thinned to one in such a cube.
HEAD = 2.0  # m above its foot. A crown that spreads higher up is walked under.
HOLLOW = 0.4  # m. A hull that would bridge a gap of this radius is split, so one can pass between trunks.
MOST_SPLITS = 5  # In a row: at most 32 hulls.
SKIN = 0.02  # m round the points, which gives a flat thing a volume.

_WAYS = np.array([way for way in product((-1, 0, 1), repeat=3) if any(way)])
_WAYS = _WAYS / lengths(_WAYS)[:, None]


def add_part(
    collider: Collider, directed: DirectedPart, eye: Array, is_water: Callable[[Array], Array] | None = None
) -> list[list[Mesh]]:
    """Add its land but for the plants, and return each of its objects' hulls."""
    collider.add([sheet for sheet in directed.land if not card_side(sheet)], eye, is_water)
    return [hulls_of(sheet, thing.rest[:3, 3], collider.passage) for thing, sheet in directed.objects]


def hulls_of(sheet: Sheet, foot: Array, passage: Passage) -> list[Mesh]:
    """Wrap an object where it was found, clear of the path there. Each hull has at most 26 vertices."""
    points = sheet.positions[sheet.mask].astype(float)
    cubes = np.rint((points - foot) / GRAIN).astype(np.int64)
    columns = cubes[:, 0] * 2**21 + cubes[:, 1]
    kept = np.isin(columns, columns[points[:, 2] < max(foot[2], points[:, 2].min()) + HEAD])
    points = points[kept][np.unique((columns * 2**21 + cubes[:, 2])[kept], return_index=True)[1]]
    points = points[~passage.holds(points)]
    return _split(points, passage, MOST_SPLITS) if len(points) else []


def _split(points: Array, passage: Passage, splits: int) -> list[Mesh]:
    corners = points[(points @ _WAYS.T).argmax(axis=0)] + SKIN * _WAYS
    hull, plan = ConvexHull(corners), points[:, :2]
    gaps = shapely.MultiPoint(corners[:, :2]).convex_hull.difference(_footprint(plan))
    blocks = (passage.spine @ hull.equations[:, :3].T + hull.equations[:, 3] < 2 * GRAIN).all(axis=1).any()
    if splits and (blocks or not gaps.is_empty):
        centred = (points if blocks else plan) - (points if blocks else plan).mean(axis=0)
        along = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]
        first = along < (along.min() + along.max()) / 2
        if first.any():
            return [mesh for half in (first, ~first) for mesh in _split(points[half], passage, splits - 1)]
    if blocks:
        return []
    mesh = Mesh(corners, hull.simplices)
    inward = np.einsum("ni,ni->n", mesh.face_normals(), hull.equations[:, :3]) < 0
    return [Mesh(corners, np.where(inward[:, None], hull.simplices[:, ::-1], hull.simplices)).select()]


def _footprint(plan: Array) -> shapely.Geometry:
    """Return all that is within about `HOLLOW` of some points."""
    spots = np.unique(np.rint(plan / HOLLOW), axis=0) * HOLLOW
    return shapely.union_all(shapely.box(*(spots - 1.25 * HOLLOW).T, *(spots + 1.25 * HOLLOW).T))
