"""Open land at its true size: its distance, its water, its ground and what stands on it."""

from dataclasses import replace

import numpy as np
import pytest
from places import EYE, GRASS, RED, WIDTH, block, box, layered, photograph, vertices
from scipy.spatial import KDTree
from sphericaldreamer.core.fusion.landscape.enclosed import round_closed
from sphericaldreamer.core.fusion.landscape.landscape import Landscape
from sphericaldreamer.core.fusion.landscape.openness import is_open
from sphericaldreamer.core.fusion.landscape.plants.sowing import sown_sheets
from sphericaldreamer.core.fusion.landscape.rings import ring_sheets
from sphericaldreamer.core.fusion.landscape.scenery import scenery_sheets
from sphericaldreamer.core.fusion.landscape.terrain import Terrain
from sphericaldreamer.core.fusion.landscape.wedges import Border, Wedge
from sphericaldreamer.core.geometry import wrapped
from sphericaldreamer.core.geometry.lifting import card_side
from sphericaldreamer.core.geometry.noise import noise
from sphericaldreamer.core.geometry.projection import bearings, lengths, panorama_rays
from sphericaldreamer.core.geometry.resampling import resample
from sphericaldreamer.core.geometry.tiles import quad_sides, quads_of
from sphericaldreamer.core.route.half_links import HalfLink

HALF, SAND, RAYS = 10.0, (210, 190, 140), panorama_rays(WIDTH)


def landscape(place, way=1, water=None, picture=None):
    """Of an end stop whose link leads along +X for 1, and along -X for -1."""
    link = HalfLink(np.float32([way, 0, 0]), HALF, 0.0, 0.0)
    wedge = Wedge({0: Border(link, 0)}, np.zeros((0, 3)), np.float32([(0, 0), (way * HALF, 0)]))
    water = np.zeros_like(place[2]) if water is None else water
    return Landscape.of(layered(*place, picture), water, wedge, EYE, 2 * WIDTH)


def between(first, second):
    return Terrain.between(first, second, 0, np.float32([(-HALF, 0), (HALF, 0)]), seed=0)


def gravel(colour):
    """A plain with a pattern that lies flat on it."""
    _, depth, sky, objects = photograph()
    plan = (RAYS * np.minimum(depth, 50)[..., None])[..., :2]
    shade = 1 + 0.15 * noise(plan, 0.2, np.random.default_rng(1)) * np.minimum(4 / depth, 1) ** 2
    return (shade[..., None] * colour).clip(0, 255).astype(np.uint8), depth, sky, objects


def scrub(red=0):
    """A plain with dark, speckled tufts, which are round from the station and which the depth misses."""
    _, depth, sky, objects = photograph()
    rays, random = panorama_rays(2 * WIDTH), np.random.default_rng(2)
    picture = np.full(rays.shape, SAND, float)
    band = slice(WIDTH // 2, 3 * WIDTH // 4)
    speckle = random.normal(0, 40, (*rays[band].shape[:2], 1))
    odd = np.array([(3.5, 1), (-3, -2)])[:red]
    for number, (x, y) in enumerate([*random.uniform(-11, 11, (700, 2)), *odd]):
        centre = np.array([x, y, 0.1 - EYE])
        covered = rays[band] @ centre > np.sqrt(centre @ centre - 0.17**2)
        picture[band][covered] = (GRASS if number < 700 else RED) + speckle[covered]
    picture = picture.clip(0, 255).astype(np.uint8)
    return (wrapped.resize(picture, WIDTH), depth, sky, objects), picture


@pytest.fixture(scope="module")
def plains():
    return between(landscape(gravel(GRASS)), landscape(gravel(SAND), -1))


def test_a_wood_is_closed_in_and_a_plain_with_one_tree_is_not():
    trunks = [box((x, x + 1.5), (y, y + 1.5), 9) for x in (-6, -3, 2, 5) for y in (-6, -3, 2, 5)]
    assert not is_open(*photograph(trunks)[1:3]) and is_open(*photograph(trunks[:1])[1:3])


def test_low_rocks_close_by_close_a_stop_in_and_the_same_skyline_farther_off_does_not():
    near, far = (photograph([box((x, x + 1), (-x, x), EYE + 0.15 * x)])[1:3] for x in (5, 11))
    assert not is_open(*near) and is_open(*far)


def test_a_ridge_that_the_network_draws_near_goes_out_along_its_rays():
    place = photograph([box((-31, -30), (-40, 40), 8)])
    ridge = vertices(scenery_sheets(landscape(place)))
    ridge = ridge[(ridge[:, 2] > 0.05 * lengths(ridge)) & (np.abs(bearings(-ridge)) < 0.5)]
    assert lengths(ridge).min() > 100
    assert np.max(ridge[:, 2] / -ridge[:, 0]) == pytest.approx((8 - EYE) / 30, abs=0.015)


def test_water_that_the_network_makes_a_hill_is_level_and_no_terrain_stands_in_it():
    colour, depth, sky, objects = photograph()
    water = ~sky & (RAYS[..., 0] * depth < -4)
    coast = landscape((colour, np.where(water, np.minimum(depth, 12), depth), sky, objects), water=water)
    sea = vertices(scenery_sheets(coast))
    sea = sea[(sea[:, 0] < -8) & (np.abs(bearings(-sea)) < 1.4)]
    assert np.ptp(sea[:, 2]) < 0.01 and lengths(sea).max() > 150
    offshore = sea[np.abs(bearings(-sea)) < 1]
    assert (coast.height(offshore[:, :2]) - EYE < offshore[:, 2]).all()


@pytest.mark.parametrize(("bearing", "top"), [(70, 1), (50, 1), (15, 0)])
def test_a_tower_stays_whole_or_is_left_out(bearing, top):
    x, y = 60 * np.cos(np.radians(bearing)), 60 * np.sin(np.radians(bearing))
    place = photograph([box((x - 2, x + 2), (y - 2, y + 2), 25, RED)])
    points = vertices(scenery_sheets(landscape(place)))
    highest = np.max(points[:, 2] / lengths(points[:, :2]))
    assert highest == pytest.approx(top * (25 - EYE) / 58, abs=0.03)


def test_nothing_hangs_in_the_air():
    cloud, post = box((-9, -8), (1, 4), 6, bottom=5), box((-9, -8), (-4, -3), 6)
    points = vertices(scenery_sheets(landscape(photograph([cloud, post]))))
    high = points[points[:, 2] > 0.2 * lengths(points)]
    assert len(high) and (high[:, 1] < 0).all()


def test_a_shred_of_cloud_leaves_the_horizon_and_a_crown_on_its_trunk_stays():
    shred, fault = box((-101, -100), (5, 40), 6.5, bottom=5), box((-101, -100), (5, 7), 6.5)
    trunk, crown = box((-101, -100), (-21, -19), 12), box((-101, -100), (-28, -12), 20, bottom=10)
    points = vertices(scenery_sheets(landscape(photograph([shred, fault, trunk, crown]))))
    high = points[points[:, 2] > 0.025 * lengths(points)]
    aside = high[:, 1] / -high[:, 0]
    assert aside.max() < 0.1 and np.ptp(aside[aside < 0]) == pytest.approx(0.16, abs=0.04)


def test_a_peak_that_shows_over_a_near_rock_reaches_the_ground_behind_it():
    rock, peak = box((-7, -6), (-1.5, 1.5), 2.5), box((-61, -60), (-10, 10), 16)
    points = vertices(scenery_sheets(landscape(photograph([rock, peak]))))
    far = points[(lengths(points) > 80) & (np.abs(bearings(-points)) < 0.03)]
    elevations = np.sort(np.degrees(np.arcsin(far[:, 2] / lengths(far))))
    assert elevations[0] < -0.8 and elevations[-1] > 12 and np.diff(elevations).max() < 1.5


@pytest.mark.parametrize(("way", "stays"), [(-1, True), (1, False)])
def test_a_low_bank_that_the_path_would_see_as_streaks_gives_way_to_terrain(way, stays):
    points = vertices(scenery_sheets(landscape(photograph([box((5, 9), (1.2, 2.2), 0.6)]), way)))
    far_half = np.abs(points[:, 0] - 8) < 1
    assert (points[far_half, 2] > 0.4 - EYE).any() == stays


def test_a_plain_goes_on_behind_an_object():
    plain = landscape(photograph([box((-4, -3), (-1, 1), 3, RED, is_object=True)]))
    behind = np.float32([(-5, 0), (-10, 0), (-20, 0)])
    assert np.abs(plain.height(behind)).max() < 0.1


def test_the_way_is_level_between_hillsides():
    colour, *_ = photograph()
    depth = EYE / np.maximum(0.2 * RAYS[..., 1] - RAYS[..., 2], EYE / 300)
    hill = colour, depth, RAYS[..., 2] > 0.2 * RAYS[..., 1], np.zeros(depth.shape, bool)
    terrain, along = between(landscape(hill), landscape(hill, -1)), np.linspace(-HALF, HALF, 41)
    way, slope = (terrain.height(np.float32(np.column_stack([along, y + 0 * along]))) for y in (0.5, 8))
    assert np.allclose(way, -EYE) and slope.max() > 1 - EYE and np.abs(np.diff(slope)).max() < 0.25


def strip(terrain, x, half_width=4.0):
    """The colours of a square metre or so across the path, for each of some x."""
    plan = np.stack(np.meshgrid(x, np.arange(-half_width, half_width, 0.04), indexing="ij"), axis=-1)
    return terrain.colour(np.float32(plan.reshape(-1, 2)), 0.04).reshape(*plan.shape[:2], 3).astype(float)


def test_one_ground_turns_into_the_other_in_patches_and_by_degrees(plains):
    is_sand = strip(plains, x := np.arange(-6, 6, 0.1))[..., 0] > (GRASS[0] + SAND[0]) / 2
    assert not is_sand[:5].any() and is_sand[-5:].all()
    assert np.ptp(x[is_sand.argmax(axis=0)]) > 2, "the border is no line"


def test_terrain_has_a_stops_own_colour_at_its_edge_where_an_object_took_its_shade_away():
    colour, depth, sky, objects = photograph([box((2.4, 3.2), (-0.2, 0.6), 0.9, RED, is_object=True)], SAND)
    ground = (RAYS * depth[..., None])[..., :2]
    colour[(lengths(ground - np.array([2.6, 0.2])) < 1) & ~objects] //= 2
    stop = landscape((colour, depth, sky, objects))
    sheet = next(sheet for sheet in scenery_sheets(stop) if sheet.name == "surface")
    plan = sheet.positions[..., :2]
    shaded = sheet.mask & (lengths(plan - np.array([2.1, 0.2])) < 0.2)
    terrain = between(stop, landscape(photograph(), -1)).colour(plan[shaded] - np.float32([HALF, 0]), 0.02)
    assert terrain[:, 0].mean() == pytest.approx(sheet.colour[shaded][:, 0].mean(), abs=5)


def test_grounds_of_one_kind_are_tinted_toward_each_other():
    _, *shape = photograph()
    darker, lighter = ((np.full(RAYS.shape, np.subtract(SAND, less), np.uint8), *shape) for less in (40, 0))
    terrain = between(landscape(darker), landscape(lighter, -1))
    metres = strip(terrain, np.arange(-6, 6, 0.1))[..., 0].reshape(24, 5, 20, 10).mean(axis=(1, 3))
    assert np.abs(np.diff(metres, axis=1)).max() < 40 / 3


def test_snow_beside_grass_stays_white():
    terrain = between(landscape(gravel(GRASS)), landscape(gravel((220, 220, 220)), -1))
    colours = strip(terrain, np.arange(-6, 6, 0.1)).reshape(-1, 3)
    snow = colours[colours[:, 0] > 170]
    assert np.percentile(np.ptp(snow, axis=1) / snow[:, 1], 90) < 0.02 and len(snow) > 0.4 * len(colours)


@pytest.mark.parametrize("lean", [-1, 0, 1])
def test_a_border_winds_and_both_stops_find_the_same_one(lean):
    first, second = (Border(HalfLink(np.float32([way, 0, 0]), HALF, 0.0, 0.0), way * lean) for way in (1, -1))
    plan = np.float32(np.column_stack([np.full(100, HALF), np.linspace(-60, 60, 100)]))
    assert np.allclose(first.inside(plan), -second.inside(plan - np.float32([2 * HALF, 0])), atol=1e-3)
    _, squares, *_ = np.polyfit(plan[55:, 1], first.inside(plan)[55:], 1, full=True)
    assert np.sqrt(squares[0] / 45) > 1


def test_ground_is_seen_from_the_nearest_of_the_path(plains):
    plan = np.float32([(3, 2), (-4, -7), (HALF + 3, 4)])
    assert np.allclose(plains.off_path(plan), [(0, 2), (0, -7), (3, 4)], atol=1e-3)


def test_ground_far_from_a_station_has_the_detail_of_the_ground_under_it(plains):
    def detail(colours):
        return [np.abs(np.diff(colours[..., 1], axis=axis)).mean() for axis in (0, 1)]

    near, far = (detail(strip(plains, np.arange(x, x + 1.5, 0.04), 1.5)) for x in (1 - HALF, 5 - HALF))
    assert np.allclose(far, near, rtol=0.35)


def test_each_ring_has_one_density_of_texels_and_the_last_reaches_the_horizon(plains):
    rings = ring_sheets(plains)
    sides = [lengths(np.vstack(quad_sides(s, *np.nonzero(quads_of(s.mask))))[:, :2]) for s in rings]
    assert all(np.ptp(own) < 0.01 * own.max() for own in sides)
    assert np.abs(vertices(rings)).max() > 600


def test_tufts_stand_upright_on_rough_land_and_clear_of_the_path(plains):
    place, picture = scrub()
    terrain = between(*(landscape(place, way, picture=picture) for way in (1, -1)))
    sheets = sown_sheets(terrain, terrain.height)
    points = vertices(sheets)
    assert all(map(card_side, sheets)) and not sown_sheets(plains, plains.height)
    assert np.abs(points[np.abs(points[:, 0]) < HALF, 1]).min() > 0.7
    assert 0.15 < np.percentile(points[:, 2] + EYE, 95) < 0.8
    assert (np.histogram(points[:, 0], np.linspace(-6, 6, 7))[0] > 0).all()
    colours = np.vstack([sheet.colour[sheet.mask] for sheet in sheets])
    assert lengths(np.median(colours, axis=0) - GRASS) < lengths(np.median(colours, axis=0) - SAND)


def test_a_thing_with_no_fellows_is_not_copied():
    place, picture = scrub(red=2)
    stop, other = (landscape(place, way, picture=picture) for way in (1, -1))
    terrain = between(stop, other)
    # The photograph's broad colour then asks for red everywhere.
    stop.ground.broad[:] = RED
    colours = np.vstack([sheet.colour[sheet.mask] for sheet in sown_sheets(terrain, terrain.height)])
    assert (stop.plants.colours[:, 1] > 25).any()
    assert np.mean(colours[:, 0] > colours[:, 1] + 120.0) < 0.002


def test_terrain_keeps_out_of_the_join_beyond_a_closed_stop():
    yard = layered(*photograph([box((-30, 30), (y, y + 1), 6) for y in (-11, 10)]))
    wedge = landscape(photograph(), -1).wedge
    terrain = between(landscape(photograph()), Landscape.of(yard, None, wedge, EYE, WIDTH))
    terrain = round_closed(terrain, block(yard, (-1, 1), spacing=16.0, index=1), 0)
    within, without = terrain.inside(np.float32([(HALF + 5, 7.5), (HALF + 5, 14)]))
    assert within < 0 < without


def test_no_pinhole_opens_where_the_terrain_dips_under_a_stop():
    width = 2048
    first, second = (replace(landscape(gravel(SAND), way), width=width) for way in (1, -1))
    line = np.float32([(-HALF, 0, 0), (HALF, 0, 0)])
    cloud = resample(ring_sheets(between(first, second))[0], line, width)
    eye = np.float32([4 - HALF, 0, 0])
    near = lengths(cloud.positions - eye) < 4
    vectors = cloud.positions[near] - eye
    plan = np.random.default_rng(0).uniform((1.0, -1), (3.5, 1), (100_000, 2))
    plan = plan[first.own(np.float32(plan)) < 0.99]
    rays = np.column_stack([plan - (4, 0), np.full(len(plan), -EYE)])
    apart, nearest = KDTree(vectors / lengths(vectors)[:, None]).query(rays / lengths(rays)[:, None], 6)
    assert len(plan) > 10_000
    assert (apart < (cloud.radii[near] / lengths(vectors))[nearest]).any(axis=1).all()
