"""What a player stands on and bumps into: one height field, raised where an obstacle stands.

Objects are open, lacy shells that a physics engine would let a player through or trap them in. A height field
has no holes and no back. It is gathered part by part on one lattice, so the parts meet exactly.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import fast_simplification
import numpy as np
from scipy import ndimage

from ...geometry.projection import lengths
from ...geometry.tiles import quad_sides, quads_of
from ...types import Array, Layer, Sheet
from ..mesh.meshing import CORNERS, Mesh, grid_triangles

CELL = 0.2  # m. Under a player's radius.
LEVEL = 0.05  # m: the step in which an obstacle's height is kept.
STEP_OVER = 0.3  # m above the ground. Anything lower is walked through, like grass.
ABOVE_THE_EYE = 0.3  # m. Anything higher is walked under, as a ceiling is.
REACH = 20.0  # m from where a part was seen. Farther land is scenery.
STEEPEST = 0.3  # The upward share of the normal of land that still counts as floor.
MAX_SPLIT = 32  # Samples along a quad's side.
MIN_AREA = 0.01  # m² of surface over a node. Less is a twig or a stray point.
MARGIN = 2  # Nodes by which the floor goes on past its edge, under the walls that stand there.
SUNK = 0.005  # m. A ray that passes the unseen collider would skip ground in the very same plane.
TRIANGLES_PER_PART = 12_000

_ROW = 2**24  # A node's key is x * _ROW + y, in cells.


@dataclass(frozen=True)
class Footprint:
    """The little that the collider needs of a part."""

    floor_nodes: Array  # (N,) keys
    floor_heights: Array  # (N,) m
    floor_ranks: Array  # (N,) 2 for ground, 1 for other land, 0 for a guess beside them
    object_nodes: Array  # (M,) keys, once for each level that holds surface
    object_heights: Array  # (M,) m
    object_areas: Array  # (M,) m²


def footprint(sheets: Sequence[Sheet], eye: Array) -> Footprint:
    ground, land, points = ([np.empty((0, 3))] for _ in range(3))
    areas = [np.empty(0)]
    for sheet in sheets:
        places, normals = _samples(sheet, eye)
        if sheet.layer == Layer.GROUND:
            ground.append(places)
            continue
        points.append(places)
        areas.append(lengths(normals))
        if sheet.name == "land":
            upward = normals[:, 2] * np.sign(np.einsum("ni,ni->n", normals, eye - places))
            land.append(places[upward > STEEPEST * areas[-1]])
    x, y, z = np.rint(np.concatenate(points) / (CELL, CELL, LEVEL)).astype(np.int64).T
    _, first, voxels = np.unique((x * _ROW + y) * 2**20 + z, return_index=True, return_inverse=True)
    return Footprint(
        *_floor(np.concatenate(ground), np.concatenate(land), eye),
        x[first] * _ROW + y[first],
        z[first] * LEVEL,
        np.bincount(voxels, np.concatenate(areas)),
    )


def _samples(sheet: Sheet, eye: Array) -> tuple[Array, Array]:
    """Places within reach, closer together than the nodes, and normals as long as each place's area."""
    near = lengths(sheet.positions[..., :2] - eye[:2].astype(np.float32)) < REACH
    rows, columns = np.nonzero(quads_of(sheet.mask & near))
    down, across = quad_sides(sheet, rows, columns)
    tall, wide = (
        np.clip(np.ceil(2 * lengths(side) / CELL), 1, MAX_SPLIT).astype(int) for side in (down, across)
    )
    counts = tall * wide
    quad = np.repeat(np.arange(len(counts)), counts)
    row, column = np.divmod(np.arange(len(quad)) - (np.cumsum(counts) - counts)[quad], wide[quad])
    v, u = (
        ((index + 0.5) / size[quad]).astype(np.float32)[:, None]
        for index, size in ((row, tall), (column, wide))
    )
    first = sheet.positions[rows, columns]
    twist = sheet.positions[rows + 1, columns + 1] - first - down - across
    places = first[quad] + v * down[quad] + u * across[quad] + u * v * twist[quad]
    return places, (np.cross(down, across) / counts[:, None].astype(np.float32))[quad]


def _floor(ground: Array, land: Array, eye: Array) -> tuple[Array, Array, Array]:
    """Nodes, heights and ranks. Of other land, which may lie over itself, the lowest counts."""
    half = round(REACH / CELL) + MARGIN + 4
    origin, side = np.rint(eye[:2] / CELL).astype(np.int64) - half, 2 * half + 1

    def flat(points: Array) -> Array:
        return np.clip(np.rint(points[:, :2] / CELL).astype(np.int64) - origin, 0, side - 1) @ (side, 1)

    counts, sums = (np.bincount(flat(ground), each, side**2) for each in (None, ground[:, 2]))
    lowest = np.full(side**2, np.inf)
    np.minimum.at(lowest, flat(land), land[:, 2])
    heights = np.where(counts > 0, sums / np.maximum(counts, 1), lowest).reshape(side, side)
    ranks = np.where(counts > 0, 2, np.isfinite(lowest)).reshape(side, side)
    grown = ndimage.binary_dilation(ranks > 0, np.ones((3, 3), bool), MARGIN)
    region = np.asarray(ndimage.binary_fill_holes(grown), bool)
    nearest = ndimage.distance_transform_edt(ranks == 0, return_distances=False, return_indices=True)
    x, y = (np.argwhere(region) + origin).T
    return x * _ROW + y, heights[tuple(np.asarray(nearest))][region], ranks[region]


def collider(footprints: Sequence[Footprint], eye_height: float) -> Mesh | None:
    """None if there is no ground. Where grounds overlap the upper one counts, as it is the one seen."""
    floors = np.concatenate([each.floor_nodes for each in footprints])
    nodes, first, which = np.unique(floors, return_index=True, return_inverse=True)
    if not len(nodes):
        return None
    owners = np.repeat(np.arange(len(footprints)), [len(each.floor_nodes) for each in footprints])[first]
    ranks, best = np.concatenate([each.floor_ranks for each in footprints]), np.zeros(len(nodes), int)
    np.maximum.at(best, which, ranks)
    counted, floor = ranks == best[which], np.full(len(nodes), -np.inf)
    np.maximum.at(floor, which[counted], np.concatenate([each.floor_heights for each in footprints])[counted])
    heights = _raised(nodes, floor, footprints, eye_height + ABOVE_THE_EYE)

    positions, triangles = [], []
    for owner in np.unique(owners):
        corners, present = _find(nodes, nodes[owners == owner, None] + CORNERS @ (_ROW, 1))
        used, corners = np.unique(corners[present.all(axis=1)], return_inverse=True)
        x, y = np.divmod(nodes[used] + _ROW // 2, _ROW)
        points = np.column_stack([x * CELL, (y - _ROW // 2) * CELL, heights[used] - SUNK])
        points, faces = _decimated(
            points, grid_triangles(corners.reshape(-1, 4))[:, ::-1], TRIANGLES_PER_PART
        )
        triangles.append(faces + sum(map(len, positions)))
        positions.append(points)
    return Mesh(np.concatenate(positions), np.concatenate(triangles))


def _decimated(points: Array, triangles: Array, budget: int) -> tuple[Array, Array]:
    """By quadric error. Vertices on the border stay, so meshes that met still meet."""
    if len(triangles) <= budget:
        return points, triangles
    result: Any = fast_simplification.simplify(points, triangles, target_count=budget, preserve_border=True)
    return result


def _raised(nodes: Array, floor: Array, footprints: Sequence[Footprint], headroom: float) -> Array:
    tops, areas = floor.copy(), np.zeros(len(nodes))
    for each in footprints:
        at, present = _find(nodes, each.object_nodes)
        clearance = each.object_heights - floor[at]
        blocking = present & (clearance > STEP_OVER) & (clearance <= headroom)
        np.maximum.at(tops, at[blocking], each.object_heights[blocking])
        np.add.at(areas, at[blocking], each.object_areas[blocking])
    return np.where(areas >= MIN_AREA, tops, floor)


def _find(nodes: Array, keys: Array) -> tuple[Array, Array]:
    """Where keys are among the sorted nodes, and whether they are."""
    at = np.minimum(np.searchsorted(nodes, keys), len(nodes) - 1)
    return at, nodes[at] == keys
