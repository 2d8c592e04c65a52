"""The benchmarks. Each yields, for one scene, a row of figures for each setting."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ...fusion.blending import blend_depth
from ...geometry.projection import latitudes
from ...panorama.depth import SKY_DEPTH, estimate_depth
from ...panorama.detail import DETAILS
from ...route.walk import Walk
from ...storage.world import World
from ...types import Array, Camera
from ..coverage import DIP, ground_coverage
from ..depth_metrics import depth_errors, flat_ground, join_hole, median_scale, sky_overlap, transition_errors
from ..image_quality import likeness
from ..poses import VIEW_SAMPLES, trajectory
from ..report import score_views
from ..truth import EYE_HEIGHT, SPHERES, VIEW_DISTANCES, VIEW_SETS, VIEW_STATION, Truth, view_cameras
from ..walkway import ground_profile
from .bench import FULL, Bench
from .restore import METHODS, WORLDS, restore
from .speed import blend_speeds, networks, scale

Figures = dict[str, Any]
Rows = Iterator[tuple[str, Figures]]

SIZES = range(3, 8)
ABLATIONS: dict[str, dict[str, Any]] = {
    FULL: {},
    "no-background-layer": {"background_layer": False},
    "naive-blend": {"blend": "naive"},
    "interpolation-blend": {"blend": "interpolation"},
}


def _mean(rows: Sequence[Figures]) -> Figures:
    """Of each figure; None if some row lacks it."""
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    return {name: None if None in values else float(np.mean(values)) for name, values in columns.items()}


def _estimate(bench: Bench, truth: Truth, index: int) -> tuple[Array, Array]:
    panorama = truth.panorama(index)
    bench.models.fetch(["depth"])
    return estimate_depth(panorama, bench.models.depth, EYE_HEIGHT, DETAILS[bench.quality])


def depth(bench: Bench, truth: Truth) -> Rows:
    """Table 9, at the middle station."""
    (estimated, sky), true = _estimate(bench, truth, VIEW_STATION), truth.depth(VIEW_STATION)
    off_the_ground = true * (latitudes(len(true)) > -np.radians(DIP))[:, None]
    yield "metres", {**depth_errors(estimated, true), "sky_iou": sky_overlap(sky, true)}
    for setting, guess, reference in (
        ("median-scaled", estimated * median_scale(estimated, true), true),
        ("metres-without-near-ground", estimated, off_the_ground),
        ("flat-ground-baseline", flat_ground(true.shape[1], EYE_HEIGHT), true),
    ):
        yield setting, {**depth_errors(guess, reference), "sky_iou": None}


def blend(bench: Bench, truth: Truth) -> Rows:
    """Table 8: a hole in the true depth is filled from the estimate."""
    (estimated, _), true = _estimate(bench, truth, VIEW_STATION), truth.depth(VIEW_STATION)
    true = np.minimum(true, SKY_DEPTH)  # The pipeline blends nothing farther.
    hole, whole = join_hole(true.shape[1]), np.where(true > 0, true, np.float32(SKY_DEPTH))
    for method in ("harmonic", "naive", "interpolation"):
        blended = blend_depth(np.where(hole, 0, whole), estimated, ~hole, method)
        yield method, transition_errors(blended, true, hole)
    yield "true-depth", transition_errors(whole, true, hole)


def _likeness(bench: Bench, truth: Truth, sky: Array, cameras: Sequence[Camera]) -> Figures:
    return _mean(
        [
            likeness(bench.renderer.render(view, sky, VIEW_SAMPLES).colour, truth.view(view))
            for view in cameras
        ]
    )


def _walked(bench: Bench, world: World, sky: Array) -> Figures:
    """The loaded world's figures for rotation with translation, and its ground."""
    walk = Walk.of(world.route)
    scores, _ = score_views(bench.renderer, world, sky, trajectory(walk, "both"))
    clouds = [world.points(part) for part in world.finished_parts()]
    return {
        **scores,
        "ground_coverage": ground_coverage(bench.renderer, walk, EYE_HEIGHT)["mean"],
        "largest_step": ground_profile(clouds, walk)["largest_step"],
    }


def ablation(bench: Bench, truth: Truth) -> Rows:
    """Table 6, with the likeness to the true views from the joins and from beside the path."""
    cameras = view_cameras(max(VIEW_DISTANCES), "along") + view_cameras(max(VIEW_DISTANCES), "aside")
    for setting, changes in ABLATIONS.items():
        world = bench.world(truth, setting, SPHERES, **changes)
        sky = bench.show(world)
        yield setting, {**_walked(bench, world, sky), **_likeness(bench, truth, sky, cameras)}


def size(bench: Bench, truth: Truth) -> Rows:
    """Table 7: one world grows a sphere at a time."""
    for spheres in SIZES:
        world = bench.world(truth, FULL if spheres == SPHERES else "growing", spheres)
        yield f"{spheres}-spheres", _walked(bench, world, bench.show(world))


def views(bench: Bench, truth: Truth) -> Rows:
    """Against the true views, beside a baseline without depth: the station's panorama as a backdrop."""
    sets = {"0m": view_cameras(0, "along")}
    sets |= {f"{far}m-{name}": view_cameras(far, name) for name in VIEW_SETS for far in VIEW_DISTANCES[1:]}
    sky = bench.show(bench.world(truth, FULL, SPHERES))
    found = {setting: _likeness(bench, truth, sky, cameras) for setting, cameras in sets.items()}
    bench.renderer.load([])
    panorama = truth.panorama(VIEW_STATION)
    for setting, cameras in sets.items():
        baseline = _likeness(bench, truth, panorama, cameras)
        yield setting, {**found[setting], **{f"panorama_{name}": value for name, value in baseline.items()}}


BENCHMARKS: dict[str, Callable[[Bench, Truth], Rows]] = {
    benchmark.__name__: benchmark
    for benchmark in (depth, blend, ablation, size, views, restore, networks, scale)
}


def _summary(name: str, bench: Bench, mean: dict[str, Figures]) -> dict[str, Any]:
    if name == "restore":
        return {method: _mean([mean[f"{kind}-{method}"] for kind in WORLDS]) for method in METHODS}
    if name == "blend":
        runs = [
            blend_speeds(
                _estimate(bench, truth, VIEW_STATION)[0], np.minimum(truth.depth(VIEW_STATION), SKY_DEPTH)
            )
            for truth in bench.truths()
        ]
        speed = {method: _mean([run[method] for run in runs]) for method in runs[0]}
        return {"speedup": speed["direct"]["seconds"] / speed["harmonic"]["seconds"], "speed": speed}
    return {}


def run_benchmark(name: str, bench: Bench) -> dict[str, Any]:
    """`mean` and each of `scenes` map a setting to its figures."""
    scenes = {truth.name: dict(BENCHMARKS[name](bench, truth)) for truth in bench.truths()}
    mean = {
        setting: _mean([rows[setting] for rows in scenes.values()]) for setting in scenes[bench.scenes[0]]
    }
    summary = _summary(name, bench, mean)
    bench.reporter.progress("Measured", 1)
    return {
        "benchmark": name,
        "quality": bench.quality,
        "layout": bench.layout,
        "seed": bench.seed,
        "depth_model": bench.models.identity("depth"),
        **summary,
        "mean": mean,
        "scenes": scenes,
    }
