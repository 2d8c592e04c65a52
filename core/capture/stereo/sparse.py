"""Spread what scattered measurements reveal over all that lies in about their direction, about as far."""

import cv2
import numpy as np
from scipy import ndimage

from ...geometry import wrapped
from ...geometry.projection import lengths, panorama_pixels
from ...types import Array
from ..station import Station
from .nearness import NEAREST, nearness_of

COLUMNS, ROWS = 72, 36  # Of the grid that holds the correction.
LAYER = 0.2  # Its step in nearness.
# From wide to narrow: the reach in cells, and the misfit beyond which a measurement counts as wrong.
ROUNDS = ((10.0, 1.0), (5.0, 0.4), (2.5, 0.2), (1.5, 0.12), (0.9, 0.08))
DOUBT = 0.5  # The estimate weighs as much as this many measurements within reach.


def _blurred(grid: Array, reach: float) -> Array:
    """Scaled so that a lone measurement weighs 1 at its own cell."""
    sigmas = np.array([0.5 + 0.3 * reach, reach, reach])
    blurred = ndimage.gaussian_filter(grid, sigmas, mode=("constant", "constant", "wrap"))
    return blurred * np.prod(np.sqrt(2 * np.pi) * sigmas)


def _sliced(grid: Array, layer: Array) -> Array:
    """The grid's value for each pixel of a panorama of layers."""
    height, width = layer.shape
    stacked = wrapped.pad(grid.reshape(-1, COLUMNS).astype(np.float32), 1)
    column = np.broadcast_to((np.arange(width, dtype=np.float32) + 0.5) * COLUMNS / width + 0.5, layer.shape)
    row = np.clip((np.arange(height, dtype=np.float32) + 0.5) * ROWS / height - 0.5, 0, ROWS - 1)[:, None]
    whole, column = np.floor(layer), np.ascontiguousarray(column)
    below, above = (cv2.remap(stacked, column, row + (whole + k) * ROWS, cv2.INTER_LINEAR) for k in (0, 1))
    return below + (layer - whole) * (above - below)


def fitted(nearness: Array, pixels: tuple[Array, Array], measured: Array, weight: Array) -> Array:
    """A panorama of nearness, moved smoothly toward what was measured at some rows and columns."""
    layer = (nearness - nearness.min()) / LAYER
    grid = np.zeros((int(layer.max()) + 2, ROWS, COLUMNS))
    rows, columns = ((index + 0.5) * ROWS / len(nearness) - 0.5 for index in pixels)
    places = np.stack([layer[pixels], np.clip(rows, 0, ROWS - 1), columns])
    cells = np.ravel_multi_index(tuple(np.rint(places).astype(int)), grid.shape, mode="wrap")
    for reach, limit in ROUNDS:
        misfit = (
            measured - nearness[pixels] - ndimage.map_coordinates(grid, places, order=1, mode="grid-wrap")
        )
        belief = weight / (1 + (misfit / limit) ** 2) ** 2
        total, count = (
            _blurred(np.bincount(cells, values, grid.size).reshape(grid.shape), reach)
            for values in (belief * misfit, belief)
        )
        grid += total / (count + DOUBT)
    return nearness + _sliced(grid, layer)


def measured_points(station: Station, width: int) -> tuple[tuple[Array, Array], Array]:
    """Rows and columns of the triangulated points in a panorama of that width, and their nearness."""
    points = station.points.astype(np.float32)
    points = points[lengths(points) > NEAREST]
    points = points[wrapped.sample(station.usable & ~station.sky, points)]
    column, row = (np.rint(index).astype(int) for index in panorama_pixels(points, width))
    return (np.clip(row, 0, width // 2 - 1), column % width), nearness_of(1 / lengths(points))
