"""Ground of large pieces, its thickets, the ends of buildings, and land that is made for roaming."""

from dataclasses import replace

import numpy as np
import pytest
from places import EYE, GRASS, RED, STONE, WIDTH, box, layered, photograph, vertices
from sphericaldreamer.core.fusion.landscape.landscape import Landscape
from sphericaldreamer.core.fusion.landscape.rings import ring_sheets
from sphericaldreamer.core.fusion.landscape.scenery import scenery_sheets
from sphericaldreamer.core.fusion.landscape.terrain import Terrain
from sphericaldreamer.core.fusion.landscape.wedges import Border, Wedge
from sphericaldreamer.core.geometry import wrapped
from sphericaldreamer.core.geometry.projection import bearings, lengths, panorama_rays
from sphericaldreamer.core.geometry.resampling import resample
from sphericaldreamer.core.geometry.tiles import quad_sides, quads_of
from sphericaldreamer.core.route.half_links import HalfLink
from sphericaldreamer.core.route.roaming import Roaming

HALF, SAND, BUSH, SHADE = 12.0, (210, 190, 150), (75, 80, 35), (85, 85, 90)
RAYS = panorama_rays(2 * WIDTH)
PLAN = RAYS[..., :2] * (EYE / np.maximum(-RAYS[..., 2:], 1e-3))
SPOTS = np.mgrid[-20:21:2.6, -20:21:2.6].reshape(2, -1).T + np.random.default_rng(1).uniform(
    -0.4, 0.4, (256, 2)
)


def landscape(picture, way=None, boxes=(), roaming=None):
    """Of a lone stop, or of an end stop whose link leads along +X for 1 and along -X for -1."""
    _, *shape = photograph(boxes)
    borders = {0: Border(HalfLink(np.float32([way, 0, 0]), HALF, 0.0, 0.0), 0)} if way else {}
    path = np.float32([(0, 0), ((way or 0) * HALF, 0)])
    wedge = Wedge(borders, np.zeros((0, 3)), path, roaming or Roaming())
    panorama = layered(wrapped.resize(picture, WIDTH), *shape, picture)
    return Landscape.of(panorama, np.zeros_like(shape[1]), wedge, EYE, 2 * WIDTH)


def between(picture):
    ends = (landscape(picture, way) for way in (1, -1))
    return Terrain.between(*ends, 0, np.float32([(-HALF, 0), (HALF, 0)]), seed=0)


def spotted(colour, spots=SPOTS, radius=0.8):
    """Grainy sand with round spots, which the depth takes for flat."""
    picture = np.full(RAYS.shape, SAND, float)
    for spot in spots:
        picture[lengths(PLAN - spot) < radius] = colour
    return (
        (picture * np.random.default_rng(0).normal(1, 0.12, (*RAYS.shape[:2], 1)))
        .clip(0, 255)
        .astype(np.uint8)
    )


def square(x, y, side=8.0, texel=0.05):
    axis = np.arange(-side / 2, side / 2, texel)
    return np.float32(np.stack(np.meshgrid(x + axis, y + axis), axis=-1))


def colours(terrain, plan):
    return terrain.colour(plan.reshape(-1, 2), 0.02).reshape(*plan.shape[:2], 3).astype(float)


@pytest.fixture(scope="module")
def heath():
    return between(spotted(BUSH))


def test_between_the_stops_bushes_keep_their_size_and_stand_apart_on_sand(heath):
    is_bush = colours(heath, square(0, 5))[..., 0] < (SAND[0] + BUSH[0]) / 2
    assert 0.15 < is_bush.mean() < 0.7
    assert wrapped.erode(is_bush, 0.5 / 0.05).any() and wrapped.erode(~is_bush, 0.4 / 0.05).any()


def test_a_bush_rises_without_a_cliff_and_the_way_stays_level(heath):
    plan = square(0, 3)
    heights, red = heath.height(plan) + EYE, colours(heath, plan)[..., 0]
    assert heights.max() > 0.3 and np.median(red[heights > 0.25]) < BUSH[0] + 20
    assert np.abs(np.gradient(heights, 0.05)).max() < 1.1
    assert np.abs(heights[np.abs(plan[..., 1]) < 0.6]).max() < 0.01


def test_a_bush_by_the_station_rises_along_its_own_rays():
    stop = landscape(spotted(BUSH), 1)
    points = vertices(sheet for sheet in scenery_sheets(stop) if sheet.name in ("surface", "land"))
    risen = points[(points[:, 2] > 0.25 - EYE) & (lengths(points) < 6)]
    assert len(risen) > 100
    assert np.percentile(wrapped.sample(stop.block.colour, risen)[:, 0], 95) < BUSH[0] + 25


def test_shade_stays_flat():
    assert not between(spotted(SHADE)).mounds(square(0, 5)).any()


def test_the_far_side_of_a_mound_has_its_points_under_it_too(heath):
    ring = ring_sheets(heath)[1]
    points = resample(ring, np.float32([(-HALF, 0, 0), (HALF, 0, 0)]), WIDTH).positions
    assert np.percentile(points[:, 2] - heath.height(points[:, :2]), 99) < 0


def test_a_rare_spot_is_not_copied():
    terrain = Terrain.around(landscape(spotted(RED, [(1.5, 1.5)], 0.4), roaming=Roaming(12.0)), 0)
    seen = colours(terrain, plan := square(0, 0, 24, 0.1))[lengths(plan) > 6.5]
    assert np.mean(seen[:, 0] > 2 * seen[:, 1]) < 1e-4


def test_ground_that_is_lighter_to_one_side_makes_no_chequerboard():
    picture = (spotted(SAND, []) * 0.7 * np.exp(0.05 * PLAN[..., :1].clip(-6, 6))).astype(np.uint8)
    terrain = Terrain.around(landscape(picture, roaming=Roaming(12.0)), 0)
    metres = colours(terrain, square(0, 11))[..., 0].reshape(8, 20, 8, 20).mean(axis=(1, 3))
    assert np.ptp(metres) < 0.04 * metres.mean()


def test_boards_keep_their_direction():
    picture = (spotted(SAND) * (0.75 + 0.25 * np.sin(PLAN[..., 1:] * 2 * np.pi / 0.3))).astype(np.uint8)
    across, along = np.abs(np.gradient(colours(between(picture), square(0, 5))[..., 1])).mean(axis=(1, 2))
    assert across > 2 * along


@pytest.mark.parametrize("windows", [True, False])
def test_a_row_of_houses_ends_upright_with_a_side_and_a_hill_comes_down(windows):
    wall = [box((-90, 90), (40, 41), 14)]
    picture = wrapped.resize(photograph(wall)[0], 2 * WIDTH)
    is_wall = (RAYS[..., 2] > 0) & (picture[..., 2] < 200)
    pattern = np.sin(60 * bearings(RAYS)) if windows else np.random.default_rng(0).normal(0, 1, is_wall.shape)
    picture[is_wall] = (STONE + 30 * pattern[is_wall][:, None]).clip(0, 255)
    sheets = scenery_sheets(landscape(picture, 1, wall))
    points = vertices(sheet for sheet in sheets if sheet.name == "land")
    points = points[(points[:, 2] > 0) & (points[:, 0] > 0)]
    last = points[bearings(points) < bearings(points).min() + 0.05]
    assert (np.max(last[:, 2] / last[:, 1]) > 0.8 * (14 - EYE) / 40) == windows
    sides = [vertices([sheet]) for sheet in sheets if sheet.name.startswith("side")]
    assert len(sides) == windows
    for side in sides:
        assert np.allclose(bearings(side), bearings(last).min(), atol=0.03) and np.ptp(side[:, 1]) > 10


def test_the_finest_ring_covers_a_radius_and_an_outline():
    outline = np.float32([(10, -3), (16, -3), (16, 3), (10, 3), (10, -3)])
    stop = landscape(spotted(GRASS, []), roaming=Roaming(4.0, outline))
    finest, next_finest, *_ = ring_sheets(Terrain.around(replace(stop, width=WIDTH), 0))
    fine, coarse = (each.positions[each.mask][:, :2] for each in (finest, next_finest))
    inside = np.float32([(0, 6.8), (-6.8, 0), (15.5, 2.5), (10.5, -2.5)])
    step = lengths(quad_sides(finest, *np.nonzero(quads_of(finest.mask)))[0][:, :2]).max()
    assert (lengths(fine[:, None] - inside).min(axis=0) < step).all()
    assert lengths(fine - np.float32([-10, 0])).min() > 1 > lengths(coarse - np.float32([-10, 0])).min()


def test_no_mound_stands_on_a_path_that_bends(heath):
    along = np.linspace(-HALF, HALF, 97)
    path = np.float32(np.column_stack([along, 5 * np.cos(along / HALF * np.pi / 2)]))
    assert heath.mounds(path).max() > 0.2 and replace(heath, path=path[::4]).mounds(path).max() < 0.01
