"""Match at depths before and behind an estimate. Its slopes undo the foreshortening of a wide baseline."""

from typing import NamedTuple

import numpy as np

from ...geometry.wrapped import smoothstep
from ...types import Array
from .guided import contrast
from .options import OPTIONS
from .semi_global import Transition, aggregated
from .views import Views, local_mean


class DenseMatch(NamedTuple):
    inverse: Array
    confidence: Array  # From 0 to 1


def _transition(views: Views, disparity: Array, axis: int) -> Transition:
    edge = contrast(views.picture, np.roll(views.picture, -1, axis)) / np.float32(OPTIONS.p2_edge)
    cliff = np.square((np.roll(disparity, -1, axis) - disparity) / OPTIONS.p2_cliff)
    p2 = (OPTIONS.cost_unit * (OPTIONS.p1 + (OPTIONS.p2 - OPTIONS.p1) / (1 + edge + cliff))).astype(np.int16)
    p1, p2 = np.int16(OPTIONS.p1 * OPTIONS.cost_unit), np.ascontiguousarray(p2.T if axis else p2)

    def transition(path: Array, _line: int, lesser: int, _way: int) -> Array:
        bent = path + p1
        np.minimum(path, p2[lesser], out=path)
        np.minimum(path[1:], bent[:-1], out=path[1:])
        np.minimum(path[:-1], bent[1:], out=path[:-1])
        return path

    return transition


def sweep(views: Views, inverse: Array, behind: int, before: int) -> DenseMatch:
    """Try so many whole disparities behind and before the estimate."""
    steps, disparity = range(-behind, before + 1), views.disparity(inverse)
    unit, peak, (prior, slack) = OPTIONS.cost_unit, OPTIONS.peak, OPTIONS.prior
    costs = np.empty((len(inverse), len(steps), views.width), np.int16)
    for label, step in enumerate(steps):
        tried = views.inverse(disparity + step)
        cost = np.maximum(views.cost(np.maximum(tried, 0)), tried < -views.pixel / views.baseline)
        costs[:, label] = unit * (cost + prior * min(abs(step) / slack, 1))
    total = aggregated(costs, _transition(views, disparity, 0), _transition(views, disparity, 1))
    best = total.argmin(axis=1)
    beside = {by: np.clip(best + by, 0, len(steps) - 1)[:, None] for by in range(-peak, peak + 1)}
    cost_at = {by: np.take_along_axis(costs, at, 1)[:, 0] / np.float32(unit) for by, at in beside.items()}

    low, here, high = (local_mean(cost_at[by]) for by in (-1, 0, 1))
    subpixel = np.clip((low - high) / (2 * np.maximum(low + high - 2 * here, 0.01)), -0.7, 0.7)
    rise = local_mean(np.minimum(cost_at[-peak], cost_at[peak])) - here
    least = total.min(axis=1)
    for at in beside.values():
        np.put_along_axis(total, at, np.iinfo(np.int16).max, 1)
    lead = (total.min(axis=1) - least) / np.float32(4 * unit)
    confidence = smoothstep(lead, *OPTIONS.uniqueness) * smoothstep(here, *OPTIONS.fits)
    confidence *= smoothstep(rise, 0, OPTIONS.sharp) * (views.seen & (best > 0) & (best < len(steps) - 1))
    confidence *= smoothstep(views.texture, *OPTIONS.texture)  # A blank matches any other blank.
    found = views.inverse(disparity + subpixel + (best - behind).astype(np.float32))
    return DenseMatch(np.maximum(found, 0), confidence)
