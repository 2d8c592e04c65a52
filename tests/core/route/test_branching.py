"""Stops get places and links of their own, and whatever a change is not about stays where it stands."""

from dataclasses import replace

import numpy as np
import pytest
from sphericaldreamer.core.errors import UserError
from sphericaldreamer.core.geometry.lines import distance_to_line
from sphericaldreamer.core.geometry.projection import lengths, unit_vectors
from sphericaldreamer.core.route.bounds import own_side
from sphericaldreamer.core.route.branching.checks import require_sound
from sphericaldreamer.core.route.branching.network import Network
from sphericaldreamer.core.route.branching.spreading import spread, stops_that_fit, stretches_of
from sphericaldreamer.core.route.glide import fly
from sphericaldreamer.core.route.graph import resampled
from sphericaldreamer.core.route.half_links import crowding
from sphericaldreamer.core.route.planning import plan_graph
from sphericaldreamer.core.route.poses import Pose
from sphericaldreamer.core.route.tour import Tour
from sphericaldreamer.core.spec import Stop, Way, WorldSpec

MOOR = Stop(prompt="moor")
ANGLES = np.linspace(0, 2 * np.pi, 97)
CIRCLE = np.column_stack([12 * np.sin(ANGLES), 12 - 12 * np.cos(ANGLES), np.sin(ANGLES)])
WALK = [Pose(0, place, 0.0, (0.0, 0.0, 0.0), 1.7) for place in [(5, 5, 0), (6, 6, 0), (6, 8, 0.5)]]
CHAINS = {
    "measured": (WorldSpec((MOOR,) * 4), (16.0, 30.0, 6.0, 21.0), ()),
    "bent": (WorldSpec((MOOR,) * 4, path=((3, 1, 0), (9, 4, 1), (12, 30, 0)), eye_height=1.2), (), ()),
    "moved": (WorldSpec((MOOR, replace(MOOR, offset=(1, 2, 0.5)), MOOR)), (), ()),
    "captured": (WorldSpec((MOOR,) * 5), (9.0,) * 5, (None, *WALK, None)),
    "lone": (WorldSpec((MOOR,)), (), ()),
}


def placed(plan, pairs):
    links = [tuple(Way(start) for start, end in pairs if end == k) for k in range(len(plan))]
    return WorldSpec(
        tuple(replace(MOOR, at=(x, y, 0), links=own) for (x, y), own in zip(plan, links, strict=True))
    )


def sound(stops):
    spec = WorldSpec(stops)
    require_sound(spec, graph := plan_graph(spec))
    return graph


def pairs_of(graph):
    return sorted(tuple(sorted(link.stops)) for link in graph.links)


@pytest.mark.parametrize("name", CHAINS)
def test_a_chain_stands_as_it_stood_when_it_gets_a_branch(name):
    spec, spacings, poses = CHAINS[name]
    network, count = Network.of(spec, spacings, poses), len(spec.stops)
    network.branch(count // 2, [MOOR, MOOR], -90, 10, None)
    branched = WorldSpec.from_json(replace(spec, stops=network.written()).to_json())
    before, after = (
        plan_graph(spec, spacings, poses),
        plan_graph(branched, (), poses and (*poses, None, None)),
    )
    assert np.array_equal(after.stations[:count], before.stations)
    for was, now in zip(before.places, after.places, strict=False):
        assert (was.stops, was.world_from_place) == (now.stops, now.world_from_place)
        assert was.is_captured or was.forward == now.forward
    for number, (was, now) in enumerate(zip(before.links, after.links, strict=False)):
        assert resampled(now.line, len(was.line)) == pytest.approx(was.line, abs=3e-4)
        assert len(now.line) == len(was.line) or number not in before.joins
        assert branched.join_seed(number) == spec.join_seed(number)
    assert branched.may_capture(count) and not branched.may_capture(count - 1)
    yaw = np.radians(before.forward(count // 2) - 90)
    steps = np.diff(after.stations[[count // 2, -2, -1]], axis=0)
    assert np.allclose(steps, (10 * np.cos(yaw), 10 * np.sin(yaw), 0), atol=1e-3)


@pytest.mark.parametrize("count", [3, 4, 9])
def test_stops_are_spread_evenly_round_a_loop_and_their_links_follow_it(count):
    graph = sound(spread([MOOR] * count, stretches_of([CIRCLE])))
    assert pairs_of(graph) == sorted([(0, count - 1), *zip(range(count - 1), range(1, count), strict=True)])
    assert [link.length for link in graph.links] == pytest.approx([24 * np.pi / count] * count, rel=0.01)
    assert max(distance_to_line(link.line - (0, 0, 1.7), CIRCLE).max() for link in graph.links) < 0.02
    assert np.allclose(graph.stations[0], (0, 0, 1.7)) and abs(graph.forward(0)) < 3


def test_lines_meet_where_one_ends_on_another_and_the_flight_visits_every_stop():
    spurs = np.array([(0.5, 25, 0), (0, 40, 0)]), np.array([(0, -16, 0), (0, -0.3, 0)])
    stretches = stretches_of([CIRCLE, *spurs])
    graph = sound(spread([MOOR] * stops_that_fit(stretches, 8), stretches))
    degrees = np.array([len(graph.links_at(stop)) for stop in range(len(graph.stations))])
    assert np.allclose(graph.stations[degrees == 3], [(0, 0, 1.7), (0, 24, 1.7)], atol=0.6)
    assert np.allclose(graph.stations[degrees == 1], [(0, 40, 1.7), (0, -16, 1.7)])
    assert all(7 < link.length < 9 for link in graph.links) and len(graph.links) == len(degrees)
    flown, *_ = fly(Tour.of(graph).line, 0)
    assert lengths(flown[:, None] - graph.stations).min(axis=0).max() < 0.4


@pytest.mark.parametrize(
    ("lines", "count", "cause"),
    [
        ([CIRCLE], 2, "needs 3 stops"),
        ([CIRCLE / 4], 6, "m apart"),
        ([[(0, 0, 0), (0, 15, 0), (6, 15, 0), (6, 0, 0)]], 2, "bends too sharply"),
        ([[(0, 0, 0), (4, 0, 3), (8, 0, 0)]], 2, "too steep"),
        ([CIRCLE, [(40, 0, 0), (50, 0, 0)]], 9, "does not meet"),
        ([CIRCLE, [(0, 0, 0), (0, -1, 0)]], 9, "under 4 m"),
        ([[(0, 0, 0), (20, 20, 0), (20, 0, 0), (0, 20, 0), (0, 0, 0)]], 6, "would cross"),
    ],
)
def test_lines_that_cannot_hold_a_world_are_refused(lines, count, cause):
    with pytest.raises(UserError, match=cause):
        sound(spread([MOOR] * count, stretches_of([np.array(line, float) for line in lines])))


SQUARE, SIDES = [(0, 0), (12, 0), (12, 12), (0, 12)], [(0, 1), (1, 2), (2, 3), (0, 3)]


@pytest.mark.parametrize(
    ("plan", "pairs", "cause"),
    [
        (SQUARE, [*SIDES, (0, 2), (1, 3)], "spheres 1 and 3 would cross the link between spheres 0 and 2"),
        ([(0, 0), (12, 0), (12, 7)], [(0, 1), (0, 2)], "only 30°"),
        ([(0, 0), (20, 0), (10, 20), (10, 2)], [(0, 1), (1, 2), (2, 3)], "2.0 m from sphere 3"),
        ([(0, 0), (41, 0)], [(0, 1)], "41.0 m apart"),
        ([(0, 0), (0, 0)], [(0, 1)], "0.0 m apart"),
        (SQUARE, [(0, 1), (2, 3)], "No way would lead from sphere 0 to sphere 2"),
        (SQUARE, [*SIDES, (1, 0)], "0 and 1 are linked twice"),
        (SQUARE, [*SIDES, (1, 1)], "link from sphere 1"),
        (SQUARE, [*SIDES, (4, 1)], "link from sphere 4"),
    ],
)
def test_a_link_that_no_land_can_be_made_for_is_refused(plan, pairs, cause):
    with pytest.raises(UserError, match=cause):
        sound(placed(plan, pairs).stops)


def test_a_path_may_not_cross_itself_unless_it_already_does():
    spec = WorldSpec((MOOR,) * 9, path=((0, 0, 0), (20, 0, 0), (20, 12, 0), (4, 12, 0), (4, -20, 0)))
    with pytest.raises(UserError, match="would cross"):
        require_sound(spec, graph := plan_graph(spec))
    require_sound(spec, graph, standing=graph)


@pytest.mark.parametrize(
    ("gone", "pairs"),
    [
        ([2], [(0, 1), (0, 2), (1, 3), (3, 4)]),
        ([4], [(0, 1), (0, 3), (1, 2), (1, 4), (2, 3)]),
        ([1], [(0, 2), (1, 2), (1, 3), (3, 4)]),
        ([1, 4], [(0, 2), (1, 2), (1, 3)]),
    ],
    ids=["opens the loop", "is bridged", "leaves its branch to the nearest", "with its neighbour"],
)
def test_a_removed_stop_moves_no_other_and_leaves_the_world_in_one_piece(gone, pairs):
    spec = placed([*SQUARE, (22, 2), (32, 2)], [*SIDES, (1, 4), (4, 5)])
    (network := Network.of(spec)).remove(gone)
    graph = sound(network.written())
    assert np.array_equal(graph.stations, np.delete(plan_graph(spec).stations, gone, axis=0))
    assert pairs_of(graph) == pairs


@pytest.mark.parametrize(
    ("at", "plan"), [(0, [(-16, 0), (-8, 0)]), (2, [(12, 4), (12, 8)]), (4, [(8, 30), (16, 30)])]
)
def test_stops_are_inserted_on_a_link_or_beyond_an_end(at, plan):
    spec = placed([*SQUARE[:3], (0, 30)], SIDES)
    (network := Network.of(spec)).insert(at, [Stop(prompt="fen"), Stop(prompt="heath")], None)
    graph = plan_graph(WorldSpec(stops := network.written()))
    assert [stop.prompt for stop in stops[at : at + 2]] == ["fen", "heath"]
    assert np.allclose(graph.stations[:, :2], np.insert(plan_graph(spec).stations[:, :2], at, plan, axis=0))
    assert len(graph.links) == 6 and {(k, k + 1) for k in range(5)} < set(pairs_of(graph))


def test_a_stop_that_leaves_changes_only_the_land_that_borders_on_its_own():
    plan = [(16 * x + y % 2, 16 * y + x % 3) for y in range(6) for x in range(6)]
    spec = placed(plan, [(k - 1 if k % 6 else k - 6, k) for k in range(1, 36)])
    (network := Network.of(spec)).remove([35])
    before, after = plan_graph(spec), sound(network.written())
    changed = [k for k in range(35) if not np.array_equal(*(crowding(g, k, 100) for g in (before, after)))]
    assert 29 in changed and all(k % 6 > 3 or k > 23 for k in changed) and len(changed) < 9
    rays, others = unit_vectors(np.arange(60.0), np.zeros(1)), crowding(before, 14, 100)
    every = np.delete(before.stations, [13, 14, 15], axis=0) - before.stations[14]
    assert len(others) < 10 and np.allclose(own_side(rays, others), own_side(rays, every), rtol=0.01)
