"""Spread what scattered measurements reveal over all that lies in about their direction, about as far."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import cv2
import numpy as np
from scipy import ndimage

from ...geometry import wrapped
from ...geometry.projection import lengths, pixel_indices
from ...types import Array
from ..photograph import Photograph
from .maps import nearness_of
from .options import OPTIONS


class Measurements(NamedTuple):
    rows: Array
    columns: Array
    nearness: Array
    weight: Array  # 1 for a triangulated point


def _blurred(grid: Array, reach: float) -> Array:
    """Blur it so that a lone measurement weighs 1 at its own cell."""
    sigmas = np.array([0.5 + 0.3 * reach, reach, reach])
    modes: Any = ("constant", "constant", "wrap")
    blurred = ndimage.gaussian_filter(grid, sigmas, mode=modes)
    return blurred * np.prod(np.sqrt(2 * np.pi) * sigmas)


def _sliced(grid: Array, layer: Array) -> Array:
    """Read a bilateral grid at each pixel of a panorama of layers."""
    (height, width), (_, rows, columns) = layer.shape, grid.shape
    stacked = wrapped.pad(grid.reshape(-1, columns).astype(np.float32), 1)
    column = np.broadcast_to((np.arange(width, dtype=np.float32) + 0.5) * columns / width + 0.5, layer.shape)
    row = np.clip((np.arange(height, dtype=np.float32) + 0.5) * rows / height - 0.5, 0, rows - 1)[:, None]
    whole, column = np.floor(layer), np.ascontiguousarray(column)
    below, above = (cv2.remap(stacked, column, row + (whole + k) * rows, cv2.INTER_LINEAR) for k in (0, 1))
    return below + (layer - whole) * (above - below)


def fitted(nearness: Array, *measurements: Measurements) -> Array:
    """Move a panorama of nearness smoothly toward what was measured."""
    rows, columns, measured, weight = map(np.concatenate, zip(*measurements, strict=True))
    pixels, layer = (rows, columns), (nearness - nearness.min()) / OPTIONS.grid_layer
    grid = np.zeros((int(layer.max()) + 2, *OPTIONS.grid))
    rows, columns = ((index + 0.5) * grid.shape[1] / len(nearness) - 0.5 for index in pixels)
    coordinates = np.stack([layer[pixels], np.clip(rows, 0, grid.shape[1] - 1), columns])
    cells = np.ravel_multi_index(tuple(np.rint(coordinates).astype(int)), grid.shape, mode="wrap")
    sampled = partial(ndimage.map_coordinates, coordinates=coordinates, order=1, mode="grid-wrap")
    for reach, limit in OPTIONS.grid_rounds:
        residual = measured - nearness[pixels] - sampled(grid)
        # Measurements are judged against a first try, so that several which agree can overrule the estimate.
        change = np.zeros_like(grid)
        for allowed in (OPTIONS.lenient * limit, limit):
            robust = weight / (1 + ((residual - sampled(change)) / allowed) ** 2) ** 2
            total, count = (
                _blurred(np.bincount(cells, values, grid.size).reshape(grid.shape), reach)
                for values in (robust * residual, robust)
            )
            change = total / (count + OPTIONS.grid_prior * reach)
        grid += change
    return nearness + _sliced(grid, layer)


def _footholds(own: Photograph, others: Sequence[Photograph]) -> Array:
    """Return points on the ground over which the camera was carried uphill, where the estimate has only air.

    The network takes stairs ahead for level paving, and neighbours on them cannot see their risers.
    """
    reached, points = [np.zeros(3)], [np.zeros((0, 3))]
    for position in sorted((other.position - own.position for other in others), key=lambda to: to @ to):
        start = reached[lengths(np.array(reached) - position).argmin()]
        reached.append(position)
        way, aside = position - start, np.cross(position - start, (0, 0, 1))
        if way[2] > OPTIONS.climb and lengths(aside) > way[2]:
            along, across = np.mgrid[0.1:1:10j, -OPTIONS.trodden : OPTIONS.trodden : 3j].reshape(2, -1, 1)
            points.append(start + along * way + across * aside / lengths(aside))
    feet = np.concatenate(points) - (0, 0, np.median(own.depth[-1]))
    return feet[OPTIONS.above * lengths(feet) < wrapped.sample(own.depth, feet, cv2.INTER_NEAREST)]


def measured_points(own: Photograph, points: Array, others: Sequence[Photograph], width: int) -> Measurements:
    """Put the triangulated points and the footholds into a panorama of that width."""
    points = np.concatenate([points, _footholds(own, others)]).astype(np.float32)
    points = points[lengths(points) > OPTIONS.nearest]
    points = points[wrapped.sample(~own.painted & ~own.sky, points)]
    rows, columns = np.divmod(pixel_indices(points, width), width)
    return Measurements(rows, columns, nearness_of(1 / lengths(points)), np.ones(len(points)))
