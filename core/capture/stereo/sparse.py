"""Spread what scattered measurements reveal over all that lies in about their direction, about as far."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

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
LENIENT = 3.0  # Times that misfit, in the first try.
DOUBT = 0.5  # The estimate weighs as much as this many measurements, for each cell of the reach.
CLIMB = 0.25  # m. A camera in the hand rises and falls by less.
TRODDEN = 0.4  # m to each side of the way between two stations.
ABOVE = 1.15  # Times as near as the estimate, from which that way shows it to be wrong.


class Measurements(NamedTuple):
    rows: Array
    columns: Array
    nearness: Array
    weight: Array  # 1 for a triangulated point


def _blurred(grid: Array, reach: float) -> Array:
    """Scaled so that a lone measurement weighs 1 at its own cell."""
    sigmas = np.array([0.5 + 0.3 * reach, reach, reach])
    modes: Any = ("constant", "constant", "wrap")
    blurred = ndimage.gaussian_filter(grid, sigmas, mode=modes)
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


def fitted(nearness: Array, *measurements: Measurements) -> Array:
    """A panorama of nearness, moved smoothly toward what was measured."""
    rows, columns, measured, weight = map(np.concatenate, zip(*measurements, strict=True))
    pixels = rows, columns
    layer = (nearness - nearness.min()) / LAYER
    grid = np.zeros((int(layer.max()) + 2, ROWS, COLUMNS))
    rows, columns = ((index + 0.5) * ROWS / len(nearness) - 0.5 for index in pixels)
    places = np.stack([layer[pixels], np.clip(rows, 0, ROWS - 1), columns])
    cells = np.ravel_multi_index(tuple(np.rint(places).astype(int)), grid.shape, mode="wrap")
    at_places = partial(ndimage.map_coordinates, coordinates=places, order=1, mode="grid-wrap")
    for reach, limit in ROUNDS:
        misfit = measured - nearness[pixels] - at_places(grid)
        # Measurements are judged against a first try, so that several which agree can overrule the estimate.
        change = np.zeros_like(grid)
        for allowed in (LENIENT * limit, limit):
            belief = weight / (1 + ((misfit - at_places(change)) / allowed) ** 2) ** 2
            total, count = (
                _blurred(np.bincount(cells, values, grid.size).reshape(grid.shape), reach)
                for values in (belief * misfit, belief)
            )
            change = total / (count + DOUBT * reach)
        grid += change
    return nearness + _sliced(grid, layer)


def _footholds(own: Station, others: Sequence[Station]) -> Array:
    """Points on the ground over which the camera was carried uphill, where the estimate has only air.

    The network takes stairs ahead for level paving, and neighbours on them cannot see their risers.
    """
    reached, points = [np.zeros(3)], [np.zeros((0, 3))]
    for place in sorted((other.position - own.position for other in others), key=lambda to: to @ to):
        start = reached[lengths(np.array(reached) - place).argmin()]
        reached.append(place)
        way, aside = place - start, np.cross(place - start, (0, 0, 1))
        if way[2] > CLIMB and lengths(aside) > way[2]:
            along, across = np.mgrid[0.1:1:10j, -TRODDEN:TRODDEN:3j].reshape(2, -1, 1)
            points.append(start + along * way + across * aside / lengths(aside))
    feet = np.concatenate(points) - (0, 0, np.median(own.depth[-1]))
    return feet[ABOVE * lengths(feet) < wrapped.sample(own.depth, feet, cv2.INTER_NEAREST)]


def measured_points(own: Station, others: Sequence[Station], width: int) -> Measurements:
    """The known points, in a panorama of that width."""
    points = np.concatenate([own.points, _footholds(own, others)]).astype(np.float32)
    points = points[lengths(points) > NEAREST]
    points = points[wrapped.sample(own.usable & ~own.sky, points)]
    column, row = (np.rint(index).astype(int) for index in panorama_pixels(points, width))
    return Measurements(
        np.clip(row, 0, width // 2 - 1), column % width, nearness_of(1 / lengths(points)), np.ones(len(row))
    )
