"""A sheet carried on past its mask, so that a triangle may be larger than what alpha draws on it."""

import cv2
import numpy as np
from scipy import ndimage

from ...geometry.projection import components, lengths
from ...geometry.tiles import corners_of, quads_of
from ...types import Array, Sheet

TEAR = 0.1  # In log depth between the two sides of a gap in the mask. More, and they are two surfaces.
JUMP = 4.0  # Cells by which directions may part across a gap. More is an atlas's next tile.
SLOPE_WINDOW = 5  # Cells over which the slope at an outline is averaged.
MAX_RUN = 0.2  # In log depth: as far as a slope is followed past the outline.
OBJECT_RUN = 0.01  # An object's rim faces the station, and what went on from it would swell its bounds.


class Continuation:
    """Values at every point of a lattice that holds the sheet. A sight is a direction and a log depth."""

    def __init__(self, sheet: Sheet, eye: Array, shape: tuple[int, int], run: float = MAX_RUN) -> None:
        self._run = run
        extra = [(0, size - own) for size, own in zip(shape, sheet.mask.shape, strict=True)]
        self.quads = np.pad(quads_of(sheet.mask), extra)
        self.inside = corners_of(self.quads)
        nearest = ndimage.distance_transform_edt(~self.inside, return_distances=False, return_indices=True)
        self.nearest = np.moveaxis(np.asarray(nearest), 0, -1)  # (R, C, 2): row and column in the mask.
        vectors = np.pad(sheet.positions - eye.astype(np.float32), [*extra, (0, 0)])
        depth = np.maximum(lengths(vectors), 1e-3)[..., None]
        self.sights = np.concatenate([vectors / depth, np.log(depth)], axis=-1)
        self._slopes = [self._slope(axis) for axis in (0, 1)]

        outside = np.argwhere(~self.inside).astype(np.int32)
        sources, where = self.nearest[~self.inside], ~self.inside
        held = self.sights[..., 3].copy()
        held[where] = held[tuple(sources.T)]
        self.sights[where] = self.continued(sources, outside)
        self.vectors = vectors  # From the eye.
        self.vectors[where] = vectors_of(self.sights[where])
        self.tears = self._tears(held)

    def _slope(self, axis: int) -> Array:
        step = np.diff(self.sights, axis=axis)[: self.quads.shape[0], : self.quads.shape[1]]
        window, weight = (SLOPE_WINDOW, SLOPE_WINDOW), np.pad(self.quads, (0, 1)).astype(np.float32)
        total = cv2.blur(np.pad(step, ((0, 1), (0, 1), (0, 0))) * weight[..., None], window)
        return total / np.maximum(cv2.blur(weight, window), 1e-3)[..., None]

    def continued(self, sources: Array, points: Array) -> Array:
        """Return the sights at (N, 2) points, if the surfaces at (N, 2) sources went on to there."""
        at, steps = tuple(sources.T), (points - sources).astype(np.float32)
        change = steps[:, :1] * self._slopes[0][at] + steps[:, 1:] * self._slopes[1][at]
        np.clip(change[:, 3], -self._run, self._run, out=change[:, 3])
        sights = self.sights[at] + change
        sights[:, :3] /= np.maximum(lengths(sights[:, :3]), 1e-6)[:, None]
        return sights

    def _tears(self, log_depth: Array) -> Array:
        """Find the cells without a quad in which one surface gives way to another."""
        directions = self.sights[..., :3]
        turns = [lengths(np.diff(directions, axis=axis)) for axis in (0, 1)]
        cell = np.percentile(np.maximum(turns[0][:, :-1], turns[1][:-1])[self.quads], 90)
        down, across = (
            (np.abs(np.diff(log_depth, axis=axis)) > TEAR) | (turns[axis] > JUMP * cell) for axis in (0, 1)
        )
        return (down[:, :-1] | down[:, 1:] | across[:-1] | across[1:]) & ~self.quads


def vectors_of(sights: Array) -> Array:
    return sights[..., :3] * np.exp(components(sights)[3])[..., None]
