"""Where land is due from any position, so that a hole can be told from the sky without knowing the truth.

A direction that is land in a photograph can turn to sky only if some piece of the skyline crosses it on the
way from the station. So the skyline is lifted to the world's depth, and what it sweeps over is excused.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..geometry import wrapped
from ..geometry.projection import camera_rays, lengths, panorama_pixels, panorama_rays
from ..protocols import Renderer
from ..route.graph import Graph
from ..route.tour import Tour
from ..storage.images import read_mask
from ..storage.world import SKY_MASK, World, sphere_name
from ..types import Array, Camera, View
from .course import Course
from .coverage import path_fall
from .fidelity import mean_over
from .poses import panorama_camera

WIDTH = 512  # Pixels round the maps.
MARGIN = 1  # Pixels beside the sky in which nothing is due.
ALWAYS_LAND = -3.0  # Degrees above the horizon. Below it no photograph excuses a hole.


@dataclass(frozen=True)
class Outlook:
    """An outlook is the sky of one station, with the land that borders it."""

    station: Array
    sky: Array  # (WIDTH / 2, WIDTH) bool
    rim: Array  # (N, 3) metres from the station to the land that borders the sky

    @classmethod
    def of(cls, station: Array, photographed_sky: Array, view: View) -> "Outlook":
        """`view` is from the station. Sky that it shows covered, as by a neighbour's hill, is land."""
        share = wrapped.resize(photographed_sky.astype(np.float32), WIDTH)
        sky = (share > 0) & ~((share > 0.999) & view.mask)
        nearest = wrapped.least_nearby(np.where(view.mask, view.depth, np.float32(np.inf)), 2 * MARGIN)
        rim = sky & (nearest < np.finfo(np.float32).max)
        return cls(station, sky, panorama_rays(WIDTH)[rim] * nearest[rim][:, None])

    def land_from(self, position: Array) -> Array:
        sky = self.sky.copy()
        start, end = (
            vectors / np.maximum(lengths(vectors), 1e-6)[:, None]
            for vectors in (self.rim, self.rim - (position - self.station).astype(np.float32))
        )
        steps = int(lengths(end - start).max(initial=0) * WIDTH / (2 * np.pi)) + 2
        for share in np.linspace(0, 1, steps, dtype=np.float32):
            column, row = np.rint(panorama_pixels(start + share * (end - start), WIDTH)).astype(int)
            sky[row.clip(0, len(sky) - 1), column % WIDTH] = True
        return ~wrapped.dilate(sky, MARGIN) if sky.any() else ~sky


@dataclass(frozen=True)
class Skyline:
    """A skyline says in which directions land is due, from any position near the tour."""

    graph: Graph
    tour: Tour
    outlooks: Sequence[Outlook]  # One for each station.

    @classmethod
    def of(cls, world: World, renderer: Renderer) -> "Skyline":
        """The world must be loaded. A tunnel carries its sky on its wall, so there all is due."""
        outlooks = []
        for stop, station in enumerate(world.stations):
            sky = wrapped.turn(read_mask(world.file(sphere_name(stop), SKY_MASK)), world.yaw(stop))
            view = renderer.render(panorama_camera(station, WIDTH))
            outlooks.append(Outlook.of(station, sky & (world.layout != "tunnel"), view))
        return cls(world.graph, Course.through(world), outlooks)

    def due(self, camera: Camera) -> Array:
        """Mark the pixels below the skyline, which sinks where the path falls away."""
        position, rays = np.array(camera.position), camera_rays(camera)
        column, row = panorama_pixels(rays, WIDTH)
        row = row - np.arctan(path_fall(camera, self.tour, rays)) * WIDTH / (2 * np.pi)
        pixels = np.rint(row).astype(int).clip(0, WIDTH // 2 - 1), np.rint(column).astype(int) % WIDTH
        return self._land_from(position)[pixels] | (row + 0.5 > (90 - ALWAYS_LAND) * WIDTH / 360)

    def _land_from(self, position: Array) -> Array:
        """Go by the nearest station. Toward a join the land is opened, so there the lower skyline holds."""
        stop = int(lengths(self.graph.stations - position).argmin())
        own = self.outlooks[stop]
        land = own.land_from(position)
        for other in (self.outlooks[link.other(stop)] for link in self.graph.joins_at(stop).values()):
            away = panorama_rays(WIDTH)[..., :2] @ (other.station - own.station)[:2] < 0
            land &= away | other.land_from(position)
        return land

    def coverage(self, view: View, camera: Camera) -> float:
        """Return the share of pixels that show a point, or lie above the skyline."""
        return float((view.mask | ~self.due(camera)).mean())

    def holes(self, view: View, camera: Camera) -> tuple[float, Array]:
        """Return the share of a panorama's solid angle below the skyline that is empty, and those pixels."""
        due = self.due(camera)
        return mean_over(~view.mask, due), due & ~view.mask
