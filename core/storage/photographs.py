"""Users' panoramas, whatever they were saved as."""

from pathlib import Path

import cv2
import numpy as np

from ..errors import UserError
from ..geometry.colour import LUMINANCE, to_bytes, to_srgb
from ..types import Array
from .images import oiio

ASPECT_TOLERANCE = 0.02
MIDDLE_GREY = 0.18
SHOULDER = 0.6  # Linear light above this is rolled off, so that a bright sky keeps its clouds.


def check_panorama(path: Path) -> None:
    """Refuse what is not a panorama, from its header alone."""
    if not path.is_file():
        raise UserError(f"The file {path} does not exist.", "Check its name and folder.")
    file = oiio.ImageInput.open(str(path))
    if not file:
        oiio.geterror()
        raise UserError(f"{path} is not an image.", "Use a JPEG, PNG, HDR or EXR file.")
    width, height = file.spec().width, file.spec().height
    file.close()
    if abs(width / height / 2 - 1) > ASPECT_TOLERANCE:
        raise UserError(
            f"{path} is {width}×{height}, which is not a 360° panorama.",
            "Use an equirectangular picture, twice as wide as high.",
        )


def read_panorama(path: Path, width: int) -> tuple[Array, Array]:
    """The (width / 2, width, 3) uint8 sRGB panorama, and a bool mask of what the file does not show."""
    check_panorama(path)
    image = oiio.ImageBuf(str(path))
    pixels = image.get_pixels(oiio.FLOAT)[..., :3]
    shrinking = pixels.shape[1] >= width
    pixels = cv2.resize(
        pixels, (width, width // 2), interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC
    )
    linear = image.nativespec().format.basetype in (oiio.HALF, oiio.FLOAT)
    return _expose(pixels) if linear else to_bytes(pixels * 255), np.zeros(pixels.shape[:2], bool)


def _expose(light: Array) -> Array:
    light = np.maximum(np.nan_to_num(light), 0)
    light = light * (MIDDLE_GREY / np.exp(np.log(light @ LUMINANCE + 1e-5).mean()))
    return to_srgb(
        np.minimum(light, SHOULDER)
        + (1 - SHOULDER) * (1 - 1 / (1 + np.maximum(light - SHOULDER, 0) / (1 - SHOULDER)))
    )
