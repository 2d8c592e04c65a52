"""What a walker meets, read from the points: the ground underfoot, obstacles, changes of colour."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial import KDTree

from ..geometry.colour import to_linear
from ..geometry.projection import lengths
from ..route.graph import Graph
from ..route.tour import Tour
from ..spec import USUAL_SPACING
from ..types import Array, Layer, PointCloud
from .course import captured_links
from .figures import mean_of
from .poses import SIDE

PROBE_SPACING = 0.05  # m between the plumb lines dropped from the eye line.
PROBE_RADIUS = 0.02  # m. A crack narrower than this is a matter for coverage, not a fall.
STRIDE = 0.25  # m within which a step is measured.
COLOUR_WINDOW = 1.0  # m of ground averaged on each side of a point.


def _outside_box(positions: Array, line: Array) -> Array:
    """Return the distance to the line's bounding box, a cheap lower bound of that to the line."""
    low, high = line.min(axis=0).astype(np.float32), line.max(axis=0).astype(np.float32)
    return lengths(positions - np.clip(positions, low, high))


def _beside(clouds: Sequence[PointCloud], line: Array, margin: float) -> PointCloud:
    """Keep the balls that may come within `margin` of the line, seen from above."""
    tree, near = KDTree(line[:, :2]), []
    for cloud in clouds:
        cloud = cloud.select(_outside_box(cloud.positions[:, :2], line[:, :2]) <= cloud.radii + margin)
        near.append(cloud.select(tree.query(cloud.positions[:, :2], workers=-1)[0] <= cloud.radii + margin))
    return PointCloud.join(near)


def drops(clouds: Sequence[PointCloud], eyes: Array) -> Array:
    """Return the metres from each of (N, 3) eyes down to the first point, which are infinite over a hole."""
    cloud = _beside(clouds, eyes, PROBE_RADIUS)
    reach = cloud.radii + PROBE_RADIUS
    pairs = KDTree(eyes[:, :2]).sparse_distance_matrix(
        KDTree(cloud.positions[:, :2]), float(reach.max(initial=0)), output_type="ndarray"
    )
    below = eyes[pairs["i"], 2] - cloud.positions[pairs["j"], 2]
    met = (pairs["v"] <= reach[pairs["j"]]) & (below > 0)
    result = np.full(len(eyes), np.inf)
    np.minimum.at(result, pairs["i"][met], below[met])
    return result


def ground_profile(clouds: Sequence[PointCloud], tour: Tour) -> dict[str, Any]:
    """Steps are changes in the drop from the eye line, so the path's own slope is not one."""
    walked = tour.every(PROBE_SPACING)
    drop = drops(clouds, tour.positions(walked))
    found = np.isfinite(drop)
    window = min(round(STRIDE / PROBE_SPACING) + 1, len(drop))
    highest = sliding_window_view(np.where(found, drop, -np.inf), window).max(axis=1)
    steps = np.maximum(highest - sliding_window_view(drop, window).min(axis=1), 0)
    return {
        "below_eye_min": float(drop[found].min()) if found.any() else None,
        "below_eye_max": float(drop[found].max()) if found.any() else None,
        "missing": float(1 - found.mean()),
        "largest_step": float(steps.max()) if found.any() else None,
        "largest_step_after": float(walked[steps.argmax()]),
    }


def clearance(clouds: Sequence[PointCloud], tour: Tour) -> dict[str, Any]:
    """Measure from the eye line to the surface of the nearest ball, the ground's included."""
    eyes = tour.positions(tour.every(PROBE_SPACING))
    tree = KDTree(eyes)
    least, where = np.inf, None
    # A thin sample goes first; it bounds the answer, which rules out nearly every other point unseen.
    for cloud in [cloud.select(np.arange(0, len(cloud), 256)) for cloud in clouds] + list(clouds):
        cloud = cloud.select(_outside_box(cloud.positions, eyes) - cloud.radii < least)
        gaps = tree.query(cloud.positions, workers=-1)[0] - cloud.radii
        if gaps.min(initial=np.inf) < least:
            least, where = float(gaps.min()), cloud.positions[gaps.argmin()].tolist()
    return {"least": max(least, 0.0) if where else None, "nearest_point": where}


def _colour_changes(clouds: Sequence[PointCloud], line: Array) -> Array:
    """Return the CIE76 ΔE between the ground before and after each point, or NaN where one is missing."""
    ground = _beside([cloud.select(cloud.layers == Layer.GROUND) for cloud in clouds], line, SIDE)
    nearest = KDTree(line[:, :2]).query(ground.positions[:, :2], workers=-1)[1]
    weighted = np.column_stack([to_linear(ground.colours), np.ones(len(ground))]) * ground.radii[:, None] ** 2
    sums = np.column_stack([np.bincount(nearest, channel, len(line)) for channel in weighted.T])
    window = round(COLOUR_WINDOW / PROBE_SPACING)
    sums = sliding_window_view(sums, window, axis=0).sum(axis=-1)
    light = (sums[:, :3] / np.maximum(sums[:, 3:], 1e-12)).astype(np.float32)
    lab = np.where(sums[:, 3:] > 0, cv2.cvtColor(light[None], cv2.COLOR_LRGB2Lab)[0], np.nan)
    return np.pad(lengths(lab[window:] - lab[:-window]), (window, window - 1), constant_values=np.nan)


def colour_change(clouds: Sequence[PointCloud], graph: Graph) -> dict[str, Any]:
    """Find the sharpest change of ground colour in each link, and in as long a stretch round each station."""
    tour = Tour.of(graph)
    first, last = [graph.links[tour.links[end]].length if tour.links else USUAL_SPACING for end in (0, -1)]
    walked = tour.every(PROBE_SPACING, beyond=max(first, last) / 4 + 2 * COLOUR_WINDOW)
    changes = _colour_changes(clouds, tour.positions(walked))
    # It counts the tour's stations and links in turn, so it is even round a station and odd in a link.
    marks = [-first, *tour.walked[list(tour.arrivals)], tour.length + last]
    stretch = np.rint(2 * np.interp(walked, marks, np.arange(-1, len(tour.stops) + 1)))

    def largest(visited: Sequence[int], number: int, odd: int) -> float | None:
        own = np.isin(stretch, 2 * np.flatnonzero(np.equal(visited, number)) + odd) & np.isfinite(changes)
        return float(changes[own].max()) if own.any() else None

    stations = [largest(tour.stops, stop, 0) for stop in range(len(graph.stations))]
    links = [largest(tour.links, link, 1) for link in range(len(graph.links))]
    joins = [change if link in graph.joins else None for link, change in enumerate(links)]
    return {
        "across_joins": mean_of(joins),
        "across_captured_links": mean_of(links[link] for link in captured_links(graph)),
        "away_from_joins": mean_of(stations),
        "joins": joins,
        "stations": stations,
    }
