"""Turn a sheet into points that are evenly spaced on its surface, as seen from the path."""

import numpy as np

from ..types import Array, PointCloud, Sheet
from . import wrapped
from .lines import distance_to_line
from .projection import lengths, nearest_distance
from .tiles import quads_of

SPACING = 1.4  # Panorama pixels between points at most, seen from the nearest point of the eye line.
RADIUS = 0.74  # Of the step between points. Balls on a square grid close their gaps at 0.71.
SUNK = 0.8  # Radii. Only the fronts of the balls show, so those must lie on the surface.
ROAMING = 8.0  # m from the path within which no gap shows.
AT_ONCE = 200_000  # Quads, which bounds the memory.
MAX_SPLIT = 48  # Points along one side of a quad.
OFF_PATH = 1.4  # Times as far apart as seen from a camera off the path. At 1 they would more than double.
NEAREST = 1.0  # m. Closer to the path than this, points get no finer.


def _division(side: Array) -> tuple[Array, Array, Array]:
    """For sides measured in spacings: every how many to keep, into how many to split, and the step left."""
    stride = 1 << np.clip(-np.log2(np.maximum(side, 1e-9)), 0, 8).astype(np.int32)
    splits = np.clip(np.ceil(side), 1, MAX_SPLIT).astype(np.int32)
    return stride, splits, np.where(stride > 1, 1, np.minimum(side / splits, 1))


def _within_quads(splits_across: Array, splits_down: Array) -> tuple[Array, Array, Array]:
    """For each point, its quad and its place across and down it, from 0 to below 1."""
    counts = splits_across * splits_down
    quad = np.repeat(np.arange(len(counts)), counts)
    down, across = np.divmod(np.arange(len(quad)) - (np.cumsum(counts) - counts)[quad], splits_across[quad])
    return quad, across / splits_across[quad], down / splits_down[quad]


def resample(sheet: Sheet, line: Array, width: int, eyes: Array | None = None) -> PointCloud:
    """Quads that are too large are split, and where they are too small only every 2ⁿ-th is kept.

    `width` is that of the panorama whose detail is to be kept. `eyes` are (E, 3) places off the line from
    which the sheet is seen too.
    """
    mask = sheet.mask
    is_quad = np.pad(quads_of(mask), (0, 1)).ravel()
    firsts = np.array_split(np.flatnonzero(is_quad), 1 + int(is_quad.sum()) * sheet.fineness**2 // AT_ONCE)
    sizes = np.zeros(mask.size, np.float32)
    return PointCloud.join([_points(sheet, first, is_quad, sizes, line, width, eyes) for first in firsts])


def _apparent(side: Array, sight: Array, distance: Array) -> Array:
    """The length of a quad's side. Far off, nobody gets round to see all of one that points away."""
    away = np.einsum("ni,ni->n", side, sight)
    return np.sqrt(
        np.maximum(
            np.einsum("ni,ni->n", side, side) - away**2 * (1 - np.minimum(ROAMING / distance, 1) ** 2), 0
        )
    )


def _points(
    sheet: Sheet, first: Array, is_quad: Array, sizes: Array, line: Array, width: int, eyes: Array | None
) -> PointCloud:
    """Of the quads whose first corners have the flat indices `first`. Their radii are noted in `sizes`."""
    columns = sheet.mask.shape[1]
    offsets, positions = (0, 1, columns, columns + 1), sheet.positions.reshape(-1, 3)
    a, b, c, d = (np.take(positions, first + offset, axis=0) for offset in offsets)
    distance = distance_to_line(a, line)
    if eyes is not None:
        distance = np.minimum(distance, OFF_PATH * nearest_distance(a, eyes))
    distance = np.maximum(distance, NEAREST)
    sight = a - line[len(line) // 2]
    sight /= np.maximum(lengths(sight), 1e-6)[:, None]
    spacing = distance * np.float32(SPACING * 2 * np.pi / width)
    (stride_across, splits_across, step_across), (stride_down, splits_down, step_down) = (
        _division(np.maximum(_apparent(one, sight, distance), _apparent(other, sight, distance)) / spacing)
        for one, other in ((b - a, d - c), (c - a, d - b))
    )
    # An outline is always kept, or a twig could fall between two that are.
    kept = (first % columns % stride_across == 0) | ~is_quad[first - 1]
    kept &= (first // columns % stride_down == 0) | ~is_quad[first - columns]
    sizes[first] = RADIUS * spacing * np.maximum(step_across, step_down)
    first, normals = first[kept], np.cross((d - a)[kept], (c - b)[kept])
    normals *= (np.sign(np.einsum("ni,ni->n", normals, sight[kept])) / np.maximum(lengths(normals), 1e-20))[
        :, None
    ]

    quad, u, v = _within_quads(splits_across[kept], splits_down[kept])
    # An outline's right and lower corners start no quad of their own.
    right, lower = (np.flatnonzero(~is_quad[first + offset]) for offset in offsets[1:3])
    quad = np.concatenate([quad, right, lower])
    u = np.concatenate([u, np.ones(len(right)), np.zeros(len(lower))], dtype=np.float32)
    v = np.concatenate([v, np.zeros(len(right)), np.ones(len(lower))], dtype=np.float32)
    # A ball on a quad's first side also closes the quad before it, which may be a coarser one.
    corner = first[quad]
    radii = np.maximum(
        sizes[corner], np.maximum(sizes[corner - 1] * (u == 0), sizes[corner - columns] * (v == 0))
    )
    centres = _between(positions, corner, columns, u, v) + normals[quad] * (SUNK * radii)[:, None]
    row, column = (place.astype(np.float32)[quad] for place in np.divmod(first, columns))
    texels = ((place + 0.5) * sheet.fineness - 0.5 for place in (column + u, row + v))
    colours = wrapped.remap(sheet.picture, *texels)
    return PointCloud(centres, colours, radii, np.full(len(quad), sheet.layer, np.uint8))


def _between(positions: Array, corner: Array, columns: int, across: Array, down: Array) -> Array:
    values, moved = np.take(positions, corner, axis=0), np.flatnonzero(across + down)
    u, v = (place[moved, None] for place in (across, down))
    b, c, d = (np.take(positions, corner[moved] + offset, axis=0) for offset in (1, columns, columns + 1))
    values[moved] = (1 - v) * ((1 - u) * values[moved] + u * b) + v * ((1 - u) * c + u * d)
    return values
