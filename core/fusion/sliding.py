"""Slide land along its rays, which the station cannot see: in to a bound, and out of the walker's way.

Everything here is inverse depth, in 1/m, for (..., 3) unit rays.
"""

import numpy as np

from ..geometry.wrapped import smoothstep
from ..route.half_links import HalfLink
from ..types import Array
from .options import OPENING_OPTIONS


def drawn_in(inverse: Array, bound: Array) -> Array:
    """Monotonic, so nothing changes places. Within half the bound, depth changes by 4% at most."""
    return np.cbrt(inverse * inverse * inverse + bound * bound * bound)


def _aside(left: Array, link: HalfLink, metres: float) -> Array:
    """How many times leftward distances exceed `metres` beside the path."""
    return np.maximum(left / (link.left + metres), -left / (link.right + metres))


def corridor(rays: Array, link: HalfLink, eye_height: float) -> Array:
    """The wall, roof and floor of the space that a walker needs, all along the link's axis."""
    left, up = rays @ link.frame[:, 1], rays[..., 2]
    wall = _aside(left, link, OPENING_OPTIONS.corridor)
    return np.maximum(np.hypot(wall, np.maximum(up, 0) / OPENING_OPTIONS.headroom), -up / eye_height)


def cleared(inverse: Array, rays: Array, link: HalfLink, eye_height: float) -> Array:
    """Push what is in the way out to the corridor, and ease the walked strip to one level."""
    floor = np.maximum(-rays[..., 2], 1e-6) / np.float32(eye_height)
    ahead, left = rays @ link.axis, rays @ link.frame[:, 1] / floor
    beside = np.hypot(
        np.maximum(np.maximum(left - link.left, -left - link.right), 0), np.minimum(ahead, 0) / floor
    )
    eased = smoothstep(beside, OPENING_OPTIONS.verge, OPENING_OPTIONS.corridor)
    # What stands on the verge keeps its shape; only dips are filled that far out.
    inverse = inverse + eased * np.maximum(floor - inverse, 0)
    behind = np.abs(np.minimum(ahead, 0)) / np.float32(OPENING_OPTIONS.corridor)
    return np.minimum(inverse, np.maximum(corridor(rays, link, eye_height), np.maximum(behind, 1e-3)))
