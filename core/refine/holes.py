"""Tell a view's holes from its backdrop, and give them depth."""

from collections.abc import Sequence
from typing import Final

import cv2
import numpy as np

from ..geometry import laplace
from ..geometry.projection import camera_rays, rotation
from ..types import Array, Camera, View
from .anchor import Anchor
from .options import OPTIONS

NEIGHBOURS: Final = np.ones((3, 3), np.uint8)


def _from_the_sides(inverse: Array, covered: Array) -> Array:
    """Continue the farther end of each gap in a row, since a hole opens behind the nearer. No end gives 0."""
    width = inverse.shape[1]
    columns, padded = np.arange(width), np.pad(np.where(covered, inverse, 0), ((0, 0), (0, 1)))
    before = np.maximum.accumulate(np.where(covered, columns, -1), axis=1)
    after = np.minimum.accumulate(np.where(covered, columns, width)[:, ::-1], axis=1)[:, ::-1]
    left, right = (np.take_along_axis(padded, ends, axis=1) for ends in (before, after))
    # Where a gap runs out of the picture, the row's usual depth stands for the end that is not seen.
    usual = np.ma.median(np.ma.masked_array(inverse, ~covered), axis=1).filled(0)[:, None]
    return np.minimum(np.where(left > 0, left, usual), np.where(right > 0, right, usual)).astype(np.float32)


def _share_of_gap(hidden: Array, covered: Array) -> Array:
    """Return, for each pixel, how much of its gap in the row is hidden from the stations."""
    gaps = np.cumsum(np.pad(covered, ((0, 0), (1, 0)), constant_values=True))
    gaps = gaps.reshape(len(covered), -1)[:, 1:]
    hidden_pixels, pixels = (np.bincount(gaps.ravel(), each.ravel()) for each in (hidden, ~covered))
    return (hidden_pixels / np.maximum(pixels, 1))[gaps]


def grown(values: Array, hole: Array) -> Array:
    """Carry the (H, W, C) values of a hole one pixel past it."""
    share = cv2.blur(hole.astype(np.float32), (3, 3))[..., None]
    around = cv2.blur(np.where(hole[..., None], values, 0), (3, 3)).reshape(values.shape)
    return np.where(hole[..., None], values, around / np.maximum(share, 1e-6))


def _blended(guess: Array, inverse: Array, covered: Array, hole: Array) -> Array:
    """Move the guess by a harmonic amount, so that it meets the surfaces that it continues."""
    near = grown(guess[..., None], hole)[..., 0]
    rim = covered & (cv2.dilate(hole.astype(np.uint8), NEIGHBOURS) > 0)
    offset = np.zeros(hole.shape)
    offset[rim] = np.log(inverse[rim] / np.maximum(near[rim], 1e-6))
    used = hole | rim & (np.abs(offset) < OPTIONS.same_surface)
    # An empty column keeps the picture from wrapping as a panorama would.
    padded = np.pad(used, ((0, 0), (0, 1)))
    edges = (np.cumsum(padded) - 1)[laplace.pixel_edges(padded)]
    operator = laplace.laplacian(edges, np.ones(len(edges)), int(used.sum()))
    offset[used] = laplace.solve(operator, offset[used, None], hole[used])[:, 0]
    return (guess * np.exp(offset)).astype(np.float32)


def find_holes(view: View, camera: Camera, anchors: Sequence[Anchor], enclosed: bool) -> tuple[Array, Array]:
    """Return the view's depth with its holes filled in, and the bool holes.

    A gap is a hole if a surface could close it without showing from any station. Sky fails that test.
    """
    rays, eye = camera_rays(camera), np.array(camera.position, np.float32)
    possible = ~view.mask & (enclosed | (rays[..., 2] < np.sin(OPTIONS.highest_in_the_open)))
    if not possible.any():
        return view.depth, possible
    cosine = rays @ rotation(camera.yaw, camera.pitch)[:, 0]
    # Inverse depth along the view's axis is linear across a plane, and constant along a row of level ground.
    inverse = np.where(view.mask, 1 / np.maximum(view.depth * cosine, 1e-3), np.float32(0))
    guess = cv2.medianBlur(_from_the_sides(inverse, view.mask), 5)
    doubtful = possible & (guess > 0)
    hole = np.zeros_like(doubtful)
    for retreat in OPTIONS.retreats:
        points = eye + rays[doubtful] * (retreat / (guess * cosine)[doubtful])[:, None]
        hidden = np.zeros_like(hole)
        hidden[doubtful] = ~np.any([anchor.sees_through(points) for anchor in anchors], axis=0)
        guess[hidden] /= retreat
        hole |= hidden
        doubtful[doubtful] = ~np.any([anchor.sees_sky(points) for anchor in anchors], axis=0)
        doubtful &= ~hole
    gap, rows = 1.0 * ~view.mask, (1, OPTIONS.voting_rows)
    hole &= cv2.blur(_share_of_gap(hole, view.mask) * gap, rows) > OPTIONS.mostly * cv2.blur(gap, rows)
    if not hole.any():
        return view.depth, hole
    depth = view.depth.copy()
    depth[hole] = 1 / (_blended(guess, inverse, view.mask, hole) * cosine)[hole]
    return depth, hole
