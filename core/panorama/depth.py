"""Depth of a panorama in metres (section 3.1)."""

from collections.abc import Callable

import numpy as np

from ..geometry import wrapped
from ..protocols import DepthNetwork
from ..types import Array
from .alignment import align, least_inverse
from .detail import FULL, Detail
from .edges import attach_twigs, raise_stems, snap_edges
from .priors.horizon import open_horizon
from .priors.planes import flatten
from .priors.straightening import straighten
from .tangent import CAMERAS, cameras_for, tangent_views

SKY_DEPTH = 400.0  # m. From 4 m aside, all that is farther moves by half a degree at most.
NEAREST = 0.3  # m
ALIGNED_WIDTH = 1024  # The network resolves no more.
BATCH = 4  # Views. It divides the ring of level ones.


def view_disparities(
    colour: Array,
    network: DepthNetwork,
    sky: Array,
    detail: Detail,
    tell: Callable[[float], None] = lambda _: None,
) -> Array:
    """The network's answer for each view that shows land. `tell` gets the share that is done."""
    views, answers = tangent_views(colour, cameras_for(sky)), []
    for start in range(0, len(views), BATCH):
        tell(start / len(views))
        share = detail.tilted_views if CAMERAS[start].pitch else detail.level_views
        answers.append(network.disparity(views[start : start + BATCH], share))
    return np.concatenate(answers)


def estimate_depth(
    colour: Array, network: DepthNetwork, sky: Array, eye_height: float, detail: Detail = FULL
) -> Array:
    """(H, 2H, 3) colour to (H, 2H) float32 metres along each ray; `SKY_DEPTH` in the bool mask `sky`."""
    return depth_from(colour, view_disparities(colour, network, sky, detail), sky, eye_height)


def depth_from(colour: Array, disparities: Array, sky: Array, eye_height: float) -> Array:
    width = colour.shape[1]
    inverse = wrapped.resize(align(disparities, sky, eye_height, min(ALIGNED_WIDTH, width)), width)
    inverse = attach_twigs(np.maximum(snap_edges(inverse, colour, sky), 0), sky)
    for improve in (open_horizon, straighten, flatten):
        inverse = improve(inverse, sky, eye_height)
    inverse = raise_stems(inverse, colour, sky)
    inverse = np.clip(np.cbrt(inverse**3 + least_inverse(sky) ** 3), 1 / SKY_DEPTH, 1 / NEAREST)
    return np.where(sky, SKY_DEPTH, 1 / inverse).astype(np.float32)
