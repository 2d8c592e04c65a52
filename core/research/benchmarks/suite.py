"""The benchmarks. Each yields, for one scene, a row of figures for each setting."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...evaluation.coverage import DIP
from ...fusion.blending import blend_depth
from ...geometry.projection import latitudes
from ...panorama.depth import SKY_DEPTH, estimate_depth
from ...panorama.detail import DETAILS
from ...panorama.sky import find_sky
from ...types import Array
from ..depth_metrics import depth_errors, flat_ground, join_hole, median_scale, sky_overlap, transition_errors
from ..truth import EYE_HEIGHT, VIEW_STATION, Truth
from .ablation import ablation, size
from .bench import Bench, Figures, Rows, mean_figures
from .capture import LEAST_WALK, capture, different_places, length, photographs_in, real_walk
from .restore import METHODS, WORLDS, restore
from .speed import blend_speeds, networks, scale
from .views import views


def _estimate(bench: Bench, truth: Truth, index: int) -> tuple[Array, Array]:
    panorama = truth.panorama(index)
    bench.models.fetch(["depth", "sky"])
    sky = find_sky(panorama, bench.models.sky.likelihood(panorama))
    return estimate_depth(panorama, bench.models.depth, sky, EYE_HEIGHT, DETAILS[bench.quality]), sky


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


BENCHMARKS: dict[str, Callable[[Bench, Truth], Rows]] = {
    benchmark.__name__: benchmark
    for benchmark in (depth, blend, ablation, size, views, restore, networks, scale, capture)
}


def _summary(name: str, bench: Bench, mean: dict[str, Figures]) -> dict[str, Any]:
    if name == "restore":
        return {method: mean_figures([mean[f"{kind}-{method}"] for kind in WORLDS]) for method in METHODS}
    if name == "blend":
        runs = [
            blend_speeds(
                _estimate(bench, truth, VIEW_STATION)[0], np.minimum(truth.depth(VIEW_STATION), SKY_DEPTH)
            )
            for truth in bench.truths()
        ]
        speed = {method: mean_figures([run[method] for run in runs]) for method in runs[0]}
        return {"speedup": speed["direct"]["seconds"] / speed["harmonic"]["seconds"], "speed": speed}
    return {}


def run_benchmark(name: str, bench: Bench) -> dict[str, Any]:
    """`mean` and each of `scenes` map a setting to its figures."""
    scenes = {truth.name: dict(BENCHMARKS[name](bench, truth)) for truth in bench.truths()}
    settings = next(iter(scenes.values()), ())
    mean = {setting: mean_figures([rows[setting] for rows in scenes.values()]) for setting in settings}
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


def run_capture(
    bench: Bench, walks: Sequence[Path], sets: Sequence[Path], timed: bool, refine: bool
) -> dict[str, Any]:
    """`length`, and each of `walks` and `sets`, map a setting to its figures as a scene does."""
    for folders, least in ((walks, LEAST_WALK), (sets, 2)):
        for folder in folders:
            photographs_in(folder, least)
    found = {
        "length": dict(length(bench)) if timed else {},  # First: memory that other worlds left would count.
        "walks": {str(folder): dict(real_walk(bench, folder, refine)) for folder in walks},
        "sets": {str(folder): dict(different_places(bench, folder)) for folder in sets},
    }
    return run_benchmark("capture", bench) | found
