"""A composed station: what a join's middle would see as streaks is made of unwarped pieces of photographs.

A piece is only turned about the vertical, so it keeps its rows, its perspective and its upright lines.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..geometry import wrapped
from ..geometry.colour import BLACK, to_bytes
from ..geometry.lab import to_lab
from ..geometry.lifting import Surface, depth_steps, sheet_of
from ..geometry.noise import noise
from ..geometry.projection import latitudes, lengths, panorama_rays
from ..types import Array, Layer, Sheet, View
from .blocks import Block
from .capsule import Capsule
from .options import COMPOSING_OPTIONS as OPTIONS
from .options import OPENING_OPTIONS


def enlargement(points: Array, stations: Array) -> Array:
    """Return how much larger, at most, `points` look from the origin than from their `stations`."""
    step, away = 2 * np.pi / points.shape[1], lengths(points - stations)[..., None]
    sight, level = (points - stations) / away, np.cos(latitudes(len(points)))[:, None, None]
    sides = (np.roll(points, -1, 1) - np.roll(points, 1, 1)) / (2 * level), np.gradient(points, axis=0)
    across, down = ((side - sight * (side * sight).sum(2, keepdims=True)) / (away * step) for side in sides)
    # The lesser singular value of that Jacobian.
    a, b, c = ((one * other).sum(2) for one, other in ((across, across), (down, down), (across, down)))
    return 1 / np.sqrt(np.maximum((a + b) / 2 - np.hypot((a - b) / 2, c), 1e-6))


def _viterbi(costs: Array, switching: Array) -> Array:
    """Return the cheapest label of each column, for (columns, labels) costs."""
    totals, origins = costs[0], []
    for cost in costs[1:]:
        ways = totals + switching
        totals = ways.min(axis=1) + cost
        origins.append(ways.argmin(axis=1))
    labels = [totals.argmin()]
    for origin in reversed(origins):
        labels.append(origin[labels[-1]])
    return np.array(labels[::-1])


def _features(picture: Array, inverse: Array) -> Array:
    colour = wrapped.blur(to_lab(wrapped.resize(picture, OPTIONS.probe)), 1)
    nearness = np.log(wrapped.resize(inverse, OPTIONS.probe) + 1 / OPTIONS.far)
    return np.dstack([colour, OPTIONS.depth_cost * nearness])


def _off_floor(inverse: Array, eye_height: float) -> Array:
    """Return 0 for the level floor and for hollows, and 1 for what rises well above it."""
    height = eye_height + np.sin(latitudes(len(inverse)))[:, None] / np.maximum(inverse, 1e-3)
    return wrapped.smoothstep(height / eye_height, *OPTIONS.standing)


class _Source:
    """A sphere's photograph without its objects."""

    def __init__(self, block: Block) -> None:
        front, width = block.front, block.sky.shape[1]
        self.picture = wrapped.resize(wrapped.choose(block.near.mask, block.colour, block.picture), width)
        inverse = 1 / lengths(front.positions)
        self.features = _features(self.picture, inverse)
        self.stands = _off_floor(inverse, block.site.eye_height)
        glint = OPTIONS.glint * wrapped.per_degree(inverse)
        self.sky = wrapped.dilate(wrapped.erode(~front.mask, glint), glint + 2)

    def costs(self, features: Array, weight: Array) -> Array:
        """Return, for each column and each turn, how badly that turn would stand in for the `features`."""
        turns = np.arange(0, OPTIONS.probe, OPTIONS.probe // OPTIONS.turns)
        columns, sky = np.arange(OPTIONS.probe) - turns[:, None], wrapped.resize(self.sky, OPTIONS.probe)
        unlike = np.linalg.norm(self.features[:, columns] - features[:, None], axis=-1)
        return np.einsum("rtc,rc->ct", unlike + OPTIONS.sky_cost * sky[:, columns], weight)

    def detail(self) -> Array:
        """Return the picture over its broad colour."""
        return (self.picture + np.float32(BLACK)) / (_broad(self.picture, ~self.sky) + BLACK)


def _broad(picture: Array, land: Array) -> Array:
    return wrapped.weighted_blur(picture, land + np.float32(1e-4), OPTIONS.broad * wrapped.per_degree(land))


def _pieces(sources: Sequence[_Source], features: Array, weight: Array) -> tuple[Array, Array]:
    """Return the source of each column of the probe, and the share of a turn by which it is turned."""
    area = np.cos(latitudes(len(weight)))[:, None]
    weight = weight * area / area.sum() * 360 / OPTIONS.probe
    which, turn = np.divmod(np.arange(len(sources) * OPTIONS.turns), OPTIONS.turns)
    apart = np.abs(((turn[:, None] - turn) / OPTIONS.turns + 0.5) % 1 - 0.5) * 360
    # Two pieces that are turned nearly alike would show one thing twice, side by side.
    stutters = (which[:, None] == which) & (apart < OPTIONS.stutter)
    switching = np.where(stutters, np.inf, OPTIONS.seam_cost)
    np.fill_diagonal(switching, 0)
    start = weight.sum(axis=0).argmin()
    costs = np.hstack([source.costs(features, weight) for source in sources])
    labels = np.roll(_viterbi(np.roll(costs, -start, axis=0), switching), start)
    return which[labels], turn[labels] / OPTIONS.turns


class Composition:
    """Panoramas are seen from the join's middle. Only the `closed` of its two spheres take part."""

    def __init__(self, capsule: Capsule, rendered: View, closed: tuple[bool, bool]) -> None:
        self._capsule, self._closed = capsule, closed
        self._rendered = rendered.mask / np.maximum(rendered.depth, 1e-3)  # Inverse depth; 0 for no hit.

    @cached_property
    def _inverse(self) -> Array:
        capsule = self._capsule
        return np.where(capsule.hole, 1 / capsule.expected_depth, self._rendered).astype(np.float32)

    @cached_property
    def _weight(self) -> Array:
        """Return 1 in the gap and where a sphere is smeared, but for the walked strip."""
        capsule, link, width = self._capsule, self._capsule.link, OPTIONS.width
        inverse = wrapped.resize(self._inverse, width)
        inverse = wrapped.weighted_blur(inverse, wrapped.resize(self._inverse > 0, width) + 1e-4, 1)
        points = panorama_rays(width) / np.maximum(inverse, 1e-2)[..., None]
        ahead, left, up = np.moveaxis(points @ link.frame, -1, 0)
        along = np.where(ahead > 0, capsule.rims[1].link.length, -link.length).astype(np.float32)
        stations = along[..., None] * link.axis
        is_smeared = enlargement(points, stations) > OPTIONS.enlarged
        is_smeared &= up > -np.sin(OPTIONS.own_ground) * lengths(points - stations)
        # Past a station, land is the next join's.
        is_end = [len(block.rims) == 1 for block in (capsule.first, capsule.second)]
        is_smeared &= (ahead / along < 1) | np.where(ahead > 0, is_end[1], is_end[0])
        is_smeared |= wrapped.resize(capsule.hole, width)
        is_smeared &= np.where(ahead > 0, self._closed[1], self._closed[0])
        weight = wrapped.smoothstep(wrapped.blur(is_smeared, OPTIONS.smoothing * width / 360), 0.35, 0.55)
        aside = np.maximum(left - link.left, -left - link.right) - OPENING_OPTIONS.corridor
        # Round the middle, one floor turns into the other in patches. Pieces would meet along a line.
        aside = np.minimum(aside, np.abs(ahead) - OPTIONS.mingled * link.length)
        off_strip = np.maximum(aside, up + capsule.first.site.eye_height - OPTIONS.verge)
        weight *= wrapped.smoothstep(off_strip, 0, OPTIONS.verge)
        return wrapped.resize(weight.astype(np.float32), capsule.width) * (self._inverse > 0)

    def painted(self, picture: Array, sky: Array, seed: int) -> Array:
        """Keep the broad colour of a filled `picture`, and the gap's `sky`. Give it the pieces' detail."""
        capsule, width, rng = self._capsule, self._capsule.width, np.random.default_rng(seed)
        land = (self._inverse > 0) & ~(wrapped.erode(sky, 1) & capsule.hole)
        weight, blocks = self._weight * land, (capsule.first, capsule.second)
        sources = [_Source(block) for block, closed in zip(blocks, self._closed, strict=True) if closed]
        features = _features(picture, self._inverse)
        which, turn = _pieces(sources, features, wrapped.resize(weight, OPTIONS.probe))

        row, column = np.nonzero(weight)
        degrees = np.column_stack([column, row]).astype(np.float32) * np.float32(360 / width)
        ragged = degrees[:, 0] + sum(size * noise(degrees, 4 * size, rng) for size in OPTIONS.ragged)
        piece = (ragged * OPTIONS.probe / 360).astype(int) % OPTIONS.probe
        pixels = which[piece], row, column - np.rint(turn * width).astype(int)[piece]
        detail = np.array([source.detail() for source in sources])[pixels]
        shown = np.array([wrapped.blur(~source.sky, 2) for source in sources])[pixels]
        # A flight of steps must not be painted on level paving.
        stands = np.array([source.stands for source in sources])[pixels]
        shown *= 1 - np.maximum(
            stands - _off_floor(self._inverse, capsule.first.site.eye_height)[row, column], 0
        )
        composed, result = detail * (_broad(picture, land)[row, column] + BLACK) - BLACK, picture.copy()
        own = picture[row, column]
        result[row, column] = to_bytes(own + (weight[row, column] * shown)[:, None] * (composed - own))
        return result

    def sheets(self, picture: Array) -> list[Sheet]:
        """Lay the `picture` just before the spheres' smeared land, torn at the edges in its depth."""
        capsule, inverse, hit = self._capsule, self._rendered, self._rendered > 0
        mask = hit & ~capsule.hole & ~depth_steps(inverse, hit)[0]
        depth = OPTIONS.before / np.maximum(wrapped.weighted_blur(inverse, mask, 1), 1e-3)
        surface = Surface(capsule.rays * depth[..., None], mask & (self._weight > OPTIONS.least_weight))
        return sheet_of("composed", Layer.BACKGROUND, surface, picture)
