"""The world folder's own pictures: PNG for colour and masks, EXR for metres."""

from pathlib import Path
from typing import Any

import numpy as np
import OpenImageIO

from ..errors import UserError
from ..types import Array
from .atomic import replacing

oiio: Any = OpenImageIO  # Its stubs lack the NumPy overloads.


def _read(path: Path, kind: str) -> Array:
    config = oiio.ImageSpec()
    config.attribute("oiio:UnassociatedAlpha", 1)
    file = oiio.ImageInput.open(str(path), config)
    pixels = file.read_image(kind) if file else None
    if pixels is None:
        reason = (file or oiio).geterror().strip()
        raise UserError(f"{path} cannot be read ({reason}).", "Delete it and generate again to remake it.")
    file.close()
    return pixels


def read_pixels(path: Path) -> Array:
    """(H, W, C) uint8, with the channels the file has."""
    return _read(path, "uint8")


def read_colour(path: Path) -> Array:
    pixels = read_pixels(path)
    return np.ascontiguousarray(pixels[..., [0, 1, 2] if pixels.shape[2] >= 3 else [0, 0, 0]])


def read_mask(path: Path) -> Array:
    return read_pixels(path)[..., 0] > 127


def read_floats(path: Path) -> Array:
    """(H, W, C) float32."""
    return _read(path, "float")


def write_image(path: Path, pixels: Array) -> None:
    """(H, W) or (H, W, C): bool or uint8 to a `.png` or `.jpg`, float32 to an `.exr`."""
    if pixels.dtype == np.bool_:
        pixels = pixels.astype(np.uint8) * 255
    pixels = np.ascontiguousarray(np.atleast_3d(pixels))
    height, width, channels = pixels.shape
    spec = oiio.ImageSpec(width, height, channels, "uint8" if pixels.dtype == np.uint8 else "float")
    spec.attribute("oiio:UnassociatedAlpha", 1)
    spec.attribute("png:compressionLevel", 1)
    spec.attribute("png:filter", 16)  # "Sub": most of the gain of adaptive filtering, in far less time.
    spec.attribute(
        "compression", "jpeg:88" if path.suffix == ".jpg" else "zip:1" if path.suffix == ".exr" else ""
    )
    spec.attribute("DateTime", "")  # Equal pixels must give equal bytes: results are keyed by their hash.
    with replacing(path) as scratch:
        file = oiio.ImageOutput.create(str(scratch))
        if not (file and file.open(str(scratch), spec) and file.write_image(pixels) and file.close()):
            raise OSError(f"{path} cannot be written ({(file or oiio).geterror().strip()})")
