import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sphericaldreamer.core.geometry import wrapped
from sphericaldreamer.core.geometry.colour import to_linear, to_srgb
from sphericaldreamer.core.geometry.projection import (
    camera_rays,
    panorama_pixels,
    panorama_rays,
    perspective_pixels,
    unit_vectors,
)
from sphericaldreamer.core.types import Camera

widths = st.integers(2, 64).map(lambda half: 2 * half)


@given(widths, st.floats(0.1, 1000))
def test_panorama_pixels_survive_lifting(width, depth):
    column, row = panorama_pixels(panorama_rays(width) * depth, width)
    assert np.allclose([row, column], np.indices((width // 2, width)), atol=1e-3)


@given(st.floats(-3.14, 3.14), st.floats(-1.5, 1.5))
def test_a_panorama_of_its_own_rays_shows_each_direction(longitude, latitude):
    direction = unit_vectors(np.array([longitude]), np.array([latitude]))
    assert np.allclose(wrapped.sample(panorama_rays(256), direction), direction, atol=2e-3)


@given(widths, widths, st.floats(-360, 360), st.floats(-90, 90), st.floats(10, 150))
def test_perspective_pixels_survive_lifting(width, height, yaw, pitch, fov):
    camera = Camera((0, 0, 0), width, height, yaw, pitch, fov)
    column, row, ahead = perspective_pixels(3 * camera_rays(camera), camera)
    assert (ahead > 0).all()
    assert np.allclose([row, column], np.indices((height, width)), atol=0.02)


def test_the_centre_looks_along_x_and_the_left_half_toward_y():
    rays = panorama_rays(360)
    assert np.allclose([rays[90, 180], rays[90, 90], rays[0, 0]], np.eye(3), atol=0.02)


def test_turning_is_counter_clockwise():
    assert np.allclose(wrapped.turn(panorama_rays(360), 90)[90, 90], (1, 0, 0), atol=0.02)


def test_every_level_survives_linear_light():
    levels = np.arange(256, dtype=np.uint8)
    assert (to_srgb(to_linear(levels)) == levels).all()
    assert to_linear(levels)[188] == pytest.approx(0.503, abs=1e-3)


OPERATIONS = {
    "blur": lambda image: wrapped.blur(image, 3),
    "wide blur": lambda image: wrapped.blur(image, 20),
    "enlarge": lambda image: wrapped.resize(wrapped.resize(image, 512), 128),
    "dilate": lambda image: wrapped.dilate(image > 0.99, 4),
    "spread": lambda image: wrapped.spread(image, image > 0.98),
    "label": lambda image: np.bincount((labels := wrapped.label(image > 0.5)[0]).ravel())[labels],
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_image_operations_do_not_know_where_the_seam_is(name):
    image, operation = np.random.default_rng(0).random((64, 128), np.float32), OPERATIONS[name]
    assert np.allclose(
        np.roll(operation(image), 64, axis=1), operation(np.roll(image, 64, axis=1)), atol=1e-4
    )


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_a_direction_has_the_same_bits_wherever_it_lies_in_memory(kind):
    """Results are keyed by their hash, so a resumed world would differ from one made in one go."""
    rng, held = np.random.default_rng(0), []
    for count in range(3000, 3200):
        held.append(vectors := rng.standard_normal((count, 3), kind))
        assert np.array_equal(panorama_pixels(vectors, 64), panorama_pixels(np.asfortranarray(vectors), 64))


@pytest.mark.parametrize("radius", [0, 0.7, 1, 2.5, 5, 7.9, 8])
def test_a_dilation_of_any_radius_takes_what_is_that_near(radius):
    mask = np.random.default_rng(0).random((64, 128)) > 0.995
    assert np.array_equal(wrapped.dilate(mask, radius), wrapped.distance_to(mask, radius) <= radius + 0.45)
