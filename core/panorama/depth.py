"""Depth of a panorama in metres (section 3.1)."""

from collections.abc import Callable

import numpy as np

from ..geometry import wrapped
from ..protocols import DepthNetwork
from ..types import Array
from .alignment import align
from .detail import FULL, Detail
from .edges import attach_twigs, snap_edges
from .planes import flatten
from .straightening import straighten
from .tangent import CAMERAS, tangent_views

SKY_DEPTH = 400.0  # m. From 4 m aside, all that is farther moves by half a degree at most.
NEAREST = 0.3  # m
TALLEST = 45.0  # m above the eye: high trees and houses. It bounds only land that the network calls infinite.
SKYLINE_BLUR = 14.0  # Degrees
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
    colour: Array, network: DepthNetwork, sky: Array, eye_height: float, detail: Detail = FULL
) -> Array:
    """(H, 2H, 3) colour to (H, 2H) float32 metres along each ray; `SKY_DEPTH` in the bool mask `sky`."""
    return depth_from(colour, view_disparities(colour, network, detail), sky, eye_height)


def _least_inverse(sky: Array) -> Array:
    """(1, W). The network calls the farthest land of any view infinite, but a high skyline is never far."""
    land = 1 - wrapped.resize(sky.astype(np.float32), 360)[:90].mean(axis=0, keepdims=True)
    skyline = wrapped.blur(np.minimum(land * np.pi / 2, np.pi / 4), SKYLINE_BLUR)[0]
    degrees = (np.arange(sky.shape[1]) + 0.5) * 360 / sky.shape[1] - 0.5
    return np.interp(degrees, np.arange(360), np.tan(skyline) / TALLEST, period=360).astype(np.float32)[None]


def depth_from(colour: Array, disparities: Array, sky: Array, eye_height: float) -> Array:
    width = colour.shape[1]
    inverse = wrapped.resize(align(disparities, sky, eye_height, min(ALIGNED_WIDTH, width)), width)
    inverse = attach_twigs(np.maximum(snap_edges(inverse, colour, sky), 0), sky)
    inverse = flatten(straighten(inverse, sky, eye_height), sky, eye_height)
    inverse = np.clip(np.cbrt(inverse**3 + _least_inverse(sky) ** 3), 1 / SKY_DEPTH, 1 / NEAREST)
    return np.where(sky, SKY_DEPTH, 1 / inverse).astype(np.float32)
