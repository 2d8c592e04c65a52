"""Appendix A: find the masks that stand in front of their surroundings."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..geometry import wrapped
from ..protocols import Segmenter
from ..types import Array
from .terrain import fit_terrain, height_above


@dataclass(frozen=True)
class ForegroundOptions:
    """The settings of `find_foreground`."""

    work_width: int = 1024
    crops: int = 3  # Overlapping squares round the horizon, so that an object on the seam is whole in one.
    crop_rows: tuple[int, int] = (40, 488)  # From 76° above the horizon to 82° below.
    # Rows of a crop that are looked at above its highest land, and below the lowest that stands. A bush's
    # near side comes out as ground, so more is needed there.
    margins: tuple[int, int] = (24, 80)
    prompts: int = 20  # For each crop, at most.
    highest_prompt: float = 2.5  # m above the ground. A canopy is all edges, and would take every prompt.
    min_iou: float = 0.7
    min_stability: float = 0.7
    min_score: float = 0.05  # The threshold t, in log depth.
    min_area: int = 40  # Pixels
    min_squat_area: int = 300  # Pixels. With fewer, anything but a post is a featureless ball.
    max_break: int = 21  # Pixels
    min_standing: float = 0.06  # m above the ground. The network flattens bushes, so this is low.
    # m. A stone that has neither looks better as part of the ground.
    min_height: float = 0.5
    min_size: float = 0.7
    max_foot: float = 0.7  # m. What starts higher would float.
    depth_noise: float = 0.005  # m of height for each square metre of distance
    farthest_object: float = 14.0  # m. Nobody walks round what is farther, so it needs no back.
    # m. A cliff or a house is land: its own depth shapes it better than its outline would.
    widest: float = 5.0
    canny_thresholds: tuple[float, float] = (0.025, 0.06)  # Change of log depth for each degree.
    edge_slack: float = 1.0  # Degrees by which the network's edges may miss the picture's.
    epsilon: float = 1.2  # Degrees to each side of a boundary at which depth is compared.
    min_samples: int = 10
    min_on_edges: float = 0.12  # Of a boundary. A bush has a depth edge only along its top.


OPTIONS = ForegroundOptions()
_ROWS = slice(*OPTIONS.crop_rows)


def _gradient(plane: Array) -> tuple[Array, Array]:
    return cv2.Sobel(plane, cv2.CV_32F, 1, 0, scale=1 / 8), cv2.Sobel(plane, cv2.CV_32F, 0, 1, scale=1 / 8)


def depth_edges(depth: Array, ground_inverse: Array) -> Array:
    """Find the Canny edges C of a depth panorama, relative to the ground, since receding is no edge."""
    relative = np.log(1 / depth / np.maximum(ground_inverse, 0.1)).astype(np.float32)
    unit = 2000 * wrapped.per_degree(depth)  # Canny wants 16-bit gradients.

    def canny(padded: Array) -> Array:
        across, down = (np.clip(part * unit, -2e4, 2e4).astype(np.int16) for part in _gradient(padded))
        low, high = (2000 * limit for limit in OPTIONS.canny_thresholds)
        return cv2.Canny(across, down, low, high, L2gradient=True)

    return wrapped.across_seam(canny, relative, depth.shape[1] / 8) > 0


def foreground_score(mask: Array, log_depths: Array, edges: Array, epsilon: float) -> float:
    """Return s_k: the mean outward jump in log depth, over the boundary pixels that lie on depth edges.

    The three arrays are one crop of the panorama, and `epsilon` is in its pixels. Positive means in front.
    """
    inside = mask.astype(np.float32)
    boundary = mask & (cv2.erode(inside, np.ones((3, 3), np.uint8)) == 0)
    rows, columns = np.nonzero(boundary & edges)
    if len(rows) < max(OPTIONS.min_samples, OPTIONS.min_on_edges * boundary.sum()):
        return 0.0
    inward = np.stack([part[rows, columns] for part in _gradient(cv2.GaussianBlur(inside, (0, 0), 1.0))])
    across, down = -epsilon * inward / np.maximum(np.hypot(*inward), 1e-6)
    outer = wrapped.remap(log_depths, columns + across, rows + down)
    inner = wrapped.remap(log_depths, columns - across, rows - down)
    return float(np.mean(outer - inner))


@dataclass(frozen=True)
class _Evidence:
    """What depth says about a panorama, or about one crop of it."""

    log_depth: Array
    edges: Array
    standing: Array  # Near, and above the ground.
    above: Array  # m above the ground, less what the network may be off by at that distance.

    def crop(self, rows: slice, columns: Array) -> "_Evidence":
        planes = (self.log_depth, self.edges, self.standing, self.above)
        return _Evidence(*(np.ascontiguousarray(plane[rows, columns]) for plane in planes))


def _rows_with_objects(land: Array, standing: Array) -> slice:
    """Leave out the sky and the bare ground, which are most of a crop in open land."""
    above, below = OPTIONS.margins
    top, bottom = np.flatnonzero(land.any(axis=1))[0], np.flatnonzero(standing.any(axis=1))[-1]
    return slice(max(top - above, _ROWS.start), min(bottom + below, _ROWS.stop))


def _prompts(evidence: _Evidence, allowed: Array) -> Array:
    """Return (P, 2) places on the near side of depth edges. A full grid would take minutes on a CPU."""
    around = cv2.GaussianBlur(evidence.log_depth, (0, 0), 12)
    prominence = cv2.GaussianBlur(around - evidence.log_depth, (0, 0), 1.5)
    beside_edge = cv2.dilate(evidence.edges.astype(np.uint8), np.ones((41, 41), np.uint8)) > 0
    inside = cv2.erode(evidence.standing.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
    # Nearer things matter more: they move more against what is behind them.
    promise = (prominence + 0.2 * np.minimum(evidence.above, 0.5)) * np.exp(-evidence.log_depth / 2)
    allowed = allowed & inside & beside_edge & (evidence.above < OPTIONS.highest_prompt)
    promise = np.where(allowed, promise, 0).astype(np.float32)
    peaks = (promise == cv2.dilate(promise, np.ones((41, 17), np.uint8))) & (promise > 0.015)
    rows, columns = np.nonzero(peaks)
    best = np.argsort(-promise[rows, columns], kind="stable")[: OPTIONS.prompts]
    return np.stack([columns[best], rows[best]], axis=1).astype(np.float32)


def _accepted(logits: Array, evidence: _Evidence) -> Array | None:
    """Return the candidate as a mask of the crop, if it is a whole, near object before its surroundings."""
    if (logits > 1).sum() < OPTIONS.min_stability * (logits > -1).sum():
        return None
    mask = cv2.resize(logits, evidence.edges.shape[::-1], interpolation=cv2.INTER_LINEAR) > 0
    is_cut = mask[:, [0, -1]].any() or mask[-1].any()
    if is_cut or mask.sum() < OPTIONS.min_area or evidence.standing[mask].mean() < 0.3:
        return None
    foot, top = np.percentile(evidence.above[mask], [1, 95])
    pixel = 2 * np.pi / OPTIONS.work_width * np.exp(np.median(evidence.log_depth[mask]))
    is_stone = top < OPTIONS.min_height and np.sqrt(mask.sum()) * pixel < OPTIONS.min_size
    if is_stone or foot > OPTIONS.max_foot or mask.any(axis=0).sum() * pixel > OPTIONS.widest:
        return None
    epsilon = OPTIONS.epsilon * OPTIONS.work_width / 360
    score = foreground_score(mask, evidence.log_depth, evidence.edges, epsilon)
    if score <= OPTIONS.min_score:
        return None
    if mask.any(axis=1).sum() < 2 * mask.any(axis=0).sum():
        return mask if mask.sum() >= OPTIONS.min_squat_area else None
    # A leaf in front of a trunk must not cut it in two.
    upright = np.ones((OPTIONS.max_break, 1), np.uint8)
    return cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_CLOSE, upright) > 0


def _union(masks: list[Array], log_depths: Array) -> Array:
    """Return M_fg, the masks' logical OR, with a gap where two objects at different depths touch."""
    nearest = np.full(log_depths.shape, np.inf, np.float32)
    for mask in sorted(masks, key=np.count_nonzero, reverse=True):
        if np.isinf(nearest[mask]).mean() > 0.3:  # Or it is a part of an object that is already there.
            nearest[mask] = np.minimum(nearest[mask], np.median(log_depths[mask]))
    nearer = wrapped.least_nearby(nearest, 2)
    return nearest < nearer + 0.2


def find_foreground(
    colour: Array,
    depth: Array,
    sky: Array,
    within: Array,
    segmenter: Segmenter,
    eye_height: float,
    detail: float = 1.0,
) -> Array:
    """Return the bool foreground mask. Objects are looked for `within` a mask."""
    width = OPTIONS.work_width
    small_depth = 1 / wrapped.resize(1 / depth, width)
    terrain = fit_terrain(depth, ~sky, eye_height)
    above, away = height_above(terrain, small_depth)
    above -= OPTIONS.depth_noise * np.minimum(away, OPTIONS.farthest_object) ** 2
    edges = depth_edges(small_depth, terrain.inverse_depth(width))
    edges = wrapped.dilate(edges, OPTIONS.edge_slack * width / 360)
    land = ~wrapped.resize(sky, width)
    standing = (above > OPTIONS.min_standing) & (away < OPTIONS.farthest_object) & land
    evidence = _Evidence(np.log(small_depth), edges, standing, above)
    picture, within = wrapped.resize(colour, width), wrapped.resize(within, width)
    side = _ROWS.stop - _ROWS.start
    masks = []
    for start in np.arange(OPTIONS.crops) * width // OPTIONS.crops:
        columns = (start + np.arange(side)) % width
        if not standing[_ROWS, columns].any():
            continue
        rows = _rows_with_objects(land[:, columns], standing[:, columns])
        local = evidence.crop(rows, columns)
        central = np.abs(np.arange(side) - side / 2) < width / OPTIONS.crops / 2 + 10
        prompts = _prompts(local, within[rows, columns] & central)
        if len(prompts) == 0:
            continue
        crop = np.ascontiguousarray(picture[rows, columns])
        candidates, quality = segmenter.segment(crop, prompts, detail)
        for logits in candidates[quality > OPTIONS.min_iou]:
            if (mask := _accepted(logits, local)) is not None:
                masks.append(np.zeros(small_depth.shape, bool))
                masks[-1][rows, columns] = mask
    return wrapped.resize(_union(masks, evidence.log_depth), depth.shape[1]) & ~sky
