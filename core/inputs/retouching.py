"""Carry what is painted on a panorama back into the photograph that it was read from."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from ..geometry import wrapped
from ..geometry.projection import focal_length, unit_vectors
from ..storage.pictures.reading import WORKING_SIDE, Picture, read_picture
from ..types import Array
from .photo_sphere import OPTIONS, Crop, rounded_up, world_from_picture
from .photographs import level_panorama, open_panorama, place_picture


@dataclass(frozen=True)
class Canvas:
    """A photograph as it lies on a level panorama."""

    picture: Picture
    rays: Callable[[Array, Array], Array]  # Toward places in the picture: across and down, from 0 to 1.
    shown: Array  # The pixels of the panorama that it covers.
    eyes: tuple[int, int] = (1, 1)  # How often its file holds it, down and across.

    @property
    def width(self) -> int:
        return self.shown.shape[1]

    def _rays_at(self, rows: Array, columns: Array, size: tuple[int, int]) -> Array:
        across, down = (
            (index.astype(np.float32) + 0.5) / side for index, side in zip((columns, rows), size, strict=True)
        )
        return self.rays(across, down)

    def retouched(self, panorama: Array, painted: Array) -> Picture:
        """Return the file's picture, with a uint8 panorama wherever that is `painted`.

        Only the first eye of a stereo pair is ever read, so it takes the place of the second too.
        """
        picture, (width, height) = self.picture, self.picture.size
        shrink = math.ceil(width / OPTIONS.coarse)
        coarse = math.ceil(width / shrink), math.ceil(height / shrink)
        rows, columns = np.indices(coarse[::-1])
        touched = wrapped.sample(painted, self._rays_at(rows, columns, coarse)).astype(np.uint8)
        touched = cv2.resize(cv2.dilate(touched, np.ones((3, 3), np.uint8)), picture.size)
        rows, columns = np.nonzero(touched & picture.shown)
        levels = wrapped.sample(panorama, self._rays_at(rows, columns, picture.size), cv2.INTER_CUBIC)
        pixels = picture.pixels.copy()
        pixels[rows, columns] = _light_of_levels(picture)[levels] if picture.linear else levels
        shown = np.tile(picture.shown, self.eyes)
        return replace(picture, pixels=np.tile(pixels, (*self.eyes, 1)), shown=shown)


def _light_of_levels(picture: Picture) -> Array:
    """Find for each of the 256 levels the least light that is exposed to it."""
    least = np.full(256, np.inf, np.float32)
    np.minimum.at(least, picture.resized(*picture.size)[0][picture.shown], picture.pixels[picture.shown])
    known = np.flatnonzero(np.isfinite(least))
    return np.interp(np.arange(256), known, least[known]).astype(np.float32)


def rays_of_picture(crop: Crop, tilt: tuple[float, float], across: Array, down: Array) -> Array:
    """Invert `positions_in_picture`."""
    up = -2 * np.pi * (crop.top + down * crop.height)
    longitude = 2 * np.pi * (0.5 - crop.left - across * crop.width)
    return unit_vectors(longitude, np.arctan(up) if crop.cylindrical else up) @ world_from_picture(tilt).T


def _holding(pixels_round: float) -> int:
    return min(rounded_up(pixels_round, OPTIONS.canvas_width_step), WORKING_SIDE)


def panorama_canvas(path: Path, projection: str, horizon: float | None) -> Canvas:
    picture, crop, tilt = open_panorama(path, projection, horizon)
    _, missing = level_panorama(
        path, picture, crop, tilt, _holding(picture.size[0] / crop.width), projection, 0
    )
    width, height = read_picture(path).size if projection == "stereo" else picture.size
    eyes = round(height / picture.size[1]), round(width / picture.size[0])
    return Canvas(picture, partial(rays_of_picture, crop, tilt), ~missing, eyes)


def photograph_canvas(path: Path) -> tuple[Canvas, Array]:
    """Return the canvas, and the panorama with the photograph straight ahead."""
    picture = read_picture(path)
    (width, height), focal = picture.size, focal_length(max(picture.size), OPTIONS.longer_side)

    def rays(across: Array, down: Array) -> Array:
        return np.stack([np.full_like(across, focal), (0.5 - across) * width, (0.5 - down) * height], axis=-1)

    fov = math.degrees(2 * math.atan(width / 2 / focal))
    colour, shown = place_picture(picture, _holding(2 * math.pi * focal), fov)
    return Canvas(picture, rays, shown), colour
