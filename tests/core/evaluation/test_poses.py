import numpy as np
import pytest
from sphericaldreamer.core.evaluation.poses import MAX_PITCH, SIDE, trajectory
from sphericaldreamer.core.route.planning import plan_graph
from sphericaldreamer.core.route.tour import Tour


def test_a_walk_turns_with_its_route_and_goes_on_past_the_ends(make_spec):
    walk = Tour.of(plan_graph(make_spec(3, ((0, 0, 0), (4, 0, 0), (4, 4, 1)))))
    walked = np.array([-1.0, 2, 6, 10])
    assert walk.yaws(walked) == pytest.approx([0, 0, 90, 90])
    expected = [[-1, 1, 1.7], [2, 1, 1.7], [3, 2, 2.2], [3, 6, 2.7]]
    assert walk.positions(walked, left=1.0) == pytest.approx(np.array(expected))


def test_rotation_stays_at_the_first_station_and_looks_everywhere(any_spec):
    cameras = trajectory(Tour.of(plan_graph(any_spec)), "rotation")
    assert [camera.position for camera in cameras] == [(0, 0, 1.7)] * 20
    assert sorted(camera.yaw % 360 // 18 for camera in cameras) == list(range(20))
    assert 0.9 * MAX_PITCH <= max(camera.pitch for camera in cameras) <= MAX_PITCH


def test_translation_spans_the_walk_and_looks_along_it(make_spec):
    cameras = trajectory(Tour.of(plan_graph(make_spec(3, ((0, 0, 0), (0, 1, 0))))), "translation")
    x, y, _ = np.array([camera.position for camera in cameras]).T
    assert (y // 0.4).tolist() == list(range(20))
    assert -SIDE <= x.min() < -0.9 * SIDE and 0.9 * SIDE < x.max() <= SIDE
    assert {(camera.yaw, camera.pitch) for camera in cameras} == {(90, 0)}


def test_poses_are_the_same_every_time_and_all_differ(any_spec):
    cameras = trajectory(Tour.of(plan_graph(any_spec)), "both")
    assert cameras == trajectory(Tour.of(plan_graph(any_spec)), "both")
    assert len({camera.position[0] for camera in cameras}) == len({camera.yaw for camera in cameras}) == 20
