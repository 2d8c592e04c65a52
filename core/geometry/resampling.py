"""Turn a sheet into points that are evenly spaced on its surface, as seen from the path."""

from dataclasses import dataclass
from typing import Final, NamedTuple

import numpy as np

from ..types import Array, PointCloud, Sheet
from . import wrapped
from .lifting import CARDS, TERRAIN, facing
from .lines import Nearer, distance_to_line
from .parallel import in_parallel
from .projection import lengths, nearest_distance
from .tiles import quads_of

AT_ONCE: Final = 60_000  # Quads in a tile, whose arrays then stay in the cache.


@dataclass(frozen=True)
class ResamplingOptions:
    """The settings of `resample`."""

    spacing: float = 1.4  # Panorama pixels between points at most, seen from the nearest point of the line.
    thinned: float = 0.75  # Of that: the most between points where some are left out, about a pixel.
    radius: float = 0.74  # Of the step between points. Balls on a square grid close their gaps at 0.71.
    sunk: float = 0.8  # Radii. Only the fronts of the balls show, so those must lie on the surface.
    roaming: float = 8.0  # m from the path within which no gap shows.
    most_splits: int = 48  # Points along one side of a quad.
    longest_step: float = 3.0  # Spacings. Past `most_splits`, balls grow up to this.
    crease: float = 0.3  # Change of the normal's upward part from one row to the next.
    nearest: float = 1.0  # m. Closer to the path than this, points get no finer.


OPTIONS = ResamplingOptions()


class Eyes(NamedTuple):
    """Places off the line from which a sheet is seen too."""

    places: Array  # (E, 3)
    coarseness: float  # Times as far apart as points may look from there.


def _division(side: Array) -> tuple[Array, Array, Array]:
    """Take sides in spacings. Return every how many to keep, the splits of each, and the step left."""
    stride = 1 << np.clip(-np.log2(np.maximum(side / OPTIONS.thinned, 1e-9)), 0, 8).astype(np.int32)
    splits = np.clip(np.ceil(side), 1, OPTIONS.most_splits).astype(np.int32)
    return (
        stride,
        splits,
        np.where(stride > 1, OPTIONS.thinned, np.minimum(side / splits, OPTIONS.longest_step)),
    )


def _within_quads(splits_across: Array, splits_down: Array) -> tuple[Array, Array, Array]:
    """Return each point's quad and its place across and down it, from 0 to below 1."""
    counts = splits_across * splits_down
    quad = np.repeat(np.arange(len(counts)), counts)
    down, across = np.divmod(np.arange(len(quad)) - (np.cumsum(counts) - counts)[quad], splits_across[quad])
    return quad, across / splits_across[quad], down / splits_down[quad]


class _Quads:
    """A sheet's quads go by their first corners' indices. All are `divided` before any gives `points`."""

    def __init__(self, sheet: Sheet, line: Array, eyes: Eyes | None, nearer: Nearer | None = None) -> None:
        self.line, self.eyes, self.nearer = line, eyes, nearer
        self.sheet, self.columns = sheet, sheet.mask.shape[1]
        self.positions = sheet.positions.reshape(-1, 3)
        self.exists = np.pad(quads_of(sheet.mask), (0, 1)).ravel()
        self.radii, self.slopes = np.zeros((2, sheet.mask.size), np.float32)  # Radii are for each metre away.

    def _distance(self, points: Array) -> Array:
        distance = distance_to_line(points, self.line)
        # What lies on a station's rays has no detail for nearer eyes.
        if self.nearer is not None and self.sheet.name.startswith((TERRAIN, CARDS)):
            distance = self.nearer(points, distance)
        if self.eyes is not None:
            distance = np.minimum(distance, self.eyes.coarseness * nearest_distance(points, self.eyes.places))
        return np.maximum(distance, OPTIONS.nearest)

    def divided(self, first: Array, width: int) -> tuple[Array, ...]:
        """Return those that are kept, how each is split across and down, and their normals."""
        columns = self.columns
        a, b, c, d = (
            np.take(self.positions, first + offset, axis=0) for offset in (0, 1, columns, columns + 1)
        )
        distance, sight = self._distance(a), _unit(a - self.line[len(self.line) // 2])
        nearest = distance if self.nearer is None else self.nearer(a, distance)
        spacing = distance * np.float32(OPTIONS.spacing * 2 * np.pi / width)
        (stride_across, splits_across, step_across), (stride_down, splits_down, step_down) = (
            _division(np.maximum(*(_apparent(side, sight, nearest) for side in sides)) / spacing)
            for sides in ((b - a, d - c), (c - a, d - b))
        )
        inward = _unit(np.cross(d - a, c - b))
        inward *= -facing(self.sheet, inward, -sight)[:, None]
        self.radii[first], self.slopes[first] = (
            OPTIONS.radius * spacing / distance * np.maximum(step_across, step_down),
            inward[:, 2],
        )

        # An outline is always kept, or a twig could fall between two that are.
        kept = (first % columns % stride_across == 0) | ~self.exists[first - 1]
        kept &= (first // columns % stride_down == 0) | ~self.exists[first - columns]
        return tuple(values.compress(kept, axis=0) for values in (first, splits_across, splits_down, inward))

    def points(self, first: Array, splits_across: Array, splits_down: Array, inward: Array) -> PointCloud:
        quad, u, v = _within_quads(splits_across, splits_down)
        # Its right and lower corners start no quad of their own.
        right, lower = (np.flatnonzero(~self.exists[first + offset]) for offset in (1, self.columns))
        quad = np.concatenate([quad, right, lower])
        u = np.concatenate([u, np.ones(len(right)), np.zeros(len(lower))], dtype=np.float32)
        v = np.concatenate([v, np.zeros(len(right)), np.ones(len(lower))], dtype=np.float32)
        return self._balls(first[quad], u, v, inward.take(quad, axis=0))

    def _balls(self, corner: Array, u: Array, v: Array, inward: Array) -> PointCloud:
        sheet, above = self.sheet, corner - self.columns
        # A ball on a quad's first side also closes the quad before it, which may be a coarser one.
        before = np.maximum(self.radii[corner - 1] * (u == 0), self.radii[above] * (v == 0))
        centres = _between(self.positions, corner, self.columns, u, v)
        radii = np.maximum(self.radii[corner], before) * self._distance(centres)
        centres += inward * (OPTIONS.sunk * radii)[:, None]
        # Where a wall meets the ground, sinking takes their balls apart.
        creased = self.slopes[above] - self.slopes[corner] > OPTIONS.crease
        radii[creased & (v == 0) & self.exists[above]] *= 1 + OPTIONS.sunk
        row, column = (place.astype(np.float32) for place in np.divmod(corner, self.columns))
        column, row = ((place + 0.5) * sheet.fineness - 0.5 for place in (column + u, row + v))
        colours = wrapped.remap(sheet.picture, column, row)
        return PointCloud(centres, colours, radii, np.full(len(radii), sheet.layer, np.uint8))


def resample(
    sheet: Sheet, line: Array, width: int, eyes: Eyes | None = None, nearer: Nearer | None = None
) -> PointCloud:
    """Quads that are too large are split, and where they are too small only every 2ⁿ-th is kept.

    `width` is that of the panorama whose detail is to be kept.
    """
    quads = _Quads(sheet, line, eyes, nearer)
    every = np.flatnonzero(quads.exists)
    tiles = np.array_split(every, 1 + len(every) * sheet.fineness**2 // AT_ONCE)
    divided = in_parallel(lambda first: quads.divided(first, width), tiles)
    return PointCloud.join(in_parallel(lambda tile: quads.points(*tile), divided))


def _unit(vectors: Array) -> Array:
    return vectors / np.maximum(lengths(vectors), 1e-20)[:, None]


def _apparent(side: Array, sight: Array, distance: Array) -> Array:
    """Measure a quad's side. Far off, nobody gets round to see all of one that points away."""
    unseen = np.einsum("ni,ni->n", side, sight) ** 2 * (1 - np.minimum(OPTIONS.roaming / distance, 1) ** 2)
    return np.sqrt(np.maximum(np.einsum("ni,ni->n", side, side) - unseen, 0))


def _between(positions: Array, corner: Array, columns: int, across: Array, down: Array) -> Array:
    values, moved = np.take(positions, corner, axis=0), np.flatnonzero(across + down)
    u, v = (place[moved, None] for place in (across, down))
    b, c, d = (np.take(positions, corner[moved] + offset, axis=0) for offset in (1, columns, columns + 1))
    values[moved] = (1 - v) * ((1 - u) * values[moved] + u * b) + v * ((1 - u) * c + u * d)
    return values
