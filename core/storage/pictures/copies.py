"""A photograph as a world keeps it: the same picture, without where, when, by whom or with what it was taken.

A JPEG keeps its compressed data. Anything else is written anew from its pixels, as PNG or, for light, EXR.
"""

import io
import struct
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Final

import numpy as np
from PIL import ExifTags, Image
from PIL.PngImagePlugin import PngInfo
from PIL.TiffImagePlugin import IFDRational

from ...types import Array
from ..atomic import replacing
from ..images import oiio
from . import jpeg
from .decoding import decode
from .options import OPTIONS
from .reading import FOUND_TILT_TAGS, Picture, read_picture

_JPEG_START = b"\xff\xd8"
_PROFILE_LABEL = b"ICC_PROFILE\0"
_PROFILE_PIECE: Final = 65000  # Bytes that fit a segment.
# Of an ICC profile's tags, those that define colour. The others describe a device and whoever measured it.
_COLOUR_TAGS = (b"XYZ", b"TRC", b"A2B", b"B2A", b"D2B", b"B2D", b"wtpt", b"bkpt", b"chad", b"chrm")
_EXIF_NAMES = {"PixelXDimension": "ExifImageWidth", "PixelYDimension": "ExifImageHeight"}


def bare_name(source: Path) -> str:
    """Return the name of the file's copy."""
    if _is_jpeg(source):
        return source.name
    return source.stem + (".exr" if read_picture(source).linear else ".png")


def write_bare_copy(source: Path, target: Path, picture: Picture | None = None) -> None:
    """`target` reads as `source` does, and may be the same file.

    `picture` is the source's, if that has been read. It may have gained numbers.
    """
    picture = picture or read_picture(source)
    with replacing(target) as scratch:
        if _is_jpeg(source):
            scratch.write_bytes(_bare_jpeg(source.read_bytes(), picture))
        elif picture.linear:
            _write_exr(scratch, picture)
        else:
            _write_png(scratch, picture)


def write_picture(picture: Picture, target: Path) -> None:
    """Write a changed picture, with its numbers, in the format of the copy that `bare_name` named."""
    with replacing(target) as scratch:
        if picture.linear:
            _write_exr(scratch, picture)
        elif target.suffix.lower() == ".png":
            _write_png(scratch, picture)
        else:
            data = io.BytesIO()
            Image.fromarray(picture.pixels).save(data, "JPEG", quality=OPTIONS.jpeg_quality, subsampling=0)
            scratch.write_bytes(_bare_jpeg(data.getvalue(), replace(picture, orientation=1)))


def _is_jpeg(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(2) == _JPEG_START


def _tags(picture: Picture) -> dict[str, str]:
    tags = {name: repr(float(value)).removesuffix(".0") for name, value in picture.numbers.items()}
    return tags | ({"GPano:ProjectionType": "cylindrical"} if picture.cylindrical else {})


def _channels(picture: Picture, opaque: np.generic) -> Array:
    pixels = picture.pixels if picture.shown.all() else np.dstack([picture.pixels, picture.shown * opaque])
    return np.ascontiguousarray(pixels)


def _write_png(path: Path, picture: Picture) -> None:
    text = PngInfo()
    for name, value in _tags(picture).items():
        text.add_text(name, value)
    Image.fromarray(_channels(picture, np.uint8(255))).save(path, "PNG", pnginfo=text, compress_level=1)


def _write_exr(path: Path, picture: Picture) -> None:
    pixels = _channels(picture, np.float32(1))
    spec = oiio.ImageSpec(*picture.size, pixels.shape[2], "float")
    for name, value in (_tags(picture) | {"compression": "zip:1", "DateTime": ""}).items():
        spec.attribute(name, value)
    file = oiio.ImageOutput.create("exr")
    if not (file.open(str(path), spec) and file.write_image(pixels) and file.close()):
        raise OSError(f"{path} cannot be written ({file.geterror().strip()})")
    decode(path)  # OpenImageIO does not notice a full disk.


def _bare_jpeg(data: bytes, picture: Picture) -> bytes:
    kept, labels = [], []
    for kind, content in jpeg.segments(data):
        # With Adobe's, JFIF's segment says how the colours are coded.
        if kind == jpeg.JFIF and content[4:9] == b"JFIF\0":
            labels.append(jpeg.segment(kind, content[4:16] + bytes(2)))  # The size of its thumbnail.
        elif kind == jpeg.ADOBE and content[4:9] == b"Adobe":
            kept.append(jpeg.segment(kind, content[4:16]))
        elif kind >> 4 != 0xE and kind != jpeg.COMMENT:
            kept.append(content)
    with Image.open(io.BytesIO(data)) as image:
        profile = image.info.get("icc_profile")
    return b"".join([_JPEG_START, *labels, *_placement_segments(picture), *_profile_segments(profile), *kept])


def _placement_segments(picture: Picture) -> list[bytes]:
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = picture.orientation if 1 <= picture.orientation <= 8 else 1
    for name, value in picture.numbers.items():
        group, _, tag = name.partition(":")
        if group == "Exif" and 0 < value < 2**31:
            is_fraction = tag in ("FocalLength", "FocalPlaneXResolution")
            number = ExifTags.Base[_EXIF_NAMES.get(tag, tag)]
            exif.get_ifd(ExifTags.IFD.Exif)[number] = _rational(value) if is_fraction else int(value)
    tags = {name: value for name, value in _tags(picture).items() if not name.startswith("Exif:")}
    fields = " ".join(f'{name}="{value}"' for name, value in tags.items())
    if any(name in tags for name in FOUND_TILT_TAGS):
        fields = f'xmlns:SphericalDreamer="urn:sphericaldreamer:" {fields}'
    xmp = (
        'http://ns.adobe.com/xap/1.0/\0<x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description rdf:about="" '
        f'xmlns:GPano="http://ns.google.com/photos/1.0/panorama/" {fields}/></rdf:RDF></x:xmpmeta>'
    )
    return [jpeg.segment(jpeg.EXIF_OR_XMP, content) for content in (exif.tobytes(), xmp.encode())]


def _rational(value: float) -> IFDRational:
    """Both of its numbers have 32 bits."""
    return IFDRational(Fraction(value).limit_denominator(int(2**31 / max(value, 1))))


def _profile_segments(profile: bytes | None) -> list[bytes]:
    if not profile:
        return []
    count = min(int.from_bytes(profile[128:132]), (len(profile) - 132) // 12)
    entries = struct.iter_unpack(">4sII", profile[132 : 132 + 12 * count])
    tags = [entry for entry in entries if any(part in entry[0] for part in _COLOUR_TAGS)]
    bare = bytearray(len(profile))
    table = len(tags).to_bytes(4) + b"".join(struct.pack(">4sII", *tag) for tag in tags)
    bare[128 : 128 + len(table)] = table
    # Of the header: size to colour spaces, the signature, and intent and illuminant.
    for start, size in [(0, 24), (36, 4), (64, 16), *(tag[1:] for tag in tags)]:
        bare[start : start + size] = profile[start : start + size]
    pieces = [bare[start : start + _PROFILE_PIECE] for start in range(0, len(bare), _PROFILE_PIECE)]
    return [
        jpeg.segment(jpeg.PROFILE, _PROFILE_LABEL + bytes([number, len(pieces)]) + piece)
        for number, piece in enumerate(pieces, 1)
    ]
