"""The renderer of every command: unlit points over a sky."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from ..geometry import wrapped
from ..geometry.colour import to_bytes
from ..geometry.parallel import in_parallel
from ..geometry.projection import camera_rays
from ..types import Array, Camera, PointCloud, View
from .rasterising import Canvas

MOST_SAMPLES = 2**25  # In one picture, unless it has more pixels. Each takes about 40 bytes.
BLUR = 0.25  # Pixels. With it, a picture is about as soft as under the pixel filter of Cycles.
PIECE = 2**19  # Points that one thread draws at a time.


def finer(camera: Camera, samples: int) -> Camera:
    """Give each pixel the largest grid that has no more than `samples`, and 2 × 2 for any above one."""
    room = math.isqrt(MOST_SAMPLES // (camera.width * camera.height))
    side = max(min(max(math.isqrt(samples), 2), room), 1) if samples > 1 else 1
    return replace(camera, width=camera.width * side, height=camera.height * side)


def averaged(fine: View, camera: Camera, has_sky: bool, blur: float = 0.0) -> View:
    """Take a view of `finer` back to the camera's size. Without a sky, only what is hit counts."""
    if (side := len(fine.mask) // camera.height) == 1:
        return fine
    planes = fine.colour, fine.depth, fine.mask.astype(np.float32)
    colour, depth, share = (
        cv2.resize(plane, (camera.width, camera.height), interpolation=cv2.INTER_AREA)
        for plane in ((cv2.GaussianBlur(plane, (0, 0), blur * side) for plane in planes) if blur else planes)
    )
    mask = share > (0.5 if has_sky else 0.05)
    weight = mask / np.maximum(share, 1e-6)
    return View(colour if has_sky else to_bytes(colour * weight[..., None]), depth * weight, mask)


class PointRenderer:
    """The `Renderer` protocol. Until points are loaded, each frame reads its `sources`, and keeps none."""

    def __init__(self, sources: Iterable[Callable[[], PointCloud]] = ()) -> None:
        self._sources = list(sources)

    def load(self, clouds: Iterable[PointCloud]) -> None:
        self._sources = []  # The old points go before the new are made.
        for cloud in clouds:
            self._sources += (partial(cloud.part, at, at + PIECE) for at in range(0, len(cloud), PIECE))

    def render(self, camera: Camera, sky: Array | None = None, samples: int = 1) -> View:
        canvas = Canvas(fine := finer(camera, samples))
        in_parallel(lambda read: canvas.draw(read()), self._sources)
        view = canvas.view()
        if sky is not None:
            view.colour[~view.mask] = wrapped.sample(sky, camera_rays(fine)[~view.mask])
        return averaged(view, camera, sky is not None, BLUR)
