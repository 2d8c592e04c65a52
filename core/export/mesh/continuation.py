"""A sheet carried on past its mask, so that a triangle may be larger than what alpha draws on it."""

import cv2
import numpy as np

from ...geometry.projection import components, lengths
from ...geometry.tiles import corners_of, quads_of
from ...types import Array, Sheet
from ..nearest import nearest_in

TEAR = 0.1  # In log depth between the two sides of a gap in the mask. More, and they are two surfaces.
JUMP = 4.0  # Cells by which directions may part across a gap. More is an atlas's next tile.
SLOPE_WINDOW = np.array(
    [1, 2, 1], np.float32
)  # Weights of the pairs of cells over which the slope at an outline is averaged.
MAX_RUN = 0.2  # In log depth: as far as a slope is followed past the outline.
OBJECT_RUN = 0.01  # An object's rim faces the station, and what went on from it would swell its bounds.
PROBES = 4000  # Quads from which the size of a cell is taken.


class Continuation:
    """Values on a lattice that holds the sheet, by flat index. A sight is a direction and a log depth.

    Most of what lies outside the mask is never asked for, so it is worked out when it is.
    """

    def __init__(self, sheet: Sheet, eye: Array, shape: tuple[int, int], run: float = MAX_RUN) -> None:
        self._run, self._width = run, shape[1]
        height, width = sheet.mask.shape
        self.quads = np.pad(quads_of(sheet.mask), [(0, shape[0] - height), (0, shape[1] - width)])
        self.inside = corners_of(self.quads)
        self.nearest = nearest_in(self.inside)[1].ravel()
        self._is_known = self.inside.flatten()
        axes = np.zeros((4, *shape), np.float32)
        for axis, own in enumerate(axes[:3]):
            np.subtract(sheet.positions[..., axis], np.float32(eye[axis]), out=own[:height, :width])
        depth = np.maximum(np.sqrt(np.einsum("kij,kij->ij", axes[:3], axes[:3])), np.float32(1e-3))
        axes[:3] /= depth
        np.log(depth, out=axes[3])
        sights = cv2.merge(list(axes))
        self._sights = sights.reshape(-1, 4)
        counts = np.maximum(_around(self.quads.astype(np.float32)), 1e-3)
        self._slopes = [self._slope(sights, counts, *step) for step in ((1, 0), (0, 1))]
        self.cell = self._usual_cell()  # Radians
        self.tears = self._tears(axes[3])

    def _slope(self, sights: Array, counts: Array, down: int, across: int) -> Array:
        """Average the quads' steps along an axis."""
        rows, columns = self.quads.shape
        after = sights[down : down + rows, across : across + columns]
        steps = np.zeros((rows, columns, 4), np.float32)
        cv2.subtract(after, sights[:-1, :-1], steps, self.quads.view(np.uint8))
        return cv2.divide(_around(steps), cv2.merge([counts] * 4)).reshape(*counts.shape, 4)

    def _usual_cell(self) -> float:
        quads = np.flatnonzero(self.quads)
        quads = quads[:: 1 + len(quads) // PROBES]
        firsts = quads + quads // (self._width - 1)
        turns = (
            lengths((self._sights[firsts + step] - self._sights[firsts])[:, :3]) for step in (1, self._width)
        )
        return float(np.percentile(np.maximum(*turns), 90))

    def sights(self, points: Array) -> Array:
        if len(new := points[~self._is_known.take(points)]):
            self._sights[new], self._is_known[new] = self.continued(self.nearest.take(new), new), True
        return self._sights.take(points, axis=0)

    def vectors(self, points: Array) -> Array:
        """Return them from the eye."""
        return vectors_of(self.sights(points))

    def continued(self, sources: Array, points: Array) -> Array:
        """Return the sights at some points, if the surfaces at as many sources went on to there."""
        starts, ends = np.divmod(sources, self._width), np.divmod(points, self._width)
        cells = np.ravel_multi_index([each // 2 for each in starts], self._slopes[0].shape[:2], "clip")
        down, across = (
            slope.reshape(-1, 4).take(cells, axis=0) * (end - start).astype(np.float32)[:, None]
            for slope, start, end in zip(self._slopes, starts, ends, strict=True)
        )
        change = down + across
        np.clip(change[:, 3], -self._run, self._run, out=change[:, 3])
        sights = self._sights.take(sources, axis=0) + change
        sights[:, :3] /= np.maximum(lengths(sights[:, :3]), 1e-6)[:, None]
        return sights

    def _tears(self, log_depth: Array) -> Array:
        """Find the cells without a quad in which one surface gives way to another."""
        nearest = self.nearest.reshape(log_depth.shape)
        held, bare, found = log_depth.take(nearest), np.pad(~self.quads, 1), []
        # Only where two points go on from different places, or between two quads, can directions part.
        for one, other, step, beside in (
            (np.s_[:-1], np.s_[1:], self._width, bare[1:-1, :-1] & bare[1:-1, 1:]),
            (np.s_[:, :-1], np.s_[:, 1:], 1, bare[:-1, 1:-1] & bare[1:, 1:-1]),
        ):
            is_torn = np.abs(held[other] - held[one]) > TEAR
            apart = np.abs(nearest[other] - nearest[one])
            may_part = (apart > 1) & (np.abs(apart - self._width) > 1) | self.inside[one] & self.inside[other]
            rows, columns = np.nonzero(beside & may_part & ~is_torn)
            firsts = rows * self._width + columns
            turns = lengths((self.sights(firsts + step) - self.sights(firsts))[:, :3])
            is_torn[rows, columns] = turns > JUMP * self.cell
            found.append(is_torn)
        down, across = found
        return (down[:, :-1] | down[:, 1:] | across[:-1] | across[1:]) & ~self.quads


def _around(cells: Array) -> Array:
    """Sum, but for a factor, over the window round each square of four cells."""
    size = [-(-side // 2) for side in cells.shape[1::-1]]
    return cv2.sepFilter2D(
        cv2.resize(cells, size, interpolation=cv2.INTER_AREA), -1, SLOPE_WINDOW, SLOPE_WINDOW
    )


def vectors_of(sights: Array) -> Array:
    return sights[..., :3] * np.exp(components(sights[..., 3:])[0])[..., None]
