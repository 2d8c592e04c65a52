"""The height and colour of the land round one link, as functions of the plane.

Positions are (..., 2) metres from the link's middle, in world axes. Heights are measured from the eye line.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ...geometry import wrapped
from ...geometry.colour import BLACK, to_bytes
from ...geometry.lines import distance_to_line, vectors_from_line
from ...geometry.noise import noise
from ...geometry.projection import bearings, lengths
from ...route.roaming import Roaming
from ...types import Array
from ..options import OPENING_OPTIONS
from .ground.small_pieces import Field
from .ground.thickets import Mounds
from .landscape import Landscape
from .options import GROUND_OPTIONS, PATCHWORK_OPTIONS, WEDGE_OPTIONS
from .wedges import share_beyond


def everywhere(plan: Array) -> Array:
    return np.ones(len(plan), np.float32)


@dataclass(frozen=True)
class Source:
    """A photograph, or a painting, that the land is made of."""

    landscape: Landscape
    station: Array
    share: Field  # Of the ground, over that of the sources before it.
    is_painting: bool = False  # If so, it gives only pieces: round what was painted, it shows the old ground.


@dataclass(frozen=True)
class Terrain:
    sources: Sequence[Source]
    path: Array  # (M, 2) from station to station
    inside: Field  # Metres by which positions lie within this link's land, and no other's.
    seed: int
    covered: Field = lambda plan: 0 * plan[..., 0]  # 1 where a join's own floor lies on it.
    painted: Callable[[Array, Array], Array] = lambda _, colour: colour  # Takes positions and colours.

    @classmethod
    def between(
        cls,
        first: Landscape,
        second: Landscape,
        number: int,
        path: Array,
        seed: int,
        rivals: Sequence[Array] = (),
    ) -> "Terrain":
        """Its land ends half way round to each station's other links, and half way to the `rivals`' lines."""
        borders, normals = (first.wedge.borders[number], second.wedge.borders[number]), []
        for landscape, station, own in zip((first, second), path[[0, -1]], borders, strict=True):
            others = (link for link in landscape.wedge.links if link is not own.link)
            normals += [(station, (own.link.axis - link.axis)[:2]) for link in others]

        def inside(plan: Array) -> Array:
            rooms = [(plan - station) @ (normal / lengths(normal)) for station, normal in normals]
            if rivals:
                nearest = np.minimum.reduce([distance_to_line(plan, line) for line in rivals])
                rooms.append((nearest - distance_to_line(plan, path)) / 2)
            return np.minimum.reduce([np.full(plan.shape[:-1], np.inf, np.float32), *rooms])

        sources = (
            Source(first, path[0], everywhere),
            Source(second, path[-1], lambda plan: share_beyond(*borders, plan - path[0])),
        )
        return cls(sources, path, inside, seed)

    @classmethod
    def around(cls, landscape: Landscape, seed: int) -> "Terrain":
        """A lone stop has all the plane, which is measured from its station."""
        path = np.zeros((2, 2), np.float32)
        return cls([Source(landscape, path[0], everywhere)], path, landscape.wedge.inside, seed)

    @cached_property
    def roaming(self) -> Roaming:
        return self.sources[0].landscape.wedge.roaming.moved(self.sources[0].station)

    @property
    def eye_height(self) -> float:
        return self.sources[0].landscape.eye_height

    @property
    def width(self) -> int:
        return self.sources[0].landscape.width

    def from_path(self, plan: Array) -> Array:
        return distance_to_line(plan, self.path)

    def from_walk(self, plan: Array) -> Array:
        return self.roaming.seen_from(plan, self.from_path(plan))

    def off_path(self, plan: Array) -> Array:
        return vectors_from_line(plan, self.path)

    def box(self, reach: float) -> tuple[Array, Array, Array]:
        """Return axes along the link and across it, and in those the corners of a box round it."""
        x, y = np.cos(turn := bearings(self.path[-1] - self.path[0])), np.sin(turn)
        local = self.roaming.corners(self.path) @ (axes := np.array([(x, y), (-y, x)], np.float32)).T
        return axes, local.min(axis=0) - reach, local.max(axis=0) + reach

    def is_thicket(self, plan: Array) -> Array:
        found = np.zeros(len(plan), bool)
        if not any(each.landscape.has_mounds for each in self.sources):
            return found
        for source, share in zip(self.sources, self.shares(plan), strict=True):
            used, landscape = np.flatnonzero(share > 0.5), source.landscape
            found[used] = landscape.has_mounds and landscape.is_composed_thicket(plan[used] - source.station)
        return found & (self.from_path(plan) > OPENING_OPTIONS.corridor)  # It may bend.

    @cached_property
    def mounds(self) -> Mounds:
        corners, reach = self.roaming.corners(self.path), PATCHWORK_OPTIONS.reach[1]
        return Mounds(self.is_thicket, corners.min(axis=0) - reach, corners.max(axis=0) + reach)

    def height(self, plan: Array) -> Array:
        rises = (
            each.landscape.height(plan - each.station) for each in self.sources if each.landscape.is_open
        )
        return sum(rises, self.mounds(plan) - np.float32(self.eye_height))

    def shares(self, plan: Array) -> list[Array]:
        """Return each source's at (N, 2) positions."""
        return self._in_patches([source.share(plan) for source in self.sources], plan, 0)

    def _in_patches(self, gradual: list[Array], plan: Array, texel: float) -> list[Array]:
        """Break the sources' shares up, so that one ground turns into another in patches of all sizes."""
        shares, rng = [share.copy() for share in gradual], np.random.default_rng(self.seed)
        for share in shares[1:]:
            mixed = np.flatnonzero((share > 0) & (share < 1))
            places, field, variance = plan[mixed], 0, 1e-6
            usual = 1 + (self.from_path(places) if len(mixed) else 0) / 3
            for size in WEDGE_OPTIONS.patches:
                weight = np.minimum(usual / size, np.sqrt(size / usual)) * (size > texel)
                field, variance = field + weight * noise(places, size, rng), variance + weight**2
            rank = 0.5 + 0.4 * np.tanh(field / np.sqrt(variance))
            share[mixed] = wrapped.smoothstep(share[mixed] - rank, -0.1, 0.1)
        return shares

    def _tones(self, gradual: list[Array], plan: Array) -> list[Array]:
        """Return each source's factors on its colour, which bring two grounds together where they mix."""
        shares = np.array(gradual)
        tones = np.ones((len(shares), len(plan), 3), np.float32)
        if len(mixed := np.flatnonzero(((shares > 0) & (shares < 1)).any(axis=0))):
            broad = (source.landscape.broad(plan[mixed] - source.station) for source in self.sources)
            logs = [np.log(colour[:, :3].clip(0) + BLACK) for colour in broad]
            common = logs[0]
            for own, share in zip(logs[1:], shares[1:, mixed, None], strict=True):
                common = common + share * (own - common)
            change = GROUND_OPTIONS.toned * (common - np.array(logs))
            change *= wrapped.smoothstep(lengths(np.ptp(logs, axis=0)), *GROUND_OPTIONS.kinds[::-1])[:, None]
            tones[:, mixed] = np.exp(change / (1 + (lengths(change) / GROUND_OPTIONS.tint)[..., None] ** 2))
        return list(tones)

    def _colour_of(self, source: Source, plan: Array, texel: float, tone: Array) -> tuple[Array, Array]:
        """Return one source's colour, and the brightness of its detail."""
        landscape, plan = source.landscape, plan - source.station
        colour, detail = landscape.composed(plan, texel, lambda at: self.off_path(at + source.station))
        colour = (colour + BLACK) * tone - BLACK
        if not source.is_painting and len(near := np.flatnonzero(own := landscape.own(plan))):
            seen = wrapped.sample(landscape.cleared.picture, landscape.rays(plan[near]), cv2.INTER_CUBIC)
            colour[near] += wrapped.smoothstep(own[near], 0.1, 0.9)[:, None] * (seen - colour[near])
        return colour, detail

    def colour(self, plan: Array, texel: float) -> Array:
        """Return sRGB levels at (N, 2) positions, which are about `texel` metres apart."""
        colour, left = np.zeros((len(plan), 3), np.float32), np.ones(len(plan), np.float32)
        gradual = [source.share(plan) for source in self.sources]
        shares, tones = self._in_patches(gradual, plan, texel), self._tones(gradual, plan)
        for source, share, tone in reversed(list(zip(self.sources, shares, tones, strict=True))):
            if len(used := np.flatnonzero(share * left)):
                (own, detail), share = self._colour_of(source, plan[used], texel, tone[used]), share[used]
                # The edge of a patch goes round its stones.
                share += 4 * share * (1 - share) * np.clip(1.5 * (detail - 1), -0.4, 0.4)
                share = wrapped.smoothstep(share, 0.25, 0.75)
                colour[used] += own * (share * left[used])[:, None]
                left[used] *= 1 - share
        return to_bytes(self.painted(plan, colour))
