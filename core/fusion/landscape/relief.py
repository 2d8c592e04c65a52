"""Maps of the land round a station, on a polar grid whose cells grow with their distance."""

from typing import Final

import cv2
import numpy as np

from ...geometry import wrapped
from ...geometry.projection import bearings, lengths, longitudes
from ...types import Array
from .options import RELIEF_OPTIONS as OPTIONS

RADII: Final = np.geomspace(*OPTIONS.radii, OPTIONS.width // 2, dtype=np.float32)[:, None]


def polar_positions() -> Array:
    """Return the (radii, bearings, 2) metres from the station to each cell."""
    turns = longitudes(OPTIONS.width)
    return RADII[..., None] * np.column_stack([np.cos(turns), np.sin(turns)])


def read_polar(grid: Array, plan: Array) -> Array:
    """Interpolate a polar map at (..., 2) positions."""
    near, far = OPTIONS.radii
    row = np.log(np.maximum(lengths(plan) / np.float32(near), 1)) * np.float32(
        (len(RADII) - 1) / np.log(far / near)
    )
    column = (np.float32(np.pi) - bearings(plan)) * np.float32(OPTIONS.width / (2 * np.pi)) + 0.5
    return wrapped.remap(wrapped.pad(grid, 1), column, row)


def smoothed(grid: Array, outward: float, round_: float) -> Array:
    """Blur a polar map by so many cells each way."""

    def blur(padded: Array) -> Array:
        return cv2.GaussianBlur(padded, (0, 0), round_, sigmaY=outward, borderType=cv2.BORDER_REPLICATE)

    return wrapped.across_seam(blur, grid.astype(np.float32), 4 * round_)


def fit_relief(positions: Array, seen: Array, sky: Array, eye_height: float) -> Array:
    """Return a polar map of the ground's height above the path, from the `seen` pixels of a panorama.

    It follows the land where that is gentle, stays under whatever stands on it, and hides no `sky`.
    """
    step = max(positions.shape[1] // OPTIONS.width, 1)
    columns = ((np.arange(OPTIONS.width) + 0.5) * positions.shape[1] / OPTIONS.width).astype(int)
    points, seen, sky = (grid[::-1][:: (step + 1) // 2, columns] for grid in (positions, seen, sky))
    away, rise = lengths(points[..., :2]), points[..., 2] + np.float32(eye_height)
    away[0], rise[0], seen[0] = 0, 0, True
    reached = np.maximum.accumulate(away * seen)
    onward = seen & (away >= reached)
    # One interpolation serves every bearing, each moved to an interval of its own.
    apart = 2.0 * OPTIONS.radii[1] * np.arange(OPTIONS.width)
    wanted = np.minimum(RADII, reached[-1])
    heights = np.interp(wanted + apart, (away + apart).T[onward.T], rise.T[onward.T])
    ramp = OPTIONS.steepest * wanted
    heights = np.minimum.accumulate(heights - ramp) + ramp
    # Behind a crest the land comes down again.
    heights = np.minimum(heights, heights * wanted / RADII)
    skyline = np.where(sky, -np.inf, points[..., 2] / np.maximum(away, 1e-3)).max(axis=0)
    heights = np.minimum(heights, eye_height + np.maximum(skyline, -OPTIONS.steepest) * RADII).astype(
        np.float32
    )
    window = (1, round(OPTIONS.narrow / 360 * OPTIONS.width) | 1)
    return smoothed(wrapped.morphology(heights, cv2.MORPH_OPEN, window), *OPTIONS.smoothing)
