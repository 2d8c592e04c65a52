"""Semi-global aggregation (Hirschmüller 2008): the cheapest way to each label, from four sides.

Volumes are (H, labels, W) int16, so that each step works on whole rows.
"""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from ...types import Array

UNIT = 250  # Whole numbers to a cost of 1.
RUN_UP = 24  # Columns in which a path gathers its history before it crosses the seam.

# From the (labels, M) costs of ways to one line, those of going on to `line` through the link after line
# `link`. `way` is 1 or -1.
Stride = Callable[[Array, int, int, int], Array]


def volume(planes: Sequence[Array], scale: float) -> Array:
    return np.stack([np.rint(plane * scale).astype(np.int16) for plane in planes], axis=1)


def turned(stack: Array) -> Array:
    """Rows for columns."""
    result = np.empty(stack.shape[::-1], stack.dtype)
    for label in range(stack.shape[1]):
        result[:, label] = cv2.transpose(stack[:, label])
    return result


def _from_both_ends(costs: Array, stride: Stride, run_up: int) -> Array:
    total, forth = np.zeros_like(costs), np.arange(-run_up, len(costs)) % len(costs)
    for way, lines in ((1, forth), (-1, len(costs) - 1 - forth)):
        path = np.zeros_like(costs[0])
        for count, line in enumerate(lines.tolist()):
            path = stride(path - path.min(axis=0), line, line - (way > 0), way)
            path += costs[line]
            if count >= run_up:
                total[line] += path
    return total


def aggregated(costs: Array, down: Stride, across: Stride) -> Array:
    """The sum over four paths. `across` works on turned volumes."""
    total = _from_both_ends(costs, down, 0)
    total += turned(_from_both_ends(turned(costs), across, RUN_UP))
    return total
