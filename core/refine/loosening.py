"""Give a sphere's sides back some of the depth that drawing in took from them.

The bound is narrow for the sake of the openings; between them there is room for a wider one. Land slides
along the station's rays, which the station cannot see. The rims, the path and the objects stay.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Final

import cv2
import numpy as np

from ..geometry import wrapped
from ..geometry.lifting import TERRAIN
from ..geometry.lines import distance_to_line
from ..geometry.parallel import in_parallel
from ..geometry.projection import latitudes, lengths, pixel_indices
from ..route.bounds import open_bound, own_side
from ..route.half_links import LEVEL, half_links
from ..storage.objects.catalogue import objects_in, transformed
from ..storage.sheets import read_sheets
from ..storage.world import join_name
from ..types import Array, Layer, Sheet
from .options import OPTIONS
from .stretch import Stretch

CHUNK: Final = 100_000  # Grid points


def _freedom_from_joins(joins: Sequence[Sheet], station: Array) -> Array:
    """Return a panorama that rises from 0 in the directions of the joins' land to 1 away from them."""
    width = OPTIONS.freedom_width
    joined = np.zeros((width // 2, width), bool)
    for sheet in joins:
        if sheet.layer != Layer.FOREGROUND:
            joined.flat[pixel_indices(sheet.positions[::2, ::2][sheet.mask[::2, ::2]] - station, width)] = (
                True
            )
    elevations, (lowest, highest) = latitudes(len(joined)), np.radians(OPTIONS.upright)
    bearings = joined[(elevations > lowest) & (elevations < highest)].any(axis=0, keepdims=True)
    near, around = (
        np.minimum(wrapped.distance_to(mask, width / 8), width) / wrapped.per_degree(joined)
        for mask in (joined, bearings)
    )
    by_bearing = np.sin(np.minimum(around / OPTIONS.round_the_horizon, 1) * np.pi / 2)
    return wrapped.smoothstep(near, *OPTIONS.from_joins) * by_bearing


def _on_plan(points: Array, station: Array) -> Array:
    return (points[:, :2] - station[:2] + OPTIONS.plan_reach).T / OPTIONS.plan_cell


def _standing(stretch: Stretch, sheets: Sequence[Sheet], joins: Sequence[Sheet]) -> Iterator[Array]:
    """Yield the points of each object where it was found, and of the sphere's own where they were put."""
    found = {sheet.name: sheet.positions[sheet.mask] for sheet in sheets if sheet.layer == Layer.FOREGROUND}
    yield from found.values()
    yield from (sheet.positions[sheet.mask] for sheet in joins if sheet.layer == Layer.FOREGROUND)
    for thing in objects_in(stretch.world, stretch.sphere, coarse=True):
        yield from (transformed(found[thing.sheet], move) for move in thing.moves)


def _freedom_on_plan(line: Array, objects: Iterable[Array], station: Array) -> Array:
    """Return a plan that rises from 0 by the eye line and the objects' points to 1 away from them."""
    axis = np.arange(-OPTIONS.plan_reach, OPTIONS.plan_reach, OPTIONS.plan_cell, dtype=np.float32)
    clear = np.ones((len(axis), len(axis)), np.uint8)
    for points in objects:
        column, row = np.rint(_on_plan(points, station)).astype(int).clip(0, len(axis) - 1)
        clear[row, column] = 0
    to_objects = OPTIONS.plan_cell * np.minimum(cv2.distanceTransform(clear, cv2.DIST_L2, 5), len(axis))
    to_path = distance_to_line(np.stack(np.meshgrid(axis, axis), axis=-1) + station[:2], line[:, :2])
    by_path = wrapped.smoothstep(to_path, *OPTIONS.from_path)
    return by_path * wrapped.smoothstep(to_objects, *OPTIONS.from_objects)


def loosened(stretch: Stretch, sheets: list[Sheet]) -> list[Sheet]:
    """Slide a sphere's sheets outward. They stay unless it and its neighbours were drawn in to a bound."""
    world, stop = stretch.world, stretch.stop
    links = half_links(world.graph, stop)
    is_open = "tunnel" not in map(world.spec.link_layout, links)
    if not (links and is_open) or world.is_outdated or world.graph.place_of(stop).is_captured:
        return sheets
    others = ((np.delete(world.stations, stop, axis=0) - stretch.stations[0]) * LEVEL).astype(np.float32)
    others, station = others[lengths(others) < OPTIONS.rivals], stretch.stations[0].astype(np.float32)
    joins = [sheet for link in links for sheet in read_sheets(world, join_name(link))]
    if any(sheet.name.startswith(TERRAIN) for sheet in joins):
        return sheets
    by_ray = _freedom_from_joins(joins, station)
    by_plan = _freedom_on_plan(stretch.line, _standing(stretch, sheets, joins), station)

    def moved(points: Array) -> Array:
        vectors = points - station
        distance = np.maximum(lengths(vectors), 1e-3)
        rays = vectors / distance[:, None]
        # Drawing in adds the cubes of inverse depths. Each limit keeps the order along a ray.
        near_bound = open_bound(rays, list(links.values())) * distance
        undone = -np.log1p(-np.minimum(near_bound * near_bound * near_bound, 1 - OPTIONS.wider**-3)) / 3
        slide = np.minimum(undone, -np.log(np.clip(own_side(rays, others) * distance, 1e-3, 1)))
        freedom = wrapped.sample(by_ray, vectors) * wrapped.remap(by_plan, *_on_plan(points, station))
        return points + vectors * np.expm1(freedom * slide).astype(np.float32)[:, None]

    def slid(sheet: Sheet) -> Sheet:
        chunks = np.array_split(sheet.positions.reshape(-1, 3), 1 + sheet.mask.size // CHUNK)
        positions = np.concatenate(in_parallel(moved, chunks))
        return replace(sheet, positions=positions.reshape(sheet.positions.shape))

    return [sheet if sheet.layer == Layer.FOREGROUND else slid(sheet) for sheet in sheets]
