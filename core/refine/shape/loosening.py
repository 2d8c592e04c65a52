"""Give a sphere's sides back some of the depth that drawing in took from them.

The bound is narrow for the sake of the openings. Between them there is room for a wider one.
"""

import numpy as np

from ...route.bounds import open_bound, own_side
from ...route.half_links import LEVEL, half_links
from ...types import Array
from ..stretch import RIVALS, Stretch
from .sliding import Slide

WIDER = 1.3  # Times as far at most. Any more, and façades and peaks look bent from the path.


def loosening(stretch: Stretch) -> Slide | None:
    """None for a sphere that was not drawn in to the open bound."""
    world, index = stretch.world, stretch.index
    links = half_links(world.graph, index)
    layouts = set(map(world.spec.link_layout, links))
    if not links or world.is_outdated or world.in_walk(index) or "tunnel" in layouts:
        return None
    others = ((np.delete(world.stations, index, axis=0) - stretch.stations[0]) * LEVEL).astype(np.float32)
    others = others[np.hypot(others[:, 0], others[:, 1]) < RIVALS]

    def slide(rays: Array, distance: Array) -> Array:
        # Drawing in adds the cubes of inverse depths. Each limit keeps the order along a ray.
        near_bound = open_bound(rays, list(links.values())) * distance
        undone = -np.log1p(-np.minimum(near_bound * near_bound * near_bound, 1 - WIDER**-3)) / 3
        return np.minimum(undone, -np.log(np.clip(own_side(rays, others) * distance, 1e-3, 1)))

    return slide
