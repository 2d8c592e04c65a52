"""Which way the sky gets brighter, place by place, and where those ways meet."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ...geometry import wrapped
from ...geometry.projection import latitudes, lengths, unit_vectors
from ...types import Array
from .options import OPTIONS


def spiral(count: int) -> Array:
    """Return directions spread evenly above the horizon."""
    steps = np.arange(count, dtype=np.float32)
    return unit_vectors(steps * np.float32(np.pi * (3 - 5**0.5)), np.arcsin((steps + 0.5) / count))


def _without_haze(light: Array, clear: Array) -> Array:
    """Every sky pales toward the horizon. The dark side of each row shows by how much."""
    rows = np.flatnonzero(clear.mean(axis=1) > 0.05)
    if not len(rows):
        return light
    darkest = np.nanquantile(np.where(clear, light, np.nan)[rows], 0.1, axis=1)
    haze = np.interp(np.arange(len(light)), rows, np.minimum.accumulate(darkest[::-1])[::-1])
    return light - gaussian_filter1d(haze, 3 * wrapped.per_degree(light), mode="nearest")[:, None]


def _gradient(light: Array, clear: Array, degrees: float) -> Array:
    """Return (H, W, 2) per radian, to the left and upward, from pairs of clear pixels alone."""
    per_radian, sigma = light.shape[1] / (2 * np.pi), degrees * wrapped.per_degree(light)
    parts = []
    for axis, stretch in ((1, np.cos(latitudes(len(light)))[:, None]), (0, 1)):
        step = (np.roll(light, 1, axis) - np.roll(light, -1, axis)) * per_radian / 2 / stretch
        parts.append(wrapped.weighted_blur(step, np.roll(clear, 1, axis) & np.roll(clear, -1, axis), sigma))
    return np.dstack(parts)


@dataclass(frozen=True)
class Slopes:
    places: Array  # (N, 3) unit vectors, spread evenly over the open sky.
    uphill: Array  # (N, 3) unit vectors
    weights: Array  # (N,) square degrees, less where the slope is faint or uneven.

    @classmethod
    def of(cls, light: Array, sky: Array) -> "Slopes":
        clear, places = wrapped.erode(sky, 1) & (light < OPTIONS.burnt), spiral(OPTIONS.samples)
        light = _without_haze(light, clear).astype(np.float32)
        fine, broad = (wrapped.sample(_gradient(light, clear, degrees), places) for degrees in (0.7, 1.5))
        left = np.cross((0, 0, 1), places)
        left /= lengths(left)[:, None]
        steepness = np.maximum(lengths(broad), 1e-9)
        uphill = (broad[:, :1] * left + broad[:, 1:] * np.cross(places, left)) / steepness[:, None]
        # Across a cloud's edge the slope changes from one degree to the next.
        is_even = np.exp(-((lengths(fine - broad) / (0.3 * steepness + OPTIONS.faint / 2)) ** 2))
        trust = is_even * steepness**2 / (steepness**2 + OPTIONS.faint**2)
        weights = trust * 360**2 / (2 * np.pi) / OPTIONS.samples
        kept = wrapped.sample(clear, places)
        return cls(places[kept], uphill[kept].astype(np.float32), weights[kept].astype(np.float32))

    def _votes(self, suns: Array, aim: float) -> tuple[Array, Array]:
        """Return (S, N) weights of the slopes within each sun's glow, and how well each points at it."""
        near = suns @ self.places.T
        ahead = suns @ self.uphill.T / np.sqrt(np.maximum(1 - near * near, 1e-6))
        agreement = np.exp((np.minimum(ahead, 1) - 1) / np.float32(aim**2))
        return self.weights * (near > np.cos(OPTIONS.glow)), agreement

    def support(self, sun: Array, aim: float = OPTIONS.aim) -> tuple[float, float]:
        """Return the square degrees that point at a direction, and their share of all within its glow."""
        weight, agreement = self._votes(sun[None], aim)
        return float((weight * agreement).sum()), float((weight * agreement).sum() / max(weight.sum(), 1e-9))

    def meeting(self, trials: Array) -> Array:
        """Move the best of some directions to where the great circles of the slopes that agree cross."""
        weight, agreement = self._votes(trials.astype(np.float32), OPTIONS.aim)
        by_chance = OPTIONS.aim / np.sqrt(2 * np.pi)
        sun = trials[(weight * (agreement - 2 * by_chance)).sum(axis=1).argmax()]
        normals = np.cross(self.places, self.uphill)
        for aim in np.linspace(OPTIONS.aim, OPTIONS.aim / 3, 8):
            weight, agreement = self._votes(sun[None], aim)
            trust = (weight * agreement)[0] / (1.01 - (self.places @ sun) ** 2)
            nearest = np.linalg.eigh(normals.T @ (normals * trust[:, None]))[1][:, 0]
            sun = nearest * np.copysign(1, nearest @ sun)
        return sun
