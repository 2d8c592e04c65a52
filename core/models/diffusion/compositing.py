"""Between a panorama and a model that works at another size and alters what it should keep."""

import numpy as np

from ...geometry.colour import to_bytes
from ...geometry.wrapped import dilate, resize, spread
from ...types import Array

HOLE_MARGIN = 8  # Pixels: one latent, so that no latent at the hole's rim counts as known.
CAST_WIDTH = 256  # The colour cast is smooth, and is measured on a panorama this wide.


def model_hole(hole: Array, width: int) -> Array:
    """At the model's size, and a little larger than the real one."""
    return dilate(resize(hole.astype(np.float32), width) > 0, HOLE_MARGIN)


def paste_into_hole(picture: Array, hole: Array, generated: Array) -> Array:
    """`picture` outside the hole, exactly. Inside, `generated` less the cast it shows around the hole."""
    width = picture.shape[1]
    kept = resize(model_hole(hole, generated.shape[1]).astype(np.float32), CAST_WIDTH) == 0
    cast = resize(generated, CAST_WIDTH).astype(np.float32) - resize(picture, CAST_WIDTH)
    filled = resize(generated, width) - resize(spread(cast, kept), width)
    return np.where(hole[..., None], to_bytes(filled), picture)


def seam_error(panorama: Array) -> float:
    """The step across the seam over the mean step between neighbouring columns: about 1 if seamless."""
    steps = np.abs(np.roll(panorama, 1, axis=1).astype(np.float32) - panorama).mean(axis=(0, 2))
    return float(steps[0] / max(steps[1:].mean(), 1e-6))
