"""Which part of the sphere a panorama covers, and how it is tilted: Google's Photo Sphere XMP."""

import math
from dataclasses import dataclass
from typing import Final

import numpy as np
from scipy.spatial.transform import Rotation

from ..geometry.projection import components, panorama_rays
from ..storage.pictures.reading import CROP_TAGS, FOUND_TILT_TAGS, TILT_TAGS, Picture
from ..types import Array


@dataclass(frozen=True)
class PlacingOptions:
    """The settings by which a picture is placed on the sphere, and retouched from there."""

    aspect_tolerance: float = 0.02
    narrowest: float = 1 / 36  # Of a turn. Crop fields that claim less are taken to be wrong.
    full_width_step: int = 2048  # Pixels. At full quality a panorama's width is a multiple of it.
    canvas_width_step: int = 1024  # Pixels round a panorama. The fills work on multiples of it.
    coarse: int = 2048  # Pixels across a photograph at which it is told which of them are painted.
    longer_side: float = 70.0  # Degrees. To be searched, an ordinary photograph needs only a likely lens.


OPTIONS = PlacingOptions()


@dataclass(frozen=True)
class Crop:
    """The unit is a turn. `left` is from the back of the sphere; `top` is down from the horizon."""

    left: float
    top: float
    width: float
    height: float
    cylindrical: bool = False


WHOLE_SPHERE: Final = Crop(0, -0.25, 1, 0.5)


def has_aspect(size: tuple[float, float], aspect: float) -> bool:
    return abs(size[0] / size[1] / aspect - 1) <= OPTIONS.aspect_tolerance


def rounded_up(pixels: float, step: int) -> int:
    return math.ceil(round(pixels) / step) * step


def recorded_crop(picture: Picture) -> Crop | None:
    """Return None if the fields are absent, or no longer describe the picture. Resizing leaves them true."""
    if not all(name in picture.numbers for name in CROP_TAGS):
        return None
    full_width, full_height, width, height, left, top = (picture.numbers[name] for name in CROP_TAGS)
    if min(full_width, width, height) < 1 or not has_aspect(picture.size, width / height):
        return None
    cylindrical = picture.cylindrical
    horizon = 0 if cylindrical else full_height / 2
    crop = Crop(
        left / full_width % 1,
        (top - horizon) / full_width,
        min(width / full_width, 1),
        height / full_width,
        cylindrical,
    )
    limit = (1 if cylindrical else 0.25) * (1 + 2 * OPTIONS.aspect_tolerance)
    on_sphere = -limit <= crop.top and crop.top + crop.height <= limit
    if not (on_sphere and OPTIONS.narrowest <= width / full_width <= 1 + OPTIONS.aspect_tolerance):
        return None
    whole = not cylindrical and np.allclose([crop.left, crop.width, crop.height], [0, 1, 0.5], atol=1e-3)
    return WHOLE_SPHERE if whole else crop


def has_found_tilt(picture: Picture) -> bool:
    return all(name in picture.numbers for name in FOUND_TILT_TAGS)


def recorded_tilt(picture: Picture, projection: str) -> tuple[float, float]:
    """Return degrees of pitch and roll. The projection equirect takes no tilt but the camera's own."""
    tags = FOUND_TILT_TAGS if has_found_tilt(picture) and projection != "equirect" else TILT_TAGS
    pitch, roll = (picture.numbers.get(name, 0.0) for name in tags)
    return pitch % 360, roll % 360


def world_from_picture(tilt: tuple[float, float]) -> Array:
    """The specification's R_X(pitch) · R_Y(roll) has X to the right and Y ahead; here X is ahead."""
    return Rotation.from_euler("YX", [-tilt[0], tilt[1]], degrees=True).as_matrix().astype(np.float32)


def found_turn(picture: Picture, projection: str) -> Array:
    """Return the rotation from the panorama as it was given to the one that is read."""
    read, given = (world_from_picture(recorded_tilt(picture, way)) for way in (projection, "equirect"))
    return read @ given.T


def tilt_with(up: Array) -> tuple[float, float]:
    """Return the pitch and roll of a picture in which this unit vector points up."""
    return float(np.degrees(np.arcsin(np.clip(up[0], -1, 1)))), float(np.degrees(np.arctan2(up[1], up[2])))


def positions_in_picture(crop: Crop, tilt: tuple[float, float], width: int) -> tuple[Array, Array]:
    """Find where the picture shows each pixel of a level panorama: across and down, from 0 to 1."""
    x, y, z = components(panorama_rays(width) @ world_from_picture(tilt))
    slope = z / np.maximum(np.hypot(x, y), 1e-6)
    across = (0.5 - np.arctan2(y, x) / (2 * np.pi) - crop.left) % 1
    down = -(slope if crop.cylindrical else np.arctan(slope)) / (2 * np.pi) - crop.top
    return across / crop.width, down / crop.height
