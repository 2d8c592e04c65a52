"""WonderFree's table 4: worlds with no restorer, with each view restored alone, and with ConsistView."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ...evaluation.poses import VIEW_SAMPLES, VIEW_WIDTH, view_camera
from ...protocols import Perceiver, Renderer, Restorer
from ...refine.consistview import disagreement
from ...refine.filming import Film
from ...refine.loop import refine_stretch
from ...refine.restorers import Classical, ConsistView
from ...refine.stretch import Plan, Stretch
from ...refine.trajectories import MOVEMENTS
from ...spec import DEFAULT_REACH
from ...storage.images import write_image
from ...storage.sheets import read_sheets
from ...storage.skies import Skies
from ...storage.world import World
from ...types import Array, Camera, Clip, PointCloud
from ..training.damage import DAMAGES, sparse_world
from ..truth import SPHERES, VIEW_STATION, Truth, station
from .bench import FULL, PAIR, Bench

WORLDS = ("generated", "sparse")
# Metres ahead of the station and to its left, and the yaw. No trajectory passes through any of them.
HELD_OUT = (
    *((2.6, 1, 15), (0.9, 2, 130), (1.6, 3, 255), (1.2, 4, 330)),
    *((3.0, -1, 200), (0.8, -2, 290), (2.0, -3, 60), (2.2, -4, 165)),
)
PITCH = -12.0  # Degrees, as a walker looks.
STATION_YAWS = (0, 90, 180, 270)
NEAR_LAND = 12.0  # m
PLAN = Plan(tuple(MOVEMENTS), DEFAULT_REACH)


class _ViewByView(Classical):
    def restore(self, clip: Clip) -> Array:
        videos = (clip.cut(slice(None), view, 1) for view in range(len(clip.cameras[0])))
        return np.concatenate(list(map(super().restore, videos)), axis=2)


METHODS = {"none": None, "classical": _ViewByView(), "consistview": ConsistView(Classical())}


def _psnr(squared_errors: list[Array]) -> float:
    return float(10 * np.log10(255**2 / np.concatenate(squared_errors).mean()))


def _mean_psnr(pairs: list[tuple[Array, Array]]) -> float:
    return float(np.mean([cv2.PSNR(*pair) for pair in pairs]))


def frame_scores(restorer: Restorer, pairs: Iterable[tuple[Clip, Array]]) -> dict[str, float]:
    """Of restored frames against clean ones: over all surfaces, and in the holes."""
    surfaces, holes, differences = [], [], []
    for clip, clean in pairs:
        restored = restorer.restore(clip)
        error = np.square(restored.astype(np.float32) - clean).mean(axis=-1)
        surfaces.append(error[clip.depth > 0])
        holes.append(error[clip.hole])
        differences.append(disagreement(clip, restored))
    return {"psnr": _psnr(surfaces), "hole_psnr": _psnr(holes), "disagreement": float(np.mean(differences))}


@dataclass
class _Judge:
    """Looks at one world before and after each refinement."""

    truth: Truth
    world: World
    renderer: Renderer
    perceiver: Perceiver

    def __post_init__(self) -> None:
        world, width = self.world, VIEW_WIDTH * self.world.spec.width // 2048
        self.stretch = Stretch(world, min(VIEW_STATION, len(world.stations) - 1))
        origin = station(VIEW_STATION)
        self.off_path = [
            view_camera(origin + np.array([x, y, 0]), yaw, PITCH, width) for x, y, yaw in HELD_OUT
        ]
        self.at_stations = [
            view_camera(place, yaw, PITCH, width) for place in self.stretch.stations for yaw in STATION_YAWS
        ]
        self.true = {camera: self.truth.view(camera) for camera in self.off_path + self.at_stations}
        self.true_depth = {camera: self.truth.view_depth(camera) for camera in self.off_path}
        self.sky = Skies(world).at(origin)
        self._show({})
        sphere = read_sheets(world, self.stretch.parts[0])
        self.film = Film(
            self.renderer, self.sky, self.stretch.stations, sphere, world.spec.width, world.layout == "tunnel"
        )
        self.clips = list(self.film.clips(self.stretch.runs(PLAN, 0)[-2:]))

    def _show(self, refined: dict[str, PointCloud]) -> None:
        parts = self.world.finished_parts()
        self.renderer.load(
            [refined[part] if part in refined else self.world.coarse_points(part) for part in parts]
        )

    def _pairs(self, cameras: list[Camera]) -> list[tuple[Array, Array]]:
        """Each view, and the truth."""
        return [
            (self.renderer.render(camera, self.sky, VIEW_SAMPLES).colour, self.true[camera])
            for camera in cameras
        ]

    def figures(self, restorer: Restorer | None, picture: Path) -> dict[str, Any]:
        """The views off the path are kept as the `picture`, each under its truth."""
        points, seconds = 1.0, 0.0
        if restorer:
            start = time.perf_counter()
            refined = refine_stretch(self.stretch, PLAN, restorer, self.renderer, lambda *_: None)
            seconds = time.perf_counter() - start
            clouds = {part: PointCloud.join(own) for part, (_, own) in refined.items()}
            points = sum(map(len, clouds.values())) / sum(
                len(self.world.coarse_points(part)) for part in clouds
            )
            self._show(clouds)
        off_path = self._pairs(self.off_path)
        write_image(picture, np.hstack([np.vstack(pair[::-1]) for pair in off_path]))
        perceptual, second = np.mean([self.perceiver.distances(*pair) for pair in off_path], axis=0).tolist()
        holes, bare = [], []
        for camera, true in self.true_depth.items():
            _, depth, hole = self.film.frame(camera)
            holes.append(hole.mean())
            bare.append(((hole | (depth == 0)) & (true > 0) & (true < NEAR_LAND)).mean())
        differences = [
            disagreement(clip, restorer.restore(clip) if restorer else clip.colour) for clip in self.clips
        ]
        return {
            "psnr": _mean_psnr(off_path),
            "perceptual": perceptual,
            "perceptual_resnet": second,
            "disagreement": float(np.mean(differences)),
            "holes": float(np.mean(holes)),
            "bare_land": float(np.mean(bare)),
            "station_psnr": _mean_psnr(self._pairs(self.at_stations)),
            "points": points,
            "seconds": seconds,
        }


def restore(bench: Bench, truth: Truth) -> Iterator[tuple[str, dict[str, Any]]]:
    """On the world that `generate` makes, and on one that is lifted from a single panorama, with holes."""
    bench.models.fetch(["sky", "people"])
    seen = (truth.panorama(VIEW_STATION), truth.depth(VIEW_STATION), station(VIEW_STATION))
    worlds = (
        bench.world(truth, FULL, truth.spec(SPHERES), [PAIR]),
        sparse_world(truth.folder / bench.quality / "sparse", *seen, DAMAGES["medium"], truth.seed),
    )
    for kind, world in zip(WORLDS, worlds, strict=True):
        judge = _Judge(truth, world, bench.renderer, bench.models.perceiver)
        for method, restorer in METHODS.items():
            bench.reporter.progress(f"Scene: {truth.name}, {kind}, {method}", 0)
            yield (
                f"{kind}-{method}",
                judge.figures(restorer, truth.folder / bench.quality / f"{kind}-{method}.png"),
            )
