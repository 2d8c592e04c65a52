"""Where a visitor looks from a stop whose author has not said: at the most of its own photograph.

Toward a join the photograph has given way to made land and to the next stop, so that counts least.
Elsewhere the view with the most detail below the sky wins, but for what stands too near to be taken in.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ...geometry import wrapped
from ...geometry.projection import bearings, latitudes, lengths, longitudes
from ...route.graph import Graph
from ...storage.changes.words import world_from_photograph
from ...storage.images import read_colour, read_floats, read_mask
from ...storage.world import PANORAMA, SKY_MASK, World, sphere_name
from ...types import Array
from ...viewing.photographs import DEPTH


@dataclass(frozen=True)
class BestViewOptions:
    """How a view is chosen. Nothing is built from it."""

    width: int = 360
    half_height: float = np.radians(25)  # Of a screen's view.
    spread: float = 20.0  # Degrees. Two of them reach a screen's edge, and a phone sees only the middle.
    near: float = 3.0  # m. What is nearer counts for less, so that no view is of a wall.
    rivals: float = 1.5  # Times a stop's longest link, within which a turn brings unlinked ones in view.
    shunning: float = 8.0  # The power by which a bearing loses toward them: to half at 35° from opposite.


OPTIONS = BestViewOptions()


def _worth(world: World, stop: int) -> Array:
    """Measure what there is to see in each column of a stop's photograph."""
    colour, sky, depth = (world.file(sphere_name(stop), name) for name in (PANORAMA, SKY_MASK, DEPTH))
    if not (colour.is_file() and sky.is_file() and depth.is_file()):
        return np.ones(OPTIONS.width)
    picture = wrapped.resize(read_colour(colour), OPTIONS.width).astype(np.float32)
    # The root, so that a window's bars do not outweigh all the rest.
    detail = np.sqrt(lengths(picture - wrapped.blur(picture, 2)))
    distance = wrapped.resize(np.minimum(read_floats(depth)[..., 0], OPTIONS.near), OPTIONS.width)
    worth = (1 + detail) * distance * ~wrapped.resize(read_mask(sky), OPTIONS.width)
    return 1 + worth[np.abs(latitudes(len(worth))) < OPTIONS.half_height].sum(axis=0)


def _ownership(graph: Graph, stop: int, yaws: Array) -> Array:
    """Fall from 1 to 0 as `yaws`, in radians, come to face the station of another place."""
    others = [link.other(stop) for link in graph.joins_at(stop).values()]
    away = lengths(vectors := graph.stations - graph.stations[stop])
    if others and not graph.place_of(stop).is_captured:
        others += np.flatnonzero((away > 0) & (away < OPTIONS.rivals * away[others].max())).tolist()
    facing = np.cos(yaws[:, None] - bearings(vectors[others])).max(axis=1, initial=-1)
    return ((1 - facing) / 2) ** OPTIONS.shunning


def best_yaw(world: World, stop: int) -> float:
    """Return degrees in the world. With nothing to choose by, it is the photograph's centre."""
    yaws = longitudes(OPTIONS.width) + np.radians(world_from_photograph(world, stop).yaw)
    worth = _worth(world, stop) * _ownership(world.graph, stop, yaws)
    in_view = ndimage.gaussian_filter1d(worth, OPTIONS.spread * OPTIONS.width / 360, mode="wrap")
    best = np.argmax(in_view * (1 + 1e-3 * np.cos(longitudes(OPTIONS.width))))
    return (float(np.degrees(yaws[best])) + 180) % 360 - 180
