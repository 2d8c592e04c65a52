"""Match a floor that is too plain for features, by a plane sweep.

Plans of the ground from two panoramas are slid over each other, as each height of the cameras would have
them. A patch matches where one height suits it clearly best.
"""

import cv2
import numpy as np

from ...geometry import wrapped
from ...geometry.projection import lengths
from ...types import Array
from .features import plan_rays
from .options import OPTIONS
from .pairs import Pair, is_carried


def _plan(grey: Array, level_from_camera: Array, times: int) -> Array:
    size = times * OPTIONS.sweep_size
    rays = plan_rays(times * OPTIONS.sweep_reach, 2 * size) @ np.float32(level_from_camera)
    fine = wrapped.sample(grey.astype(np.float32), rays)
    plan = np.log(cv2.resize(fine, (size, size), interpolation=cv2.INTER_AREA) + 16)
    return cv2.GaussianBlur(plan, (0, 0), 0.7) - cv2.GaussianBlur(plan, (0, 0), OPTIONS.shading)


def _patch_means(plane: Array) -> Array:
    blocks = cv2.resize(plane, (len(plane) // OPTIONS.block,) * 2, interpolation=cv2.INTER_AREA)
    return (blocks[1:, 1:] + blocks[1:, :-1] + blocks[:-1, 1:] + blocks[:-1, :-1]).ravel() / 4


def sweep_ground(first: Array, second: Array, pair: Pair) -> Array:
    """Return (N, 2, 3) more rays that match, as a pair's do, from its two grey panoramas."""
    level_from_cam1, reach, size = pair.level_from_cam1(), OPTIONS.sweep_reach, OPTIONS.sweep_size
    x, y, z = baseline = level_from_cam1 @ pair.baseline
    one, other = _plan(first, level_from_cam1, 1), _plan(second, level_from_cam1 @ pair.cam1_from_cam2, 2)
    pixel, middle = 2 * reach / size, (size - 1) / 2
    steps = np.arange(0, OPTIONS.max_baseline / max(1, -2 * z * OPTIONS.max_baseline), pixel)  # In heights.
    mean = _patch_means(one)
    variance, ncc = _patch_means(one * one) - mean**2 + OPTIONS.noise**2, []
    for step in steps:
        scale = 1 / (1 + step * z)
        shift = 2 * middle + 0.5 - scale * (middle + step / pixel * np.array([x, -y]))
        other_from_one = np.column_stack([scale * np.eye(2), shift])
        slid = cv2.warpAffine(other, other_from_one, one.shape, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        own = _patch_means(slid)
        spread = np.sqrt(variance * (_patch_means(slid * slid) - own**2 + OPTIONS.noise**2))
        ncc.append((_patch_means(one * slid) - mean * own) / spread)
    ncc = np.array(ncc)
    best = ncc.argmax(axis=0)
    runner_up = np.where(np.abs(np.arange(len(steps))[:, None] - best) > OPTIONS.peak, ncc, -1).max(axis=0)
    clear = ncc.max(axis=0) > np.maximum(OPTIONS.min_ncc, runner_up + OPTIONS.min_lead)
    found = np.flatnonzero(clear & (best > OPTIONS.peak) & (best < len(steps) - 1))
    before, peak, after = (ncc[best[found] + offset, found] for offset in (-1, 0, 1))
    step = pixel * (best[found] + (before - after) / (2 * (before + after - 2 * peak) - 1e-9))
    centres = plan_rays(reach * (1 - OPTIONS.block / size), size // OPTIONS.block - 1).reshape(-1, 3)[found]
    from_second = (centres - step[:, None] * baseline) @ level_from_cam1 @ pair.cam1_from_cam2
    rays = np.stack([centres @ level_from_cam1, from_second], axis=1)
    rays /= lengths(rays)[..., None]
    support = (np.abs(np.log(step[:, None] / step)) < OPTIONS.support[1]).sum(axis=1)
    return rays[(support > OPTIONS.support[0]) & ~is_carried(rays)].astype(np.float32)
