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
from sphericaldreamer.core.route.sight import Sight
from sphericaldreamer.core.route.tour import Tour
from sphericaldreamer.core.spec import Stop, WorldSpec
from sphericaldreamer.core.types import Layer, Sheet

WIDE = 3.0  # m of land to each side of the links.
POST = np.array([6, -2, 1.7])


def sheet_of(positions, mask=None, layer=Layer.GROUND, fineness=32):
    positions, blank = np.float32(positions), np.zeros(positions.shape, np.uint8)
    mask = np.ones(blank.shape[:2], bool) if mask is None else mask
    return Sheet("any", layer, positions, blank, mask, blank.repeat(fineness, 0).repeat(fineness, 1))


def grid(*spans):
    return np.moveaxis(np.mgrid[tuple(slice(low, high + 0.01, 0.25) for low, high in spans)], 0, -1).squeeze()


def plain():
    """Far under all other land, so that no view has a hole."""
    return sheet_of(grid((-5, 5), (-5, 5), (0, 0)) * 40 - (0, 0, 25), fineness=64)


def region_of(graph, sheets, reach=OPTIONS.farthest):
    sight = Sight.of(sheets, graph.stations.mean(axis=0), 50, 2048)
    return measure_safe_region(graph, np.full(len(graph.stations), 1.7), sight, reach)


def measured(graph, *others):
    """Its land follows the eye line, 1.7 m below."""
    sheets = [plain(), *others]
    for line in [link.line for link in graph.links] or [graph.stations]:
        around = grid(
            *zip(line.min(axis=0)[:2] - WIDE - 1, line.max(axis=0)[:2] + WIDE + 1, strict=True), (0, 0)
        )
        aside, nearest = KDTree(line[:, :2]).query(around[..., :2])
        around[..., 2] = line[nearest, 2] - 1.7
        sheets.append(sheet_of(around, aside < WIDE + 0.5))
    return region_of(graph, sheets, 5)


@pytest.fixture(scope="module")
def region():
    return measured(
        graph_of(), sheet_of(POST + grid((-0.5, 0.5), (0, 0), (-9, 9)) / 9, layer=Layer.FOREGROUND)
    )


def test_it_holds_the_land_round_every_link_and_nothing_else(region):
    cameras = np.random.default_rng(0).uniform((-8, -18, 1.7), (36, 20, 1.7), (6000, 3))
    aside, held = distance_to_line(cameras, Tour.of(graph_of()).line), region.holds(cameras)
    from_post = lengths(cameras - POST)
    assert held[(aside < WIDE - 0.5) & (from_post > 2)].all()
    assert not held[(aside > WIDE + OPTIONS.foothold) | (from_post < OPTIONS.clearance - OPTIONS.step)].any()
    assert not region.holds(cameras - np.array([0, 0, 1])).any()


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


def test_it_reaches_as_far_as_the_land_is_fine_and_climbs_with_it():
    land = grid((-30, 30), (-30, 30), (0, 0))
    land[..., 2] = 0.2 * land[..., 0].clip(3) - 0.6
    is_fine = land[..., 1] < 8
    region = region_of(
        graph_of([(0, 0)], []),
        [plain(), sheet_of(land, is_fine), sheet_of(land, land[..., 1] > 7.6, fineness=1)],
        20,
    )
    cameras = [
        (-19, 0, 1.7),
        (0, -19, 1.7),
        (18, 0, 4.7),
        (0, -15, 10),
        (18, 0, 1.7),
        (0, 10, 1.7),
        (-22, 0, 1.7),
    ]
    assert region.holds(np.array(cameras)).tolist() == [True] * 4 + [False] * 3


def test_it_keeps_under_a_roof_and_away_from_the_sight_of_a_hole():
    land, roof = grid((-30, 30), (-30, 30), (0, 0)), grid((-6, -2), (-3, 3), (4, 4))
    ground = sheet_of(land, lengths(land - (8, 0, 0)) > 1.5)
    region = region_of(graph_of([(0, 0)], []), [ground, sheet_of(roof, layer=Layer.BACKGROUND)])
    tops = region.tops(np.array([(-4, 0, 1.7), (-4, 7, 1.7), (5.5, 0, 1.7)]))
    assert 3 < tops[0] < 4 < tops[1] and tops[2] == -np.inf


def test_a_step_aside_stops_at_its_edge_and_crosses_no_gap():
    starts, goals = np.array([(1, 0, 1.7)] * 2), np.array([(1, 4, 1.7), (1, -0.5, 1.7)])
    reached = boxes((0, -1, 2, 1), (0, 2, 2, 5)).farthest_toward(starts, goals)
    assert reached[:, 1] == pytest.approx([1, -0.5], abs=0.05)
