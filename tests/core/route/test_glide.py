import numpy as np
import pytest
from scipy.spatial import KDTree
from sphericaldreamer.core.route.glide import glide

SPEED = 1.4


def as_routed(stations):
    """Every link has as many points, however long it is."""
    along = np.linspace(0, len(stations) - 1, 60 * len(stations) - 59)
    return np.column_stack([np.interp(along, np.arange(len(stations)), axis) for axis in stations.T])


def test_a_straight_line_is_flown_at_one_speed_however_its_points_lie():
    positions, yaws, metres = glide(as_routed(np.array([[0, 0, 1.7], [0, 0.3, 1.7], [0, 9, 1.7]])))
    assert metres == pytest.approx(9) and np.allclose(yaws, np.pi / 2)
    assert np.allclose(positions, np.linspace((0, 0, 1.7), (0, 9, 1.7), len(positions)))


def test_a_hand_held_walk_with_stairs_and_a_hairpin_is_flown_smoothly_and_closely():
    corners = np.array([(0, 0, 0), (6, 0, 0), (6, 2, 0), (6, 6, 2.6), (7, 6, 2.6), (7, 0, 2.6)], float)
    random = np.random.default_rng(0)
    steps = np.sort(np.append(random.choice(301, 35, replace=False), np.arange(0, 301, 60)))
    stations = as_routed(corners)[np.unique(steps)]
    line = as_routed(stations + random.normal(0, 0.04, stations.shape))
    positions, yaws, metres = glide(line)
    interval = metres / SPEED / (len(positions) - 1)
    assert np.allclose(positions[[0, -1]], line[[0, -1]])
    assert KDTree(line).query(positions)[0].max() < 0.3
    assert np.linalg.norm(np.diff(positions, 2, axis=0), axis=1).max() / interval**2 < 2  # m/s²
    assert np.degrees(np.abs(np.diff(yaws))).max() / interval < 45
    assert np.degrees(yaws[[0, -1]]) == pytest.approx([0, -90], abs=8)
