"""Between a panorama and a model that works at another size and alters what it should keep."""

import numpy as np

from ...geometry.colour import to_bytes
from ...geometry.wrapped import dilate, resize, spread
from ...types import Array
from .options import OPTIONS


def model_hole(hole: Array, width: int, margin: int = OPTIONS.hole_margin) -> Array:
    """Return the hole at the model's size, grown by `margin` pixels."""
    return dilate(resize(hole.astype(np.float32), width) > 0, margin)


def paste_into_hole(picture: Array, hole: Array, generated: Array) -> Array:
    """Keep `picture` outside the hole, and fill it with `generated` less the cast that shows around it."""
    width = picture.shape[1]
    kept = resize(model_hole(hole, generated.shape[1]).astype(np.float32), OPTIONS.cast_width) == 0
    cast = resize(generated, OPTIONS.cast_width).astype(np.float32) - resize(picture, OPTIONS.cast_width)
    filled = resize(generated, width) - resize(spread(cast, kept), width)
    return np.where(hole[..., None], to_bytes(filled), picture)


def seam_error(panorama: Array) -> float:
    """Divide the step across the seam by the mean step between columns: about 1 if seamless."""
    steps = np.abs(np.roll(panorama, 1, axis=1).astype(np.float32) - panorama).mean(axis=(0, 2))
    return float(steps[0] / max(steps[1:].mean(), 1e-6))
