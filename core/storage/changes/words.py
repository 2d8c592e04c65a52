"""Where the stops' start views and labels are in the world. Blender reads this too.

Both are stored in their photograph's own frame, so they follow it wherever it is moved or turned.
"""

import math
from collections.abc import Iterable

import numpy as np

from ...geometry.projection import lengths
from ...route.frames import Frame, point_of
from ...spec import Label, Point
from ..world import World


def world_from_photograph(world: World, stop: int) -> Frame:
    yaw = world.yaw(stop) if stop < len(world.headings) else world.graph.forward(stop)
    return Frame(point_of(world.stations[stop]), yaw)


def start_view(world: World, stop: int) -> tuple[float, float] | None:
    """Return the yaw and pitch in the world that the author has given a stop, in degrees."""
    view = world.spec.stops[stop].view
    return view and (math.remainder(world_from_photograph(world, stop).yaw + view[0], 360), view[1])


def nearest_stop(world: World, position: Point) -> int:
    return int(lengths(world.stations - position).argmin())


def carried(label: Label, frame: Frame) -> Label:
    return Label(label.text, point_of(frame.apply(np.array(label.at, float))))


def labels_of(world: World, stops: Iterable[int]) -> list[Label]:
    """Return those of some stops, in the world's frame."""
    own = ((stop, label) for stop in stops for label in world.spec.stops[stop].labels)
    return [carried(label, world_from_photograph(world, stop)) for stop, label in own]
