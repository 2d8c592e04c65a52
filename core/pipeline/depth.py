"""Depth of a panorama in metres (section 3.1), and its sky."""

import numpy as np

from ..geometry import wrapped
from ..geometry.alignment import align, rough_nearness, stretch_distance
from ..geometry.edges import snap_edges
from ..geometry.sky import CUE_WIDTH, find_sky, open_sky
from ..geometry.tangent import tangent_views
from ..protocols import DepthNetwork
from ..types import Array

SKY_DEPTH = 45.0  # m. The network tells no distances apart beyond this, so all that is farther lies here.
NEAREST = 0.3  # m
ALIGNED_WIDTH = 1024  # The network resolves no more.


def estimate_depth(colour: Array, network: DepthNetwork, eye_height: float) -> tuple[Array, Array]:
    """(H, 2H, 3) colour to (H, 2H) float32 metres along each ray, and the bool sky mask."""
    disparities = network.disparity(tangent_views(colour))
    sure_sky = open_sky(colour, rough_nearness(disparities, CUE_WIDTH))
    inverse = align(disparities, sure_sky, eye_height, min(ALIGNED_WIDTH, colour.shape[1]))
    sky = find_sky(colour, inverse, sure_sky)
    inverse = wrapped.resize(stretch_distance(inverse, sure_sky, eye_height), colour.shape[1])
    inverse = np.clip(snap_edges(inverse, colour), 0, 1 / NEAREST)
    depth = (inverse**3 + SKY_DEPTH**-3) ** (-1 / 3)
    return np.where(sky, SKY_DEPTH, depth).astype(np.float32), sky
