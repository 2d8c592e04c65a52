"""A file's stored values and metadata. Pillow decodes WebP, HEIC and AVIF; OpenImageIO the rest."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Final

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, PngImagePlugin, UnidentifiedImageError

from ...errors import UserError
from ...types import Array
from ..images import oiio
from . import jpeg
from .colour_spaces import INTEROP_PRIMARIES, ColourSpace

MAX_PIXELS: Final = 320_000_000  # A 24K panorama fits.
MIN_SIDE: Final = 16
PILLOW_FORMATS = ("WEBP", "AVIF", "HEIF")
RAW_SUFFIXES = (".arw", ".cr2", ".cr3", ".dng", ".gpr", ".nef", ".orf", ".pef", ".raf", ".rw2", ".srw")
HEADER_BYTES: Final = 1 << 16  # The boxes that describe a HEIC or AVIF picture lie within these.
FINISHED_PASSES = ("", "composite.combined", "combined", "beauty", "rgba")  # Of an EXR, the best first.
# libjpeg's other warnings are about a header's form, and leave the picture whole.
_LOST_JPEG_DATA = re.compile(r"premature end|bad \w+ code|instead of RST", re.IGNORECASE)
# JPEG, PNG, WebP, HEIC and AVIF, TIFF, EXR, HDR, BMP, GIF, JPEG 2000 and XL, Photoshop.
_SIGNATURE = re.compile(
    rb"\xff\xd8\xff|\x89PNG|RIFF.{4}WEBP|.{4}ftyp(hei[cmsx]|mif1|avif)|II[*+]\0|MM\0[*+]|v/1\x01"
    rb"|#\?(RADIANCE|RGBE)|BM.{4}\0{4}|GIF8[79]a|\0\0\0\x0c(jP  |JXL )|\xff\x0a|8BPS",
    re.DOTALL,
)
_XMP_FIELD = re.compile(rb"""((?:GPano|SphericalDreamer):\w+)\s*(?:=\s*["']|>)\s*([\w.+-]+)""")

Image.MAX_IMAGE_PIXELS = MAX_PIXELS
PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY  # Photoshop can write megabytes of history.
pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)


@dataclass(frozen=True)
class Decoded:
    values: Array  # (H, W, 3) uint8, uint16 or float32; or four inks, which come with their profile.
    alpha: Array | None  # (H, W), of the same type
    space: ColourSpace
    tags: dict[str, str]  # EXIF and XMP, under OpenImageIO's names.


def begins_as_picture(path: Path) -> bool:
    """Judge by its first bytes, whatever its name, and whether or not the rest can be read."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return bool(_SIGNATURE.match(file.read(16)))
    return False


def decode(path: Path) -> Decoded:
    if not path.is_file():
        cause = f"{path} is a folder." if path.is_dir() else f"The file {path} does not exist."
        raise UserError(cause, "Check the picture's name and folder.")
    if path.suffix.lower() in RAW_SUFFIXES:
        raise _raw_file(path)
    try:
        with suppress(UnidentifiedImageError), Image.open(path, formats=PILLOW_FORMATS) as image:
            return _decode_with_pillow(path, image)
        with _opened(path) as file:
            return _decode_with_oiio(path, file)
    except Image.DecompressionBombError as error:
        raise _wrong_size(path, "too large") from error
    except PermissionError as error:
        raise UserError(
            f"{path} may not be read.", "Check its permissions, or close it elsewhere."
        ) from error
    except (OSError, EOFError, RuntimeError, SyntaxError, ValueError) as error:
        raise UserError(f"{path} is damaged ({str(error).strip()}).", "Copy or export it again.") from error


def _raw_file(path: Path) -> UserError:
    return UserError(
        f"{path} is a camera's raw file (DNG or the like), of which only the preview could be read.",
        "Develop and stitch it, and export it as JPEG, TIFF or EXR.",
    )


def _wrong_size(path: Path, size: str) -> UserError:
    return UserError(
        f"{path} is {size}.",
        f"Use one of {MIN_SIDE} pixels a side or more, and at most {MAX_PIXELS // 10**6} megapixels.",
    )


def _check_size(path: Path, width: int, height: int, slices: int = 1) -> None:
    if width * height > MAX_PIXELS or min(width, height) < MIN_SIDE or slices > 1:
        raise _wrong_size(path, f"{width}×{height}{f'×{slices}' if slices > 1 else ''}")


def _xmp_fields(metadata: bytes) -> dict[str, str]:
    return {name.decode(): value.decode() for name, value in _XMP_FIELD.findall(metadata)}


def _decode_with_pillow(path: Path, image: Image.Image) -> Decoded:
    _check_size(path, *image.size)
    exif = image.getexif()
    fields = exif.get_ifd(ExifTags.IFD.Exif)
    tags = {
        "Orientation": str(exif.get(ExifTags.Base.Orientation)),
        **{f"Exif:{ExifTags.TAGS.get(tag)}": str(value) for tag, value in fields.items()},
        "Exif:PixelXDimension": str(fields.get(ExifTags.Base.ExifImageWidth)),
        "Exif:PixelYDimension": str(fields.get(ExifTags.Base.ExifImageHeight)),
        **_xmp_fields(image.info.get("xmp") or b""),
    }
    space = ColourSpace(image.info.get("icc_profile"))
    with path.open("rb") as file:  # Pillow passes an AVIF's colour box over.
        codes = re.search(rb"colrnclx\0(.)\0(.)", file.read(HEADER_BYTES), re.DOTALL)
    if codes and not space.profile:
        space = ColourSpace.of_codes(codes[1][0], codes[2][0])
    if image.mode == "I;16":
        return Decoded(np.repeat(np.array(image)[..., None], 3, axis=2), None, space, tags)
    alpha = np.array(image.getchannel("A")) if "A" in image.getbands() else None
    return Decoded(np.array(image.convert("RGB")), alpha, space, tags)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    config = oiio.ImageSpec()
    config.attribute("oiio:UnassociatedAlpha", 1)
    file = oiio.ImageInput.open(os.fsencode(path), config)
    if not file:
        reason = oiio.geterror().strip().partition("\n")[0]
        raise UserError(
            f"{path} is not an image that can be read ({reason}).",
            "Use a JPEG, PNG, WebP, HEIC, AVIF, TIFF, HDR or EXR file.",
        )
    try:
        yield file
    finally:
        file.geterror()  # Or it is printed.
        file.close()


def _decode_with_oiio(path: Path, file: Any) -> Decoded:
    kind = file.format_name()
    part, colours, alpha = _finished_pass(path, file) if kind == "openexr" else _plain_channels(file.spec())
    spec = file.spec(part, 0)
    if spec.get_int_attribute("tiff:subfiletype") & 1:  # "A reduced copy of another picture in this file".
        raise _raw_file(path)
    _check_size(path, spec.width, spec.height, spec.depth)
    tags, space = _tags(spec), _colour_space(path, kind, spec)
    if kind == "jpeg":
        parts = jpeg.segments(path.read_bytes())
        if not jpeg.is_whole(parts):
            raise OSError("part of its data is missing")
        # PTGui 10 puts its XMP inside the Exif segment.
        tags |= _xmp_fields(b"".join(content for marker, content in parts if marker == jpeg.EXIF_OR_XMP))
    if space.profile and space.profile[16:20] == b"CMYK":  # OpenImageIO would merge the inks.
        with Image.open(path) as image:
            return Decoded(np.array(image), None, space, tags)

    floating = spec.format.basetype in (oiio.HALF, oiio.FLOAT, oiio.DOUBLE)
    depth = "float" if floating else "uint8" if spec.format.size() == 1 else "uint16"
    wanted = colours if alpha is None else [*colours, alpha]
    first = min(wanted)
    file.geterror()
    values = file.read_image(part, 0, first, max(wanted) + 1, depth)
    problem = file.geterror()
    if values is None or (_LOST_JPEG_DATA.search(problem) if kind == "jpeg" else problem):
        raise OSError(problem)
    order = [channel - first for channel in colours]
    rgb = values[..., :3] if order == [0, 1, 2] else values[..., order]
    opacity = None if alpha is None else values[..., alpha - first]
    return Decoded(np.ascontiguousarray(rgb), opacity, space, tags)


def _plain_channels(spec: Any) -> tuple[int, list[int], int | None]:
    """Return the part of the file, its red, green and blue channels, and its alpha."""
    colours = [0, 1, 2] if spec.nchannels >= 3 else [0, 0, 0]
    return 0, colours, spec.alpha_channel if spec.alpha_channel > 0 else None


def _finished_pass(path: Path, file: Any) -> tuple[int, list[int], int | None]:
    """Do as `_plain_channels` does, for a render with several passes."""
    passes, part = {}, 0
    while file.seek_subimage(part, 0):
        names = file.spec().channelnames
        for prefix in (name[:-1] for name in names if name.rpartition(".")[2] == "R"):
            *colours, alpha = (names.index(prefix + c) if prefix + c in names else None for c in "RGBA")
            if None not in colours:
                name = prefix[:-1] or file.spec().get_string_attribute("name")
                passes.setdefault(name, (part, colours, alpha))
        part += 1
    if len(passes) <= 1:
        return next(iter(passes.values()), _plain_channels(file.spec(0, 0)))
    for wanted in FINISHED_PASSES:
        for name, channels in passes.items():
            if f".{name}".lower().endswith(f".{wanted}"):
                return channels
    raise UserError(
        f"{path} holds the passes {', '.join(passes)}, and no combined one.", "Save the picture by itself."
    )


def _colour_space(path: Path, kind: str, spec: Any) -> ColourSpace:
    if (profile := spec.getattribute("ICCProfile")) is not None:
        return ColourSpace(bytes(profile))
    if kind == "png":
        with Image.open(path) as image:
            chunks = {} if "srgb" in image.info else image.info
        white_first = chunks.get("chromaticity")
        return ColourSpace.of_gamma(chunks.get("gamma"), white_first and (*white_first[2:], *white_first[:2]))
    named = INTEROP_PRIMARIES.get(spec.get_string_attribute("colorInteropID"))
    return ColourSpace(primaries=spec.getattribute("chromaticities") or named)


def _tags(spec: Any) -> dict[str, str]:
    """Read them as text, because reading an empty string's `.value` crashes OpenImageIO."""
    tags = {}
    for attribute in spec.extra_attribs:
        with suppress(UnicodeDecodeError):  # Cameras write © in Latin-1.
            tags[attribute.name] = spec.get_string_attribute(attribute.name)
    return tags
