"""A stop's share of the plane. It ends at a border across each link, and widens outward."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import permutations
from typing import Final

import numpy as np

from ...geometry import wrapped
from ...geometry.lines import distance_to_line, vectors_from_line
from ...geometry.projection import lengths
from ...route.half_links import HalfLink
from ...route.roaming import Roaming
from ...types import Array
from ..options import OPENING_OPTIONS
from .options import RELIEF_OPTIONS
from .options import WEDGE_OPTIONS as OPTIONS

BOUNDLESS: Final = 1e5  # m of room where there is no border.


@dataclass(frozen=True)
class Border:
    """Positions are (..., 2) metres from the station."""

    link: HalfLink
    lean: int  # 1 if it tilts away from this stop, -1 if toward it, and 0 if both stops have as many links.

    def aside(self, plan: Array) -> Array:
        return np.maximum(np.abs(plan @ self.link.frame[:2, 1]) - np.float32(OPTIONS.straight), 0)

    def _before_line(self, plan: Array, slope: float) -> Array:
        return np.float32(self.link.length) + np.float32(slope) * self.aside(plan) - plan @ self.link.axis[:2]

    def _meander(self, plan: Array) -> Array:
        """Its bends grow with their distance. It is odd, so the stop beyond finds the same curve."""
        aside = self.aside(plan)
        phase = np.log1p(aside / np.float32(OPTIONS.straight))
        bends = sum(np.sin(np.float32(rate) * phase) / np.float32(rate) for rate in OPTIONS.bends)
        reach = np.minimum(aside + np.float32(OPTIONS.straight), np.float32(OPTIONS.winding_within))
        return np.sign(plan @ self.link.frame[:2, 1]) * np.float32(OPTIONS.winding) * reach * bends

    def inside(self, plan: Array) -> Array:
        """Measure the metres along the link by which positions lie on this stop's side."""
        return self._before_line(plan, self.lean * np.tan(OPTIONS.tilt)) + self._meander(plan)

    def flank_room(self, plan: Array) -> Array:
        """Measure as `inside`, to where hills end. Along a row of stops, theirs stand among each other."""
        return self._before_line(plan, (self.lean or 1) * np.tan(OPTIONS.tilt) + OPTIONS.overlap)


@dataclass(frozen=True)
class Wedge:
    """Positions are (..., 2) metres from the station."""

    borders: dict[int, Border]  # By the number of their link.
    others: Array  # (N, 3) vectors to the stations that a turn or a branch brings near.
    path: Array  # (M, 2): a line through the station that reaches the middle of each link.
    roaming: Roaming = field(default_factory=Roaming)

    @property
    def links(self) -> list[HalfLink]:
        return [border.link for border in self.borders.values()]

    def straight(self) -> "Wedge":
        """Keep only what the links themselves say."""
        legs = [leg for link in self.links for leg in (np.zeros(2), link.length * link.axis[:2])]
        path = np.vstack(legs) if legs else self.path
        borders = {k: Border(each.link, 0) for k, each in self.borders.items()}
        return replace(self, borders=borders, others=self.others[:0], path=path.astype(np.float32))

    def from_path(self, plan: Array) -> Array:
        return distance_to_line(plan, self.path)

    def from_walk(self, plan: Array) -> Array:
        """Return the metres from which positions are to look right."""
        return self.roaming.seen_from(plan, self.from_path(plan))

    def off_path(self, plan: Array) -> Array:
        return vectors_from_line(plan, self.path)

    def prolonged(self) -> "Wedge":
        """Let its path run straight on to the next stations, since its ground goes past the borders."""
        return replace(self, path=2 * self.straight().path)

    def box(self, reach: float) -> tuple[Array, Array]:
        corners = self.roaming.corners(self.path)
        return corners.min(axis=0) - reach, corners.max(axis=0) + reach

    def _least(self, plan: Array, rooms: Sequence[Array]) -> Array:
        others = (lengths(other) / 2 - plan @ (other / lengths(other)) for other in self.others[:, :2])
        return np.minimum.reduce([np.full(plan.shape[:-1], BOUNDLESS, np.float32), *rooms, *others])

    def inside(self, plan: Array) -> Array:
        return self._least(plan, [border.inside(plan) for border in self.borders.values()])

    def flank_room(self, plan: Array) -> Array:
        """Between two links that are close, a hill would be a spike. There it ends at the borders."""
        room = self._least(plan, [border.flank_room(plan) for border in self.borders.values()])
        for one, other in permutations(self.links, 2):
            if one.axis @ other.axis > np.cos(OPTIONS.close) and one.frame[:, 1] @ other.axis > 0:
                is_between = (plan @ one.frame[:2, 1] > 0) & (plan @ other.frame[:2, 1] < 0)
                room = np.where(is_between, np.minimum(room, self.inside(plan)), room)
        return room

    def eased(self, heights: Array, plan: Array) -> Array:
        """Bring heights above the path down, or up, to its level along it and at the borders."""
        room = np.minimum(self.inside(plan), self.from_path(plan) - np.float32(OPENING_OPTIONS.corridor))
        return heights * within(heights, RELIEF_OPTIONS.bank * room)


def narrowest_wedge(links: int) -> float:
    """Return the degrees from each link at which a stop with so many links is sure of its hills, far off."""
    return 90 + (1 if links == 1 else -1) * float(np.degrees(OPTIONS.tilt))


def within(heights: Array, limit: Array) -> Array:
    """Return the factor that keeps heights within a limit. It is 1 up to half of that, and has no kink."""
    excess = np.maximum(np.abs(heights) / np.maximum(limit, 1e-6), 0.5)
    return np.where(limit > 0, (1 - 0.25 / excess) / excess, np.float32(0))


def share_beyond(border: Border, other: Border, plan: Array) -> Array:
    """Rise from 0 to 1 across a border, which the stop beyond it knows as `other`."""
    width = OPTIONS.mixing * min(border.link.length, other.link.length)
    width = np.float32(width) + np.float32(OPTIONS.mixing_far * abs(border.lean)) * border.aside(plan)
    return wrapped.smoothstep(border.inside(plan) / width, 1.5, -1.5)
