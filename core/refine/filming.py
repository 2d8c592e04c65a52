"""Render the loaded world along a run of poses, as the clip that a restorer takes."""

from collections.abc import Sequence

import numpy as np

from ..protocols import Renderer
from ..types import Array, Camera, Clip
from .anchor import Anchor
from .consistview import fan, surface_points
from .grain import Grain
from .holes import find_holes
from .trajectories import Pose


class Film:
    """Made while the renderer holds the coarse world, whose views from the `stations` become the anchors."""

    def __init__(self, renderer: Renderer, sky: Array, stations: Array, width: int, enclosed: bool) -> None:
        self._renderer, self._sky, self._width, self._enclosed = renderer, sky, width, enclosed
        self.anchors = [
            Anchor(station, renderer.render(Camera(tuple(station.tolist()), width, width // 2), sky))
            for station in stations.astype(np.float32)
        ]
        self._grain = Grain(self.anchors[0].view.colour, self.anchors[0].position)

    def frame(self, camera: Camera) -> tuple[Array, Array, Array]:
        """Colour, holes and depth."""
        view = self._renderer.render(camera, self._sky)
        return view.colour, *find_holes(view, camera, self.anchors, self._enclosed)

    def clip(self, poses: Sequence[Pose]) -> Clip:
        cameras = tuple(fan(pose, self._width) for pose in poses)
        steps = [
            [np.hstack(planes) for planes in zip(*map(self.frame, views), strict=True)] for views in cameras
        ]
        colour, hole, depth = (np.stack(planes) for planes in zip(*steps, strict=True))
        grain = [
            self._grain.at(surface_points(views, each), each)
            for views, each in zip(cameras, depth, strict=True)
        ]
        return Clip(cameras, colour, depth, hole, np.stack(grain))
