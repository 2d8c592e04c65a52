"""What the photographs say about the points round a part: where the surface is, and which shows it best."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.spatial import KDTree

from ...geometry import wrapped
from ...geometry.parallel import in_parallel
from ...geometry.projection import latitudes, lengths, panorama_pixels
from ...storage.images import read_floats
from ...storage.pictures.penalties import PENALTY, read_penalty
from ...storage.world import SKY_MASK
from ...types import Array
from ...viewing.guides import picked, showing, widened
from ...viewing.photographs import DEPTH, Photographs
from .options import OPTIONS
from .patches import Patch

SLOPE_REACH = 2  # Pixels


@dataclass(frozen=True)
class Witness:
    """These are a photograph's panoramas, in its own axes."""

    inverse_depth: Array
    slant: Array  # The cosine between each ray and its surface's normal.
    penalty: Array
    land: Array  # False in the sky,
    inland: Array  # and near it.
    barred: Array  # At a guide's size: where the world is not as it shows.
    farthest: Array  # At that size.


def _slant(inverse_depth: Array) -> Array:
    """Each slope is the gentler of a pixel's two, so that an outline does not count as one."""
    height, width = inverse_depth.shape
    nearness = np.log(inverse_depth)
    down, across = (
        np.minimum(*(np.abs(nearness - np.roll(nearness, side * SLOPE_REACH, axis)) for side in (1, -1)))
        for axis in (0, 1)
    )
    across /= np.maximum(np.cos(latitudes(height)), OPTIONS.grazing).astype(np.float32)[:, None]
    tangent = np.hypot(down, across) * np.float32(width / (2 * np.pi * SLOPE_REACH))
    return wrapped.blur(np.maximum(1 / np.hypot(1, tangent), OPTIONS.grazing), SLOPE_REACH)


def witness_of(photographs: Photographs, index: int) -> Witness:
    inverse = 1 / np.maximum(read_floats(photographs.file(index, DEPTH))[..., 0], 1e-3)
    width, file = inverse.shape[1], photographs.file(index, PENALTY)
    penalty = read_penalty(file) if file.is_file() else np.zeros_like(inverse)
    land = ~picked(photographs.mask(index, SKY_MASK), width)
    # The land goes on a little into the sky, where alpha cuts it more finely than cells could.
    fringe = wrapped.greatest_nearby(inverse, max(round(OPTIONS.cell * width / (2 * np.pi)), 1))
    inverse = np.where(land, inverse, fringe)
    return Witness(
        inverse,
        _slant(inverse),
        wrapped.resize(penalty, width),
        land,
        wrapped.erode(land, OPTIONS.skyline * wrapped.per_degree(land)),
        photographs.barred(index),
        photographs.bounds(index)[1],
    )


@dataclass(frozen=True)
class Testimony:
    """It is what one photograph says about some of the points."""

    index: int  # Of the photograph.
    which: Array  # Of the points.
    before: Array  # Metres from its surface toward the station, along the normal.
    distance: Array
    penalty: Array
    is_land: Array
    is_inland: Array
    shape: Array  # From 0 to 1: how far its depth may be used,
    colour: Array  # and its colour.


class Jury:
    """Each point is judged by the stations nearest to it, so two parts find the same at their seam."""

    def __init__(
        self, photographs: Photographs, witness: Callable[[int], Witness], patches: Sequence[Patch]
    ) -> None:
        self.photographs, self._witness, self._patches = photographs, witness, patches
        self._usable = cache(self._find_usable)
        # Threads that asked for one at the same time would each work it out.
        nearest = np.argsort(lengths(photographs.stations - patches[0].station))[: OPTIONS.witnesses]
        in_parallel(self._usable, nearest.tolist())

    def _find_usable(self, index: int) -> Array:
        witness = self._witness(index)

        def shows(patch: Patch, points: Array) -> Array:
            radii = OPTIONS.round_changes * lengths(points - patch.station)
            return showing(witness.farthest, self.photographs.in_axes(index, points), radii)

        reshaped = witness.barred | np.any([shows(p, np.vstack([p.gone, p.added])) for p in self._patches], 0)
        recoloured = reshaped | np.any([shows(patch, patch.repainted) for patch in self._patches], 0)
        return np.dstack([~widened(each, 1) for each in (reshaped, recoloured)]).astype(np.float32)

    def heard(self, points: Array) -> Iterator[Testimony]:
        count, stations = len(self.photographs), self.photographs.stations
        if count <= OPTIONS.witnesses:
            yield from (self._heard(k, np.arange(len(points)), points) for k in range(count))
            return
        nearest = np.asarray(KDTree(stations).query(points, OPTIONS.witnesses)[1])
        for index in np.flatnonzero(np.bincount(nearest.ravel())).tolist():
            which = np.flatnonzero((nearest == index).any(axis=1))
            yield self._heard(index, which, points[which])

    def _heard(self, index: int, which: Array, points: Array) -> Testimony:
        witness, vectors = self._witness(index), self.photographs.in_axes(index, points)
        height, width = witness.land.shape
        column, row = panorama_pixels(vectors, width)
        at = np.rint(row).astype(int).clip(0, height - 1) * width + np.rint(column).astype(int) % width
        stepped, smooth = witness.inverse_depth.take(at), wrapped.remap(witness.inverse_depth, column, row)
        depth = 1 / np.where(np.abs(smooth / stepped - 1) < OPTIONS.one_surface, smooth, stepped)
        distance = np.maximum(lengths(vectors), 1e-3)
        usable = self._usable(index)
        ratio = usable.shape[1] / width
        shape, colour = wrapped.remap(usable, (column + 0.5) * ratio - 0.5, (row + 0.5) * ratio - 0.5).T
        before = (depth - distance) * witness.slant.take(at)
        penalty = wrapped.remap(witness.penalty, column, row)
        is_land, is_inland = witness.land.take(at), witness.inland.take(at)
        return Testimony(index, which, before, distance, penalty, is_land, is_inland, shape, colour)
