"""Spread stops over lines on the ground that close into loops or meet in forks. Blender reads this too."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Final

import numpy as np

from ...errors import UserError
from ...geometry.lines import walked_along
from ...geometry.projection import lengths
from ...spec import SPACING_RANGE, Stop, Way, groups_of
from ...types import Array
from ..frames import point_of
from ..graph import corners
from ..planning import yaw_of
from .network import Network

CLOSED: Final = 0.01  # m between the ends of a path that returns to its start.
SNAP: Final = 2.0  # m from the end of a line to another that it meets: half of the shortest link.
SAMPLE: Final = 0.05  # m between the points of a line at which another may meet it.
LEGS: Final = 32  # Of a link that bends.
LEAST_LOOP: Final = 3  # Stops


def is_closed(line: Array) -> bool:
    return len(line) > 2 and bool(lengths(line[-1, :2] - line[0, :2]) < CLOSED < walked_along(line)[-1])


def _at(line: Array, metres: Array) -> Array:
    walked = walked_along(line)
    return np.column_stack([np.interp(metres, walked, axis) for axis in line.T])


@dataclass(frozen=True, eq=False)
class Stretch:
    """A piece of a line from one end or fork to the next. Those go by their numbers."""

    line: Array  # (M, 3)
    ends: tuple[int, int]

    @property
    def length(self) -> float:
        return float(walked_along(self.line)[-1])


def _cuts(line: Array, knots: Array) -> list[tuple[float, int]]:
    """Return the metres along a line at which it meets each knot, with that knot's number."""
    length = walked_along(line)[-1]
    metres = np.linspace(0, length, int(np.ceil(length / SAMPLE)) + 1)
    apart = lengths(_at(line, metres)[:, None, :2] - knots[:, :2])
    met = [(float(metres[apart[:, k].argmin()]), int(k)) for k in np.flatnonzero(apart.min(axis=0) < SNAP)]
    inner = sorted(cut for cut in met if SNAP < cut[0] < length - SNAP)
    return [(0.0, int(apart[0].argmin())), *inner, (length, int(apart[-1].argmin()))]


def stretches_of(lines: Sequence[Array]) -> list[Stretch]:
    """Cut (M, 3) lines where one ends on another. Knot 0 is the start of the first."""
    if min(walked_along(line)[-1] for line in lines) < SPACING_RANGE[0]:
        raise UserError(
            f"The path has a line that is under {SPACING_RANGE[0]:g} m long when seen from above.",
            "Make it longer, or take it out.",
        )
    knots = lines[0][:1]
    for end in (line[k] for line in lines for k in (0, -1)):
        if lengths((knots - end)[:, :2]).min() >= SNAP:
            knots = np.vstack([knots, end])
    stretches, met = [], set()
    for line in lines:
        cuts, walked = _cuts(line, knots), walked_along(line)
        for metres, knot in cuts:  # A fork lies on the first line that leads through it.
            if knot not in met and 0 < metres < walked[-1]:
                knots[knot] = _at(line, np.array([metres]))[0]
                met.add(knot)
        for (start, first), (end, last) in pairwise(cuts):
            piece = _at(line, np.array([start, *walked[(walked > start) & (walked < end)], end]))
            stretches.append(Stretch(piece, (first, last)))
    if any(groups_of(len(knots), (stretch.ends for stretch in stretches))):
        raise UserError(
            "The path has a line that does not meet the others.",
            f"End each line within {SNAP:g} m of another.",
        )
    return [_tied(stretch, knots) for stretch in stretches]


def _tied(stretch: Stretch, knots: Array) -> Stretch:
    """Bend it evenly, so that it ends on its knots."""
    misses, walked = knots[list(stretch.ends)] - stretch.line[[0, -1]], walked_along(stretch.line)
    return replace(
        stretch, line=stretch.line + misses[0] + (walked / walked[-1])[:, None] * (misses[1] - misses[0])
    )


def _least_links(stretches: Sequence[Stretch]) -> Array:
    """Two stops have one link at most, and none has a link to itself."""
    pairs = [frozenset(stretch.ends) for stretch in stretches]
    return np.array([LEAST_LOOP if len(pair) == 1 else 1 + (pairs.count(pair) > 1) for pair in pairs])


def _stops_with(stretches: Sequence[Stretch], links: Array) -> int:
    return len({knot for stretch in stretches for knot in stretch.ends}) + int((links - 1).sum())


def stops_that_fit(stretches: Sequence[Stretch], spacing: float) -> int:
    metres = np.array([stretch.length for stretch in stretches])
    links = np.minimum(np.round(metres / spacing), metres // SPACING_RANGE[0])
    return _stops_with(stretches, np.maximum(links, _least_links(stretches)))


def spread(stops: Sequence[Stop], stretches: Sequence[Stretch]) -> tuple[Stop, ...]:
    """Stand a stop at each end and fork, and the rest evenly between. They are numbered as the lines run."""
    links, metres = _least_links(stretches), np.array([stretch.length for stretch in stretches])
    if len(stops) < (least := _stops_with(stretches, links)):
        raise UserError(
            f"This path needs {least} stops or more, and has {len(stops)}.",
            f"Add more: a loop takes {LEAST_LOOP}, and each end and fork takes one.",
        )
    for _ in range(len(stops) - least):
        links[(metres / links).argmax()] += 1
    network, numbers = Network([], [], [None] * len(stops)), {}

    def number(name: object, foot: Array, ahead: Array, spacing: float) -> int:
        if name not in numbers:
            numbers[name], forward = len(numbers), round(yaw_of(ahead), 3) + 0.0
            place = {"at": point_of(foot), "forward": forward, "spacing": spacing}
            network.stops.append(replace(stops[numbers[name]], **place, offset=None, join_at=None))
        return numbers[name]

    for index, (stretch, count) in enumerate(zip(stretches, links.tolist(), strict=True)):
        line = _at(stretch.line, np.linspace(0, stretch.length, count * LEGS + 1))
        ahead, spacing = (
            np.gradient(line, axis=0),
            float(np.clip(round(stretch.length / count, 3), *SPACING_RANGE)),
        )
        names = [stretch.ends[0], *((index, k) for k in range(1, count)), stretch.ends[1]]
        own = [number(name, line[k * LEGS], ahead[k * LEGS], spacing) for k, name in enumerate(names)]
        for k, (start, end) in enumerate(pairwise(own)):
            via = tuple(map(point_of, corners(line[k * LEGS : (k + 1) * LEGS + 1])[1:-1]))
            stop, via = stops[max(start, end)], via[:: 1 if start < end else -1]
            # The settings of the link from the stop before it stay with that link.
            settings = (stop.link, stop.join_seed) if abs(end - start) == 1 else (None, None)
            network.links.append((max(start, end), Way(min(start, end), *settings, via)))
    return network.written()
