"""What a photograph is known by: whatever is unlike the rest of it, stands high, lies far, or is water."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from ..geometry import wrapped
from ..geometry.projection import latitudes, longitudes
from ..types import Array


@dataclass(frozen=True)
class SalienceOptions:
    """The settings of `salience`. No key holds these: a stop stands as it first stood."""

    width: int = 288
    view: tuple[float, float] = (np.radians(-12), np.radians(37))  # Elevations at which landmarks are.
    sector: float = 7.5  # Degrees. Features are compared over about twice this.
    common: float = 35.0  # Percent of all bearings. What fills more of them is no landmark.
    far: float = 20.0  # m
    low: float = 0.05  # Of the view's height. Less scenery is worth little more than none.
    landmark: float = 1500.0  # Cubic degrees, width times height squared, at which a rise counts half.
    roofed: float = 25.0  # Degrees. Above a skyline that is usually higher, a walker looks for no landmark.
    centre: float = 0.4  # Photographers put their subject in the middle, so that counts so much more.


OPTIONS = SalienceOptions()


def in_view(height: int) -> Array:
    """Mark, as (H, 1), the rows in which landmarks are."""
    low, high = OPTIONS.view
    return ((latitudes(height) > low) & (latitudes(height) < high))[:, None]


def _rarity(features: Array, sky: Array) -> Array:
    """Measure how far each sector's features are from those of the sectors most like it."""
    land = (1 - wrapped.resize(sky.astype(np.float32), features.shape[1])) * in_view(len(features)) + 1e-6
    sigma = OPTIONS.sector * wrapped.per_degree(land)
    total, area = (
        ndimage.gaussian_filter1d(each.sum(axis=0), sigma, axis=0, mode="wrap")
        for each in (features * land[..., None], land[..., None])
    )
    apart = np.square((total / area)[:, None] - total / area).sum(axis=2)
    rarity = np.percentile(apart, OPTIONS.common, axis=1) ** 2 * np.sqrt(area[:, 0]) + 1e-9
    return np.interp(longitudes(OPTIONS.width), longitudes(len(rarity)), rarity, period=2 * np.pi)


def _prominence(sky: Array) -> Array:
    """Share out at most one among spires, trees and peaks, by how far they rise above the usual skyline."""
    heights = (~sky[: len(sky) // 2]).sum(axis=0, keepdims=True, dtype=np.float32) / wrapped.per_degree(sky)
    heights = cv2.resize(heights, (OPTIONS.width, 1), interpolation=cv2.INTER_AREA)[0]
    rises = np.maximum(heights - np.median(heights), 0) ** 2 * (np.median(heights) < OPTIONS.roofed)
    return rises / (rises.sum() + OPTIONS.landmark * OPTIONS.width / 360)


def salience(features: Array | None, depth: Array, sky: Array, water: Array) -> Array:
    """Return each bearing's share of what is worth keeping. `features` are a network's, of each patch."""
    rarity = np.ones(OPTIONS.width) if features is None else _rarity(features, sky)
    prominence = _prominence(sky)
    inverse, sky, water = (wrapped.resize(grid, OPTIONS.width) for grid in (1 / depth, sky, water))
    is_scenery = ~sky & ((inverse * OPTIONS.far < 1) | water | (latitudes(len(sky)) > 0)[:, None])
    scenery = is_scenery[in_view(len(sky))[:, 0]].mean(axis=0) ** 2 + OPTIONS.low**2
    worth = (rarity / rarity.sum() + scenery / scenery.sum() + prominence) * (
        1 + OPTIONS.centre * np.cos(longitudes(OPTIONS.width))
    )
    return worth / worth.sum()
