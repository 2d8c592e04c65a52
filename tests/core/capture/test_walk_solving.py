"""Walks through clouds of points, matched with noise and mistakes."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from sphericaldreamer.core.capture.matching.pairs import Pair
from sphericaldreamer.core.capture.poses.level import find_up
from sphericaldreamer.core.capture.poses.mapping import (
    chained,
    low_rays,
    nearby_pairs,
    reconstruct,
    strength,
    strongest_tree,
)
from sphericaldreamer.core.capture.poses.points import Matched, seen_points
from sphericaldreamer.core.capture.poses.scale import scale_with_gps

HEIGHT = 1.7
SIGMA = 2 * np.pi / 2048


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


class Outing:
    """Over ground of the height `ground(x, y)`, among things that stand off the path."""

    def __init__(self, plan, ground, tilt=4.0, posts=40, tables=0):
        self.random = random = np.random.default_rng(0)
        plan, count = np.array(plan, float), len(plan)
        self.positions = np.column_stack([plan, ground(*plan.T) + HEIGHT])
        angles = random.uniform(-1, 1, (count, 3)) * (180, tilt, tilt)
        self.turns = Rotation.from_euler("ZYX", angles, degrees=True).as_matrix()
        places = np.repeat(plan, 150, axis=0) + random.normal(0, 3, (150 * count, 2))
        off_path = np.linalg.norm(places[:, None] - plan, axis=2).min(axis=1) > 1
        raised = np.where(
            random.random(len(places)) < tables, 0.75, random.uniform(-2, 3, len(places)).clip(0)
        )
        self.points = np.column_stack([places, ground(*places.T) + off_path * raised])
        feet = unit(random.normal(0, 1, (posts, 2)))
        ends = unit(np.stack([np.column_stack([feet, np.full(posts, z)]) for z in (-0.1, 0.1)], axis=1))
        self.lines = [unit(ends + random.normal(0, 5e-4, ends.shape)) @ turn for turn in self.turns]
        self.rays = [
            unit(unit(self.points - position) @ turn + random.normal(0, SIGMA / 2, self.points.shape))
            for position, turn in zip(self.positions, self.turns, strict=True)
        ]

    def pair(self, start, end):
        ends = self.positions[[start, end]]
        seen = np.flatnonzero(np.linalg.norm(self.points - ends[:, None], axis=2).max(axis=0) < 6)
        seen = self.random.permutation(seen)[:300]
        features = np.column_stack([seen, seen])
        features[:10, 1] = features[10:20, 1]
        rays = np.stack([self.rays[start][features[:, 0]], self.rays[end][features[:, 1]]], axis=1)
        error = Rotation.from_rotvec(self.random.normal(0, 1e-3, 3)).as_matrix()
        turn, heading = (
            error @ self.turns[start].T @ self.turns[end],
            unit(ends[1] - ends[0]) @ self.turns[start],
        )
        return Pair(turn, error @ heading, features, rays, np.full(len(seen), SIGMA))

    def solved(self, wrong=None):
        count = len(self.positions)
        pairs = {(end - 1, end): self.pair(end - 1, end) for end in range(1, count)}
        tree = strongest_tree(count, {ends: strength(pair) for ends, pair in pairs.items()})
        self.nearby = nearby_pairs(
            chained(tree, pairs, {ends: low_rays(pair) for ends, pair in pairs.items()}).positions
        )
        pairs |= {ends: self.pair(*ends) for ends in self.nearby if ends not in pairs} | (wrong or {})
        low = {ends: low_rays(pair) for ends, pair in pairs.items()}
        return reconstruct(tree, pairs, low, self.lines, HEIGHT, {})

    def errors(self, walk):
        """Degrees off level, the scale, and the worst position as a share of the walk's length."""
        turn = Rotation.from_matrix(self.turns @ walk.cameras.place_from_camera.swapaxes(1, 2)).mean()
        true, found = self.positions - self.positions[0], turn.apply(walk.cameras.positions)
        length, own = (np.linalg.norm(np.diff(places, axis=0), axis=1).sum() for places in (true, found))
        off = np.linalg.norm(found * length / own - true, axis=1).max()
        return np.degrees(np.arccos(min(turn.as_matrix()[2, 2], 1))), own / length, off / length


UNEVEN = ((0, 0), (0.3, 0), (1.8, 0.2), (2.4, 0.1), (4.0, 0.3), (4.4, 1.5))
GROUNDS = {
    "a slope": lambda x, y: 0.12 * x + 0.08 * y,
    "stairs": lambda x, y: 0.17 * np.floor(x.clip(1, 3.5) / 0.3),
    "a pier": lambda x, y: -1.0 * (np.abs(y - 0.5) > 1.6),
}


@pytest.mark.parametrize("ground", GROUNDS)
def test_a_walk_is_level_and_in_metres_on(ground):
    outing = Outing(UNEVEN, GROUNDS[ground])
    level, scale, off = outing.errors(outing.solved())
    assert level < 0.3 and abs(scale - 1) < 0.05 and off < 0.005


def test_tables_are_not_the_floor_though_they_have_more_features():
    outing = Outing(UNEVEN, lambda x, y: 0 * x, tables=0.85)
    assert outing.errors(outing.solved())[1] == pytest.approx(1, abs=0.02)


def test_without_upright_lines_level_ground_levels_a_walk_and_a_slope_does_not_tilt_level_cameras():
    for outing in (Outing(UNEVEN, lambda x, y: 0 * x, posts=0), Outing(UNEVEN, GROUNDS["a slope"], 0.1, 0)):
        assert outing.errors(outing.solved())[0] < 0.5


@pytest.mark.parametrize(("scatter", "expected"), [(0.1, 2), (3, 0)], ids=["walls", "a wood in the wind"])
def test_only_lines_that_agree_closely_overrule_cameras_that_do(scatter, expected):
    random = np.random.default_rng(0)
    turns = Rotation.from_euler(
        "ZYX", random.uniform(-1, 1, (4, 3)) * (180, 0.3, 0.3), degrees=True
    ).as_matrix()
    feet = np.column_stack([unit(random.normal(0, 1, (300, 2))), np.zeros(300)])
    rises = 0.1 * unit(np.radians(random.normal((2, 0, 0), scatter, (300, 3))) + np.array([0, 0, 1]))
    lines = unit(np.stack([feet - rises, feet + rises], axis=1))
    up, _ = find_up(turns, [lines @ turn for turn in turns], None)
    assert np.degrees(up[0]) == pytest.approx(expected, abs=0.5)


def test_a_long_walk_finds_its_start_again_and_refuses_a_place_that_only_looks_like_it():
    angles = np.linspace(0, 2 * np.pi, 31)[:-1]
    outing = Outing(6 * np.column_stack([np.cos(angles), np.sin(angles)]), lambda x, y: 0.02 * x)
    walk = outing.solved(wrong={(2, 17): outing.pair(2, 3)})
    assert (0, 29) in walk.pairs and (2, 17) not in walk.pairs and len(outing.nearby) < 4 * 30
    level, scale, off = outing.errors(walk)
    assert level < 0.3 and abs(scale - 1) < 0.02 and off < 0.001


@pytest.mark.parametrize(
    ("length", "noise", "expected"), [(100, 1.0, 1.25), (8, 3.0, 1.0), (3, 0.0, 1.0), (100, 30.0, 1.0)]
)
def test_gps_counts_only_where_the_walk_is_long_beside_its_noise(length, noise, expected):
    positions = np.linspace(0, length, 12)[:, None] * (1, 0, 0)
    fixes = 1.25 * positions[:, :2] + np.random.default_rng(0).normal(0, noise, (12, 2))
    distances = {(a, b): float(np.linalg.norm(fixes[a] - fixes[b])) for b in range(12) for a in range(b)}
    assert scale_with_gps(positions, distances) == pytest.approx(expected, abs=0.03)


def test_a_match_with_the_wrong_one_of_a_row_gives_no_point():
    random, step = np.random.default_rng(0), np.array([1.0, 0, 0])
    wall = random.uniform((-2, 4, -1), (2, 4, 1), (200, 3))
    seen = wall - np.where(np.arange(200) % 40 == 0, 1.5, 0)[:, None] * step
    points = seen_points([Matched(np.arange(200), unit(wall), unit(seen - step), np.full(200, SIGMA), step)])
    assert len(points) == 195 and points[:, 1] == pytest.approx(4, abs=1e-3)
