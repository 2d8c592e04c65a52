"""The renderer against analytic geometry."""

import numpy as np
import psutil
import pytest
from sphericaldreamer.core.errors import UserError
from sphericaldreamer.core.geometry.projection import camera_rays, in_view, panorama_rays
from sphericaldreamer.core.types import Camera, PointCloud
from sphericaldreamer.core.worker.cycles import CyclesRenderer

CENTRE, RADIUS, WIDTH = np.array([3, -2, 1], np.float32), 5, 512


def direction_colours(rays):
    return np.rint((rays + 1) * 127).astype(np.uint8)


def ball(keep=lambda rays: rays[:, 2] < 2):
    rays = panorama_rays(WIDTH).reshape(-1, 3)
    radii = np.full(len(rays), 0.75 * RADIUS * 2 * np.pi / WIDTH, np.float32)
    cloud = PointCloud(CENTRE + RADIUS * rays, direction_colours(rays), radii, np.zeros(len(rays), np.uint8))
    return cloud.select(keep(rays))


@pytest.mark.parametrize("lens", [(0, 0, None), (70, 0, None), (130, 25, 80), (-40, -60, 50)])
def test_colour_and_depth_inside_a_sphere(renderer, lens):
    renderer.load([ball()])
    offset = np.array([1, 0.5, -1.5])
    camera = Camera(tuple(CENTRE + offset), 128, 64, *lens)
    view, rays = renderer.render(camera), camera_rays(camera)
    depth = np.sqrt((rays @ offset) ** 2 + RADIUS**2 - offset @ offset) - rays @ offset
    assert view.mask.all()
    assert np.abs(view.depth - depth).max() < 0.04
    assert (
        np.abs(view.colour.astype(int) - direction_colours((offset + rays * depth[..., None]) / RADIUS)).max()
        <= 3
    )


def test_a_lifted_panorama_comes_back_exactly(renderer):
    renderer.load([ball()])
    view = renderer.render(Camera(tuple(CENTRE.tolist()), WIDTH, WIDTH // 2))
    assert (view.colour == direction_colours(panorama_rays(WIDTH)))[40:-40].all()
    assert np.allclose(view.depth, RADIUS, atol=1e-4)


def test_the_sky_shows_where_no_point_is_hit(renderer):
    renderer.load([ball(lambda rays: rays[:, 2] < 0)])
    camera, sky = Camera(tuple(CENTRE.tolist()), 128, 64), 255 - direction_colours(panorama_rays(128))
    bare, backed = renderer.render(camera), renderer.render(camera, sky)
    assert bare.mask[32:].all() and not bare.mask[:32].any()
    assert (backed.mask == bare.mask).all()
    assert not bare.colour[:32].any() and not bare.depth[:32].any()
    assert np.abs(backed.colour.astype(int) - sky)[:32].max() <= 2


def test_a_blender_that_dies_is_a_message():
    before = set(psutil.Process().children())
    with CyclesRenderer() as renderer:
        renderer.load([])
        (child,) = set(psutil.Process().children()) - before
        child.kill()
        with pytest.raises(UserError, match="Blender stopped"):
            renderer.render(Camera((0, 0, 0), 8, 4))


def test_points_out_of_view_are_not_missed(small_world, renderer):
    cloud, camera = small_world.points("spheres/000"), Camera((1, 1, 0.3), 160, 90, 200, -20, 70)
    seen = cloud.select(in_view(cloud.positions, cloud.radii, camera))
    views = []
    for each in (cloud, seen):
        renderer.load([each])
        views.append(renderer.render(camera, samples=4))
    assert len(seen) < 0.5 * len(cloud)
    assert np.array_equal(views[0].colour, views[1].colour)
