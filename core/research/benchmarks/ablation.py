"""Whole worlds: with one part of the method changed (the paper's table 6), and as they grow (table 7)."""

from typing import Any

import numpy as np

from ...evaluation.coverage import ground_coverage, ground_share, solid_share
from ...evaluation.fidelity import FINE_WIDTH, solid_angles
from ...evaluation.image_quality import likeness
from ...evaluation.poses import POSES, panorama_camera, trajectory
from ...evaluation.report import score_views
from ...evaluation.skyline import Skyline
from ...evaluation.walkway import ground_profile
from ...geometry import wrapped
from ...route.tour import Tour
from ...spec import Ablation
from ...storage.skies import Skies
from ...storage.world import World, sphere_name
from ...types import Array, PointCloud, View
from ..truth import SPACING, SPHERES, Truth, station
from .bench import FULL, PAIR, Bench, Figures, Rows, mean_figures
from .views import seen_from, true_from

SIZES = range(3, 8)
ABLATIONS: dict[str, dict[str, Any]] = {
    FULL: {},
    "no-background-layer": {"background_layer": False},
    "naive-blend": {"blend": "naive"},
    "interpolation-blend": {"blend": "interpolation"},
}
ABLATION_POSES = 4  # The same in each world, so few are enough to compare them.
MIDDLE = (station(0) + station(1)) / 2
# From the middle a join looks the same at any depth, so it is judged from beside it and from 2 m on.
JUDGED_FROM = (MIDDLE + np.array([0, 1, 0]), MIDDLE + np.array([2, 0, 0]))
# What an object hides comes into view beside its station.
HOLES_FROM = (*JUDGED_FROM, station(0) - np.array([0, 2, 0]), station(1) + np.array([0, 2, 0]))
RELIEF = 5.0  # Degrees. Depth that varies more slowly is where the land was put, not its shape.


def _mean(values: Array, counted: Array) -> float | None:
    return float(np.average(values, weights=solid_angles(counted))) if counted.any() else None


def join_errors(view: View, gap: Array, true: Array) -> Figures:
    """In log depth. `view` is from the join's middle, and `gap` where the spheres alone show nothing."""
    depth = np.log(np.where(view.mask, view.depth, 1))
    jumps = np.concatenate(
        [
            np.abs(np.diff(depth, axis=axis))[
                np.diff(gap, axis=axis) & np.delete(view.mask, 0, axis) & np.delete(view.mask, -1, axis)
            ]
            for axis in (0, 1)
        ]
    )
    land = gap & view.mask & (true > 0)
    error = depth - np.log(np.where(land, true, 1))
    slow = wrapped.weighted_blur(error, land, RELIEF * wrapped.per_degree(error))
    return {
        "seam": float(jumps.mean()) if len(jumps) else None,
        "near_error": _mean(np.abs(error), land & (true < SPACING)),  # Farther land is drawn in on purpose.
        "relief_error": _mean(np.abs(error - slow), land),
    }


def _walked(bench: Bench, world: World, clouds: list[PointCloud], skyline: Skyline, poses: int) -> Figures:
    """The loaded world's figures for rotation with translation."""
    walk = Tour.of(world.graph)
    scores, _ = score_views(bench.renderer, skyline, Skies(world), trajectory(walk, "both", poses))
    return {**scores, "largest_step": ground_profile(clouds, walk)["largest_step"]}


def _filled(bench: Bench, skyline: Skyline, position: Array) -> Figures:
    view = bench.renderer.render(camera := panorama_camera(position, FINE_WIDTH))
    return {
        "holes": skyline.holes(view, camera)[0],
        "solid": solid_share(view),
        "ground_coverage": ground_share(view, camera, skyline.walk),
    }


def ablation(bench: Bench, truth: Truth) -> Rows:
    """On two spheres and their join. The other worlds copy the first, so no network runs for them."""
    renderer, spec, middle = bench.renderer, truth.spec(2), panorama_camera(MIDDLE, FINE_WIDTH)
    full = bench.world(truth, PAIR, spec)
    renderer.load([full.points(sphere_name(index)) for index in range(2)])
    gap = ~renderer.render(middle).mask
    for setting, changes in ABLATIONS.items():
        world = bench.world(truth, setting, spec, [PAIR], Ablation(**changes)) if changes else full
        clouds, sky = bench.show(world), Skies(world).at(MIDDLE)
        alike = [likeness(seen_from(renderer, at, sky), true_from(truth, at)) for at in JUDGED_FROM]
        skyline = Skyline.of(world, renderer)
        yield (
            setting,
            {
                **join_errors(renderer.render(middle), gap, truth.view_depth(middle)),
                **mean_figures(alike),
                **mean_figures([_filled(bench, skyline, at) for at in HOLES_FROM]),
                **_walked(bench, world, clouds, skyline, ABLATION_POSES),
            },
        )


def size(bench: Bench, truth: Truth) -> Rows:
    """One world grows a sphere at a time."""
    for spheres in SIZES:
        world = bench.world(
            truth, FULL if spheres == SPHERES else "growing", truth.spec(spheres), [FULL, PAIR]
        )
        clouds = bench.show(world)
        skyline = Skyline.of(world, bench.renderer)
        ground = ground_coverage(bench.renderer, skyline.walk)["mean"]
        yield (
            f"{spheres}-spheres",
            {**_walked(bench, world, clouds, skyline, POSES), "ground_coverage": ground},
        )
