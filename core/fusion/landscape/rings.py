"""Bake a terrain into sheets: rings round the path, each seen from above with one density of texels."""

from typing import Final

import cv2
import numpy as np

from ...geometry import wrapped
from ...geometry.lifting import TERRAIN
from ...geometry.parallel import in_parallel
from ...geometry.tiles import corners_of, quads_of
from ...types import Array, Layer, Sheet
from .ground.small_pieces import texel_of
from .options import TERRAIN_OPTIONS as OPTIONS
from .terrain import Terrain

AT_ONCE: Final = 100_000  # Texels, whose arrays then stay in the cache.


def _texture(terrain: Terrain, plan: Array, mask: Array, axes: Array, texel: float) -> Array:
    """Each point of the grid lies at the centre of its own square of texels."""
    side = OPTIONS.fineness
    offsets = (np.arange(side, dtype=np.float32) - (side - 1) / 2) * np.float32(texel)
    square = np.stack(np.meshgrid(offsets, offsets), axis=-1).reshape(-1, 2) @ axes
    bands = np.array_split(plan[mask], 1 + mask.sum() * side**2 // AT_ONCE)
    colours = in_parallel(lambda band: terrain.colour((band[:, None] + square).reshape(-1, 2), texel), bands)
    texture = np.zeros((len(mask), side, mask.shape[1], side, 3), np.uint8)
    texture.swapaxes(1, 2)[mask] = np.concatenate(colours).reshape(-1, side, side, 3)
    return texture.reshape(side * len(mask), -1, 3)


def _ring(terrain: Terrain, number: int) -> list[Sheet]:
    """It goes on a little under the ring inside it, and under each open sphere's own ground."""
    reach, coarseness = OPTIONS.rings[number]
    texel = max(coarseness, OPTIONS.roamed * bool(terrain.roaming)) * texel_of(terrain.width)
    step = OPTIONS.fineness * texel
    margin = OPTIONS.overlap * step
    hollow = OPTIONS.rings[number - 1][0] if number else -2 * margin
    axes, low, high = terrain.box(reach + margin)
    lines = (
        np.arange(start, end + step, step, dtype=np.float32) for start, end in zip(low, high, strict=True)
    )
    plan = np.stack(np.meshgrid(*lines), axis=-1) @ axes
    aside = terrain.from_walk(plan)
    own = np.max(
        [each.landscape.own(plan - each.station) for each in terrain.sources if each.landscape.is_open],
        axis=0,
    )
    inside = terrain.inside(plan)
    shrunk = [cv2.erode(own, np.ones((3, 3), np.uint8), iterations=k) for k in range(OPTIONS.dip)]
    mask = (aside < reach + margin / 2) & (aside > hollow - margin) & (inside > -margin)
    mask = corners_of(quads_of(mask & (shrunk[-1] < 0.99)))
    if not mask.any():
        return []
    heights = terrain.height(plan) - OPTIONS.tuck * step * wrapped.smoothstep(aside, hollow + margin, hollow)
    dipped = wrapped.smoothstep(np.array(shrunk), 0.9, 1).mean(axis=0)
    heights -= OPTIONS.under * np.maximum(dipped, terrain.covered(plan))
    # On a slope the next link's terrain may lie lower, and a skirt closes the gap.
    heights -= OPTIONS.skirt * terrain.from_path(plan) * np.clip(-inside / step - 1, 0, 1)
    window = tuple(slice(used.min(), used.max() + 1) for used in np.nonzero(mask))
    positions, mask = np.dstack([plan, heights]).astype(np.float32)[window], mask[window]
    texture = _texture(terrain, plan[window], mask, axes, texel)
    colour = cv2.resize(texture, mask.shape[::-1], interpolation=cv2.INTER_AREA)
    return [Sheet(f"{TERRAIN}-{number}", Layer.GROUND, positions, colour, mask, texture)]


def ring_sheets(terrain: Terrain) -> list[Sheet]:
    return [sheet for number in range(len(OPTIONS.rings)) for sheet in _ring(terrain, number)]
