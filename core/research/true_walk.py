"""A walk with a 360° camera through a procedural scene: its photographs, and the truth about them."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from ..evaluation.poses import VIEW_SAMPLES, panorama_camera
from ..storage.atomic import write_json
from ..storage.images import read_colour, read_floats
from ..types import Array, Camera
from .truth import EYE_HEIGHT, SCENES, Blender, render_truth

PHOTOGRAPH_SAMPLES = 2  # What stays of the aliasing is the photograph's noise.
BETWEEN_WIDTH = 1024  # Twice the width at which panoramas are compared.
MAX_TILT = 4.0  # Degrees of pitch and of roll, as on a pole held by hand.
MAX_STOPS = 0.4  # Of exposure, up or down.
STRAY = 0.04  # Of each step: how far the seed moves a station, so that no two seeds share their steps.
STAIRS = {"street": 8.0}  # The x at which a flight starts.
# The x, y of each station. The room's walk passes a doorway, and the terrain's returns to its start.
PLANS = {
    "terrain": ((7, 0), (9.6, 0.3), (10.8, 1.9), (9.2, 3.6), (7.0, 2.6), (6.7, 0.6)),
    "forest": ((6, 0), (7.1, 0.1), (9.9, -0.2), (11.5, 0.8), (11.8, 2.9)),
    "canyon": ((6, 0), (8.8, 0.3), (10.4, 0), (11.3, -0.7), (11.6, -3.1)),
    "street": ((4.4, -1.2), (6.8, 0), (9.1, 0.1), (11.6, -0.1), (12.3, 1.0)),
    "room": ((0.8, -0.2), (1.6, 0), (1.92, 0.02), (2.75, 0.1), (3.1, 0.6)),
}
# It leads down the street.
LONG_PLAN = tuple((1.3 * k - 20 + 0.3 * (k % 2), 0.8 * float(np.sin(k / 3))) for k in range(40))


@dataclass
class TrueWalk:
    """Each picture is rendered once. It needs `blender` to itself from the first missing one to the last."""

    blender: Blender
    folder: Path
    name: str
    seed: int
    width: int
    plan: tuple[tuple[float, float], ...] | None = None  # In place of the scene's own, and with no stairs.

    def __post_init__(self) -> None:
        random = np.random.default_rng([self.seed, SCENES.index(self.name)])
        plan = np.array(self.plan or PLANS[self.name], float)
        count, steps = len(plan), np.diff(plan, axis=0)
        steps += np.linalg.norm(steps, axis=1, keepdims=True) * random.uniform(-STRAY, STRAY, steps.shape)
        self._plan = np.cumsum([plan[0], *steps], axis=0)
        self._angles = random.uniform(-1, 1, (count, 3)) * (180, MAX_TILT, MAX_TILT)  # Yaw, pitch, roll.
        self.stops = random.uniform(-MAX_STOPS, MAX_STOPS, count)

    def __len__(self) -> int:
        return len(self._plan)

    @cached_property
    def positions(self) -> Array:
        """Return the (N, 3) positions of the camera, which is at eye height over the ground."""
        if not (path := self.folder / "positions.json").is_file():
            write_json(path, np.column_stack([self._plan, self._ground + EYE_HEIGHT]).tolist())
        return np.array(json.loads(path.read_bytes()))

    @property
    def rotations(self) -> Array:
        """Return (N, 3, 3) matrices, whose columns are each photograph's forward, left and up."""
        return Rotation.from_euler("ZYX", self._angles * (1, -1, 1), degrees=True).as_matrix()

    @property
    def halfway(self) -> Array:
        return (self.positions[:-1] + self.positions[1:]) / 2

    def photographs(self, count: int | None = None) -> list[Path]:
        return [self._from_station(index, f"photographs/{index}.jpg") for index in range(count or len(self))]

    def depth(self, index: int) -> Array:
        """Return the metres along each ray of a photograph, and 0 for the sky."""
        return read_floats(self._from_station(index, f"depth/{index}.exr"))[..., 0]

    def between(self, index: int) -> Array:
        """Return the panorama half way to the next station, in the scene's axes and at its own exposure."""
        camera = panorama_camera(self.halfway[index], min(BETWEEN_WIDTH, self.width))
        return read_colour(self._rendered(f"between/{index}.png", camera, VIEW_SAMPLES))

    @cached_property
    def _ground(self) -> Array:
        """Build the scene, and return the height of the ground under each station."""
        free = np.vstack([self._plan, (self._plan[:-1] + self._plan[1:]) / 2]).tolist()
        scene = {"name": self.name, "seed": self.seed, "stairs": None if self.plan else STAIRS.get(self.name)}
        return np.array(self.blender.call("procedural_scenes.build", viewpoints=free, **scene))[: len(self)]

    def _from_station(self, index: int, name: str) -> Path:
        yaw, pitch, roll = self._angles[index].tolist()
        camera = replace(panorama_camera(self.positions[index], self.width), yaw=yaw, pitch=pitch)
        return self._rendered(name, camera, PHOTOGRAPH_SAMPLES, roll=roll, stops=float(self.stops[index]))

    def _rendered(self, name: str, camera: Camera, samples: int, **options: float) -> Path:
        if not (path := self.folder / name).is_file():
            _ = self._ground
            render_truth(self.blender, path, camera, samples, **options)
        return path
