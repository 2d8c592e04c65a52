"""Find which way is up, from the product of three likelihoods: of upright lines, cameras and ground."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.special import logsumexp

from ...geometry.projection import lengths
from ...geometry.straight_edges import ROUND, longest, normals_and_middles, spans, straight_edges, ups_about
from ...types import Array
from .options import OPTIONS

Ground = tuple[Array, float]  # Its normal, and the slope in radians that its unevenness alone could give.


def upright_lines(grey: Array, missing: Array) -> Array:
    """Return (N, 2, 3) unit vectors to the ends of a panorama's straight edges that may be upright."""
    lines = straight_edges(grey, missing, ROUND, OPTIONS.view_aspect)
    kept = np.abs(_leans(lines, np.eye(3)[2:])[0]) < OPTIONS.max_lean
    return longest(lines[kept], OPTIONS.lines_each).astype(np.float32)


def fit_ground(points: Array, cameras: Array, height: float) -> Ground | None:
    """Fit a plane to the ground among (N, 3) points, seen from (N, 3) cameras in a nearly level frame."""
    offsets = points - cameras
    kept = np.abs(offsets[:, 2] + height) < 0.15 * (height + lengths(offsets[:, :2]))
    kept &= -offsets[:, 2] > OPTIONS.well_below * lengths(offsets[:, :2])
    if kept.sum() < OPTIONS.min_ground_points:
        return None
    points = points[kept] - points[kept].mean(axis=0)
    terms, weights = np.column_stack([points[:, :2], np.ones(len(points))]), np.ones(len(points))
    plane, sigma = np.zeros(3), 0.0
    for _ in range(10):
        plane = np.linalg.lstsq(terms * weights[:, None], points[:, 2] * weights, rcond=None)[0]
        residual = np.abs(points[:, 2] - terms @ plane)
        sigma = 1.48 * float(np.median(residual)) + 1e-6 * height
        weights = 1 / np.hypot(1, residual / sigma)
    extent = np.sqrt(max(np.linalg.eigvalsh(np.cov(points[:, :2].T, aweights=weights**2))[0], 1e-12))
    normal = np.array([-plane[0], -plane[1], 1])
    return normal / np.linalg.norm(normal), float(sigma / extent / 2)


def _leans(lines: Array, ups: Array) -> Array:
    """Return (U, N) radians by which each line would be seen to lean, were each of these up."""
    normals, middles = normals_and_middles(lines)
    return np.arctan2(ups @ normals.T, np.abs(ups @ np.cross(normals, middles).T))


def _by_lines(ups: Array, lines: Array, repeats: float) -> Array:
    squares = np.square(_leans(lines.astype(np.float32), ups.astype(np.float32)))
    hypotheses = []
    for scatter, share in product(np.radians(OPTIONS.scatters), OPTIONS.upright_shares):
        variance = (scatter**2 + 2 * (OPTIONS.end_error / spans(lines)) ** 2).astype(np.float32)
        peak = (share * 2 * OPTIONS.max_lean / np.sqrt(2 * np.pi * variance)).astype(np.float32)
        odds = 1 - share + peak * np.exp(-np.minimum(squares / (2 * variance), 20))
        log_likelihood = np.log(odds).sum(axis=1) / repeats
        # Or they all lean one way by about their scatter, as a wood does in the wind. More do not mend that.
        widening = 1 + share * len(lines) / (2 * repeats)
        off = np.square(ups - ups[log_likelihood.argmax()]).sum(axis=1) / (2 * scatter**2)
        hypotheses += [log_likelihood, log_likelihood.max() - off - np.log(widening)]
    return np.asarray(logsumexp(hypotheses, axis=0))


def _by_cameras(ups: Array, own: Array, mean: Array) -> Array:
    scatter = np.square(own - mean).sum() / (2 * (len(own) - 1))
    variance = scatter * (1 / len(own) + OPTIONS.shared_lean**2) + OPTIONS.min_bias**2
    return -(OPTIONS.tails / 2 + 1) * np.log1p(np.square(ups - mean).sum(axis=1) / (OPTIONS.tails * variance))


def _by_ground(ups: Array, normal: Array, error: float) -> Array:
    variances = np.square(OPTIONS.slopes)[:, None] + error**2
    off = np.square(ups - normal).sum(axis=1)
    return np.asarray(logsumexp(-off / (2 * variances) - np.log(variances), axis=0))


def find_up(place_from_camera: Array, lines: Sequence[Array], ground: Ground | None) -> tuple[Array, float]:
    """Return a unit vector and its standard error in radians. Each camera's lines are in its own frame."""
    own = place_from_camera[:, :, 2]
    mean = own.sum(axis=0) / np.linalg.norm(own.sum(axis=0))
    turned = np.concatenate([found @ turn.T for found, turn in zip(lines, place_from_camera, strict=True)])
    turned, repeats = longest(turned, OPTIONS.lines_in_all), OPTIONS.pieces * min(len(own), OPTIONS.covisible)
    up, reach, error = mean, OPTIONS.search, OPTIONS.search
    for _ in range(3):
        ups = ups_about(up, reach, OPTIONS.grid)
        log_likelihood = _by_cameras(ups, own, mean) + _by_lines(ups, turned, repeats)
        log_likelihood += _by_ground(ups, *ground) if ground else 0
        # Squared, so that a sharp peak is not dragged aside by a broad shoulder.
        weights = np.exp(2 * log_likelihood - logsumexp(2 * log_likelihood))
        up = weights @ ups / np.linalg.norm(weights @ ups)
        error = float(np.sqrt(weights @ np.square(ups - up).sum(axis=1)))
        reach = min(4 * error + 4 * reach / OPTIONS.grid, reach)
    return up, error
