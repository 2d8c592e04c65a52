"""Pictures as the bytes of a texture: JPEG when opaque and PNG when cut out, or WebP for both."""

import io

import cv2
import numpy as np
from PIL import Image
from scipy import ndimage

from ...geometry.tiles import corners_of, quads_of
from ...types import Array
from .skins import Skin

JPEG_QUALITY = 93
WEBP_QUALITY = 93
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
        pictures = [np.dstack([picture, alpha]) for picture in pictures]
    return np.hstack(pictures)


def encode_texture(picture: Array, compress: bool) -> tuple[bytes, str]:
    """Return the file's bytes and its media type."""
    file, image = io.BytesIO(), Image.fromarray(picture)
    if compress and max(image.size) <= WEBP_SIDE:
        image.save(file, "WEBP", quality=WEBP_QUALITY, exact=True)  # Exact keeps the colours under alpha 0.
        return file.getvalue(), "image/webp"
    if image.mode == "RGBA":
        image.save(file, "PNG", compress_level=4)
        return file.getvalue(), "image/png"
    image.save(file, "JPEG", quality=JPEG_QUALITY, subsampling="4:4:4")
    return file.getvalue(), "image/jpeg"


def bled(colour: Array, mask: Array) -> Array:
    """Carry the colours past the mask. Farther out one flat colour will do, and takes no room."""
    nearest = np.asarray(ndimage.distance_transform_edt(~mask, return_distances=False, return_indices=True))
    coarse = cv2.resize(colour, mask.shape[::-1], interpolation=cv2.INTER_AREA)
    carried = coarse[nearest[0], nearest[1]]
    carried[ndimage.minimum_filter(~mask, 2 * BLEED + 1)] = coarse[mask].mean(axis=0)
    fineness = len(colour) // len(mask)
    inside, carried = (grid.repeat(fineness, axis=0).repeat(fineness, axis=1) for grid in (mask, carried))
    return np.where(inside[..., None], colour, carried)
