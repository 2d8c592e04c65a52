"""Worlds at their true size: a rising camera, painted joins, and open stops beside closed ones."""

import numpy as np
import pytest
from fakes import FakeModels, meadow, save_meadow
from places import vertices
from sphericaldreamer.core.evaluation.crane import measure_rise
from sphericaldreamer.core.evaluation.roaming import measure_roaming, roaming_cameras
from sphericaldreamer.core.geometry.projection import lengths, panorama_rays
from sphericaldreamer.core.pipeline.build import build_world
from sphericaldreamer.core.spec import Stop, WorldSpec
from sphericaldreamer.core.storage.images import read_colour, write_image
from sphericaldreamer.core.storage.manifest import open_world
from sphericaldreamer.core.storage.sheets import read_sheets
from sphericaldreamer.core.storage.skies import Skies
from sphericaldreamer.core.types import Camera
from sphericaldreamer.core.worker.events import Silent
from thumbnails import WIDTH, thumbnails

CHALK = (190, 240)  # Red and green. The fake networks read depth from blue.
RING = [(5 * np.cos(turn), 5 * np.sin(turn)) for turn in np.radians(np.arange(5, 360, 11))]


def loaded(world, renderer):
    renderer.load([world.points(part) for part in world.finished_parts()])
    return world


def colour_below(renderer, x, y):
    view = renderer.render(Camera((x, y, 1.7), 16, 16, pitch=-90, fov=15))
    return view.colour[..., :2].mean(axis=(0, 1))


@pytest.fixture
def build(tmp_path, renderer):
    def run(names, models=None, folder="world", **settings):
        stops = tuple(Stop(str(tmp_path / f"{name}.png"), heading=0.0, seed=0, join_seed=0) for name in names)
        spec = WorldSpec(stops, quality="draft", **settings)
        return loaded(
            build_world(spec, tmp_path / folder, models or FakeModels(), renderer, Silent()), renderer
        )

    write_image(tmp_path / "plain.png", meadow(WIDTH, posts=())[0])
    save_meadow(tmp_path / "wood.png", width=WIDTH, posts=RING)
    with thumbnails():
        yield run


def test_land_goes_on_under_a_rising_camera_only_at_its_true_size(small_world, bounded_world, renderer):
    true, drawn_in = (measure_rise(loaded(each, renderer), renderer) for each in (small_world, bounded_world))
    assert true["land"] > 0.99 and true["skyline_shift"] < 1
    assert drawn_in["land"] < 0.5 and drawn_in["skyline_shift"] > 5


@pytest.mark.parametrize(("spacing", "least", "most"), [(None, 16, 30), (40.0, 40, 40)])
def test_a_long_link_can_be_walked_all_the_way(build, renderer, spacing, least, most):
    world = build(["plain"] * 2, spacing=spacing)
    assert least <= world.graph.links[0].length <= most + 1e-6
    eyes = world.graph.links[0].line[::8]
    assert world.safe_region.for_players.holds(eyes + np.array([0, 3, 0])).all()
    assert open_world(world.folder).safe_region == world.safe_region
    assert world.safe_region.holds(eyes + np.array([0, 1, 0])).all()
    assert world.safe_region.holds(world.graph.links[0].middle + np.array([[0, 2, 0]])).all()
    drops = [renderer.render(Camera(tuple(eye), 4, 4, pitch=-90, fov=2)).depth.mean() for eye in eyes]
    assert np.allclose(drops, 1.7, atol=0.1)


def test_what_the_user_paints_in_a_join_lies_on_its_ground(build, renderer):
    path = build(["plain"] * 2, spacing=16.0).file("joins/000/panorama.png")
    before, picture, rays = colour_below(renderer, 8, -1.5), read_colour(path), panorama_rays(WIDTH)
    picture[lengths(rays * (1.7 / np.abs(rays[..., 2:])) - (0, 1.5, -1.7)) < 0.8, :2] = CHALK
    write_image(path, picture)
    build(["plain"] * 2, spacing=16.0)
    assert np.allclose(colour_below(renderer, 8, 1.5), CHALK, atol=12)
    assert np.allclose(colour_below(renderer, 8, -1.5), before, atol=3)


class Chalk:
    def fill_backgrounds(self, fills):
        for fill in fills:
            fill.write(fill.read()[0])

    def fill_joins(self, fills):
        for fill in fills:
            picture, hole = fill.read()
            picture[hole] = meadow(WIDTH, posts=())[0][hole]
            picture[hole, :2] = CHALK
            fill.write(picture)


def test_what_a_model_paints_in_the_middle_is_a_source_for_the_land_beside_it(build, renderer):
    models = FakeModels()
    models.inpainter = Chalk()
    build(["plain"] * 2, models, spacing=16.0)
    assert np.allclose([colour_below(renderer, 8, y) for y in (0, 2)], CHALK, atol=20)
    assert colour_below(renderer, 8, -7)[0] > 140 > colour_below(renderer, 0, 0)[0]


@pytest.mark.parametrize("names", [("plain", "wood"), ("wood", "plain")])
def test_an_open_stop_joins_a_closed_one_with_no_hole_whichever_was_there_first(build, renderer, names):
    build(["plain"] * 2, folder="changed", spacing=10.0)
    changed, fresh = (build(names, folder=folder, spacing=10.0) for folder in ("changed", "fresh"))
    assert changed.parts == fresh.parts
    for x in (0, 3, 5, 7, 10):
        assert renderer.render(Camera((x, 0.5, 1.7), 256, 128)).mask[70:].mean() > 0.999


def test_one_photograph_with_a_radius_is_a_place_that_wide(build, renderer):
    sphere = build(["plain"], folder="sphere")
    assert not any("terrain" in sheet.name for sheet in read_sheets(sphere, "spheres/000"))
    world = build(["plain"], radius=12.0)
    figures, _ = measure_roaming(world, renderer, Skies(world), None)
    assert figures["holes"] < 1e-4
    assert measure_rise(world, renderer)["land"] > 0.99
    cameras = roaming_cameras(world, vertices(read_sheets(world, "spheres/000")))
    assert 9 < max(np.hypot(*camera.position[:2]) for camera in cameras) <= 12


def test_a_room_keeps_its_walls_whatever_the_radius(build):
    plain, wide = (build(["wood"], folder=str(radius), radius=radius) for radius in (3.0, 20.0))
    reaches = (lengths(vertices(read_sheets(each, "spheres/000"))).max() for each in (plain, wide))
    assert next(reaches) == pytest.approx(next(reaches))
