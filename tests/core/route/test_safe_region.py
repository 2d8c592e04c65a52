"""The safe region of worlds with forks, loops and storeys, measured from points."""

import json
from itertools import pairwise

import numpy as np
import pytest
from graphs import boxes, graph_of
from scipy.spatial import KDTree
from sphericaldreamer.core.geometry.lines import distance_to_line
from sphericaldreamer.core.geometry.projection import lengths
from sphericaldreamer.core.route.clearance import measure_safe_region
from sphericaldreamer.core.route.planning import plan_graph
from sphericaldreamer.core.route.poses import Pose
from sphericaldreamer.core.route.safe_region import OPTIONS, SafeRegion
from sphericaldreamer.core.route.tour import Tour
from sphericaldreamer.core.spec import Stop, WorldSpec
from sphericaldreamer.core.types import PointCloud

WIDE = 3.0  # m of land to each side of the links.
POST = np.array([6, -2, 1.7])


def cloud_of(points):
    points = np.repeat(points, OPTIONS.thinning, axis=0).astype(np.float32)
    blank = np.zeros(len(points), np.uint8)
    return PointCloud(points, np.zeros(points.shape, np.uint8), blank.astype(np.float32), blank)


def measured(graph, *others):
    """Its land follows the eye line, 1.7 m below."""
    around = np.mgrid[-WIDE:WIDE:0.25, -WIDE:WIDE:0.25, -1.7:-1].reshape(3, -1).T
    land = (Tour.of(graph).line[::4, None] + around[lengths(around[:, :2]) < WIDE]).reshape(-1, 3)
    clouds = map(cloud_of, np.array_split(land, len(graph.stations)))
    return measure_safe_region(graph, np.full(len(graph.stations), 1.7), [*clouds, *map(cloud_of, others)])


@pytest.fixture(scope="module")
def region():
    return measured(graph_of(), POST[None])


def test_it_holds_the_land_round_every_link_and_nothing_else(region):
    cameras = np.random.default_rng(0).uniform((-8, -18, 1.7), (36, 20, 1.7), (6000, 3))
    aside, held = distance_to_line(cameras, Tour.of(graph_of()).line), region.holds(cameras)
    from_post = lengths(cameras - POST)
    assert held[(aside < WIDE - 0.5) & (from_post > 2)].all()
    assert not held[(aside > WIDE + OPTIONS.foothold) | (from_post < OPTIONS.clearance - OPTIONS.step)].any()
    assert not region.holds(cameras + np.array([0, 0, 2])).any()


def test_its_border_runs_round_the_outside_and_round_the_middle_of_the_loop(region):
    border = np.vstack(region.border())
    aside = distance_to_line(border, Tour.of(graph_of()).line)
    assert aside[lengths(border - POST) > 2].min() > WIDE - 0.6
    due = [(6, WIDE, 1.7), (6, 12 + WIDE, 1.7), (-2.1, -2.1, 1.7), (30.4, 4.8, 1.7), (6, -1.4, 1.7)]
    assert KDTree(border).query(due)[0].max() < 0.4


def test_it_is_stored_as_it_is(region):
    assert SafeRegion.from_json(json.loads(json.dumps(region.to_json()))) == region


def test_its_size_is_linear_in_the_world():
    def corners(stops):
        graph = graph_of([(6 * k, 3 * k) for k in range(stops)], list(pairwise(range(stops))))
        return sum(len(area.corners) for area in measured(graph).areas)

    assert corners(9) - corners(5) < 2.2 * (corners(5) - corners(3))


def test_a_lone_stop_has_room_all_round():
    cameras = np.array([(2, 0, 1.7), (-2, 0, 1.7), (0, 2.5, 1.7), (0, -2.5, 1.7), (0, 0, 1.7), (3, 3, 1.7)])
    assert measured(graph_of([(0, 0)], [])).holds(cameras).tolist() == [True] * 5 + [False]


def test_a_captured_walk_passes_over_itself():
    corners = [(0, 0, 0), (8, 0, 0), (16, 0, 2), (16, 8, 4), (4, 8, 4), (4, -8, 4)]
    poses = [Pose(0, corner, 0.0, (0, 0, 0), 1.7) for corner in corners]
    graph = plan_graph(WorldSpec((Stop(prompt="stairs"),) * 6), poses=poses)
    region = measured(graph)
    assert region.holds(Tour.of(graph).line).all()
    cameras = np.array([(4, 1, 1.7), (4, 1, 3.7), (4, 1, 5.7), (10, 8, 1.7), (10, 8, 5.7)])
    assert region.holds(cameras).tolist() == [True, False, True, False, True]


def test_a_step_aside_stops_at_its_edge_and_crosses_no_gap():
    starts, goals = np.array([(1, 0, 1.7)] * 2), np.array([(1, 4, 1.7), (1, -0.5, 1.7)])
    reached = boxes((0, -1, 2, 1), (0, 2, 2, 5)).farthest_toward(starts, goals)
    assert reached[:, 1] == pytest.approx([1, -0.5], abs=0.05)
