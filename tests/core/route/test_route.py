import numpy as np
import pytest
from sphericaldreamer.core.errors import UserError
from sphericaldreamer.core.route.line import plan_route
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
