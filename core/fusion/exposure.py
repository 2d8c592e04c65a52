"""Even out exposure and white balance between spheres, and leave what things are made of alone.

A camera's setting changes all of a picture alike; snow in place of sand changes only the ground. So two
pictures are compared region by region, and only what every region agrees on is taken to be the camera's.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from ..geometry import wrapped
from ..geometry.colour import LUMINANCE, to_linear, to_srgb
from ..geometry.projection import latitudes
from ..types import Array


@dataclass(frozen=True)
class ExposureOptions:
    """How far two pictures are evened out."""

    width: int = 128
    underfoot: float = np.radians(-20)
    least_region: float = 0.02  # Of the picture.
    max_exposure: float = np.log(3.0)
    max_balance: float = np.log(1.5)
    doubtful_balance: float = 0.05  # In log units, about 3 ΔE: all that is allowed if the regions disagree.
    disagreement: tuple[float, float] = (0.05, 0.15)


OPTIONS = ExposureOptions()


def tones(colour: Array, sky: Array) -> Array:
    """(3, 3) median log light of the ground, the rest of the land and the sky; NaN where there is none."""
    light, sky = (
        np.log(to_linear(wrapped.resize(colour, OPTIONS.width)) + 0.002),
        wrapped.resize(sky, OPTIONS.width),
    )
    low = (latitudes(len(sky)) < OPTIONS.underfoot)[:, None]
    return np.array(
        [
            np.median(light[region], axis=0) if region.mean() > OPTIONS.least_region else np.full(3, np.nan)
            for region in (low & ~sky, ~low & ~sky, sky)
        ]
    )


def _agreed(changes: Array) -> Array:
    """Along the first axis: the least change if all go the same way, and else none."""
    return np.maximum(changes.min(axis=0), 0) + np.minimum(changes.max(axis=0), 0)


def matching_gain(own: Array, reference: Array) -> Array:
    """(3,) linear gains that bring one picture's `tones` toward another's."""
    changes = (reference - own)[np.isfinite(reference + own).all(axis=1)]
    if len(changes) < 2:
        return np.ones(3)
    exposure = changes @ LUMINANCE
    balance = changes - exposure[:, None]
    sure = wrapped.smoothstep(np.ptp(balance, axis=0).max(), *OPTIONS.disagreement[::-1])
    limit = OPTIONS.doubtful_balance + sure * (OPTIONS.max_balance - OPTIONS.doubtful_balance)
    balance = _agreed(balance)
    balance *= min(1, limit / max(np.ptp(balance), 1e-9))
    return np.exp(np.clip(_agreed(exposure), -OPTIONS.max_exposure, OPTIONS.max_exposure) + balance).round(3)


def apply_gain(colour: Array, gain: Array) -> Array:
    """Shadows are multiplied; white stays white, since it was clipped before."""
    light = to_linear(np.arange(256, dtype=np.uint8))[None, :, None]
    return cv2.LUT(colour, to_srgb(gain * light / (1 + (gain - 1) * light)))
