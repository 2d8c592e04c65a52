"""Of several proposed depths, choose one for each pixel, so that they tear seldom and only at outlines."""

from collections.abc import Sequence

import cv2
import numpy as np

from ...types import Array
from .guided import colour_affinities
from .maps import nearness_of, steps_of
from .options import OPTIONS
from .semi_global import Transition, aggregated, transposed, volume
from .views import Views

Proposal = tuple[Array, Array | float]  # An inverse depth, and what it costs on top of its photometric cost.


def _transition(levels: Array, steps: Array, tears: Array) -> Transition:
    switches = (OPTIONS.switch_cost * OPTIONS.cost_unit * (1 - np.eye(levels.shape[1]))).astype(np.int16)
    whole_tear = np.full_like(tears[0], OPTIONS.tear_grades)  # NumPy is slow with a scalar here.

    def transition(path: Array, line: int, lesser: int, way: int) -> Array:
        # From where each proposal's surface would have gone on, to where each lies.
        cost = np.abs((levels[line] - way * steps[lesser])[:, None] - levels[line])
        np.minimum(cost, whole_tear, out=cost)
        cost *= tears[lesser]
        cost += switches[..., None]
        cost += path[:, None]
        return cost.min(axis=0)

    return transition


def chosen(views: Views, proposals: Sequence[Proposal], tear_cost: float) -> tuple[Array, Array]:
    """Return the inverse depth of the best proposal for each pixel, and its number."""
    return cheapest(views, [(inverse, views.cost(inverse) + more) for inverse, more in proposals], tear_cost)


def cheapest(views: Views, proposals: Sequence[tuple[Array, Array]], tear_cost: float) -> tuple[Array, Array]:
    """Choose as `chosen` does, among inverse depths that come with their whole costs."""
    unit, grades = OPTIONS.cost_unit, OPTIONS.tear_grades / OPTIONS.tear
    nearness = [nearness_of(inverse) for inverse, _ in proposals]
    levels = volume(nearness, grades)
    down, across = (volume((steps_of(plane, axis) for plane in nearness), grades) for axis in (0, 1))
    known = np.stack([steps_of(nearness[0], axis) for axis in (0, 1)]) / OPTIONS.known_step
    affinities = colour_affinities(views.picture, OPTIONS.outline) / (1 + np.square(known))
    affinities = np.maximum(affinities, OPTIONS.at_outline) * views.land
    tears = volume(affinities, tear_cost * unit / OPTIONS.tear_grades)
    total = aggregated(
        volume((cost for _, cost in proposals), unit),
        _transition(levels, down, tears[:, 0]),
        _transition(transposed(levels), transposed(across), transposed(tears)[:, 1]),
    )
    # Pixels vote with those around them, or the paths would comb each border.
    behind = np.minimum(total - total.min(axis=1, keepdims=True), 2 * unit)
    best = np.argmin([cv2.GaussianBlur(behind[:, k], (5, 5), 1.0) for k in range(len(proposals))], axis=0)
    return np.take_along_axis(np.stack([inverse for inverse, _ in proposals]), best[None], 0)[0], best
