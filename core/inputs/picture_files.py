"""A user's picture file as upright RGB with its metadata. OpenImageIO decodes it."""

import io
import math
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageCms

from ..errors import UserError
from ..geometry.colour import LUMINANCE, to_bytes, to_srgb
from ..storage.images import oiio
from ..types import Array

MAX_PIXELS = 320_000_000  # A 24K panorama fits.
MIN_SIDE = 16
WORKING_SIDE = 8192  # Twice the widest panorama that is made; larger files shrink to it at once.
OPAQUE = 0.95  # Less alpha is missing: stitchers feather and premultiply their edges.
BRIGHTEST = 1e9  # Stands in for infinite light, and can be summed in float32.
MIDDLE_GREY = 0.18
SHOULDER = 0.6  # Linear light above this is rolled off, so that a bright sky keeps its clouds.
# By EXIF orientation: quarter turns counter-clockwise, after any mirroring.
ROTATIONS = {"3": 2, "4": 2, "5": 1, "6": 3, "7": 3, "8": 1}
MIRRORED = ("2", "4", "5", "7")

Image.MAX_IMAGE_PIXELS = MAX_PIXELS


@dataclass(frozen=True)
class Picture:
    pixels: Array  # (H, W, 3) float32: linear light, or sRGB in 0..1. Zero where not `shown`.
    shown: Array  # (H, W) bool
    linear: bool
    size: tuple[int, int]  # Upright width and height in the file.
    tags: dict[str, str]  # EXIF and XMP, under OpenImageIO's names.

    @classmethod
    def of(cls, colour: Array) -> "Picture":
        height, width = colour.shape[:2]
        return cls(colour / np.float32(255), np.ones((height, width), bool), False, (width, height), {})

    def number(self, tag: str) -> float | None:
        try:
            above, _, below = self.tags[tag].partition("/")
            value = float(above) / float(below or 1)
        except (KeyError, ValueError, ZeroDivisionError):
            return None
        return value if math.isfinite(value) else None

    def resized(self, width: int, height: int) -> tuple[Array, Array]:
        """uint8 sRGB, and what is shown."""
        pixels, linear = self.pixels, self.linear
        if linear and width > pixels.shape[1]:
            # Enlarging light itself would ring, and draw a black circle round the sun.
            pixels, linear = _expose(pixels, self.shown) * self.shown[..., None] / np.float32(255), False
        pixels, shown = _resize(pixels, self.shown, width, height)
        return _expose(pixels, shown) if linear else to_bytes(pixels * 255), shown


def read_picture(path: Path) -> Picture:
    file = _open(path)
    spec = file.spec()
    tags = _webp_tags(path) if file.format_name() == "webp" else _tags(spec)
    linear = spec.format.basetype in (oiio.HALF, oiio.FLOAT, oiio.DOUBLE)
    channels = file.read_image(0, 0, 0, 4, "float" if linear else "uint8")
    problem = file.geterror().strip()
    file.close()
    if channels is None or problem:
        raise UserError(f"{path} is damaged ({problem}).", "Copy or export it again.")

    pixels = np.ascontiguousarray(channels[..., :3]) if channels.shape[2] >= 3 else channels[..., [0, 0, 0]]
    shown = np.ones(pixels.shape[:2], bool)
    if 0 < spec.alpha_channel < channels.shape[2]:
        shown = channels[..., spec.alpha_channel] >= OPAQUE * (1 if linear else 255)
    if linear:
        shown &= ~np.isnan(np.clip(pixels, 0, BRIGHTEST, out=pixels) @ LUMINANCE)
    elif (icc := spec.getattribute("ICCProfile")) is not None:
        pixels = _to_srgb(path, pixels, bytes(icc))
    if not shown.any():
        raise UserError(f"{path} is transparent all over.", "Save it without an alpha channel.")
    pixels[~shown] = 0

    size = (spec.width, spec.height)
    if (shrink := WORKING_SIDE / max(size)) < 1:
        pixels, shown = _resize(pixels, shown, *(math.ceil(side * shrink) for side in size))
    if not linear:
        pixels = pixels.astype(np.float32, copy=False) * np.float32(1 / 255)
    orientation = tags.get("Orientation", "1")
    turns = ROTATIONS.get(orientation, 0)
    pixels, shown = (
        np.rot90(layer[:, ::-1] if orientation in MIRRORED else layer, turns) for layer in (pixels, shown)
    )
    return Picture(pixels, shown, linear, (size[1], size[0]) if turns % 2 else size, tags)


def _open(path: Path) -> Any:
    """Refuses what it can from the header alone."""
    if not path.is_file():
        cause = f"{path} is a folder." if path.is_dir() else f"The file {path} does not exist."
        raise UserError(cause, "Check the picture's name and folder.")
    config = oiio.ImageSpec()
    config.attribute("oiio:UnassociatedAlpha", 1)
    file = oiio.ImageInput.open(os.fsencode(path), config)
    if not file:
        reason = oiio.geterror().strip().partition("\n")[0]
        raise UserError(
            f"{path} is not an image that can be read ({reason}).",
            "Use a JPEG, PNG, WebP, TIFF, HDR or EXR file.",
        )
    width, height, slices = file.spec().width, file.spec().height, file.spec().depth
    if width * height > MAX_PIXELS or min(width, height) < MIN_SIDE or slices > 1:
        file.close()
        raise UserError(
            f"{path} is {width}×{height}{f'×{slices}' if slices > 1 else ''}.",
            f"Use one of {MIN_SIDE} pixels a side or more, and at most {MAX_PIXELS // 10**6} megapixels.",
        )
    return file


def _tags(spec: Any) -> dict[str, str]:
    """As text, because reading an empty string's `.value` crashes OpenImageIO."""
    tags = {}
    for attribute in spec.extra_attribs:
        with suppress(UnicodeDecodeError):  # Cameras write © in Latin-1.
            tags[attribute.name] = spec.get_string_attribute(attribute.name)
    return tags


def _webp_tags(path: Path) -> dict[str, str]:
    """OpenImageIO passes over a WebP's EXIF and XMP."""
    with Image.open(path) as image:
        exif, xmp = image.getexif(), image.info.get("xmp", b"").decode(errors="replace")
    fields = exif.get_ifd(ExifTags.IFD.Exif)
    return {
        "Orientation": str(exif.get(ExifTags.Base.Orientation)),
        **{f"Exif:{ExifTags.TAGS.get(tag)}": str(value) for tag, value in fields.items()},
        "Exif:PixelXDimension": str(fields.get(ExifTags.Base.ExifImageWidth)),
        "Exif:PixelYDimension": str(fields.get(ExifTags.Base.ExifImageHeight)),
        **dict(re.findall(r"""(GPano:\w+)\s*(?:=\s*["']|>)\s*([\w.+-]+)""", xmp)),
    }


def _to_srgb(path: Path, pixels: Array, icc: bytes) -> Array:
    try:
        profile: Any = ImageCms.ImageCmsProfile(io.BytesIO(icc))
        space = profile.profile.xcolor_space.strip()
        # A CMYK profile applies to the inks, which OpenImageIO has already merged.
        image = Image.open(path) if space == "CMYK" else Image.fromarray(pixels)
        with image:
            source = image.convert("L") if space == "GRAY" else image
            converted = ImageCms.profileToProfile(
                source,
                profile,
                ImageCms.createProfile("sRGB"),
                ImageCms.Intent.RELATIVE_COLORIMETRIC,
                outputMode="RGB",
                flags=ImageCms.Flags.BLACKPOINTCOMPENSATION,
            )
    except (ImageCms.PyCMSError, OSError) as error:
        raise UserError(
            f"The colour profile in {path} cannot be used ({error}).", "Export the picture as sRGB."
        ) from error
    return np.array(converted)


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
    light = light * (MIDDLE_GREY / np.exp(logarithms[shown].mean() if shown.any() else 0))
    return to_srgb(
        np.minimum(light, SHOULDER)
        + (1 - SHOULDER) * (1 - 1 / (1 + np.maximum(light - SHOULDER, 0) / (1 - SHOULDER)))
    )
