"""Match at depths before and behind an estimate. Its slopes undo the foreshortening of a long step."""

from typing import NamedTuple

import numpy as np

from ...geometry import wrapped
from ...types import Array
from .guided import contrast
from .pairs import Pairs, local_mean
from .paths import UNIT, Stride, aggregated

BEND, JUMP = 0.35, 4.0  # What it costs to differ from the next pixel by one step, and by more.
EDGE = 12.0  # Levels between two pixels that halve the cost of a jump.
CLIFF = 4.0  # Steps between them in the estimate that do the same.
PULL, SLACK = 0.06, 4  # The cost of leaving the estimate, and the steps over which it rises.
RIVAL = 2  # Steps beyond which a depth is another match.
CLEAR = (0.1, 0.8)  # Lead over the best rival, from none to enough.
FITS = (0.6, 0.3)  # Cost, from no match to a good one.
TEXTURED = (0.3, 1.5)  # Levels², from a camera's noise to a surface's texture.
SHARP = 0.1  # A rise in cost, `RIVAL` steps away, that pins the depth.


class Match(NamedTuple):
    inverse: Array
    belief: Array  # From 0 to 1


def _stride(pairs: Pairs, parallax: Array, axis: int) -> Stride:
    edge = contrast(pairs.picture, np.roll(pairs.picture, -1, axis)) / np.float32(EDGE)
    cliff = np.square((np.roll(parallax, -1, axis) - parallax) / CLIFF)
    jumps = (UNIT * (BEND + (JUMP - BEND) / (1 + edge + cliff))).astype(np.int16)
    jumps, bend = np.ascontiguousarray(jumps.T if axis else jumps), np.int16(BEND * UNIT)

    def stride(path: Array, _line: int, link: int, _way: int) -> Array:
        bent = path + bend
        np.minimum(path, jumps[link], out=path)
        np.minimum(path[1:], bent[:-1], out=path[1:])
        np.minimum(path[:-1], bent[1:], out=path[:-1])
        return path

    return stride


def sweep(pairs: Pairs, inverse: Array, behind: int, before: int) -> Match:
    """So many steps of one pixel's parallax."""
    steps, parallax = range(-behind, before + 1), pairs.parallax(inverse)
    costs = np.empty((len(inverse), len(steps), pairs.width), np.int16)
    for label, step in enumerate(steps):
        tried = pairs.inverse(parallax + step)
        cost = np.maximum(pairs.cost(np.maximum(tried, 0)), tried < -pairs.pixel / pairs.baseline)
        costs[:, label] = UNIT * (cost + PULL * min(abs(step) / SLACK, 1))
    total = aggregated(costs, _stride(pairs, parallax, 0), _stride(pairs, parallax, 1))
    best = total.argmin(axis=1)
    beside = {by: np.clip(best + by, 0, len(steps) - 1)[:, None] for by in range(-RIVAL, RIVAL + 1)}
    cost_at = {by: np.take_along_axis(costs, at, 1)[:, 0] / np.float32(UNIT) for by, at in beside.items()}

    low, here, high = (local_mean(cost_at[by]) for by in (-1, 0, 1))
    fraction = np.clip((low - high) / (2 * np.maximum(low + high - 2 * here, 0.01)), -0.7, 0.7)
    rise = local_mean(np.minimum(cost_at[-RIVAL], cost_at[RIVAL])) - here
    least = total.min(axis=1)
    for at in beside.values():
        np.put_along_axis(total, at, np.iinfo(np.int16).max, 1)
    lead = (total.min(axis=1) - least) / np.float32(4 * UNIT)
    belief = wrapped.smoothstep(lead, *CLEAR) * wrapped.smoothstep(here, *FITS)
    belief *= wrapped.smoothstep(rise, 0, SHARP) * (pairs.seen & (best > 0) & (best < len(steps) - 1))
    # A blank matches any other blank.
    belief *= wrapped.smoothstep(pairs.texture, *TEXTURED)
    found = pairs.inverse(parallax + fraction + (best - behind).astype(np.float32))
    return Match(np.maximum(found, 0), belief)
