"""Pictures as the bytes of a texture: JPEG when opaque, PNG when cut out."""

import io

import cv2
import numpy as np
from PIL import Image
from scipy import ndimage

from ...types import Array

JPEG_QUALITY = 93
BLEED = 16  # Pixels. Filtering and mipmaps mix in what lies outside the mask, so its colours are carried out.


def encode_texture(colour: Array, mask: Array | None = None, cut_out: bool = False) -> tuple[bytes, str]:
    """The file and its media type. The mask may be k times coarser than the colour."""
    if mask is not None and not mask.all():
        colour = _bled(colour, mask)
    file = io.BytesIO()
    if cut_out and mask is not None:
        alpha = cv2.resize(mask.astype(np.uint8) * 255, colour.shape[1::-1], interpolation=cv2.INTER_LINEAR)
        Image.fromarray(np.dstack([colour, alpha])).save(file, "PNG", compress_level=4)
        return file.getvalue(), "image/png"
    Image.fromarray(colour).save(file, "JPEG", quality=JPEG_QUALITY, subsampling="4:4:4")
    return file.getvalue(), "image/jpeg"


def _bled(colour: Array, mask: Array) -> Array:
    """Farther out one flat colour will do, and takes no room."""
    nearest = np.asarray(ndimage.distance_transform_edt(~mask, return_distances=False, return_indices=True))
    coarse = cv2.resize(colour, mask.shape[::-1], interpolation=cv2.INTER_AREA)
    bled = coarse[nearest[0], nearest[1]]
    bled[ndimage.minimum_filter(~mask, 2 * BLEED + 1)] = coarse[mask].mean(axis=0)
    fineness = len(colour) // len(mask)
    inside, bled = (grid.repeat(fineness, axis=0).repeat(fineness, axis=1) for grid in (mask, bled))
    return np.where(inside[..., None], colour, bled)
