"""Find the upright and level planes in a depth map, the largest first."""

from typing import NamedTuple

import cv2
import numpy as np

from ...geometry import wrapped
from ...geometry.projection import latitudes, panorama_rays
from ...types import Array
from .maps import picked, resized
from .options import OPTIONS
from .planes import biweight, fitted_planes, is_square, normals_of


class Found(NamedTuple):
    plane: Array
    inliers: Array  # A bool panorama of the search's width.


def _around(values: Array, side: int) -> Array:
    return wrapped.across_seam(lambda padded: cv2.blur(padded, (side, side)), values, side // 2)


def _hypotheses(terms: Array, weight: Array) -> Array:
    outer = (terms[..., None] * terms[..., None, :] * weight[..., None, None]).reshape(*weight.shape, 16)
    sums = [_around(outer, side)[::gap, ::gap][weight[::gap, ::gap] > 0] for side, gap in OPTIONS.patches]
    planes = fitted_planes(np.concatenate(sums).reshape(-1, 4, 4))
    return planes[is_square(planes, OPTIONS.askew)]


def find_planes(inverse: Array, trust: Array, land: Array) -> list[Found]:
    width, (error, unmatched_error) = OPTIONS.search_width, OPTIONS.inlier_error
    inverse = np.maximum(resized(inverse, width, 0.05 * picked(inverse, width)), 1e-3)
    land = wrapped.resize(land, width) & (inverse > 1 / OPTIONS.farthest_plane)
    trust, rays = wrapped.resize(trust, width), panorama_rays(width)
    points, terms = rays / inverse[..., None], np.dstack([rays, inverse]).astype(np.float64)
    across = np.roll(points, -1, 1) - np.roll(points, 1, 1)
    normals = normals_of(np.cross(across, np.gradient(points, axis=0)))
    tolerance = (inverse + OPTIONS.softening) * (error + unmatched_error * np.square(1 - trust))
    area = land * np.cos(latitudes(width // 2))[:, None] * np.float32((2 * np.pi / width) ** 2)
    weight = (trust + OPTIONS.unmatched_weight) / np.square(inverse + OPTIONS.softening)

    def fit(planes: Array, every: int) -> Array:
        """Return (pixels, planes) from 0 to 1, for every so many rows and columns."""
        at, (least, enough) = np.s_[::every, ::every], OPTIONS.facing
        residual = rays[at].reshape(-1, 3) @ planes.T - inverse[at].reshape(-1, 1)
        facing = (np.abs(normals[at].reshape(-1, 3) @ normals_of(planes).T) - least) / (enough - least)
        return biweight(residual / tolerance[at].reshape(-1, 1)) * np.clip(facing, 0, 1)

    def refined(plane: Array) -> tuple[Found, float]:
        inliers, share = np.zeros_like(land), area
        for _ in range(OPTIONS.search_refits):
            share = fit(plane[None], 1).reshape(land.shape) * (area > 0)
            inliers = (share > 0) & (_around(share, 3) > OPTIONS.dense)
            plane = fitted_planes(terms[inliers].T * (share * area * weight)[inliers] @ terms[inliers])
        return Found(plane, inliers), float((share * area)[inliers].sum())

    hypotheses, found = _hypotheses(terms, area * weight), []
    fits = fit(hypotheses, 2)
    scores = 4 * area[::2, ::2].ravel() @ fits
    for _ in range(2 * OPTIONS.max_planes):
        if len(found) == OPTIONS.max_planes or scores.max(initial=0) < OPTIONS.min_area:
            break
        best = scores.argmax()
        scores[best] = 0
        one, size = refined(hypotheses[best])
        if size > OPTIONS.min_area and is_square(one.plane, OPTIONS.askew):
            taken = one.inliers[::2, ::2]
            scores -= 4 * area[::2, ::2][taken] @ fits[taken.ravel()]
            area[one.inliers] = 0
            found.append(one)
    return found
