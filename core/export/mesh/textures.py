"""Pictures as the bytes of a texture: JPEG when opaque and PNG when cut out, or WebP for both."""

import io

import cv2
import numpy as np
from PIL import Image

from ...geometry.tiles import corners_of, quads_of
from ...types import Array
from ..nearest import nearest_in
from .skins import Skin

JPEG_QUALITY = 93
WEBP_QUALITY = 93
WEBP_EFFORT = 1  # Of 6. The usual 4 takes twice as long, and saves under 2%.
WEBP_SIDE = 16383  # The most pixels that the format holds.
BLEED = 16  # Pixels. Filtering and mipmaps mix in what lies outside the mask, so its colours are carried out.


def picture_of(skin: Skin) -> Array:
    """Return RGB, or RGBA if it is cut out. A back that looks different lies beside its front."""
    mask, sides = corners_of(quads_of(skin.sheet.mask)), [skin.sheet.picture, skin.back]
    pictures = [side if mask.all() else bled(side, mask) for side in sides if side is not None]
    if skin.cut_out:
        alpha = cv2.resize(
            mask.astype(np.uint8) * 255, pictures[0].shape[1::-1], interpolation=cv2.INTER_LINEAR
        )
        pictures = [cv2.merge([*cv2.split(picture), alpha]) for picture in pictures]
    return np.hstack(pictures)


def encode_texture(picture: Array, compress: bool) -> tuple[bytes, str]:
    """Return the file's bytes and its media type."""
    file, image = io.BytesIO(), Image.fromarray(picture)
    if compress and max(image.size) <= WEBP_SIDE:
        # Exact keeps the colours under alpha 0.
        image.save(file, "WEBP", quality=WEBP_QUALITY, method=WEBP_EFFORT, exact=True)
        return file.getvalue(), "image/webp"
    if image.mode == "RGBA":
        image.save(file, "PNG", compress_level=4)
        return file.getvalue(), "image/png"
    image.save(file, "JPEG", quality=JPEG_QUALITY, subsampling="4:4:4")
    return file.getvalue(), "image/jpeg"


def bled(colour: Array, mask: Array) -> Array:
    """Carry the colours past the mask. Farther out one flat colour will do, and takes no room."""
    away, nearest = nearest_in(mask)
    coarse = cv2.resize(colour, mask.shape[::-1], interpolation=cv2.INTER_AREA)
    inside, carried = mask.view(np.uint8), np.empty_like(coarse)
    carried[0] = cv2.mean(coarse, inside)[:3]
    carried[1:] = carried[0]
    fringe = np.flatnonzero((away <= BLEED) & ~mask)
    carried.reshape(-1, 3)[fringe] = coarse.reshape(-1, 3).take(nearest.take(fringe), axis=0)
    inside, carried = (
        cv2.resize(grid, colour.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        for grid in (inside, carried)
    )
    return cv2.copyTo(colour, inside, carried)
