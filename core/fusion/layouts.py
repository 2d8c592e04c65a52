"""How spheres are opened toward each other. Both layouts share the ground and the objects on it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from ..geometry import wrapped
from ..geometry.colour import to_bytes
from ..geometry.patch_fill import fill_with_patches
from ..geometry.projection import latitudes, panorama_rays
from ..panorama.layering import hidden_by
from ..panorama.objects import FRINGE
from ..types import Array, Sheet
from . import tunnel
from .blocks import Block
from .mixing import mix_across_scales, noise
from .outskirts import apart_from_scenery, rim_share, scenery

ENCLOSED = 0.6  # A place with less sky than this above 15° is a forest, a canyon or a cave.
GAP_OVERLAP = 0.06  # Of the gap's length, at each end.
SKY_SPECK = 0.4  # Degrees. A smaller glint of sky stays in the wall, where a hole would be a jagged speck.
BEHIND = 1.01  # Where a join's wall overlaps a sphere's, it lies this much farther.


@dataclass(frozen=True)
class Gap:
    """What is missing above the ground between two spheres, as panoramas from the midpoint."""

    region: Array  # bool
    depth: Array  # A guess at everything above the ground; infinite where that is backdrop.


class Layout(Protocol):
    name: str

    def backdrop(self, background: Array, sky: Array) -> Array:
        """What lies beyond all points, from the first sphere's background layer and sky mask."""
        ...

    def fitted(self, block: Block, first: Block) -> Block:
        """Decide what of a sphere is ground, object and wall. `first` gave the world its backdrop."""
        ...

    def enclosure(self, block: Block) -> list[Sheet]:
        """What a sphere keeps of its background layer above the ground."""
        ...

    def gap(self, first: Block, second: Block) -> Gap: ...

    def gap_colour(self, first: Block, second: Block, rng: np.random.Generator) -> Array:
        """The weight-free fill of the gap, as a float32 panorama."""
        ...

    def gap_sheets(self, gap: Gap, filled: Block, blended: Array) -> list[Sheet]:
        """Lift the filled gap at its blended depth."""
        ...


class Open:
    """The near field stays rigid, and all beyond it is the backdrop."""

    name = "open"

    def backdrop(self, background: Array, sky: Array) -> Array:
        return background

    def fitted(self, block: Block, first: Block) -> Block:
        """Toward its rim, and where it would show far scenery, the ground becomes the first sphere's."""
        if block.cell.first == 0:
            return block
        on_ground = block.ground_inverse > 0
        plan = panorama_rays(on_ground.shape[1])[on_ground][:, :2] / block.ground_inverse[on_ground][:, None]
        there = np.column_stack([plan, first.terrain.height(plan)])
        usable = 1 - wrapped.sample(scenery(first.ground_colour, first.ground_inverse), there)
        foreign = scenery(block.ground_colour, block.ground_inverse) * on_ground
        share = np.maximum(foreign[on_ground] * usable, rim_share(block.ground_inverse[on_ground]))[:, None]
        colour = block.ground_colour.copy()
        colour[on_ground] = to_bytes(
            share * wrapped.sample(first.ground_colour, there) + (1 - share) * colour[on_ground]
        )
        panorama = replace(
            block.panorama, foreground=apart_from_scenery(block.panorama.foreground, foreign, on_ground)
        )
        return replace(block, panorama=panorama, ground_colour=colour)

    def enclosure(self, block: Block) -> list[Sheet]:
        return []

    def gap(self, first: Block, second: Block) -> Gap:
        return Gap(np.zeros_like(first.unfilled), np.full(first.unfilled.shape, np.inf, np.float32))

    def gap_colour(self, first: Block, second: Block, rng: np.random.Generator) -> Array:
        return np.zeros(first.ground_colour.shape, np.float32)

    def gap_sheets(self, gap: Gap, filled: Block, blended: Array) -> list[Sheet]:
        return []


class Tunnel:
    """The paper's: each sphere's background layer is opened and unrolled onto a cylinder round the path."""

    name = "tunnel"

    def backdrop(self, background: Array, sky: Array) -> Array:
        """Sky alone: it is all that shows through the walls, wherever their gaps are."""
        clear = wrapped.erode(sky, SKY_SPECK * wrapped.per_degree(sky))
        if not clear.any():
            return background
        above = wrapped.smoothstep(latitudes(len(sky)), np.radians(-12), np.radians(-6))[:, None, None]
        return to_bytes(above * wrapped.spread(background, clear) + (1 - above) * background)

    def fitted(self, block: Block, first: Block) -> Block:
        """Objects beyond the wall go back into it, and what is on the wall is taken off the ground."""
        panorama, objects = block.panorama, block.objects
        owner, count = objects.labels.ravel(), len(objects.centres)
        beyond = np.bincount(owner, (objects.back > block.wall).ravel(), count) > 0.3 * np.bincount(
            owner, None, count
        )
        near = wrapped.dilate(
            (objects.labels > 0) & ~beyond[objects.labels], 2 * FRINGE * wrapped.per_degree(block.wall)
        )
        foreground = panorama.foreground & near
        background = np.where(hidden_by(foreground)[..., None], panorama.background, panorama.colour)
        behind_wall = (block.wall * block.ground_inverse < 1) & (block.ground_inverse > 1 / block.spacing)
        ground = fill_with_patches(background, behind_wall, seed=0)
        panorama = replace(panorama, foreground=foreground, background=background)
        return replace(
            block, panorama=panorama, ground_colour=ground, unfilled=block.unfilled & hidden_by(foreground)
        )

    def enclosure(self, block: Block) -> list[Sheet]:
        origin = block.cell.origin
        positions, kept = tunnel.open_toward(
            block.wall, [station - origin for station in block.cell.neighbours]
        )
        return _wall(block, positions, block.wall, kept)

    def _guess(self, first: Block, second: Block) -> tuple[Array, Array, Array, Array]:
        return tunnel.gap_guess(first.wall, second.wall, second.cell.origin - first.cell.origin)

    def gap(self, first: Block, second: Block) -> Gap:
        depth, share, _, _ = self._guess(first, second)
        return Gap(np.abs(share - 0.5) < 0.5 + GAP_OVERLAP, depth.astype(np.float32))

    def gap_colour(self, first: Block, second: Block, rng: np.random.Generator) -> Array:
        _, share, *directions = self._guess(first, second)
        sources = []
        for block, vectors in zip((first, second), directions, strict=True):
            picture = wrapped.sample(block.panorama.background, vectors).astype(np.float32)
            sources.append(
                [picture, *(wrapped.blur(picture, d * wrapped.per_degree(picture)) for d in (1.0, 4.0))]
            )
        rays = panorama_rays(share.shape[1])
        return mix_across_scales(
            sources[0], sources[1], share, noise(rays[..., :2] + rays[..., 2:] * (0.7, 0.9), 0.12, rng)
        )

    def gap_sheets(self, gap: Gap, filled: Block, blended: Array) -> list[Sheet]:
        on_wall = wrapped.erode(filled.ground_inverse * gap.depth < 1, 2)
        # Rendered depth has the grain of the points, which would roughen the wall.
        depth = BEHIND * wrapped.blur(wrapped.spread(blended, on_wall & gap.region), 2)
        return _wall(filled, panorama_rays(depth.shape[1]) * depth[..., None], depth, gap.region)


def _wall(block: Block, positions: Array, depth: Array, kept: Array) -> list[Sheet]:
    speck = SKY_SPECK * wrapped.per_degree(depth)
    sky = block.panorama.sky & wrapped.dilate(wrapped.erode(block.panorama.sky, speck), 2 * speck)
    kept = kept & tunnel.above_ground(depth, block.ground_inverse) & ~sky & ~block.unfilled
    return tunnel.wall_sheet(block.cell.origin + positions, block.panorama.background, kept, block.cell.line)


LAYOUTS: dict[str, Layout] = {"open": Open(), "tunnel": Tunnel()}


def choose_layout(sky_shares: Sequence[float]) -> str:
    """A tunnel if most stops are enclosed."""
    return "tunnel" if np.mean(np.array(sky_shares) < ENCLOSED) > 0.5 else "open"
