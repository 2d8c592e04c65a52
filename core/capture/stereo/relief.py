"""Bend an estimate toward its matches. Where they say nothing, it keeps its own shape."""

import numpy as np

from ...geometry import wrapped
from ...types import Array
from .guided import Links, colour_links, depth_links, mean_nearby
from .maps import steps_of
from .nearness import nearness_of
from .pairs import NOISE, Pairs, grey_of, local_mean
from .sweep import Match

EDGE, LEAK = 20.0, 0.02  # Levels at which a correction stops spreading, and the share that goes on.
STEP = 0.03  # A step in nearness that stops it.
# Wide, then narrow: the reach in pixels, the parallax beyond which a match is of something else, and the
# mean belief that moves the estimate half way.
ABSORBING = ((14, 3.5, 0.02), (3.5, 2.0, 0.1))
POLISHING = ((12, 0.02), (3, 0.2))  # The reach, and the mean weight that moves it half way.
ALIKE = (0.6, 0.2)  # Unlikeness, from another pattern to the same one.
SHARED = (0.1, 1.0)  # Covariance in levels², from two cameras' noise to one surface's texture.
MISFIT = 0.1  # Share of a pattern's variance that two views of it never have in common.
SHADOW = 4  # Pixels
LINEAR = 3.0  # Pixels beyond which a picture's slope predicts nothing.


def _links(pairs: Pairs, inverse: Array) -> Links:
    return colour_links(pairs.picture, EDGE, LEAK) * depth_links(nearness_of(inverse), STEP)


def absorbed(pairs: Pairs, inverse: Array, match: Match) -> Array:
    links, parallax, found = _links(pairs, inverse), pairs.parallax(inverse), pairs.parallax(match.inverse)
    for reach, limit, doubt in ABSORBING:
        misfit = found - parallax
        weight = match.belief / np.square(1 + np.square(misfit / limit))
        parallax += mean_nearby(misfit, weight, links, reach, doubt)[0]
    return np.maximum(pairs.inverse(parallax), 0)


def _overshadowed(inverse: Array) -> Array:
    """The pixels whose window holds the outline of something nearer, and so measures that."""
    nearness = nearness_of(inverse)
    rim = np.zeros(nearness.shape, bool)
    for axis in (0, 1):
        step = steps_of(nearness, axis)
        rim |= (step < -STEP) | np.roll(step > STEP, 1, axis)
    return wrapped.greatest_nearby(np.where(rim, nearness, np.float32(-np.inf)), SHADOW) > nearness + 2 * STEP


def measured(pairs: Pairs, inverse: Array) -> tuple[Array, Array]:
    """One step of Gauss-Newton for each pixel: its parallax, and that figure's weight in 1/pixel²."""
    parallax = pairs.parallax(inverse)
    ends = [pairs.inverse(parallax + by) for by in (0.5, -0.5)]
    pull, weight = np.zeros_like(parallax), np.zeros_like(parallax)
    for neighbour in pairs.neighbours:
        own = neighbour.grey - neighbour.mean
        ours = local_mean(own * own)
        near, far = (pairs.warped(neighbour, end) for end in ends)
        say = neighbour.say * (pairs.seen & (near[..., 3] == 0))
        near, far = grey_of(near), grey_of(far)
        theirs, slope = (near + far) / 2, near - far
        say *= wrapped.smoothstep(neighbour.unlikeness(theirs), *ALIKE)
        theirs -= local_mean(theirs)
        say *= wrapped.smoothstep(local_mean(own * theirs), *SHARED)
        gain = np.sqrt((ours + NOISE**2) / (local_mean(theirs * theirs) + NOISE**2))
        error, slope = own - gain * theirs, gain * (slope - local_mean(slope))
        say *= slope / (local_mean(error * error) + MISFIT * ours + NOISE**2)
        pull += say * error
        weight += say * slope
    change = pull / (weight + 1e-9)
    return parallax + np.clip(change, -LINEAR, LINEAR), weight * (
        (np.abs(change) < LINEAR) & ~_overshadowed(inverse)
    )


def polished(pairs: Pairs, inverse: Array) -> tuple[Array, Array]:
    """To a fraction of a pixel; and the mean weight of the measurements round each pixel."""
    links, parallax = _links(pairs, inverse), pairs.parallax(inverse)
    found, weight = measured(pairs, inverse)
    support = weight
    for reach, doubt in POLISHING:
        change, support = mean_nearby(found - parallax, weight, links, reach, doubt)
        parallax += change
    return np.maximum(pairs.inverse(parallax), 0), support
