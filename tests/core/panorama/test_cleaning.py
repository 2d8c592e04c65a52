import numpy as np
import pytest
from fakes import FakeMasks, FakePeople, FakeSky, meadow
from sphericaldreamer.core.geometry import wrapped
from sphericaldreamer.core.geometry.projection import panorama_rays
from sphericaldreamer.core.panorama.cleaning.people import find_people
from sphericaldreamer.core.panorama.cleaning.repainting import fill_missing, paint_out
from sphericaldreamer.core.panorama.cleaning.rig import find_rig, view_down

RAYS = panorama_rays(1024)
X, Y = np.moveaxis(RAYS[..., :2] / np.maximum(-RAYS[..., 2:], 1e-3), 2, 0)  # On the ground, in eye heights.
BOARDS = np.array([150, 110, 70]) + 35 * np.sin(40 * (0.8 * X + 0.6 * Y))[..., None]


def filled(colour, hole):
    return fill_missing(np.where(hole[..., None], (255, 0, 255), colour).astype(np.uint8), hole)


def test_boards_run_straight_on_under_the_camera_and_nothing_else_changes():
    floor, hole = BOARDS.astype(np.uint8), np.hypot(X, Y) < 0.5
    result = filled(floor, hole)
    assert np.array_equal(result[~hole], floor[~hole])
    assert np.abs(result - BOARDS)[hole].mean() < 5  # A flat fill is 22 off.


def test_furniture_near_the_nadir_is_not_copied_into_it():
    chair = (np.abs(X - 0.95) < 0.25) & (np.abs(Y) < 0.5)
    hole = np.hypot(X, Y) < 0.6
    result = filled(np.where(chair[..., None], (40, 60, 200), BOARDS), hole)[hole]
    assert (result[:, 0] > result[:, 2]).all()


def test_a_strip_is_filled_to_both_poles():
    hole = np.abs(RAYS[..., 2]) > 0.3
    colour = meadow()[0]
    result = filled(colour, hole)
    assert np.array_equal(result[~hole], colour[~hole]) and result[..., 1].min() > 0


def test_a_rig_is_what_hangs_together_with_the_nadir():
    tripod = (np.hypot(X, Y) < 0.15) | (np.abs(Y - X / 2) < 0.04) & (X > 0) & (X < 0.7)
    bag = np.hypot(X + 0.7, Y - 0.3) < 0.15

    def found(dark):
        view = view_down(np.where(dark[..., None], 10, BOARDS).astype(np.uint8))
        return find_rig(FakeSky().rig_likelihood(view), 1024)

    rig = found(tripod | bag)
    assert rig[tripod].all() and not rig[bag].any()
    assert not rig[(np.hypot(X, Y) > 0.25) & (np.abs(Y - X / 2) > 0.15)].any()
    assert not found(bag).any()


@pytest.mark.parametrize("posts", [((0.5, 9.0),), ((-9.0, 0.0),)], ids=["aside", "on the seam"])
def test_a_person_gives_way_to_the_ground_and_sky_beside_them(posts):
    (colour, _, person), empty = meadow(posts=posts), meadow(posts=())[0]
    found = find_people(colour, FakePeople().boxes, FakeMasks().segment)
    assert found[person].all() and not found[~wrapped.dilate(person, 4)].any()
    result = paint_out(colour, found)
    assert np.array_equal(result[~found], colour[~found])
    assert np.abs(result.astype(int) - empty)[person].mean() < 12
