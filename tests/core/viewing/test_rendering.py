"""The renderer against analytic geometry."""

import numpy as np
import pytest
from sphericaldreamer.core.geometry.projection import camera_rays, in_view, panorama_rays
from sphericaldreamer.core.types import Camera, PointCloud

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


def scattered(seed, count=300):
    """Balls from a hundredth of a pixel to half the view, all round the origin, behind it and over it."""
    rng = np.random.default_rng(seed)
    positions = (rng.normal(size=(count, 3)) * rng.uniform(0.1, 4, (count, 1))).astype(np.float32)
    positions[:2] = (0.01, 0, 2), (0, 0.02, -1)
    radii = np.linalg.norm(positions, axis=1) * np.exp(rng.uniform(-8, -1, count))
    radii[:3] = 0.5, 0.2, 100  # The last has the camera in it.
    colours = rng.integers(256, size=(count, 3), dtype=np.uint8)
    return PointCloud(positions, colours, radii.astype(np.float32), np.zeros(count, np.uint8))


@pytest.mark.parametrize("lens", [(0, 0, None), (200, 35, None), (10, 0, 20), (130, 25, 90), (-40, -90, 170)])
def test_each_pixel_shows_the_ball_that_its_ray_meets_first(renderer, lens):
    cloud, camera = scattered(lens[0] % 7), Camera((0, 0, 0), 90, 70, *lens)
    centres = cloud.positions.astype(float)
    along, distances = camera_rays(camera) @ centres.T, np.linalg.norm(centres, axis=1)
    inside = cloud.radii**2 - (distances**2 - along**2)
    reached = np.where(inside > 0, along - np.sqrt(np.abs(inside)), np.inf)
    reached[reached < 0] = np.inf
    first, mask = reached.argmin(axis=2), np.isfinite(reached).any(axis=2)
    renderer.load([cloud.part(100, 300), cloud.part(0, 100)])
    view = renderer.render(camera)
    is_right = (view.colour == cloud.colours[first] * mask[..., None]).all(axis=2) & (view.mask == mask)
    assert mask.mean() > 0.1 and (is_right & np.isclose(view.depth, distances[first] * mask)).mean() > 0.999


def test_more_samples_smooth_an_edge_and_do_not_darken_it(renderer):
    grey = np.full((1, 3), 200, np.uint8)
    renderer.load([PointCloud(np.float32([[3, 0, 0]]), grey, np.float32([1]), np.zeros(1, np.uint8))])
    camera, night = Camera((0, 0, 0), 48, 48, 0, 0, 60), np.zeros((8, 16, 3), np.uint8)
    exact, smooth = (renderer.render(camera, night, samples).colour for samples in (1, 8))
    assert len(np.unique(exact)) == 2 and len(np.unique(smooth)) > 8
    assert smooth.mean() == pytest.approx(exact.mean(), rel=0.02)
    bare = renderer.render(camera, samples=8)
    assert np.abs(bare.colour[bare.mask] - 200.0).max() <= 10 and np.allclose(bare.depth[bare.mask], 3)


def test_points_out_of_view_are_not_missed(small_world, renderer):
    cloud, camera = small_world.points("spheres/000"), Camera((1, 1, 0.3), 160, 90, 200, -20, 70)
    seen = cloud.select(in_view(cloud.positions, cloud.radii, camera))
    views = []
    for each in (cloud, seen):
        renderer.load([each])
        views.append(renderer.render(camera, samples=4))
    assert len(seen) < 0.5 * len(cloud)
    assert np.array_equal(views[0].colour, views[1].colour)
