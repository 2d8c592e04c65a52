"""Find where one level photograph was taken from another, given the same few things in both."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy  # Its optimisers load when they are first used.

from ..errors import UserError
from ..geometry.projection import lengths
from ..route.frames import Frame, point_of
from ..types import Array


@dataclass(frozen=True)
class ClickOptions:
    """These are the settings of `clicked_pose`. The errors are standard deviations."""

    fewest: int = 3  # Things. Two fix a pose, and nothing would show that one of them is wrong.
    angle_error: float = 0.7  # Degrees: a click, and a photograph that is not quite level.
    depth_error: float = 0.25  # Of the distance.
    height_error: float = 0.1  # m between two cameras that were carried alike. Stairs are outliers.
    turns_tried: int = 4
    iterations: int = 50
    max_angle: float = 2.0  # Degrees by which a click may miss its thing.
    max_depth_factor: float = 4.0  # The network's depth of a lamp in the next room may be out by 3.
    max_turn_error: float = 4.0  # Degrees
    max_position_error: float = 0.4  # Of the baseline, or of a camera's height if that is more.
    min_baseline: float = 0.25  # m


OPTIONS = ClickOptions()


class ClickedPose(NamedTuple):
    other_from_own: Frame
    miss: float  # Degrees, of the worst click.
    position_error: float  # m


def _placed(pose: Array, points: Array) -> Array:
    """Return points of the other's frame in the photograph's own. `pose` is x, y, z and degrees."""
    return Frame(yaw=-pose[3]).turn(points - pose[:3])


def _misfits(unknowns: Array, seen: Array) -> tuple[Array, Array]:
    """Return (N, 2, 3) differences of directions in degrees, and (N, 2) logarithms of depth ratios."""
    points = unknowns[4:].reshape(-1, 3) * lengths(seen[:, 1])[:, None]
    found = np.stack([_placed(unknowns[:4], points), points], axis=1)
    rays = [vectors / lengths(vectors)[..., None] for vectors in (found, seen)]
    return np.degrees(rays[0] - rays[1]), np.log(lengths(found) / lengths(seen))


def _residuals(unknowns: Array, seen: Array) -> Array:
    """Depths and heights have Cauchy's loss: through a door or a window, the network may be far out."""
    angles, depths = _misfits(unknowns, seen)
    loose = np.append(depths / OPTIONS.depth_error, unknowns[2] / OPTIONS.height_error)
    return np.append(angles / OPTIONS.angle_error, np.sign(loose) * np.sqrt(2 * np.log1p(loose**2 / 2)))


def _adjusted(seen: Array) -> "scipy.optimize.OptimizeResult":
    """Adjust the pose and the points together, from several turns."""
    own, other = seen.swapaxes(0, 1)
    weights = 1 / np.square(lengths(seen)).sum(axis=1)

    def starting_at(yaw: float) -> "scipy.optimize.OptimizeResult":
        position = np.average(other - Frame(yaw=yaw).turn(own), axis=0, weights=weights)
        start = np.concatenate([position, [yaw], (other / lengths(other)[:, None]).ravel()])
        return scipy.optimize.least_squares(
            _residuals, start, args=(seen,), x_scale="jac", max_nfev=OPTIONS.iterations
        )

    turns = np.linspace(0, 360, OPTIONS.turns_tried, endpoint=False)
    return min(map(starting_at, turns), key=lambda fit: fit.cost)


def _agrees(fit: "scipy.optimize.OptimizeResult", seen: Array) -> bool:
    angles, depths = _misfits(fit.x, seen)
    same_depth = np.abs(depths).max() < np.log(OPTIONS.max_depth_factor)
    return bool(same_depth and lengths(angles).max() < OPTIONS.max_angle)


def _contradiction(seen: Array) -> UserError:
    """Name the thing without which the others agree, if there are one or two such."""
    others = [np.delete(seen, k, axis=0) for k in range(len(seen))] * (len(seen) > OPTIONS.fewest)
    culprits = [str(k) for k, rest in enumerate(others, 1) if _agrees(_adjusted(rest), rest)]
    if len(culprits) in (1, 2):
        return UserError(
            f"Thing {' or '.join(culprits)} contradicts the others: its two clicks are not on one point.",
            "Click on it again, or leave it out.",
        )
    return UserError(
        "The clicks contradict each other: no camera could have seen those things so.",
        "Check that each pair is on the same point, and on no mirror or glass. More pairs show which is not.",
    )


def clicked_pose(seen: Array, height: float) -> ClickedPose:
    """`seen` is (N, 2, 3): metres to each thing in the photograph's own level frame, and in the other's.

    `height` is the cameras' over the ground. Raise `UserError` if they give no pose, or no sure one.
    """
    if len(seen) < OPTIONS.fewest:
        raise UserError(
            f"Placing a photograph takes {OPTIONS.fewest} things that both show, not {len(seen)}.",
            "Click on more: corners of doors, windows and furniture are good.",
        )
    if not _agrees(fit := _adjusted(seen), seen):
        raise _contradiction(seen)
    variances = np.diag(np.linalg.inv(fit.jac.T @ fit.jac + 1e-9 * np.eye(len(fit.x))))
    baseline, error = float(lengths(fit.x[:3])), float(np.sqrt(variances[:3].sum()))
    if variances[3] > OPTIONS.max_turn_error**2 or error > OPTIONS.max_position_error * max(baseline, height):
        raise UserError(
            "The clicks do not fix where it was taken: those things lie too close together, or too far away.",
            "Add things that are near, and in other directions.",
        )
    if baseline < OPTIONS.min_baseline:
        raise UserError("By these clicks, both photographs were taken from one spot.", "Remove one of them.")
    miss = float(lengths(_misfits(fit.x, seen)[0]).max())
    return ClickedPose(Frame(point_of(fit.x[:3]), float(fit.x[3])), miss, error)
