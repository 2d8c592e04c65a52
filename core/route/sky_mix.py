"""Each sky's share at any position in the plane. Blender reads this too, so it uses only NumPy.

The eye stands for its nearest point on each link, and the nearer of those count more. The sky that is fewest
links away from them, in the mean square, is seen most. So a station has its own sky, a link mixes those of
its two ends, and only ground that a loop encloses can have more than two.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..geometry.projection import lengths
from ..types import Array
from .graph import Graph

Pairs = tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class MixOptions:
    """The settings of `SkyMix`."""

    hold: float = 0.1  # Of a link, at each end, in which the sky is still wholly that stop's.
    softness: float = 0.5  # m. Links this close to being the nearest count too, so a bend has no jump.


MIX_OPTIONS = MixOptions()


@lru_cache(4)
def _hops(count: int, links: Pairs) -> Array:
    """Count the links between every two stations (Floyd and Warshall's method)."""
    hops = np.where(np.eye(count), 0, count)
    for pair in links:
        hops[pair] = hops[pair[::-1]] = 1
    for via in range(count):
        np.minimum(hops, hops[:, via, None] + hops[via], out=hops)
    return hops


@dataclass(frozen=True, eq=False)
class SkyMix:
    """Stations that each have a sky, and the links that connect them."""

    stations: Array  # (N, 3)
    links: Pairs

    @classmethod
    def of(cls, graph: Graph) -> "SkyMix":
        """A place that no link leads to has its sky too, which comes in on the way from the stop before."""
        pairs = [link.stops for link in graph.links] + [(stop - 1, stop) for stop in graph.aside]
        return cls(graph.stations, tuple(pairs))

    @property
    def hops(self) -> Array:
        return _hops(len(self.stations), self.links)

    def nearest_of(self, kept: Sequence[int]) -> Array:
        """Return, for each station, the index in `kept` of one that is fewest links away."""
        nearest, pairs = np.full(len(self.stations), -1), np.array(self.links, int).reshape(-1, 2)
        nearest[list(kept)], pairs = np.arange(len(kept)), np.vstack([pairs[:, ::-1], pairs])
        while len(front := pairs[(nearest[pairs[:, 0]] >= 0) & (nearest[pairs[:, 1]] < 0)]):
            nearest[front[:, 1]] = nearest[front[:, 0]]
        return nearest

    def among(self, kept: Sequence[int]) -> "SkyMix":
        """Keep some stations. Each of the others hands its links to the nearest of those."""
        nearest = self.nearest_of(kept).tolist()
        pairs = (sorted((nearest[start], nearest[end])) for start, end in self.links)
        return SkyMix(self.stations[list(kept)], tuple(sorted({(a, b) for a, b in pairs if a != b})))

    def shares(self, positions: Sequence[float] | Array) -> Array:
        """Return the (..., N) shares of the skies at (..., 2 or 3) positions. They sum to 1."""
        plan = np.asarray(positions, float)[..., None, :2]
        if not self.links:
            return np.ones(plan.shape[:-1])
        starts, ends = np.array(self.links).T
        offsets = plan - self.stations[starts, :2]
        steps = self.stations[ends, :2] - self.stations[starts, :2]
        along = np.clip(np.sum(offsets * steps, axis=-1) / np.maximum(lengths(steps) ** 2, 1e-9), 0, 1)
        distances = lengths(offsets - along[..., None] * steps)
        weights = np.exp((distances.min(axis=-1, keepdims=True) - distances) / MIX_OPTIONS.softness)
        weights /= weights.sum(axis=-1, keepdims=True)

        # The square of the links to a station is a parabola along each half of a link, and its bulge is the
        # same for every station. So it is interpolated between the link's ends and its middle.
        by_start, by_end = self.hops[starts], self.hops[ends]
        knots = ((0, by_start), (0.5, np.minimum(by_start, by_end) + 0.5), (1, by_end))
        squares = sum((weights * np.maximum(1 - 2 * np.abs(along - at), 0)) @ hops**2.0 for at, hops in knots)
        # On a link this is how far the eye has come toward a sky from the nearest one, up to a half.
        progress = (1 + np.min(squares, axis=-1, keepdims=True) - squares) / 2
        ramp = np.maximum((progress - MIX_OPTIONS.hold) / (1 - 2 * MIX_OPTIONS.hold), 0)
        eased = ramp * ramp * (3 - 2 * ramp)
        odds = eased / (1 - eased)
        return odds / odds.sum(axis=-1, keepdims=True)
