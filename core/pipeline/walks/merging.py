"""Cut each sphere of a captured walk down to the surfaces that it saw best."""

from dataclasses import dataclass, replace

import numpy as np

from ...capture.merging.blending import Sight, blend_change, blended
from ...capture.merging.borders import Exit, within_place
from ...capture.merging.options import OPTIONS as MERGING
from ...capture.merging.ownership import Rival, owned
from ...capture.merging.rivals import handicap
from ...capture.merging.tone import evened
from ...capture.merging.visibility import penalties
from ...fusion.blocks import Block
from ...geometry import wrapped
from ...geometry.colour import to_bytes
from ...geometry.lifting import Surface
from ...geometry.projection import panorama_rays, rotation
from ...route.frames import Frame
from ...storage.images import read_floats, read_mask
from ...storage.pictures.penalties import LEVELS, PENALTY, read_penalty
from ...storage.steps import key_of
from ...storage.world import PANORAMA, REMOVED
from ...types import Array, LayeredPanorama
from ..survey import DEPTH, LAYER_FILES, SKY_MASK, Survey, read, read_at, with_clicks
from .depths import GAIN, PASSING, TRUST, WalkDepths

BEHIND = "behind.exr"


@dataclass(frozen=True)
class ClaimOptions:
    """How a stop's claims are stored."""

    behind_width: int = 512  # Fills are smooth.
    meeting: float = 1.03  # Times as far as the near layer, within which the land is the same surface.


OPTIONS = ClaimOptions()


class WalkMerging:
    def __init__(self, depths: WalkDepths) -> None:
        self.depths, self._job = depths, depths.job

    def state_claims(self, index: int, survey: Survey) -> None:
        """Store what its rivals need to know of a stop, beside its depth."""
        job, part = self._job, self.depths.part(index)

        def make() -> dict[str, Array]:
            panorama, depth = survey.layered(part), read(job, part, DEPTH)
            painted, passing = (
                wrapped.resize(read_mask(part.file(n)), panorama.width) for n in (REMOVED, PASSING)
            )
            penalty = penalties(depth, read(job, part, SKY_MASK), painted, passing, self.depths.trust(index))
            claimed = (panorama.objects > 0) * np.maximum(panorama.depth + panorama.thickness - depth, 0.05)
            behind = np.dstack([1 / panorama.background_depth, claimed, np.zeros_like(depth)])
            return {
                PENALTY: to_bytes(LEVELS * penalty),
                BEHIND: wrapped.resize(behind, OPTIONS.behind_width),
            }

        job.step(
            part,
            "claims",
            key_of(with_clicks(part, (*LAYER_FILES, REMOVED, PASSING, TRUST)), job.spec.eye_height),
            make,
        )

    def _evened(self, index: int, colour: Array) -> Array:
        """Give a stop's picture the tone on which the stops agree."""
        if not self._job.spec.match_colour:
            return colour
        return evened(colour, read_floats(self.depths.part(index).file(GAIN)))

    def _sight(self, index: int, other: int) -> Sight:
        (position, yaw), part = self.depths.seen_from(index, other), self.depths.part(other)
        colour = self._evened(other, read_at(part, PANORAMA, MERGING.width))
        planes = (colour, read(self._job, part, DEPTH), self._penalty(other))
        return Sight(position, *(wrapped.turn(plane, yaw) for plane in planes))

    def coloured(self, index: int, panorama: LayeredPanorama) -> LayeredPanorama:
        """Even its tone, and blend it with its rivals. What the user has painted is not thinned by them."""
        colour, background = (self._evened(index, each) for each in (panorama.colour, panorama.background))
        if not self.depths.part(index).edited(PANORAMA):
            others = (self._sight(index, other) for other in self.depths.rivals(index))
            colour = blended(colour, blend_change(self._sight(index, index), panorama.sky, others))
        return replace(panorama, colour=colour, background=background)

    def _exits(self, index: int) -> list[Exit]:
        graph = self._job.world.graph
        stations = (graph.stations - graph.stations[index]).astype(np.float32)
        ends = ((end, link) for end in self.depths.walk for link in graph.joins_at(end).values())
        return [Exit(stations[end], stations[link.other(end)]) for end, link in ends]

    def key(self, index: int, axes_from_world: Frame) -> str:
        """Hash everything that `coloured` and `trimmed` depend on, beside the stop's own block."""
        rivals, ends = (
            self.depths.contestants(index),
            ([way.station, way.beyond] for way in self._exits(index)),
        )
        exits = [(axes_from_world.turn(np.array(pair)).round(3) + 0.0).tolist() for pair in ends]
        ranks = [self.depths.rank(k) for k in (index, *rivals)]
        return key_of(
            self.depths.key(index, rivals, DEPTH, PENALTY, BEHIND, PANORAMA, GAIN),
            exits,
            ranks,
            self._job.spec.match_colour,
        )

    def _penalty(self, index: int) -> Array:
        return read_penalty(self.depths.part(index).file(PENALTY)) + np.float32(
            handicap(self.depths.rank(index))
        )

    def _rival(self, index: int, other: int, yaw: float) -> Rival:
        (position, turn), part = self.depths.seen_from(index, other), self.depths.part(other)
        depth = read(self._job, part, DEPTH)
        behind = wrapped.resize(read_floats(part.file(BEHIND)), depth.shape[1])
        planes = (depth, 1 / behind[..., 0], self._penalty(other), behind[..., 1])
        return Rival(rotation(yaw) @ position, *(wrapped.turn(plane, turn + yaw) for plane in planes))

    def trimmed(self, index: int, block: Block, panorama: LayeredPanorama, yaw: float) -> Block:
        """The block and its panorama are in world axes, turned by `yaw` from the stop's own."""
        rivals = (self._rival(index, other, yaw) for other in self.depths.contestants(index))
        penalty, rays = wrapped.turn(self._penalty(index), yaw), panorama_rays(panorama.width)
        kept = owned(panorama, penalty, (block.land.mask, block.near.mask), rivals)
        # Where the near layer runs into the land, it ends on it, or a crack would show from aside.
        meets = (panorama.background_depth < OPTIONS.meeting * panorama.depth)[..., None]
        near = replace(block.near, positions=np.where(meets, block.land.positions, block.near.positions))
        land, near = (
            Surface(
                layer.positions * own.recess[..., None],
                layer.mask & within_place(own.mask, rays * depth[..., None], self._exits(index)),
            )
            for layer, own, depth in zip(
                (block.land, near), kept, (panorama.background_depth, panorama.depth), strict=True
            )
        )
        return replace(block, land=land, near=near)
