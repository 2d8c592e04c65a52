"""Run each of a preset's models once and measure it, so that anyone with a card can verify the preset."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from ..errors import UserError
from ..geometry.colour import to_bytes
from ..geometry.projection import panorama_rays
from ..geometry.wrapped import resize, spread
from ..models.diffusion.compositing import seam_error
from ..models.presets import EXAMPLE_PROMPTS, Preset
from ..protocols import Models, Reporter
from ..storage.images import write_image
from ..types import Array, Fill

WIDTH = 2048
HOLE_RADIUS = 30  # Degrees round the point where the horizon meets the seam.
PICTURES = ("panorama.png", "fill.png")


def try_preset(models: Models, preset: Preset, reporter: Reporter, out: Path | None) -> dict[str, Any]:
    """A preset that cannot paint is tried on a plain sky over a chequered ground."""
    if out and any((out / name).exists() for name in PICTURES):
        raise UserError(f"{out} already holds {' or '.join(PICTURES)}.", "Choose another folder.")
    is_here = not models.workers
    (prompt,) = EXAMPLE_PROMPTS["Alpine meadow"]
    steps: dict[str, dict[str, float]] = {}

    def measure(name: str, work: Callable[[], Any]) -> Any:
        reporter.progress(f"Trying {name}", len(steps) / 5)
        start = time.perf_counter()
        result = work()
        steps[name] = {"seconds": round(time.perf_counter() - start, 2)}
        return result

    def judge(name: str, picture: Array, rows: Any) -> None:
        steps[name]["seam_error"] = round(seam_error(picture[rows]), 3)
        if out:
            write_image(out / f"{name}.png", picture)

    try:
        models.fetch(["depth", "masks", "sky", "fill", *(["panorama"] if preset.family else [])])
        if preset.family:
            panorama = measure("panorama", lambda: models.painter.paint(prompt, 0))
            judge("panorama", panorama, slice(None))
        else:
            panorama = _test_card()
        if inpainter := models.inpainter:
            hole = panorama_rays(panorama.shape[1])[..., 0] < -np.cos(np.radians(HOLE_RADIUS))
            start, filled = to_bytes(spread(panorama, ~hole)), []
            job = Fill(prompt, 1, lambda: (start, hole), filled.append)
            measure("fill", lambda: inpainter.fill_backgrounds([job]))
            judge("fill", filled[0], hole[:, 0])
        view = np.ascontiguousarray(resize(panorama, 768)[None, :, :384])
        measure("depth", lambda: models.depth.disparity(view))
        measure("masks", lambda: models.masks.segment(view[0], np.array([[192, 300]])))
        measure("sky", lambda: models.sky.likelihood(panorama))
    finally:
        models.release()
    reporter.progress("Tried", 1)
    peak, on_card = (_peak_gb(), _peak_card_gb()) if is_here else (None, None)
    return {"preset": preset.name, "steps": steps, "peak_memory_gb": peak, "peak_card_gb": on_card}


def _test_card() -> Array:
    rays = panorama_rays(WIDTH)
    cells = np.rint(rays[..., :2] / np.minimum(rays[..., 2:], -0.05)).sum(axis=-1, keepdims=True) % 2
    return to_bytes(np.where(rays[..., 2:] > 0, (140, 180, 235), (70, 110, 50) + 50 * cells))


def _peak_card_gb() -> float | None:
    from ..models.device import peak_card_gb

    return peak_card_gb()


def _peak_gb() -> float:
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset / 2**30
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)
