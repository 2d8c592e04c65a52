"""Which pictures are copies of others: the same bytes, or saved again at any size or in another format."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from ..errors import UserError
from ..geometry.colour import LUMINANCE
from ..storage.pictures.reading import read_picture
from ..types import Array

SIZE = 128, 64  # Cells across and down.
DRAFT = 1024, 512  # Pixels that a JPEG is decoded to, at least. It is several times quicker.
# Of the picture's own contrast: the most by which any one cell of a copy differs. Saving again stays under
# half of this, and a step of a hand's length moves some edge by far more.
SAME = 0.15


def _cells(path: Path) -> Array | None:
    """Read a grey thumbnail, or None of a damaged file, which is refused later."""
    with suppress(OSError, SyntaxError, ValueError, Image.DecompressionBombError), Image.open(path) as image:
        if image.format in ("JPEG", "MPO") and image.mode == "RGB":
            image.draft("RGB", DRAFT)
            return _shrunk(np.asarray(ImageOps.exif_transpose(image)))
    with suppress(UserError):
        picture = read_picture(path)
        return _shrunk(picture.resized(*DRAFT)[0] if picture.linear else picture.pixels)
    return None


def _shrunk(colour: Array) -> Array:
    """Shrink and blur, since programs that resize a picture disagree by part of a pixel."""
    return cv2.GaussianBlur(cv2.resize(colour, SIZE, interpolation=cv2.INTER_AREA) @ LUMINANCE, (0, 0), 0.7)


def without_duplicates(paths: Sequence[Path]) -> list[Path]:
    """Keep the first of those that show the same."""
    kept, seen = [], []
    for path in paths:
        if (cells := _cells(path)) is not None:
            tolerance = SAME * cells.std()
            if any(cv2.norm(cells, other, cv2.NORM_INF) < tolerance for other in seen):
                continue
            seen.append(cells)
        kept.append(path)
    return kept
