"""How like its photograph a panorama of the world is. Pictures are (H, 2H, 3) uint8, masks (H, 2H) bool."""

import cv2
import numpy as np

from ..geometry import wrapped
from ..geometry.colour import to_linear
from ..geometry.projection import latitudes
from ..types import Array, View

# Bands of latitude, in degrees.
MIDDLE_BAND = (-35.0, 35.0)  # What a walker looks at.
HORIZON_BAND = (-6.0, 2.0)  # Land from 16 m on, which tells one place from another.
NEAR_BAND = (-35.0, -15.0)  # The ground from 2.4 to 6.3 m.
GROUND_BAND = (-90.0, -15.0)

COARSE_WIDTH = 512  # Pixels round the panoramas of PSNR.
FINE_WIDTH = 1024  # Pixels round those of the horizon, whose band would else be 11 rows high.
SECTORS = 24
LEAST_SOLID, LEAST_CORRELATION = 0.5, 0.6  # Of a sector that shows its own horizon.
BAND_PASS = (1.0, 4.0)  # Pixels. Finer is lost to resampling; coarser is light against dark, as anywhere.
BEST_PSNR = 100.0  # dB, for equal pictures.


def rows_in(band: tuple[float, float], height: int) -> slice:
    degrees = np.degrees(latitudes(height))
    return slice(int((degrees > band[1]).sum()), int((degrees >= band[0]).sum()))


def solid_angles(mask: Array) -> Array:
    """Weigh each set pixel by its solid angle, which is 1 on the horizon. The others get 0."""
    return mask * np.cos(latitudes(len(mask)), dtype=np.float64)[:, None]


def mean_over(values: Array, counted: Array) -> float:
    """Average a panorama's `counted` pixels by solid angle, lest the ground underfoot decide the mean."""
    return float(np.average(values, weights=solid_angles(counted)))


def _wholly(mask: Array, width: int) -> Array:
    return wrapped.resize(mask.astype(np.float32), width) > 0.999


def psnr(picture: Array, true: Array, counted: Array) -> float | None:
    """Return the PSNR of the `counted` pixels, in dB."""
    if not counted.any():
        return None
    error = cv2.norm(picture, true, cv2.NORM_L2SQR, counted.astype(np.uint8)) / (3 * counted.sum())
    return min(float(10 * np.log10(255**2 / error)), BEST_PSNR) if error else BEST_PSNR


def middle_band(panorama: Array) -> Array:
    return wrapped.resize(panorama, COARSE_WIDTH)[rows_in(MIDDLE_BAND, COARSE_WIDTH // 2)]


def middle_psnr(picture: Array, true: Array, counted: Array) -> float | None:
    return psnr(middle_band(picture), middle_band(true), middle_band(_wholly(counted, COARSE_WIDTH)))


def own_sectors(view: View, photograph: Array, band: tuple[float, float] = HORIZON_BAND) -> float:
    """Return the share of a band's sectors in which the points show the photograph. The sky has no say."""
    solid, rows = _wholly(view.mask, FINE_WIDTH), rows_in(band, FINE_WIDTH // 2)
    sector = np.broadcast_to(np.arange(FINE_WIDTH) * SECTORS // FINE_WIDTH, solid[rows].shape)
    shown = sector[solid[rows]]
    counts = np.bincount(shown, minlength=SECTORS)

    def detail(picture: Array) -> Array:
        grey = cv2.cvtColor(wrapped.resize(picture, FINE_WIDTH), cv2.COLOR_RGB2GRAY).astype(np.float32)
        fine, coarse = (wrapped.weighted_blur(grey, solid, sigma) for sigma in BAND_PASS)
        values = (fine - coarse)[rows][solid[rows]]
        return values - (np.bincount(shown, values, SECTORS) / np.maximum(counts, 1))[shown]

    seen, true = detail(view.colour), detail(photograph)
    both, own, other = (np.bincount(shown, terms, SECTORS) for terms in (seen * true, seen**2, true**2))
    alike = both > LEAST_CORRELATION * np.sqrt(own * other)
    return float(np.mean(alike & (counts >= LEAST_SOLID * np.bincount(sector.ravel()))))


def ground_colour_change(picture: Array, photograph: Array, counted: Array) -> float | None:
    """Return the CIE76 ΔE between the mean colours of the ground, from a* and b* alone."""
    rows = rows_in(GROUND_BAND, COARSE_WIDTH // 2)
    weights = solid_angles(_wholly(counted, COARSE_WIDTH))[rows].ravel()
    if not weights.any():
        return None
    means = [
        np.average(to_linear(wrapped.resize(panorama, COARSE_WIDTH)[rows]).reshape(-1, 3), 0, weights)
        for panorama in (picture, photograph)
    ]
    seen, true = cv2.cvtColor(np.array([means], np.float32), cv2.COLOR_LRGB2Lab)[0]
    return float(np.hypot(*(seen - true)[1:]))
