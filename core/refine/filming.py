"""Render the loaded world along runs of poses, as the clips that a restorer takes."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ..protocols import Renderer
from ..types import Array, Camera, Clip, View
from .anchor import Anchor
from .consistview import Fan, fan
from .holes import find_holes
from .trajectories import Pose


class Film:
    """The views from the `stations` become the anchors."""

    def __init__(self, renderer: Renderer, sky: Array, stations: Array, width: int, enclosed: bool) -> None:
        self._renderer, self._sky, self._width, self._enclosed = renderer, sky, width, enclosed
        self._anchors = [
            Anchor(station, self._render(Camera(tuple(station.tolist()), width // 2, width // 4)))
            for station in stations.astype(np.float32)
        ]

    def _render(self, camera: Camera) -> View:
        return self._renderer.render(camera, self._sky)

    def frame(self, camera: Camera, view: View | None = None) -> tuple[Array, Array, Array]:
        """Return a view's colour, its depth with the holes filled in, and its holes."""
        view = view or self._render(camera)
        return view.colour, *find_holes(view, camera, self._anchors, self._enclosed)

    def _step(self, cameras: Fan, views: Sequence[View]) -> list[Array]:
        return [np.hstack(planes) for planes in zip(*map(self.frame, cameras, views), strict=True)]

    def clips(self, runs: Sequence[Sequence[Pose]]) -> Iterator[Clip]:
        """Each run is rendered while the caller works on the one before."""
        fans = [tuple(fan(pose, self._width) for pose in run) for run in runs]

        def render(index: int) -> list[list[View]]:
            return [list(map(self._render, cameras)) for cameras in fans[index]] if index < len(fans) else []

        with ThreadPoolExecutor(1) as beside:
            rendering = beside.submit(render, 0)
            for index, cameras in enumerate(fans):
                views, rendering = rendering.result(), beside.submit(render, index + 1)
                yield Clip(cameras, *map(np.stack, zip(*map(self._step, cameras, views), strict=True)))
