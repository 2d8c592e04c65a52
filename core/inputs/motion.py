"""How far a 360° camera has moved, from the flow between its frames. Turning on the spot counts for nothing.

Distances are in eye heights, for a camera over open ground. Nearer walls make the same move count for more,
as they should: what one photograph shares with the next falls with parallax, not with metres. The ground is
found from the flow, so the camera may lean or hang upside down.
"""

import itertools
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from ..geometry.projection import lengths, unit_vectors
from ..types import Array

TRACK_WIDTH = 768  # Pixels round the panorama.
LATITUDE = 52.0  # Degrees each way. Beyond are the rig and its bearer, and the picture is too stretched.
CORNERS, CORNER_GAP = 400, 14  # At most so many, so many pixels apart.
LEAST_CORNERS = 30
FAINTEST_CORNER = 4e-4  # The smaller eigenvalue, as OpenCV scales it. Noise on a plain wall stays below.
SEAM = 16  # Pixels at each side in which nothing is followed.
RETURN_ERROR = 1.0  # Pixels by which a corner may miss its start when it is followed back.
DIP = 15.0  # Degrees below the horizon from which a corner is taken to lie on the ground.
LEANS = ((0, 1), (15, 6), (30, 12))  # Where "down" is sought: degrees from a pole, and in how many ways.
FLATNESS = 0.2  # Share by which a corner's parallax may differ from that of the ground, and lie on it.
LEAST_NEARNESS = 0.5  # Of the median parallax. A side with less is sky.
ROOMY = 3.0  # Eye heights. Walls that are nearer make a move count for more,
MOST_CRAMPED = 2.0  # by at most this factor, so that steps stay long enough to be placed.
# Pixels. Until the picture has moved so far it is compared with one frame, so that no noise adds up.
RENEW_FLOW = 4.0
RENEW_SHARE, SOUND_SHARE, LOST_SHARE = 0.85, 0.75, 0.3  # Of the corners, still followed.
LEAP = 0.12  # Eye heights from one frame to the next: more than a walker makes, but for a time lapse.
# With a smaller share of corners, and more pixels of parallax, only far things were followed over a leap.
LEAP_SHARE, LEAP_FLOW = 0.6, 3.0
BLURRED = 0.6  # Of the sharpness before it: a frame that cannot be followed and has less may be a jolt.
PATIENCE = 30  # Times that the picture moves on after a cut, before the view before it is given up.
_WINDOW = {"winSize": (13, 13), "maxLevel": 3}


@dataclass
class Glimpse:
    """A frame, as far as following it needs."""

    sharpness: float
    contrast: Array  # (TRACK_WIDTH / 2, TRACK_WIDTH) uint8, whatever the exposure.

    @classmethod
    def of(cls, grey: Array) -> "Glimpse":
        """Prepare a uint8 panorama of twice `TRACK_WIDTH`."""
        detail = cv2.convertScaleAbs(cv2.Laplacian(grey[band(len(grey))], cv2.CV_16S), alpha=2)
        cells = np.sort(cv2.resize(detail.astype(np.float32), (32, 12), interpolation=cv2.INTER_AREA), None)
        small = cv2.pyrDown(grey).astype(np.float32) + 16
        contrast = cv2.divide(small, cv2.blur(small, (31, 31)), scale=128, dtype=cv2.CV_8U)
        # Without the sharpest quarter, where lettering would be.
        return cls(float(cells[: len(cells) * 3 // 4].mean()), contrast)

    @cached_property
    def corners(self) -> Array:
        """Return (N, 2) columns and rows."""
        mask = np.zeros_like(self.contrast)
        mask[band(len(mask)), SEAM:-SEAM] = 1
        # A soft picture has its corners at half the size, where noise is weaker too.
        coarse = cv2.pyrUp(cv2.cornerMinEigenVal(cv2.pyrDown(self.contrast), 3))
        mask &= np.maximum(cv2.cornerMinEigenVal(self.contrast, 3), coarse) > FAINTEST_CORNER
        found = cv2.goodFeaturesToTrack(self.contrast, CORNERS, 1e-4, CORNER_GAP, mask=mask)
        return np.empty((0, 2), np.float32) if found is None else found[:, 0]

    @cached_property
    def sides(self) -> Array:
        """Mark (2, N) corners: well above the frame's horizon, and well below. Too few count as none."""
        sides = np.outer([1, -1], _rays(self.corners)[:, 2]) > np.sin(np.radians(DIP))
        return sides & (sides.sum(axis=1, keepdims=True) >= LEAST_CORNERS)

    @cached_property
    def spectrum(self) -> Array:
        """Transform some rows about the horizon."""
        rows = len(self.contrast)
        return np.fft.rfft(self.contrast[rows // 3 : -rows // 3 : 4] - 128.0)


def band(height: int) -> slice:
    """Return the rows of a panorama that tell of the place."""
    margin = round((0.5 - LATITUDE / 180) * height)
    return slice(margin, height - margin)


def _rays(pixels: Array) -> Array:
    longitude, latitude = ((np.array([0.5, 0.25]) - (pixels + 0.5) / TRACK_WIDTH) * 2 * np.pi).T
    return unit_vectors(longitude, latitude)


def _followed(first: Glimpse, second: Glimpse) -> tuple[Array, Array, int]:
    """Return which corners are found again, where they are with yaw undone, and that yaw in columns."""
    shift = int(np.fft.irfft((second.spectrum * first.spectrum.conj()).sum(axis=0)).argmax())
    turned, start = np.roll(second.contrast, -shift, axis=1), first.corners
    end, found, _ = cv2.calcOpticalFlowPyrLK(first.contrast, turned, start, start.copy(), **_WINDOW)
    back, returned, _ = cv2.calcOpticalFlowPyrLK(turned, first.contrast, end, end.copy(), **_WINDOW)
    kept = np.logical_and(found, returned)[:, 0] & (lengths(back - start) < RETURN_ERROR)
    return kept, end[kept], shift


def _turn(before: Array, after: Array) -> Array:
    """Return the rotation that best takes the rays `after` to those `before`."""
    weights, turn = np.ones(len(before)), np.eye(3)
    for _ in range(4):
        left, _, right = np.linalg.svd((before.T * weights) @ after)
        turn = left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right
        error = lengths(after @ turn.T - before)
        weights = 1 / (1 + (error / (np.median(error) + 1e-6)) ** 2)
    return turn


_LEANING = np.concatenate(
    [unit_vectors(np.arange(ways) * 2 * np.pi / ways, np.radians(90.0 - lean)) for lean, ways in LEANS]
)


def _ground(rays: Array, parallax: Array, downs: Array) -> tuple[float, Array]:
    """Return the move over the flattest plane that lies toward (K, 3) `downs`, and the way down to it."""
    dips = downs @ rays.T
    below = dips > np.sin(np.radians(DIP))
    moves, counts = np.where(below, parallax / np.maximum(dips, 1e-6), np.inf), below.sum(axis=1)
    medians = np.sort(moves)[np.arange(len(downs)), counts // 2 % len(rays)]
    medians[counts < LEAST_CORNERS] = 0
    flat = np.abs(moves - medians[:, None]) < FLATNESS * medians[:, None]
    best = int(flat.sum(axis=1).argmax())
    return float(medians[best]), downs[best]


def _move(before: Array, after: Array, sides: Array) -> Array:
    """Estimate the camera's move from rays in the same axes. Things drift away from where it heads."""
    flow = after - before
    heading = -(flow / np.maximum(lengths(flow), 1e-6)[:, None]).sum(axis=0)
    heading /= max(np.linalg.norm(heading), 1e-6)
    drift = before * (before @ heading)[:, None] - heading
    parallax = (flow * drift).sum(axis=1) / np.maximum(lengths(drift) ** 2, 1e-2)
    near = LEAST_NEARNESS * max(np.median(parallax), 0)
    grounds = [
        _ground(before, parallax, pole * _LEANING)
        for pole, side in zip((1, -1), sides, strict=True)
        if side.any() and np.median(parallax[side]) > near
    ]
    over_ground, down = max(grounds, key=lambda ground: ground[0], default=(0.0, np.zeros(3)))
    move = np.median(parallax / np.maximum(before @ down, 1 / ROOMY))
    if over_ground > 0:
        move = np.clip(move, over_ground, MOST_CRAMPED * over_ground)
    return heading * move


@dataclass(frozen=True)
class _Step:
    move: Array
    turn: Array
    stale: bool  # The first frame should give way to the second.


def _step(first: Glimpse, second: Glimpse) -> _Step | None:
    """Return None if the view is lost. The ground goes first in a leap, or if its corners were noise."""
    kept, end, shift = _followed(first, second)
    held = (first.sides & kept).sum(axis=1) >= LOST_SHARE * first.sides.sum(axis=1)
    rest = ~first.sides[~held].any(axis=0)
    if kept.mean() < LOST_SHARE or (not held.all() and kept[rest].sum() <= SOUND_SHARE * rest.sum()):
        return None
    start = first.corners[kept]
    before, after = _rays(start), _rays(end + np.array([shift, 0]))
    turn = _turn(before, after)
    after = after @ turn.T
    if kept.mean() < LEAP_SHARE and np.median(lengths(after - before)) > LEAP_FLOW * 2 * np.pi / TRACK_WIDTH:
        return None
    move = _move(before, after, first.sides[:, kept] & held[:, None])
    if not held.all() and np.linalg.norm(move) > LEAP:
        return None
    drifted = np.quantile(lengths(end - start), 0.75) > RENEW_FLOW
    return _Step(move, turn, bool(drifted or kept.mean() < RENEW_SHARE))


@dataclass(frozen=True)
class Fix:
    """Where a frame was taken. Positions compare only within a shot."""

    shot: int
    position: Array


@dataclass
class _Track:
    shot: int
    anchor: Glimpse
    position: Array = field(default_factory=lambda: np.zeros(3))
    axes: Array = field(default_factory=lambda: np.eye(3))
    renewals: int = 0

    def follow(self, glimpse: Glimpse) -> Fix | None:
        if not (step := _step(self.anchor, glimpse)):
            return None
        position = self.position + self.axes @ step.move
        if step.stale and len(glimpse.corners) >= LEAST_CORNERS:
            self.anchor, self.position, self.axes = glimpse, position, self.axes @ step.turn
            self.renewals += 1
        return Fix(self.shot, position)


class Odometer:
    """It holds over some steps, and drifts over many. A shot goes on after a jolt or a card."""

    def __init__(self) -> None:
        self._shots = itertools.count()
        self._track: _Track | None = None
        self._interrupted: _Track | None = None

    def locate(self, glimpse: Glimpse) -> Fix | None:
        """Locate the next frame, unless it is too blank or blurred to tell."""
        if self._track and self._track.renewals > PATIENCE:
            self._interrupted = None
        track, interrupted = self._track, self._interrupted
        if interrupted and (fix := interrupted.follow(glimpse)):
            self._track, self._interrupted = interrupted, None
            return fix
        if track and (fix := track.follow(glimpse)):
            return fix
        if len(glimpse.corners) < LEAST_CORNERS:
            return None
        if track and not (interrupted and track.anchor.sharpness < BLURRED * interrupted.anchor.sharpness):
            self._interrupted = track
        self._track = _Track(next(self._shots), glimpse)
        return Fix(self._track.shot, self._track.position)
