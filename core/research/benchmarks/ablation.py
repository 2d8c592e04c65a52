"""Whole worlds: with one part of the method changed (the paper's table 6), and as they grow (table 7)."""

import numpy as np

from ...evaluation.coverage import ground_coverage, ground_rays, solid_share
from ...evaluation.fidelity import FINE_WIDTH, mean_over
from ...evaluation.figures import Figures
from ...evaluation.image_quality import likeness
from ...evaluation.poses import POSES, panorama_camera, trajectory
from ...evaluation.report import LoadedWorld
from ...evaluation.walkway import ground_profile
from ...geometry import wrapped
from ...spec import Ablation
from ...storage.world import sphere_name
from ...types import Array, View
from ..depth_metrics import jumps_across
from ..truth import SPACING, SPHERES, Truth, station
from .bench import FULL, PAIR, Bench, Rows, mean_figures
from .views import seen_from, true_from

SIZES = range(3, 8)
ABLATIONS = {
    FULL: Ablation(),
    "no-background-layer": Ablation(background_layer=False),
    "naive-blend": Ablation(blend="naive"),
    "interpolation-blend": Ablation(blend="interpolation"),
}
ABLATION_POSES = 4  # The same in each world, so few are enough to compare them.
MIDDLE = (station(0) + station(1)) / 2
# From the middle a join looks the same at any depth, so it is judged from beside it and from 2 m on.
JUDGED_FROM = (MIDDLE + np.array([0, 1, 0]), MIDDLE + np.array([2, 0, 0]))
# What an object hides comes into view beside its station.
HOLES_FROM = (*JUDGED_FROM, station(0) - np.array([0, 2, 0]), station(1) + np.array([0, 2, 0]))
RELIEF = 5.0  # Degrees. Depth that varies more slowly is where the land was put, not its shape.


def join_errors(view: View, gap: Array, true: Array) -> Figures:
    """Compare in log depth. `view` is from the join's middle, and `gap` where the spheres show nothing."""
    depth, land = np.log(np.where(view.mask, view.depth, 1)), gap & view.mask & (true > 0)
    jumps, error = jumps_across(gap, depth, view.mask), depth - np.log(np.where(land, true, 1))
    slow = wrapped.weighted_blur(error, land, RELIEF * wrapped.per_degree(error))
    near = land & (true < SPACING)  # Farther land is drawn in on purpose.
    return {
        "seam": float(jumps.mean()) if len(jumps) else None,
        "near_error": mean_over(np.abs(error), near) if near.any() else None,
        "relief_error": mean_over(np.abs(error - slow), land) if land.any() else None,
    }


def _walked(loaded: LoadedWorld, poses: int) -> Figures:
    """Return the figures of rotation with translation."""
    scores, _ = loaded.score(trajectory(loaded.skyline.tour, "both", poses))
    return scores | {"largest_step": ground_profile(loaded.clouds, loaded.skyline.tour)["largest_step"]}


def _filled(loaded: LoadedWorld, position: Array) -> Figures:
    view = loaded.renderer.render(camera := panorama_camera(position, FINE_WIDTH))
    return {
        "holes": loaded.skyline.holes(view, camera)[0],
        "solid": solid_share(view),
        "ground_coverage": mean_over(view.mask, ground_rays(camera, loaded.skyline.tour)),
    }


def ablation(bench: Bench, truth: Truth) -> Rows:
    """Measure two spheres and their join. The other worlds copy the first, so no network runs for them."""
    renderer, spec, middle = bench.renderer, truth.spec(2), panorama_camera(MIDDLE, FINE_WIDTH)
    full = bench.world(truth, PAIR, spec).world
    renderer.load([full.points(sphere_name(stop)) for stop in range(2)])
    gap = ~renderer.render(middle).mask
    for setting, changes in ABLATIONS.items():
        loaded = bench.world(truth, PAIR if setting == FULL else setting, spec, [PAIR], changes)
        sky = loaded.skies.at(MIDDLE)
        figures = join_errors(renderer.render(middle), gap, truth.view_depth(middle))
        figures |= mean_figures(
            [likeness(seen_from(renderer, at, sky), true_from(truth, at)) for at in JUDGED_FROM]
        )
        figures |= mean_figures([_filled(loaded, at) for at in HOLES_FROM])
        yield setting, figures | _walked(loaded, ABLATION_POSES)


def size(bench: Bench, truth: Truth) -> Rows:
    """Grow one world a sphere at a time."""
    for spheres in SIZES:
        loaded = bench.world(
            truth, FULL if spheres == SPHERES else "growing", truth.spec(spheres), [FULL, PAIR]
        )
        ground = ground_coverage(bench.renderer, loaded.skyline.tour)["mean"]
        yield f"{spheres}-spheres", _walked(loaded, POSES) | {"ground_coverage": ground}
