"""Which points a viewport draws: all that look large to the viewer, and a share of the others.

Blender reads this too. Its modifier follows `Focus.shares`.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..geometry.projection import lengths
from ..types import Array

EVERYWHERE = 0.4  # Of the budget is spread evenly, so that the world is whole when the viewer turns or moves.
SIZES = 1e-5, 1.0  # Radians of a point's radius, from far under a pixel to the whole view.
_HALVINGS = 12  # Of that range, which give a size to 0.3%.


class Viewer(NamedTuple):
    eye: tuple[float, ...] = (0, 0, 0)
    forward: tuple[float, ...] = (0, 0, 0)
    cone: float = 1.0  # The cosine of the angle round `forward` that is in view. With 1, nothing is.

    def sizes(self, positions: Array, radii: Array) -> Array:
        """Return the (N,) radians that the points' radii span, or 0 out of view."""
        rays = positions - self.eye
        metres = np.maximum(lengths(rays), 1e-6)
        return radii / metres * (rays @ self.forward > self.cone * metres)


class Focus(NamedTuple):
    """Points that look smaller than `size` are thinned and grown until they look that large."""

    least: float = 1.0  # The share of the points that is drawn in any case.
    size: float = SIZES[1]

    def shares(self, sizes: Array) -> Array:
        return np.clip((sizes / self.size) ** 2, self.least, 1)


def focus_for(samples: Sequence[Array], counts: Sequence[int], budget: float) -> Focus:
    """Find the finest that the budget pays for. Each sample has `sizes` of a cloud of that many points."""
    if budget >= sum(counts):
        return Focus()
    sizes = np.concatenate(samples)
    weights = np.concatenate([np.full(len(s), n / len(s)) for s, n in zip(samples, counts, strict=True)])
    # What the view cannot use is spread evenly too.
    seen = weights @ (sizes > 0)
    spare = (budget - seen) / max(sum(counts) - seen, 1)
    least, (fine, coarse) = float(max(EVERYWHERE * budget / sum(counts), spare)), SIZES
    for _ in range(_HALVINGS):
        size = math.sqrt(fine * coarse)
        fine, coarse = (size, coarse) if Focus(least, size).shares(sizes) @ weights > budget else (fine, size)
    return Focus(least, coarse)
