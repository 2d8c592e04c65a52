"""Pictures as the bytes of a texture: JPEG when opaque, PNG when cut out."""

import io

import numpy as np
from PIL import Image
from scipy import ndimage

from ..types import Array

JPEG_QUALITY = 93
BLEED = 16  # Pixels. Filtering and mipmaps mix in what lies outside the mask, so its colours are carried out.


def encode_texture(colour: Array, mask: Array | None = None, cut_out: bool = False) -> tuple[bytes, str]:
    """The file and its media type."""
    if mask is not None and not mask.all():
        colour = _bled(colour, mask)
    file = io.BytesIO()
    if cut_out and mask is not None:
        Image.fromarray(np.dstack([colour, mask.astype(np.uint8) * 255])).save(file, "PNG", compress_level=4)
        return file.getvalue(), "image/png"
    Image.fromarray(colour).save(file, "JPEG", quality=JPEG_QUALITY, subsampling="4:4:4")
    return file.getvalue(), "image/jpeg"


def _bled(colour: Array, mask: Array) -> Array:
    """Farther out one flat colour will do, and takes no room."""
    nearest = np.asarray(ndimage.distance_transform_edt(~mask, return_distances=False, return_indices=True))
    bled = colour[nearest[0], nearest[1]]
    bled[ndimage.minimum_filter(~mask, 2 * BLEED + 1)] = colour[mask].mean(axis=0)
    return bled
