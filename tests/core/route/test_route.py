import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from sphericaldreamer.core.errors import UserError
from sphericaldreamer.core.route.planning import plan_route
from sphericaldreamer.core.route.poses import YAW_STEP, Pose
from sphericaldreamer.core.spec import Stop, WorldSpec


def route(path, spheres=3):
    return plan_route(WorldSpec((Stop(prompt="moor"),) * spheres, path=tuple(path)))


def test_stations_follow_the_path_and_go_on_straight_past_its_end():
    stations = route([(0, 0, 0), (8, 0, 1), (8, 0, 1), (8, 10, 1)], 4).stations
    assert np.allclose(stations, [(0, 0, 1.7), (8, 0, 2.7), (8, 8, 2.7), (8, 16, 2.7)])


@pytest.mark.parametrize("corner", np.arange(1.0, 16.0))
def test_a_right_angle_is_allowed_anywhere(corner):
    assert route([(0, 0, 0), (corner, 0, 0), (corner, 1, 0)]).stations[-1, 1] == pytest.approx(16 - corner)


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ([(0, 0, 0), (8, 0, 0), (0, 3, 0)], "too tight"),
        ([(0, 0, 0), (4, 0, 0), (4, 2, 0), (0, 2, 0)], "too tight"),
        ([(0, 0, 0), (8, 0, 8)], "too steep"),
        ([(1, 1, 0), (1, 1, 5)], "no length"),
        ([(0, 0, 0), (float("nan"), 0, 0)], "finite"),
    ],
)
def test_a_path_that_cannot_hold_a_world_is_refused(path, cause):
    with pytest.raises(UserError, match=cause):
        route(path)


def walk_through(places, walk=0):
    return [Pose(walk, tuple(place), 0.0, (0.0, 0.0, 0.0), 1.7) for place in places]


STAIRS_AND_BACK = np.array([(5, 5, 0), (5.2, 5.3, 0), (5, 8, 1), (2, 8, 1), (4.8, 5, 0)])


def test_a_captured_walk_keeps_its_shape_and_turns_by_whole_pixels():
    route = plan_route(WorldSpec((Stop(prompt="moor"),) * 5), poses=walk_through(STAIRS_AND_BACK))
    turn = Rotation.from_euler("z", route.turns[0], degrees=True)
    assert route.stations == pytest.approx(turn.apply(STAIRS_AND_BACK - (5, 5, -1.7)), abs=1e-3)
    assert route.turns[0] % YAW_STEP == 0 and abs(route.yaw(0)) < YAW_STEP
    assert np.diff(route.walked).max() <= 0.25


def test_joins_lead_straight_into_a_captured_walk_and_out_of_it():
    poses = [None, *walk_through(STAIRS_AND_BACK), *walk_through(STAIRS_AND_BACK[:3], 1), None]
    steps = np.diff(plan_route(WorldSpec((Stop(prompt="moor"),) * 10), poses=poses).stations, axis=0)
    assert np.linalg.norm(steps[[0, 5, 8]], axis=1) == pytest.approx(8, abs=1e-3)
    ways = steps[:, :2] / np.linalg.norm(steps[:, :2], axis=1, keepdims=True)
    assert ways[[0, 4, 5, 7]] == pytest.approx(ways[[1, 5, 6, 8]], abs=0.01)


def test_an_offset_is_measured_as_the_path_runs_and_moves_and_turns_nothing_else():
    stops, path = (Stop(prompt="moor"),) * 4, ((0, 0, 0), (0, 30, 0))
    plain = plan_route(spec := WorldSpec(stops, path=path))
    moved = plan_route(spec.with_stop(1, Stop(prompt="moor", offset=(1, 2, 0.5))))
    assert np.allclose(moved.stations - plain.stations, [(0, 0, 0), (-2, 1, 0.5), (0, 0, 0), (0, 0, 0)])
    assert [moved.yaw(index) for index in range(4)] == [90] * 4
    assert np.allclose(moved.around(0, 1), np.linspace(*moved.stations[:2], moved.stride + 1), atol=1e-3)


def test_a_stop_before_the_start_of_a_path_leaves_the_others_where_they_were():
    path = ((0, 0, 0), (9, 0, 1), (12, 12, 0))
    spec = WorldSpec((Stop(prompt="fen", join_at=-4), *(Stop(prompt="moor"),) * 3), path=path)
    assert np.allclose(plan_route(spec).stations, [(-8, 0, 1.7), *route(path).stations])
