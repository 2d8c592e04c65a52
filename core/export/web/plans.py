"""A storey from above, with all that is over a visitor's chest cut away. Indoors, that is a floor plan."""

from typing import Any

import cv2
import numpy as np
import shapely
from scipy import ndimage
from scipy.spatial import KDTree

from ...geometry.colour import to_bytes
from ...types import Array, PointCloud

MARGIN = 8.0  # m that are shown beyond the fence. The outer half fades away.
FINEST = 0.025  # m a pixel
MOST_PIXELS = 1e6
WIDEST = 4096  # Pixels
COARSE = 8  # Pixels along the side of a cell in which the floor's height is taken as one.
CUT = 1.2  # m above the floor, as architects cut a plan.
SLICE, SLICES = 0.15, 6  # m high, and how many. They lie above the cut, and a wall stands in most of them.
WALL = 0.1  # m by which one may lean, or be rough.
LEAST_WALL = 0.03  # m² of ink. Less is a speck.
RELIEF = 0.15  # m. What lies so far below its surroundings is in full shade.
SHADE = 0.3  # The share of the light that is lost there.
WIDEST_BALL = 127  # Pixels of radius, which a byte holds.
INK = (38, 42, 52)
PAPER = 0.15  # The share of white in the colours, which lets the ink and the marks stand out.
_NONE = -1


class Plan:
    """Points are added a part at a time. Rows run toward -Y, and columns toward +X."""

    def __init__(self, walkable: Any, floors: Array, depth: float) -> None:
        """`floors` are (N, 3) places on the floor. What is more than `depth` metres under it is left out."""
        low, high = np.reshape(walkable.bounds, (2, 2)) + np.array([[-MARGIN], [MARGIN]])
        self.pixel = max(FINEST, np.sqrt(np.prod(high - low) / MOST_PIXELS), max(high - low) / WIDEST)
        self.corner = np.array([low[0], high[1]])
        columns, rows = np.ceil((high - low) / self.pixel / COARSE - 1e-6).astype(int)
        cells = self.corner + (np.dstack(np.meshgrid(range(columns), range(rows))) + 0.5) * (
            COARSE * self.pixel * np.array([1, -1])
        )
        self._floors = floors[KDTree(floors[:, :2]).query(cells)[1], 2].astype(np.float32)
        outside = ~shapely.contains_xy(walkable.buffer(MARGIN / 2), cells)
        beyond = np.asarray(ndimage.distance_transform_edt(outside)) * COARSE * self.pixel
        self._fade = np.clip(1 - beyond / (MARGIN / 2), 0, 1).astype(np.float32)
        self._depth, self.shape = depth, (int(rows) * COARSE, int(columns) * COARSE)
        # Each pixel's best point: its rank, its radius and its colour in one number.
        self._best = np.full(self.shape, _NONE, np.int64)
        self._filled = np.zeros((SLICES, *self.shape), bool)

    def add(self, cloud: PointCloud, is_open: bool) -> None:
        """Where open land has nothing under the cut, it rises above it, and its lowest point shows."""
        x, y, _ = cloud.positions.T
        columns, rows = (x - np.float32(self.corner[0])), (np.float32(self.corner[1]) - y)
        height, width = np.float32(self.shape) * np.float32(self.pixel * (1 - 1e-6))
        near = np.flatnonzero((columns >= 0) & (columns < width) & (rows >= 0) & (rows < height))
        cloud = cloud.select(near)
        columns, rows = ((each[near] / np.float32(self.pixel)).astype(np.int32) for each in (columns, rows))
        heights = cloud.positions[:, 2] - self._floors[rows // COARSE, columns // COARSE]
        pixels = rows * self.shape[1] + columns

        above = np.flatnonzero((heights > CUT) & (heights < CUT + SLICE * SLICES))
        for side in (-1, 1):
            slices = (heights[above] + side * np.minimum(cloud.radii[above], SLICE / 2) - CUT) / SLICE
            self._filled.reshape(SLICES, -1)[slices.astype(int).clip(0, SLICES - 1), pixels[above]] = True

        fields = np.empty((len(cloud), 8), np.uint8)
        fields[:, :3] = cloud.colours
        fields[:, 3] = np.minimum(cloud.radii * np.float32(2 / self.pixel), 2 * WIDEST_BALL)
        fields.view("<i4")[:, 1] = _rank(heights)
        shown = (heights > -self._depth) & ((heights <= CUT) | is_open)
        np.maximum.at(self._best.ravel(), pixels[shown], fields.view("<i8")[shown, 0])

    def walls(self) -> Array:
        """Return the mask of what stands upright through the cut."""
        side = 2 * round(WALL / 2 / self.pixel) + 1
        wide = (cv2.dilate(each.view(np.uint8), np.ones((side, side), np.uint8)) for each in self._filled)
        upright = (np.sum(list(wide), axis=0, dtype=np.uint8) > SLICES / 2).view(np.uint8)
        _, groups, sizes, _ = cv2.connectedComponentsWithStats(upright)
        return (upright > 0) & (sizes[:, cv2.CC_STAT_AREA] * self.pixel**2 >= LEAST_WALL)[groups]

    def picture(self, walls: Array) -> Array:
        """Return it as RGBA. A point covers the empty pixels that its ball reaches."""
        away, nearest = ndimage.distance_transform_edt(self._best == _NONE, return_indices=True)  # pyright: ignore[reportGeneralTypeIssues]
        best = self._best[tuple(nearest)].astype("<i8")
        fields = best[..., None].view(np.uint8)
        is_seen = (best != _NONE) & (away <= fields[..., 3] / 2 + 1.5)
        heights = np.where(is_seen, _height(best >> 32), 0).astype(np.float32)
        below = cv2.GaussianBlur(heights, (0, 0), max(RELIEF / self.pixel, 1)) - heights
        light = 1 - SHADE * np.clip(below / RELIEF, 0, 1)
        colour = (fields[..., :3] * np.float32(1 - PAPER) + np.float32(255 * PAPER)) * light[..., None]
        ink = cv2.GaussianBlur(walls.astype(np.float32), (0, 0), 0.6)
        colour += ink[..., None] * (np.float32(INK) - colour)
        cover = np.maximum(cv2.GaussianBlur(is_seen.astype(np.float32), (0, 0), 0.8), ink)
        return to_bytes(np.dstack([colour, 255 * cover * cv2.resize(self._fade, self.shape[::-1])]))


def squareness(walls: Array) -> float:
    """Return the radians by which walls are turned from the axes, or 0 if they agree on no right angle."""
    soft = cv2.GaussianBlur(walls.astype(np.float32), (0, 0), 3)
    slopes = cv2.Sobel(soft, -1, 1, 0) - 1j * cv2.Sobel(soft, -1, 0, 1)
    slopes = slopes[np.abs(slopes) > 1e-3]
    votes = slopes**4 / np.abs(slopes) ** 2  # Directions a right angle apart are then the same.
    return float(np.angle(votes.sum()) / 4) if np.abs(votes.sum()) > np.abs(votes).sum() / 4 else 0.0


def _rank(heights: Array) -> Array:
    """Rank in millimetres: under the cut the highest point wins, and above it, after those, the lowest."""
    millimetres = ((heights - np.float32(CUT)) * 1000).clip(-(2**20), 2**20).astype(np.int32)
    return np.where(millimetres <= 0, 2**22 + millimetres, 2**21 - millimetres)


def _height(ranks: Array) -> Array:
    return CUT + np.where(ranks > 2**21, ranks - 2**22, 2**21 - ranks) / 1000
