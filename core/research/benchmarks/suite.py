"""The benchmarks. Each yields, for one scene, a row of figures for each setting."""

from collections.abc import Callable, Sequence
from pathlib import Path

from ...evaluation.figures import Figures
from ..truth import Truth
from .ablation import ablation, size
from .bench import Bench, Rows, mean_figures
from .capture import LEAST_WALK, capture, different_places, length, photographs_in, real_walk
from .depth import blend, blend_speeds, depth
from .restore import METHODS, WORLDS, restore
from .speed import networks, scale
from .views import views

BENCHMARKS = {
    each.__name__: each for each in (depth, blend, ablation, size, views, restore, networks, scale, capture)
}


def _in_each_scene(benchmark: Callable[[Bench, Truth], Rows], bench: Bench) -> Figures:
    """`mean` and each of `scenes` map a setting to its figures."""
    scenes = {truth.name: dict(benchmark(bench, truth)) for truth in bench.truths()}
    settings = next(iter(scenes.values()), ())
    mean = {setting: mean_figures([rows[setting] for rows in scenes.values()]) for setting in settings}
    return {"mean": mean, "scenes": scenes}


def run_benchmark(name: str, bench: Bench) -> Figures:
    result = {"benchmark": name, "quality": bench.quality, "layout": bench.layout, "seed": bench.seed}
    result |= {"depth_model": bench.models.identity("depth"), **_in_each_scene(BENCHMARKS[name], bench)}
    if name == "restore":
        for method in METHODS:
            result[method] = mean_figures([result["mean"][f"{kind}-{method}"] for kind in WORLDS])
    if name == "blend":
        speed = result["speed"] = _in_each_scene(blend_speeds, bench)["mean"]
        result["speedup"] = speed["direct"]["seconds"] / speed["harmonic"]["seconds"]
    bench.reporter.progress("Measured", 1)
    return result


def run_capture(
    bench: Bench, walks: Sequence[Path], sets: Sequence[Path], timed: bool, refine: bool
) -> Figures:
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
