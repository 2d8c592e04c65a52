"""The ground on and round the walkable land as one field of heights, in square tiles with top-down UVs."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import cv2
import numpy as np
import shapely
from scipy import ndimage

from ...geometry.lifting import TERRAIN
from ...geometry.projection import lengths
from ...geometry.tiles import corners_of, quad_sides, quads_of
from ...geometry.wrapped import remap
from ...types import Array, Layer, Sheet
from ..collision.region import BAND, Region
from ..mesh.shading import shaded
from ..mesh.skins import Skin
from ..mesh.textures import bled
from ..triangles import Mesh
from .atlases import Piece
from .options import OPTIONS
from .overhead import NOTHING, Overhead, Sight

Tile = tuple[int, int]  # Along X and along Y. The origin, and so a straight path, lies in the middle of one.


def _tiles_at(points: Array) -> Array:
    return np.floor(points[..., :2] / OPTIONS.tile + 0.5).astype(int)


def _grown(mask: Array, cells: int) -> Array:
    return cv2.dilate(mask.astype(np.uint8), np.ones((2 * cells + 1,) * 2, np.uint8)) > 0


class Zone:
    """The tiles that hold walkable land."""

    def __init__(self, region: Region, width: int) -> None:
        """`width` is that of the world's panoramas."""
        self.finest = min(width / (2 * np.pi * OPTIONS.underfoot), OPTIONS.finest)  # Texels in a metre.
        self._shapes = {band: shape.buffer(OPTIONS.verge) for band, shape in region.shapes.items()}
        whole = shapely.union_all(list(self._shapes.values()))
        shapely.prepare([whole, *self._shapes.values()])
        # A rim of unused tiles stands for all that lies beyond.
        self._first, last = _tiles_at(np.reshape(np.nan_to_num(whole.bounds), (2, 2))) + np.array([[-1], [1]])
        middles = OPTIONS.tile * np.mgrid[self._first[0] : last[0] + 1, self._first[1] : last[1] + 1]
        boxes = shapely.box(*middles - OPTIONS.tile / 2, *middles + OPTIONS.tile / 2)
        self._used = shapely.intersects(whole, boxes)

    def holds(self, points: Array) -> Array:
        x, y = np.moveaxis(_tiles_at(points) - self._first, -1, 0)
        return self._used.take(np.ravel_multi_index((x, y), self._used.shape, "clip"))

    def quads(self, sheet: Sheet) -> tuple[Array, Array]:
        """Return the quads from which terrain is made, and those of them that it replaces."""
        quads = quads_of(sheet.mask)
        if sheet.layer == Layer.FOREGROUND or sheet.name.startswith("near"):  # These stand on the land.
            return np.zeros_like(quads), np.zeros_like(quads)
        inside = self.holds(sheet.positions) & sheet.mask
        if sheet.layer == Layer.GROUND:
            # A ring ends in a steep skirt, to which the terrain must not be cut down.
            quads = _gentle(sheet, quads) if sheet.name.startswith(TERRAIN) else quads
            return quads & ~quads_of(~inside), quads & quads_of(inside)
        points, walked = sheet.positions[inside], np.zeros(inside.sum(), bool)
        for band, shape in self._shapes.items():
            near = np.abs(points[:, 2] - band * BAND) < OPTIONS.above_floor
            walked[near] |= shapely.contains_xy(shape, points[near, :2])
        inside[inside] = walked
        quads = _gentle(sheet, quads_of(inside))
        return quads, quads


def _gentle(sheet: Sheet, quads: Array) -> Array:
    normals, gentle = np.cross(*quad_sides(sheet, *np.nonzero(quads))), quads.copy()
    gentle[quads] = np.abs(normals[:, 2]) > OPTIONS.gentle * lengths(normals)
    return gentle


def _without(sheet: Sheet, replaced: Array) -> list[Sheet]:
    """Return what is left of it, which goes on a little under the terrain."""
    left = corners_of(quads_of(sheet.mask) & ~replaced)
    if not (replaced.any() and left.any()):
        return [sheet] * bool(left.any())
    cells = 1 if sheet.name.startswith(TERRAIN) else OPTIONS.skirt  # A ring's are large.
    mask, positions = sheet.mask & _grown(left, cells), sheet.positions.copy()
    sides = lengths(np.vstack(quad_sides(sheet, *np.nonzero(quads_of(mask) & replaced))))
    positions[..., 2] -= OPTIONS.dip * sides.sum() / max(len(sides), 1) * ~left
    return [replace(sheet, positions=positions, mask=mask)]


def _without_scraps(mask: Array) -> Array:
    """A ledge in a rock would stand out of it as a shelf."""
    patches = np.asarray(cv2.connectedComponents(mask.astype(np.uint8))[1], int)
    areas = np.bincount(patches.ravel()) * (OPTIONS.tile / OPTIONS.cells) ** 2
    return mask & (areas >= OPTIONS.least_patch)[patches]


def _without_cliffs(heights: Array) -> Array:
    """Cut down what is too steep for a picture from above. Infinite heights are unknown, and stay so."""
    rise = OPTIONS.steepest * OPTIONS.tile / OPTIONS.cells
    cone, is_known = -rise * np.hypot(*np.mgrid[-1:2, -1:2]), np.isfinite(heights)
    for _ in range(round(OPTIONS.cliff / rise)):
        heights = ndimage.grey_erosion(heights, structure=cone)
    return np.where(is_known, heights, np.inf)


def _smooth_owners(sight: Sight, is_sound: Array) -> Array:
    """Return the sheet of each cell across which its picture runs evenly, and `NOTHING` for the others."""
    owners, ring = np.where(is_sound, sight.owners, NOTHING).astype(np.int16), np.ones((3, 3), np.uint8)
    is_smooth = cv2.erode(owners, ring) == cv2.dilate(owners, ring)
    for texels, kernel in product(sight[1:3], (np.array([[1, -2, 1]]), np.array([[1], [-2], [1]]))):
        is_smooth &= np.abs(cv2.filter2D(texels, -1, kernel)) < OPTIONS.bend
    return np.where(quads_of(is_smooth), owners[:-1, :-1], NOTHING).astype(np.int16)


def _between(grid: Array, across: Array, down: Array) -> Array:
    """Interpolate at the crossings of some columns and rows. OpenCV would round them to a 32nd of a cell."""
    grid, across = grid[:, int(across.min()) : int(across.max()) + 2], across - int(across.min())
    for axis, places in enumerate((down[:, None], across)):
        before, after = (grid.take(places.astype(int).ravel() + step, axis) for step in (0, 1))
        grid = before + (after - before) * (places % 1)
    return grid


class Terrain:
    """A part's `skin` of heights, to be meshed along with the `rest` of its sheets. It may have none."""

    def __init__(self, zone: Zone, sheets: Sequence[Sheet]) -> None:
        quads = list(map(zone.quads, sheets))
        self.skin, self.rest, self._finest = None, list(sheets), zone.finest
        if not (sources := [(s, own) for s, (own, _) in zip(sheets, quads, strict=True) if own.any()]):
            return
        points = np.vstack([sheet.positions[corners_of(own)] for sheet, own in sources])
        tiles = _tiles_at(points[zone.holds(points)])
        self._first, self._overhead = tiles.min(axis=0), Overhead(sources)
        xs, ys = (
            OPTIONS.tile * (np.arange((last + 1 - first) * OPTIONS.cells + 1) / OPTIONS.cells + first - 0.5)
            for first, last in zip(self._first, tiles.max(axis=0), strict=True)
        )
        plan = np.stack(np.meshgrid(xs, ys), axis=-1)
        seen = self._overhead.sight(plan.reshape(-1, 2), self._overhead.over_the_floor(plan.reshape(-1, 2)))
        self._sight = sight = Sight(*(each.reshape(plan.shape[:2]) for each in seen))
        self._is_hit = is_hit = _without_scraps(sight.owners != NOTHING)
        in_zone = zone.holds((plan[:-1, :-1] + plan[1:, 1:]) / 2)
        if not (quads_of(is_hit) & in_zone).any():
            return
        self._corner = plan[0, 0].astype(np.float32)
        heights = _without_cliffs(np.where(is_hit, sight.heights, np.inf))
        beside = ndimage.minimum_filter(heights, 2 * OPTIONS.skirt + 1)
        heights = np.where(is_hit, heights, np.where(np.isfinite(beside), beside, 0)).astype(np.float32)
        self._above = ndimage.maximum_filter(heights, 3) + 2 * OPTIONS.proud
        covered = np.where(_grown(is_hit, 1), heights, np.float32(-1e6))
        self.rest = [
            left
            for sheet, (_, own) in zip(sheets, quads, strict=True)
            for left in _without(sheet, own & self._under(sheet, own, covered))
        ]
        skirt, mask = self._skirt(heights)
        positions = np.dstack([plan, np.where(is_hit, heights, skirt)])
        mask = corners_of(quads_of(mask) & in_zone)
        self._overhead.paint(colours := np.zeros((*is_hit.shape, 3), np.uint8), *sight[:3])
        self._colours = bled(colours, is_hit)
        self._cell_owners = _smooth_owners(sight, is_hit & (heights == sight.heights))
        self._is_doubtful = (self._cell_owners == NOTHING) & ~quads_of(~_grown(sight.owners != NOTHING, 1))
        sheet = Sheet(TERRAIN, Layer.GROUND, positions.astype(np.float32), self._colours, mask)
        self.skin = Skin(sheet, cut_out=False, largest=OPTIONS.cells, weight=OPTIONS.weight)

    def _cells(self, points: Array) -> Array:
        """Return the (2, ...) columns and rows of the heights at which points lie."""
        return np.moveaxis(points[..., :2] - self._corner, -1, 0) * (OPTIONS.cells / OPTIONS.tile)

    def _under(self, sheet: Sheet, quads: Array, heights: Array) -> Array:
        """Tell which of some quads lie on or under the heights. Those miss a sharp stone."""
        under = corners_of(quads)
        points = sheet.positions[under]
        under[under] = points[:, 2] < remap(heights, *self._cells(points)) + OPTIONS.proud
        return quads_of(under)

    def _skirt(self, heights: Array) -> tuple[Array, Array]:
        """Return heights and a mask. It goes on under the rest of the land, or dives under the next part."""
        points = np.vstack([np.empty((0, 3)), *(sheet.positions[sheet.mask] for sheet in self.rest)])
        cells = np.rint(self._cells(points)[::-1]).astype(int)
        inside = ((cells >= 0) & (cells < np.reshape(heights.shape, (2, 1)))).all(axis=0)
        cells, rises = cells[:, inside], points[inside, 2] - heights[*cells[:, inside]]
        near, least = np.abs(rises) < OPTIONS.above_floor, np.full(heights.shape, np.inf)
        np.minimum.at(least, tuple(cells[:, near]), rises[near])
        least = np.where(np.isfinite(least), least, ndimage.minimum_filter(least, 2 * OPTIONS.skirt + 1))
        goes_on, is_hit = np.isfinite(least), self._is_hit
        mask = np.where(goes_on, _grown(is_hit, OPTIONS.skirt), _grown(is_hit, 1))
        return heights + np.where(goes_on, np.minimum(least, 0), -OPTIONS.fall), mask

    def tiles(self, levels: Sequence[Mesh | None], lit: bool) -> dict[Tile, Piece]:
        """Cut the skin's meshes up, and paint each tile."""
        found: dict[Tile, list[Mesh | None]] = {}
        for level, mesh in enumerate(levels):
            if mesh and self.skin:
                whole = shaded(mesh, self.skin.sheet.positions, self._is_hit) if lit else mesh
                own = _tiles_at(mesh.positions[mesh.triangles].mean(axis=1))
                for x, y in np.unique(own, axis=0).tolist():
                    meshes = found.setdefault((x, y), [None] * len(levels))
                    meshes[level] = whole.select((own == (x, y)).all(axis=1))
        return {tile: self._painted(tile, meshes) for tile, meshes in found.items()}

    def _density(self, tile: Tile) -> float:
        """Return its texels in a metre: as many as its sheets have, but within the spread."""
        left, top = (tile - self._first) * OPTIONS.cells
        window = np.s_[top : top + OPTIONS.cells, left : left + OPTIONS.cells]
        own = self._sight.densities[window][self._is_hit[window]]
        wanted = np.percentile(own, OPTIONS.sharpest) if len(own) else 0
        return float(np.clip(wanted, self._finest / OPTIONS.spread, self._finest))

    def _picture(self, xs: Array, ys: Array) -> Array:
        """Paint a grid. Only between heights that do not show one smooth piece of a sheet are rays cast."""
        last = np.array(self._is_hit.shape[::-1]) - 1
        across, down = (
            np.clip((own - start) * (OPTIONS.cells / OPTIONS.tile), 0, end - 1e-3).astype(np.float32)
            for own, start, end in zip((xs, ys), self._corner, last, strict=True)
        )
        owners, is_doubtful = (
            grid.take(down.astype(int), 0).take(across.astype(int), 1)
            for grid in (self._cell_owners, self._is_doubtful)
        )
        columns, rows = (_between(grid, across, down) for grid in (self._sight.columns, self._sight.rows))
        row, column = cast = np.nonzero(is_doubtful)
        starts = remap(self._above, across[column], down[row])
        seen = self._overhead.sight(np.column_stack([xs[column], ys[row]]), starts)
        owners[cast], columns[cast], rows[cast] = seen[:3]
        picture = remap(self._colours, np.tile(across, (len(down), 1)), np.tile(down[:, None], len(across)))
        self._overhead.paint(picture, owners, columns, rows)
        return picture

    def _painted(self, tile: Tile, levels: Sequence[Mesh | None]) -> Piece:
        """Its picture is a map: +X is to the right and +Y up. The gutter shows its neighbours."""
        plan, density = np.vstack([mesh.positions[:, :2] for mesh in levels if mesh]), self._density(tile)
        corner = np.array([plan[:, 0].min(), plan[:, 1].max()]) + np.array([-1, 1]) * OPTIONS.gutter / density
        size = np.ceil(np.ptp(plan, axis=0) * density).astype(int) + 2 * OPTIONS.gutter
        across, down = ((np.arange(count) + 0.5) / density for count in size)
        xs, ys = corner[0] + across, corner[1] - down
        picture = self._picture(xs, ys)

        def mapped(mesh: Mesh) -> Mesh:
            return replace(mesh, uvs=(mesh.positions[:, :2] - corner) * (density, -density) / size)

        return Piece(TERRAIN, picture, [mesh and mapped(mesh) for mesh in levels])
