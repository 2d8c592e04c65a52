"""A lone sphere is its layered panorama, lifted along its rays."""

import numpy as np
import pytest
from places import BLUE, EYE, GRASS, RED, STONE, WIDTH, block, box, layered, photograph, points, vertices
from scipy.spatial import KDTree
from sphericaldreamer.core.geometry import wrapped
from sphericaldreamer.core.geometry.projection import latitudes, lengths, panorama_rays
from sphericaldreamer.core.panorama.backdrop import sky_alone
from sphericaldreamer.core.types import Camera, Layer

WALLS = (box((12, 13), (-9, 9), 5), box((-31, -30), (-20, 20), 9))
POST = box((3, 3.5), (-0.25, 0.25), 2.5, RED)


def seen(renderer, sheets, position=(0, 0, 0), sky=None):
    renderer.load([points(sheets)])
    return renderer.render(Camera(position, WIDTH, WIDTH // 2), sky)


@pytest.mark.parametrize("seed", range(3))
def test_any_depth_map_gives_back_its_picture_and_its_depth(renderer, seed):
    rng = np.random.default_rng(seed)
    places = rng.uniform(3, 25, 12) * np.exp(2j * np.pi * rng.random(12))
    boxes = [
        box(
            (at.real, at.real + rng.uniform(0.1, 2)),
            (at.imag, at.imag + 1),
            rng.uniform(0.5, 9),
            rng.integers(40, 200, 3),
        )
        for at in places
    ]
    colour, depth, sky, objects = photograph(boxes)
    depth *= np.exp(0.2 * wrapped.resize(rng.standard_normal((8, 16), np.float32), WIDTH))
    view = seen(renderer, block(layered(colour, depth, sky, objects)).sheets(), sky=sky_alone(colour, sky))
    assert np.mean(np.square(view.colour - colour.astype(float))) < 255**2 / 10**3.2
    assert view.mask[~sky].mean() > 0.9995
    assert np.percentile(np.abs(view.depth / depth - 1)[~sky & (depth < 30)], 95) < 0.05


def test_a_wall_at_12_m_and_one_at_30_m_come_out_there():
    cloud = vertices(block(layered(*photograph(WALLS))).sheets())
    upright = cloud[(cloud[:, 2] > 0.5) & (np.abs(cloud[:, 1]) < 4) & (cloud[:, 2] < 2)]
    assert np.median(upright[upright[:, 0] > 0, 0]) == pytest.approx(12, abs=0.05)
    assert np.median(upright[upright[:, 0] < 0, 0]) == pytest.approx(-30, abs=0.1)
    assert lengths(cloud).max() > 200, "the ground goes out to the horizon"


@pytest.mark.parametrize("is_object", [False, True])
def test_a_step_aside_finds_wall_and_ground_behind_a_post_and_no_skin_between(renderer, is_object):
    panorama = layered(*photograph([*WALLS, (*POST[:3], is_object)]))
    sheets = block(panorama).sheets()
    cloud = points(sheets)
    x, y, z = cloud.positions.T
    assert not ((x > 4.5) & (x < 10.5) & (np.abs(y) < 1.5) & (z > 0.5 - EYE)).any()
    behind = (x > 4.5) & (np.abs(y) < 0.05 * x)
    for which, paint in ((behind & (x < 10), GRASS), (behind & (z > -1) & (x < 13), STONE)):
        assert np.abs(cloud.colours[which].mean(axis=0) - paint).max() < 10
    below = latitudes(WIDTH // 2) < np.radians(-2)
    assert seen(renderer, sheets, (0, 2, 0)).mask[below].mean() > 0.9995
    bare = block(panorama, with_background=False).sheets()
    assert seen(renderer, bare, (0, 2, 0)).mask[below].mean() < 0.998


def test_behind_a_thing_that_rises_above_the_skyline_there_is_sky():
    cloud = vertices(block(layered(*photograph([WALLS[0], box((3, 3.5), (-0.25, 0.25), 6, RED)]))).sheets())
    far = cloud[(cloud[:, 0] > 6) & (cloud[:, 0] < 20)]
    assert far[:, 2].max() < 5 - EYE + 0.8


@pytest.mark.parametrize("x", [(3, 3.6), (-3.6, -3)], ids=["ahead", "on the seam"])
def test_an_object_is_one_closed_body_that_stands_at_its_foot(x):
    colour, depth, sky, post = photograph([box(x, (-0.3, 0.3), 2.5, RED, is_object=True)])
    depth[post] *= 0.75  # As a network might have it.
    sheets = block(layered(colour, depth, sky, post)).sheets()
    (body,) = (sheet for sheet in sheets if sheet.layer == Layer.FOREGROUND)
    cloud, half = body.positions[body.mask], body.mask.shape[1] // 2
    assert np.abs(cloud[:, 0]).min() == pytest.approx(3, abs=0.25)
    assert cloud[:, 2].min() == pytest.approx(-EYE, abs=0.1)
    assert np.ptp(cloud[:, 0]) > 0.4, "it has a back"
    front = body.mask[:, :half]
    outline = front & ~wrapped.erode(np.pad(front, 1), 1)[1:-1, 1:-1]
    back = KDTree(body.positions[:, half:][body.mask[:, half:]])
    assert back.query(body.positions[:, :half][outline])[0].max() < 1e-4


def test_a_twig_one_pixel_thin_is_kept(renderer):
    colour, depth, sky, objects = photograph()
    colour[40:128, 101], depth[40:128, 101], sky[40:128, 101] = RED, 6, False
    view = seen(renderer, block(layered(colour, depth, sky, objects)).sheets())
    assert view.mask[41:127, 101].all() and (view.colour[70:127, 101] == RED).all()


def test_a_picture_finer_than_the_geometry_keeps_its_detail(renderer):
    colour, *others = photograph(WALLS)
    fine = wrapped.resize(colour, 2 * WIDTH)
    fine[:, ::4] //= 2
    sheets = block(layered(colour, *others, picture=fine)).sheets()
    assert {sheet.fineness for sheet in sheets} == {2}
    renderer.load([points(sheets)])
    wall = np.s_[230:250, 460:560]
    view = renderer.render(Camera((0, 0, 0), 2 * WIDTH, WIDTH)).colour[wall].astype(float)
    assert view[:, ::4].mean() < 0.8 * view[:, 2::4].mean()


def test_the_backdrop_holds_sky_alone():
    colour, _, sky, _ = photograph([*WALLS, POST])
    colour[sky & (panorama_rays(WIDTH)[..., 2] > 0.8)] = 240
    backdrop = sky_alone(colour, sky)
    assert (backdrop[wrapped.erode(sky, 5)] == colour[wrapped.erode(sky, 5)]).all()
    assert np.abs(backdrop[~sky] - np.array(BLUE)).max() < 12
