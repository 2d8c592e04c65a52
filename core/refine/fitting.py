"""Fit a sheet to restored views: its colours by weighted least squares, and without what they contradict."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from ..geometry import wrapped
from ..geometry.colour import to_bytes
from ..geometry.lifting import LAND
from ..geometry.projection import lengths, nearest_distance
from ..types import Array, Clip, Layer, Sheet
from .anchor import Anchor
from .consistview import locate
from .options import OPTIONS


def corrections_of(clip: Clip, restored: Array) -> Array:
    """Return what a restorer changed outside the holes, in levels."""
    return (restored.astype(np.float32) - clip.colour) * ~clip.hole[..., None]


def recoloured(sheet: Sheet, cells: Array, change: Array) -> Sheet:
    """Change a sheet's colour by (N, 3) levels at some flat indices."""
    colour, texture = sheet.colour.copy(), sheet.texture
    colour.reshape(-1, 3)[cells] = to_bytes(colour.reshape(-1, 3).take(cells, axis=0) + change)
    if texture is not None:
        finer = cv2.resize(colour.astype(np.int16) - sheet.colour, texture.shape[1::-1])
        texture = cv2.add(texture, finer, dtype=cv2.CV_8U)
    return replace(sheet, colour=colour, texture=texture)


class Fit:
    """A fit gathers what the views say about one sheet.

    Each view gives its correction, not its colour, so detail that is finer than the view is kept.
    """

    def __init__(self, sheet: Sheet, eyes: Array) -> None:
        self._sheet = sheet
        cells = np.flatnonzero(sheet.mask)
        points = np.take(sheet.positions.reshape(-1, 3), cells, axis=0)
        nearest = nearest_distance(points, eyes)
        near = nearest < OPTIONS.reach
        self._cells, self._points, self._nearest = cells[near], points[near], np.maximum(nearest[near], 1e-3)
        self._sums = np.zeros((len(self._cells), 3), np.float32)
        self._weights = np.zeros(len(self._cells), np.float32)
        self._views, self._against = np.zeros((2, len(self._cells)), np.uint16)

    def add(self, clip: Clip, corrections: Array) -> None:
        for step, views in enumerate(clip.cameras):
            vectors = self._points - np.array(views[0].position, np.float32)
            distance = lengths(vectors)
            which = np.flatnonzero(distance < OPTIONS.farther * self._nearest)
            column, row, inside = locate(np.take(vectors, which, axis=0), views)
            depth = wrapped.remap(clip.depth[step] * ~clip.hole[step], column, row, cv2.INTER_NEAREST)
            seen = (np.abs(distance[which] - depth) < OPTIONS.tolerance * depth) & (inside > 0)
            which, column, row, inside = which[seen], column[seen], row[seen], inside[seen]
            correction = wrapped.remap(corrections[step], column, row, cv2.INTER_CUBIC)
            weight = (self._nearest[which] / distance[which]) ** OPTIONS.sharpness
            weight = weight * np.minimum(20 * inside, 1)
            self._sums[which] += weight[:, None] * correction
            self._weights[which] += weight
            self._views[which] += 1
            self._against[which] += lengths(correction) > OPTIONS.contradiction * np.sqrt(3)

    def result(self, anchors: Sequence[Anchor]) -> Sheet:
        sheet, touched = self._sheet, self._views > 0
        cells, points = self._cells[touched], self._points[touched]
        change = self._sums[touched] / (self._weights[touched, None] + OPTIONS.inertia)
        change *= wrapped.smoothstep(self._nearest[touched], OPTIONS.reach, 0.75 * OPTIONS.reach)[:, None]
        # Nothing lies behind the land, so it always stays.
        removable = sheet.layer != Layer.GROUND and sheet.name != LAND
        removed = removable & ((self._against == self._views) & (self._views > 1))[touched]
        for anchor in anchors:
            seen = anchor.sees(points)
            held = seen & wrapped.sample(anchor.own, points - anchor.position)
            change[held] = anchor.unnoticed(points[held], change[held])
            removed[removed & seen] = anchor.sees_as_speck(points[removed & seen])
        mask = sheet.mask.copy()
        mask.ravel()[cells[removed]] = False
        return replace(recoloured(sheet, cells, change), mask=mask)
