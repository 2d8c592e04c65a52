"""What a player stands on and bumps into: floors, stairs, walls and ceilings, as closed slabs.

It is fine where a player can go and coarse beyond. Inside the fence there is always a floor, and the path
itself is always clear.
"""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import shapely
from scipy import ndimage
from scipy.spatial import KDTree

from ...geometry.lifting import TERRAIN, facing
from ...geometry.projection import lengths
from ...geometry.tiles import quads_of
from ...types import Array, Sheet
from ..rectangles import corners_of_rectangles, rectangles_of
from ..triangles import Mesh
from .blocks import HALO, Blocks
from .region import BAND, Region
from .voxels import Voxels

FINE, COARSE, WET = 0.1, 0.4, 0.2  # m: the cubes' sides. The first is under a stair's rise.
REACH = 20.0  # m from a part's eye, or for terrain from the path. Past that and the fence is scenery.
MARGIN = 0.5  # m past the fence and above the eye at which coarse cubes start. Fine ones go twice as far.
LEAST_BUDGET = 30_000  # Triangles: those of three stops.
PER_PART, PER_SQUARE_METRE = 6000, 10  # For a longer world, and for wide walkable land.
WET_SHARE, FINE_SHARE = 0.05, 0.85  # Of the budget, and of what is left for the solid surface.
BY_PATH = 1.8  # m within which the surface is the last to be thinned.
MAX_SPLIT = 48  # Samples along a quad's side.
AT_ONCE = 100_000  # Rectangles, which bounds the memory.
STEEPEST = 0.3  # The upward share of the normal of what still counts as floor.
HIGHEST_FLOOR = 1.0  # m above the path's own. Nobody walks under something so low.
TUCK = 3  # Cubes
PATH_WEIGHT = 0.01  # Of the path's floor against a whole floor round about. Far from any, it decides.
STEP_UP = 0.35  # m that a player climbs without jumping.
BODY = 0.35  # m round the path that are kept clear.
SUNK = 0.005  # m. A ray that passes the unseen collider would skip a surface in the very same plane.


class Passage:
    """The room that a player's body takes along the path, from a step above the floor to the eye."""

    def __init__(self, region: Region) -> None:
        along = np.linspace(0, len(region.line) - 1, 2 * len(region.line) - 1)
        along = along[~(np.isin(np.floor(along), region.walled) | np.isin(np.ceil(along) - 1, region.walled))]
        x, y, eye, floor = (
            np.interp(along, np.arange(len(each)), each) for each in (*region.line.T, region.floors)
        )
        lowest = floor + STEP_UP + BODY
        heights = np.linspace(lowest, np.maximum(floor + max(region.eye_height, 0), eye) - BODY / 3, 7)
        self.spine = np.stack(np.broadcast_arrays(x, y, heights), axis=-1).reshape(-1, 3)
        self._tree = KDTree(self.spine)

    def holds(self, points: Array) -> Array:
        return np.isfinite(self._tree.query(points, distance_upper_bound=BODY)[0])


class Collider:
    """Parts are added one at a time. `folder` holds what is kept of them."""

    def __init__(self, region: Region, folder: Path, parts: int = 1) -> None:
        self._region, self.passage = region, Passage(region)
        self._fine, self._coarse, self._wet = (
            Blocks(folder / str(side), side) for side in (FINE, COARSE, WET)
        )
        self._floored = {band: shape.buffer(MARGIN) for band, shape in region.shapes.items()}
        self._plans = [shapely.union_all(list(self._floored.values())).buffer(more) for more in (0, MARGIN)]
        shapely.prepare([*self._floored.values(), *self._plans])
        self._eyes = KDTree(region.line)
        self._budget = max(LEAST_BUDGET, PER_PART * parts, PER_SQUARE_METRE * self._plans[0].area)
        for shape in self._floored.values():
            outline = shapely.get_coordinates(shapely.segmentize(shape, 1.0))
            self._fine.reserve(np.rint(outline / FINE).astype(int))
        self._fine.reserve(np.rint(region.line[1:][region.used, :2] / FINE).astype(int))

    def add(
        self, sheets: Sequence[Sheet], eye: Array, is_water: Callable[[Array], Array] | None = None
    ) -> None:
        """`is_water` says which of (N, 3) points on the land are."""
        voxels = Voxels.join([sampled(sheet, eye, self._quads(sheet, eye)) for sheet in sheets]).gathered(
            FINE
        )
        above = voxels.centres[:, 2] - self._region.line[self._eyes.query(voxels.centres, eps=0.1)[1], 2]
        inner, outer = (
            shapely.contains_xy(plan, voxels.centres[:, :2]) & (above < times * MARGIN)
            for times, plan in enumerate(self._plans, 1)
        )
        self._fine.add(voxels.select(outer))
        self._coarse.add(voxels.select(~inner))
        if is_water:
            level = voxels.select((voxels.normals[:, 2] > STEEPEST) & (voxels.centres[:, 2] < eye[2]))
            self._wet.add(level.select(is_water(level.centres)))

    def _quads(self, sheet: Sheet, eye: Array) -> Array:
        if sheet.name.startswith(TERRAIN):
            away = self._eyes.query(sheet.positions, eps=0.1, distance_upper_bound=REACH)[0]
        else:
            away = lengths(sheet.positions - eye.astype(np.float32))
        mask, is_far = sheet.mask.copy(), sheet.mask & (away >= REACH)
        mask[is_far] = shapely.contains_xy(self._plans[1], sheet.positions[is_far, :2])
        return quads_of(mask)

    def solid(self, spent: int = 0) -> Iterator[Mesh]:
        """Yield the solid surface. Other colliders have `spent` some of the budget's triangles."""
        left = max((1 - WET_SHARE) * self._budget - spent, self._budget / 2)
        yield from self._fine.meshes(int(FINE_SHARE * left), -SUNK, self._mended, self._is_by_path)
        yield from self._coarse.meshes(int((1 - FINE_SHARE) * left), -SUNK)

    def water(self) -> Iterator[Mesh]:
        """Yield the water, which lies just above the solid surface so that it is met first."""
        return self._wet.meshes(int(WET_SHARE * self._budget), WET / 4, matters=self._is_by_path)

    def _is_by_path(self, points: Array) -> Array:
        eyes = points + np.array([0, 0, self._region.eye_height])
        return np.isfinite(self._eyes.query(eyes, distance_upper_bound=BY_PATH)[0])

    def _mended(self, voxels: Voxels, low: Array, high: Array) -> Voxels:
        floors = voxels.select(voxels.normals[:, 2] > STEEPEST)
        plan = np.moveaxis(np.mgrid[low[0] : high[0], low[1] : high[1]], 0, -1) * FINE
        box = shapely.box(*low * FINE, *high * FINE)
        fills = [
            self._fill(floors, band, plan) for band, shape in self._floored.items() if shape.intersects(box)
        ]
        voxels = Voxels.join([voxels, *fills]).gathered(FINE)
        return voxels.select(~self.passage.holds(voxels.centres))

    def _fill(self, floors: Voxels, band: int, plan: Array) -> Voxels:
        """Carry the floor on to where a band has none. `plan` is (X, Y, 2)."""
        inside, level = shapely.contains_xy(self._floored[band], *np.moveaxis(plan, -1, 0)), band * BAND
        near = np.asarray(ndimage.maximum_filter(inside, 2 * HALO - 3), bool)
        lowest, found = np.full((2, *inside.shape), np.inf)
        lowest[near] = self._region.room(band, plan[near])[0]
        at = floors.cubes(FINE)[:, :2] - np.rint(plan[0, 0] / FINE).astype(int)
        heights = floors.centres[:, 2]
        own = (heights < level + HIGHEST_FLOOR) & (heights > lowest[tuple(at.T)])
        np.minimum.at(found, tuple(at[own].T), heights[own])
        # It goes on a little under a higher neighbour, or a slit would open between the two.
        wanted = np.asarray(ndimage.maximum_filter(inside & np.isinf(found), 2 * TUCK + 1), bool)
        low = found < level + STEP_UP
        total, weight = (
            ndimage.gaussian_filter(np.where(low, each, 0.0), HALO / 4, radius=HALO - 2)[wanted]
            for each in (found, 1)
        )
        eyes = np.column_stack([plan[wanted], np.full(len(total), level + self._region.eye_height)])
        usual = np.clip(self._region.floors[self._eyes.query(eyes)[1]], level - BAND, level + BAND)
        heights = (total + PATH_WEIGHT * usual) / (weight + PATH_WEIGHT)
        points = np.column_stack([plan[wanted], heights])[
            (heights > lowest[wanted]) & (heights < found[wanted] - FINE)
        ]
        return Voxels.of(np.full(len(points), FINE**2), points, np.tile((0, 0, 1), (len(points), 1)))


def sampled(sheet: Sheet, eye: Array, quads: Array) -> Voxels:
    """Gather a mask of a sheet's quads in fine cubes."""
    rectangles = rectangles_of(sheet, quads, FINE)
    tiles = np.array_split(rectangles, 1 + rectangles.shape[1] * sheet.fineness // AT_ONCE, axis=1)
    return Voxels.join([_samples(sheet, eye, tile).gathered(FINE) for tile in tiles])


def _samples(sheet: Sheet, eye: Array, rectangles: Array) -> Voxels:
    """Sample some rectangles, closer together than the cubes."""
    first, right, below, last = corners_of_rectangles(sheet, rectangles)
    down, across = below - first, right - first
    normals = np.cross(last - first, across - down) / 2
    normals *= facing(sheet, normals, eye - first)[:, None]
    areas = lengths(normals)
    tall, wide = (
        np.clip(np.ceil(2 * lengths(side) / FINE), 1, MAX_SPLIT).astype(int) for side in (down, across)
    )
    counts = tall * wide * (areas > 1e-12)
    quad = np.repeat(np.arange(len(counts)), counts)
    row, column = np.divmod(np.arange(len(quad)) - (np.cumsum(counts) - counts)[quad], wide[quad])
    v, u = (
        ((index + 0.5) / size[quad]).astype(np.float32)[:, None]
        for index, size in ((row, tall), (column, wide))
    )
    first, down, across, twist, normals = (
        each.repeat(counts, axis=0)
        for each in (first, down, across, last - below - across, normals / np.maximum(areas, 1e-12)[:, None])
    )
    return Voxels.of(areas[quad] / counts[quad], first + v * (down + u * twist) + u * across, normals)


def floors_under(mesh: Mesh, eyes: Array) -> Array:
    """Return the height at which a ray down from each of (N, 3) eyes first meets a mesh, or -inf."""
    corners = mesh.positions[mesh.triangles]
    low, high, heights = corners[..., :2].min(axis=1), corners[..., :2].max(axis=1), []
    for eye in eyes:
        near = corners[((low <= eye[:2]) & (high >= eye[:2])).all(axis=1)] - eye
        one, other = np.roll(near, -1, axis=1), np.roll(near, -2, axis=1)
        weights = one[..., 0] * other[..., 1] - one[..., 1] * other[..., 0]
        hit = (weights >= -1e-9).all(axis=1) & (weights.sum(axis=1) > 0)
        drops = np.sum(weights * near[..., 2], axis=1)[hit] / weights[hit].sum(axis=1)
        heights.append(eye[2] + drops[drops < 0].max(initial=-np.inf))
    return np.array(heights)
