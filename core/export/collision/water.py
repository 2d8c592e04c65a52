"""Which points on a part's land are water, by the mask of its panorama."""

from collections.abc import Callable

import numpy as np

from ...geometry import wrapped
from ...geometry.projection import rotation
from ...route.half_links import climb
from ...storage.pictures.edits import read_edit_mask
from ...storage.world import WATER, World, is_join, number_of
from ...types import Array


def water_of(world: World, part: str) -> Callable[[Array], Array] | None:
    """Return None if it has none. Land has only slid along its rays, and climbed with the path."""
    path = world.file(part, WATER)
    if not path.is_file() or not (mask := read_edit_mask(path)).any():
        return None
    graph, number, eye = world.graph, number_of(part), world.eye_of(part)
    if is_join(part):
        line, yaw = graph.links[number].line, 0.0
    else:
        line = eye[None] if graph.place_of(number).is_captured else graph.line_around(number)
        yaw = world.yaw(number)

    def is_water(points: Array) -> Array:
        if not len(points):
            return np.zeros(0, bool)
        rays = points - eye
        rays[:, 2] -= climb(line, eye, rays[:, :2])
        return wrapped.sample(mask, (rays @ rotation(yaw)).astype(np.float32))

    return is_water
