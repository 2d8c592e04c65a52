"""These stored steps give the stops of one captured walk a depth on which they agree."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...capture.merging.consensus import find_consensus
from ...capture.merging.options import MOVABLE_OPTIONS, OPTIONS
from ...capture.merging.passing import find_movable
from ...capture.merging.rivals import partners_of, ranks_of, rivals_of, visited_by
from ...capture.photograph import Photograph
from ...capture.stereo.correction import matched_depth, swept_depth
from ...capture.stereo.maps import picked
from ...capture.surface.fusion import fused_depth
from ...capture.surface.layout import laid_out, room_of, vouched
from ...capture.surface.standing import stood_up
from ...geometry import wrapped
from ...geometry.colour import to_bytes
from ...geometry.projection import panorama_rays, rotation
from ...spec import FINEST_GEOMETRY
from ...storage.images import read_mask, read_pixels
from ...storage.steps import Part, key_of
from ...storage.world import PANORAMA, PASSING, REMOVED, sphere_name
from ...types import Array
from ..job import Job
from ..survey import DEPTH, SKY_MASK, read, read_at
from .matches import MATCHES, matched_points

ESTIMATE, TRUST = "estimated_depth.exr", "trust.png"
GAIN, MOVABLE_MASK = "exposure.exr", "movable.png"
_PICTURE = (PANORAMA, SKY_MASK, REMOVED)


class _Stored(NamedTuple):
    """These are the files of one step's depth."""

    depth: str
    trust: str


_SWEPT = _Stored("swept_depth.exr", "swept_trust.png")
_MATCHED = _Stored("matched_depth.exr", TRUST)
_FUSED = _Stored("fused_depth.exr", TRUST)


class WalkDepths:
    """Each stop works in its own panorama's frame, so its results hold wherever the walk is put."""

    def __init__(self, job: Job, walk: tuple[int, ...]) -> None:
        self.job, self.walk = job, walk
        poses = [pose for index in walk if (pose := job.world.poses[index])]
        self._positions, self._yaws = np.array([p.position for p in poses]), [p.yaw for p in poses]
        # The network took the camera to be at eye height; the site may have been scaled since.
        self._scales = [round(pose.height / job.spec.eye_height, 4) for pose in poses]
        self._ranks = ranks_of([job.spec.stop_id(index) for index in walk])
        self._pictures = lru_cache(8)(self._read_pictures)

    def part(self, index: int) -> Part:
        return self.job.parts[sphere_name(index)]

    def rank(self, index: int) -> int:
        return int(self._ranks[self.walk.index(index)])

    def rivals(self, index: int) -> list[int]:
        return [self.walk[k] for k in rivals_of(self._positions, self._ranks, self.walk.index(index))]

    def contestants(self, index: int) -> list[int]:
        """List its rivals, and the stops in whose surroundings its agreed depth lies."""
        own, rivals = self.walk.index(index), self.rivals(index)
        depth = picked(read(self.job, self.part(index), DEPTH), OPTIONS.visiting_width)
        points = (panorama_rays(OPTIONS.visiting_width) * depth[..., None])[depth < depth.max()] @ rotation(
            self._yaws[own]
        ).T
        known = [own, *map(self.walk.index, rivals)]
        return rivals + [
            self.walk[k] for k in visited_by(self._positions, points + self._positions[own], known)
        ]

    def partners(self, index: int) -> list[int]:
        linked = [self.walk.index(k) for k in self.job.world.graph.neighbours(index) if k in self.walk]
        return [self.walk[k] for k in partners_of(self._positions, self.walk.index(index), linked)]

    def seen_from(self, index: int, other: int) -> tuple[Array, float]:
        """Return the other stop's position and yaw in the frame of stop `index`."""
        own, theirs = self.walk.index(index), self.walk.index(other)
        position = (self._positions[theirs] - self._positions[own]) @ rotation(self._yaws[own])
        return (position.round(4) + 0.0).astype(np.float32), (self._yaws[theirs] - self._yaws[own]) % 360

    def key(self, index: int, others: list[int], *files: str) -> str:
        """Hash some files of a stop and of others, with how they stand to it."""
        places = [(position.tolist(), yaw) for position, yaw in (self.seen_from(index, k) for k in others)]
        hashes = [self.part(k).hash(*files) for k in (index, *others)]
        return key_of(places, hashes, self.job.spec.geometry_width)

    def _read_pictures(self, index: int) -> tuple[Array, Array, Array]:
        job, part = self.job, self.part(index)
        painted = wrapped.resize(read_mask(part.file(REMOVED)), job.spec.geometry_width)
        return read(job, part, PANORAMA), read(job, part, SKY_MASK), painted

    def trust(self, index: int, name: str = TRUST) -> Array:
        return read_pixels(self.part(index).file(name))[..., 0] / np.float32(255)

    def _depth(self, index: int, name: str) -> Array:
        return read(self.job, self.part(index), name)

    def _estimate(self, index: int) -> Array:
        depth, sky = self._depth(index, ESTIMATE), self._pictures(index)[1]
        return np.where(sky, depth, depth * np.float32(self._scales[self.walk.index(index)]))

    def _floor(self, index: int) -> float:
        return self.job.spec.eye_height * self._scales[self.walk.index(index)]

    def _estimate_key(self, index: int) -> str:
        return key_of(self.part(index).hash(ESTIMATE), self._scales[self.walk.index(index)])

    def _photograph(self, index: int, other: int, stored: _Stored | None) -> Photograph:
        """Read another stop in the frame of stop `index`. With nothing `stored`, it has the estimate."""
        (position, yaw), (colour, sky, painted) = self.seen_from(index, other), self._pictures(other)
        depth = self._depth(other, stored.depth) if stored else self._estimate(other)
        trust = self.trust(other, stored.trust) if stored else np.zeros_like(depth)
        return Photograph(position, *(wrapped.turn(p, yaw) for p in (colour, depth, trust, sky, painted)))

    def sweep(self, index: int) -> None:
        """Correct the network's depth roughly, by the nearest photographs and by its room's lines."""
        part, others = self.part(index), self.partners(index)

        def make() -> dict[str, Array]:
            own, *partners = (self._photograph(index, k, None) for k in (index, *others))
            depth, trust = swept_depth(own, matched_points(part), partners)
            own = laid_out(
                replace(own, depth=depth, trust=trust), partners, room_of(own, partners, self._floor(index))
            )
            return {_SWEPT.depth: own.depth, _SWEPT.trust: to_bytes(255 * own.trust)}

        key = key_of(self.key(index, others, *_PICTURE), self._estimate_key(index), part.hash(MATCHES))
        self.job.step(part, "sweep", key, make)

    def _fused(self, index: int, stored: _Stored) -> tuple[Photograph, list[Photograph]]:
        """Return a stop with the depth that it and its partners bear out best, and those partners."""
        own, *partners = (self._photograph(index, k, stored) for k in (index, *self.partners(index)))
        return replace(own, depth=fused_depth(own, self._estimate(index), partners)), partners

    def _fused_key(self, index: int, stored: _Stored) -> str:
        return key_of(self.key(index, self.partners(index), *_PICTURE, *stored), self._estimate_key(index))

    def match(self, index: int) -> None:
        """Fuse the rough depths, and fit the result to the photographs."""

        def make() -> dict[str, Array]:
            own, partners = self._fused(index, _SWEPT)
            depth, trust = matched_depth(own, partners)
            own = vouched(replace(own, depth=depth, trust=trust), room_of(own, partners, self._floor(index)))
            return {_MATCHED.depth: own.depth, _MATCHED.trust: to_bytes(255 * own.trust)}

        self.job.step(self.part(index), "matching", self._fused_key(index, _SWEPT), make)

    def fuse(self, index: int) -> None:
        """Fuse the fitted depths, which have parted again wherever the photographs say little."""

        def make() -> dict[str, Array]:
            own, partners = self._fused(index, _MATCHED)
            return {_FUSED.depth: stood_up(own, self._estimate(index), partners)}

        self.job.step(self.part(index), "fusion", self._fused_key(index, _MATCHED), make)

    def find_movable(self, index: int) -> None:
        job, part = self.job, self.part(index)

        def boxes_in(band: Array) -> Array:
            return job.network(lambda: job.models.people.boxes(band, MOVABLE_OPTIONS.classes))

        def make() -> dict[str, Array]:
            return {MOVABLE_MASK: find_movable(read_at(part, PANORAMA, FINEST_GEOMETRY), boxes_in)}

        key = key_of("movable", part.hash(PANORAMA), job.models.identity("people"))
        job.step(part, "people", key, make, [MOVABLE_MASK])

    def agree(self, index: int) -> None:
        """Bring the stop's depth and tone to its rivals', and find who walked through its picture."""
        part, others = self.part(index), self.rivals(index)

        def make() -> dict[str, Array]:
            photographs = (self._photograph(index, k, _FUSED) for k in (index, *others))
            found = find_consensus(next(photographs), read_mask(part.file(MOVABLE_MASK)), photographs)
            return {DEPTH: found.depth, GAIN: found.gain, PASSING: found.passing}

        key = key_of(self.key(index, others, *_PICTURE, *_FUSED), part.hash(MOVABLE_MASK))
        self.job.step(part, "agreement", key, make)
