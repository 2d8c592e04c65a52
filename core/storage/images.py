"""The world folder's own pictures: PNG for colour and masks, EXR for metres."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
import OpenImageIO

from ..errors import UserError
from ..types import Array
from .atomic import replacing

oiio: Any = OpenImageIO  # Its stubs lack the NumPy overloads.

_JPEG_QUALITY = 88
_TO_OPENCV = {3: cv2.COLOR_RGB2BGR, 4: cv2.COLOR_RGBA2BGRA}


def _read(path: Path, kind: str) -> Array:
    config = oiio.ImageSpec()
    config.attribute("oiio:UnassociatedAlpha", 1)
    file = oiio.ImageInput.open(str(path), config)
    pixels = file.read_image(kind) if file else None
    if pixels is None:
        reason = (file or oiio).geterror().strip()
        if file:
            file.close()  # Windows lets no one delete a file that is open.
        raise UserError(
            f"{path} cannot be read ({reason}).",
            "If it is still being saved, wait. If it is damaged, delete it and generate again to remake it.",
        )
    file.close()
    return pixels


def read_pixels(path: Path) -> Array:
    """Return (H, W, C) uint8, with the channels the file has."""
    return _read(path, "uint8")


def read_colour(path: Path) -> Array:
    pixels = read_pixels(path)
    return np.ascontiguousarray(pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., [0, 0, 0]])


def read_mask(path: Path) -> Array:
    return read_pixels(path)[..., 0] > 127


def read_floats(path: Path) -> Array:
    """Return (H, W, C) float32."""
    return _read(path, "float")


def write_image(path: Path, pixels: Array, exr_compression: str = "zip:1") -> None:
    """Write (H, W) or (H, W, C): bool or uint8 to a `.png` or `.jpg`, float32 to an `.exr`.

    Image libraries overlook a write that fails, so bytes are written here, and floats are read back.
    Equal pixels give equal files, because results are keyed by their hash.
    """
    if pixels.dtype == np.bool_:
        pixels = pixels.astype(np.uint8) * 255
    pixels = np.ascontiguousarray(np.atleast_3d(pixels))
    with replacing(path) as scratch:
        if pixels.dtype == np.uint8:
            scratch.write_bytes(_encoded(pixels, path.suffix.lower()))
        elif not _wrote_floats(scratch, pixels, exr_compression):
            raise OSError(f"{path} was not written whole, as happens on a full disk")


def _encoded(pixels: Array, suffix: str) -> bytes:
    order = _TO_OPENCV.get(pixels.shape[2])
    options = [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY] if suffix == ".jpg" else []
    _, encoded = cv2.imencode(suffix, pixels if order is None else cv2.cvtColor(pixels, order), options)
    return encoded.tobytes()


def _wrote_floats(path: Path, pixels: Array, compression: str) -> bool:
    height, width, channels = pixels.shape
    spec = oiio.ImageSpec(width, height, channels, "float")
    spec.attribute("oiio:UnassociatedAlpha", 1)
    spec.attribute("compression", compression)
    spec.attribute("DateTime", "")
    file = oiio.ImageOutput.create(str(path))
    written = file.open(str(path), spec) and file.write_image(pixels)
    if not (file.close() and written):
        file.geterror()  # Or the library prints it.
        return False
    return decodes(path)


def decodes(path: Path) -> bool:
    try:
        read_pixels(path)
    except UserError:
        return False
    return True
