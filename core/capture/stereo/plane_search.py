"""Find the upright and level planes in a depth map, the largest first."""

from typing import NamedTuple

import cv2
import numpy as np

from ...geometry import wrapped
from ...geometry.projection import latitudes, panorama_rays
from ...types import Array
from .maps import picked, resized
from .nearness import SOFTENING
from .planes import biweight, fitted_planes, is_square, normals_of

WIDTH = 256
WINDOWS = ((5, 5), (15, 8))  # Side and spacing, in pixels, of the patches that each suggest a plane.
TOLERANCE, UNMATCHED = 0.025, 0.15  # Relative error of a plane's pixel; and more, where nothing matched.
FACING = (0.8, 0.925)  # Cosine between a pixel's normal and its plane's, from too little to enough.
UNMATCHED_SAY = 0.01  # In the fit, beside 1 for a matched pixel.
DENSE = 0.35  # Share of the pixels around that must show a plane too. A slice through a bush has fewer.
ASKEW = 0.17  # Sine. What leans more is left free, so that no stair becomes a ramp.
LEAST_AREA = 0.008  # Steradians: about a door at 15 m.
FARTHEST = 100.0  # m
MOST = 60
REFITS = 4


class Found(NamedTuple):
    plane: Array
    shown: Array  # (WIDTH / 2, WIDTH) bool


def _around(values: Array, side: int) -> Array:
    return wrapped.across_seam(lambda padded: cv2.blur(padded, (side, side)), values, side // 2)


def _suggestions(terms: Array, weight: Array) -> Array:
    products = (terms[..., None] * terms[..., None, :] * weight[..., None, None]).reshape(*weight.shape, 16)
    sums = [_around(products, side)[::gap, ::gap][weight[::gap, ::gap] > 0] for side, gap in WINDOWS]
    planes = fitted_planes(np.concatenate(sums).reshape(-1, 4, 4))
    return planes[is_square(planes, ASKEW)]


def find_planes(inverse: Array, trust: Array, land: Array) -> list[Found]:
    inverse = np.maximum(resized(inverse, WIDTH, 0.05 * picked(inverse, WIDTH)), 1e-3)
    trust, land = wrapped.resize(trust, WIDTH), wrapped.resize(land, WIDTH) & (inverse > 1 / FARTHEST)
    rays = panorama_rays(WIDTH)
    points, terms = rays / inverse[..., None], np.dstack([rays, inverse]).astype(np.float64)
    normals = normals_of(
        np.cross(np.roll(points, -1, 1) - np.roll(points, 1, 1), np.gradient(points, axis=0))
    )
    tolerance = (inverse + SOFTENING) * (TOLERANCE + UNMATCHED * np.square(1 - trust))
    area = land * np.cos(latitudes(WIDTH // 2))[:, None] * np.float32((2 * np.pi / WIDTH) ** 2)
    say = (trust + UNMATCHED_SAY) / np.square(inverse + SOFTENING)

    def fit(planes: Array, every: int) -> Array:
        """(pixels, planes), for every so many rows and columns."""
        at = np.s_[::every, ::every]
        misfit = (rays[at].reshape(-1, 3) @ planes.T - inverse[at].reshape(-1, 1)) / tolerance[at].reshape(
            -1, 1
        )
        facing = np.abs(normals[at].reshape(-1, 3) @ normals_of(planes).T)
        return biweight(misfit) * np.clip((facing - FACING[0]) / (FACING[1] - FACING[0]), 0, 1)

    def refined(plane: Array) -> tuple[Found, float]:
        shown, share = np.zeros_like(land), area
        for _ in range(REFITS):
            share = fit(plane[None], 1).reshape(land.shape) * (area > 0)
            shown = (share > 0) & (_around(share, 3) > DENSE)
            plane = fitted_planes(terms[shown].T * (share * area * say)[shown] @ terms[shown])
        return Found(plane, shown), float((share * area)[shown].sum())

    suggestions, found = _suggestions(terms, area * say), []
    fits = fit(suggestions, 2)
    scores = 4 * area[::2, ::2].ravel() @ fits
    for _ in range(2 * MOST):
        if len(found) == MOST or scores.max(initial=0) < LEAST_AREA:
            break
        best = scores.argmax()
        scores[best] = 0
        one, size = refined(suggestions[best])
        if size > LEAST_AREA and is_square(one.plane, ASKEW):
            taken = one.shown[::2, ::2]
            scores -= 4 * area[::2, ::2][taken] @ fits[taken.ravel()]
            area[one.shown] = 0
            found.append(one)
    return found
