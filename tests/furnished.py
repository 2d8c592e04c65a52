"""A ray-cast flat with blank walls, a doorway, furniture and stairs, and a bent estimate of its depth."""

from typing import NamedTuple

import cv2
import numpy as np
from sphericaldreamer.core.capture.photograph import Photograph
from sphericaldreamer.core.geometry import wrapped
from sphericaldreamer.core.geometry.projection import panorama_rays

EYE = 1.6


class Box(NamedTuple):
    x: tuple
    y: tuple
    z: tuple
    colour: tuple
    grain: float = 25.0  # Levels of texture.


FLAT = {
    "floor": Box((-4, 8), (-3, 3), (-1, 0), (150, 115, 80)),
    "ceiling": Box((-4, 8), (-3, 3), (2.7, 3), (225, 225, 220), 0),
    "blank wall": Box((-4, 8), (2.1, 3), (0, 3), (205, 200, 185), 0),
    "brick wall": Box((-4, 8), (-3, -2.4), (0, 3), (160, 95, 75)),
    "back wall": Box((-4, -3.2), (-3, 3), (0, 3), (190, 200, 205), 0),
    "far wall": Box((7, 8), (-3, 3), (0, 3), (120, 150, 120)),
    "left of door": Box((3.4, 3.55), (0.7, 3), (0, 3), (200, 195, 185), 0),
    "right of door": Box((3.4, 3.55), (-3, -0.4), (0, 3), (200, 195, 185), 0),
    "lintel": Box((3.4, 3.55), (-0.4, 0.7), (2.1, 3), (200, 195, 185), 0),
    "picture": Box((0.9, 1.7), (2.07, 2.2), (1.2, 1.9), (90, 110, 150), 40),
    "cupboard": Box((-2.0, -1.1), (1.4, 2.2), (0, 1.9), (100, 70, 50)),
    "table": Box((1.3, 2.4), (-1.6, -0.8), (0, 0.75), (60, 90, 130)),
    "post": Box((0.2, 0.36), (-1.5, -1.34), (0, 3), (50, 55, 55)),
    **{
        f"step {k}": Box((-3.2, -1.5 - 0.3 * k), (-2.4, -0.6), (0, 0.2 * k + 0.2), (150, 150, 145))
        for k in range(5)
    },
}
WALK = [(0, 0), (0.7, 0.1), (-0.7, 0.05), (1.4, 0.15), (-1.3, -0.1)]  # The station, then its neighbours.


def cast(place, width, boxes):
    """Float colour, depth, and the number of the box that each pixel shows."""
    eye, rays = np.float32([*place, EYE]), panorama_rays(width)
    inverse = np.moveaxis(1 / rays, -1, 0)
    depth, shown, face = np.full(rays.shape[:2], np.inf, np.float32), *np.zeros((2, *rays.shape[:2]), int)
    for number, box in enumerate(boxes):
        low, high = (np.float32(box[:3]).T - eye)[..., None, None] * inverse
        enter = np.minimum(low, high)
        reached = enter.max(axis=0)
        hit = (reached > 0) & (reached < np.minimum(np.maximum(low, high).min(axis=0), depth))
        depth[hit], shown[hit], face[hit] = reached[hit], number, enter[:, hit].argmax(axis=0)
    random = np.random.default_rng(0)
    waves = (random.normal(size=(3, 16)) * np.geomspace(4, 25, 16)).astype(np.float32)
    texture = (
        np.sin((eye + rays * depth[..., None]) @ waves + np.arange(16, dtype=np.float32)).sum(axis=-1) / 4
    )
    colour, grain = (
        np.float32([box.colour for box in boxes])[shown],
        np.float32([box.grain for box in boxes])[shown],
    )
    return (colour + (grain * texture)[..., None]) * np.float32([0.85, 0.95, 1.05])[face, None], depth, shown


def estimated(depth):
    """Bent by up to a fifth, and soft at its edges."""
    rays = panorama_rays(depth.shape[1])
    bend = 0.08 + 0.08 * np.sin(3 * rays[..., 0] + 2 * rays[..., 2]) + 0.05 * np.sin(5 * rays[..., 1] + 1)
    return np.exp(bend) / wrapped.blur(1 / depth, 0.5 * wrapped.per_degree(depth))


def station(place, width, boxes=None, exposure=1.0):
    """Return its photograph, its true depth, the number of each pixel's box, and points on its corners."""
    boxes = list(FLAT.values()) if boxes is None else boxes
    colour, depth, shown = cast(place, width, boxes)
    noise = np.random.default_rng(round(1000 + 100 * place[0])).normal(size=colour.shape)
    colour = np.clip(exposure * wrapped.blur(colour, 0.5) + noise, 0, 255).astype(np.uint8)
    column, row = cv2.goodFeaturesToTrack(colour[..., 1].copy(), 150, 0.03, 5)[:, 0].astype(int).T
    points = (panorama_rays(width) * depth[..., None])[row, column]
    nowhere = np.zeros(depth.shape, bool)
    photograph = Photograph(np.array([*place, EYE]), colour, estimated(depth), 0 * depth, nowhere, nowhere)
    return photograph, depth, shown, points
