"""Every measurement of one world, as one JSON object. The methods are in docs/evaluation.md."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..geometry.projection import lengths
from ..protocols import Renderer, Reporter
from ..route.walk import Walk
from ..storage.images import read_colour, write_image
from ..storage.world import SKY, World
from ..types import Array, Camera
from . import poses
from .coverage import ground_coverage, view_coverage
from .image_quality import Embedder, brisque, brisque_model, clip_scores
from .pictures import contact_sheet, top_down_map, walk_sheet
from .poses import TRAJECTORIES, trajectory
from .walkway import clearance, colour_change, ground_profile

WALK, VIEWS, MAP, REPORT = "walk.jpg", "views.jpg", "map.jpg", "report.json"


def score_views(
    renderer: Renderer, world: World, sky: Array, cameras: Sequence[Camera]
) -> tuple[dict[str, float], list[Array]]:
    """Mean scores of the loaded world from these cameras, and the pictures."""
    walk = Walk.of(world.route)
    views = [renderer.render(camera, sky, poses.VIEW_SAMPLES) for camera in cameras]
    covered = [
        view_coverage(view, camera, walk, world.spec.eye_height)
        for view, camera in zip(views, cameras, strict=True)
    ]
    scores = {
        "coverage": float(np.mean(covered)),
        "brisque": float(np.mean([brisque(view.colour) for view in views])),
        "points_share": float(np.mean([view.mask.mean() for view in views])),
    }
    return scores, [view.colour for view in views]


def _prompts(world: World, cameras: Sequence[Camera]) -> list[str]:
    """Of the sphere nearest to each camera."""
    stations = world.stations
    return [world.spec.stops[lengths(stations - camera.position).argmin()].prompt for camera in cameras]


def evaluate_world(
    world: World,
    renderer: Renderer,
    reporter: Reporter,
    out: Path,
    embedder: Embedder | None = None,
    count: int = poses.POSES,
) -> dict[str, Any]:
    """Also writes the contact sheets and the map into `out`. What was not measured is None."""
    brisque_model()  # If it is missing, say so before the long work.
    spec, walk = world.spec, Walk.of(world.route)
    reporter.progress("Loading points", 0)
    clouds = [world.points(part) for part in world.finished_parts()]
    sky = read_colour(world.file(SKY))
    write_image(out / MAP, top_down_map(clouds, world))
    renderer.load(clouds)
    report: dict[str, Any] = {
        "spheres": len(spec.stops),
        "layout": world.layout,
        "quality": spec.quality,
        "points": sum(map(len, clouds)),
        "protocol": {
            "poses": count,
            "width": poses.VIEW_WIDTH,
            "height": poses.VIEW_HEIGHT,
            "fov": poses.VIEW_FOV,
            "samples": poses.VIEW_SAMPLES,
            "seed": poses.SEED,
        },
        "clip": dict.fromkeys(("clip_score", "c_clip", "clip_iqa")),
    }
    for index, name in enumerate(TRAJECTORIES):
        reporter.progress(f"Views: {name}", 0.1 + 0.2 * index)
        cameras = trajectory(walk, name, count)
        report[name], pictures = score_views(renderer, world, sky, cameras)
        if name == "both":
            labels = [f"x {view.position[0]:.1f}  y {view.position[1]:.1f}" for view in cameras]
            write_image(out / VIEWS, contact_sheet(pictures, labels))
            if embedder:
                report["clip"] = clip_scores(embedder, pictures, _prompts(world, cameras))
    reporter.progress("Contact sheet", 0.7)
    write_image(out / WALK, walk_sheet(renderer, walk, sky))
    reporter.progress("Ground", 0.8)
    report["ground_coverage"] = ground_coverage(renderer, walk, spec.eye_height)
    report["ground"] = ground_profile(clouds, walk)
    report["clearance"] = clearance(clouds, walk)
    report["colour_change"] = colour_change(clouds, walk, len(spec.stops), spec.fixed_spacing or 8.0)
    reporter.progress("Measured", 1)
    return report
