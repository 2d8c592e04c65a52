"""What held the camera: a tripod, a pole, a hand, the bearer's head, or the logo that hides them."""

from dataclasses import dataclass
from typing import Final

import cv2
import numpy as np
from scipy import ndimage

from ...geometry import wrapped
from ...geometry.projection import latitudes, longitudes, unit_vectors
from ...types import Array

VIEW_SIZE: Final = 308  # Pixels
VIEW_REACH: Final = 70.0  # Degrees from the nadir to the middle of the view's edge.
_PER_TANGENT: Final = VIEW_SIZE / 2 / np.tan(np.radians(VIEW_REACH) / 2)  # Pixels


@dataclass(frozen=True)
class RigOptions:
    """The settings of `find_rig`."""

    # Degrees from the nadir within which some of a rig lies; a stitcher hides the pole itself.
    attached: float = 12.0
    # A rig is surely one in part, and reaches as far as it may be one.
    sure: float = 0.9
    possible: float = 0.15
    least_sure: int = 30  # Pixels of the view: a disc 3° across.
    # Degrees. The rig is out of focus, and a scrap of it left over would be copied into the fill.
    margin: float = 3.0


OPTIONS = RigOptions()


def view_rays(size: int = VIEW_SIZE) -> Array:
    """Return a stereographic view straight down, which keeps shapes out to its edge."""
    steps = ((np.arange(size, dtype=np.float32) + 0.5) / size - 0.5) * VIEW_SIZE / _PER_TANGENT
    x, y = np.meshgrid(steps, -steps)
    return np.dstack([2 * x, 2 * y, x * x + y * y - 1])


def view_down(colour: Array) -> Array:
    fine = wrapped.sample(wrapped.resize(colour, min(colour.shape[1], 2048)), view_rays(2 * VIEW_SIZE))
    return cv2.resize(fine, (VIEW_SIZE, VIEW_SIZE), interpolation=cv2.INTER_AREA)


def shows_nadir(missing: Array) -> bool:
    return not missing[latitudes(len(missing)) < np.radians(OPTIONS.attached - 90)].all()


def _pixels(degrees: float) -> float:
    """Turn degrees from the nadir into pixels from the middle of the view."""
    return _PER_TANGENT * np.tan(np.radians(degrees) / 2)


def find_rig(likelihood: Array, width: int) -> Array:
    """Make a panorama's mask from the likelihoods in `view_down`. It is empty for a clean nadir."""
    beyond = cv2.distanceTransform((likelihood <= OPTIONS.possible).astype(np.uint8), cv2.DIST_L2, 5)
    grown = np.asarray(ndimage.binary_fill_holes(beyond <= _pixels(OPTIONS.margin)), np.uint8)
    parts = cv2.connectedComponents(grown)[1].astype(int)
    central = np.hypot(*(np.indices(parts.shape) - (VIEW_SIZE - 1) / 2)) < _pixels(OPTIONS.attached)
    sure = np.bincount(parts[central & (likelihood > OPTIONS.sure)], minlength=parts.max() + 1)
    rig = (sure >= OPTIONS.least_sure)[parts]
    mask = np.zeros((width // 2, width), bool)
    if rig.any():
        below = latitudes(width // 2) < np.radians(VIEW_REACH - 90)
        x, y, z = np.moveaxis(unit_vectors(longitudes(width), latitudes(width // 2)[below, None]), 2, 0)
        column, row = ((VIEW_SIZE - 1) / 2 + _PER_TANGENT * side / (1 - z) for side in (x, -y))
        mask[below] = wrapped.remap(rig.astype(np.float32), column, row) > 0.5
    return mask
