"""Of several proposed depths, choose one for each pixel, so that they tear seldom and only at outlines."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ...types import Array
from .guided import colour_links
from .maps import steps_of
from .nearness import nearness_of
from .pairs import Pairs
from .paths import UNIT, Stride, aggregated, turned, volume

TEAR = 0.06  # In nearness. A greater step costs no more.
GRADES = 32  # Whole numbers to a tear.
EDGE, AT_EDGE = 12.0, 0.15  # Levels that make an outline, and the share that a tear costs on the clearest.
KNOWN = 0.1  # A step in the first proposal's nearness that halves the cost of a tear there.
SWITCH = 0.5  # The cost of changing from one proposal to another, even where they meet.


class Proposal(NamedTuple):
    inverse: Array
    surcharge: Array | float  # On top of its matching cost.


def _stride(levels: Array, steps: Array, ties: Array) -> Stride:
    switches = (SWITCH * UNIT * (1 - np.eye(levels.shape[1]))).astype(np.int16)[..., None]

    def stride(path: Array, line: int, link: int, way: int) -> Array:
        # From where each proposal's surface would have gone on, to where each lies.
        cost = np.abs((levels[line] - way * steps[link])[:, None] - levels[line])
        np.minimum(cost, np.full_like(ties[link], GRADES), out=cost)  # NumPy is slow with a scalar here.
        cost *= ties[link]
        cost += switches
        cost += path[:, None]
        return cost.min(axis=0)

    return stride


def chosen(pairs: Pairs, proposals: Sequence[Proposal], tear_cost: float) -> tuple[Array, Array]:
    """The inverse depth of the best proposal for each pixel, and its number."""
    nearness = [nearness_of(proposal.inverse) for proposal in proposals]
    levels = volume(nearness, GRADES / TEAR)
    down, across = (volume([steps_of(plane, axis) for plane in nearness], GRADES / TEAR) for axis in (0, 1))
    firmness = [
        np.maximum(ties / (1 + np.square(steps_of(nearness[0], axis) / KNOWN)), AT_EDGE) * pairs.land
        for axis, ties in colour_links(pairs.picture, EDGE).by_axis()
    ]
    ties = volume(firmness, tear_cost * UNIT / GRADES)
    total = aggregated(
        volume([pairs.cost(inverse) + surcharge for inverse, surcharge in proposals], UNIT),
        _stride(levels, down, ties[:, 0]),
        _stride(turned(levels), turned(across), turned(ties)[:, 1]),
    )
    # Pixels vote with those around them, or the paths would comb each border.
    behind = np.minimum(total - total.min(axis=1, keepdims=True), 2 * UNIT)
    best = np.argmin([cv2.GaussianBlur(behind[:, k], (5, 5), 1.0) for k in range(len(proposals))], axis=0)
    return np.take_along_axis(np.stack([inverse for inverse, _ in proposals]), best[None], 0)[0], best
