"""Read what the projection needs of a world's captured stops. Blender does so too: NumPy only."""

import json
from collections.abc import Callable, Collection, Iterable
from functools import cache, cached_property, lru_cache
from pathlib import Path

import numpy as np

from ..geometry.colour import graded, srgb_curve, to_linear
from ..geometry.projection import in_axes, lengths, nearest_distance, panorama_rays, pixel_indices, rotation
from ..route.graph import Place
from ..storage.atomic import sha256_of
from ..storage.older.reading import OlderWorld
from ..storage.sky_plan import BACKDROP, skies_of
from ..storage.world import EXPOSURE, PANORAMA, PASSING, REMOVED, SKY_MASK, World, sphere_name
from ..types import Array, PointCloud
from .guides import bounds_of, guide_of, picked, showing, shrunk
from .options import OPTIONS

DEPTH, TONE = "depth.exr", "exposure.exr"
FILES = PANORAMA, DEPTH, SKY_MASK, REMOVED, PASSING, TONE
Reader = Callable[[Path], Array]  # Gives (H, W, C) floats as the file has them, with 1 for white.


class Photographs:
    """The photographs that are projected. Each goes by its index in `stops`."""

    def __init__(
        self,
        world: World,
        read: Reader,
        parts: Collection[str] | None = None,
        spared: Iterable[PointCloud] = (),
        with_sky: bool = True,
    ) -> None:
        """Take those of some `parts`, or of all. None shows the `spared` points, or what lies behind them."""
        self.world, self._read, self._given, self._with_sky = world, read, spared, with_sky
        # A world of an earlier release looks as it did.
        self._sites = [] if isinstance(world, OlderWorld) else world.graph.captured
        captured = (stop for site in self._sites for stop in site.stops)
        shown = set(world.finished_parts() if parts is None else parts)
        self._made = [stop for stop in captured if sphere_name(stop) in shown and stop < len(world.headings)]
        self.is_edited, self._gain = cache(self._is_edited), cache(self._measure_gain)
        self._has_own_sky, self.bounds = cache(self._shows_own_sky), lru_cache(1)(self._bounds)
        self.stops = list(filter(self._is_whole, self._made))
        self.stations = world.stations[self.stops].astype(np.float32)
        self.yaws = [float(world.yaw(stop)) for stop in self.stops]
        # They fade out toward a join as they do toward another station.
        self.limits = np.array([link.middle for link in world.graph.joins.values()], np.float32).reshape(
            -1, 3
        )

    def __len__(self) -> int:
        return len(self.stops)

    def _file(self, stop: int, name: str) -> Path:
        return self.world.file(sphere_name(stop), name)

    def file(self, index: int, name: str = PANORAMA) -> Path:
        return self._file(self.stops[index], name)

    def _is_edited(self, stop: int, name: str = PANORAMA) -> bool:
        """In doubt, a file is the user's."""
        try:
            made = json.loads(self._file(stop, "steps.json").read_bytes())["made"][name]
            return not sha256_of(self._file(stop, name)).startswith(tuple(made))
        except (FileNotFoundError, KeyError, TypeError, ValueError):
            return True

    def _is_whole(self, stop: int) -> bool:
        """An edit that was made at a lower quality has less detail than the surface."""
        files = (self._file(stop, name) for name in FILES)
        is_coarse = self._file(stop, "unedited.png").is_file() and self.is_edited(stop)
        return all(path.is_file() for path in files) and not is_coarse

    def nearest(self, eye: Array) -> list[tuple[int, float]]:
        """List those that show from a position, with their strengths. One fades out before it leaves."""
        away = lengths(self.stations - eye)
        order = np.argsort(away, kind="stable")
        limit = min(OPTIONS.reach, *away[order[OPTIONS.slots :][:1]], *lengths(self.limits - eye), np.inf)
        ramps = np.clip((1 - away[order[: OPTIONS.slots]] / max(limit, 1e-6)) / OPTIONS.fading, 0, 1)
        return [(int(k), float(t * t * (3 - 2 * t))) for k, t in zip(order, ramps, strict=False) if t]

    def in_axes(self, index: int, positions: Array) -> Array:
        """Take positions in the world to vectors in a photograph's axes."""
        return in_axes(positions, self.stations[index], rotation(self.yaws[index]))

    def tone(self, index: int) -> Array:
        """Return the small panorama of gains with which the stops of a site agree."""
        tone = self._read(self.file(index, TONE))[..., :3]
        return tone if self.world.spec.match_colour else np.ones_like(tone)

    def site_gain(self, index: int) -> Array:
        return self._gain(self.world.graph.place_of(self.stops[index]))

    def _measure_gain(self, site: Place) -> Array:
        """Measure what has matched a site to the other places, by its points against one photograph."""
        try:
            giver = json.loads(self.world.file(EXPOSURE).read_bytes())["stop"]
        except (FileNotFoundError, KeyError, TypeError, ValueError):
            giver = None
        if not self.world.spec.match_colour or giver == self.world.stop_ids[site.stops[0]]:
            return np.ones(3, np.float32)
        index = next(k for k, stop in enumerate(self.stops) if stop in site.stops)
        parts = map(sphere_name, [stop for stop in self._made if stop in site.stops][: OPTIONS.slots])
        cloud = PointCloud.join([self.world.coarse_points(part, OPTIONS.samples) for part in parts])
        vectors = self.in_axes(index, cloud.positions)
        farthest, picture, tone = (
            picked(plane, 2 * len(plane))[np.divmod(pixel_indices(vectors, 2 * len(plane)), 2 * len(plane))]
            for plane in (self.bounds(index)[1], self._read(self.file(index)), self.tone(index))
        )
        light = np.stack([to_linear(cloud.colours), graded(srgb_curve(picture[:, :3]), tone, np.ones(3))])
        darkest, lightest = OPTIONS.middle_tones
        fair = (lengths(vectors) < OPTIONS.behind * farthest) & ((light > darkest) & (light < lightest)).all(
            (0, 2)
        )
        baked, own = light[:, fair] / (1 - light[:, fair])
        return (np.median(baked / own, axis=0) if fair.any() else np.ones(3)).astype(np.float32)

    def _bounds(self, index: int) -> tuple[Array, Array]:
        return bounds_of(self._read(self.file(index, DEPTH))[..., 0])

    def _shows_own_sky(self, site: Place) -> bool:
        """It does not if the user has painted its sky, or has chosen another."""
        first = site.stops[0]
        is_shown = any(sky.path == self._file(first, BACKDROP) for sky in skies_of(self.world))
        return self._with_sky and is_shown and not self.is_edited(first, BACKDROP)

    def _beyond(self, index: int, farthest: Array) -> Array:
        """Mark what a photograph shows where the world has a join or another place."""
        graph, station = self.world.graph, self.stations[index]
        site = graph.place_of(self.stops[index])
        others = list(np.delete(graph.stations, site.stops, axis=0))
        if not others:
            return np.zeros(farthest.shape, bool)
        for stop in site.stops:
            for link in graph.joins_at(stop).values():
                way = (link.line_from(stop)[1] - graph.stations[stop]) * (1, 1, 0)
                others.append(graph.stations[stop] + 2 * OPTIONS.threshold * way / lengths(way))
        rays = panorama_rays(OPTIONS.width) @ rotation(self.yaws[index]).T
        seen = (station + rays * farthest[..., None])[..., :2]
        own = graph.stations[list(site.stops)]
        return nearest_distance(seen, np.array(others)[:, :2]) < nearest_distance(seen, own[:, :2])

    @cached_property
    def _spared(self) -> list[tuple[int | None, PointCloud]]:
        """List points that are not painted over, each with the stop whose edited photograph shows them."""
        retouched = [(k, self.world.stored_points(sphere_name(k))) for k in self._made if self.is_edited(k)]
        return [*((None, cloud) for cloud in self._given), *retouched]

    def mask(self, index: int, name: str) -> Array:
        return self._read(self.file(index, name))[..., 0] > 0.5

    def barred(self, index: int) -> Array:
        """Mark, at a guide's size, where the world does not have what a photograph shows."""
        stop, farthest = self.stops[index], self.bounds(index)[1]
        barred = self._beyond(index, farthest)
        for name in (REMOVED, PASSING):
            barred |= shrunk(self.mask(index, name), np.maximum)
        for cloud in (cloud for shown_by, cloud in self._spared if shown_by != stop):
            barred |= showing(farthest, self.in_axes(index, cloud.positions), cloud.radii)
        return barred

    def guide(self, index: int) -> Array:
        barred = self.barred(index)
        if not self._has_own_sky(self.world.graph.place_of(self.stops[index])):
            barred |= shrunk(self.mask(index, SKY_MASK), np.maximum)
        return guide_of(self.bounds(index)[0], barred)
