"""A street, and what may travel through it with a 360° camera: a swaying bearer, or a car."""

import cv2
import numpy as np
from scipy.spatial.transform import Rotation
from sphericaldreamer.core.geometry import wrapped
from sphericaldreamer.core.geometry.projection import panorama_rays

# Ellipsoids in the camera's axes: middle, radii, colour, and how strongly each is patterned.
BEARER = (
    ((-0.62, 0, -0.1), (0.1, 0.085, 0.12), (205, 160, 130), 0.05),
    ((-0.65, 0, -0.03), (0.1, 0.09, 0.08), (60, 40, 25), 0.3),
    ((-0.64, 0, -0.55), (0.13, 0.23, 0.36), (40, 70, 140), 0.1),
    ((-0.4, -0.17, -0.48), (0.3, 0.05, 0.05), (40, 70, 140), 0.1),
    ((-0.64, 0.1, -1.25), (0.09, 0.09, 0.45), (45, 45, 50), 0.1),
    ((-0.64, -0.1, -1.25), (0.09, 0.09, 0.45), (45, 45, 50), 0.1),
)
CAR = (
    ((-0.2, 0, -0.62), (1.2, 0.72, 0.17), (180, 25, 25), 0.0),
    ((0.7, 0, -0.85), (0.8, 0.68, 0.25), (30, 35, 40), 0.0),
    ((0.3, 0, -1.15), (2.3, 0.9, 0.25), (180, 25, 25), 0.0),
)
_GRAIN = cv2.resize(
    np.random.default_rng(0).normal(0, 1, (64, 64)).astype(np.float32),
    (512, 512),
    None,
    0,
    0,
    cv2.INTER_CUBIC,
)


def _grain(across, up):
    return wrapped.remap(_GRAIN, across % 511, up % 511)


def street(position, turn, width):
    """Blank asphalt with a dashed line, verges, a row of houses on one side, far hills and a blank sky."""
    x, y, z = np.moveaxis(panorama_rays(2 * width) @ np.float32(turn).T, 2, 0)
    to_ground, to_houses = position[2] / np.maximum(-z, 1e-3), (7 - position[1]) / np.maximum(y, 1e-3)
    on_house = (to_houses < to_ground) & (position[2] + to_houses * z < 6)
    depth = np.where(on_house, to_houses, to_ground)
    along, aside, up = (start + depth * way for start, way in zip(position, (x, y, z), strict=True))
    hills = _grain(256 / np.pi * np.arctan2(y, x), 100 * z)
    kinds = (
        (on_house & (along % 2.3 < 1) & (up % 3 > 1.4), (50, 60, 80), 0),
        (on_house, (190, 150, 120), 0.15 * _grain(20 * along, 20 * up)),
        (z > 0.1 + 0.02 * hills, (150, 190, 240), 0),
        (z > -0.01, (90, 110, 100), 0.2 * hills),
        (np.abs(aside) > 4, (80, 120, 50), 0.25 * _grain(20 * along, 20 * aside)),
        ((np.abs(aside - 1.6) < 0.1) & (along % 3 < 1.5), (230, 230, 220), 0),
        (z < 0, (110, 110, 112), 0.02 * _grain(30 * along, 30 * aside)),
    )
    colours = [np.float32(paint) * np.atleast_3d(1 + grain) for _, paint, grain in kinds]
    colour = np.select([where[..., None] for where, _, _ in kinds], colours)
    return wrapped.resize(colour.clip(0, 255).astype(np.uint8), width)


def with_carried(colour, parts, seed, sway=0.0):
    """Return the picture with the parts before it, and their mask. They turn by up to `sway` degrees."""
    random = np.random.default_rng(seed)
    turn = Rotation.from_euler("ZYX", random.uniform(-sway, sway, 3) * (1, 0.4, 0.4), degrees=True)
    rays, sun = panorama_rays(colour.shape[1]) @ turn.as_matrix(), random.normal((0.3, 0.3, 1), 0.15)
    colour, nearest = colour.copy(), np.full(colour.shape[:2], np.inf)
    for middle, radii, paint, contrast in parts:
        ways, start = rays / radii, -np.divide(middle, radii)
        square, half = (ways**2).sum(axis=2), ways @ start
        inside = half**2 - square * (start @ start - 1)
        depth = (-half - np.sqrt(inside.clip(0))) / square
        hit = (inside > 0) & (depth > 0) & (depth < nearest)
        points = start + depth[hit, None] * ways[hit]
        normals = points / radii / np.linalg.norm(points / radii, axis=1, keepdims=True)
        light = 0.75 + 0.25 * normals @ sun + contrast * _grain(*30 * points.T[1:])
        colour[hit], nearest[hit] = (light[:, None] * paint).clip(0, 255), depth[hit]
    return colour, np.isfinite(nearest)
