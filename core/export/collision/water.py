"""Which places on a part's land are water, by the mask of its panorama."""

from collections.abc import Callable

import numpy as np

from ...geometry import wrapped
from ...geometry.projection import rotation
from ...route.half_links import climb
from ...storage.pictures.edits import read_edit_mask
from ...storage.world import WATER, World
from ...types import Array


def water_of(world: World, part: str) -> Callable[[Array], Array] | None:
    """None if it has none. Land has only slid along its rays, and climbed with the path."""
    path = world.file(part, WATER)
    if not path.is_file() or not (mask := read_edit_mask(path)).any():
        return None
    route, index = world.route, int(part.partition("/")[2])
    if part.startswith("joins"):
        eye, line, yaw = route.midpoint(index), route.around(index, index + 1), 0.0
    else:
        eye, yaw = route.stations[index], route.yaw(index) + world.headings[index]
        line = eye[None] if any(index in walk for walk in world.walks) else route.between_joins(index)

    def is_water(places: Array) -> Array:
        rays = places - eye
        rays[:, 2] -= climb(line, eye, rays[:, :2])
        return (
            wrapped.sample(mask, (rays @ rotation(yaw)).astype(np.float32))
            if len(rays)
            else np.zeros(0, bool)
        )

    return is_water
