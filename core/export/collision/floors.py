"""The walkable land of a captured site: every floor that a photograph shows, and that a body can reach."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
import shapely
from scipy import ndimage
from scipy.cluster.hierarchy import DisjointSet

from ...geometry import wrapped
from ...geometry.projection import lengths
from ...geometry.tiles import quads_of
from ...route.clearance import nearest_known, without_holes
from ...route.graph import Link
from ...route.safe_region import OPTIONS, Area, SafeRegion, enclosed
from ...types import Array, Sheet
from .collider import FINE, STEP_UP, sampled
from .voxels import Voxels

LEVEL = 0.6  # The upward share of a floor's normal.
SHOWN = 1.15  # Times the photograph's depth. What lies farther was made up behind something.
CRACK = 2  # Cells from known floor within which it goes on.
SHOULDERS = 1.5  # m. Anything between a step and this stands in the way.
GIRTH = 2  # Cells round a body's middle, so a gap of half a metre is no way through.
FOOTING = 1.0  # m from a station within which its own floor is found.
DEPTH_WIDTH = 512


class Station(NamedTuple):
    """What one stop of a site holds."""

    eye: Array
    floor: float  # The height of the ground under it.
    depth: Array  # Its photograph's, in the world's axes.
    solid: Array  # (N, 3) points, one in each cube of its surfaces,
    floors: Array  # and in each of those that are floor in plain view.

    @classmethod
    def of(cls, eye: Array, height: float, depth: Array, land: Sequence[Sheet], reach: float) -> "Station":
        near = (sheet.mask & (lengths(sheet.positions - eye.astype(np.float32)) < reach) for sheet in land)
        pieces = [sampled(sheet, eye, quads_of(mask)) for sheet, mask in zip(land, near, strict=True)]
        voxels = Voxels.join(pieces).solid(FINE)
        depth, offsets = wrapped.resize(depth, DEPTH_WIDTH), voxels.centres - eye
        shown = lengths(offsets) < SHOWN * wrapped.sample(wrapped.greatest_nearby(depth, 1), offsets)
        is_floor = shown & (voxels.normals[:, 2] > LEVEL)
        return cls(eye, eye[2] - height, depth, voxels.centres.copy(), voxels.centres[is_floor])

    def sees(self, other: "Station") -> bool:
        way = (other.eye - self.eye)[None]
        return bool(wrapped.sample(self.depth, way)[0] > lengths(way)[0])


def _disc(radius: int) -> Array:
    return (np.hypot(*(np.indices((2 * radius + 1,) * 2) - radius)) < radius + 0.5).astype(np.uint8)


class _Tile:
    """The cells round one station. Each has the floor nearest to its own, so a storey keeps to itself."""

    def __init__(self, station: Station, others: Sequence[Station], reach: float) -> None:
        half = round(reach / FINE)
        self._low, self._shape = np.rint(station.eye[:2] / FINE).astype(int) - half, (2 * half + 1,) * 2
        cells, heights = self._within([other.floors for other in others])
        order = np.argsort(-np.abs(heights - station.floor))
        floors = np.full(self._shape, np.nan, np.float32)
        floors[*cells[:, order]] = heights[order]
        low = (
            heights < floors[*cells] + SHOULDERS
        )  # Of layers with no room between them, one walks on the top.
        np.fmax.at(floors, tuple(cells[:, low]), heights[low])
        self._floors, away = nearest_known(floors, known := np.isfinite(floors))
        self._is_open = (cv2.erode((away <= CRACK).astype(np.uint8), _disc(CRACK)) > 0) & known.any()
        self._floors = cv2.medianBlur(np.nan_to_num(self._floors), 3)
        self._is_open &= ndimage.morphological_gradient(self._floors, 3) < STEP_UP + FINE
        cells, heights = self._within([other.solid for other in others])
        above = heights - ndimage.maximum_filter(self._floors, 3)[*cells]
        self._is_open[*cells[:, (above > STEP_UP) & (above < SHOULDERS)]] = False
        self._rooms = cv2.connectedComponents(cv2.erode(self._is_open.view(np.uint8), _disc(GIRTH)))[1]

    def _within(self, points: list[Array]) -> tuple[Array, Array]:
        """Return the (2, N) cells and the heights of the points that lie in it."""
        joined = np.vstack(points)
        cells = np.rint(joined[:, :2] / FINE).astype(int) - self._low
        inside = ((cells >= 0) & (cells < self._shape[0])).all(axis=1)
        return cells[inside].T, joined[inside, 2]

    def room_of(self, station: Station) -> int:
        """Return the number of the stretch of floor on which it stands, or 0."""
        middle, reach = np.rint(station.eye[:2] / FINE).astype(int) - self._low, round(FOOTING / FINE)
        window = tuple(slice(max(each - reach, 0), max(each + reach + 1, 0)) for each in middle)
        rooms = self._rooms[window] * (np.abs(self._floors[window] - station.floor) < 2 * STEP_UP)
        cells = np.argwhere(rooms)
        away = lengths(cells + [each.start for each in window] - middle)
        return int(rooms[*cells[away.argmin()]]) if len(cells) else 0

    def cells_of(self, room: int) -> Array:
        """Return (N, 3) rows of a band, x and y. They reach into the walls, where the collider takes over."""
        floors, away = nearest_known(self._floors, self._rooms == room)
        inside = away < GIRTH + 1.5
        holes = np.asarray(cv2.connectedComponents((~inside).view(np.uint8))[1], int)
        inside |= np.bincount(holes.ravel())[holes] * FINE**2 < OPTIONS.boulder
        bands = np.rint(floors[inside] / OPTIONS.band).astype(int)
        return np.column_stack([bands, np.argwhere(inside) + self._low])


def _areas(runs: Mapping[int, list[Any]], height: float) -> Iterator[Area]:
    for band, shapes in sorted(runs.items()):
        floor, eye, dip = band * OPTIONS.band, band * OPTIONS.band + height, OPTIONS.rises[0]
        cells = shapely.union_all(shapes).simplify(0.75).buffer(0.75, join_style="mitre", mitre_limit=1.5)
        for outline in without_holes(cells):
            yield from enclosed(floor, eye, FINE * outline, (eye - dip, eye + dip))


def _shape(cells: Array) -> Any:
    """Unite (N, 2) cells, which come row by row."""
    starts = np.flatnonzero(np.append(True, (np.diff(cells, axis=0) != (0, 1)).any(axis=1)))
    ends = np.append(starts[1:], len(cells)) - 1
    return shapely.union_all(shapely.box(*(cells[starts] - 0.5).T, *(cells[ends] + 0.5).T))


def walkable_floors(stations: Mapping[int, Station], links: Mapping[int, Link], reach: float) -> SafeRegion:
    """Measure one site, out to `reach` metres from its stations. Both mappings go by their numbers."""
    shapes, joined = defaultdict(list), DisjointSet(stations)
    for stop, station in stations.items():
        near = {k: each for k, each in stations.items() if lengths(each.eye - station.eye) < 2 * reach}
        tile = _Tile(station, list(near.values()), reach)
        if room := tile.room_of(station):
            cells = tile.cells_of(room)
            for band in np.unique(cells[:, 0]).tolist():
                shapes[band].append(_shape(cells[cells[:, 0] == band, 1:]))
            for other in (k for k, each in near.items() if tile.room_of(each) == room):
                joined.merge(stop, other)

    def is_hidden(link: Link) -> bool:
        start, end = (stations[stop] for stop in link.stops)
        return not start.sees(end) and not end.sees(start)

    # A link leads through a wall only as the last way to a stop, as through a door that was shut.
    by_ease = sorted(links, key=lambda number: (is_hidden(links[number]), links[number].length))
    walled = [k for k in by_ease if not joined.merge(*links[k].stops) and is_hidden(links[k])]
    height = float(np.median([each.eye[2] - each.floor for each in stations.values()]))
    return SafeRegion((), tuple(_areas(shapes, height)), tuple(sorted(walled)))
