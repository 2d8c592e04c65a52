"""What the user has clicked on in a stop's photograph: things to keep, and ways to leave and arrive by."""

import math

from ....core.spec import Stop

KEEP, LEAVE, ARRIVE = "Keep", "Leave", "Arrive"
_OPTIONS = {KEEP: "--thing", LEAVE: "--leave-by", ARRIVE: "--arrive-by"}

Pixel = tuple[float, float]


class Wishes:
    """They begin as those that the stop has. `width` is its panorama's, and `ways` counts its joins."""

    def __init__(self, stop: Stop, width: int, ways: int) -> None:
        self._width, self._ways = width, ways
        bearings = [(KEEP, bearing) for bearing in stop.keep or ()]
        if stop.leave_by is not None and stop.heading is None:
            bearings.append((LEAVE, stop.leave_by))
        # A stop holds only bearings, so these stand on the horizon.
        self._marks = [(kind, ((180 - at) % 360 / 360 * width - 0.5, width / 4)) for kind, at in bearings]
        self._first = self._marks[:]

    @property
    def labels(self) -> list[str]:
        return [kind for kind, _ in self._marks]

    @property
    def pixels(self) -> list[Pixel]:
        return [pixel for _, pixel in self._marks]

    def add(self, kind: str, pixel: Pixel) -> None:
        """A way takes the place of the one before. At the end of a path there is only one."""
        replaced = () if kind == KEEP else (kind,) if self._ways == 2 else (LEAVE, ARRIVE)
        self._marks = [*(mark for mark in self._marks if mark[0] not in replaced), (kind, pixel)]

    def remove(self, pixel: Pixel) -> None:
        if self._marks:
            self._marks.remove(min(self._marks, key=lambda mark: math.dist(mark[1], pixel)))

    def options(self) -> list[str]:
        """Return those of the `keep` command; none while nothing has changed."""
        if self._marks == self._first:
            return []
        bearings = ((kind, 180 - (column + 0.5) / self._width * 360) for kind, (column, _) in self._marks)
        return [f"{_OPTIONS[kind]}={bearing:.1f}" for kind, bearing in bearings] or ["--reset"]
