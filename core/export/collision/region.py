"""The safe region as shapes in plan, one for each height of the path, and the fence round them."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from scipy import ndimage

from ...geometry.projection import unit_vectors
from ...route.planning import Route
from ...route.tour import Tour
from ...storage.world import World, part_names
from ...types import Array
from ..triangles import Mesh, grid_triangles

LEAST_WIDTH = 0.6  # m to each side. The safe region is a camera's, and a player needs room to pass.
USUAL_WIDTH = 2.0  # m, while a world is unfinished and has no safe region.
MOST_BEYOND = 3.0  # m past an end of the path. The safe region is measured only sideways.
NICHE = 5  # Points of the line. A bay that is shorter would only catch a player.
BAND = 0.3  # m of the path's height that share a shape.
SAME_STOREY = 3  # Bands. Shapes that are farther apart pass over each other.
BELOW, ABOVE = 12.0, 3.0  # m from the eye to the fence's foot and top. Land may fall away beside the path.
HEADROOM = 0.3  # m above the eye.
PANEL = 2.0  # m: the fence's longest piece.
SEAL = 0.01  # m by which shapes overlap, so that rounding leaves no slit between them.


class Region:
    """`floors` (M,) are the ground's heights under the eye line; `used` (M - 1,) its steps that count."""

    def __init__(self, route: Route, floors: Array, widths: Array, used: Array) -> None:
        self.line, self.floors, self.used = route.line, floors, used
        self.eye_height = float(np.max(self.line[:, 2] - floors))
        self._route, self._widths = route, widths

    @classmethod
    def of(cls, world: World, parts: Sequence[str]) -> "Region":
        """Of the stretches of the path that lie in these parts."""
        route, count = world.route, len(world.spec.stops)
        heights = [pose.height if pose else world.spec.eye_height for pose in world.poses or [None] * count]
        stops = np.arange(len(route.line)) / route.stride
        widths = np.array(world.safe_region)
        if len(widths) != len(stops):
            widths = np.full((len(stops), 2), USUAL_WIDTH)
        names, middles = part_names(count), stops[:-1] + 0.5 / route.stride
        joined = np.isin(names, world.planned_parts())[np.rint(2 * middles).astype(int)]
        owners = np.where(joined, np.rint(2 * middles), 2 * np.rint(middles)).astype(int)
        floors = route.line[:, 2] - np.interp(stops, np.arange(count), heights)
        return cls(route, floors, widths, np.isin(names, parts)[owners])

    @cached_property
    def shapes(self) -> dict[int, Any]:
        """By band."""
        walk, plan = Tour(self._route.line), self.line[:, :2]
        widths = np.maximum(ndimage.grey_opening(self._widths, (NICHE, 1)), LEAST_WIDTH)
        sides = [walk.positions(walk.walked, left)[:, :2] for left in (widths * (1, -1)).T]
        across, steps = np.stack([plan, *sides], axis=1), np.flatnonzero(self.used)
        pieces = [shapely.MultiPoint(across[step : step + 2].reshape(-1, 2)).convex_hull for step in steps]
        points, owners = np.union1d(steps, steps + 1), steps.tolist()
        # These keep the way open round a sharp corner.
        pieces += [shapely.Point(place).buffer(LEAST_WIDTH - SEAL, quad_segs=3) for place in plan[points]]
        owners += points.tolist()
        for end, turn in ((0, 180), (-1, 0)):
            if not len(self.used) or self.used[end]:
                bearings = np.radians(walk.yaws(walk.walked)[end] + turn + np.linspace(-90, 90, 13))
                arc = min(widths[end].min(), MOST_BEYOND) * unit_vectors(bearings, np.zeros(1))[:, :2]
                pieces.append(shapely.MultiPoint([*(plan[end] + arc), *across[end]]).convex_hull)
                owners.append(end)
        bands, sealed = (
            np.rint(self.floors[owners] / BAND).astype(int),
            shapely.buffer(pieces, SEAL, join_style="mitre"),
        )
        return {int(band): shapely.union_all(sealed[bands == band]) for band in np.unique(bands)}

    def _storey(self, band: int) -> Any:
        return shapely.union_all([each for k, each in self.shapes.items() if abs(k - band) <= SAME_STOREY])

    def room(self, band: int, plan: Array) -> tuple[Array, Array]:
        """At (N, 2) places, the heights between which a band's fence and floor disturb no other storey."""
        eye = band * BAND + self.eye_height
        low, high = np.full(len(plan), eye - BELOW), np.full(len(plan), eye + ABOVE)
        for other, shape in self.shapes.items():
            if abs(other - band) > SAME_STOREY:
                inside = shapely.contains_xy(shape, plan)
                if other < band:
                    low[inside] = np.maximum(low[inside], other * BAND + self.eye_height + HEADROOM)
                else:
                    high[inside] = np.minimum(high[inside], (other - 1) * BAND)
        return low, high

    def _panels(self) -> Iterator[tuple[int, Array]]:
        """Each band with (N, 2, 2) ends, which have the region on their left."""
        for band, shape in self.shapes.items():
            rings = shapely.get_rings(
                shapely.get_parts(shapely.orient_polygons(self._storey(band).simplify(1e-6)))
            )
            lines = [shapely.get_coordinates(ring) for ring in shapely.segmentize(rings, PANEL)]
            ends = np.vstack([np.stack([line[:-1], line[1:]], axis=1) for line in lines])
            steps = ends[:, 1] - ends[:, 0]
            own = shapely.intersection(shapely.linestrings(ends), shape.buffer(SEAL))
            own, which = shapely.get_parts(own, return_index=True)
            solid = shapely.length(own) > 0
            ends = np.stack(
                [shapely.get_coordinates(shapely.get_point(own[solid], k)) for k in (0, -1)], axis=1
            )
            backward = np.einsum("ni,ni->n", ends[:, 1] - ends[:, 0], steps[which[solid]]) < 0
            yield band, np.where(backward[:, None, None], ends[:, ::-1], ends)

    def fences(self) -> tuple[Mesh, Mesh]:
        """Walls that face inward: those of the whole world, and those that close off a stretch of it."""
        whole, fences, gates = Region(self._route, self.floors, self._widths, np.ones_like(self.used)), [], []
        for band, ends in self._panels():
            middles = ends.mean(axis=1)
            low, high = self.room(band, middles)
            heights = np.column_stack([low, high, low, high])[..., None]
            corners = np.concatenate([np.repeat(ends, 2, axis=1), heights], axis=-1).reshape(-1, 3)
            walls = Mesh(corners, grid_triangles(np.arange(len(corners)).reshape(-1, 4)))
            is_gate = shapely.contains_xy(whole._storey(band).buffer(-5 * SEAL), middles) & ~self.used.all()
            fences.append(walls.select(np.repeat((low < high) & ~is_gate, 2)))
            gates.append(walls.select(np.repeat((low < high) & is_gate, 2)))
        return Mesh.join(fences), Mesh.join(gates)
