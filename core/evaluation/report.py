"""Every measurement of one world, as one JSON object. The methods are in docs/evaluation.md."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..geometry.projection import lengths
from ..protocols import Renderer, Reporter
from ..storage.images import write_image
from ..storage.skies import Skies
from ..storage.world import World
from ..types import Array, Camera, PointCloud
from . import poses
from .course import captured_links
from .coverage import ground_coverage
from .image_quality import QUALITY_EXTRA, Embedder, brisque, clip_scores, has_quality_extra
from .pictures import contact_sheet, top_down_map, turns_sheet, under_sky, walk_sheet
from .places import measure_places, measure_stations, summary
from .poses import TRAJECTORIES, trajectory
from .skyline import Skyline
from .walkway import clearance, colour_change, ground_profile

STATIONS, TURNS, HOLES, REPORT = "stations.png", "turns.png", "holes.png", "report.json"
WALK, VIEWS, MAP = "walk.jpg", "views.jpg", "map.jpg"  # Not in a quick report.


def score_views(
    renderer: Renderer, skyline: Skyline, skies: Skies, cameras: Sequence[Camera]
) -> tuple[dict[str, float | None], list[Array]]:
    """Mean scores of the loaded world from these cameras, and the pictures."""
    views = [under_sky(renderer, skies, camera, poses.VIEW_FINENESS) for camera in cameras]
    scores = {
        "coverage": float(np.mean(list(map(skyline.coverage, views, cameras)))),
        "brisque": float(np.mean([brisque(view.colour) for view in views])) if has_quality_extra() else None,
        "points_share": float(np.mean([view.mask.mean() for view in views])),
    }
    return scores, [view.colour for view in views]


class Examination:
    """Loads one world into the renderer. Each method gives part of the report, and writes its pictures."""

    def __init__(self, world: World, renderer: Renderer, out: Path) -> None:
        self.world, self.renderer, self.out = world, renderer, out
        self.clouds: list[PointCloud] = [world.points(part) for part in world.finished_parts()]
        renderer.load(self.clouds)
        self.skies, self.skyline = Skies(world), Skyline.of(world, renderer)
        self.walk = self.skyline.walk

    def places(self) -> dict[str, Any]:
        stations, sheet = measure_stations(self.world, self.renderer, self.skies)
        write_image(self.out / STATIONS, sheet)
        places, sheet = measure_places(self.world.route, self.renderer, self.skyline)
        write_image(self.out / HOLES, sheet)
        return summary(stations, places)

    def walkway(self) -> dict[str, Any]:
        write_image(self.out / TURNS, turns_sheet(self.renderer, self.walk, self.skies))
        return {
            "ground": ground_profile(self.clouds, self.walk),
            "clearance": clearance(self.clouds, self.walk),
        }

    def trajectory(self, name: str, count: int, embedder: Embedder | None) -> dict[str, Any]:
        cameras = trajectory(self.walk, name, count)
        scores, pictures = score_views(self.renderer, self.skyline, self.skies, cameras)
        if name != "both":
            return {name: scores}
        labels = [f"x {view.position[0]:.1f}  y {view.position[1]:.1f}" for view in cameras]
        write_image(self.out / VIEWS, contact_sheet(pictures, labels))
        if not embedder:
            return {name: scores}
        stations, stops = self.world.stations, self.world.spec.stops
        prompts = [stops[lengths(stations - camera.position).argmin()].prompt for camera in cameras]
        return {name: scores, "clip": clip_scores(embedder, pictures, prompts)}

    def ground(self) -> dict[str, Any]:
        write_image(self.out / MAP, top_down_map(self.clouds, self.world))
        write_image(self.out / WALK, walk_sheet(self.renderer, self.walk, self.skies))
        return {
            "ground_coverage": ground_coverage(self.renderer, self.walk),
            "colour_change": colour_change(self.clouds, self.world.route, self.skyline.captured),
        }


def evaluate_world(
    world: World,
    renderer: Renderer,
    reporter: Reporter,
    out: Path,
    embedder: Embedder | None = None,
    count: int = poses.POSES,
    quick: bool = False,
) -> dict[str, Any]:
    """Also writes the pictures into `out`. What was not measured is None."""
    if not (quick or has_quality_extra()):
        reporter.emit("note", message=QUALITY_EXTRA)
    reporter.progress("Loading points", 0)
    examination = Examination(world, renderer, out)
    report: dict[str, Any] = {
        "spheres": len(world.spec.stops),
        "layout": world.layout,
        "captured_links": captured_links(world),
        "quality": world.spec.quality,
        "points": sum(map(len, examination.clouds)),
        "protocol": {
            "poses": count,
            "width": poses.VIEW_WIDTH,
            "height": poses.VIEW_HEIGHT,
            "fov": poses.VIEW_FOV,
            "samples": poses.VIEW_SAMPLES,
            "seed": poses.SEED,
        },
        **dict.fromkeys((*TRAJECTORIES, "ground_coverage", "colour_change")),
        "clip": dict.fromkeys(("clip_score", "c_clip", "clip_iqa")),
    }
    steps: dict[str, Callable[[], dict[str, Any]]] = {
        "Places": examination.places,
        "The walk": examination.walkway,
    }
    if not quick:
        steps |= {
            f"Views: {name}": partial(examination.trajectory, name, count, embedder) for name in TRAJECTORIES
        }
        steps["Ground"] = examination.ground
    for done, (title, step) in enumerate(steps.items(), 1):
        reporter.progress(title, done / (len(steps) + 1))
        report |= step()
    reporter.progress("Measured", 1)
    return report
