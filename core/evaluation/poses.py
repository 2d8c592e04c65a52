"""Where the measurements look from: the paper's three trajectories (section 4)."""

import numpy as np

from ..route.tour import Tour
from ..types import Array, Camera

TRAJECTORIES = ("rotation", "translation", "both")
POSES = 20  # In each trajectory, as in the paper.
SEED = 0
# At the centre of such a view, one pixel is one pixel of a standard-quality panorama.
VIEW_WIDTH, VIEW_HEIGHT, VIEW_FOV = 640, 480, 90.0
VIEW_FINENESS = 2  # Samples along each side of a pixel.
VIEW_SAMPLES = VIEW_FINENESS**2
MAX_PITCH = 30.0  # Degrees up or down, which keeps the horizon in the picture.
SIDE = 1.5  # m to each side of the path that a walker may stray.


def view_camera(position: Array, yaw: float, pitch: float = 0.0, width: int = VIEW_WIDTH) -> Camera:
    x, y, z = position.tolist()
    return Camera((x, y, z), width, width * VIEW_HEIGHT // VIEW_WIDTH, float(yaw), float(pitch), VIEW_FOV)


def panorama_camera(position: Array, width: int) -> Camera:
    x, y, z = position.tolist()
    return Camera((x, y, z), width, width // 2)


def trajectory(tour: Tour, name: str, count: int = POSES) -> list[Camera]:
    """Draw seeded poses, stratified in every coordinate so that a few still span the world."""
    random = np.random.default_rng([SEED, TRAJECTORIES.index(name)])

    def spread(low: float, high: float) -> Array:
        return low + (high - low) * (random.permutation(count) + random.random(count)) / count

    walked = left = turn = pitch = np.zeros(count)
    if name != "rotation":
        walked = np.sort(spread(0, tour.length) if tour.length else spread(-SIDE, SIDE))
        left = spread(-SIDE, SIDE)
    if name != "translation":
        turn, pitch = spread(0, 360), spread(-MAX_PITCH, MAX_PITCH)
    poses = zip(tour.positions(walked, left), tour.yaws(walked) + turn, pitch, strict=True)
    return [view_camera(*pose) for pose in poses]
