"""A row of buildings cannot come down to a border as a hill does. It ends upright, and has a side there."""

import numpy as np

from ...geometry import wrapped
from ...geometry.lifting import Surface, sheet_of
from ...geometry.projection import latitudes, lengths, longitudes
from ...types import Array, Layer, Sheet
from ..blocks import Block
from .options import BUILDING_OPTIONS as OPTIONS
from .relief import smoothed


def built_bearings(block: Block, count: int) -> Array:
    """Tell for so many bearings whether the edges above the horizon are upright more often than by chance."""
    width = block.sky.shape[1]
    grey = np.log(wrapped.resize(block.colour, width).mean(axis=2, dtype=np.float32) + 10)
    down, across = np.abs(np.gradient(wrapped.blur(grey, OPTIONS.sharpness)[: width // 4]))
    land = wrapped.erode(block.front.mask, 4 * OPTIONS.sharpness)[: width // 4]
    steep = across * (across > down) * land
    upright, every = (
        smoothed(each.sum(axis=0, keepdims=True), 1, OPTIONS.smoothing * width / 360)[0]
        for each in (steep * (down < OPTIONS.lean * across), steep + OPTIONS.plain * land)
    )
    return (upright > OPTIONS.upright * every)[np.arange(count) * width // count]


def side_sheets(block: Block, stays: Array, goes: Array) -> list[Sheet]:
    """Fold back the first of the façade that `goes`, wherever that meets some that `stays`.

    Both hold one flag for each bearing. A side lies along a ray, so its own station does not see it.
    """
    front, sheets, width = block.front, [], block.sky.shape[1]
    away, rise = lengths(front.positions[..., :2]), np.tan(latitudes(width // 2))[:, None]
    is_wall = front.mask & (away > OPTIONS.near) & (rise > -OPTIONS.foot)
    for way in (1, -1):
        for end in (np.flatnonzero(stays & np.roll(goes, -way)) + 0.5) * width / len(stays):
            if not (own := is_wall[:, int(end)] & (rise[:, 0] > 0)).any():
                continue
            reach, turn = np.median(away[own, int(end)]), longitudes(width)[int(end)]
            folded = way * (np.arange(width) - int(end)) % width * np.float32(2 * np.pi / width)
            axes = (1 + folded) * np.cos(turn), (1 + folded) * np.sin(turn), rise
            positions = (reach * np.stack(np.broadcast_arrays(*axes), axis=-1)).astype(np.float32)
            mask = wrapped.holding(is_wall & (folded < OPTIONS.side), is_wall & (folded == 0))
            sheets += sheet_of(
                f"side-{len(sheets)}", Layer.BACKGROUND, Surface(positions, mask), block.colour
            )
    return sheets
