"""Two photographs are one place only if they show the same surroundings from two spots."""

from contextlib import closing
from functools import cache

import cv2
import flats
import houses
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from sphericaldreamer.core.capture.matching.features import find_features, find_unwarped
from sphericaldreamer.core.capture.matching.ground_sweep import sweep_ground
from sphericaldreamer.core.capture.matching.pairs import Apart, Pair, match_pair, match_unwarped
from sphericaldreamer.core.capture.matching.relative_pose import PoseSolver
from sphericaldreamer.core.capture.poses.tilting import tilted
from sphericaldreamer.core.geometry import wrapped
from sphericaldreamer.core.geometry.projection import panorama_rays

WIDTH = 640
POSITIONS, TURNS = flats.cameras()
RAYS = panorama_rays(WIDTH)


@cache
def shot(index, **settings):
    colour = flats.photograph(POSITIONS[index], TURNS[index], WIDTH, **settings)[0]
    return cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY)


@pytest.fixture(scope="module")
def related():
    with closing(PoseSolver()) as solver:
        yield lambda *greys: match_pair(
            *(find_features(grey, np.zeros(grey.shape, bool)) for grey in greys), solver
        )


def elsewhere(seed):
    noise = np.random.default_rng(seed).normal(128, 50, (WIDTH // 8, WIDTH // 4)).astype(np.float32)
    return wrapped.resize(noise, WIDTH).clip(0, 255).astype(np.uint8)


def test_a_pair_has_the_true_motion_whatever_the_rig_shows(related):
    rig = RAYS[..., 2] < -0.7
    pair = related(*(np.where(rig, elsewhere(0), shot(index)) for index in (0, 1)))
    assert np.degrees(Rotation.from_matrix(pair.cam1_from_cam2.T @ TURNS[0].T @ TURNS[1]).magnitude()) < 0.2
    step = (POSITIONS[1] - POSITIONS[0]) @ TURNS[0]
    assert pair.baseline == pytest.approx(step / np.linalg.norm(step), abs=0.02)


def test_a_copy_that_was_turned_or_saved_again_is_the_same_spot(related):
    saved = cv2.imdecode(cv2.imencode(".jpg", shot(0), [cv2.IMWRITE_JPEG_QUALITY, 60])[1], 0)
    turned = tilted(shot(0), Rotation.from_euler("zy", (70, 5), degrees=True))
    assert related(shot(0), saved) is related(shot(0), turned) is Apart.SAME_SPOT


def test_a_mirrored_copy_is_no_second_spot(related):
    picture = np.where(RAYS[..., 1] > 0.7, shot(0)[:, ::-1], shot(0))  # Two walls alike, as in a hall.
    assert related(picture, picture[:, ::-1].copy()) is Apart.SAME_SPOT


def test_a_blank_wall_matches_nothing(related):
    assert related(shot(0), np.full_like(shot(0), 200)) is Apart.BLANK


@pytest.mark.parametrize("shared", [RAYS[..., 2] > 0.05, RAYS[..., 2] < -0.55], ids=["a sky", "a logo"])
@pytest.mark.parametrize("yaw", [0, 40])
def test_what_two_places_share_from_no_distance_is_no_walk(related, shared, yaw):
    first, second = (np.where(shared, elsewhere(0), elsewhere(seed)) for seed in (1, 2))
    assert isinstance(related(first, wrapped.turn(second, yaw)), Apart)


def test_the_same_furniture_in_another_place_is_no_walk(related):
    corner = np.array([-2.2, 1.8, 0.9])
    pictures = []
    for index in (0, 1):
        toward = (corner - POSITIONS[index]) @ TURNS[index]
        pictures.append(
            np.where(RAYS @ toward > 0.75 * np.linalg.norm(toward), shot(index), elsewhere(index))
        )
    assert related(*pictures) is Apart.ONE_THING


def test_far_things_alone_do_not_make_two_spots_one_place(related):
    """As peaks do, which show from miles around."""
    far = ((np.abs(RAYS @ TURNS[index][2]) < 0.13, shot(index), elsewhere(index)) for index in (0, 1))
    assert related(*(np.where(*each) for each in far)) is Apart.UNLIKE


def test_two_rooms_match_through_their_door_far_better_unwarped():
    positions, turns = flats.cameras(houses.WALK)
    colours = (houses.photograph(positions[index], turns[index])[0] for index in (2, 6))
    pictures = [(grey := cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY), grey > 255) for colour in colours]
    first, second = ([find_features(*picture), *find_unwarped(*picture)] for picture in pictures)
    with closing(PoseSolver()) as solver:
        plain, pair = match_pair(first[0], second[0], solver), match_unwarped(first, second, solver)
    assert len(pair.sigma) > max(60, 2 * len(getattr(plain, "sigma", ())))
    step = (positions[6] - positions[2]) @ turns[2]
    assert pair.baseline == pytest.approx(step / np.linalg.norm(step), abs=0.03)


def test_a_flat_with_the_same_walls_and_carpet_and_other_furniture_is_another_place(related):
    assert related(shot(0), shot(1, seed=1)) is Apart.LOOK_ALIKE


def test_a_carpet_too_plain_for_features_is_found_by_the_sweep(related):
    first, second = (shot(index, carpet=0.012) for index in (0, 1))
    pair = related(first, second)
    assert isinstance(pair, Pair)
    rays = sweep_ground(first, second, pair)
    found = pair._replace(rays=rays).triangulated()
    drops = -(rays[:, 0] @ TURNS[0][2]) / found.inverse * np.linalg.norm(POSITIONS[1] - POSITIONS[0])
    assert np.sum(np.abs(drops / flats.EYE_HEIGHT - 1) < 0.04) > max(
        100, 3 * np.sum(pair.rays[:, 0, 2] < -0.7)
    )


def test_tilting_moves_the_picture_and_keeps_its_detail():
    turn = Rotation.from_rotvec((0.05, -0.03, 0.002))
    position, own = POSITIONS[0], TURNS[0]
    moved = tilted(flats.photograph(position, own, WIDTH)[0], turn).astype(np.float32)
    truth = flats.photograph(position, own @ turn.inv().as_matrix(), WIDTH)[0].astype(np.float32)
    assert np.abs(moved - truth).mean() < 2
    assert np.diff(moved, axis=0).std() > 0.95 * np.diff(truth, axis=0).std()
