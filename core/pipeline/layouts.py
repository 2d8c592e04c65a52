"""How spheres are opened toward each other. Both layouts share the ground and the objects on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..geometry import tunnel, wrapped
from ..geometry.mixing import mix_across_scales, noise
from ..geometry.projection import latitudes, panorama_rays
from ..types import Array, Sheet
from .blocks import Block

ENCLOSED = 0.6  # A place with less sky than this above 15° is a forest, a canyon or a cave.
GAP_OVERLAP = 0.06  # Of the gap's length, at each end.
BEHIND = 1.01  # Where a join's wall overlaps a sphere's, it lies this much farther.


@dataclass(frozen=True)
class Gap:
    """What is missing above the ground between two spheres, as panoramas from the midpoint."""

    region: Array  # bool
    depth: Array  # A guess at everything above the ground; infinite where that is backdrop.


class Layout(Protocol):
    name: str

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
            *sources, share, noise(rays[..., :2] + rays[..., 2:] * (0.7, 0.9), 0.12, rng)
        )

    def gap_sheets(self, gap: Gap, filled: Block, blended: Array) -> list[Sheet]:
        on_wall = wrapped.erode(filled.ground_inverse * gap.depth < 1, 2)
        # Rendered depth has the grain of the points, which would roughen the wall.
        depth = BEHIND * wrapped.blur(wrapped.spread(blended, on_wall & gap.region), 2)
        return _wall(filled, panorama_rays(depth.shape[1]) * depth[..., None], depth, gap.region)


def _wall(block: Block, positions: Array, depth: Array, kept: Array) -> list[Sheet]:
    kept = kept & tunnel.above_ground(depth, block.ground_inverse) & ~block.panorama.sky & ~block.unfilled
    return tunnel.wall_sheet(block.cell.origin + positions, block.panorama.background, kept, block.cell.line)


LAYOUTS: dict[str, Layout] = {"open": Open(), "tunnel": Tunnel()}


def sky_share(sky: Array) -> float:
    """Of the solid angle more than 15° above the horizon."""
    latitude = latitudes(len(sky))
    return float(np.average(sky.mean(axis=1), weights=np.cos(latitude) * (latitude > np.radians(15))))


def choose_layout(sky_shares: Sequence[float]) -> str:
    """A tunnel if most stops are enclosed."""
    return "tunnel" if np.mean(np.array(sky_shares) < ENCLOSED) > 0.5 else "open"
