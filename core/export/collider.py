"""What a player stands on and bumps into: one height field, raised where an obstacle stands.

Objects are open, lacy shells that a physics engine would let a player through or trap them in. A height field
has no holes and no back. It is gathered part by part on one lattice, so the parts meet exactly.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..geometry.projection import lengths
from ..geometry.tiles import quad_sides, quads_of
from ..types import Array, Layer, Sheet
from .meshing import CORNERS, Mesh, decimate, grid_triangles

CELL = 0.2  # m. Under a player's radius.
LEVEL = 0.05  # m: the step in which an obstacle's height is kept.
STEP_OVER = 0.3  # m above the ground. Anything lower is walked through, like grass.
HEADROOM = 2.0  # m. Anything higher is walked under.
MIN_AREA = 0.01  # m² of surface over a node. Less is a twig or a stray point.
CLOSING = 3  # Nodes. Far ground is sampled more thinly than the lattice.
TRIANGLES_PER_PART = 12_000

_ROW = 2**24  # A node's key is x * _ROW + y, in cells.


@dataclass(frozen=True)
class Footprint:
    """The little that the collider needs of a part."""

    floor_nodes: Array  # (N,) keys
    floor_heights: Array  # (N,) m
    object_nodes: Array  # (M,) keys, once for each level that holds surface
    object_heights: Array  # (M,) m
    object_areas: Array  # (M,) m²


def footprint(sheets: Sequence[Sheet]) -> Footprint:
    ground = [sheet.positions[sheet.mask] for sheet in sheets if sheet.layer == Layer.GROUND]
    nodes, heights = _floor(np.concatenate(ground)) if ground else (np.empty(0, np.int64), np.empty(0))
    points, areas = [np.empty((0, 3))], [np.empty(0)]
    for sheet in (sheet for sheet in sheets if sheet.layer != Layer.GROUND):
        low = sheet.positions[:-1, :-1, 2] < heights.max(initial=-np.inf) + HEADROOM
        rows, columns = np.nonzero(quads_of(sheet.mask) & low)
        points.append(sheet.positions[rows, columns])
        areas.append(lengths(np.cross(*quad_sides(sheet, rows, columns))))
    x, y, z = np.rint(np.concatenate(points) / (CELL, CELL, LEVEL)).astype(np.int64).T
    _, first, voxels = np.unique((x * _ROW + y) * 2**20 + z, return_index=True, return_inverse=True)
    return Footprint(
        nodes,
        heights,
        x[first] * _ROW + y[first],
        z[first] * LEVEL,
        np.bincount(voxels, np.concatenate(areas)),
    )


def _floor(points: Array) -> tuple[Array, Array]:
    cells = np.rint(points[:, :2] / CELL).astype(np.int64)
    origin = cells.min(axis=0) - CLOSING
    shape = tuple(cells.max(axis=0) - origin + CLOSING + 1)
    flat = np.ravel_multi_index(tuple((cells - origin).T), shape)
    counts, sums = (np.bincount(flat, each, np.prod(shape)).reshape(shape) for each in (None, points[:, 2]))
    region = np.asarray(
        ndimage.binary_fill_holes(ndimage.binary_closing(counts > 0, iterations=CLOSING)), bool
    )
    nearest = ndimage.distance_transform_edt(counts == 0, return_distances=False, return_indices=True)
    heights = (sums / np.maximum(counts, 1))[tuple(np.asarray(nearest))]
    x, y = (np.argwhere(region) + origin).T
    return x * _ROW + y, heights[region]


def collider(footprints: Sequence[Footprint]) -> Mesh | None:
    """None if there is no ground. Where grounds overlap the upper one counts, as it is the one seen."""
    floors = np.concatenate([each.floor_nodes for each in footprints])
    nodes, first, which = np.unique(floors, return_index=True, return_inverse=True)
    if not len(nodes):
        return None
    owners = np.repeat(np.arange(len(footprints)), [len(each.floor_nodes) for each in footprints])[first]
    floor = np.full(len(nodes), -np.inf)
    np.maximum.at(floor, which, np.concatenate([each.floor_heights for each in footprints]))
    heights = _raised(nodes, floor, footprints)

    positions, triangles = [], []
    for owner in np.unique(owners):
        corners, present = _find(nodes, nodes[owners == owner, None] + CORNERS @ (_ROW, 1))
        used, corners = np.unique(corners[present.all(axis=1)], return_inverse=True)
        x, y = np.divmod(nodes[used] + _ROW // 2, _ROW)
        points = np.column_stack([x * CELL, (y - _ROW // 2) * CELL, heights[used]])
        points, faces = decimate(points, grid_triangles(corners.reshape(-1, 4))[:, ::-1], TRIANGLES_PER_PART)
        triangles.append(faces + sum(map(len, positions)))
        positions.append(points)
    return Mesh(np.concatenate(positions), np.concatenate(triangles))


def _raised(nodes: Array, floor: Array, footprints: Sequence[Footprint]) -> Array:
    tops, areas = floor.copy(), np.zeros(len(nodes))
    for each in footprints:
        at, present = _find(nodes, each.object_nodes)
        clearance = each.object_heights - floor[at]
        blocking = present & (clearance > STEP_OVER) & (clearance <= HEADROOM)
        np.maximum.at(tops, at[blocking], each.object_heights[blocking])
        np.add.at(areas, at[blocking], each.object_areas[blocking])
    return np.where(areas >= MIN_AREA, tops, floor)


def _find(nodes: Array, keys: Array) -> tuple[Array, Array]:
    """Where keys are among the sorted nodes, and whether they are."""
    at = np.minimum(np.searchsorted(nodes, keys), len(nodes) - 1)
    return at, nodes[at] == keys
