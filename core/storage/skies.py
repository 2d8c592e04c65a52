"""A world's sky as pictures in world axes: each stop's own, and what is seen from a position."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ..geometry import wrapped
from ..geometry.colour import to_linear, to_srgb
from ..types import Array
from .pictures.edits import read_edit
from .sky_plan import skies_of, weights_at
from .world import World


class Skies:
    """Pictures are (H, 2H, 3) uint8, read when needed. Equal requests in a row give the same array."""

    def __init__(self, world: World) -> None:
        self._skies = skies_of(world)
        self.spheres = [sky.sphere for sky in self._skies]  # One alone if a single sky serves all.
        self._stations = world.stations[self.spheres]
        self._read = lru_cache(3)(self._read_turned)
        self._mix = lru_cache(1)(self._mixed)

    def _read_turned(self, place: int) -> Array:
        sky = self._skies[place]
        return wrapped.turn(read_edit(sky.path), sky.yaw)

    def _mixed(self, first: int, share: float) -> Array:
        """In linear light, as Blender mixes them. An edited sky may have any size."""
        pair = self._read(first), self._read(first + 1)
        width = max(picture.shape[1] for picture in pair)
        before, after = (to_linear(wrapped.resize(picture, width)) for picture in pair)
        return to_srgb(before + np.float32(share) * (after - before))

    def of(self, sphere: int) -> Array:
        """What is seen at a sphere's station."""
        return self._read(int(np.abs(np.array(self.spheres) - sphere).argmin()))

    def weights(self, position: Sequence[float] | Array) -> Array:
        """The share that each of `spheres` has in the sky at a position."""
        return weights_at(self._stations, np.asarray(position))

    def at(self, position: Sequence[float] | Array) -> Array:
        weights = self.weights(position)
        seen = np.flatnonzero(weights).tolist()
        return self._read(seen[0]) if len(seen) == 1 else self._mix(seen[0], float(weights[seen[1]]))
