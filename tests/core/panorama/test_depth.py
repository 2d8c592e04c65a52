"""Depth from a network's answers, on scenes whose true shape is known."""

import cv2
import numpy as np
import pytest
from sphericaldreamer.core.geometry import wrapped
from sphericaldreamer.core.geometry.projection import camera_rays, panorama_rays, rotation
from sphericaldreamer.core.panorama.depth import SKY_DEPTH, depth_from
from sphericaldreamer.core.panorama.edges import attach_twigs, raise_stems, snap_edges
from sphericaldreamer.core.panorama.priors.planes import flatten
from sphericaldreamer.core.panorama.priors.straightening import straighten
from sphericaldreamer.core.panorama.tangent import CAMERAS, cameras_for, spare_sky

EYE = 1.7
RAYS = panorama_rays(512)
X, Y, Z = np.moveaxis(RAYS, 2, 0)
GREY = np.full(RAYS.shape, 128, np.uint8)
NO_SKY = np.zeros(X.shape, bool)
GROUND = np.maximum(-Z, 0) / EYE
ROOM = np.max([GROUND, Z / 2, X / 6, -X / 4, Y / 5, -Y / 3], axis=0)


def wall(toward, distance, height):
    """Inverse depth of an endless wall, whose normal has the product `toward` with each ray."""
    return np.where(Z * distance < (height - EYE) * toward, np.maximum(toward, 0) / distance, 0)


def answers(inverse):
    """Each view with its own scale and shift, as from a network."""
    views = []
    for index, camera in enumerate(cameras_for(inverse == 0)):
        rays = camera_rays(camera)
        planar = wrapped.sample(inverse, rays) / (rays @ rotation(camera.yaw, camera.pitch)[:, 0])
        views.append((5 + 3 * index) * (planar + 0.01 * (index % 3)))
    return np.array(views, np.float32)


def error(inverse, true, where):
    return np.abs(inverse[where] / true[where] - 1).mean()


@pytest.mark.parametrize("eye_height", [EYE, 1.2])
def test_a_wall_at_12_m_and_one_at_30_m_come_out_there(eye_height):
    near, far = wall(Y, 12, 10), wall(-Y, 30, 15)
    true = np.max([GROUND, near, far], axis=0)
    depth = depth_from(GREY, answers(true), true == 0, eye_height)
    for one in (near, far):
        assert error(eye_height / EYE / depth, true, (one > GROUND) & (np.abs(Y) > 0.5)) < 0.04
    assert error(eye_height / EYE / depth, true, (Z < -0.2)) < 0.005
    assert (depth[true == 0] == SKY_DEPTH).all()


def test_the_near_walls_and_the_bed_of_a_small_room_are_not_taken_for_its_floor():
    bed = np.minimum(-Z / 1.1, Y / 0.4) * (np.abs(X) < Y)
    true = np.max([GROUND, Z / 0.9, X / 4, -X / 1.2, Y / 2.5, -Y / 0.8, bed], axis=0)
    views = answers(true)
    # No two of a network's views quite agree.
    noise = np.random.default_rng(0).normal(1, 0.08, (len(views), 6, 6)).astype(np.float32)
    views *= [cv2.resize(each, views.shape[1:], interpolation=cv2.INTER_CUBIC) for each in noise]
    inverse = 1 / depth_from(GREY, views, NO_SKY, EYE)
    assert error(inverse, true, np.abs(Z) < 0.5) < 0.1 and error(inverse, true, true == bed) < 0.1
    assert error(inverse, true, true == GROUND) < 0.05


def test_a_slope_stays_a_slope():
    hill = (0.3 * X - Z) / (EYE + 0.3 * 5)  # It rises by 3 in 10 from 5 m ahead.
    true = np.maximum(GROUND, np.where(Z < 0.2 * X, hill, 0))
    depth = depth_from(GREY, answers(true), true == 0, EYE)
    on_hill = (true > GROUND) & (X > 0.8) & (true > 1 / 25)
    ahead, height = (RAYS * depth[..., None])[on_hill].T[[0, 2]]
    assert np.polyfit(ahead, height, 1)[0] == pytest.approx(0.3, abs=0.04)


def test_a_bent_wall_becomes_an_upright_plane():
    bent = ROOM * (1 + (Z > -0.3) * (0.16 * np.maximum(Z, 0) + 0.03 * np.sin(9 * Y) * np.sin(7 * Z)))
    ahead = wrapped.erode(ROOM == X / 6, 6)
    flat = flatten(straighten(bent, NO_SKY, EYE), NO_SKY, EYE)
    assert (X / flat)[ahead].std() < 0.02 < 0.1 < (X / bent)[ahead].std()
    assert (X / flat)[ahead].mean() == pytest.approx(6, rel=0.03)


def test_a_window_lies_in_its_wall_and_a_doorway_stays_open():
    on_wall = ROOM == X / 6
    across, up = 6 * Y / np.maximum(X, 1e-6), EYE + 6 * Z / np.maximum(X, 1e-6)
    window = on_wall & (np.abs(across - 2) < 0.7) & (np.abs(up - 2) < 0.8)
    door = on_wall & (np.abs(across + 1) < 0.6) & (up < 2.2)
    flat = flatten(np.where(window | door, np.maximum(GROUND, X / 20), ROOM), NO_SKY, EYE)
    assert error(flat, ROOM, window) < 0.01
    assert (X / flat)[door & (Z > 0)].min() > 19


def test_far_ground_that_the_network_draws_in_goes_out_again_with_what_stands_on_it():
    true = np.maximum(GROUND, wall(np.hypot(X, Y), 25, 6) * (np.sin(6 * np.arctan2(Y, X)) > 0.5))
    drawn_in = np.where(true > 0, true + 0.025 * (1 - wrapped.smoothstep(true, 0.05, 0.3)), 0)
    standing = true > GROUND
    assert error(straighten(drawn_in, true == 0, EYE), true, standing) < 0.5 * error(drawn_in, true, standing)


def test_a_soft_edge_becomes_a_step_on_the_pictures_edge_even_on_the_seam():
    thing = np.zeros((512, 1024), bool)
    thing[200:260, :30] = thing[200:260, -1:] = True
    colour = np.where(thing[..., None], np.uint8(40), np.uint8((200, 180, 150)))
    soft = wrapped.blur(np.where(wrapped.dilate(thing, 1), 0.3, 0.05), 1.2)
    snapped = snap_edges(soft, colour, np.zeros_like(thing))
    assert np.abs(snapped / np.where(thing, 0.3, 0.05) - 1)[205:255].max() < 0.1


def test_grazing_ground_is_no_edge():
    assert np.array_equal(snap_edges(GROUND, GREY, Z > 0)[Z < -0.03], GROUND[Z < -0.03])


def test_twigs_that_the_network_missed_join_their_crown():
    crown, twigs = np.zeros((2, *X.shape), bool)
    crown[80:100, 100:120], twigs[82:98:3, 120:130] = True, True
    inverse = attach_twigs(np.where(crown, np.float32(0.1), 0), ~(crown | twigs) & (Z > 0))
    assert inverse[twigs] == pytest.approx(0.1, rel=0.25)


@pytest.mark.parametrize("height", [0.55, 0.9], ids=["a post that ends", "a tall trunk"])
def test_a_trunk_that_the_network_loses_overhead_goes_on_as_far_as_the_picture_shows_it(height):
    level = np.hypot(X, Y)
    stem = (np.abs(Y) < 0.04 * level) & (X > 0) & (height > Z) & (level / 4 > GROUND)
    behind = np.maximum(GROUND, level / 30)
    seen = np.where(stem & (Z < 0.62), level / 4, behind)
    raised = raise_stems(seen, np.where(stem[..., None], np.uint8(30), GREY), NO_SKY)
    assert error(raised, level / 4, stem) < 0.01
    assert np.array_equal(raised[~wrapped.dilate(stem, 3)], behind[~wrapped.dilate(stem, 3)])


def test_the_network_looks_up_only_where_there_is_land():
    assert cameras_for(NO_SKY) == CAMERAS
    assert {camera.pitch > 0 for camera in cameras_for(Z > 0.3)} == {False}
    tower = (Z <= 0.3) | (panorama_rays(Z.shape[1])[..., 0] > 0.6)
    assert [camera.yaw for camera in cameras_for(~tower) if camera.pitch > 0] == [0]


def test_only_sky_is_spared_and_a_thin_mast_is_not():
    mast = (np.abs(Y) < 0.01) & (X > 0)
    ahead, aside, down = spare_sky((Z > 0) & ~mast, (CAMERAS[0], CAMERAS[2], CAMERAS[8]))
    assert ahead == down == 0 and 0.35 < aside < 0.45


def test_a_join_is_measured_only_round_its_hole():
    sky, hole = Z > 0, np.abs(panorama_rays(Z.shape[1])[..., 0]) < 0.2
    cameras = cameras_for(sky, hole)
    assert [camera.yaw for camera in cameras if camera.pitch >= 0] == [90, 270]
    every = dict(zip(cameras_for(sky), answers(GROUND), strict=True))
    depth = depth_from(GREY, np.array([every[camera] for camera in cameras]), sky, EYE, hole)
    assert error(1 / depth, GROUND, hole & (Z < -0.1)) < 0.05


@pytest.mark.parametrize("sky", [NO_SKY, ~NO_SKY], ids=["all land", "all sky"])
def test_a_picture_that_tells_the_network_nothing_still_gets_a_depth(sky):
    depth = depth_from(GREY, np.zeros((len(cameras_for(sky)), 384, 384), np.float32), sky, EYE)
    assert ((depth > 0) & (depth <= SKY_DEPTH)).all()


def test_a_sea_below_the_shore_is_level_out_to_the_horizon():
    shore, sea = GROUND > 1 / 4, np.maximum(-Z, 0) / 3.5
    bowl = np.where(shore, GROUND, (sea + 0.035 * (1 + 0.4 * X) * (1 - 4 * sea)) * (Z < 0))
    depth = depth_from(GREY, answers(bowl), Z > 0, EYE)
    height = (Z * depth)[(Z < -0.04) & (Z > -0.3)]
    assert np.abs(height / np.median(height) - 1).mean() < 0.05
    assert np.median(height) < -1.4 * EYE
    assert depth[len(Z) // 2].min() > 100


def test_the_wall_of_a_yard_is_no_horizon_though_it_ends_at_eye_level():
    walls = np.max([wall(toward, 12, 2) for toward in (X, -X, Y, -Y)], axis=0)
    true = np.maximum(GROUND, walls)
    depth = depth_from(GREY, answers(true), true == 0, EYE)
    assert error(1 / depth, true, wrapped.erode(walls > GROUND, 1)) < 0.05


def test_the_top_of_a_table_is_not_torn_from_its_front():
    x, y, z = np.moveaxis(panorama_rays(1024), 2, 0)
    table = np.minimum(x / 6, -z / 0.9)
    on_table = (table > x / 8) & (np.abs(y) < 0.2 * x)
    inverse = np.maximum(-z / EYE, np.where(on_table, table, x / 8)).astype(np.float32)
    stripes = np.broadcast_to((np.arange(512, dtype=np.uint8) // 3 % 2 * 200)[:, None, None], (512, 1024, 3))
    snapped = snap_edges(inverse, stripes.copy(), np.zeros_like(on_table))
    assert np.abs(snapped[:, 512] / inverse[:, 512] - 1).max() < 0.02
