"""Turn matched pairs into a reconstruction that is level and in metres."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree, shortest_path
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from ...geometry.projection import lengths
from ...geometry.straight_edges import levelling
from ...route.poses import BY_EYE_HEIGHT, BY_GPS, GUESSED
from ...types import Array
from ..matching.options import OPTIONS as MATCHING_OPTIONS
from ..matching.pairs import Pair, triangulate
from .adjustment import Cameras, Pairs, bundle_adjusted
from .level import find_up, fit_ground
from .options import OPTIONS
from .points import track_depths
from .scale import camera_heights, height_above, scale_with_gps, weighted_median

Low = Mapping[tuple[int, int], Array]  # Each pair's (N, 2, 3) matches below the horizon.


class Reconstruction(NamedTuple):
    cameras: Cameras  # Level, in metres, the first at the origin.
    heights: Array  # (N,) m
    level_error: float  # A standard error, radians.
    scale: str  # What it rests on.
    pairs: list[tuple[int, int]]  # Those that agree with it.


def _is_near(pair: Pair) -> Array:
    return pair.triangulated().parallax > 4 * MATCHING_OPTIONS.min_parallax * pair.sigma


def thinned(pair: Pair) -> Pair:
    """Keep the first matches, so that a photograph's pairs keep the same tracks, and the nearest."""
    kept = np.arange(len(pair.sigma)) < OPTIONS.matches_each
    kept[np.flatnonzero(_is_near(pair))[: OPTIONS.matches_each // 2]] = True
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


def _baseline_in_heights(pair: Pair, low: Array) -> float:
    level_from_cam1 = pair.level_from_cam1()
    level_from_cam2, baseline = level_from_cam1 @ pair.cam1_from_cam2, level_from_cam1 @ pair.baseline
    points = _points(low[:, 0] @ level_from_cam1.T, low[:, 1] @ level_from_cam2.T, baseline)
    return 1 / height_above(points, np.array([[np.zeros(3), baseline]]), np.zeros(3))[0]


def _baseline_length(pair: Pair, known: list[tuple[Pair, float]], by_ground: float) -> float:
    """Scale a new baseline by the tracks that it shares with its camera's `known` ones, or by the ground.

    A few tracks are less exact than the ground, but tell when that is not the ground.
    """
    features, inverse, precision = _depths(pair, 0)
    ratios, weights = np.zeros(0), np.zeros(0)
    for other, length in known:
        old_features, old_inverse, old_precision = _depths(other, 0)
        _, new, old = np.intersect1d(features, old_features, return_indices=True)
        ratios = np.append(ratios, length * inverse[new] / old_inverse[old])
        weights = np.append(weights, np.minimum(precision[new], old_precision[old]).clip(max=20))
    length = weighted_median(ratios, weights) if len(ratios) else by_ground
    is_near = np.abs(np.append(ratios, by_ground) / length - 1) < OPTIONS.same_depth
    return length if is_near[:-1].sum() >= OPTIONS.min_shared[int(is_near[-1])] else by_ground


def _spanning(count: int, costs: Mapping[tuple[int, int], float]) -> sparse.csr_matrix:
    ends = np.transpose(list(costs))
    return minimum_spanning_tree(sparse.coo_matrix((list(costs.values()), tuple(ends)), (count, count)))


def _shortest_tree(positions: Array, steps: Iterable[tuple[int, int]]) -> sparse.csr_matrix:
    return _spanning(
        len(positions), {(a, b): float(lengths(positions[a] - positions[b])) + 1e-9 for a, b in steps}
    )


def strongest_tree(count: int, strengths: Mapping[tuple[int, int], int]) -> list[tuple[int, int]]:
    """Return the pairs that connect all cameras best, each from one that is reached already."""
    tree = _spanning(count, {ends: 1 / (1 + matches) for ends, matches in strengths.items()})
    order, parents = breadth_first_order(tree, 0, directed=False)
    return [(int(parents[end]), int(end)) for end in order[1:]]


def strength(pair: Pair) -> int:
    """Count the matches that fix a pair well. Cameras a hand apart share many, but few such."""
    return int(_is_near(pair).sum())


def _by_camera(pairs: Pairs) -> dict[int, dict[int, Pair]]:
    around: dict[int, dict[int, Pair]] = defaultdict(dict)
    for (start, end), pair in pairs.items():
        around[start][end], around[end][start] = pair, pair.reversed()
    return around


def chained(tree: Sequence[tuple[int, int]], pairs: Pairs, low: Low) -> Cameras:
    """Register each camera to the one before it in a tree. The unit is about a camera's height.

    A photograph in a door shares no track between its two rooms. There the camera's height carries the scale.
    """
    place_from_camera, positions = np.tile(np.eye(3), (len(tree) + 1, 1, 1)), np.zeros((len(tree) + 1, 3))
    around, placed, heights = _by_camera(pairs), {0}, []
    for start, end in tree:
        pair, others, ends = (
            around[start][end],
            sorted(around[start].keys() & placed),
            (min(start, end), max(start, end)),
        )
        known = [(around[start][k], float(np.linalg.norm(positions[k] - positions[start]))) for k in others]
        in_heights = _baseline_in_heights(pairs[ends], low[ends])
        length = _baseline_length(pair, known, float(np.median(heights or 1.0)) * in_heights)
        place_from_camera[end] = place_from_camera[start] @ pair.cam1_from_cam2
        positions[end] = positions[start] + place_from_camera[start] @ pair.baseline * length
        placed.add(end)
        heights.append(length / in_heights)
    return Cameras(place_from_camera, positions)


def _undisputed(positions: Array, pairs: Pairs) -> Pairs:
    """Drop the features to which two pairs give other depths: they would drag a loosely tied room."""
    disputed = {}
    for camera, others in _by_camera(pairs).items():
        found = [(*_depths(pair, 0), lengths(positions[k] - positions[camera])) for k, pair in others.items()]
        own = [
            (features, np.log(inverse / length), 1 / precision)
            for features, inverse, precision, length in found
        ]
        features, levels, errors = map(np.concatenate, zip(*own, strict=True))
        disputed[camera] = features[track_depths(features, levels, errors, OPTIONS.rough_depth)[1]]
    return {
        ends: pair.only(
            ~np.any([np.isin(pair.matches[:, side], disputed[ends[side]]) for side in (0, 1)], axis=0)
        )
        for ends, pair in pairs.items()
    }


def nearby_pairs(positions: Array) -> list[tuple[int, int]]:
    """Pair each camera with its nearest. Where a walk meets itself, these close the loop."""
    others = np.asarray(KDTree(positions).query(positions, min(OPTIONS.nearest + 1, len(positions)))[1])
    return sorted({(min(k, j), max(k, j)) for k, own in enumerate(others.tolist()) for j in own if j != k})


def _consistent(cameras: Cameras, tree: Sequence[tuple[int, int]], pairs: Pairs) -> Pairs:
    """A row of like windows, or the next room, can match in a way that the chain between rules out."""
    turns, positions = cameras
    chain = _shortest_tree(positions, tree)
    walked, steps = (shortest_path(chain, directed=False, unweighted=kind) for kind in (False, True))

    def agrees(start: int, end: int, pair: Pair) -> bool:
        angle = Rotation.from_matrix(turns[end].T @ turns[start] @ pair.cam1_from_cam2).magnitude()
        length = np.linalg.norm(step := positions[end] - positions[start])
        off = np.linalg.norm(step - turns[start] @ pair.baseline * length)
        max_off = OPTIONS.max_direction_error * length + OPTIONS.position_drift * walked[start, end]
        return (
            angle < OPTIONS.max_rotation_error + OPTIONS.rotation_drift * steps[start, end] and off < max_off
        )

    return {ends: pair for ends, pair in pairs.items() if agrees(*ends, pair)}


def _low_points(cameras: Cameras, low: Low) -> list[Array]:
    """Triangulate each pair, for the first of its photographs."""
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
    tree: Sequence[tuple[int, int]],
    pairs: Pairs,
    low: Low,
    lines: Sequence[Array],  # Each photograph's upright lines.
    eye_height: float,
    distances: Mapping[tuple[int, int], float],  # Metres by GPS.
) -> Reconstruction:
    """Adjust the chained cameras, level them, and scale them."""
    rough = chained(tree, pairs, low)
    pairs = _consistent(rough, tree, pairs)
    low = {ends: rays for ends, rays in low.items() if ends in pairs}
    cameras = bundle_adjusted(rough, _undisputed(rough.positions, pairs), tree)
    cameras = _levelled(cameras, cameras.place_from_camera[:, :, 2].sum(axis=0))
    points, positions = _low_points(cameras, low), cameras.positions
    path = _shortest_tree(positions, pairs)
    seen_from = np.repeat(positions, list(map(len, points)), axis=0)
    ground = fit_ground(np.concatenate(points), seen_from, camera_heights(positions, path, points).usual)
    up, level_error = find_up(cameras.place_from_camera, lines, ground)
    cameras = _levelled(cameras, up)
    usual, heights, is_found = camera_heights(cameras.positions, path, _low_points(cameras, low))
    by_gps = scale_with_gps(eye_height / usual * cameras.positions, distances)
    scale, basis = (
        by_gps * eye_height / usual,
        BY_GPS if by_gps != 1 else BY_EYE_HEIGHT if is_found else GUESSED,
    )
    cameras = cameras._replace(positions=scale * cameras.positions)
    return Reconstruction(cameras, scale * heights, level_error, basis, list(pairs))
