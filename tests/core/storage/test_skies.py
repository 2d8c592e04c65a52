"""Each stop's own sky, on worlds that have nothing else."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from graphs import world_of
from sphericaldreamer.core.geometry.colour import to_linear, to_srgb
from sphericaldreamer.core.geometry.projection import unit_vectors
from sphericaldreamer.core.pipeline.skies import store_sky
from sphericaldreamer.core.spec import Stop, WorldSpec
from sphericaldreamer.core.storage.images import read_colour, write_image
from sphericaldreamer.core.storage.skies import Skies
from sphericaldreamer.core.storage.sky_plan import note_shared_sky
from sphericaldreamer.core.storage.steps import Part
from sphericaldreamer.core.storage.world import World, sphere_name

WIDTH = 72  # 5° a pixel
OWN, PAINTED = np.split(np.random.default_rng(0).integers(0, 256, (4, WIDTH // 2, WIDTH, 3), np.uint8), [3])
PAINTED = PAINTED[0]


def turned(picture, degrees):
    return np.roll(picture, -degrees // 5, axis=1)


def store(world, headings):
    world.headings = headings
    job = SimpleNamespace(world=world, parts={sphere_name(k): Part(world, sphere_name(k)) for k in range(3)})
    for index in range(3):
        store_sky(job, index, "key", lambda index=index: OWN[index])
    return Skies(world)


@pytest.fixture
def world(tmp_path):
    """It runs along +Y."""
    return World(tmp_path, WorldSpec((Stop(prompt="sky"),) * 3, path=((0, 0, 0), (0, 1, 0))))


def test_a_station_has_its_own_sky_and_the_middle_has_half_the_light_of_each(world):
    skies = store(world, [0, 20, -45])
    for index, yaw in enumerate((90, 110, 45)):
        assert np.array_equal(skies.at(world.stations[index]), turned(OWN[index], yaw))
    middle = to_linear(skies.at(world.graph.links[1].middle))
    assert np.abs(middle - (to_linear(skies.of(1)) + to_linear(skies.of(2))) / 2).max() < 0.005
    assert np.array_equal(read_colour(world.file("sky.png")), skies.of(0))


def test_one_sphere_can_give_all_their_sky(world):
    world.spec = replace(world.spec, sky=2)
    skies = store(world, [0, 0, 10])
    assert len(skies.sources) == 1 and np.array_equal(skies.at((0, 0, 0)), turned(OWN[2], 100))


def test_the_middle_of_a_loop_has_the_light_of_all_its_skies(tmp_path):
    corners = 8 * unit_vectors(np.radians([0, 120, 240]), np.zeros(1))[:, :2]
    skies = store(world_of(tmp_path, corners, [(0, 1), (1, 2), (2, 0)]), [0, 0, 0])
    assert np.abs(skies.at((0, 0, 0)).astype(int) - to_srgb(to_linear(OWN).mean(axis=0))).max() <= 1


def test_an_edited_backdrop_turns_with_its_sphere(world):
    store(world, [0, 0, 0])
    write_image(world.file("spheres/001/backdrop.png"), PAINTED)
    assert np.array_equal(store(world, [0, 50, 0]).of(1), turned(PAINTED, 140))


@pytest.mark.parametrize("released", [False, True], ids=["format 2", "format 1"])
def test_an_edited_shared_sky_is_seen_everywhere_and_turns_with_the_first_sphere(world, released):
    world.headings = [30, 0, 0]
    if not released:
        store(world, world.headings)
    write_image(world.file("sky.png"), PAINTED)
    assert np.array_equal(Skies(world).at(world.stations[2]), PAINTED)
    note_shared_sky(world, is_own_copy=False)
    assert np.array_equal(store(world, [70, 0, 0]).at(world.stations[2]), turned(PAINTED, 40))
    assert np.array_equal(read_colour(world.file("sky.png")), PAINTED)
    world.file("sky.png").unlink()
    assert [sky.stop for sky in store(world, [70, 0, 0]).sources] == [0, 1, 2]
