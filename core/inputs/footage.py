"""Which of a video's frames are footage of a place, and which were put there by an editor or a jolt."""

import itertools
from dataclasses import dataclass, field
from enum import IntEnum

import cv2
import numpy as np

from ..types import Array
from .closure import OPTIONS as CLOSURE_OPTIONS
from .closure import closure
from .motion import BLURRED, Fix, Glimpse, Odometer, band

CELLS = (48, 16)  # Across and down, in which detail is measured.
GRAIN = 1.4  # Times the detail of the barest tenth of the cells. So much may be grain, which lies everywhere.
FAINT, BOLD = 0.04, 0.4  # Of the detail of the boldest cells.
BAREST = 0.1  # Of the same. Where even the barest cells have more, the picture is busy all over.
BARE_SECTOR = 3  # Columns of cells, which is 22°.
LEAST_SHADED = 0.26  # Of the cells, between faint and bold. Rooms with a bare wall have over 0.3.
ONE_COLOUR = 3  # Levels within which a card's margin lies.
LEAST_PEAK = 0.1  # Levels. With less, the frame is one colour.
THUMBNAIL = (32, 16)
SAME_VIEW, ALIKE, UNLIKE = 0.75, 0.6, 0.3  # Correlations of thumbnails.
OPEN_SEAM = 3.0  # Times the steps beside it. Hard compression takes a true seam past the limit for stills.
LEAST_PACE = 0.1  # Eye heights a second: an eighth of a walking pace.
LEAST_WAY = 0.25  # Eye heights. Less may be sway.
PACE_TIME = 0.5  # s to each side of a frame, in which that pace must be kept.
COMMON = 1 / 3  # Of the shots. A walk may be one shot between two cards.
LONGEST_FADE = 4.0  # s
FADED = 0.6  # Of a shot's detail. A fade reaches below it.
FULL = np.array([0.93, 0.8])  # Of the detail and contrast after it. Contrast changes more along a walk.
RISE, RISE_TIME = 1.04, 0.25  # A fade gains at least this factor in so many seconds.
BLEND_ERROR = 0.38  # Of the difference between two pictures, by which a mixture of them may miss a frame.
LAGS = (1, 2, 3, 4, 6, 8, 11, 16, 22, 32, 45, 64, 90, 128)  # Frames to each of those pictures.
MIDWAY = 0.2  # A dissolve is recognised within this share of its length from its middle.
MIXED = 0.94  # Of the mean detail of the two pictures. Mixing weakens it, and moving does not.
LONGEST_JOLT = 1.0  # s
JOLT_REFERENCE = 5  # Frames. A jolt is compared with the sharpest of so many beside it.


class Reason(IntEnum):
    """Why a frame is left out."""

    NONE = 0
    CARD = 1
    FLAT = 2
    FADE = 3
    BLUR = 4


_WORDS = {
    Reason.CARD: "a title card or a blank",
    Reason.FLAT: "a title card or another flat picture",
    Reason.FADE: "a fade",
    Reason.BLUR: "too blurred or bare to follow",
}


@dataclass(frozen=True)
class Look:
    """What is remembered of each frame."""

    second: float
    detail: float  # Levels, at a scale that a fade weakens and motion blur hardly does.
    peak: float  # The same, of the boldest cells.
    is_card: bool
    surrounds: bool  # It has detail in opposite directions, as a logo has not.
    is_sphere: bool
    closes: tuple[bool, bool, bool]  # Its edges meet, its poles converge, and it has no bars at both.
    thumbnail: Array  # Flattened, without its broad shading.

    @classmethod
    def of(cls, grey: Array, second: float) -> "Look":
        """Describe a uint8 panorama.

        A place has detail in every direction, or else of every strength. A card has neither: it is bold where
        it has lettering or a logo, and bare elsewhere. Or it has one colour all round its margin.
        """
        small = cv2.resize(grey, (384, 192), interpolation=cv2.INTER_AREA).astype(np.float32)
        smooth = cv2.GaussianBlur(small, (0, 0), 0.7)
        along, down = (cv2.Sobel(smooth, -1, *way, ksize=1)[band(len(small))] for way in ((2, 0), (0, 2)))
        bends = np.abs(along) + np.abs(down - np.median(down, axis=1, keepdims=True))  # No rules or borders.
        cells = cv2.resize(bends, CELLS, interpolation=cv2.INTER_AREA)
        barest, usual, peak = np.quantile(cells, [0.1, 0.7, 0.98])
        shares = (cells - GRAIN * barest) / max(peak - GRAIN * barest, LEAST_PEAK)
        marked = (shares > FAINT).sum(axis=0) > 1
        has_gap = not np.any([np.roll(marked, by) for by in range(BARE_SECTOR)], axis=0).all()
        is_shaded = np.mean((shares > FAINT) & (shares < BOLD)) >= LEAST_SHADED
        is_card = has_gap and not is_shaded and barest <= BAREST * peak
        thumbnail = cv2.resize(small, THUMBNAIL, interpolation=cv2.INTER_AREA)
        thumbnail -= cv2.blur(thumbnail, (5, 3))
        square = np.dstack([cv2.resize(grey, (CLOSURE_OPTIONS.side,) * 2, interpolation=cv2.INTER_AREA)] * 3)
        found, barred = closure(square), square[[1, -2]].max() < CLOSURE_OPTIONS.dark / 4
        margin = np.concatenate([small[1], small[-2], small[:, 1], small[:, -2]])
        is_card |= np.ptp(np.quantile(margin, [0.02, 0.98])) <= ONE_COLOUR and not found.has_lens_circles
        return cls(
            second,
            float(cells[cells <= usual].mean()),
            float(peak),
            bool(is_card),
            bool((marked & np.roll(marked, CELLS[0] // 2)).any()),
            found.is_sphere,
            (found.seam <= OPEN_SEAM, found.converges, not barred),
            thumbnail.astype(np.float16).ravel(),
        )

    def likeness(self, other: "Look") -> float:
        """Return the correlation of the thumbnails, at the yaw where it is greatest."""
        one, two = (look.thumbnail.astype(float).reshape(THUMBNAIL[::-1]) for look in (self, other))
        products = np.fft.irfft((np.fft.rfft(one) * np.fft.rfft(two).conj()).sum(axis=0))
        return float(products.max() / (np.linalg.norm(one) * np.linalg.norm(two) + 1e-6))

    def shows_the_view_of(self, other: "Look") -> bool:
        return self.likeness(other) > SAME_VIEW


def runs(labels: Array) -> list[Array]:
    """Return the indices of each stretch of equal labels."""
    return np.split(np.arange(len(labels)), np.flatnonzero(np.diff(labels)) + 1) if len(labels) else []


@dataclass
class Reel:
    """A video, with a kilobyte or two for each frame."""

    judges_closure: bool = True
    looks: list[Look] = field(default_factory=list)
    fixes: list[Fix | None] = field(default_factory=list)
    sharpness: list[float] = field(default_factory=list)
    _odometer: Odometer = field(default_factory=Odometer)

    def add(self, look: Look, grey: Array) -> None:
        glimpse = Glimpse.of(grey)
        self.looks.append(look)
        self.fixes.append(self._odometer.locate(glimpse))
        self.sharpness.append(glimpse.sharpness)

    @property
    def shots(self) -> Array:
        """Return each frame's shot, or -1."""
        return np.array([fix.shot if fix else -1 for fix in self.fixes], int)

    @property
    def positions(self) -> Array:
        return np.array([fix.position if fix else np.zeros(3) for fix in self.fixes]).reshape(-1, 3)

    def reasons(self) -> Array:
        """Return each frame's `Reason`."""
        walking = self._walking()
        cards = _cards(self.looks, self.shots, walking)
        shots = np.where(cards, -1, self.shots)
        reasons = np.where(shots >= 0, Reason.NONE, np.where(cards, Reason.CARD, Reason.BLUR))
        dissolving = _dissolving(self.looks)
        reasons[dissolving & (reasons != Reason.CARD)] = Reason.FADE
        if self.judges_closure:
            reasons[_flat(self.looks, np.where(reasons == Reason.NONE, shots, -1), walking)] = Reason.FLAT
        reasons[_fading(self.looks, shots) & (reasons == Reason.NONE)] = Reason.FADE
        reasons[self._jolted(np.where(reasons == Reason.NONE, shots, -1))] = Reason.BLUR
        return reasons

    def spans(self, reasons: Array) -> list[tuple[float, float, str]]:
        """Say from which second to which frames are left out, and why."""
        seconds = [look.second for look in self.looks]
        seconds.append(2 * seconds[-1] - seconds[max(len(seconds) - 2, 0)])
        spans = []
        for run in runs(reasons != Reason.NONE):
            found = set(reasons[run].tolist())
            found = found - {Reason.BLUR} or found  # The faint end of a fade cannot be followed either.
            if Reason.NONE not in found:
                words = ", and ".join(_WORDS[Reason(reason)] for reason in sorted(found))
                spans.append((seconds[run[0]], seconds[run[-1] + 1], words))
        return spans

    def _walking(self) -> Array:
        """Mark frames in which things on all sides pass the camera, however bare. Credits roll upward."""
        walking, shots, positions = np.zeros(len(self.looks), bool), self.shots, self.positions
        seconds = np.array([look.second for look in self.looks])
        shots = np.where([look.surrounds for look in self.looks], shots, -1)
        for run in runs(shots):
            times = seconds[run]
            way = np.linalg.norm(positions[run[-1]] - positions[run[0]])
            if shots[run[0]] < 0 or len(run) < 3 or way < LEAST_WAY:
                continue
            # In each quarter of the time about a frame: a slip of the odometer, or the walk that a card
            # dissolves into, fills only some.
            starts = (times - PACE_TIME).clip(times[0], max(times[-1] - 2 * PACE_TIME, times[0]))
            marks = np.linspace(starts, np.minimum(starts + 2 * PACE_TIME, times[-1]), 5)
            x, y, z = (np.diff(np.interp(marks, times, axis), axis=0) for axis in positions[run].T)
            least = np.maximum(np.abs(z), LEAST_PACE * np.diff(marks, axis=0))
            walking[run] = (np.hypot(x, y) > least).all(axis=0)
        return walking

    def _jolted(self, shots: Array) -> Array:
        """Mark brief shots that are the view of the shot beside them, smeared. A time lapse has none."""
        jolted, sharpness = np.zeros(len(shots), bool), np.array(self.sharpness)
        stretches = [run for run in runs(shots) if shots[run[0]] >= 0]
        followed = np.bincount(shots + 1)[shots + 1] > 1
        for way in (1, -1):
            beside = None
            for run in (run[::way] for run in stretches[::way]):
                if (
                    beside is not None
                    and shots[run[0]] != shots[beside]
                    and abs(self.looks[run[-1]].second - self.looks[beside].second) <= LONGEST_JOLT
                    and np.median(sharpness[run]) < BLURRED * sharpness[beside]
                    and self.looks[run[0]].shows_the_view_of(self.looks[beside])
                ):
                    jolted[run] = True
                else:
                    last = run[-JOLT_REFERENCE:]
                    beside = last[sharpness[last].argmax()] if followed[run[0]] else None
        return jolted


def _cards(looks: list[Look], shots: Array, walking: Array) -> Array:
    """Mark the cards, and frames that only just fail to look like one: they show the card beside them."""
    cards = np.array([look.is_card for look in looks], bool) & ~walking
    for run in runs(np.where(cards, -2, shots)):
        if not cards[run[0]] and not walking[run].any():
            fullest = max((looks[index] for index in run), key=lambda look: look.detail)
            ends = np.clip([run[0] - 1, run[-1] + 1], 0, len(looks) - 1)
            beside = [looks[index] for index in ends[cards[ends]]]
            cards[run] = any(
                FADED * fullest.detail < card.detail and fullest.shows_the_view_of(card) for card in beside
            )
    return cards


def _flat(looks: list[Look], shots: Array, walking: Array) -> Array:
    """Mark shots that are no spheres, and still pictures that do not close as the other shots do."""
    flat, spheres = np.zeros(len(looks), bool), []
    for run in (run for run in runs(shots) if shots[run[0]] >= 0):
        if np.mean([looks[index].is_sphere for index in run]) < 0.5:
            flat[run] = True
        else:
            spheres.append((run, np.mean([looks[index].closes for index in run], axis=0) >= 0.5))
    usual = np.sum([closes for _, closes in spheres], axis=0) >= COMMON * len(spheres)
    for run, closes in spheres:
        flat[run] = len(run) > 1 and not walking[run].any() and (usual & ~closes).any()
    return flat


def _fading(looks: list[Look], shots: Array) -> Array:
    """Mark the ends of a take, while its detail or contrast is rising from little or falling to it."""
    fading, seconds = np.zeros(len(looks), bool), np.array([look.second for look in looks])
    strengths = np.array([(look.detail, np.linalg.norm(look.thumbnail.astype(float))) for look in looks])
    followed = np.flatnonzero(shots >= 0)
    cuts = [
        second > first + 1 or (shots[first] != shots[second] and looks[first].likeness(looks[second]) < ALIKE)
        for first, second in itertools.pairwise(followed)
    ]
    for take in np.split(followed, np.flatnonzero(cuts) + 1) if len(followed) else ():
        for way in (1, -1):
            frames = take[::way]
            since, levels = np.abs(seconds[frames] - seconds[frames[0]]), strengths[frames]
            earlier, just_before = strengths[(frames[0] - way * np.array([3, 1])).clip(0, len(looks) - 1), 0]
            for at in range(np.searchsorted(since, LONGEST_FADE, "right")):
                until = max(int(np.searchsorted(since, since[at] + RISE_TIME, "right")), at + 2)
                if (levels[at:until] <= RISE * levels[at]).all():
                    # Its faint end may have been taken for the card.
                    began = earlier + (RISE - 1) * levels[at, 0] < just_before < levels[0, 0]
                    weak = np.flatnonzero((levels[:at] < FULL * levels[at]).any(axis=1))
                    if len(weak) and (began or (levels[0] < FADED * levels[at]).any()):
                        fading[frames[: weak[-1] + 1]] = True
                    break
    return fading


def _dissolving(looks: list[Look]) -> Array:
    """Mark frames that are a mixture of two unlike pictures, one before them and one after."""
    reach, dissolving = np.zeros(len(looks), np.int64), np.zeros(len(looks), bool)
    pictures = np.array([look.thumbnail for look in looks], np.float32)
    seconds, detail = np.array([(look.second, look.detail) for look in looks]).reshape(-1, 2).T

    def products(lag: int) -> Array:
        return np.einsum("ij,ij->i", pictures[: len(pictures) - lag], pictures[lag:])

    squares = products(0) if looks else np.zeros(0)
    for lag in (lag for lag in reversed(LAGS) if 2 * lag < len(looks)):
        before, middle, after = np.s_[: -2 * lag], np.s_[lag:-lag], np.s_[2 * lag :]
        near, far = products(lag), products(2 * lag)
        change = squares[before] + squares[after] - 2 * far + 1e-6
        share = (near[lag:] - near[:-lag] - far + squares[before]) / change
        error = squares[middle] + squares[before] - 2 * near[:-lag] - share**2 * change
        midway = (
            (seconds[after] - seconds[before] <= LONGEST_FADE)
            & (far < UNLIKE * np.sqrt(squares[before] * squares[after]))
            & (np.abs(share - 0.5) < MIDWAY)
            & (error < BLEND_ERROR**2 * change)
            & (detail[middle] < MIXED * (detail[before] + detail[after]) / 2)
        )
        reach[middle][midway] = lag
    for run in runs(reach > 0):
        if reach[run[0]]:
            middle = int(run[reach[run].argmin()])
            lag = min(3 * int(reach[middle]) // 2, middle, len(looks) - 1 - middle)
            about = np.s_[middle - lag : middle + lag + 1]
            dissolving[about] |= _mixed(pictures[about], detail[about])
    return dissolving


def _mixed(pictures: Array, detail: Array) -> Array:
    """Mark the frames of a dissolve, by how fast the last picture's share grows midway."""
    grown, frames = pictures - pictures[0], np.arange(len(pictures))
    shares = grown @ grown[-1] / (grown[-1] @ grown[-1] + 1e-6)
    midway = (np.abs(shares - 0.5) < MIDWAY) | (frames == len(frames) // 2)
    within = frames[np.abs(frames - frames[midway].mean()) <= midway.sum() / (4 * MIDWAY) + 1]
    # Walking changes the picture too. Only frames that differ in detail from both ends are mixed.
    first, last = (np.abs(detail[within] / (detail[end] + 1e-6) - 1) > RISE - 1 for end in within[[0, -1]])
    start, end = within[first.argmax()], within[::-1][last[::-1].argmax()]
    return (frames >= min(start, frames[midway][0])) & (frames <= max(end, frames[midway][-1]))
