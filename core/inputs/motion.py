"""How far a 360° camera has moved, from the flow between its frames. Turning on the spot counts for nothing.

Distances are in eye heights, for a camera over open ground. Nearer walls make the same move count for more,
as they should: what one photograph shares with the next falls with parallax, not with metres.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ..geometry.projection import lengths, unit_vectors
from ..types import Array

TRACK_WIDTH = 768  # Pixels round the panorama.
LATITUDES = (-55.0, 45.0)  # Degrees. Below are the rig and its bearer; above, the picture is too stretched.
CORNERS, CORNER_GAP = 400, 14  # At most so many, so many pixels apart.
LEAST_CORNERS = 30
FAINTEST_CORNER = 4e-4  # The smaller eigenvalue, as OpenCV scales it. Noise on a plain wall stays below.
SEAM = 16  # Pixels at each side in which nothing is followed.
RETURN_ERROR = 1.0  # Pixels by which a corner may miss its start when it is followed back.
DIP = 15.0  # Degrees below the horizon from which a corner is taken to lie on the ground.
ROOMY = 3.0  # Eye heights. Walls that are nearer make a move count for more,
MOST_CRAMPED = 2.0  # by at most this factor, so that steps stay long enough to be placed.
# Pixels. Until the picture has moved so far it is compared with one frame, so that no noise adds up.
RENEW_FLOW = 4.0
RENEW_SHARE, SOUND_SHARE, LOST_SHARE = 0.85, 0.75, 0.3  # Of the corners, still followed.
LEAP = 0.12  # Eye heights from one frame to the next: more than a walker makes, but for a time lapse.
BLURRED = 0.6  # Of the last sharpness: a frame that cannot be followed and has less is passed over.
PATIENCE = 30  # Frames that are passed over so, before the blur is taken for a plainer place.
_WINDOW = {"winSize": (13, 13), "maxLevel": 3}


@dataclass
class Glimpse:
    """A frame, as far as following it needs."""

    sharpness: float
    contrast: Array  # (TRACK_WIDTH / 2, TRACK_WIDTH) uint8, whatever the exposure.

    @classmethod
    def of(cls, grey: Array) -> "Glimpse":
        """From a uint8 panorama of twice `TRACK_WIDTH`."""
        detail = cv2.Laplacian(grey[_rows(len(grey))], cv2.CV_16S)
        small = cv2.pyrDown(grey).astype(np.float32) + 16
        contrast = cv2.divide(small, cv2.blur(small, (31, 31)), scale=128, dtype=cv2.CV_8U)
        return cls(cv2.meanStdDev(detail)[1].item(), contrast)

    @cached_property
    def corners(self) -> Array:
        """(N, 2) columns and rows."""
        mask = np.zeros_like(self.contrast)
        mask[_rows(len(mask)), SEAM:-SEAM] = 1
        mask &= cv2.cornerMinEigenVal(self.contrast, 3) > FAINTEST_CORNER
        found = cv2.goodFeaturesToTrack(self.contrast, CORNERS, 1e-4, CORNER_GAP, mask=mask)
        return np.empty((0, 2), np.float32) if found is None else found[:, 0]

    @cached_property
    def ground(self) -> Array:
        """(N,) bool: which corners lie on it. A plain floor has too few to count."""
        low = _rays(self.corners)[:, 2] < -np.sin(np.radians(DIP))
        return low & (low.sum() >= LEAST_CORNERS)

    @cached_property
    def spectrum(self) -> Array:
        """Of some rows about the horizon."""
        rows = len(self.contrast)
        return np.fft.rfft(self.contrast[rows // 3 : -rows // 3 : 4] - 128.0)


def _rows(height: int) -> slice:
    low, high = LATITUDES
    return slice(round((0.5 - high / 180) * height), round((0.5 - low / 180) * height))


def _rays(pixels: Array) -> Array:
    longitude, latitude = ((np.array([0.5, 0.25]) - (pixels + 0.5) / TRACK_WIDTH) * 2 * np.pi).T
    return unit_vectors(longitude, latitude)


def _followed(first: Glimpse, second: Glimpse) -> tuple[Array, Array, int]:
    """Which corners are found again, where they are once any yaw is undone, and that yaw in columns."""
    shift = int(np.fft.irfft((second.spectrum * first.spectrum.conj()).sum(axis=0)).argmax())
    turned, start = np.roll(second.contrast, -shift, axis=1), first.corners
    end, found, _ = cv2.calcOpticalFlowPyrLK(first.contrast, turned, start, start.copy(), **_WINDOW)
    back, returned, _ = cv2.calcOpticalFlowPyrLK(turned, first.contrast, end, end.copy(), **_WINDOW)
    kept = np.logical_and(found, returned)[:, 0] & (lengths(back - start) < RETURN_ERROR)
    return kept, end[kept], shift


def _turn(before: Array, after: Array) -> Array:
    """The rotation that best takes the rays `after` to those `before`."""
    weights, turn = np.ones(len(before)), np.eye(3)
    for _ in range(4):
        left, _, right = np.linalg.svd((before.T * weights) @ after)
        turn = left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right
        error = lengths(after @ turn.T - before)
        weights = 1 / (1 + (error / (np.median(error) + 1e-6)) ** 2)
    return turn


def _move(before: Array, after: Array, ground: Array) -> Array:
    """The camera's, from rays in the same axes. Things drift away from where it heads."""
    flow = after - before
    heading = -(flow / np.maximum(lengths(flow), 1e-6)[:, None]).sum(axis=0)
    heading /= max(np.linalg.norm(heading), 1e-6)
    drift = before * (before @ heading)[:, None] - heading
    parallax = (flow * drift).sum(axis=1) / np.maximum(lengths(drift) ** 2, 1e-2)
    move = np.median(parallax / np.maximum(-before[:, 2], 1 / ROOMY))
    if ground.any():
        over_ground = max(np.median(parallax[ground] / -before[ground, 2]), 0)
        move = np.clip(move, over_ground, MOST_CRAMPED * over_ground)
    return heading * move


@dataclass(frozen=True)
class _Step:
    move: Array
    turn: Array
    stale: bool  # The first frame should give way to the second.


def _step(first: Glimpse, second: Glimpse) -> _Step | None:
    """None if the view is lost. The ground goes first in a leap, but also when its corners were noise."""
    kept, end, shift = _followed(first, second)
    on_ground = kept[first.ground].sum() >= LOST_SHARE * first.ground.sum()
    if kept.mean() < LOST_SHARE or (
        not on_ground and kept[~first.ground].sum() <= SOUND_SHARE * (~first.ground).sum()
    ):
        return None
    start = first.corners[kept]
    before, after = _rays(start), _rays(end + np.array([shift, 0]))
    turn = _turn(before, after)
    move = _move(before, after @ turn.T, first.ground[kept] & on_ground)
    if not on_ground and np.linalg.norm(move) > LEAP:
        return None
    drifted = np.quantile(lengths(end - start), 0.75) > RENEW_FLOW
    return _Step(move, turn, bool(drifted or kept.mean() < RENEW_SHARE))


class Odometer:
    """Good over some steps; it drifts over many."""

    def __init__(self) -> None:
        self.cuts = 0  # How often the view changed at once. Positions do not compare across a cut.
        self._anchor: Glimpse | None = None
        self._position, self._axes = np.zeros(3), np.eye(3)
        self._passed_over = 0

    def locate(self, glimpse: Glimpse) -> Array | None:
        """Where the next frame was taken; None if it is too blank or blurred to tell."""
        anchor = self._anchor
        if anchor is not None:
            if step := _step(anchor, glimpse):
                position = self._position + self._axes @ step.move
                if step.stale and len(glimpse.corners) >= LEAST_CORNERS:
                    self._anchor, self._position, self._axes = glimpse, position, self._axes @ step.turn
                self._passed_over = 0
                return position
            self._passed_over += 1
            if glimpse.sharpness < BLURRED * anchor.sharpness and self._passed_over <= PATIENCE:
                return None
        if len(glimpse.corners) < LEAST_CORNERS:
            return None
        self.cuts += anchor is not None
        self._anchor, self._passed_over = glimpse, 0
        return self._position
