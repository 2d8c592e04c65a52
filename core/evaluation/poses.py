"""Where the measurements look from: the paper's three trajectories (section 4), and places along the walk."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ..geometry.route import plan_route
from ..spec import WorldSpec
from ..types import Array, Camera

TRAJECTORIES = ("rotation", "translation", "both")
POSES = 20  # In each trajectory, as in the paper.
SEED = 0
# At the centre of such a view, one pixel is one pixel of a standard-quality panorama.
VIEW_WIDTH, VIEW_HEIGHT, VIEW_FOV = 640, 480, 90.0
VIEW_SAMPLES = 4
MAX_PITCH = 30.0  # Degrees up or down, which keeps the horizon in the picture.
SIDE = 1.5  # m to each side of the path that a walker may stray.


@dataclass(frozen=True)
class Walk:
    """An (M, 3) eye line, evenly spaced in plan, by metres walked. It goes on straight and level."""

    line: Array
    length: float

    @classmethod
    def of(cls, spec: WorldSpec) -> "Walk":
        return cls(plan_route(spec).line, spec.spacing * (len(spec.stops) - 1))

    def yaws(self, walked: Array) -> Array:
        """Degrees."""
        if len(self.line) == 1:
            return np.zeros(len(walked))
        x, y = np.gradient(self.line[:, :2], axis=0).T
        return np.degrees(self._along(walked, np.unwrap(np.arctan2(y, x))))

    def positions(self, walked: Array, left: Array | float = 0.0) -> Array:
        """(N, 3), `left` metres to the side of the line."""
        yaw = np.radians(self.yaws(walked))
        beyond = walked - np.clip(walked, 0, self.length)
        x, y, z = (self._along(walked, axis) for axis in self.line.T)
        cos, sin = np.cos(yaw), np.sin(yaw)
        return np.stack([x + beyond * cos - left * sin, y + beyond * sin + left * cos, z], axis=1)

    def every(self, metres: float, beyond: float = 0.0) -> Array:
        """Distances from end to end and `beyond`, evenly spaced and at most `metres` apart."""
        span = self.length + 2 * beyond
        return np.linspace(-beyond, span - beyond, int(np.ceil(span / metres - 1e-6)) + 1)

    def height_near(self, plan: Array) -> Array:
        """Of the eye line where it is nearest to (..., 2) positions."""
        return self.line[KDTree(self.line[:, :2]).query(plan)[1], 2]

    def _along(self, walked: Array, values: Array) -> Array:
        return np.interp(walked, np.linspace(0, self.length, len(self.line)), values)


def view_camera(position: Array, yaw: float, pitch: float = 0.0, width: int = VIEW_WIDTH) -> Camera:
    x, y, z = position.tolist()
    return Camera((x, y, z), width, width * VIEW_HEIGHT // VIEW_WIDTH, float(yaw), float(pitch), VIEW_FOV)


def trajectory(walk: Walk, name: str, count: int = POSES) -> list[Camera]:
    """Seeded, and stratified in every coordinate, so that few poses still span the world."""
    random = np.random.default_rng([SEED, TRAJECTORIES.index(name)])

    def spread(low: float, high: float) -> Array:
        return low + (high - low) * (random.permutation(count) + random.random(count)) / count

    walked, left = np.zeros(count), np.zeros(count)
    turn, pitch = np.zeros(count), np.zeros(count)
    if name != "rotation":
        walked = np.sort(spread(0, walk.length) if walk.length else spread(-SIDE, SIDE))
        left = spread(-SIDE, SIDE)
    if name != "translation":
        turn, pitch = spread(0, 360), spread(-MAX_PITCH, MAX_PITCH)
    poses = zip(walk.positions(walked, left), walk.yaws(walked) + turn, pitch, strict=True)
    return [view_camera(*pose) for pose in poses]
