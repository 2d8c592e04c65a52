"""Cut what cameras see enlarged out of a sheet as a finer piece, and fit that piece to the restored views."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from ..geometry import wrapped
from ..geometry.colour import to_bytes
from ..geometry.healing import texel_positions
from ..geometry.lifting import textured
from ..geometry.projection import focal_length, lengths, nearest_distance
from ..geometry.tiles import corners_of, quad_sides, quads_of
from ..route.sight import apparent_length
from ..types import Array, Clip, Sheet
from .consistview import locate
from .options import OPTIONS


def inside(sheet: Sheet, quads: Array) -> Array:
    """Return how many cells each point of the grid lies within some quads. The sheet's own edge is no rim."""
    outside = corners_of(quads_of(sheet.mask) & ~quads)
    return cv2.distanceTransform((~outside).astype(np.uint8), cv2.DIST_C, 3) * corners_of(quads)


def without(sheet: Sheet, quads: Array) -> Sheet:
    """It goes on a little into them, so that no crack opens."""
    return replace(sheet, mask=corners_of(quads_of(sheet.mask & (inside(sheet, quads) <= OPTIONS.overlap))))


def grid_of(quads: Array, splits: Sequence[Array]) -> tuple[Array, Array]:
    """Split the rows and columns of some quads. Return the old column and row of each new point."""
    lines = []
    for used, own in zip((quads.any(axis=1), quads.any(axis=0)), splits, strict=True):
        first, last = np.flatnonzero(used)[[0, -1]]
        counts = np.append(0, np.cumsum(np.rint(own[first : last + 1]).clip(1)))
        lines.append(np.interp(np.arange(counts[-1] + 1), counts, np.arange(first, last + 2)))
    column, row = np.meshgrid(lines[1].astype(np.float32), lines[0].astype(np.float32))
    return column, row


def piece_of(sheet: Sheet, quads: Array, column: Array, row: Array, name: str) -> Sheet:
    """Return those quads on that grid, with the shape and the colour that they had."""
    mask = wrapped.remap(corners_of(quads).astype(np.float32), column, row) > 0.999
    across, down = ((line + 0.5) * sheet.fineness - 0.5 for line in (column, row))
    colour = wrapped.remap(sheet.picture, across, down)
    return Sheet(name, sheet.layer, wrapped.remap(sheet.positions, column, row), colour, mask)


def _sightings(points: Array, clip: Clip) -> Iterator[tuple[int, Array, Array, Array, Array]]:
    """Yield each step, with the (N, 3) points that it shows: their indices, vectors, columns and rows."""
    for step, views in enumerate(clip.cameras):
        vectors = points - np.array(views[0].position, np.float32)
        column, row, central = locate(vectors, views)
        depth = wrapped.remap(clip.depth[step] * ~clip.hole[step], column, row, cv2.INTER_NEAREST)
        is_in_front = np.abs(lengths(vectors) - depth) < 2 * OPTIONS.tolerance * depth
        seen = np.flatnonzero(is_in_front & (central > 0))
        yield step, seen, vectors[seen], column[seen], row[seen]


def _spans(sheet: Sheet, clips: Sequence[Clip], longest: float) -> Array:
    """Return the most radians that each quad's sides, down and across, span where it is seen enlarged."""
    spans = np.zeros((*quads_of(sheet.mask).shape, 2), np.float32)
    rows, columns = np.nonzero(quads_of(sheet.mask))
    sides = np.stack(quad_sides(sheet, rows, columns), axis=1)
    middles = sheet.positions[rows, columns] + sides.sum(axis=1) / 2
    least = OPTIONS.enlarged * longest * sheet.fineness
    reach = lengths(sides).max(axis=1) / least
    for clip in clips:
        eyes = np.array([views[0].position for views in clip.cameras], np.float32)
        near = np.flatnonzero(np.any([lengths(middles - eye) < reach for eye in eyes], axis=0))
        for _, seen, vectors, _, _ in _sightings(middles[near], clip) if len(near) else ():
            own = apparent_length(sides[near[seen], :, None], vectors[:, None])
            at = rows[near[seen]], columns[near[seen]]
            spans[at] = np.maximum(spans[at], own * (own.max(axis=1, keepdims=True) > least))
    return spans


class Fit(ABC):
    """Each of some (N, 3) points takes its colour from the nearest view. A mean of several would blur."""

    def __init__(self, points: Array, colours: Array) -> None:
        self._points, self._colours = points, colours
        self._nearest = np.full(len(points), np.inf, np.float32)
        self._seen: list[tuple[int, Array, Array, Array]] = []

    def claim(self, clip: Clip) -> Array:
        """Mark the pixels of a clip that `take` will read."""
        marks, self._seen = np.zeros_like(clip.hole), []
        for step, seen, vectors, column, row in _sightings(self._points, clip):
            marks[step, np.rint(row).astype(int), np.rint(column).astype(int)] = True
            nearer = lengths(vectors) < self._nearest[seen]
            self._nearest[seen[nearer]] = lengths(vectors[nearer])
            self._seen.append((step, seen[nearer], column[nearer], row[nearer]))
        return marks

    def take(self, restored: Array) -> None:
        for step, cells, column, row in self._seen:
            self._colours[cells] = wrapped.remap(restored[step], column, row, cv2.INTER_CUBIC)

    @abstractmethod
    def result(self, name: str, is_photograph: bool) -> list[Sheet]:
        """Return what takes the sheet's place. A photograph's grid is its station's view."""


class TextureFit(Fit):
    """It is for a sheet that is fine enough, and changes only what is near the (E, 3) `eyes`."""

    def __init__(self, sheet: Sheet, eyes: Array) -> None:
        texels, points = texel_positions(sheet)
        share = wrapped.smoothstep(nearest_distance(points, eyes), *OPTIONS.repainted[::-1])
        self._sheet, self._texels, self._share = sheet, texels[share > 0], share[share > 0, None]
        super().__init__(points[share > 0], sheet.picture.reshape(-1, 3)[self._texels])

    def result(self, name: str, is_photograph: bool) -> list[Sheet]:
        texture = self._sheet.picture.copy()
        old = texture.reshape(-1, 3)[self._texels].astype(np.float32)
        texture.reshape(-1, 3)[self._texels] = to_bytes(old + self._share * (self._colours - old))
        return [textured(name, self._sheet.layer, self._sheet.positions, texture, self._sheet.mask)]


class PieceFit(Fit):
    """It cuts a finer piece out of a sheet."""

    def __init__(self, sheet: Sheet, spans: Array, pixel: float) -> None:
        window = np.ones((OPTIONS.speck, OPTIONS.speck), np.uint8)
        self._sheet, self._quads = sheet, quads_of(sheet.mask)
        self._quads &= cv2.dilate(spans.any(axis=2).astype(np.uint8), window) > 0
        # A row is split for a run of cells, and not for one on an outline.
        needs = cv2.medianBlur(np.dstack([spans, spans[..., :1]]), 3) / pixel
        splits = [needs[..., k].max(axis=1 - k).clip(1, OPTIONS.max_split * sheet.fineness) for k in (0, 1)]
        cells = np.prod([own[own > 1].sum() + len(own) for own in splits])
        restraint = min(np.sqrt(OPTIONS.most_cells / cells), 1)
        self._grid = grid_of(self._quads, [np.maximum(own * restraint, sheet.fineness) for own in splits])
        self._piece = piece_of(sheet, self._quads, *self._grid, sheet.name)
        super().__init__(self._piece.positions[self._piece.mask], self._piece.colour[self._piece.mask])

    @staticmethod
    def of(sheet: Sheet, clips: Sequence[Clip], longest: float) -> "PieceFit | None":
        """Return none if the clips show hardly a texel of it that spans the `longest` radians."""
        spans = _spans(sheet, clips, longest)
        if np.count_nonzero(spans.any(axis=2)) < OPTIONS.speck**2:
            return None
        return PieceFit(sheet, spans, 1 / focal_length(clips[0].side, OPTIONS.fov))

    def result(self, name: str, is_photograph: bool) -> list[Sheet]:
        piece, (column, row) = self._piece, (line[self._piece.mask] for line in self._grid)
        change = self._colours - piece.colour[piece.mask].astype(np.float32)
        if is_photograph:
            shape = self._sheet.mask.shape
            cell = np.rint(row).astype(int) * shape[1] + np.rint(column).astype(int)
            sums = np.transpose([np.bincount(cell, each, np.prod(shape)) for each in (*change.T, None)])
            sums = cv2.GaussianBlur(sums.reshape(*shape, 4).astype(np.float32), (0, 0), OPTIONS.held)
            change -= wrapped.remap(sums[..., :3] / np.maximum(sums[..., 3:], 1e-6), column, row)
        fading = wrapped.remap(np.minimum(inside(self._sheet, self._quads) / OPTIONS.overlap, 1), column, row)
        colour = piece.colour.copy()
        colour[piece.mask] = to_bytes(colour[piece.mask] + fading[:, None] * change)
        return [without(self._sheet, self._quads), replace(piece, name=name, colour=colour)]
