"""Turn matched pairs into a reconstruction that is level and in metres."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from ...geometry.projection import lengths
from ...geometry.straight_edges import levelling
from ...types import Array
from ..matching.options import OPTIONS as MATCHING_OPTIONS
from ..matching.pairs import Pair, triangulate
from .adjustment import Cameras, Pairs, bundle_adjusted
from .level import find_up, fit_ground
from .options import OPTIONS
from .scale import camera_heights, height_above, scale_with_gps, weighted_median


class Reconstruction(NamedTuple):
    cameras: Cameras  # Level, in metres, the first at the origin.
    heights: Array  # (N,) m
    level_error: float  # A standard error, radians.


def thinned(pair: Pair) -> Pair:
    """Keep the first matches, so that a photograph's pairs keep the same tracks, and the nearest."""
    kept = np.arange(len(pair.sigma)) < OPTIONS.matches_each
    near = np.flatnonzero(pair.triangulated().parallax > 4 * MATCHING_OPTIONS.min_parallax * pair.sigma)
    kept[near[: OPTIONS.matches_each // 2]] = True
    return pair.only(kept)


def low_rays(pair: Pair) -> Array:
    """Return the (N, 2, 3) matches that may be on the ground."""
    return pair.rays[pair.rays[:, 0, 2] < -np.sin(np.arctan(OPTIONS.below))][: OPTIONS.matches_each]


def _depths(pair: Pair, side: int) -> tuple[Array, Array, Array]:
    """Return one side's features that have parallax, their inverse depths in baselines, and precision."""
    found = pair.triangulated()
    near = found.parallax > MATCHING_OPTIONS.min_parallax * pair.sigma
    return pair.matches[near, side], found[side][near], (found.parallax / pair.sigma)[near]


def _points(first: Array, second: Array, baseline: Array) -> Array:
    """Return those points whose depth is well known, measured from the first camera."""
    found = triangulate(first, second, baseline)
    kept = found.parallax * OPTIONS.ground_error > found.error + 1e-3
    return first[kept] / found.inverse[kept, None]


def _baseline_in_heights(pair: Pair) -> float:
    level_from_cam1 = pair.level_from_cam1()
    level_from_cam2, baseline = level_from_cam1 @ pair.cam1_from_cam2, level_from_cam1 @ pair.baseline
    points = _points(pair.rays[:, 0] @ level_from_cam1.T, pair.rays[:, 1] @ level_from_cam2.T, baseline)
    return 1 / height_above(points, np.array([np.zeros(3), baseline]), np.zeros(3))[0]


def _baseline_length(pairs: Pairs, start: int, end: int, positions: Array) -> float:
    """Scale a new baseline by the tracks that it shares with earlier ones, or else by the ground."""
    features, inverse, precision = _depths(pairs[start, end], 0)
    ratios, weights, height = np.zeros(0), np.zeros(0), 1.0
    for other in range(start - OPTIONS.overlap, end):
        if pair := pairs.get((min(start, other), max(start, other))):
            known, known_inverse, known_precision = _depths(pair, int(other < start))
            _, new, old = np.intersect1d(features, known, return_indices=True)
            length = np.linalg.norm(positions[start] - positions[other])
            ratios = np.append(ratios, length * inverse[new] / known_inverse[old])
            weights = np.append(weights, np.minimum(precision[new], known_precision[old]).clip(max=20))
            height = length / _baseline_in_heights(pair) if len(ratios) < OPTIONS.min_shared else height
    if len(ratios) < OPTIONS.min_shared:
        return float(height * _baseline_in_heights(pairs[start, end]))
    return weighted_median(ratios, weights)


def chained(count: int, pairs: Pairs) -> Cameras:
    """Register each camera to the nearest before it that it matches. The unit is about a camera's height."""
    place_from_camera, positions = np.tile(np.eye(3), (count, 1, 1)), np.zeros((count, 3))
    for end in range(1, count):
        start = next(start for start in range(end - 1, -1, -1) if (start, end) in pairs)
        pair, length = pairs[start, end], _baseline_length(pairs, start, end, positions)
        place_from_camera[end] = place_from_camera[start] @ pair.cam1_from_cam2
        positions[end] = positions[start] + place_from_camera[start] @ pair.baseline * length
    return Cameras(place_from_camera, positions)


def loop_candidates(positions: Array) -> Iterator[tuple[int, int]]:
    """Pair each photograph with at most one from long before, which seems to have been taken nearby."""
    baselines = lengths(np.diff(positions, axis=0))
    least, most = np.median(baselines) * np.array(OPTIONS.loop_reach)
    walked = np.concatenate([[0], np.cumsum(baselines)])
    distances, others = map(np.asarray, KDTree(positions).query(positions, 4 * OPTIONS.overlap))
    for end, (apart, starts) in enumerate(zip(distances, others, strict=True)):
        between = walked[end] - walked[np.minimum(starts, end)]
        near = (apart > least) & (apart < most + OPTIONS.position_drift * between)
        for start in starts[near & (starts < end - OPTIONS.overlap) & (apart < between / 2)][:1]:
            yield int(start), end


def _is_consistent(cameras: Cameras, start: int, end: int, pair: Pair) -> bool:
    """A row of like windows, or the next room, can match in a way that the chain between rules out."""
    place_from_cam1, place_from_cam2 = cameras.place_from_camera[[start, end]]
    angle = Rotation.from_matrix(place_from_cam2.T @ place_from_cam1 @ pair.cam1_from_cam2).magnitude()
    path = cameras.positions[start : end + 1]
    length, walked = np.linalg.norm(path[-1] - path[0]), lengths(np.diff(path, axis=0)).sum()
    off = np.linalg.norm(path[-1] - path[0] - place_from_cam1 @ pair.baseline * length)
    max_off = OPTIONS.max_direction_error * length + OPTIONS.position_drift * walked
    return bool(angle < OPTIONS.max_rotation_error + OPTIONS.rotation_drift * (end - start) and off < max_off)


def _low_points(cameras: Cameras, low: Mapping[tuple[int, int], Array]) -> list[Array]:
    """Triangulate what each photograph matches with later ones."""
    place_from_camera, positions = cameras
    points = [[np.zeros((0, 3))] for _ in positions]
    for (start, end), rays in low.items():
        turned = rays[:, 0] @ place_from_camera[start].T, rays[:, 1] @ place_from_camera[end].T
        points[start].append(positions[start] + _points(*turned, positions[end] - positions[start]))
    return [np.concatenate(own) for own in points]


def _levelled(cameras: Cameras, up: Array) -> Cameras:
    level_from_place, positions = levelling(up), cameras.positions - cameras.positions[0]
    return Cameras(level_from_place @ cameras.place_from_camera, positions @ level_from_place.T)


def reconstruct(
    rough: Cameras,
    pairs: Pairs,
    low: Mapping[tuple[int, int], Array],  # Each pair's (N, 2, 3) matches below the horizon.
    lines: Sequence[Array],  # Each photograph's upright lines.
    eye_height: float,
    distances: Mapping[tuple[int, int], float],  # Metres by GPS.
) -> Reconstruction:
    """Adjust the chained cameras, level them, and scale them."""
    pairs = {ends: pair for ends, pair in pairs.items() if _is_consistent(rough, *ends, pair)}
    low = {ends: rays for ends, rays in low.items() if ends in pairs}
    cameras = bundle_adjusted(rough, pairs)
    cameras = _levelled(cameras, cameras.place_from_camera[:, :, 2].sum(axis=0))
    points = _low_points(cameras, low)
    seen_from = np.repeat(cameras.positions, list(map(len, points)), axis=0)
    ground = fit_ground(np.concatenate(points), seen_from, camera_heights(cameras.positions, points)[0])
    up, level_error = find_up(cameras.place_from_camera, lines, ground)
    cameras = _levelled(cameras, up)
    usual, heights = camera_heights(cameras.positions, _low_points(cameras, low))
    scale = eye_height / usual
    scale *= scale_with_gps(scale * cameras.positions, distances)
    return Reconstruction(cameras._replace(positions=scale * cameras.positions), scale * heights, level_error)
