"""A camera's smooth way along an eye line. Blender reads this too, so it uses only NumPy."""

import numpy as np

from ..geometry.projection import bearings, lengths
from ..types import Array

SPEED = 1.4  # m/s: a walk.
TURN_SECONDS = 12.0  # With nowhere to go, the camera turns once on the spot.
FINE = 0.05  # m between the samples that are smoothed.
KEY_SPACING = 0.25  # m
SWAY = 0.4  # m, a Gaussian's deviation. It irons out a hand's sway, and cuts a square corner by 0.23 m.
TURN_EASING = 1.0  # m, likewise.
TURN_RADIUS = 1.8  # m. Turning takes as long as walking round a circle this wide: 45° a second at 1.4 m/s.


def _smoothed(values: Array, metres: float, goes_on: bool) -> Array:
    """Beyond its ends a sequence `goes_on` as it went, which keeps the ends in place, or else stays level."""
    reach = round(4 * metres / FINE)
    bell = np.exp(-0.5 * (np.arange(-reach, reach + 1) * FINE / metres) ** 2)
    padded = np.pad(values, reach, "reflect", reflect_type="odd" if goes_on else "even")
    return np.convolve(padded, bell / bell.sum(), "valid")


def _evenly(rows: Array, steps: Array, spacing: float) -> tuple[Array, float]:
    along = np.concatenate([[0], np.cumsum(steps)])
    even = np.linspace(0, along[-1], max(int(np.ceil(along[-1] / spacing - 1e-6)), 1) + 1)
    return np.column_stack([np.interp(even, along, column) for column in rows.T]), float(along[-1])


def glide(line: Array) -> tuple[Array, Array, float]:
    """Return positions and yaws in radians along an (M > 1, 3) line, even in time, and that time in metres.

    The camera slows down where it turns, so a hairpin is no whip pan.
    """
    line, _ = _evenly(line, lengths(np.diff(line, axis=0)), FINE)
    line = np.column_stack([_smoothed(axis, SWAY, goes_on=True) for axis in line.T])
    yaws = _smoothed(np.unwrap(bearings(np.gradient(line, axis=0))), TURN_EASING, goes_on=False)
    steps = np.hypot(lengths(np.diff(line, axis=0)), TURN_RADIUS * np.diff(yaws))
    poses, metres = _evenly(np.column_stack([line, yaws]), steps, KEY_SPACING)
    return poses[:, :3], poses[:, 3], metres


def fly(line: Array, yaw: float, speed: float = SPEED) -> tuple[Array, Array, float]:
    """Glide, and give the time in seconds. At a lone point, look all round from `yaw` degrees."""
    if len(line) == 1:
        times = np.linspace(0, TURN_SECONDS, 25)
        return np.repeat(line, len(times), axis=0), np.radians(yaw + 360 * times / TURN_SECONDS), TURN_SECONDS
    positions, yaws, metres = glide(line)
    return positions, yaws, metres / speed
