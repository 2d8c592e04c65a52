"""Slide a sphere's sheets, and hold still all that others rely on: its rims, the path and the objects."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import cv2
import numpy as np

from ...geometry import wrapped
from ...geometry.lines import distance_to_line
from ...geometry.parallel import in_parallel
from ...geometry.projection import latitudes, lengths, pixel_indices
from ...storage.objects.catalogue import objects_in, transformed
from ...storage.sheets import read_sheets
from ...storage.world import join_name
from ...types import Array, Layer, Sheet
from ..stretch import Stretch

WIDTH = 256  # Of the panoramas that say how far to slide.
FROM_JOINS = (1.5, 15.0)  # Degrees from a join, between which the land comes free.
ROUND_THE_HORIZON = 35.0  # Degrees of bearing likewise. At one pace for every height, upright lines stay so.
UPRIGHT = np.radians((-10, 50))  # The elevations at which a join's bearings count.
FROM_PATH = (1.0, 2.5)  # m
FROM_OBJECTS = (0.2, 2.0)  # m, seen from above
CELL, EXTENT = 0.2, 24.0  # m: the plan on which the last two are measured.
TILE = 100_000  # Grid points

Slide = Callable[[Array, Array], Array]  # From (N, 3) unit rays and (N,) metres to a change of log distance.


class Slider:
    def __init__(self, stretch: Stretch, sheets: Sequence[Sheet]) -> None:
        """`sheets` are the sphere's own."""
        world, self._station = stretch.world, stretch.stations[0].astype(np.float32)
        joined, standing = np.zeros((WIDTH // 2, WIDTH), bool), []
        for part in (join_name(k) for k in (stretch.index - 1, stretch.index)):
            for sheet in read_sheets(world, part) if part in world.parts else ():
                if sheet.layer == Layer.FOREGROUND:
                    standing.append(sheet.positions[sheet.mask])
                else:
                    points = sheet.positions[::2, ::2][sheet.mask[::2, ::2]]
                    joined.flat[pixel_indices(points - self._station, WIDTH)] = True
        degree, elevations = wrapped.per_degree(joined), latitudes(len(joined))
        bearings = joined[(elevations > UPRIGHT[0]) & (elevations < UPRIGHT[1])].any(axis=0, keepdims=True)
        near, around = (
            np.minimum(wrapped.distance_to(mask, WIDTH / 8), WIDTH) / degree for mask in (joined, bearings)
        )
        self._by_ray = wrapped.smoothstep(near, *FROM_JOINS) * np.sin(
            np.minimum(around / ROUND_THE_HORIZON, 1) * np.pi / 2
        )

        moves = {thing.sheet: thing.moves for thing in objects_in(world, stretch.parts[0], coarse=True)}
        for sheet in (sheet for sheet in sheets if sheet.layer == Layer.FOREGROUND):
            points = sheet.positions[sheet.mask]
            standing += [points, *(transformed(points, move) for move in moves.get(sheet.name, ()))]
        axis = np.arange(-EXTENT, EXTENT, CELL, dtype=np.float32)
        clear = np.ones((len(axis), len(axis)), np.uint8)
        for points in standing:
            column, row = np.rint(self._on_plan(points)).astype(int).clip(0, len(axis) - 1)
            clear[row, column] = 0
        plan = np.stack(np.meshgrid(axis, axis), axis=-1) + self._station[:2]
        line = stretch.line[:, :2] if len(stretch.line) > 1 else np.repeat(stretch.line[:, :2], 2, axis=0)
        self._by_place = wrapped.smoothstep(distance_to_line(plan, line), *FROM_PATH) * wrapped.smoothstep(
            CELL * np.minimum(cv2.distanceTransform(clear, cv2.DIST_L2, 5), len(axis)), *FROM_OBJECTS
        )

    def _on_plan(self, points: Array) -> Array:
        return (points[:, :2] - self._station[:2] + EXTENT).T / CELL

    def freedom(self, points: Array) -> Array:
        """The share of a slide that (N, 3) points take."""
        return wrapped.sample(self._by_ray, points - self._station) * wrapped.remap(
            self._by_place, *self._on_plan(points)
        )

    def slid(self, sheet: Sheet, slide: Slide) -> Sheet:
        if sheet.layer == Layer.FOREGROUND:
            return sheet

        def moved(points: Array) -> Array:
            vectors = points - self._station
            distance = np.maximum(lengths(vectors), 1e-3)
            growth = np.expm1(self.freedom(points) * slide(vectors / distance[:, None], distance))
            return points + vectors * growth.astype(np.float32)[:, None]

        tiles = np.array_split(sheet.positions.reshape(-1, 3), 1 + sheet.mask.size // TILE)
        return replace(
            sheet, positions=np.concatenate(in_parallel(moved, tiles)).reshape(sheet.positions.shape)
        )
