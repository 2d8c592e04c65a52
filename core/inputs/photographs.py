"""Users' panoramas and photographs, placed on the sphere. What is accepted: docs/inputs.md."""

import math
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from ..errors import UserError
from ..geometry.projection import latitudes, panorama_rays, perspective_pixels
from ..spec import MAX_NADIR_PATCH, PROJECTIONS
from ..types import Array, Camera
from .look_alikes import look_alike
from .photo_sphere import WHOLE_SPHERE, Crop, has_aspect, positions_in_picture, recorded_crop, recorded_tilt
from .picture_files import Picture, read_picture

CHECK_WIDTH = 128
LEAST_SHOWN = 0.01  # Of a panorama's pixels.
PADDING_LEVEL = 3 / 255  # Black, as a JPEG returns it.
FILM_DIAGONAL = math.hypot(36, 24)  # mm
MILLIMETRES = {2: 25.4, 3: 10.0, 4: 1.0}  # In each of EXIF's resolution units.
FOV_RANGE = (5, 170)


def check_panorama(path: Path, projection: str = "auto", nadir_patch: float = 0.0) -> None:
    """Refuse now whatever `read_panorama` would refuse later."""
    read_panorama(path, CHECK_WIDTH, projection, nadir_patch)


def read_panorama(
    path: Path, width: int, projection: str = "auto", nadir_patch: float = 0.0
) -> tuple[Array, Array]:
    """The level (width / 2, width, 3) uint8 sRGB panorama, and a bool mask of what is left to be filled.

    That is what the file does not show, and everything within `nadir_patch` degrees of straight down.
    """
    if projection not in PROJECTIONS:
        raise UserError(
            f"The projection {projection!r} is not known.", f"Choose from {', '.join(PROJECTIONS)}."
        )
    if not 0 <= nadir_patch <= MAX_NADIR_PATCH:
        raise UserError(f"The nadir patch is {nadir_patch}°.", f"Give 0 to {MAX_NADIR_PATCH:g} degrees.")
    picture = read_picture(path)
    if projection == "stereo":
        picture = _first_eye(path, picture)
    crop, tilt = _crop(path, picture, projection), recorded_tilt(picture)
    picture = _without_padding(picture)
    colour, shown = picture.resized(*(max(round(width * turns), 2) for turns in (crop.width, crop.height)))
    if crop != WHOLE_SPHERE or any(tilt):
        across, down = positions_in_picture(crop, tilt, width)
        columns, rows = across * shown.shape[1] - 0.5, down * shown.shape[0] - 0.5
        colour, shown = _sample(colour, shown, columns, rows, wraps=crop.width == 1)
        shown &= (across <= 1) & (np.abs(down - 0.5) <= 0.5 + 1e-6)
    shown &= (np.degrees(latitudes(width // 2)) > nadir_patch - 90)[:, None]
    if shown.mean() < LEAST_SHOWN:
        raise UserError(f"{path} shows almost none of the sphere.", "Give it with --image, or use another.")
    if not shown.all():
        colour[~shown] = colour[shown].mean(axis=0)
    return colour, ~shown


def check_photograph(path: Path, fov: float | None) -> None:
    _field_of_view(path, read_picture(path), fov)


def place_photograph(path: Path, width: int, fov: float | None) -> tuple[Array, Array]:
    """A grey panorama with the photograph level at its centre, and the bool mask of what that covers.

    `fov` is horizontal, in degrees; None reads it from EXIF.
    """
    picture = read_picture(path)
    return place_picture(picture, width, _field_of_view(path, picture, fov))


def place_picture(picture: Picture, width: int, fov: float) -> tuple[Array, Array]:
    # As many pixels to a degree at its centre as the panorama has.
    scale = min(width / np.pi * math.tan(math.radians(fov) / 2) / picture.size[0], width / max(picture.size))
    camera = Camera((0, 0, 0), *(max(round(side * scale), 2) for side in picture.size), fov=fov)
    columns, rows, ahead = perspective_pixels(panorama_rays(width), camera)
    canvas, known = _sample(*picture.resized(camera.width, camera.height), columns, rows, wraps=False)
    known &= (ahead > 0) & (np.abs(columns - (camera.width - 1) / 2) <= camera.width / 2)
    known &= np.abs(rows - (camera.height - 1) / 2) <= camera.height / 2
    canvas[~known] = 128
    return canvas, known


def _first_eye(path: Path, picture: Picture) -> Picture:
    width, height = picture.size
    rows, columns = picture.shown.shape
    if has_aspect(picture.size, 1):
        eye, size = np.s_[: rows // 2], (width, height // 2)
    elif has_aspect(picture.size, 4):
        eye, size = np.s_[:, : columns // 2], (width // 2, height)
    else:
        raise UserError(
            f"{path} is {width}×{height}, which is not a stereo pair of panoramas.",
            "A pair is square, or four times as wide as high. Leave --projection out for this file.",
        )
    return replace(picture, pixels=picture.pixels[eye], shown=picture.shown[eye], size=size)


def _crop(path: Path, picture: Picture, projection: str) -> Crop:
    width, height = picture.size
    if crop := recorded_crop(picture):
        return crop
    if projection == "strip" and width > 2 * height:
        return Crop(0, -height / width / 2, 1, height / width)
    if projection in ("auto", "strip") and (found := look_alike(picture)):
        kind, cure = found
        if has_aspect(picture.size, 2):
            cure += " If it is an equirectangular panorama after all, use --projection equirect."
        raise UserError(f"{path} ({width}×{height}) is not a 360° panorama: it seems to be {kind}.", cure)
    return WHOLE_SPHERE


def _without_padding(picture: Picture) -> Picture:
    """Stitchers bring a partial panorama to 2:1 with black bars, which are not part of the place."""
    lit = picture.pixels.max(axis=(1, 2)) > (0 if picture.linear else PADDING_LEVEL)
    if not lit.any() or (lit[0] and lit[-1]):
        return picture
    margin = 8  # A JPEG block that straddles the bar's edge.
    rows = np.arange(len(lit))
    first, last = rows[lit][[0, -1]]
    kept = (rows >= first + margin * (not lit[0])) & (rows <= last - margin * (not lit[-1]))
    return replace(picture, pixels=picture.pixels * kept[:, None, None], shown=picture.shown & kept[:, None])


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
    """In the file's pixels."""
    if equivalent := picture.number("Exif:FocalLengthIn35mmFilm"):
        return equivalent / FILM_DIAGONAL * math.hypot(*picture.size)
    focal, density = picture.number("Exif:FocalLength"), picture.number("Exif:FocalPlaneXResolution")
    if not (focal and density):
        return None
    unit = MILLIMETRES.get(int(picture.number("Exif:FocalPlaneResolutionUnit") or 2), MILLIMETRES[2])
    as_taken = max(picture.number(f"Exif:Pixel{axis}Dimension") or 0 for axis in "XY") or max(picture.size)
    return focal * density / unit * max(picture.size) / as_taken
