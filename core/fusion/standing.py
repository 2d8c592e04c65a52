"""Move whole objects: with the land under them, out of the walker's way, and with their shadows."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from ..geometry import wrapped
from ..geometry.colour import to_bytes
from ..geometry.lifting import Surface
from ..geometry.projection import lengths
from ..route.half_links import HalfLink
from ..types import Array, Sheet
from .options import OPENING_OPTIONS


@dataclass(frozen=True)
class Body:
    """An object, measured from its station."""

    sheet: Sheet
    foot: Array  # (3,)

    @property
    def points(self) -> Array:
        return self.sheet.positions[self.sheet.mask]

    def moved(self, foot: Array, scale: float = 1.0) -> "Body":
        positions = ((self.sheet.positions - self.foot) * scale + foot).astype(np.float32)
        return Body(replace(self.sheet, positions=positions), foot)

    def sidestep(self, link: HalfLink, magnification: float = OPENING_OPTIONS.max_magnification) -> Array:
        """The shortest level move that takes it out of the corridor; zero if it is clear."""
        ahead, left, up = (self.points @ link.frame).T
        left = left[(up < OPENING_OPTIONS.headroom) & (ahead > -OPENING_OPTIONS.corridor / 2)]
        room = max(
            OPENING_OPTIONS.corridor,
            float(lengths(self.foot[:2])) / magnification * (ahead.min() > 0),
        )
        if not ((left < link.left + room) & (left > -link.right - room)).any():
            return np.zeros(3, np.float32)
        moves = (link.left + room - left.min(), -link.right - room - left.max())
        return min(moves, key=abs) * link.frame[:, 1]


class Footing:
    """The height of a land under any place."""

    def __init__(self, land: Surface) -> None:
        lower = land.positions[len(land.mask) // 2 :: 2, ::4].reshape(-1, 3)
        self._heights, self._tree = lower[:, 2], KDTree(lower[:, :2], balanced_tree=False)

    def under(self, place: Array) -> float:
        return float(self._heights[self._tree.query(place[:2])[1]])


def move_shadow(picture: Array, land: Array, body: Body, move: Array) -> Array:
    """Lift the shade round an object's foot off the land's picture, and lay it down again `move` away."""
    places = wrapped.resize(land, OPENING_OPTIONS.shadow_width)
    low = body.points[body.points[:, 2] < body.foot[2] + 1, :2]
    middle, radius = low.mean(axis=0), max(float(np.ptp(low, axis=0).max()) / 2, OPENING_OPTIONS.least_radius)
    apart = lengths(places[..., :2] - middle) / radius + 10 * (places[..., 2] > body.foot[2] + 0.5)
    around = (apart > OPENING_OPTIONS.shadow_reach[0]) & (apart < 1.5 * OPENING_OPTIONS.shadow_reach[1])
    if not around.any():
        return picture
    grey = wrapped.blur(wrapped.resize(picture, OPENING_OPTIONS.shadow_width).mean(axis=2), 1) + 1
    shade = np.clip(grey / np.median(grey[around]), OPENING_OPTIONS.deepest_shade, 1)
    shade = (shade ** wrapped.smoothstep(apart, *OPENING_OPTIONS.shadow_reach[::-1])).astype(np.float32)
    gain = wrapped.sample(shade, places - move) / shade
    return to_bytes(picture * wrapped.resize(gain, picture.shape[1])[..., None])
