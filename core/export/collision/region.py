"""The walkable land as shapes in plan, one for each band of the floor's height, and the fence round them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import shapely

from ...route.safe_region import OPTIONS, SafeRegion
from ...route.tour import Tour
from ...storage.world import World, join_name, sphere_name
from ...types import Array
from ..triangles import Mesh, grid_triangles

LEAST_WIDTH = 0.6  # m to each side. The safe region is a camera's, and a player needs room to pass.
USUAL_WIDTH = 2.0  # m, while a world is unfinished and has no safe region.
BAND = OPTIONS.band
SAME_STOREY = 3  # Bands. Shapes that are farther apart pass over each other.
BELOW, ABOVE = 12.0, 3.0  # m from the eye to the fence's foot and top. Land may fall away beside the path.
HEADROOM = 0.3  # m above the eye.
PANEL = 2.0  # m: the fence's longest piece.
SEAL = 0.01  # m by which shapes overlap, so that rounding leaves no slit between them.


@dataclass(frozen=True, eq=False)
class Region:
    """Where a player can go: the walkable land, and a lane along every link that is not walled."""

    safe: SafeRegion
    line: Array  # (M, 3): an eye line that takes every link
    floors: Array  # (M,): the ground's height under it
    used: Array  # (M - 1,): which of its steps lie in an exported part
    walled: tuple[int, ...] = ()  # The steps of the links that lead through a wall.

    @classmethod
    def of(cls, world: World, parts: Sequence[str]) -> "Region":
        """Give a join the middle half of its link, and the rest of a link to the nearer stop."""
        tour, owners, walled = Tour.of(world.graph), [], world.safe_region.walled
        for visit, number in enumerate(tour.links):
            steps = len(world.graph.links[number].line) - 1
            from_middle = (np.arange(steps) + 0.5) / steps - 0.5
            nearer = np.where(from_middle < 0, *map(sphere_name, tour.stops[visit : visit + 2]))
            in_join = (np.abs(from_middle) < 0.25) & (number in world.graph.joins)
            owners += np.where(in_join, join_name(number), nearer).tolist()
        return cls(
            world.safe_region.for_players,
            tour.line,
            tour.floors(world.camera_heights),
            np.isin(owners, parts),
            tuple(np.flatnonzero(np.isin(np.repeat(tour.links, np.diff(tour.arrivals)), walled)).tolist()),
        )

    @cached_property
    def eye_height(self) -> float:
        return float(np.max(self.line[:, 2] - self.floors))

    @cached_property
    def shapes(self) -> dict[int, Any]:
        """Return each band's shape."""
        pieces = defaultdict(list)
        for area in self.safe.areas:
            band = round(area.floor / BAND)
            outline = shapely.make_valid(shapely.Polygon(area.outline), method="structure")
            pieces[band].append(outline if self.used.all() else self._exported_share(band, outline))
        plan, bands = self.line[:, :2], np.rint(self.floors / BAND).astype(int).tolist()
        width = LEAST_WIDTH if self.safe.areas else USUAL_WIDTH
        steps = np.setdiff1d(np.flatnonzero(self.used), self.walled)
        for step in steps:
            pieces[bands[step]].append(
                shapely.LineString(plan[step : step + 2]).buffer(width, cap_style="flat")
            )
        # These keep the way open round a sharp corner.
        for point in np.union1d(steps, steps + 1) if len(self.used) else [0]:
            pieces[bands[point]].append(shapely.Point(plan[point]).buffer(width - SEAL, quad_segs=3))
        sealed = {band: shapely.buffer(pieces[band], SEAL, join_style="mitre") for band in sorted(pieces)}
        return {band: shapely.union_all(own) for band, own in sealed.items() if shapely.area(own).any()}

    def _exported_share(self, band: int, shape: Any) -> Any:
        """Return what of a shape is nearer to a used step of its storey than to any other."""
        middles = (self.line[1:, :2] + self.line[:-1, :2]) / 2
        near = np.abs(np.rint(self.floors[:-1] / BAND) - band) <= SAME_STOREY
        low, high = np.reshape(shape.bounds, (2, 2))
        near &= ((low - OPTIONS.farthest < middles) & (middles < high + OPTIONS.farthest)).all(axis=1)
        if self.used[near].all():
            return shape
        if not self.used[near].any():
            return shapely.Polygon()
        middles, first = np.unique(middles[near].round(3), axis=0, return_index=True)
        cells = shapely.voronoi_polygons(shapely.multipoints(middles), extend_to=shape, ordered=True)
        return shape & shapely.union_all(shapely.get_parts(cells)[self.used[near][first]])

    def _storey(self, band: int) -> Any:
        return shapely.union_all([each for k, each in self.shapes.items() if abs(k - band) <= SAME_STOREY])

    def room(self, band: int, plan: Array) -> tuple[Array, Array]:
        """Return the heights at (N, 2) positions between which a band disturbs no other storey."""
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

    def panels(self) -> Iterator[tuple[int, Array]]:
        """Yield each band with its fence's (N, 2, 2) ends, which have the region on their left."""
        for band, shape in self.shapes.items():
            rings = shapely.get_rings(
                shapely.get_parts(shapely.orient_polygons(self._storey(band).simplify(1e-6)))
            )
            lines = [shapely.get_coordinates(ring) for ring in shapely.segmentize(rings, PANEL)]
            ends = np.vstack([np.stack([line[:-1], line[1:]], axis=1) for line in lines])
            steps = ends[:, 1] - ends[:, 0]
            own, within = np.asarray(shapely.linestrings(ends)), shape.buffer(SEAL)
            shapely.prepare(within)
            cut = ~shapely.covers(within, own)  # To cut every panel would take quadratic time.
            own[cut] = shapely.intersection(own[cut], within)
            own, which = shapely.get_parts(own, return_index=True)
            solid = shapely.length(own) > 0
            ends = np.stack(
                [shapely.get_coordinates(shapely.get_point(own[solid], k)) for k in (0, -1)], axis=1
            )
            backward = np.einsum("ni,ni->n", ends[:, 1] - ends[:, 0], steps[which[solid]]) < 0
            yield band, np.where(backward[:, None, None], ends[:, ::-1], ends)

    def fences(self) -> tuple[Mesh, Mesh]:
        """Return walls that face inward: those of the whole world, and gates that close off some parts."""
        whole, fences, gates = replace(self, used=np.ones_like(self.used)), [], []
        for band, ends in self.panels():
            middles = ends.mean(axis=1)
            low, high = self.room(band, middles)
            heights = np.column_stack([low, high, low, high])[..., None]
            corners = np.concatenate([np.repeat(ends, 2, axis=1), heights], axis=-1).reshape(-1, 3)
            walls = Mesh(corners, grid_triangles(np.arange(len(corners)).reshape(-1, 4)))
            is_gate = np.zeros(len(middles), bool)
            if not self.used.all():
                is_gate = shapely.contains_xy(whole._storey(band).buffer(-5 * SEAL), middles)
            fences.append(walls.select(np.repeat((low < high) & ~is_gate, 2)))
            gates.append(walls.select(np.repeat((low < high) & is_gate, 2)))
        return Mesh.join(fences), Mesh.join(gates)
