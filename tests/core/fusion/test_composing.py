"""The middle of a join in a narrow lane, whose walls both stations saw at a graze."""

import numpy as np
import pytest
from places import EYE, WIDTH, block, box, layered, photograph, vertices
from sphericaldreamer.core.fusion.capsule import Capsule
from sphericaldreamer.core.fusion.composing import Composition, enlargement
from sphericaldreamer.core.geometry import wrapped
from sphericaldreamer.core.geometry.noise import noise
from sphericaldreamer.core.geometry.projection import lengths, panorama_rays
from sphericaldreamer.core.types import View

HALF, WALL, RAYS = 6.0, 2.0, panorama_rays(WIDTH)
STATION = np.float32([HALF, 0, 0])


@pytest.fixture(scope="module")
def lane():
    """The capsule, and the view from its middle of what the two stations photographed."""
    _, depth, sky, objects = photograph([box((-90, 90), (y, y + 1), 6) for y in (WALL, -WALL - 1)])
    grain = 130 + 30 * noise(np.dstack(np.indices(sky.shape)).astype(np.float32), 2, np.random.default_rng(0))
    colour = np.dstack([grain.clip(0, 255).astype(np.uint8)] * 3)
    panorama = layered(colour, depth, sky, objects)
    capsule = Capsule(
        *(block(panorama, (way,), spacing=2 * HALF, index=k) for k, way in enumerate((1, -1))), 0
    )
    points = RAYS * depth[..., None]
    seen = wrapped.sample(colour, points - np.sign(points[..., :1]) * STATION)
    return capsule, View(seen, depth * ~sky, ~sky), sky


def streakiness(picture, where):
    across, down = (np.abs(np.gradient(picture[..., 0] + 0.0, axis=axis))[where].mean() for axis in (1, 0))
    return down / across


def test_level_ground_is_enlarged_by_the_square_of_the_ratio_of_its_distances():
    points = RAYS * (EYE / np.maximum(-RAYS[..., 2], 0.01))[..., None]
    ahead = (np.abs(points[..., 1]) < 0.05) & (points[..., 0] > 1) & (points[..., 0] < 2.5)
    expected = (lengths(points - STATION) / lengths(points)) ** 2
    assert np.allclose(enlargement(points, STATION)[ahead], expected[ahead], rtol=0.03)


def test_streaked_walls_get_the_photographs_grain_and_keep_their_brightness(lane):
    capsule, view, sky = lane
    composed = Composition(capsule, view, (True, True)).painted(view.colour, sky, seed=0)
    wall = (np.abs(RAYS[..., 0]) < 0.7) & (np.abs(RAYS[..., 2]) < 0.2)
    assert streakiness(view.colour, wall) > 1.6 and streakiness(composed, wall) == pytest.approx(1, abs=0.15)
    assert composed[wall].mean() == pytest.approx(view.colour[wall].mean(), abs=2)
    assert np.array_equal(
        composed[sky & ~wrapped.dilate(~sky, 2)], view.colour[sky & ~wrapped.dilate(~sky, 2)]
    )


def test_pieces_lie_just_before_smeared_walls_and_leave_each_station_its_ground(lane):
    capsule, view, _ = lane
    x, y, z = vertices(Composition(capsule, view, (True, True)).sheets(view.colour)).T
    on_wall = z > 0.3 - EYE
    assert on_wall.sum() > 200 and (x < 0).any() and (x > 0).any()
    assert np.abs(y[on_wall]).max() < WALL and np.abs(y[on_wall]).min() > 0.95 * WALL
    assert np.abs(y).min() > 0.9 and np.hypot(HALF - np.abs(x), y)[~on_wall].min() > 3


def test_an_open_or_captured_side_is_left_as_it_is(lane):
    capsule, view, sky = lane
    composition = Composition(capsule, view, (True, False))
    changed = (composition.painted(view.colour, sky, seed=0) != view.colour).any(axis=2)
    assert changed[RAYS[..., 0] < -0.1].any() and not changed[RAYS[..., 0] > 0.1].any()
    assert vertices(composition.sheets(view.colour))[:, 0].max() < 0
