"""The page's map: a plan of each storey, the links, and the fence. Places in plan are X and Z, with Y up."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import shapely

from ...geometry.projection import lengths
from ...route.graph import corners, resampled
from ...storage.objects.directed import directed_points
from ...storage.world import is_join, join_name, number_of, sphere_name
from ...types import Array, PointCloud
from ..collision.region import BAND, Region
from ..request import Export
from ..transform import moved
from .photographs import webp
from .plans import CUT, Plan, squareness
from .tour import Y_UP, rounded

STOREY = 2.0  # m. A floor that is so far above another,
OVER = 3.0  # and within so many metres of it in plan, belongs to another storey.
STEEP = 3.0  # The slope from an eye above which a thing is its roof.
SAMPLED = 61  # One point in so many is looked at for that.
QUALITY = 80


def storey_starts(floors: Array) -> list[float]:
    """Return the heights above which each upper storey starts, given (N, 3) places on the floor."""
    floors, starts, first = floors[np.argsort(floors[:, 2])], [], 0
    for index, floor in enumerate(floors):
        under = floor - floors[first:index]
        if ((under[:, 2] > STOREY) & (lengths(under[:, :2]) < OVER)).any():
            starts.append(float(floors[index - 1 : index + 1, 2].mean()))
            first = index
    return starts


class Map:
    """It is drawn from the exported parts as the user has left them, so it shows nothing that they lack."""

    def __init__(self, export: Export) -> None:
        self._export, world = export, export.world
        self._region = Region.of(world, export.parts)
        eyes, heights = world.stations[export.stops()], world.camera_heights[export.stops()]
        self._starts = storey_starts(eyes - heights[:, None] * (0, 0, 1))

    def files(self) -> Iterator[tuple[str, bytes]]:
        for index, (picture, _) in enumerate(self._drawn):
            yield f"plan-{index}.webp", picture

    def described(self) -> dict[str, Any]:
        """Return what `viewer/guide/map.js` and `viewer/fence.js` read."""
        shapes, panels = self._region.shapes, dict(self._region.panels())
        fence = [
            {
                "floor": round(band * BAND, 4),
                "rings": [
                    _in_plan(shapely.get_coordinates(ring))
                    for ring in shapely.get_rings(shapely.get_parts(shape.simplify(1e-3)))
                ],
                "panels": _in_plan(panels[band]),
            }
            for band, shape in shapes.items()
        ]
        storeys = [storey for _, storey in self._drawn]
        return {"starts": self._starts, "storeys": storeys, "links": self._links(), "fence": fence}

    def _links(self) -> list[Any]:
        """List the lines on the floor of those whose land is exported."""
        world, parts, lines = self._export.world, set(self._export.parts), []
        for number, link in enumerate(world.graph.links):
            needed = [join_name(number)] if number in world.graph.joins else map(sphere_name, link.stops)
            if parts.issuperset(needed):
                line = corners(link.line, 2)
                heights = resampled(world.camera_heights[list(link.stops), None], len(line))
                lines.append(rounded(moved(line - heights * (0, 0, 1), Y_UP)))
        return lines

    @cached_property
    def _drawn(self) -> list[tuple[bytes, dict[str, Any]]]:
        export, region = self._export, self._region
        floors = np.column_stack([region.line[:, :2], region.floors])
        plans = []
        for storey in range(len(self._starts) + 1):
            own = floors[np.searchsorted(self._starts, floors[:, 2]) == storey]
            shapes = [
                s for k, s in region.shapes.items() if np.searchsorted(self._starts, k * BAND) == storey
            ]
            plans.append(
                Plan(shapely.union_all(shapes or shapely.points(own)), own, CUT if storey else np.inf)
            )
        for part in export.parts:
            cloud = directed_points(export.world, part, export.staging)
            is_site = not is_join(part) and export.world.graph.place_of(number_of(part)).is_captured
            is_open = not is_site and not _is_roofed(cloud, export.world.eye_of(part))
            for plan in plans:
                plan.add(cloud, is_open)
        return list(map(_finished, plans))


def _is_roofed(cloud: PointCloud, eye: Array) -> bool:
    """Tell whether anything lies straight above an eye. A panorama has many points there, if any."""
    offsets = cloud.positions[::SAMPLED] - eye
    return bool((offsets[:, 2] > STEEP * lengths(offsets[:, :2])).any())


def _finished(plan: Plan) -> tuple[bytes, dict[str, Any]]:
    walls = plan.walls()
    size = rounded(np.array(plan.shape[::-1]) * plan.pixel)
    described = {"corner": _in_plan(plan.corner), "size": size, "turn": squareness(walls)}
    return webp(plan.picture(walls), quality=QUALITY, method=2), described


def _in_plan(places: Array) -> list[Any]:
    return np.round(places * (1, -1), 3).tolist()
