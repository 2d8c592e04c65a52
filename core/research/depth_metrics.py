"""Errors of depth panoramas against the truth (the paper's tables 8 and 9). True depth is 0 in the sky."""

from functools import partial

import numpy as np

from ..evaluation.fidelity import mean_over
from ..geometry import wrapped
from ..geometry.projection import panorama_rays
from ..types import Array

DELTA = 1.25
HOLE_HALF_ANGLE = 25.0  # Degrees to each side of the plane across the path.
BAND = 1.5  # Degrees inside the hole's edge.
FLAT_REACH = 20.0  # m at which the baseline's ground ends in a wall.


def median_scale(estimated: Array, true: Array) -> float:
    return float(np.median(true[true > 0] / estimated[true > 0]))


def depth_errors(estimated: Array, true: Array) -> dict[str, float]:
    """Compare all but the sky, by solid angle. RMSE is in metres, and SI-RMSE is in log depth."""
    estimated, mean = np.where(true > 0, estimated, 1), partial(mean_over, counted=true > 0)
    true = np.where(true > 0, true, 1)
    log_error = np.log(estimated / true)
    return {
        "abs_rel": mean(np.abs(estimated - true) / true),
        "rmse": mean((estimated - true) ** 2) ** 0.5,
        "si_rmse": mean((log_error - mean(log_error)) ** 2) ** 0.5,
        **{f"delta{power}": mean(np.abs(log_error) < power * np.log(DELTA)) for power in (1, 2, 3)},
    }


def sky_overlap(sky: Array, true: Array) -> float:
    """Return the intersection over union with the true sky, which is 1 if neither has any."""
    return mean_over(sky & (true == 0), either) if (either := sky | (true == 0)).any() else 1.0


def flat_ground(width: int, eye_height: float) -> Array:
    """Return the depth that can be guessed without looking at the picture."""
    return eye_height / np.maximum(-panorama_rays(width)[..., 2], eye_height / FLAT_REACH)


def join_hole(width: int) -> Array:
    """Mark a ring around the path, like the gap between two opened spheres seen from its middle."""
    return np.abs(panorama_rays(width)[..., 0]) < np.sin(np.radians(HOLE_HALF_ANGLE))


def jumps_across(hole: Array, depth: Array, land: Array) -> Array:
    """Return the differences in depth between neighbouring pixels of land, across the hole's edge."""
    down = np.diff(depth, axis=0)[np.diff(hole, axis=0) & land[1:] & land[:-1]]
    across = np.diff(depth, axis=1)[np.diff(hole, axis=1) & land[:, 1:] & land[:, :-1]]
    return np.abs(np.concatenate([down, across]))


def transition_errors(blended: Array, true: Array, hole: Array) -> dict[str, float]:
    """Compare in log depth, so that 0.01 is 1% near or far. The sky is left out."""
    land, depth = true > 0, np.log(blended)
    error = np.abs(depth - np.log(np.where(land, true, 1)))
    band = hole & wrapped.dilate(~hole, max(round(BAND / 360 * hole.shape[1]), 1))
    return {
        "transition_score": float(jumps_across(hole, depth, land).mean()),
        "transition_mae": float(error[band & land].mean()),
        "hole_mae": mean_over(error, hole & land),
    }
