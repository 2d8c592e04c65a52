"""Equations 2 and 3: a layered panorama as sheets, torn at its depth edges."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy import ndimage

from ..types import Array, Layer, LayeredPanorama, Sheet
from . import wrapped
from .projection import latitudes, lengths, longitudes, unit_vectors
from .tiles import corners_of, quads_of

LAND = "land"  # The sheet of all land but the ground.
TERRAIN = "terrain"  # Starts the name of a sheet that is a grid in plan.
CARDS = "cards"  # Starts the name of a sheet of flat, square tiles. Their side ends it.


@dataclass(frozen=True)
class LiftingOptions:
    """The settings by which a panorama is torn into sheets."""

    apart: float = 1.02  # Times as far as a thing, from which the land is a layer of its own behind it.
    step: float = 0.12  # Share of the depth by which neighbours differ across an edge, at least.
    nearest_plane: float = 0.7  # m. No slope is an edge if a plane this near the station could make it.
    steepest_ground: float = 0.7  # Rise for each metre.
    ground_probe: int = 256  # The panorama on which ground is told from other land.
    seam: int = 2  # Pixels by which the ground and the rest of the land overlap.


OPTIONS = LiftingOptions()


@dataclass(frozen=True)
class Surface:
    """One layer of a panorama in space, measured from where it was seen."""

    positions: Array  # (H, 2H, 3) float32
    mask: Array  # (H, 2H) bool


def card_side(sheet: Sheet) -> int:
    """Return the grid points along a side of each card, or 0 if the sheet holds no cards."""
    match = re.fullmatch(rf"{CARDS}-.*-(\d+)", sheet.name)
    return int(match[1]) if match else 0


def depth_steps(inverse: Array, mask: Array) -> tuple[Array, Array, Array]:
    """Find a mask's pixels that touch a depth edge, and the greatest and least inverse depth beside each."""
    nearest = wrapped.greatest_nearby(np.where(mask, inverse, np.float32(0)), 1)
    farthest = wrapped.least_nearby(np.where(mask, inverse, np.float32(np.inf)), 1)
    slope = 2 * 2 * np.pi / inverse.shape[1] / OPTIONS.nearest_plane
    return mask & (nearest - farthest > np.maximum(OPTIONS.step * nearest, slope)), nearest, farthest


def drawn(mask: Array) -> Array:
    """Return the pixels of a panorama's mask that are the corner of a quad."""
    return wrapped.across_seam(lambda padded: corners_of(quads_of(padded)), mask, 1)


def with_footprints(mask: Array) -> Array:
    """A twig one pixel thin has no quad, so it is given the next row and column."""
    thin = mask & ~drawn(mask)
    thin |= np.roll(thin, 1, axis=1)
    return mask | thin | np.pad(thin[:-1], ((1, 0), (0, 0)))


def near_layer(panorama: LayeredPanorama) -> Array:
    """Return what stands before the land and is no object, less the far side of each depth edge within it."""
    inverse = 1 / panorama.depth
    before = (panorama.depth * OPTIONS.apart < panorama.background_depth) | panorama.background_sky
    before &= ~panorama.sky & (panorama.objects == 0)
    # It goes on a little wherever it is all of a piece with the land, so that no crack opens there.
    _, nearest, _ = depth_steps(inverse, before)
    mask = with_footprints(before) | ~panorama.sky & (np.abs(inverse - nearest) < OPTIONS.step * inverse)
    steps, nearest, _ = depth_steps(inverse, mask)
    return drawn(mask & ~(steps & (inverse < (1 - OPTIONS.step) * nearest)))


def window_of(mask: Array) -> tuple[Array, Array]:
    """Return rows and columns that hold a mask in one piece. All round, the first column comes twice."""
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    gaps = np.diff(columns, append=columns[0] + mask.shape[1])
    start, count = columns[gaps.argmax()] + gaps.max(), mask.shape[1] - gaps.max() + 1 + (gaps.max() == 1)
    return np.arange(rows[0], rows[-1] + 1), (start + np.arange(count)) % mask.shape[1]


def _crop(picture: Array, rows: Array, columns: Array, width: int) -> Array:
    fineness = picture.shape[1] // width
    rows, columns = ((fineness * lines[:, None] + np.arange(fineness)).ravel() for lines in (rows, columns))
    return picture.take(rows, axis=0).take(columns, axis=1)


def facing(sheet: Sheet, normals: Array, to_eye: Array) -> Array:
    """Return the signs that turn (N, 3) normals outward. Terrain faces up, even away from the eye."""
    return np.sign(
        normals[:, 2] if sheet.name.startswith(TERRAIN) else np.einsum("ni,ni->n", normals, to_eye)
    )


def textured(name: str, layer: Layer, positions: Array, picture: Array, mask: Array) -> Sheet:
    if len(picture) == len(mask):
        return Sheet(name, layer, positions, picture, mask)
    colour = cv2.resize(picture, mask.shape[::-1], interpolation=cv2.INTER_AREA)
    return Sheet(name, layer, positions, colour, mask, picture)


def sheet_of(name: str, layer: Layer, surface: Surface, picture: Array) -> list[Sheet]:
    """Make a sheet that is cropped to what it uses, or none if that is nothing."""
    mask = drawn(surface.mask)
    if not mask.any():
        return []
    window = (*window_of(mask), mask.shape[1])
    positions, picture, mask = (_crop(grid, *window) for grid in (surface.positions, picture, mask))
    # Pixel centres stop short of the poles, which would leave a pinhole.
    for pole, reached in ((0, window[0][0] == 0), (-1, window[0][-1] == len(surface.mask) - 1)):
        if reached and mask[pole].all():
            positions[pole] = positions[pole].mean(axis=0)
    return [textured(name, layer, positions, picture, mask)]


def ground_of(positions: Array) -> Array:
    """Return what one could walk to from under the station, going straight out."""
    small = wrapped.resize(positions, OPTIONS.ground_probe)[::-1]
    rise, run = np.diff(small[..., 2], axis=0), np.diff(lengths(small[..., :2]), axis=0)
    underfoot = latitudes(len(small))[1:, None] > np.radians(60)
    gentle = (np.abs(rise) < OPTIONS.steepest_ground * run) | underfoot
    rows = np.logical_and.accumulate(gentle[: len(small) // 2 - 1], axis=0).sum(axis=0)
    # One stone must not end it.
    rows = ndimage.gaussian_filter1d(ndimage.grey_closing(rows, 15, mode="wrap") + 0.0, 1.5, mode="wrap")
    top = np.interp(longitudes(positions.shape[1]), longitudes(OPTIONS.ground_probe), rows, period=2 * np.pi)
    return latitudes(len(positions))[:, None] < (top / len(small) - 0.5) * np.pi


def land_sheets(land: Surface, picture: Array) -> list[Sheet]:
    ground = ground_of(land.positions)
    rest = wrapped.dilate(~ground, OPTIONS.seam)
    return [
        *sheet_of("surface", Layer.GROUND, replace(land, mask=land.mask & ground), picture),
        *sheet_of(LAND, Layer.BACKGROUND, replace(land, mask=land.mask & rest), picture),
    ]


def _front_and_back(front: Array, back: Array, gap: int = 1) -> Array:
    return np.hstack([front, np.zeros_like(front[:, :gap]), back[:, ::-1]])


def object_sheets(panorama: LayeredPanorama) -> Iterator[tuple[Sheet, tuple[int, int]]]:
    """Yield each object as one closed body, its back beside its front, and its foot's row and column."""
    width = panorama.width
    for number, box in enumerate(ndimage.find_objects(panorama.objects), 1):
        if box is None:
            continue
        own = np.zeros(panorama.objects.shape, bool)
        own[box] = panorama.objects[box] == number
        rows, columns = window_of(own)
        layers = own, panorama.depth, panorama.thickness, panorama.colour
        mask, depth, thickness, picture = (_crop(grid, rows, columns, width) for grid in layers)
        if not quads_of(mask).any():
            continue
        rays = unit_vectors(longitudes(width)[columns], latitudes(width // 2)[rows, None])
        positions = _front_and_back(rays * depth[..., None], rays * (depth + thickness)[..., None])
        picture = _front_and_back(picture, picture, len(picture) // len(mask))
        foot = int(rows[-1]), int(columns[int(np.median(np.flatnonzero(mask[-1])))])
        mask = _front_and_back(mask, mask)
        yield textured(f"object-{number:03d}", Layer.FOREGROUND, positions, picture, mask), foot
