"""Find the shell of a room: a level floor, a level ceiling, and in each direction one upright wall.

The network takes a blank wall nearby for a far one, and closes its doors. But a wall stands where the floor
ends, and ends where the ceiling begins.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from scipy import ndimage

from ...geometry import wrapped
from ...geometry.projection import latitudes, lengths
from ...types import Array
from ..photograph import Photograph
from ..stereo.choice import chosen
from ..stereo.maps import inverse_of, nearness_of, picked, resized
from ..stereo.options import OPTIONS as STEREO
from ..stereo.views import Views, apart_from
from .options import LAYOUT_OPTIONS as OPTIONS
from .options import OPTIONS as SURFACE


class Layout(NamedTuple):
    inverse: Array  # (H, 2H) 1/m
    confidence: Array  # From 0 to 1: how clearly the picture shows the lines that bound that surface.


def _shell(rows: int, floor: float, ceiling: float, walls: Array) -> Array:
    """Return the inverse depth of walls that are so many level metres away, in each column."""
    latitude = latitudes(rows)[:, None]
    level = np.maximum(-np.sin(latitude) / floor, np.sin(latitude) / ceiling)
    return np.maximum(level, np.cos(latitude) / walls).astype(np.float32)


def _lines(colour: Array) -> Array:
    """Return how clearly, from 0 to 1, each pixel parts the colour above it from the colour below."""
    colour = wrapped.blur(colour, 0.7)
    step = lengths(np.gradient(colour, axis=0))
    around = ndimage.median_filter(step, (OPTIONS.line_window, 1), mode="nearest")
    clear = np.maximum(step - OPTIONS.texture_times * around, 0)
    clear *= step >= ndimage.maximum_filter1d(step, 3, axis=0) * 0.8
    return clear / (clear + OPTIONS.half_clear)


def _at(lines: Array, heights: Array | float, walls: Array) -> Array:
    """Return (walls, columns): the lines where each wall would reach a height above the camera."""
    rows = (0.5 - np.arctan2(heights, walls) / np.pi) * len(lines) - 0.5
    column, row = np.meshgrid(np.arange(lines.shape[1]), rows)
    return wrapped.remap(lines, column, row)


def _cheapest(costs: Array) -> Array:
    """Choose a row of (labels, columns) costs for each column, all round, with few jumps."""
    labels, columns = np.arange(len(costs)), costs.shape[1]
    moves = np.maximum(np.abs(labels[:, None] - labels) - 1, 0) * OPTIONS.step_cost
    moves, total = np.minimum(moves, OPTIONS.jump_cost).astype(np.float32), -costs
    for way in (1, -1):
        path = np.zeros(len(costs), np.float32)
        for count in range(-columns // 8, columns):
            path = (moves + (path - path.min())).min(axis=1) + costs[:, way * count % columns]
            total[:, way * count % columns] += path * (count >= 0)
    return total.argmin(axis=0)


def _clarity(*lines: Array) -> Array:
    """Return how clear all of some (columns,) lines are. One column cannot tell a line from a speck."""
    return ndimage.median_filter(np.min(lines, axis=0), OPTIONS.least_columns, mode="wrap")


def _with_lintels(
    room: Layout, colour: Array, lines: Array, floor: float, ceiling: float, walls: Array
) -> Layout:
    """Over a door, the line of the ceiling runs on, and the wall hangs from it down to the next line."""
    tops, columns = _at(lines, ceiling, walls), np.arange(lines.shape[1])
    labels = _cheapest(-tops * np.linspace(1, 1 + OPTIONS.nearer_top, len(walls))[:, None])
    hung, top = _shell(len(lines), floor, ceiling, walls[labels]), _clarity(tops[labels, columns])
    level = room.inverse[len(lines) // 2]
    doors = (hung[len(lines) // 2] > OPTIONS.before * level) & (top > OPTIONS.sure[1])
    # The lower edge of a picture passes for a far wall's foot, but has the near wall under it.
    under, over = (
        colour[np.clip((0.5 - angle / np.pi) * len(lines) + 3, 0, len(lines) - 1).astype(int), columns]
        for angle in (np.arctan(-floor * level), np.arctan2(ceiling, walls[labels]))
    )
    is_wall = doors & (cv2.absdiff(under, over).max(axis=1) < OPTIONS.same_colour)
    room = Layout(np.where(is_wall, hung, room.inverse), room.confidence)
    doors &= ~is_wall
    heights = np.tan(latitudes(len(lines)))[:, None] * walls[labels]
    edges = (lines > OPTIONS.sure[0]) & (heights > 0) & (heights < OPTIONS.highest_door * ceiling) & doors
    if not edges.any():
        return room
    door_height = np.median(heights[edges.argmax(axis=0), columns][edges.any(axis=0)])
    # A cupboard hides a wall's foot too, but has no line at the height of the doors.
    rows = np.abs(heights - door_height).argmin(axis=0)
    doors &= _clarity(ndimage.maximum_filter1d(lines, 5, axis=0)[rows, columns]) > OPTIONS.sure[0]
    # What a door shows may be hard to make out, but it is no wall.
    confidence = np.maximum(room.confidence, doors * np.median(room.confidence))
    return Layout(np.where(doors & (heights > door_height), hung, room.inverse), confidence)


def _walls(floor: float, rows: int) -> Array:
    """List the level metres to walls whose feet lie on each row, from far to near."""
    depression, (least, most) = -latitudes(rows), np.radians(OPTIONS.feet)
    return floor / np.tan(depression[(depression > least) & (depression < most)])


def _mismatches(own: Photograph, others: Sequence[Photograph], floor: float, width: int) -> Array:
    """Return (walls, columns): how badly the others agree with each wall, and with the floor before it."""
    walls, rows = _walls(floor, width // 2), width // 4
    views = Views(own, others, _shell(rows, floor, np.inf, np.full(2 * rows, walls[0])))
    low = latitudes(rows) < np.radians(OPTIONS.compared_below)
    shells = (_shell(rows, floor, np.inf, np.full(2 * rows, wall)) for wall in walls[1::3])
    compared = np.array([views.cost(shell)[low].mean(axis=0) for shell in shells])
    return OPTIONS.photometric * cv2.resize(compared, (width, len(walls)))


def _room_layout(colour: Array, lines: Array, floor: float, costs: Array | float) -> Layout:
    width, walls = lines.shape[1], _walls(floor, len(lines))
    feet = _at(lines, -floor, walls)
    heights = floor * np.geomspace(*OPTIONS.ceilings)
    tops = [_at(lines, height, walls) for height in heights]
    best = np.argmin([(costs - feet - top).min(axis=0).sum() for top in tops])
    labels = _cheapest(costs - feet - tops[best]), np.arange(width)
    shell = _shell(width // 2, floor, heights[best], walls[labels[0]])
    clarity = _clarity(feet[labels], tops[best][labels]).astype(np.float32)
    # The ceiling has one height, which all of the room's walls vouch for together.
    overhead = (shell <= np.sin(latitudes(len(lines)))[:, None] / heights[best] * 1.001) * np.float32(1)
    confidence = np.minimum(clarity + overhead * (clarity.mean() - clarity), 2 * clarity.mean())
    return _with_lintels(Layout(shell, confidence), colour, lines, floor, heights[best], walls)


def is_indoors(sky: Array) -> bool:
    return bool(sky.mean() < SURFACE.outdoors)


def is_ceiling(colour: Array, sky: Array) -> bool:
    """Tell whether what was taken for sky is a ceiling: the walls are clear, and it is like no sky.

    A walled garden has the same lines, but its sky ends on an edge, and is either shaded or burnt out.
    """
    colour, sky = (wrapped.resize(each, min(SURFACE.width, sky.shape[1])) for each in (colour, sky))
    if not sky.any():
        return False
    reach = max(round(OPTIONS.skyline * wrapped.per_degree(sky)), 1)
    spread = wrapped.greatest_nearby(colour, reach) - wrapped.least_nearby(colour, reach)
    skyline = sky & wrapped.dilate(~sky, 1)
    is_edgeless = (
        spread[skyline].max(axis=1) < OPTIONS.same_colour
    ).sum() > OPTIONS.false_skyline * skyline.sum()
    darkest, brightest = np.quantile(colour[sky], (0.1, 0.9), axis=0)
    is_paint = (
        (brightest - darkest).max() < OPTIONS.same_colour
        and OPTIONS.paint[0] < darkest.min()
        and brightest.max() < OPTIONS.paint[1]
    )
    return bool(
        (is_edgeless or is_paint)
        and np.median(_room_layout(colour, _lines(colour), 1.0, 0.0).confidence) > OPTIONS.walled
    )


def room_of(own: Photograph, others: Sequence[Photograph], floor: float) -> Layout | None:
    """Find the shell round a station indoors. `floor` is the metres down to it."""
    if not is_indoors(own.sky) or not (others := apart_from(own, others)):
        return None
    width = min(SURFACE.width, own.depth.shape[1])
    colour = wrapped.resize(own.colour, width)
    lines = _lines(colour) * ~wrapped.resize(own.painted, width)
    return _room_layout(colour, lines, floor, _mismatches(own, others, floor, width))


def vouched(own: Photograph, room: Layout | None) -> Photograph:
    """Trust a depth where it lies on clear walls, as no match can on a blank one or through a door."""
    if room is None:
        return own
    on_wall = np.abs(np.log(room.inverse * picked(own.depth, room.inverse.shape[1]))) < OPTIONS.same
    trust = OPTIONS.trust * wrapped.smoothstep(room.confidence, *OPTIONS.sure) * on_wall
    return replace(own, trust=np.maximum(own.trust, wrapped.resize(trust, own.depth.shape[1]) * ~own.sky))


def laid_out(own: Photograph, others: Sequence[Photograph], room: Layout | None) -> Photograph:
    """Give a photograph its room's shell where that is clear or matches better."""
    if room is None:
        return own
    full, width = own.depth.shape[1], room.inverse.shape[1]
    inverse, sure = 1 / picked(own.depth, width), wrapped.smoothstep(room.confidence, *OPTIONS.sure)
    unmeasured = wrapped.smoothstep(wrapped.resize(own.trust, width), *OPTIONS.measured)
    views = Views(own, apart_from(own, others), np.where(sure > 0.5, room.inverse, inverse))
    offers = (inverse, 0.0), (room.inverse, OPTIONS.doubt_cost - OPTIONS.sure_bonus * sure * unmeasured)
    taken = (picked(chosen(views, offers, SURFACE.tear_cost)[1].astype(np.uint8), full) > 0) & ~own.sky
    depth = 1 / inverse_of(resized(nearness_of(room.inverse), full, STEREO.smooth))
    return vouched(replace(own, depth=np.where(taken, depth, own.depth)), room)
