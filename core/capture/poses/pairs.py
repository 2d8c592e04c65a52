"""Whether two photographs show one place from two spots, and how the second stands to the first."""

import zlib  # noqa: F401  If pycolmap loads before zlib does, the next PNG that is written corrupts the heap.
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from ...geometry.projection import lengths, panorama_pixels
from ...types import Array
from .features import Features

DISTINCT = 0.85  # A match is at most this share as far, in its descriptor, as its nearest rival.
ROWS_AT_ONCE = 512
TOLERANCE = 2.0  # Times a feature's blur: how far a match may lie from where it should.
CARRIED = np.radians(30), np.radians(1.5)  # What is this far from the horizon and moves less is the rig's.
CLOUDS = np.radians(20)  # Above this they may drift, so the motion is found from what lies below.
ENOUGH_BELOW = 100  # Matches
LEAST_PARALLAX = 2.5  # Times a feature's blur. With less it could as well be the sky.
LEAST_NEAR = 20  # Matches with parallax that agree. Chance gives about ten.
LEAST_LOW = 6  # Of those, below the horizon: clouds that drift over a tripod are no walk.
SECTORS = 12
WIDEST_GAP = 8  # Sectors with no match. A poster or a car that two places share spans under 120°.
LEAST_AGREEING = 0.3  # Of all matches. Places that only look alike match in many ways at once.
LEAST_FEATURES = 40
SAME_SPOT_SHARE = 0.7  # Of the matches below the horizon, that a turn alone explains.
TRIALS = 200, 4000  # Of RANSAC. The most suffice for the least share that is accepted.
_FROM_COLMAP = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])  # Its cameras' axes are right, down, ahead.
_WIDTH = 2048  # Of the camera that pycolmap is told of; any would do.


class Apart(IntEnum):
    """Why two stops are not taken as one place."""

    UNLIKE = 1
    SAME_SPOT = 2
    ONE_THING = 3
    BLANK = 4


class Pair(NamedTuple):
    """The matches that agree with one motion, in the order of the first photograph's features."""

    turn: Array  # (3, 3): takes the second camera's directions to the first's.
    heading: Array  # (3,) unit vector to the second camera, in the first's axes.
    features: Array  # (N, 2) their numbers in each photograph.
    rays: Array  # (N, 2, 3), each in its own camera's axes.
    blur: Array  # (N,) radians

    def triangulated(self) -> "Triangulated":
        return triangulate(self.rays[:, 0], self.rays[:, 1] @ self.turn.T, self.heading)


class Triangulated(NamedTuple):
    """Each (N,). Inverse distances are negative behind a camera, and 0 for the sky."""

    inverse: Array  # From the first camera.
    inverse_second: Array
    parallax: Array  # Radians; negative if the rays part.
    miss: Array  # Radians by which the rays fail to meet.


def triangulate(first: Array, second: Array, step: Array) -> Triangulated:
    """(N, 3) unit rays, in the same axes, from two cameras a `step` apart."""
    length = np.linalg.norm(step)
    along = step / length
    sides = [np.cross(along, rays) for rays in (first, second)]
    sines = [np.maximum(lengths(side), 1e-9) for side in sides]
    parallax = np.arctan2(sines[1], second @ along) - np.arctan2(sines[0], first @ along)
    miss = lengths(sides[0] / sines[0][:, None] - sides[1] / sines[1][:, None]) * np.minimum(*sines)
    return Triangulated(*(np.sin(parallax) / (length * sine) for sine in sines[::-1]), parallax, miss)


def _matches(first: Features, second: Features) -> Array:
    """(N, 2): each is the other's nearest, and clearly so. Square roots make SIFT's histograms comparable."""
    one, other = (
        np.sqrt(found.descriptors / np.maximum(found.descriptors.sum(1, np.float32, keepdims=True), 1))
        for found in (first, second)
    )
    nearest, best, rival, best_back = [], [], [], np.zeros(len(other), np.float32)
    for start in range(0, len(one), ROWS_AT_ONCE):
        likeness = one[start : start + ROWS_AT_ONCE] @ other.T
        np.maximum(best_back, likeness.max(axis=0), out=best_back)
        at = np.arange(len(likeness)), likeness.argmax(axis=1)
        nearest.append(at[1])
        best.append(likeness[at])
        likeness[at] = 0
        rival.append(likeness.max(axis=1))
    nearest, best, rival = map(np.concatenate, (nearest, best, rival))
    clear = (1 - best < DISTINCT**2 * (1 - rival)) & (best >= best_back[nearest])
    return np.column_stack([np.flatnonzero(clear), nearest[clear]]).astype(np.int32)


def _motion(rays: Array, tolerance: float) -> tuple[Array, Array] | None:
    import pycolmap  # Most worlds never need it.

    colmap: Any = pycolmap
    camera = colmap.Camera(
        model="EQUIRECTANGULAR", width=_WIDTH, height=_WIDTH // 2, params=[_WIDTH, _WIDTH / 2]
    )
    first, second = np.stack(panorama_pixels(rays.astype(float), _WIDTH), axis=2).swapaxes(0, 1) + 0.5
    options = colmap.RANSACOptions(
        max_error=tolerance * _WIDTH / (2 * np.pi),
        min_num_trials=TRIALS[0],
        max_num_trials=TRIALS[1],
        random_seed=0,
    )
    views = camera, first, camera, second
    if not (rough := colmap.estimate_relative_pose(*views, options)):
        return None
    found = colmap.refine_relative_pose(rough["cam2_from_cam1"], *views, rough["inlier_mask"]) or rough
    back = found["cam2_from_cam1"].inverse()
    heading = _FROM_COLMAP @ back.translation
    if not np.linalg.norm(heading) > 0:
        return None
    return _FROM_COLMAP @ back.rotation.matrix() @ _FROM_COLMAP.T, heading / np.linalg.norm(heading)


def _only_turned(rays: Array, blur: Array) -> bool:
    low = rays[:, 0, 2] < 0
    if low.sum() < LEAST_NEAR:
        return False
    (first, second), blur = rays[low].swapaxes(0, 1), blur[low]
    off = np.ones(len(blur))
    for _ in range(20):
        turn = Rotation.align_vectors(first, second, 1 / (off + blur))[0]
        off = lengths(turn.apply(second) - first)
    return bool(np.mean(off < LEAST_PARALLAX * blur) > SAME_SPOT_SHARE)


def _surrounds(rays: Array) -> bool:
    sectors = np.floor(np.arctan2(rays[:, 1], rays[:, 0]) * SECTORS / (2 * np.pi)).astype(int) % SECTORS
    held = np.flatnonzero(np.bincount(sectors, minlength=SECTORS) >= 2 + len(rays) // 200)
    return len(held) > 0 and np.diff(held, append=held[0] + SECTORS).max() <= WIDEST_GAP


def relate(first: Features, second: Features, leniency: float = 1.0) -> Pair | Apart:
    """A `leniency` of 2 asks for half the evidence: enough to say that a closer look is worth its time."""
    if min(len(first.rays), len(second.rays)) < LEAST_FEATURES:
        return Apart.BLANK
    features = _matches(first, second)
    rays = np.stack([first.rays[features[:, 0]], second.rays[features[:, 1]]], axis=1)
    blur = np.maximum(first.blur[features[:, 0]], second.blur[features[:, 1]])
    carried = (np.abs(rays[:, 0, 2]) > np.sin(CARRIED[0])) & (lengths(rays[:, 0] - rays[:, 1]) < CARRIED[1])
    features, rays, blur = features[~carried], rays[~carried], blur[~carried]
    if len(blur) < LEAST_NEAR / leniency:
        return Apart.UNLIKE
    if _only_turned(rays, blur):
        return Apart.SAME_SPOT
    below = rays[:, 0, 2] < np.sin(CLOUDS)
    motion = _motion(rays[below] if below.sum() >= ENOUGH_BELOW else rays, TOLERANCE * float(blur.min()))
    if motion is None:
        return Apart.UNLIKE
    found = Pair(*motion, features, rays, blur).triangulated()
    agree = (found.miss < TOLERANCE * blur) & (found.parallax > -TOLERANCE * blur)
    near = agree & (found.parallax > LEAST_PARALLAX * blur)
    low = rays[:, 0, 2] < 0
    evidence = near.sum() / LEAST_NEAR, (near & low).sum() / LEAST_LOW, agree.mean() / LEAST_AGREEING
    if min(evidence) * leniency < 1:
        return Apart.UNLIKE
    if leniency == 1 and not all(map(_surrounds, rays[near | (agree & low)].swapaxes(0, 1))):
        return Apart.ONE_THING
    return Pair(*motion, features[agree], rays[agree], blur[agree])
