"""Open land is a function of the plane, so round the cameras it is made again as it is round the path."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Final

import cv2
import numpy as np
from scipy.spatial import KDTree

from ..geometry.colour import BLACK, to_bytes
from ..geometry.lifting import CARDS, TERRAIN, card_side, textured
from ..geometry.parallel import in_parallel
from ..geometry.projection import lengths, nearest_distance
from ..geometry.tiles import as_tiles, quad_sides, quads_of
from ..protocols import Land
from ..types import Array, Sheet
from .fitting import grid_of, inside, piece_of, without
from .options import OPTIONS

Field = Callable[[Array], Array]  # Of (N, 2) positions.
FINER: Final = "-finer"  # Ends the name of terrain that is composed again, until it is restored.
AT_ONCE: Final = 100_000  # Texels, whose arrays then stay in the cache.


def _steps(sheet: Sheet) -> Array:
    """Return the (2, 2) metres in plan from one point of a terrain's grid to the next, down and across."""
    return np.median(np.stack(quad_sides(sheet, *np.nonzero(quads_of(sheet.mask))))[..., :2], axis=1)


def _halved(sheet: Sheet, fineness: int, eyes: Array, longest: float) -> Iterator[Sheet]:
    """Yield what is fine enough of it, and of each piece with half the step that is cut from the rest."""
    step = float(lengths(_steps(sheet)[0]))
    coarse = step / fineness > OPTIONS.terrain_texel * longest * nearest_distance(sheet.positions, eyes)
    quads = quads_of(sheet.mask) & ~quads_of(~coarse)
    if step / fineness < 2 * OPTIONS.terrain_texel * longest * OPTIONS.nearest or not quads.any():
        yield sheet
        return
    rest = without(sheet, quads)
    sunk = OPTIONS.tuck * step * np.minimum(inside(sheet, quads), OPTIONS.overlap)
    yield replace(rest, positions=rest.positions - sunk[..., None] * np.array([0, 0, 1], np.float32))
    grid = grid_of(quads, [np.full(count, 2) for count in quads.shape])
    piece = piece_of(replace(sheet, texture=None), quads, *grid, sheet.name + FINER)
    yield from _halved(piece, fineness, eyes, longest)


def _composed(piece: Sheet, side: int, halvings: int, land: Land) -> Sheet:
    """It keeps its broad colour, which the user or a model may have painted."""
    mask, steps = piece.mask, _steps(piece) / side
    square = (np.indices((side, side)).reshape(2, -1).T - (side - 1) / 2) @ steps
    plan = (piece.positions[mask][:, None, :2] + square).astype(np.float32).reshape(-1, 2)
    colour = partial(land.colour, texel=float(lengths(steps[0])))
    texels = np.concatenate(in_parallel(colour, np.array_split(plan, 1 + len(plan) // AT_ONCE)))
    texels = texels.reshape(-1, side, side, 3) + np.float32(BLACK)
    tones = np.zeros((2, *mask.shape, 3), np.float32)
    tones[:, mask] = piece.colour[mask] + BLACK, texels.mean(axis=(1, 2))
    old, new = (cv2.GaussianBlur(tone, (0, 0), OPTIONS.terrain_tone * 2**halvings)[mask] for tone in tones)
    texture = np.zeros((len(mask), side, mask.shape[1], side, 3), np.uint8)
    texture.swapaxes(1, 2)[mask] = to_bytes(texels * (old / new)[:, None, None] - BLACK)
    texture = texture.reshape(side * len(mask), -1, 3)
    return textured(piece.name, piece.layer, piece.positions, texture, mask)


def finer_terrain(sheets: Sequence[Sheet], eyes: Array, longest: float, land: Land) -> Iterator[Sheet]:
    """From the (E, 3) `eyes`, a texel that spans more than `longest` radians is enlarged."""
    for sheet in sheets:
        is_terrain = sheet.name.startswith(TERRAIN)
        rest, *pieces = _halved(sheet, sheet.fineness, eyes, longest) if is_terrain else [sheet]
        yield rest
        for halvings, piece in enumerate(pieces, 1):
            if piece.mask.any():
                yield _composed(piece, sheet.fineness, halvings, land)


def _is_resown(points: Array, eyes: Array, from_walk: Field) -> Array:
    (most, share), plan = OPTIONS.resown, points[:, :2]
    is_aside = nearest_distance(plan, eyes[:, :2]) < share * from_walk(plan)
    return is_aside & (nearest_distance(points, eyes) < most)


def _weeded(sheet: Sheet, eyes: Array, longest: float, from_walk: Field, is_sown: bool) -> Sheet:
    side = card_side(sheet)
    masks, positions = as_tiles(sheet.mask, side), as_tiles(sheet.positions, side)
    middles = (positions * masks[..., None]).sum(axis=(1, 2)) / masks.sum(axis=(1, 2)).clip(1)[:, None]
    both = masks[:, 1:] & masks[:, :-1]
    texels = (lengths(np.diff(positions, axis=1)) * both).max(axis=(1, 2))
    is_blurred = texels > OPTIONS.blurred_plant * longest * nearest_distance(middles, eyes)
    goes = is_blurred | _is_resown(middles, eyes, from_walk) & is_sown
    kept = (masks & ~goes[:, None, None]).reshape(-1, sheet.mask.shape[1] // side, side, side)
    return replace(sheet, mask=kept.swapaxes(1, 2).reshape(sheet.mask.shape))


def replanted(
    sheets: Sequence[Sheet], eyes: Array, longest: float, from_walk: Field, land: Land | None
) -> list[Sheet]:
    """Plants were chosen to be seen from the path. Those by the cameras make way for finer ones."""
    kept = [
        _weeded(each, eyes, longest, from_walk, bool(land)) if card_side(each) else each for each in sheets
    ]
    if not land:
        return kept
    ground = np.concatenate([each.positions[each.mask] for each in sheets if each.name.startswith(TERRAIN)])
    tree = KDTree(ground[:, :2])

    def height(plan: Array) -> Array:
        away, nearest = tree.query(plan)
        return np.where(
            (away < 0.5) & _is_resown(ground[nearest], eyes, from_walk), ground[nearest, 2], np.nan
        )

    sown = land.plants(height)
    return [*kept, *(replace(each, name=each.name.replace(CARDS, f"{CARDS}-near")) for each in sown)]
