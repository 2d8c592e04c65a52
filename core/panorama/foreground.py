"""Appendix A: which masks stand in front of their surroundings."""

import cv2
import numpy as np

from ..geometry import wrapped
from ..types import Array

CANNY_THRESHOLDS = (0.025, 0.06)  # Change of log depth for each degree.
EDGE_SLACK = 1.0  # Degrees by which the network's edges may miss the picture's.
EPSILON = 1.2  # Degrees to each side of a boundary at which depth is compared.
MIN_SAMPLES = 10
MIN_ON_EDGES = 0.12  # Of a boundary. A bush has a depth edge only along its top.


def _gradient(plane: Array) -> tuple[Array, Array]:
    return cv2.Sobel(plane, cv2.CV_32F, 1, 0, scale=1 / 8), cv2.Sobel(plane, cv2.CV_32F, 0, 1, scale=1 / 8)


def depth_edges(depth: Array, ground_inverse: Array) -> Array:
    """Canny edges C of a depth panorama. Receding ground is no edge, so depth is taken relative to it."""
    relative = np.log(1 / depth / np.maximum(ground_inverse, 0.1)).astype(np.float32)
    unit = 2000 * wrapped.per_degree(depth)  # Canny wants 16-bit gradients.

    def canny(padded: Array) -> Array:
        across, down = (np.clip(part * unit, -2e4, 2e4).astype(np.int16) for part in _gradient(padded))
        low, high = (2000 * limit for limit in CANNY_THRESHOLDS)
        return cv2.Canny(across, down, low, high, L2gradient=True)

    return wrapped.across_seam(canny, relative, depth.shape[1] / 8) > 0


def foreground_score(mask: Array, log_depths: Array, edges: Array, epsilon: float) -> float:
    """s_k: the mean outward jump in log depth, over the boundary pixels that lie on depth edges.

    The three arrays are one crop of the panorama, and `epsilon` is in its pixels. Positive means in front.
    """
    inside = mask.astype(np.float32)
    boundary = mask & (cv2.erode(inside, np.ones((3, 3), np.uint8)) == 0)
    rows, columns = np.nonzero(boundary & edges)
    if len(rows) < max(MIN_SAMPLES, MIN_ON_EDGES * boundary.sum()):
        return 0.0
    inward = np.stack([part[rows, columns] for part in _gradient(cv2.GaussianBlur(inside, (0, 0), 1.0))])
    across, down = -epsilon * inward / np.maximum(np.hypot(*inward), 1e-6)
    outer = wrapped.remap(log_depths, columns + across, rows + down)
    inner = wrapped.remap(log_depths, columns - across, rows - down)
    return float(np.mean(outer - inner))


def hull(depth: Array, usable: Array) -> Array:
    """h(y): the farthest usable depth of each row, as a column."""
    farthest = np.where(usable, depth, 0).max(axis=1, keepdims=True)
    return np.where(farthest > 0, farthest, depth.max(axis=1, keepdims=True))
