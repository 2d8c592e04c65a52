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
PIT = 0.05  # m. A lone pixel that is so deep only shows between the points of what lies over it.
AGREED = 2.0  # Times as many walls as on average must run one way for the map to be turned to them.
WIDEST_BALL = 127  # Pixels of radius, which a byte holds.
INK = (38, 42, 52)
PAPER = 0.15  # The share of white in the colours, which lets the ink and the marks stand out.
_LOTS = np.sqrt(np.random.default_rng(0).random(4093, np.float32))
_NONE = -1
_MOST = 2**18  # mm from the cut. A point's number then has 53 bits, which SciPy's filters keep exactly.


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
        outside = ~shapely.contains_xy(walkable.buffer(MARGIN / 2), cells[..., 0], cells[..., 1])
        beyond = np.asarray(ndimage.distance_transform_edt(outside)) * COARSE * self.pixel
        self._fade = np.clip(1 - beyond / (MARGIN / 2), 0, 1).astype(np.float32)
        self._depth, self.shape = depth, (int(rows) * COARSE, int(columns) * COARSE)
        # Each pixel's best point: its rank, its radius and its colour in one number.
        self._best = np.full(self.shape, _NONE, np.int64)
        self._filled = np.zeros((SLICES, *self.shape), bool)

    def add(self, cloud: PointCloud, is_open: bool) -> None:
        """Open land has no walls. Where it has nothing under the cut it rises, and its lowest point shows."""
        # Near a station there are hundreds of points in a pixel, and a few will do.
        cloud = cloud.select(cloud.radii > np.resize(_LOTS * np.float32(self.pixel / 4), len(cloud)))
        x, y, z = cloud.positions.T
        across = (x - np.float32(self.corner[0]), np.float32(self.corner[1]) - y)
        columns, rows = (np.floor(each / np.float32(self.pixel)).astype(np.int32) for each in across)
        near = (columns >= 0) & (columns < self.shape[1]) & (rows >= 0) & (rows < self.shape[0])
        heights = z - self._floors[rows * near // COARSE, columns * near // COARSE]
        pixels = rows * self.shape[1] + columns

        above = np.flatnonzero(near & (heights > CUT) & (heights < CUT + SLICE * SLICES) & (not is_open))
        for side in (-1, 1):
            slices = (heights[above] + side * np.minimum(cloud.radii[above], SLICE / 2) - CUT) / SLICE
            self._filled.reshape(SLICES, -1)[slices.astype(int).clip(0, SLICES - 1), pixels[above]] = True

        fields = np.empty((len(cloud), 8), np.uint8)
        fields[:, :3] = cloud.colours
        fields[:, 3] = np.minimum(cloud.radii * np.float32(2 / self.pixel), 2 * WIDEST_BALL)
        fields.view("<i4")[:, 1] = _rank(heights)
        shown = near & (heights > -self._depth) & ((heights <= CUT) | is_open)
        np.maximum.at(self._best.ravel(), pixels[shown], fields.view("<i8")[shown, 0])

    def walls(self) -> Array:
        """Return the mask of what stands upright through the cut."""
        side = 2 * round(WALL / 2 / self.pixel) + 1
        wide = (cv2.dilate(each.view(np.uint8), np.ones((side, side), np.uint8)) for each in self._filled)
        upright = (np.sum(list(wide), axis=0, dtype=np.uint8) > SLICES / 2).view(np.uint8)
        _, groups, sizes, _ = cv2.connectedComponentsWithStats(upright)
        return (upright > 0) & (sizes[:, cv2.CC_STAT_AREA] * self.pixel**2 >= LEAST_WALL)[groups]

    def picture(self, walls: Array) -> Array:
        """Return it as RGBA."""
        best, is_seen = self._covered()
        heights = np.where(is_seen, _height(best >> 32), 0).astype(np.float32)
        below = cv2.GaussianBlur(heights, (0, 0), max(RELIEF / self.pixel, 1)) - heights
        light = 1 - SHADE * np.clip(below / RELIEF, 0, 1)
        colour = (_bytes(best)[..., :3] * np.float32(1 - PAPER) + np.float32(255 * PAPER)) * light[..., None]
        ink = cv2.GaussianBlur(walls.astype(np.float32), (0, 0), 0.6)
        colour += ink[..., None] * (np.array(INK, np.float32) - colour)
        cover = np.maximum(cv2.GaussianBlur(is_seen.astype(np.float32), (0, 0), 0.8), ink)
        return to_bytes(np.dstack([colour, 255 * cover * cv2.resize(self._fade, self.shape[::-1])]))

    def _covered(self) -> tuple[Array, Array]:
        """Return each pixel's point, and whether it has one. A ball covers the gaps that it reaches."""
        is_empty = self._best == _NONE
        away, nearest = cv2.distanceTransformWithLabels(
            is_empty.view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
        )
        best = np.append(_NONE, self._best[~is_empty])[nearest]
        is_seen = (best != _NONE) & (away <= _bytes(best)[..., 3] / 2 + 1.5)
        ranks = np.where(is_seen, best >> 32, 0).astype(np.float32)
        is_pit = is_seen & (cv2.morphologyEx(ranks, cv2.MORPH_CLOSE, np.ones((3, 3))) > ranks + 1000 * PIT)
        best[is_pit] = ndimage.maximum_filter(best, 3)[is_pit]
        return best, is_seen


def squareness(walls: Array) -> float:
    """Return the radians by which most walls are turned from the axes, or 0 if they do not agree."""
    soft = cv2.GaussianBlur(walls.astype(np.float32), (0, 0), 3)
    slopes = cv2.Sobel(soft, -1, 1, 0) - 1j * cv2.Sobel(soft, -1, 0, 1)
    slopes = slopes[np.abs(slopes) > 1e-3]
    degrees = np.rint(np.degrees(np.angle(slopes))).astype(int) % 90
    votes = np.bincount(degrees, np.abs(slopes) ** 2, 90).astype(float)
    votes = np.asarray(ndimage.gaussian_filter1d(votes, 2, mode="wrap"))
    return float(np.radians((votes.argmax() + 45) % 90 - 45)) if votes.max() > AGREED * votes.mean() else 0.0


def _bytes(numbers: Array) -> Array:
    return numbers.astype("<i8", copy=False)[..., None].view(np.uint8)


def _rank(heights: Array) -> Array:
    """Rank in millimetres: under the cut the highest point wins, and above it, after those, the lowest."""
    millimetres = ((heights - np.float32(CUT)) * 1000).clip(-_MOST, _MOST).astype(np.int32)
    return np.where(millimetres <= 0, 4 * _MOST + millimetres, 2 * _MOST - millimetres)


def _height(ranks: Array) -> Array:
    return CUT + np.where(ranks > 2 * _MOST, ranks - 4 * _MOST, 2 * _MOST - ranks) / 1000
