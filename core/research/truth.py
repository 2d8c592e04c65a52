"""Ground truth: panoramas, depth and views of a procedural scene, each rendered once and kept."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from ..evaluation.poses import VIEW_SAMPLES, panorama_camera
from ..spec import PANORAMA_WIDTHS, Stop, WorldSpec
from ..storage.images import read_colour, read_floats, write_image
from ..types import Array, Camera

SCENES = ("terrain", "forest", "canyon", "street", "room")
SPHERES = 3  # As in the paper's experiments.
EYE_HEIGHT = 1.7  # m above the trail, which is at height 0.
SPACING = 8.0  # m
VIEW_STATION = 1  # The middle one.
VIEW_DISTANCES = (0, 1, 2, 4)  # m from it.


class Blender(Protocol):
    scratch: Path

    def call(self, function: str, **arguments: Any) -> Any: ...


class JoinedSpec(WorldSpec):
    """A scene's stations do show one place, but it is their joins that are measured."""

    def may_capture(self, index: int) -> bool:
        return False


def station(index: int) -> Array:
    return np.array([index * SPACING, 0, EYE_HEIGHT])


def render_truth(blender: Blender, path: Path, camera: Camera, samples: int, **options: float) -> None:
    """Render the scene that `blender` holds: its depth into an `.exr`, and its colour into any other file."""
    is_depth = path.suffix == ".exr"
    scratch = blender.scratch / ("truth.exr" if is_depth else "truth.png")
    blender.call("procedural_scenes.render", path=str(scratch), samples=samples, **vars(camera), **options)
    write_image(path, read_floats(scratch)[..., 0] if is_depth else read_colour(scratch))


@dataclass
class Truth:
    """A scene needs `blender` to itself, from the first picture that `folder` lacks to the last."""

    blender: Blender
    folder: Path
    name: str
    seed: int
    quality: str
    _built: bool = False

    def spec(self, spheres: int = SPHERES) -> WorldSpec:
        """Describe a world whose coordinates are the scene's."""
        stops = tuple(Stop(str(self._panorama(index, ".png")), heading=0) for index in range(spheres))
        return JoinedSpec(stops, quality=self.quality, eye_height=EYE_HEIGHT, spacing=SPACING)

    def panorama(self, index: int) -> Array:
        return read_colour(self._panorama(index, ".png"))

    def depth(self, index: int) -> Array:
        """Return the metres along each ray, and 0 for the sky."""
        return read_floats(self._panorama(index, ".exr"))[..., 0]

    def view(self, camera: Camera) -> Array:
        return read_colour(self._view(camera, ".png"))

    def view_depth(self, camera: Camera) -> Array:
        return read_floats(self._view(camera, ".exr"))[..., 0]

    def _view(self, camera: Camera, suffix: str) -> Path:
        x, y, _ = camera.position
        name = f"x{x:g}_y{y:g}_yaw{camera.yaw:g}_pitch{camera.pitch:g}_{camera.width}px{suffix}"
        return self._rendered(self.folder / "views" / name, camera)

    def _panorama(self, index: int, suffix: str) -> Path:
        camera = panorama_camera(station(index), PANORAMA_WIDTHS[self.quality])
        return self._rendered(self.folder / self.quality / f"station_{index}{suffix}", camera)

    def _rendered(self, path: Path, camera: Camera) -> Path:
        if not path.is_file():
            if not self._built:
                free = [(VIEW_STATION * SPACING, side * far) for far in VIEW_DISTANCES for side in (1, -1)]
                self.blender.call("procedural_scenes.build", name=self.name, seed=self.seed, viewpoints=free)
                self._built = True
            render_truth(self.blender, path, camera, VIEW_SAMPLES)
        return path
