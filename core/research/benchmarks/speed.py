"""Benchmarks of time and memory. Each measures its baseline in the same run."""

import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import psutil

from ...geometry import wrapped
from ...models import catalog
from ...panorama.depth import estimate_depth
from ...panorama.detail import DETAILS, FULL
from ...panorama.foreground import find_foreground
from ...pipeline.build import build_world
from ...storage.images import write_image
from ..depth_metrics import depth_errors
from ..truth import EYE_HEIGHT, VIEW_STATION, Truth
from .bench import Bench, Rows

LENGTHS = (3, 30)  # Spheres
MEMORY_POLL = 0.05  # s


def networks(bench: Bench, truth: Truth) -> Rows:
    """Time one panorama's depth and masks at full size in floating point, and then as by default."""
    colour, true, first_mask = truth.panorama(VIEW_STATION), truth.depth(VIEW_STATION), None
    sky = true == 0
    for setting, detail, int8 in (("full-size", FULL, False), ("default", DETAILS[bench.quality], True)):
        models = catalog.open_models(bench.choice, bench.reporter, False, bench.model_cache, int8)
        models.fetch(["depth", "masks"])
        depth_network, segmenter, start = models.depth, models.masks, time.perf_counter()
        depth = estimate_depth(colour, depth_network, sky, EYE_HEIGHT, detail)
        between = time.perf_counter()
        mask = find_foreground(colour, depth, sky, np.ones_like(sky), segmenter, EYE_HEIGHT, detail.masks)
        figures = {"depth_seconds": between - start, "masks_seconds": time.perf_counter() - between}
        models.release()
        errors, first_mask = depth_errors(depth, true), mask if first_mask is None else first_mask
        overlap = float((mask & first_mask).sum() / max((mask | first_mask).sum(), 1))
        yield (
            setting,
            figures | {"abs_rel": errors["abs_rel"], "delta1": errors["delta1"], "mask_iou": overlap},
        )


@contextmanager
def peak_memory() -> Iterator[list[int]]:
    """Follow the most bytes that are resident in this process, and in its children together."""
    process, peaks, done = psutil.Process(), [0, 0], threading.Event()

    def watch() -> None:
        while not done.wait(MEMORY_POLL):
            now = (process.memory_info().rss, sum(child.memory_info().rss for child in process.children()))
            peaks[:] = map(max, peaks, now)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peaks
    finally:
        done.set()
        watcher.join()


def scale(bench: Bench, truth: Truth) -> Rows:
    """Time worlds from nothing. Each stop is turned a little, so that no network's answer is used twice."""
    short, folder, stops = truth.spec(), truth.folder / bench.quality / "scale", []
    for index in range(max(LENGTHS)):
        turned = wrapped.turn(truth.panorama(index % len(short.stops)), index // len(short.stops))
        write_image(path := folder / f"{index}.png", turned)
        stops.append(replace(short.stops[0], panorama=str(path)))
    models = bench.models
    # Importing the libraries would count against the short world alone.
    models.fetch(["depth", "masks"])
    _ = models.depth, models.masks
    models.release()
    for spheres in LENGTHS:
        spec = replace(short, stops=tuple(stops[:spheres]), layout=bench.layout, models=bench.choice)
        shutil.rmtree(out := folder / f"{spheres}-spheres", ignore_errors=True)
        with peak_memory() as peaks:
            timings = build_world(spec, out, models, bench.renderer, bench.reporter).timings
        disk = sum(path.stat().st_size for path in out.rglob("*") if path.is_file())
        figures = {
            "seconds_per_sphere": timings["total"] / spheres,
            "seconds_per_part": timings["total"] / (2 * spheres - 1),
            "share_outside_networks": 1 - timings["networks"] / timings["total"],
            "worker_peak_gb": peaks[0] / 1e9,
            "blender_peak_gb": peaks[1] / 1e9,
            "disk_mb_per_sphere": disk / spheres / 1e6,
        }
        yield f"{spheres}-spheres", figures
