import numpy as np
import pytest
from daylights import (
    WIDTH,
    above_skyline,
    cloudy_sky,
    degrees_between,
    toward,
    with_land,
    with_true_sun,
    within,
)
from sphericaldreamer.core.geometry import wrapped
from sphericaldreamer.core.geometry.colour import to_srgb
from sphericaldreamer.core.geometry.projection import panorama_rays
from sphericaldreamer.core.panorama.light.sun import find_daylight
from sphericaldreamer.core.storage.daylight import Daylight, Sun, agreed_sun

UP = panorama_rays(WIDTH)[..., 2:].clip(0)
BLUE = (0.1, 0.24, 0.6) + 0.3 * np.exp(-4 * UP)


def sun_in(light, sky, is_hdr=False):
    light = with_land(light, sky)
    return find_daylight(to_srgb(light), sky, light if is_hdr else None).sun


@pytest.mark.parametrize(
    ("azimuth", "elevation"), [(180, 42), (-70, 25), (30, 84)], ids=["seam", "low", "high"]
)
def test_a_clipped_sun_is_found_and_is_weaker_and_softer_behind_a_crown(azimuth, elevation):
    sun, sky = toward(azimuth, elevation), above_skyline()
    light = cloudy_sky(sun, seed=elevation)
    seen, hidden = sun_in(light, sky), sun_in(light, sky & ~within(toward(azimuth + 3, elevation - 3), 12))
    assert degrees_between(seen.toward, sun) < 1.5 and degrees_between(hidden.toward, sun) < 3
    assert hidden.strength < seen.strength / 2 and hidden.angle > seen.angle


@pytest.mark.parametrize("is_hdr", [False, True], ids=["jpeg", "hdr"])
@pytest.mark.parametrize("case", ["overcast", "bright cloud", "white wall", "lamp at night"])
def test_nothing_else_is_taken_for_the_sun(case, is_hdr):
    sky, spot = above_skyline(), toward(40, 35)
    patch = wrapped.blur(within(spot, 9), 3)[..., None]
    near = panorama_rays(WIDTH) @ spot[:, None]
    light = {
        "overcast": (0.45, 0.5, 0.58) * (1 + np.exp((near - 1) / 0.1)),
        "bright cloud": BLUE + 1.5 * patch,
        "white wall": BLUE,
        "lamp at night": with_true_sun(0.01 + np.exp((near - 1) / 0.01) * np.ones(3), spot, (3, 3, 3)),
    }[case]
    if case == "white wall":
        sky &= ~within(spot, 9)
    picture = np.where(within(spot, 9)[..., None] & ~sky[..., None], 2, with_land(light, sky)).astype("f")
    assert find_daylight(to_srgb(picture), sky, picture if is_hdr else None).sun is None


def test_an_hdr_sun_has_its_own_strength_and_colour_even_where_leaves_hide_it_from_the_mask():
    sun, sky = toward(-179.8, 20), above_skyline()
    light = with_true_sun(with_land(BLUE, sky & ~within(sun, 5)), sun, (6, 4.5, 3))
    found = find_daylight(to_srgb(light), sky & ~within(sun, 5), light)
    assert degrees_between(found.sun.toward, sun) < 0.3 and 0.5 < found.sun.angle < 1.5
    assert found.sun.strength * np.array(found.sun.colour) == pytest.approx((6, 4.5, 3), rel=0.01)
    assert found.ambient == pytest.approx((0.13, 0.27, 0.62), abs=0.03)


def test_a_walk_believes_the_sun_that_most_stops_see_and_no_lone_glint():
    def seeing(*azimuths):
        return [Daylight(Sun(tuple(toward(azimuth, 30)), (1, 1, 1), 3, 1)) for azimuth in azimuths]

    assert degrees_between(agreed_sun(seeing(120, 9, 10, 11) + [Daylight()] * 6).toward, toward(10, 30)) < 0.1
    assert agreed_sun(seeing(120) + [Daylight()] * 9) is None
    assert agreed_sun(seeing(120) + [Daylight(outdoors=False)] * 9)
