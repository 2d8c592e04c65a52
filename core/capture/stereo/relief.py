"""Bend an estimate toward its matches. Where they say nothing, it keeps its own shape."""

import numpy as np

from ...geometry.wrapped import smoothstep
from ...types import Array
from .guided import colour_affinities, mean_nearby
from .maps import nearness_of, steps_of
from .options import OPTIONS
from .sweep import DenseMatch
from .views import Views, grey_of, local_mean


def affinities_of(
    views: Views, nearness: Array, colour_stop: tuple[float, float] = OPTIONS.colour_stop
) -> Array:
    """A correction stops at edges in colour and in depth."""
    steps = np.stack([steps_of(nearness, axis) for axis in (0, 1)]) / OPTIONS.depth_stop
    return colour_affinities(views.picture, *colour_stop) * (1 / (1 + np.square(np.square(steps))))


def absorbed(views: Views, inverse: Array, match: DenseMatch) -> Array:
    """Move the estimate by the robust mean of the matches on the same surface."""
    affinities, disparity = affinities_of(views, nearness_of(inverse)), views.disparity(inverse)
    for reach, limit, prior in OPTIONS.absorbing:
        residual = views.disparity(match.inverse) - disparity
        weight = match.confidence / np.square(1 + np.square(residual / limit))
        disparity += mean_nearby(residual, weight, affinities, reach, prior)[0]
    return np.maximum(views.inverse(disparity), 0)


def measured(views: Views, inverse: Array) -> tuple[Array, Array]:
    """Take one step of Gauss-Newton at each pixel. Return its disparity, and its weight in 1/pixel²."""
    disparity, noise = views.disparity(inverse), OPTIONS.noise**2
    ends = [views.inverse(disparity + by) for by in (0.5, -0.5)]
    right_hand_side, hessian = np.zeros_like(disparity), np.zeros_like(disparity)
    for source in views.sources:
        own = source.grey - source.mean
        variance = local_mean(own * own)
        near, far = (views.warped(source, end) for end in ends)
        weight = source.weight * (views.seen & (near[..., 3] == 0))
        near, far = grey_of(near), grey_of(far)
        theirs, jacobian = (near + far) / 2, near - far
        weight *= smoothstep(source.dissimilarity(theirs), *OPTIONS.alike)
        theirs -= local_mean(theirs)
        weight *= smoothstep(local_mean(own * theirs), *OPTIONS.covariance)
        gain = np.sqrt((variance + noise) / (local_mean(theirs * theirs) + noise))
        residual, jacobian = own - gain * theirs, gain * (jacobian - local_mean(jacobian))
        weight *= jacobian / (local_mean(residual * residual) + OPTIONS.unshared * variance + noise)
        right_hand_side += weight * residual
        hessian += weight * jacobian
    step, linear = right_hand_side / (hessian + 1e-9), OPTIONS.linear
    return disparity + np.clip(step, -linear, linear), hessian * (np.abs(step) < linear)


def polished(views: Views, inverse: Array) -> tuple[Array, Array]:
    """Refine below a pixel. Return also the mean weight of the measurements round each pixel."""
    affinities, disparity = affinities_of(views, nearness_of(inverse)), views.disparity(inverse)
    found, weight = measured(views, inverse)
    support = weight
    for reach, prior in OPTIONS.polishing:
        change, support = mean_nearby(found - disparity, weight, affinities, reach, prior)
        disparity += change
    return np.maximum(views.inverse(disparity), 0), support
