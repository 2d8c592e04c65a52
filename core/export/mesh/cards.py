"""Plants as two triangles for each card. All copies of a plant share one tile of the texture."""

from collections.abc import Sequence

import numpy as np

from ...geometry.lifting import card_side
from ...geometry.lines import distance_to_line
from ...geometry.projection import lengths
from ...geometry.tiles import as_atlas, as_tiles, corners_of, quads_of
from ...types import Array, Sheet
from ..triangles import CORNERS, Mesh, grid_triangles
from .skins import Skin


def _corners(positions: Array, masks: Array) -> tuple[Array, Array]:
    """Return the rows and columns of a box round each outline, and its (N, 4, 3) corners.

    Positions hold only within the (N, S, S) `masks`, so a plane is fitted to them.
    """
    side = masks.shape[1]
    used = np.stack([masks.any(axis=2), masks.any(axis=1)], axis=1)
    low, high = used.argmax(axis=2) - 1, side - used[..., ::-1].argmax(axis=2)
    box = np.where(CORNERS, high[:, None], low[:, None]).clip(0, side - 1)
    cells = np.column_stack([np.indices((side, side)).reshape(2, -1).T, np.ones(side**2)])
    weighted = cells.T * masks.reshape(len(masks), 1, -1)
    planes = np.linalg.solve(weighted @ cells, weighted @ positions.reshape(len(masks), -1, 3))
    return box, (box @ planes[:, :2] + planes[:, 2:]).astype(np.float32)


def _card_mesh(sheet: Sheet) -> tuple[Skin, Mesh]:
    side, mask = card_side(sheet), corners_of(quads_of(sheet.mask))
    masks, pictures = (as_tiles(grid, side) for grid in (mask, np.dstack([sheet.colour, mask])))
    used = masks.any(axis=(1, 2))
    box, corners = _corners(as_tiles(sheet.positions, side)[used], masks[used])
    whole = pictures[used].reshape(used.sum(), -1).view(f"V{pictures[0].size}")[:, 0]
    _, first, tiles = np.unique(whole, return_index=True, return_inverse=True)
    atlas = as_atlas(pictures[used][first])
    places = side * np.column_stack(np.divmod(tiles, atlas.shape[1] // side))
    uvs = ((places[:, None] + box + 0.5) / atlas.shape[:2])[..., ::-1].reshape(-1, 2).astype(np.float32)
    nowhere = np.zeros((*atlas.shape[:2], 3), np.float32)
    shared = Sheet(sheet.name, sheet.layer, nowhere, atlas[..., :3].copy(), atlas[..., 3] > 0)
    triangles = grid_triangles(np.arange(len(uvs)).reshape(-1, 4))
    return Skin(shared, cut_out=True), Mesh(corners.reshape(-1, 3), triangles, uvs)


def card_meshes(
    sheets: Sequence[Sheet], line: Array, budget: int, shares: Sequence[float] = (1,)
) -> tuple[list[Skin], list[list[Mesh | None]]]:
    """Return a skin for each sheet, and its mesh for each of the `shares` of the triangles.

    The cards that look smallest from the path's `line` are the first to be left out.
    """
    if not sheets:
        return [], [[] for _ in shares]
    skins, meshes = zip(*map(_card_mesh, sheets), strict=True)
    corners = np.concatenate([mesh.positions for mesh in meshes]).reshape(-1, 4, 3)
    sizes = lengths(corners[:, 3] - corners[:, 0]) / distance_to_line(corners.mean(axis=1), line).clip(1)
    ranks = np.argsort(np.argsort(-sizes, kind="stable")).repeat(2)
    ranks = np.split(ranks, np.cumsum([len(mesh.triangles) for mesh in meshes[:-1]], dtype=int))
    counts = (int(share * min(budget // 2, len(sizes))) for share in shares)
    return list(skins), [
        [
            mesh.select(own < count) if own.min() < count else None
            for mesh, own in zip(meshes, ranks, strict=True)
        ]
        for count in counts
    ]
