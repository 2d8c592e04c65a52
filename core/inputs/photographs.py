"""Users' panoramas and photographs, placed on the sphere. What is accepted: docs/inputs.md."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Final

import cv2
import numpy as np

from ..errors import UserError
from ..geometry import wrapped
from ..geometry.projection import focal_length, latitudes, panorama_rays, perspective_pixels
from ..spec import PANORAMA_WIDTHS
from ..storage.pictures.reading import Picture, read_picture
from ..types import Array, Camera
from .blanks import without_blanks
from .closure import likely_kind, stereo_axis, without_bars
from .photo_sphere import (
    OPTIONS,
    WHOLE_SPHERE,
    Crop,
    found_turn,
    has_aspect,
    has_found_tilt,
    positions_in_picture,
    recorded_crop,
    recorded_tilt,
    rounded_up,
)

CHECK_WIDTH: Final = 128
LEAST_SHOWN: Final = 0.01  # Of a panorama's pixels.
FILM_DIAGONAL: Final = math.hypot(36, 24)  # mm
MILLIMETRES: Final = {2: 25.4, 3: 10.0, 4: 1.0}  # In each of EXIF's resolution units.
FOV_RANGE: Final = (5, 170)


def check_panorama(
    path: Path, projection: str = "auto", nadir_patch: float = 0.0, horizon: float | None = None
) -> None:
    """Refuse now whatever `read_panorama` would refuse later."""
    read_panorama(path, CHECK_WIDTH, projection, nadir_patch, horizon)


def read_panorama(
    path: Path, width: int, projection: str = "auto", nadir_patch: float = 0.0, horizon: float | None = None
) -> tuple[Array, Array]:
    """Return the level (width / 2, width, 3) uint8 sRGB panorama, and a mask of what is left to fill.

    That is what the file does not show, and everything within `nadir_patch` degrees of straight down.
    `horizon` is how far down the picture that lies, as a share of its height. At full quality the panorama is
    only as wide as its source needs.
    """
    return level_panorama(path, *open_panorama(path, projection, horizon), width, projection, nadir_patch)


def level_panorama(
    path: Path,
    picture: Picture,
    crop: Crop,
    tilt: tuple[float, float],
    width: int,
    projection: str,
    nadir_patch: float,
) -> tuple[Array, Array]:
    """Do as `read_panorama` does, with a file that is open."""
    if width == PANORAMA_WIDTHS["full"]:
        width = min(rounded_up(picture.size[0] / crop.width, OPTIONS.full_width_step), width)
    colour, shown = on_sphere(without_blanks(picture), crop, tilt, width)
    if nadir_patch and has_found_tilt(picture):  # The tripod or logo has turned with the picture.
        camera_up = found_turn(picture, projection)[:, 2]
        shown &= panorama_rays(width) @ camera_up > -math.cos(math.radians(nadir_patch))
    else:
        shown &= (np.degrees(latitudes(width // 2)) > nadir_patch - 90)[:, None]
    if shown.mean() < LEAST_SHOWN:
        raise UserError(f"{path} shows almost none of the sphere.", "Give it with --image, or use another.")
    if not shown.all():
        colour[~shown] = colour[shown].mean(axis=0)
    return colour, ~shown


def on_sphere(picture: Picture, crop: Crop, tilt: tuple[float, float], width: int) -> tuple[Array, Array]:
    """Return the level (width / 2, width, 3) uint8 sRGB panorama, and what of it is shown."""
    colour, shown = picture.resized(*(max(round(width * turns), 2) for turns in (crop.width, crop.height)))
    if crop != WHOLE_SPHERE or any(tilt):
        across, down = positions_in_picture(crop, tilt, width)
        columns, rows = across * shown.shape[1] - 0.5, down * shown.shape[0] - 0.5
        colour, shown = _sample(colour, shown, columns, rows, wraps=crop.width == 1)
        shown &= (across <= 1) & (np.abs(down - 0.5) <= 0.5 + 1e-6)
    return colour, shown


def read_light(
    path: Path, width: int, projection: str = "auto", horizon: float | None = None
) -> Array | None:
    """Place an HDR file's float32 linear light as `read_panorama` would, with 0 where it shows nothing.

    None for a file that is made for a display. The light is only averaged, so a sun keeps its energy.
    """
    picture, crop, tilt = open_panorama(path, projection, horizon)
    if not picture.linear:
        return None
    size = [max(round(width * turns), 2) for turns in (crop.width, crop.height)]
    method = cv2.INTER_AREA if size[0] <= picture.size[0] else cv2.INTER_LINEAR
    light = cv2.resize(picture.pixels, size, interpolation=method)
    if crop == WHOLE_SPHERE and not any(tilt):
        return light
    across, down = positions_in_picture(crop, tilt, width)
    light = wrapped.remap(light, across * size[0] - 0.5, down * size[1] - 0.5)
    return light * ((across <= 1) & (np.abs(down - 0.5) <= 0.5))[..., None]


def open_panorama(
    path: Path, projection: str, horizon: float | None
) -> tuple[Picture, Crop, tuple[float, float]]:
    return as_panorama(path, _read(path), projection, horizon)


def as_panorama(
    path: Path, picture: Picture, projection: str, horizon: float | None
) -> tuple[Picture, Crop, tuple[float, float]]:
    """Return one eye's view of a file's picture, the part of the sphere that it covers, and its tilt."""
    if projection == "stereo":
        picture = _first_eye(path, picture)
    return picture, _crop(path, picture, projection, horizon), recorded_tilt(picture, projection)


def check_photograph(path: Path, fov: float | None, horizon: float | None = None) -> None:
    place_photograph(path, CHECK_WIDTH, fov, horizon)


def place_photograph(
    path: Path, width: int, fov: float | None, horizon: float | None = None
) -> tuple[Array, Array]:
    """Return a grey panorama with the photograph straight ahead, and the bool mask of what that covers.

    `fov` is horizontal, in degrees; None reads it from EXIF. Without a `horizon` the camera was level.
    """
    picture = _read(path)
    return place_picture(picture, width, _field_of_view(path, picture, fov), horizon)


def place_picture(
    picture: Picture, width: int, fov: float, horizon: float | None = None
) -> tuple[Array, Array]:
    # As many pixels to a degree at its centre as the panorama has.
    scale = min(width / np.pi * math.tan(math.radians(fov) / 2) / picture.size[0], width / max(picture.size))
    below_centre = 0 if horizon is None else (horizon - 0.5) * picture.size[1]
    pitch = math.degrees(math.atan(below_centre / focal_length(picture.size[0], fov)))
    camera = Camera((0, 0, 0), *(max(round(side * scale), 2) for side in picture.size), pitch=pitch, fov=fov)
    columns, rows, ahead = perspective_pixels(panorama_rays(width), camera)
    canvas, known = _sample(*picture.resized(camera.width, camera.height), columns, rows, wraps=False)
    known &= (ahead > 0) & (np.abs(columns - (camera.width - 1) / 2) <= camera.width / 2)
    known &= np.abs(rows - (camera.height - 1) / 2) <= camera.height / 2
    canvas[~known] = 128
    return canvas, known


def _read(path: Path) -> Picture:
    picture = read_picture(path)
    if not picture.shown.any():
        raise UserError(f"{path} is transparent all over.", "Save it without an alpha channel.")
    return picture


def _first_eye(path: Path, picture: Picture) -> Picture:
    width, height = picture.size
    axis = 0 if has_aspect(picture.size, 1) else 1 if has_aspect(picture.size, 4) else stereo_axis(picture)
    if axis is None:
        raise UserError(
            f"{path} is {width}×{height}, which is not a stereo pair of panoramas.",
            "A pair is square, or four times as wide as high. Leave --projection out for this file.",
        )
    eye = np.s_[:, : width // 2] if axis else np.s_[: height // 2]
    return replace(picture, pixels=picture.pixels[eye], shown=picture.shown[eye])


def _crop(path: Path, picture: Picture, projection: str, horizon: float | None) -> Crop:
    width, height = picture.size
    crop = recorded_crop(picture)
    is_called_strip = projection == "strip" or (projection == "auto" and horizon is not None)
    if not crop and width > 2 * height and is_called_strip:
        crop = Crop(0, -height / width / 2, 1, height / width)
    if not crop and projection in ("auto", "strip") and (found := likely_kind(picture)):
        kind, cure = found
        if has_aspect(picture.size, 2):
            cure += " If it is an equirectangular panorama after all, use --projection equirect."
        raise UserError(f"{path} is not a 360° panorama: it seems to be {kind}.", cure)
    if not crop and projection == "auto" and (inner := without_bars(picture).size[1]) < height:
        crop = Crop(0, -height / inner / 4, 1, height / inner / 2)  # The bars lie beyond the poles.
    crop = crop or WHOLE_SPHERE
    return crop if horizon is None else replace(crop, top=-horizon * crop.height)


def _sample(colour: Array, shown: Array, columns: Array, rows: Array, wraps: bool) -> tuple[Array, Array]:
    layers = np.dstack([colour, shown * np.uint8(255)])
    layers = np.pad(layers, ((0, 0), (2, 2), (0, 0)), mode="wrap" if wraps else "edge")
    maps = [np.clip(axis, -1, max(shown.shape)).astype(np.float32) for axis in (columns, rows)]
    layers = cv2.remap(layers, maps[0] + 2, maps[1], cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    return np.ascontiguousarray(layers[..., :3]), layers[..., 3] >= 250


def _field_of_view(path: Path, picture: Picture, fov: float | None) -> float:
    if recorded_crop(picture):
        raise UserError(f"{path} is a panorama, not an ordinary photograph.", "Give it with --panorama.")
    if fov is None and (focal := _focal_length(picture)):
        fov = math.degrees(2 * math.atan(picture.size[0] / 2 / focal))
    if fov is None or not FOV_RANGE[0] <= fov <= FOV_RANGE[1]:
        raise UserError(
            f"{path} does not say what lens took it." if fov is None else f"{path} spans {fov:.0f}°.",
            f"Give its horizontal field of view with --fov, from {FOV_RANGE[0]} to {FOV_RANGE[1]} degrees; "
            "a phone's main camera has about 70.",
        )
    return fov


def _focal_length(picture: Picture) -> float | None:
    """Return the focal length in the picture's pixels."""
    numbers = picture.numbers
    if equivalent := numbers.get("Exif:FocalLengthIn35mmFilm"):
        return equivalent / FILM_DIAGONAL * math.hypot(*picture.size)
    focal, density = numbers.get("Exif:FocalLength"), numbers.get("Exif:FocalPlaneXResolution")
    if not (focal and density):
        return None
    unit = MILLIMETRES.get(int(numbers.get("Exif:FocalPlaneResolutionUnit") or 2), MILLIMETRES[2])
    as_taken = max(numbers.get(f"Exif:Pixel{axis}Dimension") or 0 for axis in "XY") or max(picture.size)
    return focal * density / unit * max(picture.size) / as_taken
