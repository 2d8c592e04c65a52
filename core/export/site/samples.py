"""A part's sheets as oriented points, which can still read the sheets' pictures in full detail."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from ...geometry import wrapped
from ...geometry.projection import lengths
from ...geometry.tiles import quad_sides, quads_of
from ...types import Array, Sheet
from .options import OPTIONS


@dataclass(frozen=True)
class Print:
    """It is what is kept of a sheet once it has been sampled."""

    picture: Array
    quads: Array
    stride: int  # Cells between its samples.


@dataclass(frozen=True)
class Samples:
    positions: Array  # (N, 3), each in the middle of a quad.
    normals: Array  # (N, 3), toward the station.
    sides: Array  # (N, 2, 3) from it to the next samples: down and across.
    cells: Array  # (N, 2): the row and column of that quad.
    sheets: Array  # (N,)
    stops: Array  # (N,)

    def __len__(self) -> int:
        return len(self.positions)

    def select(self, which: Array) -> "Samples":
        return Samples(*(getattr(self, field.name)[which] for field in fields(self)))

    @staticmethod
    def join(many: Sequence["Samples"]) -> "Samples":
        return Samples(*(np.concatenate([getattr(each, f.name) for each in many]) for f in fields(Samples)))

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.positions, 32, balanced_tree=False, compact_nodes=False)

    def nearest(self, points: Array, count: int) -> tuple[Array, Array]:
        """Return (N, count) distances and indices."""
        away, which = self._tree.query(points, count := min(count, len(self)), workers=-1)
        return np.asarray(away, np.float32).reshape(-1, count), np.reshape(which, (-1, count))


def _wanted(positions: Array, station: Array) -> Array:
    """Return the metres between samples."""
    return OPTIONS.sample * np.maximum(lengths(positions - station), OPTIONS.nearest)


def _spread(samples: Samples, station: Array, stride: int) -> Samples:
    """Repeat each sample along its sides, so that they lie as close on a slant as elsewhere."""
    apart = lengths(samples.sides) / _wanted(samples.positions, station)[:, None]
    grids = np.clip(np.rint(apart / 2), 1, OPTIONS.most_repeats).astype(int)
    counts = grids.prod(axis=1)
    sources = np.repeat(np.arange(len(samples)), counts)
    places = np.divmod(np.arange(len(sources)) - (np.cumsum(counts) - counts)[sources], grids[sources, 1])
    steps = ((np.column_stack(places) + 0.5) / grids[sources] - 0.5).astype(np.float32)
    spread = samples.select(sources)
    positions = spread.positions + np.einsum("nk,nki->ni", steps, spread.sides)
    return replace(spread, positions=positions, cells=spread.cells + stride * steps)


def sampled(sheet: Sheet, number: int, stop: int, station: Array) -> tuple[Samples, Print]:
    """Take a quad from each square of a few cells that has one, so that nothing thin is missed."""
    quads = quads_of(sheet.mask)
    some = np.argwhere(quads)[:: 1 + quads.sum() // OPTIONS.probes].T
    shorter = np.minimum(*map(lengths, quad_sides(sheet, *some)))
    fine = np.median(shorter / OPTIONS.sample / np.maximum(lengths(sheet.positions[*some] - station), 1e-3))
    stride = int(np.clip(np.rint(1 / max(fine, 1e-6)), 1, OPTIONS.longest_stride))
    padded = np.pad(quads, [(0, -size % stride) for size in quads.shape])
    squares = padded.reshape(len(padded) // stride, stride, -1, stride).swapaxes(1, 2)
    squares = squares.reshape(*squares.shape[:2], -1)
    cells = np.argwhere(squares.any(axis=2))
    rows, columns = stride * cells.T + np.divmod(squares[*cells.T].argmax(axis=1), stride)
    first, below, right, last = (
        sheet.positions[rows + down, columns + across] for down, across in ((0, 0), (1, 0), (0, 1), (1, 1))
    )
    positions = (first + below + right + last) / 4
    sides = np.stack([below - first + last - right, right - first + last - below], axis=1) / 2
    normals = np.cross(sides[:, 0], sides[:, 1])
    normals /= np.copysign(lengths(normals) + 1e-20, np.einsum("ni,ni->n", normals, station - positions))[
        :, None
    ]
    samples = Samples(
        positions,
        normals,
        stride * sides,
        np.column_stack([rows, columns]).astype(np.float32),
        np.full(len(rows), number, np.int32),
        np.full(len(rows), stop, np.int32),
    )
    return _spread(samples, station, stride), Print(sheet.picture, quads, stride)


def colours_at(points: Array, samples: Samples, prints: Sequence[Print]) -> Array:
    """Read the sheets at (N, K, 3) points. The K of each row lie close together."""
    nearest = samples.select(samples.nearest(points[:, 0], 1)[1][:, 0])
    down, across = nearest.sides.swapaxes(0, 1)
    duals = np.stack([np.cross(across, nearest.normals), np.cross(nearest.normals, down)], axis=2)
    area = np.einsum("ni,ni->n", down, duals[..., 0])
    steps = (points - nearest.positions[:, None]) @ duals / np.where(area == 0, 1, area)[:, None, None]
    colours = np.zeros(points.shape, np.uint8)
    for number, sheet in enumerate(prints):
        own = nearest.sheets == number
        start = nearest.cells[own, None]
        at = start + sheet.stride * steps[own].clip(-1, 1)
        cell = np.rint(at).astype(int).clip(0, np.array(sheet.quads.shape) - 1)
        at = np.where(sheet.quads[cell[..., 0], cell[..., 1], None], at, start)
        texels = (at + 1) * (len(sheet.picture) // (len(sheet.quads) + 1)) - 0.5
        colours[own] = wrapped.remap(sheet.picture, texels[..., 1], texels[..., 0])
    return colours
