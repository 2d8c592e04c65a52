import cv2
import numpy as np
import pytest
from sphericaldreamer.core.geometry import wrapped
from sphericaldreamer.core.panorama.sky import find_sky, sky_share

WIDTH = 2048


@pytest.fixture(scope="module")
def skyline():
    """True sky round hills, a tower and a leaning twig two pixels thick."""
    rows, columns = np.indices((WIDTH // 2, WIDTH))
    land = (rows > 470 + 30 * np.sin(columns * 6 * np.pi / WIDTH)).astype(np.uint8)
    cv2.rectangle(land, (701, 203), (742, 600), 1, -1)
    land[(rows > 250) & (np.abs(columns - 1200.2 - rows / 3) < 1)] = 1
    return land == 0


def painted(sky):
    return np.where(sky[..., None], (120, 170, 250), (70, 60, 40)).astype(np.uint8)


def as_a_network_sees(sky):
    return wrapped.resize(sky.astype(np.float32), 1008)


def test_the_outline_is_right_to_the_pixel_from_a_likelihood_half_as_fine(skyline):
    likelihood = as_a_network_sees(skyline)
    assert ((wrapped.resize(likelihood, WIDTH) > 0.5) != skyline).sum() > 200
    assert (find_sky(painted(skyline), likelihood) != skyline).sum() < 20


def test_a_bird_is_sky_and_a_leaf_beside_its_twig_is_not(skyline):
    sky = skyline.copy()
    bird, leaf = np.s_[100:110, 300:312], np.s_[296:304, 1306:1314]
    sky[bird] = sky[leaf] = False
    found = find_sky(painted(sky), as_a_network_sees(sky))
    assert found[bird].all() and not found[leaf].any()


def test_a_doubtful_patch_in_a_wall_is_wall_and_a_sure_gap_is_sky(skyline):
    sky, pane, gap = skyline.copy(), np.s_[300:320, 716:728], np.s_[400:420, 716:728]
    sky[pane] = sky[gap] = True
    likelihood = sky.astype(np.float32)
    likelihood[pane] = 0.7
    found = find_sky(painted(sky), likelihood)
    assert found[gap].all() and not found[pane].any()


def test_a_window_is_not_a_hole_in_a_room():
    window = np.zeros((512, 1024), bool)
    window[205:250, 100:180] = True
    assert not find_sky(painted(window), window.astype(np.float32)).any()


def test_the_share_of_sky_is_of_solid_angle():
    sky = np.zeros((180, 360), bool)
    sky[:30] = True
    assert sky_share(sky) == pytest.approx((1 - np.sin(np.radians(60))) / (1 - np.sin(np.radians(15))), 1e-3)


def test_sun_on_water_is_no_notch_in_a_tilted_horizon():
    rows, columns = np.indices((512, 1024))
    sky = rows < 256 + 12 * np.sin(columns * 2 * np.pi / 1024)
    seen = sky | (rows < 295 - np.abs(columns - 256))
    colour = painted(seen)
    assert np.array_equal(find_sky(colour, seen.astype(np.float32)), seen)  # A blue notch is a valley.
    colour[seen & ~sky] = 250
    assert (find_sky(colour, seen.astype(np.float32)) != sky).sum(axis=0).max() <= 1


def test_a_twig_that_the_network_missed_is_land_and_a_low_streak_of_cloud_is_not(skyline):
    colour, twig, streak = painted(skyline), np.s_[300, 743:757], np.s_[434, 240:270]
    colour[twig] = colour[streak] = (90, 120, 180)
    found = find_sky(colour, skyline.astype(np.float32))
    assert not found[twig].any() and found[streak].all()
