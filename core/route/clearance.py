"""Measure the safe region on a plan of cells: where a camera is clear of the land, and sees little amiss."""

from collections.abc import Iterable, Iterator
from typing import Any

import cv2
import numpy as np
import shapely
from scipy import ndimage
from scipy.spatial import KDTree

from ..geometry.parallel import in_parallel
from ..spec import DEFAULT_RADIUS
from ..types import Array, Layer, PointCloud
from .graph import Graph
from .safe_region import OPTIONS, Area, SafeRegion, enclosed
from .sight import Sight


def nearest_known(values: Array, known: Array) -> tuple[Array, Array]:
    """Fill a grid from its `known` cells, and return each cell's distance from those too."""
    away, nearest = ndimage.distance_transform_edt(~known, return_indices=True)  # pyright: ignore
    return values[tuple(nearest)], away


def without_holes(shape: Any) -> Iterator[Array]:
    """Yield outlines that make up a shape, by cutting it through its holes."""
    for polygon in shapely.get_parts(shapely.get_parts(shape)):
        if polygon.area and polygon.interiors:
            holes = sorted(shapely.Polygon(ring).point_on_surface().x for ring in polygon.interiors)
            west, south, east, north = polygon.bounds
            for side in (west, east):
                yield from without_holes(polygon & shapely.box(side, south, holes[len(holes) // 2], north))
        elif polygon.area:
            yield shapely.get_coordinates(polygon)[:-1]


def _without_bays(cells: Array) -> Array:
    """A narrow bay would only catch a player."""
    return np.asarray(ndimage.binary_opening(cells, np.ones((3, 3))), bool)


class _Plan:
    """The cells round one eye line. A camera keeps its height above the floor of its cell."""

    def __init__(
        self, line: Array, heights: Array, everywhere: KDTree, solid: PointCloud, reach: float
    ) -> None:
        """`heights` are the line's above the ground, and `everywhere` holds the points of all eye lines."""
        step = OPTIONS.step
        self._low = np.floor((line[:, :2].min(axis=0) - reach) / step).astype(int)
        shape = np.ceil((line[:, :2].max(axis=0) + reach) / step).astype(int) - self._low + 1
        self._plan = (np.moveaxis(np.indices(tuple(shape)), 0, -1) + self._low + 0.5) * step
        aside, nearest = map(np.asarray, KDTree(line[:, :2]).query(self._plan))
        self._aside, self._nearest = aside, line[nearest]
        self._lane, self._heights = aside < OPTIONS.lane, heights[nearest]
        self._strip = aside < OPTIONS.strip
        cells = np.floor(solid.positions[:, :2] / step).astype(int) - self._low
        within = ((cells >= 0) & (cells < shape)).all(axis=1)
        cells, solid = tuple(cells[within].T), solid.select(within)

        level = line[nearest, 2] - self._heights
        floors, has_land = self._floors(level, cells, solid)
        self._eyes = np.where(self._lane, level, floors) + self._heights
        above, self._room = (
            solid.positions[:, 2] - self._eyes[cells],
            np.full(aside.shape, np.inf, np.float32),
        )
        np.minimum.at(self._room, cells, np.where(above > -OPTIONS.clearance, above, np.inf))
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(OPTIONS.clearance / step) + 1,) * 2)
        self._room = cv2.erode(self._room, disc) - OPTIONS.headroom

        cameras = np.dstack([self._plan, self._eyes])
        self._past = (
            KDTree(line).query(cameras)[0] - everywhere.query(cameras)[0]
        )  # Into another link's land.
        is_steep = ndimage.morphological_gradient(floors, 3) > OPTIONS.steepest * 2 * step
        slopes = np.asarray(cv2.connectedComponents(is_steep.astype(np.uint8))[1], int)
        is_steep &= np.bincount(slopes.ravel())[slopes] * step**2 > OPTIONS.boulder
        self._land = self._reached(has_land & ~is_steep & (aside < reach) & (self._past < OPTIONS.detour))

    @staticmethod
    def _floors(level: Array, cells: tuple[Array, ...], solid: PointCloud) -> tuple[Array, Array]:
        """Take the land that is nearest to the `level` of the path, so that a storey keeps to its own."""
        heights, least = solid.positions[:, 2], np.full(level.shape, np.inf)
        costs = np.abs(heights - level[cells]) + OPTIONS.clearance * (solid.layers != Layer.GROUND)
        costs[solid.layers == Layer.FOREGROUND] = np.inf
        np.minimum.at(least, cells, costs)
        floors, best = level.astype(np.float32), costs == least[cells]
        floors[cells[0][best], cells[1][best]] = heights[best]
        floors, away = nearest_known(floors, known := np.isfinite(least))
        return cv2.medianBlur(floors, 5), (away * OPTIONS.step < OPTIONS.foothold) & known.any()

    def _reached(self, cells: Array) -> Array:
        labels = cv2.connectedComponents((cells | self._lane).astype(np.uint8), connectivity=4)[1]
        return np.isin(labels, labels[self._lane])

    def _sound(self, cells: Array, sight: Sight, rise: float) -> Array:
        """Keep as many `cells` as leave the mean of what cameras see enlarged small enough."""
        stride = OPTIONS.probes[rise > 0]
        probed = (np.floor(self._plan / OPTIONS.step).astype(int) % stride == 0).all(axis=2) & cells
        if not probed.any():
            return cells & False
        faults = np.zeros((*cells.shape, 2), np.float32)
        faults[probed] = np.transpose(
            sight.faults(np.dstack([self._plan, self._eyes + rise])[probed], OPTIONS.rays)
        )
        enlarged, missing = np.moveaxis(
            cv2.blur(nearest_known(faults, probed)[0], (stride + 1, stride + 1)), 2, 0
        )
        cells = cells & (missing < OPTIONS.missing) & (enlarged < OPTIONS.most_enlarged)
        shares = np.sort(enlarged[cells & (self._past < OPTIONS.step)])
        allowed = shares[np.cumsum(shares) < OPTIONS.enlarged * np.arange(1, len(shares) + 1)]
        return cells & (enlarged <= allowed.max(initial=0))

    def _clear(self, cells: Array, sight: Sight, rise: float) -> Array:
        cells = cells & (self._room > max(rise, OPTIONS.rises[0]))
        return _without_bays(self._sound(cells, sight, rise) | cells & self._strip & (rise == 0))

    def _shape(self, cells: Array) -> Any:
        """Return the polygons through the middles of the outermost cells."""
        rings, _ = cv2.findContours(cells.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        shape = shapely.Polygon()
        for ring in (ring[:, 0, ::-1] for ring in rings if len(ring) > 2):
            polygon = shapely.Polygon((ring + self._low + 0.5) * OPTIONS.step)
            shape ^= shapely.make_valid(polygon, method="structure", keep_collapsed=False)
        return shape.simplify(OPTIONS.step / 2)

    def _banded(self, cells: Array, tiers: Iterable[tuple[Any, float]]) -> Iterator[Area]:
        """Cut shapes, each with the height to which a camera can rise in it, by the bands of the floor."""
        bands, tiers = np.rint((self._eyes - self._heights) / OPTIONS.band), list(tiers)
        for band in np.unique(bands[cells]):
            level = (bands == band) & cells
            shape, eye = self._shape(ndimage.maximum_filter(level, 3)), float(self._eyes[level].mean())
            floor = eye - self._heights[level].mean()
            for tier, rise in tiers:
                for outline in without_holes(tier & shape):
                    yield from enclosed(floor, eye, outline, (eye - OPTIONS.rises[0], eye + rise))

    def region(self, sight: Sight, dead_ends: Array, radius: float) -> SafeRegion:
        """Players may go `radius` metres past the (E, 3) `dead_ends`, or as far as their views are sound."""
        own, lowest = self._past < 3 * OPTIONS.step, self._reached(self._clear(self._land, sight, 0))
        cells, shapes = lowest, [self._shape(lowest & own)]
        for rise in OPTIONS.rises[1:]:
            cells = self._clear(cells, sight, rise)
            shapes.append(self._shape(cells & own) & shapes[-1])
        tiers = zip([*map(shapely.difference, shapes, shapes[1:]), shapes[-1]], OPTIONS.rises, strict=True)
        is_past = (self._nearest[..., None, :] == dead_ends).all(axis=-1).any(axis=-1) & (
            self._aside > radius + 2 * OPTIONS.step
        )
        clear = _without_bays(self._land & (self._room > OPTIONS.rises[0]) & ~is_past)
        walkable = self._reached(clear | lowest) & own
        level = [(self._shape(walkable), OPTIONS.rises[0])]
        return SafeRegion(tuple(self._banded(lowest & own, tiers)), tuple(self._banded(walkable, level)))


def reach_for(radius: float) -> float:
    """Return the metres from the links out to which the region is measured."""
    return max(OPTIONS.farthest, radius + 2 * OPTIONS.step)


def measure_safe_region(
    graph: Graph, heights: Array, sight: Sight, radius: float = DEFAULT_RADIUS
) -> SafeRegion:
    """Land is made for walking out to `radius` metres. `heights` are those of each stop's camera.

    The walkable land along a captured site's own links is left out. That is whatever its photographs show.
    """
    lines = [
        (link.line, np.linspace(heights[link.start], heights[link.end], len(link.line)))
        for link in graph.links
    ]
    lines = lines or [(graph.stations[:1], heights[:1])]
    everywhere = KDTree(np.vstack([line for line, _ in lines]))
    ends = [link.line_from(k)[0] for link in graph.links for k in link.stops if len(graph.links_at(k)) == 1]
    ends, reach = np.reshape(ends if graph.links else graph.stations, (-1, 3)), reach_for(radius)

    def region(line: Array, own_heights: Array) -> SafeRegion:
        near = sight.from_within(line[:, :2].min(axis=0) - reach, line[:, :2].max(axis=0) + reach)
        return _Plan(line, own_heights, everywhere, near.solid, reach).region(near, ends, radius)

    regions = in_parallel(lambda pair: region(*pair), lines)
    return SafeRegion(
        tuple(area for each in regions for area in each.areas),
        tuple(area for k in (graph.joins if graph.links else [0]) for area in regions[k].walkable),
    )
