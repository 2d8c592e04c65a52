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
from .sliding import CORRIDOR, HEADROOM

MAX_MAGNIFICATION = 4.0  # A thing that would look more enlarged than this from the path is in the way.
SHADOW_WIDTH = 512
SHADOW_REACH = (1.0, 2.0)  # Radii of an object, from its middle: all shade is its own, and none is.
LEAST_RADIUS = 0.4  # m
DEEPEST_SHADE = 0.4  # Of the lit ground's sRGB level.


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

    def sidestep(self, link: HalfLink) -> Array:
        """The shortest level move that takes it out of the corridor; zero if it is clear."""
        ahead, left, up = (self.points @ link.frame).T
        left = left[(up < HEADROOM) & (ahead > -CORRIDOR / 2)]
        room = max(CORRIDOR, float(lengths(self.foot[:2])) / MAX_MAGNIFICATION * (ahead.min() > 0))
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
    places = wrapped.resize(land, SHADOW_WIDTH)
    low = body.points[body.points[:, 2] < body.foot[2] + 1, :2]
    middle, radius = low.mean(axis=0), max(float(np.ptp(low, axis=0).max()) / 2, LEAST_RADIUS)
    apart = lengths(places[..., :2] - middle) / radius + 10 * (places[..., 2] > body.foot[2] + 0.5)
    around = (apart > SHADOW_REACH[0]) & (apart < 1.5 * SHADOW_REACH[1])
    if not around.any():
        return picture
    grey = wrapped.blur(wrapped.resize(picture, SHADOW_WIDTH).mean(axis=2), 1) + 1
    shade = np.clip(grey / np.median(grey[around]), DEEPEST_SHADE, 1)
    shade = (shade ** wrapped.smoothstep(apart, *SHADOW_REACH[::-1])).astype(np.float32)
    gain = wrapped.sample(shade, places - move) / shade
    return to_bytes(picture * wrapped.resize(gain, picture.shape[1])[..., None])
