"""What cameras would see amiss, found without a renderer: rays march through voxels of the sheets."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Final, NamedTuple

import numpy as np

from ..geometry.lifting import card_side
from ..geometry.parallel import in_parallel
from ..geometry.projection import camera_rays, components, focal_length, lengths, rotation
from ..geometry.tiles import quads_of
from ..types import Array, Camera, PointCloud, Sheet


@dataclass(frozen=True)
class SightOptions:
    """The settings of `Sight`. Its views are those in which `evaluate` measures enlargement."""

    voxels: tuple[float, ...] = (0.25, 1.0, 4.0)  # m. Each takes over where the one before ends.
    depth: int = 48  # Voxels from the eye to that end.
    step: float = 0.8  # Voxels
    samples: int = 9  # On the face of a voxel. One in 8,000 then stays empty.
    longest: float = 3 / focal_length(448, 90)  # Radians: three pixels. A longer texel is enlarged.
    width: int = 2048  # Of the panoramas for which that holds. A draft's views are smaller.
    pitch: float = -10.0  # Degrees
    backdrop: float = np.sin(np.radians(-14))  # A steeper ray that meets nothing has gone through a hole.


OPTIONS = SightOptions()
_SLOT_BITS: Final = 22
_STEPS_AT_ONCE: Final = 8
_RAYS_AT_ONCE: Final = 2**13  # Their arrays then stay in the processor's cache.


class Faults(NamedTuple):
    """Shares of the land in view, for each camera."""

    enlarged: Array
    missing: Array


def longest_texel(width: int) -> float:
    """Return the radians from which one counts as enlarged, in a world of panoramas so wide."""
    return OPTIONS.longest * max(OPTIONS.width / width, 1)


def apparent_length(sides: Array, vectors: Array) -> Array:
    """Return the radians of the longer of a texel's (..., 2, 3) sides, at (..., 3) vectors from the eye."""
    squared = np.maximum(np.einsum("...i,...i->...", vectors, vectors), 1e-6)[..., None]
    across = (
        np.einsum("...ki,...ki->...k", sides, sides) - (sides @ vectors[..., None])[..., 0] ** 2 / squared
    )
    return np.sqrt(np.maximum(across / squared, 0).max(axis=-1))


def _keys(axes: Array, voxel: float) -> Array:
    """Key (3, ...) positions. The voxel above has the next key."""
    x, y, z = (np.floor(axis / np.float32(voxel)).astype(np.int64) for axis in axes)
    return (x << 42) + (y << 21) + z


def _slots(keys: Array) -> Array:
    """Hash keys to `_SLOT_BITS` bits, by Fibonacci hashing."""
    return (keys.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - _SLOT_BITS)).view(np.int64)


def _samples(sheet: Sheet, centre: Array, reach: float, longest: float) -> list[Array]:
    """For each size of voxel, return (N, 4, 3) rows: a position, its texel's two sides, and what it is of.

    The sides are over the `longest` radians that they may span.
    """
    first, columns = np.flatnonzero(np.pad(quads_of(sheet.mask), (0, 1))), sheet.mask.shape[1]
    grid, offsets = sheet.positions.reshape(-1, 3), (0, columns, 1, columns + 1)
    corner = grid.take(first, axis=0)
    down, across = (grid.take(first + offset, axis=0) - corner for offset in offsets[1:3])
    tall, wide, away = lengths(down), lengths(across), lengths(corner - centre)
    areas = np.sqrt(np.maximum((tall * wide) ** 2 - np.einsum("ni,ni->n", down, across) ** 2, 0))
    sizes, scale = np.maximum(tall, wide) + np.float32(1e-6), np.float32(1 / (sheet.fineness * longest))
    rng, levels = np.random.default_rng(0), []
    for voxel in OPTIONS.voxels:
        depth = OPTIONS.depth * voxel
        # Of a quad that runs far into the distance, little is in reach.
        shares = np.minimum(depth / sizes, 1) * (away - np.minimum(sizes, depth) < reach + depth)
        due = np.cumsum(areas * shares, dtype=float) * (OPTIONS.samples / voxel**2)
        quads = first[np.searchsorted(due, np.arange(0.5, due.max(initial=0)))]
        (u, v), (a, b, c, d) = (
            rng.random((2, len(quads), 1), np.float32),
            (grid.take(quads + k, axis=0) for k in offsets),
        )
        position = (1 - v) * (a + u * (b - a)) + v * (c + u * (d - c))
        kind = np.broadcast_to(np.array([sheet.layer, card_side(sheet), 0], np.float32), a.shape)
        levels.append(np.stack([position, (b - a) * scale, (c - a) * scale, kind], axis=1))
    return levels


@dataclass(frozen=True)
class Sight:
    samples: Sequence[Array]  # As those of a sheet, with one in each voxel.

    @staticmethod
    def _gathered(sets: Iterable[Sequence[Array]]) -> "Sight":
        """Where several surfaces share a voxel, chance chooses by their areas."""
        nothing, kept = [np.empty((0, 4, 3), np.float32)] * len(OPTIONS.voxels), []
        for voxel, *own in zip(OPTIONS.voxels, nothing, *sets, strict=True):
            samples = np.concatenate(own)
            keys = _keys(samples[:, 0].T, voxel)
            order = np.argsort(keys, kind="stable")
            starts = np.flatnonzero(np.diff(keys[order], prepend=np.iinfo(np.int64).min // 2))
            chance = np.random.default_rng(0).random(len(starts)) * np.diff(starts, append=len(keys))
            kept.append(samples.take(order[starts + chance.astype(int)], axis=0))
        return Sight(kept)

    @staticmethod
    def of(sheets: Iterable[Sheet], centre: Array, reach: float, width: int) -> "Sight":
        """Cameras that come near these sheets are within `reach` metres of the `centre`."""
        return Sight._gathered(
            in_parallel(
                lambda sheet: _samples(sheet, centre.astype(np.float32), reach, longest_texel(width)), sheets
            )
        )

    @staticmethod
    def join(sights: Iterable["Sight"]) -> "Sight":
        return Sight._gathered(sight.samples for sight in sights)

    @cached_property
    def _plans(self) -> list[Array]:
        return [components(own[:, 0, :2]) for own in self.samples]

    def from_within(self, low: Array, high: Array) -> "Sight":
        """Keep what rays can meet from between two corners of the plane, so that length costs no time."""
        kept = []
        for own, plan, voxel in zip(self.samples, self._plans, OPTIONS.voxels, strict=True):
            margin = (OPTIONS.depth + 2) * voxel
            is_near = (plan > low[:, None] - margin) & (plan < high[:, None] + margin)
            kept.append(own.take(np.flatnonzero(is_near[0] & is_near[1]), axis=0))
        return Sight(kept)

    def excused(self) -> "Sight":
        """Return it as land that is never enlarged."""
        return Sight([own * np.array([[1], [0], [0], [1]], np.float32) for own in self.samples])

    @cached_property
    def _levels(self) -> list[tuple[Array, Array, Array]]:
        """List each size's keys, its samples, and the slots of the voxels in which a ray may end."""
        levels = []
        for own, voxel in zip(self.samples, OPTIONS.voxels, strict=True):
            keys, slots = _keys(own[:, 0].T, voxel), np.zeros(1 << _SLOT_BITS, bool)
            slots[_slots(np.concatenate([keys, keys - 1]))] = True
            levels.append((keys, own, slots))
        return levels

    @property
    def solid(self) -> PointCloud:
        """Return a point in each of the finest voxels, but for those of plants."""
        samples = self.samples[0]
        positions, kinds = samples[samples[:, 3, 1] == 0][:, [0, 3]].swapaxes(0, 1)
        radii = np.full(len(kinds), OPTIONS.voxels[0] / 2, np.float32)
        return PointCloud(positions, np.zeros(kinds.shape, np.uint8), radii, kinds[:, 0].astype(np.uint8))

    def _texels(self, eyes: Array, rays: Array) -> Array:
        """Return the size of the first texel along each of (N, 3) rays, or NaN if there is none."""
        seen, going = np.full(len(rays), np.nan, np.float32), np.arange(len(rays))
        start, origins, steps = 2 * OPTIONS.voxels[0], components(eyes), components(rays)
        for voxel, (keys, samples, slots) in zip(OPTIONS.voxels, self._levels, strict=True):
            along = np.arange(
                start, OPTIONS.depth * voxel * bool(len(keys)), OPTIONS.step * voxel, np.float32
            )
            for metres in (
                along[first : first + _STEPS_AT_ONCE] for first in range(0, len(along), _STEPS_AT_ONCE)
            ):
                wanted = _keys(origins[:, None] + metres[:, None] * steps[:, None], voxel).ravel()
                near = np.flatnonzero(slots.take(_slots(wanted)))  # Most steps are through air: no search.
                found = np.searchsorted(keys[:-1], wanted[near])
                # A voxel under a surface counts too, so that no ray steps through it.
                is_hit = (keys[found] - wanted[near]).view(np.uint64) <= 1
                hit, earliest = np.unique(near[is_hit] % max(len(going), 1), return_index=True)
                texels, ended = samples.take(found[is_hit][earliest], axis=0), going[hit]
                seen[ended] = apparent_length(texels[:, 1:3], texels[:, 0] - eyes.take(ended, axis=0))
                left = np.flatnonzero(np.isnan(seen.take(going)))
                going, origins, steps = (each.take(left, axis=-1) for each in (going, origins, steps))
            start = OPTIONS.depth * voxel
        return seen

    def faults(self, eyes: Array, side: int, pitch: float = OPTIONS.pitch) -> Faults:
        """Look all round from (E, 3) eyes, in four views of `side` × `side` rays."""
        views = [Camera((0, 0, 0), side, side, yaw, pitch, 90) for yaw in (0, 90, 180, 270)]
        rays = np.concatenate([camera_rays(view).reshape(-1, 3) for view in views])
        # Toward its border a picture magnifies.
        longest = np.tile((rays[: side**2] @ rotation(0, pitch)[:, 0]) ** 1.5, len(views))
        groups = np.array_split(eyes.astype(np.float32), len(eyes) * len(rays) // _RAYS_AT_ONCE + 1)
        marched = (self._texels(np.repeat(own, len(rays), 0), np.tile(rays, (len(own), 1))) for own in groups)
        texels = np.concatenate(list(marched)).reshape(len(eyes), len(rays))
        missing = (np.isnan(texels) & (rays[:, 2] < OPTIONS.backdrop)).sum(axis=1)
        land = np.maximum(np.isfinite(texels).sum(axis=1) + missing, 1)
        return Faults((texels > longest).sum(axis=1) / land, missing / land)
