"""Low bushes, which a depth network takes for marks on the ground, and the mounds that they make."""

import cv2
import numpy as np

from ....geometry import wrapped
from ....geometry.lab import to_lab
from ....geometry.projection import latitudes
from ....types import Array
from ..options import THICKET_OPTIONS as OPTIONS
from .small_pieces import Field


def twigginess(colour: Array) -> tuple[Array, Array]:
    """Return a picture's contrast between neighbouring pixels, and that at the size of a stone's faces."""
    grey = np.log(colour.mean(axis=2, dtype=np.float32) + 10)
    fine, broad = (cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in OPTIONS.twig_sigmas)
    return np.abs(grey - fine), np.abs(fine - broad)


def find_thickets(colour: Array, ground: Array) -> Array:
    """Mark, in a small panorama, what is twiggy and darker than the rest of the `ground`.

    Shade is darker too, but the sky makes it bluer, and a bush is yellower.
    """
    ground = wrapped.resize(ground, OPTIONS.width)
    light, red, yellow = np.moveaxis(wrapped.blur(to_lab(wrapped.resize(colour, OPTIONS.width)), 1), 2, 0)
    near = ground & (latitudes(len(ground)) < OPTIONS.near)[:, None]
    if not near.any():
        return near
    fine, broad = (wrapped.blur(wrapped.resize(each, OPTIONS.width), 2) for each in twigginess(colour))
    bare = np.percentile(light[near], OPTIONS.bare)
    is_dark = light < OPTIONS.dark * bare
    leafy = (yellow - red) / (light + 10)
    is_leafy = leafy > max(OPTIONS.leafy * np.median(leafy[near & ~is_dark]), OPTIONS.least_leafy)
    found = ground & is_dark & is_leafy & (fine > np.maximum(OPTIONS.twiggy * broad, OPTIONS.least_twiggy))
    sigma = OPTIONS.smoothing * wrapped.per_degree(found)
    # Mottled ground has dark spots too, but no core that is dark throughout.
    core = wrapped.blur(found & (light < OPTIONS.core * bare), 2 * sigma) > 0.7
    return wrapped.holding(wrapped.blur(found, sigma) > 0.5, core)


class Mounds:
    """The metres by which thickets rise, at (..., 2) positions."""

    def __init__(self, is_thicket: Field, low: Array, high: Array) -> None:
        """Raise those between two corners. Each rises from its outline, and so has no cliff."""
        self._low, lines = (
            low,
            (np.arange(*ends, OPTIONS.cell, np.float32) for ends in zip(low, high, strict=True)),
        )
        plan = np.stack(np.meshgrid(*lines), axis=-1)
        found = np.concatenate([is_thicket(band.reshape(-1, 2)) for band in np.array_split(plan, 16)])
        found = np.pad(found.reshape(plan.shape[:2])[1:-1, 1:-1], 1).astype(np.uint8)
        inside = cv2.GaussianBlur(cv2.distanceTransform(found, cv2.DIST_L2, 5), (0, 0), 0.8) * OPTIONS.cell
        self._heights = OPTIONS.highest * np.tanh(inside * (OPTIONS.steepest / OPTIONS.highest))

    def __call__(self, plan: Array) -> Array:
        return wrapped.remap(self._heights, *np.moveaxis((plan - self._low) / OPTIONS.cell, -1, 0))
