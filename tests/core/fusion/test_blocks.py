"""Spheres drawn in, cleared and opened."""

import numpy as np
import pytest
from places import EYE, RED, WIDTH, block, box, layered, photograph, vertices
from sphericaldreamer.core.fusion import sliding
from sphericaldreamer.core.fusion.blocks import Site, open_sphere
from sphericaldreamer.core.fusion.layouts import layout_of
from sphericaldreamer.core.fusion.options import OPENING_OPTIONS
from sphericaldreamer.core.geometry import wrapped
from sphericaldreamer.core.geometry.projection import lengths, panorama_rays
from sphericaldreamer.core.types import Layer

CAVE = [
    *(box(x, (-5, 5), 6) for x in ((-6, -5), (2.5, 6))),
    *(box((-6, 6), y, 6) for y in ((-5, -4), (4, 5))),
    box((-6, 6), (-5, 0), 7, bottom=5),
    box((-6, 6), (0.2, 5), 7, bottom=5),
]


@pytest.fixture(scope="module")
def valley():
    return layered(*photograph([box((-60, 60), (40, 41), 15), box((-90, -80), (-30, 30), 9)]))


@pytest.fixture(scope="module")
def cave():
    return layered(*photograph(CAVE))


def test_drawing_in_keeps_the_order_and_the_near_field():
    depth = np.geomspace(0.5, 400, 200)
    drawn = 1 / sliding.drawn_in(1 / depth, np.full(200, 0.1))
    assert (np.diff(drawn) > 0).all() and drawn.max() < 10
    assert np.allclose(drawn[depth < 3], depth[depth < 3], rtol=0.01)


@pytest.mark.parametrize("toward", [(1,), (-1, 1)])
def test_open_land_stays_on_its_rays_and_on_its_own_side(valley, toward):
    land = block(valley, toward).land
    assert np.allclose(land.positions / lengths(land.positions)[..., None], panorama_rays(WIDTH), atol=1e-5)
    kept = land.positions[land.mask]
    assert kept[:, 0].max() < 5
    assert kept[:, 0].min() > -5 if len(toward) == 2 else kept[:, 0].min() < -60
    assert land.mask[WIDTH // 4 + 1].mean() > (0.28 if len(toward) == 2 else 0.6)


def test_a_tunnel_is_a_ball_less_a_cone_of_120_degrees_unrolled_to_a_third_of_the_way(valley):
    land = block(valley, (1,), "tunnel").land
    angle = np.degrees(np.arccos(panorama_rays(WIDTH)[..., 0]))
    assert land.mask[angle > 60].all() and not land.mask[angle < 59].any()
    assert land.positions[land.mask][:, 0].max() == pytest.approx(10 / 3, abs=0.1)
    sky = valley.sky & land.mask
    assert np.allclose(lengths(land.positions[sky & (angle > 90)]), 10 / 1.57, rtol=0.05)
    assert np.allclose(lengths(land.positions[sky & (angle < 90)][:, 1:]), 10 / 1.57, rtol=0.05)


def test_a_sphere_between_two_layouts_has_each_in_the_half_that_faces_it(valley):
    pure = {way: block(valley, (-1, 1), layout) for way, layout in ((-1, "open"), (1, "tunnel"))}
    links = pure[1].site.links
    layout = layout_of(list(links.values()), ["open", "tunnel"])
    mixed = open_sphere(valley, Site(links, np.zeros((0, 3), np.float32), layout, EYE))
    for way, alone in pure.items():
        half = way * panorama_rays(WIDTH)[..., 0]
        assert np.allclose(
            mixed.land.positions[half > 0.5], alone.land.positions[half > 0.5], rtol=0.02, atol=0.02
        )
        assert (mixed.sky == alone.sky)[half > 0.05].mean() > 0.99
    assert pure[-1].sky.any() and not pure[1].sky.any()


@pytest.mark.parametrize("layout", ["open", "tunnel"])
def test_a_wall_across_the_way_is_opened_down_to_level_ground(cave, layout):
    x, y, z = vertices(block(cave, (1,), layout).sheets()).T
    in_the_way = (x > 0) & (np.abs(y) < 0.6) & (z < 0.6)
    assert np.allclose(z[in_the_way], -EYE, atol=0.03)
    assert np.median(y[(np.abs(x) < 1) & (np.abs(z) < 0.5) & (y > 0)]) == pytest.approx(4, abs=0.35)


def test_auto_gives_a_cave_its_roof_and_a_valley_its_sky(cave, valley):
    assert cave.sky.any()
    assert not block(cave, (1,), "auto").sky.any() and block(cave, (1,), "open").sky.any()
    assert block(valley, (1,), "auto").sky[: WIDTH // 8].all()


def test_an_object_in_the_way_steps_aside_whole_and_takes_its_shadow():
    colour, depth, sky, post = photograph([box((2, 2.4), (-0.1, 0.4), 1.2, RED, is_object=True)])
    ground = panorama_rays(WIDTH) * depth[..., None]
    shadow = ~post & (lengths(ground - (1.85, 0.15, -EYE)) < 0.3)
    colour[shadow] //= 2
    panorama = layered(colour, depth, sky, post)
    alone, opened = block(panorama), block(panorama, (1,))
    before, after = (each.bodies[0].points for each in (alone, opened))
    scale = np.ptp(after[:, 2]) / np.ptp(before[:, 2])
    assert scale == pytest.approx(1, abs=0.05) and np.ptp(after - scale * before, axis=0).max() < 1e-4
    assert after[:, 1].min() >= OPENING_OPTIONS.corridor - 1e-3
    assert opened.bodies[0].foot[2] == pytest.approx(-EYE, abs=0.1)
    moved = wrapped.sample(opened.picture, ground[shadow] + (after - before).mean(axis=0) * (1, 1, 0))
    assert opened.picture[shadow][:, 1].mean() > 1.25 * moved[:, 1].mean()


def test_nothing_is_sliced_by_an_opening():
    trunks = [box((x, x + 0.4), (2, 2.4), 5, RED, is_object=x > 4) for x in (2.8, 4.3)]
    panorama = layered(*photograph([*trunks, box((-40, 40), (15, 16), 30)]))
    alone, opened = block(panorama), block(panorama, (1,))
    assert opened.near.mask.sum() > 0.95 * alone.near.mask.sum() > 0
    assert len(opened.bodies[0].points) == len(alone.bodies[0].points)
    assert Layer.FOREGROUND not in {sheet.layer for sheet in opened.sheets()}, "it is the join's"
