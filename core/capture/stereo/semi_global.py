"""Semi-global aggregation (Hirschmüller 2008) finds the cheapest path to each label, from four sides.

Cost volumes are (H, labels, W) int16, so that each step works on whole rows.
"""

from collections.abc import Callable, Iterable

import cv2
import numpy as np

from ...types import Array
from .options import OPTIONS

# It takes the (labels, M) costs of paths to one line, the next line, the lesser of the two lines' numbers,
# and the direction as 1 or -1. It gives the costs of going on to the next line.
Transition = Callable[[Array, int, int, int], Array]


def volume(planes: Iterable[Array], scale: float) -> Array:
    return np.stack([np.rint(plane * scale).astype(np.int16) for plane in planes], axis=1)


def transposed(stack: Array) -> Array:
    return np.stack([cv2.transpose(plane) for plane in stack.swapaxes(0, 1)], axis=1)


def _from_both_ends(costs: Array, transition: Transition, run_up: int) -> Array:
    total, forth = np.zeros_like(costs), np.arange(-run_up, len(costs)) % len(costs)
    for way, lines in ((1, forth), (-1, len(costs) - 1 - forth)):
        path = np.zeros_like(costs[0])
        for count, line in enumerate(lines.tolist()):
            path = transition(path - path.min(axis=0), line, line - (way > 0), way)
            path += costs[line]
            if count >= run_up:
                total[line] += path
    return total


def aggregated(costs: Array, down: Transition, across: Transition) -> Array:
    """Sum the four paths. `across` works on transposed volumes."""
    total = _from_both_ends(costs, down, 0)
    total += transposed(_from_both_ends(transposed(costs), across, OPTIONS.run_up))
    return total
