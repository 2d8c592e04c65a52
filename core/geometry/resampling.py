"""Turn a sheet into points that are evenly spaced on its surface, as seen from the path."""

import numpy as np

from ..types import Array, Layer, PointCloud, Sheet
from .lines import distance_to_line
from .projection import lengths, nearest_distance

SPACING = 1.4  # Panorama pixels between points at most, seen from the nearest point of the eye line.
RADIUS = 0.74  # Of the step between points. Balls on a square grid close their gaps at 0.71.
SUNK = 0.8  # Radii. Only the tops of the ground's balls show, so those must lie on the surface.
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

    `eyes` are (E, 3) places off the line from which the sheet is seen too.
    """
    mask, columns = sheet.mask, sheet.mask.shape[1]
    is_quad = np.pad(mask[:-1, :-1] & mask[1:, :-1] & mask[:-1, 1:] & mask[1:, 1:], (0, 1)).ravel()
    first, offsets = np.flatnonzero(is_quad), (0, 1, columns, columns + 1)
    positions = sheet.positions.reshape(-1, 3)
    a, b, c, d = (np.take(positions, first + offset, axis=0) for offset in offsets)
    distance = distance_to_line(a, line)
    if eyes is not None:
        distance = np.minimum(distance, OFF_PATH * nearest_distance(a, eyes))
    spacing = np.maximum(distance, NEAREST) * np.float32(SPACING * 2 * np.pi / width)
    stride_across, splits_across, step_across = _division(
        np.maximum(lengths(b - a), lengths(d - c)) / spacing
    )
    stride_down, splits_down, step_down = _division(np.maximum(lengths(c - a), lengths(d - b)) / spacing)
    kept = (first % columns % stride_across == 0) & (first // columns % stride_down == 0)
    radii, first = (RADIUS * spacing * np.maximum(step_across, step_down))[kept], first[kept]

    quad, u, v = _within_quads(splits_across[kept], splits_down[kept])
    between = np.flatnonzero(u + v)
    u, v = (place[between, None].astype(np.float32) for place in (u, v))
    # An outline's right and lower corners start no quad of their own.
    right, lower = (np.flatnonzero(~is_quad[first + offset]) for offset in offsets[1:3])
    corner = np.concatenate([first[quad], first[right] + 1, first[lower] + columns])
    radii = radii[np.concatenate([quad, right, lower])].astype(np.float32)

    def interpolate(grid: Array) -> Array:
        values = np.take(grid, corner, axis=0).astype(np.float32)
        b, c, d = (np.take(grid, corner[between] + offset, axis=0) for offset in offsets[1:])
        values[between] = (1 - v) * ((1 - u) * values[between] + u * b) + v * ((1 - u) * c + u * d)
        return values

    centres, colours = interpolate(positions), np.rint(interpolate(sheet.colour.reshape(-1, 3)))
    if sheet.layer == Layer.GROUND:
        centres[:, 2] -= SUNK * radii
    return PointCloud(centres, colours.astype(np.uint8), radii, np.full(len(radii), sheet.layer, np.uint8))
