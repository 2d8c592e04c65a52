"""What a walker meets, read from the points: the ground underfoot, obstacles, changes of colour."""

from collections.abc import Collection, Sequence
from typing import Any

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial import KDTree

from ..geometry.colour import to_linear
from ..geometry.projection import lengths
from ..route.planning import Route
from ..route.tour import Tour
from ..spec import USUAL_SPACING
from ..types import Array, Layer, PointCloud
from .poses import SIDE

PROBE_SPACING = 0.05  # m between the plumb lines dropped from the eye line.
PROBE_RADIUS = 0.02  # m. A crack narrower than this is a matter for coverage, not a fall.
STRIDE = 0.25  # m within which a step is measured.
COLOUR_WINDOW = 1.0  # m of ground averaged on each side of a place.


def _outside_box(positions: Array, line: Array) -> Array:
    """Distance to the line's bounding box: a cheap lower bound of the distance to the line."""
    low, high = line.min(axis=0).astype(np.float32), line.max(axis=0).astype(np.float32)
    return lengths(positions - np.clip(positions, low, high))


def _beside(clouds: Sequence[PointCloud], line: Array, margin: float) -> PointCloud:
    """The balls that may come within `margin` of the line, seen from above."""
    tree, near = KDTree(line[:, :2]), []
    for cloud in clouds:
        cloud = cloud.select(_outside_box(cloud.positions[:, :2], line[:, :2]) <= cloud.radii + margin)
        near.append(cloud.select(tree.query(cloud.positions[:, :2], workers=-1)[0] <= cloud.radii + margin))
    return PointCloud.join(near)


def drops(clouds: Sequence[PointCloud], eyes: Array) -> Array:
    """Metres from each of (N, 3) eyes down to the first point of any layer; infinite over a hole."""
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


def ground_profile(clouds: Sequence[PointCloud], walk: Tour) -> dict[str, Any]:
    """Steps are changes in the drop from the eye line, so the route's own slope is not one."""
    walked = walk.every(PROBE_SPACING)
    drop = drops(clouds, walk.positions(walked))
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


def clearance(clouds: Sequence[PointCloud], walk: Tour) -> dict[str, Any]:
    """From the eye line to the surface of the nearest ball, the ground's included."""
    eyes = walk.positions(walk.every(PROBE_SPACING))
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
    """At each point of the line, CIE76 ΔE between the ground before and after; NaN where one is missing."""
    ground = _beside([cloud.select(cloud.layers == Layer.GROUND) for cloud in clouds], line, SIDE)
    place = KDTree(line[:, :2]).query(ground.positions[:, :2], workers=-1)[1]
    weighted = np.column_stack([to_linear(ground.colours), np.ones(len(ground))]) * ground.radii[:, None] ** 2
    sums = np.column_stack([np.bincount(place, channel, len(line)) for channel in weighted.T])
    window = round(COLOUR_WINDOW / PROBE_SPACING)
    sums = sliding_window_view(sums, window, axis=0).sum(axis=-1)
    light = (sums[:, :3] / np.maximum(sums[:, 3:], 1e-12)).astype(np.float32)
    lab = np.where(sums[:, 3:] > 0, cv2.cvtColor(light[None], cv2.COLOR_LRGB2Lab)[0], np.nan)
    return np.pad(lengths(lab[window:] - lab[:-window]), (window, window - 1), constant_values=np.nan)


def colour_change(
    clouds: Sequence[PointCloud], route: Route, captured: Collection[int] = ()
) -> dict[str, Any]:
    """The sharpest change of ground colour in each link, and in as long a stretch around each station."""
    walk, stations = Tour(route.line), route.walked[:: route.stride]
    links, spheres = np.diff(stations) if len(stations) > 1 else [USUAL_SPACING], len(stations)
    marks = np.concatenate([[-links[0]], stations, [walk.length + links[-1]]])
    walked = walk.every(PROBE_SPACING, beyond=max(links[0], links[-1]) / 4 + 2 * COLOUR_WINDOW)
    changes = _colour_changes(clouds, walk.positions(walked))
    # Even around a station, odd in a join.
    stretch = np.rint(2 * np.interp(walked, marks, np.arange(-1, spheres + 1)))
    largest = [changes[(stretch == index) & np.isfinite(changes)] for index in range(2 * spheres - 1)]
    largest = [float(found.max()) if len(found) else None for found in largest]

    def mean(values: list[float | None]) -> float | None:
        known = [value for value in values if value is not None]
        return float(np.mean(known)) if known else None

    joins = [None if link in captured else change for link, change in enumerate(largest[1::2])]
    return {
        "across_joins": mean(joins),
        "across_captured_links": mean([largest[2 * link + 1] for link in captured]),
        "away_from_joins": mean(largest[::2]),
        "joins": joins,
        "stations": largest[::2],
    }
