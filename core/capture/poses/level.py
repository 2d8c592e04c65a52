"""Which way is up. Upright lines, the cameras and the ground each give a likelihood, and they multiply."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.spatial.transform import Rotation
from scipy.special import logsumexp

from ...geometry import wrapped
from ...geometry.projection import camera_rays, focal_length, lengths, rotation
from ...types import Array, Camera

VIEW = 90.0, 1.3  # Degrees across each of four views, and its height over its width.
SHORTEST = np.radians(2.5)  # Of a line.
MAX_LEAN = np.radians(25)  # From the camera's own up. Lines that lean more are not kept.
LINES_EACH, LINES_IN_ALL = 300, 1500  # The longest.
END_ERROR = np.radians(0.04)  # Of a line's ends.
# How upright things stand, in walls and in woods, and the share of the lines that they make: any may hold.
STANDING = [(np.radians(scatter), share) for scatter in (0.2, 1.0, 3.0) for share in (0.05, 0.35)]
PIECES = 2.0  # Lines that one upright thing gives in one photograph, and which all lean with it.
SEEN_FROM = 4  # Photographs in a row that show the same things.
LEAST_BIAS = np.radians(0.4)  # What stays when a camera levels itself, or says how it was tilted.
HABIT = 0.25  # Of the cameras' scatter: a lean that they all share.
LEVEL_GROUND, SLOPE = np.radians(0.3), np.radians(4.0)  # Ground is one or the other, as often as not.
TAILS = 4  # Degrees of freedom: a camera may lean far more than its like.
SEARCH = np.radians(15)
GRID = 41


def upright_lines(grey: Array, missing: Array) -> Array:
    """(N, 2, 3) unit vectors to the ends of a panorama's straight edges that may be upright."""
    width = grey.shape[1] * 5 // 16
    height, found = round(width * VIEW[1]), []
    for yaw in range(0, 360, round(VIEW[0])):
        view = wrapped.sample(grey, camera_rays(Camera((0, 0, 0), width, height, yaw=yaw, fov=VIEW[0])))
        ends = cv2.createLineSegmentDetector().detect(view)[0]
        if ends is not None:
            aside = (np.array([width, height]) - 1) / 2 - ends.reshape(-1, 2, 2)
            found.append(np.insert(aside, 0, focal_length(width, VIEW[0]), axis=2) @ rotation(yaw).T)
    lines = np.concatenate([np.zeros((0, 2, 3)), *found])
    lines /= lengths(lines)[..., None]
    kept = (np.abs(_leans(lines, np.eye(3)[2:])[0]) < MAX_LEAN) & (_spans(lines) > SHORTEST)
    if missing.any():
        kept &= ~wrapped.sample(wrapped.dilate(missing, 3), lines.sum(axis=1))
    return _longest(lines[kept], LINES_EACH).astype(np.float32)


def _spans(lines: Array) -> Array:
    return lengths(lines[:, 0] - lines[:, 1])


def _longest(lines: Array, count: int) -> Array:
    return lines[np.argsort(-_spans(lines), kind="stable")[:count]]


def _leans(lines: Array, ups: Array) -> Array:
    """(U, N) radians by which each line would be seen to lean, were each of these up."""
    normals, middles = np.cross(lines[:, 0], lines[:, 1]), lines.sum(axis=1)
    normals, middles = (vectors / (lengths(vectors)[:, None] + 1e-12) for vectors in (normals, middles))
    return np.arctan2(ups @ normals.T, np.abs(ups @ np.cross(normals, middles).T))


def _by_lines(ups: Array, lines: Array, repeats: float) -> Array:
    squares = np.square(_leans(lines.astype(np.float32), ups.astype(np.float32)))
    kinds = []
    for scatter, share in STANDING:
        variance = (scatter**2 + 2 * (END_ERROR / _spans(lines)) ** 2).astype(np.float32)
        peak = (share * 2 * MAX_LEAN / np.sqrt(2 * np.pi * variance)).astype(np.float32)
        odds = 1 - share + peak * np.exp(-np.minimum(squares / (2 * variance), 20))
        belief = np.log(odds).sum(axis=1) / repeats
        # Or they all lean one way by about their scatter, as a wood does in the wind. More do not mend that.
        widening = 1 + share * len(lines) / (2 * repeats)
        off = np.square(ups - ups[belief.argmax()]).sum(axis=1) / (2 * scatter**2)
        kinds += [belief, belief.max() - off - np.log(widening)]
    return np.asarray(logsumexp(kinds, axis=0))


def _by_cameras(ups: Array, own: Array, mean: Array) -> Array:
    scatter = np.square(own - mean).sum() / (2 * (len(own) - 1))
    variance = scatter * (1 / len(own) + HABIT**2) + LEAST_BIAS**2
    return -(TAILS / 2 + 1) * np.log1p(np.square(ups - mean).sum(axis=1) / (TAILS * variance))


def _by_ground(ups: Array, normal: Array, doubt: float) -> Array:
    variances = np.square([[LEVEL_GROUND], [SLOPE]]) + doubt**2
    off = np.square(ups - normal).sum(axis=1)
    return np.asarray(logsumexp(-off / (2 * variances) - np.log(variances), axis=0))


def levelling(up: Array) -> Array:
    """(3, 3): the least turn that takes `up` to +Z."""
    return Rotation.align_vectors([[0, 0, 1]], [up])[0].as_matrix()


def find_up(
    rotations: Array, lines: Sequence[Array], ground: tuple[Array, float] | None
) -> tuple[Array, float]:
    """A unit vector and its standard error in radians. `ground` is a normal and its own error."""
    own = rotations[:, :, 2]
    mean = own.sum(axis=0) / np.linalg.norm(own.sum(axis=0))
    turned = np.concatenate([found @ turn.T for found, turn in zip(lines, rotations, strict=True)])
    turned, repeats = _longest(turned, LINES_IN_ALL), PIECES * min(len(own), SEEN_FROM)
    up, reach, doubt = mean, SEARCH, SEARCH
    for _ in range(3):
        ups = np.dstack([*np.meshgrid(*[np.linspace(-reach, reach, GRID)] * 2), np.ones((GRID, GRID))])
        ups = (ups / lengths(ups)[..., None]).reshape(-1, 3) @ levelling(up)
        belief = _by_cameras(ups, own, mean) + _by_lines(ups, turned, repeats)
        belief += _by_ground(ups, *ground) if ground else 0
        # Squared, so that a sharp peak is not dragged aside by the broad shoulder of a doubt.
        weights = np.exp(2 * belief - logsumexp(2 * belief))
        up = weights @ ups / np.linalg.norm(weights @ ups)
        doubt = float(np.sqrt(weights @ np.square(ups - up).sum(axis=1)))
        reach = min(4 * doubt + 4 * reach / GRID, reach)
    return up, doubt
