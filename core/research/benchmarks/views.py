"""A single sphere against the true views from some metres away, beside the bare panorama."""

import numpy as np

from ...evaluation.fidelity import FINE_WIDTH, mean_over, middle_band
from ...evaluation.figures import Figures
from ...evaluation.image_quality import likeness
from ...evaluation.poses import VIEW_SAMPLES, panorama_camera
from ...evaluation.viewpoints import viewpoints
from ...protocols import Renderer
from ...spec import Stop, WorldSpec
from ...storage.images import write_image
from ...types import Array, View
from ..depth_metrics import depth_errors, median_scale
from ..truth import EYE_HEIGHT, VIEW_DISTANCES, VIEW_STATION, Truth, station
from .bench import Bench, Rows, mean_figures

DIRECTIONS = {"along": np.array([1, 0, 0]), "aside": np.array([0, 1, 0])}


def seen_from(renderer: Renderer, position: Array, sky: Array) -> Array:
    """Render the band that is compared, filtered as the true views are."""
    return middle_band(renderer.render(panorama_camera(position, FINE_WIDTH), sky, VIEW_SAMPLES).colour)


def true_from(truth: Truth, position: Array) -> Array:
    return middle_band(truth.view(panorama_camera(position, FINE_WIDTH)))


def point_errors(view: View, true: Array) -> Figures:
    """Judge the points that a station sees, scaled by the median. Land that has no point fails δ1."""
    shown = np.where(view.mask, true, 0)
    if not shown.any():
        return {"abs_rel": None, "delta1": 0.0, "missing": 1.0}
    missing = mean_over(~view.mask, true > 0)
    errors = depth_errors(view.depth * median_scale(view.depth, shown), shown)
    return {"abs_rel": errors["abs_rel"], "delta1": errors["delta1"] * (1 - missing), "missing": missing}


def views(bench: Bench, truth: Truth) -> Rows:
    """The baseline has no depth: it is the station's panorama as a backdrop, the same from everywhere."""
    renderer, panorama = bench.renderer, truth.panorama(VIEW_STATION)
    write_image(path := truth.folder / bench.quality / "single.png", panorama)
    spec = WorldSpec((Stop(str(path), heading=0),), quality=bench.quality, eye_height=EYE_HEIGHT)
    origin = station(0)
    renderer.load([])
    bare = seen_from(renderer, origin, panorama)
    loaded = bench.world(truth, "single", spec)

    def compared(step: Array) -> Figures:
        true = true_from(truth, station(VIEW_STATION) + step)
        found = likeness(seen_from(renderer, origin + step, loaded.skies.at(origin)), true)
        found |= {f"panorama_{name}": value for name, value in likeness(bare, true).items()}
        return {**found, "gain": found["psnr"] - found["panorama_psnr"]}

    yield "0m", compared(np.zeros(3))
    for metres in VIEW_DISTANCES[1:]:
        rows = {f"{metres}m-{name}": compared(metres * step) for name, step in DIRECTIONS.items()}
        yield from rows.items()
        yield f"{metres}m", mean_figures(list(rows.values()))
    true, skyline = truth.depth(VIEW_STATION), loaded.skyline
    cameras = [panorama_camera(at, FINE_WIDTH) for at, *_ in viewpoints(skyline.graph, skyline.tour)]
    holes = [skyline.holes(renderer.render(camera), camera)[0] for camera in cameras]
    errors = point_errors(renderer.render(panorama_camera(origin, true.shape[1])), true)
    yield "points", {**errors, "holes": float(np.mean(holes))}
