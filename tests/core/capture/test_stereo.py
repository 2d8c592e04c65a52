"""The laws of depth from matches, in a ray-cast flat whose photographs differ in exposure."""

from dataclasses import replace

import numpy as np
import pytest
from furnished import EYE, FLAT, WALK, Box, station
from sphericaldreamer.core.capture.stereo import correction
from sphericaldreamer.core.capture.stereo.correction import matched_depth, swept_depth
from sphericaldreamer.core.capture.stereo.maps import inverse_of, nearness_of
from sphericaldreamer.core.capture.stereo.sparse import fitted, measured_points
from sphericaldreamer.core.capture.stereo.views import Views
from sphericaldreamer.core.geometry import wrapped
from sphericaldreamer.core.geometry.projection import lengths, panorama_rays

WIDTH = 512
RAYS = panorama_rays(WIDTH)
NO_POINTS = np.zeros((0, 3), np.float32)


def corrected_depth(own, points, others):
    depth, trust = swept_depth(own, points, others)
    return matched_depth(replace(own, depth=depth, trust=trust), others)


@pytest.fixture(scope="module")
def walk():
    exposures = (1, 0.8, 1.1, 0.9)
    return [station(place, WIDTH, exposure=gain) for place, gain in zip(WALK, exposures, strict=False)]


@pytest.fixture(scope="module")
def others(walk):
    return [one for one, *_ in walk[1:]]


@pytest.fixture(scope="module")
def corrected(walk, others):
    return corrected_depth(walk[0][0], walk[0][3], others)


def error(depth, true):
    return np.abs(np.log(depth / true))


def inside(walk, name, margin=2):
    return wrapped.erode(walk[0][2] == list(FLAT).index(name), margin)


def test_a_neighbour_warped_through_the_true_depth_is_the_stations_own_picture(walk, others):
    own, true, *_ = walk[0]
    views = Views(own, others, 1 / true)
    textured = inside(walk, "floor") | inside(walk, "brick wall")
    for neighbour in views.sources:
        warped = views.warped(neighbour, 1 / true).astype(int)
        assert np.median(np.abs(warped - views.picture)[textured, :3]) <= 2
    assert np.median(views.cost(1 / true)[textured]) < 0.2 * np.median(views.cost(1.15 / true)[textured])


@pytest.mark.parametrize("name", ["floor", "brick wall", "cupboard", "table", "post"])
def test_what_has_texture_comes_within_a_percent(walk, corrected, name):
    assert np.median(error(corrected[0], walk[0][1])[inside(walk, name)]) < 0.01


@pytest.mark.parametrize("name", ["ceiling", "blank wall", "back wall"])
def test_a_blank_surface_becomes_one_plane_and_its_borders_place_it(walk, corrected, name):
    (own, true, *_), shown = walk[0], inside(walk, name, 6)

    def bend(depth):
        plane = np.linalg.lstsq(RAYS[shown], 1 / depth[shown], rcond=None)[0]
        return np.quantile(error(depth[shown], 1 / (RAYS[shown] @ plane)), 0.8)

    assert bend(corrected[0]) < 0.005 < bend(own.depth)
    assert np.median(error(corrected[0], true)[shown]) < 0.02


def test_stairs_keep_level_treads(walk, corrected):
    height = RAYS[..., 2] * corrected[0] + EYE
    for step in range(3):
        top = 0.2 * (step + 1)
        tread = np.abs(RAYS[..., 2] * walk[0][1] + EYE - top) < 1e-3
        tread &= inside(walk, f"step {step}", 0)
        assert np.quantile(np.abs(height[tread] - top), 0.8) < 0.03


def test_an_outline_is_a_step_with_nothing_afloat_in_it(walk, corrected):
    own, true, *_ = walk[0]
    near, far = wrapped.least_nearby(true, 2), wrapped.greatest_nearby(true, 2)
    outline = far > 1.5 * near

    def afloat(depth):
        return ((depth > 1.15 * near) & (depth < far / 1.15) & (error(depth, true) > 0.1))[outline].mean()

    assert afloat(corrected[0]) < 0.08 and afloat(own.depth) > 0.25
    assert (error(corrected[0], true) > 0.1).mean() < 0.01


def test_two_stations_agree_on_what_both_see(walk, others, corrected):
    (own, true, *_), (next_one, its_true, _, its_points) = walk[:2]
    its_depth, _ = corrected_depth(next_one, its_points, [own, *others[1:]])
    step = np.float32(own.position - next_one.position)

    def gap(depth, its):
        points = RAYS * depth[..., None] + step
        return error(lengths(points), wrapped.sample(its, points))

    both = gap(true, its_true) < 0.005
    assert (gap(corrected[0], its_depth)[both] < 0.02).mean() > 0.9
    assert (gap(own.depth, next_one.depth)[both] < 0.02).mean() < 0.5


def test_trust_follows_texture(walk, corrected):
    trust = corrected[1]
    assert trust.dtype == np.float32 and trust.min() >= 0 and trust.max() <= 1
    assert np.median(trust[inside(walk, "brick wall")]) > 0.6
    assert np.median(trust[inside(walk, "ceiling", 12)]) < 0.1


def test_a_passer_by_moves_nothing_around_them(walk, others):
    def passing(place, x):
        person = Box((x, x + 0.4), (-1.3, -1.0), (0, 1.8), (40, 120, 60), 40)
        return station(place, WIDTH, [*FLAT.values(), person])

    own, true, shown, points = passing(WALK[0], -0.9)
    depth, _ = corrected_depth(own, points, [passing(WALK[1], 0.6)[0], *others[1:]])
    around = np.isin(shown, [list(FLAT).index(name) for name in ("floor", "brick wall")])
    assert np.quantile(error(depth, true)[wrapped.erode(around, 3)], 0.97) < 0.02


def test_photographs_of_somewhere_else_leave_the_estimate_about_as_it_was(walk, others):
    own, true, *_ = walk[0]
    strangers = [replace(one, colour=np.roll(one.colour[::-1], 100, 1)) for one in others]
    depth, trust = corrected_depth(replace(own, depth=true), NO_POINTS, strangers)
    assert np.quantile(error(depth, true), 0.9) < 0.05
    assert np.median(trust) < 0.1


def test_points_alone_unbend_the_estimate_though_some_are_wrong(walk):
    own, true, *_ = walk[0]
    points = (RAYS * true[..., None])[4::9, 4::9].reshape(-1, 3).copy()
    points[::5] *= 2
    depth, trust = corrected_depth(own, points, [])
    assert np.median(error(depth, true)) < 0.1 * np.median(error(own.depth, true))
    assert not trust.any()


def test_with_nothing_to_go_by_nothing_changes(walk):
    own = walk[0][0]
    assert error(corrected_depth(own, NO_POINTS, [own])[0], own.depth).max() < 1e-4
    all_sky = replace(own, sky=~own.sky)
    assert np.array_equal(corrected_depth(all_sky, NO_POINTS, [walk[1][0]])[0], own.depth)


def test_a_large_panorama_keeps_its_sky_and_gets_depth_where_it_was_painted(walk, others, monkeypatch):
    monkeypatch.setattr(correction, "OPTIONS", replace(correction.OPTIONS, width=WIDTH // 2))
    (own, true, *_), sky, rig = walk[0], inside(walk, "ceiling", 0), RAYS[..., 2] < -0.9
    painted = np.where(rig[..., None], np.uint8(90), own.colour)
    own = replace(own, colour=painted, sky=sky, painted=rig, depth=np.where(sky, np.float32(400), own.depth))
    depth, trust = corrected_depth(own, walk[0][3], others)
    assert depth.shape == trust.shape == true.shape and depth.dtype == np.float32
    assert (depth[sky] == 400).all() and not trust[sky].any() and depth[~sky].max() < 10
    assert np.median(error(depth, true)[rig]) < 0.02


def test_the_ground_rises_to_the_feet_of_a_neighbour_who_has_climbed(walk):
    paving = EYE / np.maximum(-RAYS[..., 2], 0.02)
    own = replace(walk[0][0], depth=paving)

    def fitted_to(step):
        points = measured_points(own, NO_POINTS, [replace(own, position=own.position + step)], WIDTH)
        return 1 / inverse_of(fitted(nearness_of(1 / paving), points))

    feet = np.float32([[3, 0, 0.8 - EYE]])
    assert wrapped.sample(paving, feet) > 1.9 * lengths(feet)
    assert error(wrapped.sample(fitted_to((3, 0, 0.8)), feet), lengths(feet)) < 0.1
    assert error(fitted_to((3, 0, 0.15)), paving).max() < 1e-4
