"""What stops are called, and where a visitor looks from them, when their author has not said."""

import numpy as np
import pytest
from sphericaldreamer.core.export.web.best_view import best_yaw
from sphericaldreamer.core.export.web.titles import titles_of
from sphericaldreamer.core.geometry.projection import longitudes
from sphericaldreamer.core.spec import Stop, WorldSpec
from sphericaldreamer.core.storage.images import write_image
from sphericaldreamer.core.storage.world import World, sphere_name

CAMERAS = (
    *("R0010939", "IMG_1234", "img_12", "00", "GS__0123", "DSC_001", "frame_0001", "360_0012", "panorama"),
    *("lane 1.5s (3 of 20, abcdef12)", "6f1c2d3e-4b5a-4c6d-8e7f-001122334455"),
)


def stop_of(stem, **words):
    return Stop(panorama=f"sources/0123/{stem}.jpg", **words)


def test_a_cameras_file_goes_by_its_number_and_a_persons_by_its_words():
    assert titles_of(list(map(stop_of, CAMERAS))) == [f"Stop {k + 1}" for k in range(len(CAMERAS))]
    own = ["Room A2", "ridge 2", "森の道", "WC", "Picture gallery"]
    assert titles_of(list(map(stop_of, own))) == own


def test_shared_words_are_numbered_but_a_name_stands_as_it_is():
    stops = [stop_of("school_0011"), stop_of("school_0012"), *[stop_of("a", name="IMG_1")] * 2]
    assert titles_of(stops) == ["Stop 1: school", "Stop 2: school", "IMG_1", "IMG_1"]


def painted(folder, headings, things):
    """Each photograph is blank but for `things`: a bearing in the world, a contrast and a distance."""
    world = World(folder, WorldSpec((Stop(prompt="a place"),) * len(headings)), headings=headings)
    noise = np.random.default_rng(0).uniform(-1, 1, (180, 360, 1))
    for stop, heading in enumerate(headings):
        colour, depth = np.full((180, 360, 3), 128.0), np.full((180, 360), 8, np.float32)
        for bearing, contrast, distance in things:
            is_it = np.abs((np.degrees(longitudes(360)) + heading - bearing + 180) % 360 - 180) < 25
            colour[:, is_it] += contrast * noise[:, is_it]
            depth[:, is_it] = distance
        for name, picture in (
            ("panorama.png", np.uint8(colour)),
            ("sky.png", depth < 0),
            ("depth.exr", depth),
        ):
            write_image(world.file(sphere_name(stop), name), picture)
    return world


@pytest.mark.parametrize("heading", [0, 130, -75])
def test_the_best_view_is_of_the_most_detail_that_is_not_in_ones_face(tmp_path, heading):
    world = painted(tmp_path, [heading], [(-100, 120, 0.7), (40, 60, 6), (170, 20, 30)])
    assert best_yaw(world, 0) == pytest.approx(40, abs=5)


def test_the_best_view_is_never_of_a_join_or_the_next_stop(tmp_path):
    world = painted(tmp_path, [20, -50, 110], [(0, 120, 9), (180, 120, 9), (-90, 30, 9)])
    assert [abs(best_yaw(world, stop)) for stop in (0, 2)] == pytest.approx([180, 0], abs=10)
    assert best_yaw(world, 1) == pytest.approx(-90, abs=5)
