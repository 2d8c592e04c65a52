"""Find how far to slide a sphere's land, for its texture to lie where other pictures show it."""

from collections.abc import Callable

import cv2
import numpy as np

from ...geometry import wrapped
from ...geometry.projection import pixel_indices
from ...types import Array
from .sliding import WIDTH, Slide

SLIDES = np.linspace(-0.15, 0.15, 11, dtype=np.float32)  # In log distance. The middle one is none.
BAND = (0.8, 4.0)  # Pixels. What is finer may be invented grain, and what is coarser another tone.
WINDOW = 3.0  # Degrees over which the pictures decide together.
NOISE = 1.0  # Levels by which pictures of one thing differ anyway.
BETTER = (
    0.85,
    0.65,
)  # Of the error without a slide: from where one begins to count, to where it wholly does.
LEAST_SEEN = 0.2  # Samples for each pixel of the field.
SLIGHT = 0.003  # A mean slide that is not worth another round.

Locator = Callable[[Array], tuple[Array, Array]]  # From (N, 3) points to their columns and rows in a picture.


def texture_of(picture: Array) -> Array:
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY).astype(np.float32)
    return np.subtract(*(cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in BAND))


class Sweep:
    """Sums the error of each of `SLIDES` over the pictures, by direction from the station."""

    def __init__(self, station: Array) -> None:
        self._station = station
        self._sums = np.zeros((len(SLIDES) + 1, WIDTH * WIDTH // 2))  # The last row counts.

    def add(self, points: Array, rendered: Array, wanted: Array, locate: Locator) -> None:
        """`points` are of the sphere, and show in the `rendered` picture."""
        if not len(points):
            return
        vectors, (rendered, wanted) = points - self._station, map(texture_of, (rendered, wanted))
        own, cells = wrapped.remap(rendered, *locate(points)), pixel_indices(vectors, WIDTH)
        errors = (
            np.abs(wrapped.remap(wanted, *locate(points + vectors * np.expm1(s))) - own) for s in SLIDES
        )
        self._sums += [np.bincount(cells, values, self._sums.shape[1]) for values in (*errors, None)]

    def slide(self) -> Slide | None:
        """Only where the pictures clearly ask for one, and None if that is hardly anywhere."""
        planes = self._sums.reshape(len(self._sums), -1, WIDTH)
        sigma = WINDOW * WIDTH / 360
        *sums, counts = (wrapped.blur(plane, sigma) for plane in planes)
        errors = np.array(sums) / np.maximum(counts, 1e-6) + NOISE
        best = errors.min(axis=0)
        weights = (best / errors) ** 16
        trust = wrapped.smoothstep(best / errors[len(SLIDES) // 2], *BETTER) * (counts > LEAST_SEEN)
        field = wrapped.blur(trust * np.tensordot(SLIDES, weights, 1) / weights.sum(axis=0), sigma / 2)
        if np.abs(field[counts > LEAST_SEEN]).sum() <= SLIGHT * (counts > LEAST_SEEN).sum():
            return None
        return lambda rays, _: wrapped.sample(field, rays)
