"""A world's sky as pictures in world axes: each stop's own, and what is seen from a position."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from ..geometry import wrapped
from ..geometry.colour import to_linear, to_srgb
from ..route.sky_mix import SkyMix
from ..types import Array
from .images import read_floats
from .pictures.edits import read_edit
from .sky_plan import Sky, skies_of
from .world import World


def _mixed(one: Array, other: Array, share: float) -> Array:
    """Mix in linear light, as Blender does. An edited sky may have any size."""
    light = to_linear(np.arange(256, dtype=np.uint8))
    table = to_srgb(light[:, None] + np.float32(share) * (light - light[:, None]))
    one, other = (wrapped.resize(each, max(one.shape[1], other.shape[1])) for each in (one, other))
    return table.take(one.astype(np.uint16) << 8 | other)


class Skies:
    """Pictures are (H, 2H, 3) uint8, read when needed. Equal requests in a row give the same array."""

    def __init__(self, world: World, stops: Collection[int] = ()) -> None:
        """Given some `stops`, no other stop's sky is mixed in, so it does not matter which are made yet."""
        skies, everywhere = skies_of(world), SkyMix.of(world.graph)
        self.world = world
        self.sources = [sky for sky in skies if sky.stop in stops] or skies
        kept = [sky.stop for sky in self.sources]
        self.mix, self._nearest = everywhere.among(kept), everywhere.nearest_of(kept)
        self._turned = lru_cache(3)(lambda path, yaw: wrapped.turn(read_edit(path), yaw))
        self._seen = lru_cache(1)(self._mix_of)

    def source_at(self, stop: int) -> Sky:
        return self.sources[self._nearest[stop]]

    def of(self, stop: int) -> Array:
        """Return what is seen at a station."""
        return self._turned(self.source_at(stop).path, self.source_at(stop).yaw)

    def radiance(self, stop: int) -> Array | None:
        """Return the same in float32 linear light, if its source had more range than eight bits hold."""
        sky = self.source_at(stop)
        return wrapped.turn(read_floats(sky.radiance), sky.yaw) if sky.radiance else None

    def at(self, position: Sequence[float] | Array) -> Array:
        shares = defaultdict(float)
        for sky, share in zip(self.sources, self.mix.shares(position).tolist(), strict=True):
            shares[sky.path, sky.yaw] += share
        return self._seen(*((sky, share) for sky, share in shares.items() if share))

    def _mix_of(self, *shares: tuple[tuple[Path, float], float]) -> Array:
        (first, total), *others = shares
        picture = self._turned(*first)
        for sky, share in others:
            total += share
            picture = _mixed(picture, self._turned(*sky), share / total)
        return picture
