"""Estimated depth against the truth (the paper's table 9), and blends of the two (its table 8)."""

import time

import numpy as np

from ...evaluation.coverage import DIP
from ...fusion.blending import blend_depth
from ...geometry.projection import latitudes, panorama_rays
from ...panorama.depth import SKY_DEPTH, estimate_depth
from ...panorama.detail import DETAILS
from ...panorama.sky import find_sky
from ...spec import PANORAMA_WIDTHS
from ...types import Array
from ..depth_metrics import depth_errors, flat_ground, join_hole, median_scale, sky_overlap, transition_errors
from ..truth import EYE_HEIGHT, VIEW_STATION, Truth
from .bench import Bench, Rows

BLEND_POINTS = 450_000  # At standard quality.


def _estimate(bench: Bench, truth: Truth) -> tuple[Array, Array]:
    """Return the middle station's estimated depth, and its sky."""
    panorama, models = truth.panorama(VIEW_STATION), bench.remembering
    models.fetch(["depth", "sky"])
    sky = find_sky(panorama, models.sky.likelihood(panorama))
    return estimate_depth(panorama, models.depth, sky, EYE_HEIGHT, DETAILS[bench.quality]), sky


def depth(bench: Bench, truth: Truth) -> Rows:
    (estimated, sky), true = _estimate(bench, truth), truth.depth(VIEW_STATION)
    off_the_ground = true * (latitudes(len(true)) > -np.radians(DIP))[:, None]
    yield "metres", {**depth_errors(estimated, true), "sky_iou": sky_overlap(sky, true)}
    for setting, guess, reference in (
        ("median-scaled", estimated * median_scale(estimated, true), true),
        ("metres-without-near-ground", estimated, off_the_ground),
        ("flat-ground-baseline", flat_ground(true.shape[1], EYE_HEIGHT), true),
    ):
        yield setting, {**depth_errors(guess, reference), "sky_iou": None}


def _depths(bench: Bench, truth: Truth) -> tuple[Array, Array, Array]:
    """Return the estimate, the truth as far as the pipeline blends, and the same with the sky lifted."""
    true = np.minimum(truth.depth(VIEW_STATION), SKY_DEPTH)
    return _estimate(bench, truth)[0], true, np.where(true > 0, true, np.float32(SKY_DEPTH))


def blend(bench: Bench, truth: Truth) -> Rows:
    """Fill a hole in the true depth from the estimate."""
    estimated, true, whole = _depths(bench, truth)
    hole = join_hole(true.shape[1])
    for method in ("harmonic", "naive", "interpolation"):
        blended = blend_depth(np.where(hole, 0, whole), estimated, ~hole, method)
        yield method, transition_errors(blended, true, hole)
    yield "true-depth", transition_errors(whole, true, hole)


def blend_speeds(bench: Bench, truth: Truth) -> Rows:
    """Time the default blend beside the paper's formulation, in a ring round the path."""
    estimated, true, whole = _depths(bench, truth)
    count = round(BLEND_POINTS * (true.shape[1] / PANORAMA_WIDTHS["standard"]) ** 2)
    ahead = np.abs(panorama_rays(true.shape[1])[..., 0])
    hole = ahead <= np.partition(ahead.ravel(), count)[count]
    for method in ("harmonic", "direct"):
        rendered, start = np.where(hole, 0, whole), time.perf_counter()
        blended = blend_depth(rendered, estimated, ~hole, method)
        figures = {"points": int(hole.sum()), "seconds": time.perf_counter() - start}
        figures["boundary_error"] = float(np.abs(blended - rendered)[~hole].max())
        yield method, figures | transition_errors(blended, true, hole)
