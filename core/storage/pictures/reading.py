"""Any picture file as upright RGB, with what it shows and the numbers that place it."""

import math
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Final

import cv2
import numpy as np
from PIL import ImageCms

from ...errors import UserError
from ...geometry.colour import LUMINANCE, to_bytes, to_srgb
from ...types import Array
from .colour_spaces import converted
from .decoding import decode
from .options import OPTIONS

WORKING_SIDE: Final = 8192  # The widest panorama that is made; larger files shrink to it at once.
BRIGHTEST: Final = 1e9  # Stands in for infinite light, and can be summed in float32.
# By EXIF orientation: quarter turns counter-clockwise, after any mirroring.
ROTATIONS: Final = {3: 2, 4: 2, 5: 1, 6: 3, 7: 3, 8: 1}
MIRRORED: Final = (2, 4, 5, 7)

CROP_TAGS = (
    "GPano:FullPanoWidthPixels",
    "GPano:FullPanoHeightPixels",
    "GPano:CroppedAreaImageWidthPixels",
    "GPano:CroppedAreaImageHeightPixels",
    "GPano:CroppedAreaLeftPixels",
    "GPano:CroppedAreaTopPixels",
)
TILT_TAGS = ("GPano:PosePitchDegrees", "GPano:PoseRollDegrees")
# Our own, in a world's copy: the tilt that the picture itself shows, where that is not the recorded one.
FOUND_TILT_TAGS = ("SphericalDreamer:PitchDegrees", "SphericalDreamer:RollDegrees")
LENS_TAGS = (
    "Exif:FocalLengthIn35mmFilm",
    "Exif:FocalLength",
    "Exif:FocalPlaneXResolution",
    "Exif:FocalPlaneResolutionUnit",
    "Exif:PixelXDimension",
    "Exif:PixelYDimension",
)


@dataclass(frozen=True)
class Picture:
    pixels: Array  # (H, W, 3): uint8 sRGB, or float32 linear light. Zero where not `shown`.
    shown: Array  # (H, W) bool
    numbers: dict[str, float]  # Those of the crop, tilt and lens tags that the file has.
    cylindrical: bool = False
    orientation: int = 1  # EXIF's; it has been applied.

    @classmethod
    def of(cls, colour: Array) -> "Picture":
        return cls(colour, np.ones(colour.shape[:2], bool), {})

    @property
    def linear(self) -> bool:
        return self.pixels.dtype != np.uint8

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[1], self.pixels.shape[0]

    def resized(self, width: int, height: int) -> tuple[Array, Array]:
        """Return uint8 sRGB, and what is shown."""
        if not self.linear and (width, height) == self.size:
            return self.pixels.copy(), self.shown.copy()
        if self.linear and width <= self.size[0]:
            light, shown = _resize(self.pixels, self.shown, width, height)
            return _expose(light, shown), shown
        # Enlarging light itself would ring, and draw a black circle round the sun.
        levels = _expose(self.pixels, self.shown) * self.shown[..., None] if self.linear else self.pixels
        shares = levels / np.float32(255) if self.linear else levels * np.float32(1 / 255)
        shares, shown = _resize(shares, self.shown, width, height)
        return to_bytes(shares * 255), shown


def read_picture(path: Path) -> Picture:
    file = decode(path)
    shown = np.ones(file.values.shape[:2], bool)
    floating = file.values.dtype.kind == "f"
    if file.alpha is not None:
        shown = file.alpha >= OPTIONS.opaque * (1 if floating else np.iinfo(file.alpha.dtype).max)
    if floating:
        shown &= ~np.isnan(np.clip(file.values, -BRIGHTEST, BRIGHTEST, out=file.values) @ LUMINANCE)
    try:
        pixels = converted(file.values, file.space)
    except (ImageCms.PyCMSError, OSError) as error:
        raise UserError(
            f"The colour profile in {path} cannot be used ({error}).", "Export the picture as sRGB."
        ) from error
    if pixels.dtype != np.uint8:
        np.clip(pixels, 0, BRIGHTEST, out=pixels)
    if not shown.all():
        pixels[~shown] = 0

    numbers = _numbers(file.tags, ("Orientation", *CROP_TAGS, *TILT_TAGS, *FOUND_TILT_TAGS, *LENS_TAGS))
    height, width = shown.shape
    if (shrink := WORKING_SIDE / max(width, height)) < 1:
        small, shown = _resize(pixels, shown, math.ceil(width * shrink), math.ceil(height * shrink))
        pixels = small if small.dtype == pixels.dtype else to_bytes(small)
        numbers.setdefault("Exif:PixelXDimension", width)
        numbers.setdefault("Exif:PixelYDimension", height)
    orientation = int(numbers.pop("Orientation", 1))
    pixels, shown = (
        np.rot90(layer[:, ::-1] if orientation in MIRRORED else layer, ROTATIONS.get(orientation, 0))
        for layer in (pixels, shown)
    )
    cylindrical = file.tags.get("GPano:ProjectionType", "").lower() == "cylindrical"
    return Picture(pixels, shown, numbers, cylindrical, orientation)


def _numbers(tags: dict[str, str], names: tuple[str, ...]) -> dict[str, float]:
    numbers = {}
    for name in names:
        with suppress(KeyError, ValueError, ZeroDivisionError):
            above, _, below = tags[name].partition("/")
            numbers[name] = float(above) / float(below or 1)
    return {name: value for name, value in numbers.items() if math.isfinite(value)}


def _resize(pixels: Array, shown: Array, width: int, height: int) -> tuple[Array, Array]:
    """What is not shown has no weight, so it does not darken its neighbours."""
    shrinking = pixels.shape[1] >= width
    method = cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC
    pixels = cv2.resize(pixels, (width, height), interpolation=method)
    if shown.all():
        return pixels, np.ones((height, width), bool)
    weight = cv2.resize(shown.astype(np.float32), (width, height), interpolation=method)
    shown = weight > 0.5
    return np.where(shown[..., None], pixels / np.maximum(weight, 0.5)[..., None], 0), shown


def _expose(light: Array, shown: Array) -> Array:
    """The geometric mean becomes middle grey: a sun hardly moves it."""
    light = np.maximum(light, 0)
    logarithms = np.log(light @ LUMINANCE + 1e-5)
    light = light * (OPTIONS.middle_grey / np.exp(logarithms[shown].mean() if shown.any() else 0))
    excess, room = np.maximum(light - OPTIONS.shoulder, 0), 1 - OPTIONS.shoulder
    return to_srgb(np.minimum(light, OPTIONS.shoulder) + room * (1 - 1 / (1 + excess / room)))
