"""The default restorer: land keeps its broad colour, and gets its detail from pieces of the photographs."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Final

import cv2
import numpy as np

from ..geometry import wrapped
from ..geometry.colour import BLACK, to_bytes
from ..geometry.lab import to_lab
from ..geometry.noise import noise
from ..geometry.projection import focal_length, panorama_pixels
from ..storage.images import read_floats
from ..storage.pictures.edits import read_edit, read_edit_mask
from ..storage.world import PANORAMA, SKY_MASK, World, sphere_name
from ..types import Array, Clip
from .consistview import fan_rays
from .options import OPTIONS
from .restorers import Classical

PROBED: Final = 41  # Pieces are compared at one pixel in so many. A prime keeps step with no grid.


def _features(broad: Array, depth: Array) -> Array:
    nearness = OPTIONS.depth_cost * np.log(np.nan_to_num(depth, nan=np.inf).clip(0.5, 100))
    return np.concatenate([to_lab(broad), nearness[..., None]], axis=-1)


def _source(world: World, stop: int, width: int) -> tuple[Array, Array]:
    """Return a photograph over its broad colour, and a probe of its features and of what is unfit."""
    part = sphere_name(stop)
    picture = read_edit(world.file(part, PANORAMA), width).astype(np.float32)
    sky = wrapped.dilate(read_edit_mask(world.file(part, SKY_MASK), width), 2)
    broad = wrapped.weighted_blur(picture, ~sky + np.float32(1e-4), OPTIONS.broad * wrapped.per_degree(sky))
    depth = wrapped.resize(read_floats(world.file(part, "depth.exr"))[..., 0], OPTIONS.probe)
    unfit = sky | read_edit_mask(world.file(part, "foreground.png"), width)
    unfit = wrapped.resize(unfit.astype(np.float32), OPTIONS.probe)
    probe = np.dstack([_features(wrapped.resize(broad, OPTIONS.probe), depth), OPTIONS.unfit_cost * unfit])
    return np.where(sky[..., None], 1, (picture + BLACK) / (broad + BLACK)), probe


@dataclass(frozen=True)
class Composed:
    """A piece is turned about the vertical and hardly tilted, so it keeps its perspective."""

    world: World
    stop: int  # Its photograph and those of its neighbours give the pieces.
    identity = "composed"

    @cached_property
    def _sources(self) -> tuple[Array, Array]:
        """Their pixels are as large as those in the middle of a view."""
        width = 2 * round(np.pi * OPTIONS.side_share * min(self.world.spec.width, OPTIONS.finest_views) / 2)
        stops = self.stop, *self.world.graph.neighbours(self.stop)
        details, probes = zip(*(_source(self.world, stop, width) for stop in stops), strict=True)
        return np.array(details, np.float32), np.array(probes, np.float32)

    def _chosen(self, piece: Array, rays: Array, features: Array, rng: np.random.Generator) -> Array:
        """Return the source, turn and tilt that suit each piece, from N pixels' pieces, rays and features."""
        probes, turns = self._sources[1], range(0, OPTIONS.probe, OPTIONS.probe // OPTIONS.turns)
        choices = np.array(list(product(range(len(probes)), turns, OPTIONS.tilts)))
        source, turn, tilt = choices.T[..., None]
        column, row = np.rint(panorama_pixels(rays, OPTIONS.probe)).astype(int)
        found = probes[source, (row - tilt).clip(0, probes.shape[1] - 1), (column + turn) % OPTIONS.probe]
        unlike = np.linalg.norm(found[..., :-1] - features, axis=-1) + found[..., -1]
        members = piece[:, None] == np.arange(piece.max() + 1)
        costs = unlike @ (members / members.sum(axis=0).clip(1)).astype(np.float32)
        return choices[(costs + OPTIONS.chance * rng.random(costs.shape)).argmin(axis=0)]

    def _detail(self, rays: Array, broad: Array, depth: Array, rng: np.random.Generator) -> Array:
        """Return the factors on the `broad` colours of N pixels."""
        details, degrees = self._sources[0], np.column_stack(panorama_pixels(rays, 360))
        ragged = np.column_stack([noise(degrees, 2 * OPTIONS.ragged, rng) for _ in "xy"]) * OPTIONS.ragged
        cells = ((degrees + ragged) // OPTIONS.piece).astype(int) @ (1, 1000)
        _, first, piece = np.unique(cells, return_index=True, return_inverse=True)
        probed = np.append(first, np.arange(0, len(rays), PROBED))
        chosen = self._chosen(piece[probed], rays[probed], _features(broad[probed], depth[probed]), rng)
        (source, turn, tilt), (height, width) = chosen[piece].T, details.shape[1:3]
        column, row = (degrees.T + 0.5) * width / 360 - 0.5 + np.array([turn, -tilt]) * width / OPTIONS.probe
        column, row = np.array([column % width, row.clip(0, height - 1) + source * height], np.float32)
        return wrapped.remap(details.reshape(-1, width, 3), column, row, cv2.INTER_CUBIC)

    def restore(self, clip: Clip) -> Array:
        restored = Classical().restore(clip)
        sigma = np.radians(OPTIONS.broad) * focal_length(clip.side, OPTIONS.fov)
        for views, picture, depth, mask in zip(clip.cameras, restored, clip.depth, clip.faulty, strict=True):
            if mask.any():
                rng = np.random.default_rng(np.array(views[0].position, np.float32).view(np.uint32))
                broad = wrapped.weighted_blur(picture, mask, sigma)[mask]
                detail = self._detail(fan_rays(views)[mask], broad, depth[mask], rng)
                picture[mask] = to_bytes(detail * (broad + BLACK) - BLACK)
        return restored
