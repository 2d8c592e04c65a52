"""Distances to lines and between places."""

from collections.abc import Callable

import numpy as np

from ..types import Array
from .projection import by_axis, lengths

# From points and their distances to a line, the lesser ones from which they may be seen.
Nearer = Callable[[Array, Array], Array]


def distance_to_line(points: Array, line: Array) -> Array:
    """Measure from (..., D) points to a (M, D) polyline."""
    turns = lengths(np.diff(line, 2, axis=0)) > 1e-3
    corners = (np.vstack([line[:1], line[1:-1][turns], line[-1:]])).astype(np.float32)
    axes, corners = by_axis(points, corners)
    least = np.full(axes.shape[1], np.inf, np.float32)
    for start, step in zip(corners[:-1], np.diff(corners, axis=0), strict=True):
        length = max(float(np.sqrt(step @ step)), 1e-6)
        along, square = np.einsum("ki,in->kn", np.array([step / length, -2 * start]), axes)
        along -= start @ step / length
        reached = np.clip(along, 0, length)
        np.minimum(least, square + start @ start + reached * (reached - 2 * along), out=least)
    return np.sqrt(np.maximum(least + np.einsum("in,in->n", axes, axes), 0)).reshape(points.shape[:-1])


def walked_along(line: Array) -> Array:
    """Return the (M,) metres in plan from the start of a polyline to each of its points."""
    return np.concatenate([[0], np.cumsum(lengths(np.diff(line[:, :2], axis=0)))])


def crossings(first: Array, second: Array) -> Array:
    """Tell, as (M - 1, N - 1), which steps of two polylines meet in plan. Parallel steps never do."""
    a, b = (np.asarray(line, float) @ np.array([1, 1j, 0])[: line.shape[1]] for line in (first, second))
    along_a, along_b, apart = np.diff(a)[:, None], np.diff(b)[None], b[None, :-1] - a[:-1, None]
    area = (along_a.conj() * along_b).imag
    shares = np.array([(apart.conj() * step).imag for step in (along_b, along_a)]) * np.sign(area)
    return (np.abs(area) > 1e-9) & ((shares > -1e-9) & (shares < np.abs(area) + 1e-9)).all(axis=0)


def vectors_from_line(plan: Array, line: Array) -> Array:
    """Return the vectors to (N, 2) points from the nearest of a polyline: half the gradient of d²."""
    steps = np.eye(2, dtype=np.float32) / 4
    ahead, behind = (distance_to_line(plan[:, None] + each, line) for each in (steps, -steps))
    return ahead**2 - behind**2


def inside_bisector(plan: Array, own: Array, other: Array) -> Array:
    """Return metres by which (..., 2) points lie on the side of `own`, of the line half way to `other`."""
    normal = ((own - other) / lengths(own - other)).astype(np.float32)
    return plan @ normal - np.float32((own + other) / 2 @ normal)
