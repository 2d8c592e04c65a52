"""How scenery ends toward a border: a hill comes down, and a tree or a tower stays whole or is left out."""

import cv2
import numpy as np

from ...geometry import wrapped
from ...geometry.projection import bearings, lengths
from ...types import Array, Sheet
from ..options import OPENING_OPTIONS
from .buildings import built_bearings, side_sheets
from .landscape import Landscape
from .options import BUILDING_OPTIONS
from .options import WEDGE_OPTIONS as OPTIONS
from .relief import RADII, polar_positions, read_polar, smoothed
from .wedges import within


def base_of(landscape: Landscape, plan: Array) -> Array:
    """Return the height on which scenery stands. Far off, a hill is scenery down to its foot."""
    heights = read_polar(landscape.relief, plan)
    return heights - read_polar(landscape.far, plan) * np.maximum(heights, 0)


def _tops(landscape: Landscape) -> Array:
    """Return a polar map of the scenery's height, for each metre from the station."""
    tops, block = np.zeros_like(landscape.relief), landscape.block
    for surface in (block.land, block.near):
        points = surface.positions[::2][surface.mask[::2]]
        plan = points[:, :2]
        row = np.searchsorted(RADII[:-1, 0], lengths(plan))
        column = ((0.5 - bearings(plan) / (2 * np.pi)) * tops.shape[1]).astype(int) % tops.shape[1]
        heights = points[:, 2] + np.float32(landscape.eye_height) - base_of(landscape, plan)
        np.maximum.at(tops, (row, column), heights)
    return tops / RADII


def _towers(skyline: Array) -> tuple[Array, Array]:
    """Number the runs of a (1, W) skyline that stand out steeply. Return also the skyline without them."""
    window = (1, round(OPTIONS.tower * wrapped.per_degree(skyline)) | 1)
    broad = wrapped.morphology(skyline, cv2.MORPH_OPEN, window)
    labels, count = wrapped.label(skyline > broad + OPTIONS.rough)
    rises, feet = np.zeros((2, count + 1), np.float32)
    np.maximum.at(rises, labels, skyline - broad)
    np.maximum.at(feet, labels, broad)
    widths = np.bincount(labels[0], minlength=count + 1) * 2 * np.pi / skyline.shape[1]
    labels *= (rises > np.maximum(OPTIONS.steep * widths, OPTIONS.free * feet))[labels]
    return labels[0], np.where(labels > 0, broad, skyline)


def lowering_of(landscape: Landscape) -> tuple[Array, list[Sheet]]:
    """Return a polar map of the factor on the scenery's height, and a side for each building that it cuts."""
    tops, plan, wedge = _tops(landscape), polar_positions(), landscape.wedge
    far, walls = tops * (landscape.far > 0), (tops * (BUILDING_OPTIONS.near < RADII)).argmax(axis=0)
    towers, hills = _towers(far.max(axis=0, keepdims=True))
    tops = np.where(landscape.far > 0, np.minimum(tops, hills), tops)
    tops = smoothed(wrapped.morphology(tops, cv2.MORPH_DILATE, OPTIONS.around), *OPTIONS.smoothing)
    room = np.minimum(wedge.flank_room(plan), 2 * (wedge.from_path(plan) - OPENING_OPTIONS.corridor)) / RADII
    # A peak that is steep in itself stays whole in the middle of the wedge.
    factor = np.maximum(within(tops, OPTIONS.flank * room), wrapped.smoothstep(room, 0, 1))
    stays = np.bincount(towers, room[far.argmax(axis=0), np.arange(len(towers))] - OPTIONS.tower_room) > 0
    is_built = built_bearings(landscape.block, len(towers)) & (towers == 0) & (walls > 0)
    has_room = room[walls, np.arange(len(walls))] > OPTIONS.tower_room
    has_room = smoothed(has_room[None], 1, OPTIONS.smoothing[1])[0] > 0.5
    factor = np.where(is_built & (BUILDING_OPTIONS.near < RADII), has_room, factor)
    factor = np.where((towers > 0) & (landscape.far > 0), stays[towers], factor).astype(np.float32)
    return factor, side_sheets(landscape.block, is_built & has_room, is_built & ~has_room)
