"""Depth of a panorama in metres (section 3.1)."""

from collections.abc import Callable
from itertools import groupby
from typing import Final

import numpy as np

from ..geometry import wrapped
from ..protocols import DepthNetwork
from ..types import Array, Camera
from .alignment import align, least_inverse
from .depth_options import OPTIONS
from .detail import FULL, Detail
from .edges import attach_twigs, raise_stems, snap_edges
from .priors.horizon import open_horizon
from .priors.planes import flatten
from .priors.straightening import straighten
from .tangent import cameras_for, spare_sky, tangent_views

SKY_DEPTH: Final = 400.0  # m. From 4 m aside, all that is farther moves by half a degree at most.
NEAREST: Final = 0.3  # m
BATCH: Final = 4  # Views


def _disparities(
    colour: Array,
    sky: Array,
    cameras: tuple[Camera, ...],
    network: DepthNetwork,
    detail: Detail,
    tell: Callable[[float], None],
) -> Array:
    views, spare, answers = tangent_views(colour, cameras), spare_sky(sky, cameras), []
    for pitch, ring in groupby(range(len(cameras)), lambda k: cameras[k].pitch):
        share = detail.tilted_views if pitch else detail.level_views
        for batch in np.split(ring := list(ring), range(BATCH, len(ring), BATCH)):
            tell(batch[0] / len(views))
            answers.append(network.disparity(views[batch], share, spare[batch]))
    return np.concatenate(answers)


def estimate_depth(
    colour: Array,
    network: DepthNetwork,
    sky: Array,
    eye_height: float,
    detail: Detail = FULL,
    wanted: Array | bool = True,
    tell: Callable[[float], None] = lambda _: None,
) -> Array:
    """Turn (H, 2H, 3) colour into (H, 2H) float32 metres along each ray; `SKY_DEPTH` in the mask `sky`.

    Far from the `wanted` mask it is only a guess. `tell` gets the share that is done.
    """
    disparities = _disparities(colour, sky, cameras_for(sky, wanted), network, detail, tell)
    return depth_from(colour, disparities, sky, eye_height, wanted)


def depth_from(
    colour: Array, disparities: Array, sky: Array, eye_height: float, wanted: Array | bool = True
) -> Array:
    """Make the depth from the network's answers for `cameras_for(sky, wanted)`."""
    width = colour.shape[1]
    inverse = align(disparities, cameras_for(sky, wanted), sky, eye_height, min(OPTIONS.aligned_width, width))
    inverse = wrapped.resize(inverse, width)
    inverse = attach_twigs(np.maximum(snap_edges(inverse, colour, sky), 0), sky)
    for improve in (open_horizon, straighten, flatten):
        inverse = improve(inverse, sky, eye_height)
    inverse = raise_stems(inverse, colour, sky)
    inverse = np.cbrt(inverse * inverse * inverse + least_inverse(sky) ** 3)
    inverse = np.clip(inverse, 1 / SKY_DEPTH, 1 / NEAREST)
    return np.where(sky, SKY_DEPTH, 1 / inverse).astype(np.float32)
