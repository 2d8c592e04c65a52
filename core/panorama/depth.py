"""Depth of a panorama in metres (section 3.1), and its sky."""

from collections.abc import Callable

import numpy as np

from ..geometry import wrapped
from ..protocols import DepthNetwork
from ..types import Array
from .alignment import align, rough_nearness, stretch_distance
from .detail import FULL, Detail
from .edges import snap_edges
from .sky_rules import CUE_WIDTH, find_sky, open_sky
from .tangent import CAMERAS, tangent_views

SKY_DEPTH = 45.0  # m. The network tells no distances apart beyond this, so all that is farther lies here.
NEAREST = 0.3  # m
ALIGNED_WIDTH = 1024  # The network resolves no more.
BATCH = 4  # Views. It divides the ring of level ones.


def view_disparities(
    colour: Array, network: DepthNetwork, detail: Detail, tell: Callable[[float], None] = lambda _: None
) -> Array:
    """The network's answer for each tangent view. `tell` gets the share that is done."""
    views, answers = tangent_views(colour), []
    for start in range(0, len(views), BATCH):
        tell(start / len(views))
        share = detail.tilted_views if CAMERAS[start].pitch else detail.level_views
        answers.append(network.disparity(views[start : start + BATCH], share))
    return np.concatenate(answers)


def estimate_depth(
    colour: Array, network: DepthNetwork, eye_height: float, detail: Detail = FULL
) -> tuple[Array, Array]:
    """(H, 2H, 3) colour to (H, 2H) float32 metres along each ray, and the bool sky mask."""
    return depth_from(colour, view_disparities(colour, network, detail), eye_height)


def depth_from(colour: Array, disparities: Array, eye_height: float) -> tuple[Array, Array]:
    sure_sky = open_sky(colour, rough_nearness(disparities, CUE_WIDTH))
    inverse = align(disparities, sure_sky, eye_height, min(ALIGNED_WIDTH, colour.shape[1]))
    sky = find_sky(colour, inverse, sure_sky)
    inverse = wrapped.resize(stretch_distance(inverse, sure_sky, eye_height), colour.shape[1])
    inverse = np.clip(snap_edges(inverse, colour), 0, 1 / NEAREST)
    depth = (inverse**3 + SKY_DEPTH**-3) ** (-1 / 3)
    return np.where(sky, SKY_DEPTH, depth).astype(np.float32), sky
