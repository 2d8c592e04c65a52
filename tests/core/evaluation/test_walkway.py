from dataclasses import replace

import numpy as np
import pytest
from graphs import square_with_a_branch
from sphericaldreamer.core.evaluation.walkway import clearance, colour_change, ground_profile
from sphericaldreamer.core.route.planning import plan_graph
from sphericaldreamer.core.route.tour import Tour
from sphericaldreamer.core.types import Layer, PointCloud


def ball(position, radius):
    return PointCloud(
        np.array([position], np.float32),
        np.zeros((1, 3), np.uint8),
        np.array([radius], np.float32),
        np.array([Layer.FOREGROUND], np.uint8),
    )


def test_even_ground_has_no_step_whatever_the_route(any_spec, make_lawn):
    lawn, walk = [make_lawn(any_spec, step=0.04, margin=1)], Tour.of(plan_graph(any_spec))
    profile = ground_profile(lawn, walk)
    assert [profile["below_eye_min"], profile["below_eye_max"]] == pytest.approx([1.7, 1.7], abs=0.025)
    assert profile["largest_step"] < 0.02
    assert profile["missing"] == 0
    assert 1.55 < clearance(lawn, walk)["least"] < 1.7


def test_a_step_is_found_where_it_is(make_spec, make_lawn):
    lawn = make_lawn(make_spec())
    lawn.positions[lawn.positions[:, 0] > 5.3, 2] -= 0.3
    profile = ground_profile([lawn], Tour.of(plan_graph(make_spec())))
    assert profile["largest_step"] == pytest.approx(0.3)
    assert profile["largest_step_after"] == pytest.approx(5.3, abs=0.25)
    assert [profile["below_eye_min"], profile["below_eye_max"]] == pytest.approx([1.7, 2.0])


def test_a_ramp_counts_by_its_rise_in_a_quarter_metre(make_spec, make_lawn):
    lawn = make_lawn(make_spec(), step=0.01, margin=0.2)
    lawn.positions[:, 2] = 0.4 * np.clip(lawn.positions[:, 0] - 3, 0, 1)
    assert ground_profile([lawn], Tour.of(plan_graph(make_spec())))["largest_step"] == pytest.approx(
        0.1, abs=0.005
    )


def test_a_stone_underfoot_is_a_step_and_a_branch_overhead_is_not(make_spec, make_lawn):
    clouds = [make_lawn(make_spec()), ball((2, 0, 0.4), 0.05), ball((6, 0, 2.5), 0.3)]
    assert ground_profile(clouds, Tour.of(plan_graph(make_spec())))["largest_step"] == pytest.approx(0.4)


def test_a_hole_is_reported_as_missing_ground(make_spec, make_lawn):
    lawn, walk = make_lawn(make_spec()), Tour.of(plan_graph(make_spec()))
    holed = ground_profile([lawn.select(np.abs(lawn.positions[:, 0] - 4) > 1.05)], walk)
    assert holed["missing"] == pytest.approx(0.25, abs=0.02)
    nothing = ground_profile([ball((0, 30, 0), 0.1)], walk)
    assert (nothing["missing"], nothing["below_eye_max"], nothing["largest_step"]) == (1, None, None)


def test_clearance_is_to_the_surface_of_the_nearest_ball_around_a_corner(make_spec, make_lawn):
    spec = make_spec(3, ((0, 0, 0), (4, 0, 0), (4, 9, 0)))
    inside_the_corner, small, large = ball((2, 2, 1.7), 0.1), ball((4.5, 3, 1.7), 0.1), ball((7, 1, 1.7), 2.8)
    clouds = [PointCloud.join([make_lawn(spec), inside_the_corner, small])]
    found = clearance(clouds, Tour.of(plan_graph(spec)))
    assert found["least"] == pytest.approx(0.4)
    assert found["nearest_point"] == pytest.approx([4.5, 3, 1.7])
    assert clearance([*clouds, large], Tour.of(plan_graph(spec)))["least"] == pytest.approx(0.2)


@pytest.mark.parametrize(("edge", "joins", "stations"), [(6, [0, 1], [0, 0, 0]), (4, [0, 0], [0, 1, 0])])
def test_a_colour_edge_is_charged_to_its_own_stretch(make_spec, make_lawn, edge, joins, stations):
    lawn = make_lawn(make_spec(), step=0.05, margin=4)
    lawn.colours[lawn.positions[:, 0] > edge - 0.025] = 145  # From L* 50 to 60.
    found = colour_change([lawn], plan_graph(make_spec()))
    assert found["joins"] == pytest.approx(10 * np.array(joins), abs=0.7)
    assert found["stations"] == pytest.approx(10 * np.array(stations), abs=0.7)
    assert found["across_joins"] == pytest.approx(np.mean(found["joins"]))


def test_stretches_follow_links_of_unequal_length(make_spec, make_lawn):
    lawn = make_lawn(make_spec(6), margin=4)
    lawn.colours[lawn.positions[:, 0] > 9] = 145  # The stations are at 0, 4 and 14 m.
    found = colour_change([lawn], plan_graph(replace(make_spec(), spacing=None), (4, 4, 16)))
    assert found["joins"] == pytest.approx([0, 10], abs=0.7)
    assert found["stations"] == pytest.approx([0, 0, 0], abs=0.7)


def test_a_colour_edge_on_a_branch_is_charged_to_that_link(make_spec, make_lawn, tmp_path):
    lawn = make_lawn(make_spec(4), margin=10)
    lawn.colours[lawn.positions[:, 0] > 12] = 145
    found = colour_change([lawn], square_with_a_branch(tmp_path).graph)
    assert found["joins"] == pytest.approx([0, 0, 0, 0, 10], abs=0.7)
    assert found["stations"] == pytest.approx([0] * 5, abs=0.7)


def test_one_sphere_has_no_join_to_measure(make_spec, make_lawn):
    found = colour_change([make_lawn(make_spec(1))], plan_graph(make_spec(1)))
    assert found["across_joins"] is None
    assert found["away_from_joins"] == pytest.approx(0, abs=0.01)
