"""A site whose surface is blurred, seen with its photographs."""

import shutil
from dataclasses import replace

import numpy as np
import photographed
import pytest
from photographed import BOXES, PLACES, STRANGER, TABLE, WIDTH, truth
from sphericaldreamer.core.evaluation import fidelity
from sphericaldreamer.core.fusion.exposure import apply_gain
from sphericaldreamer.core.geometry import wrapped
from sphericaldreamer.core.route.poses import Pose
from sphericaldreamer.core.spec import Stop
from sphericaldreamer.core.storage.images import read_colour, read_floats, read_pixels, write_image
from sphericaldreamer.core.storage.manifest import open_world
from sphericaldreamer.core.storage.objects.changes import store_changes
from sphericaldreamer.core.storage.objects.placements import Placement
from sphericaldreamer.core.types import Camera, View
from sphericaldreamer.core.viewing import spared
from sphericaldreamer.core.viewing.photographs import Photographs
from sphericaldreamer.core.viewing.projecting import Projector, seen
from sphericaldreamer.core.worker.cli import main

GREY = 128


@pytest.fixture
def own_site(site, tmp_path):
    return open_world(shutil.copytree(site.folder, tmp_path / "site"))


def psnr(picture, true):
    picture, true = (np.ascontiguousarray(each).reshape(-1, 1, 3) for each in (picture, true))
    return fidelity.psnr(picture, true, np.ones((len(true), 1), bool))


def camera_at(place):
    return Camera((*place, 1.6), WIDTH, WIDTH // 2)


def on_grey(projector, place, boxes=BOXES):
    """Project on to the true surface, which has no colour of its own."""
    colour, depth, shown = truth(place, boxes)
    view = View(np.full_like(colour, GREY), depth * (shown >= 0), shown >= 0)
    return projector.projected(view, camera_at(place)).colour


def rendered(world, renderer, place):
    """With and without the photographs."""
    renderer.load(map(world.points, world.finished_parts()))
    camera = camera_at(place)
    return seen(renderer, camera, None, Projector(world), 1).colour, renderer.render(camera).colour


def test_render_shows_a_station_its_photograph_and_can_show_the_surface_alone(site, tmp_path):
    def render(*options):
        pose = "--at", *site.stations[0], "--equirect", "--width", WIDTH, "--samples", 1
        assert (
            main(list(map(str, ["render", site.folder, *pose, "--out", tmp_path / "view.png", *options])))
            == 0
        )
        return read_pixels(tmp_path / "view.png")

    photograph, _, shown = truth(PLACES[0])
    assert (
        psnr(render()[..., :3], photograph) > 45
        and psnr(render("--no-photographs")[..., :3], photograph) < 28
    )
    bare = render("--no-sky")
    assert not bare[wrapped.erode(shown < 0, 3)].any()
    assert psnr(bare[bare[..., 3] > 0, :3], photograph[bare[..., 3] > 0]) > 45


@pytest.mark.parametrize("place", [*PLACES[1:], (0.45, 0.0), (1.3, -0.4), (0.4, 0.7)])
def test_any_view_is_the_place_in_one_tone_and_without_strangers(site, place):
    picture = on_grey(Projector(site), place)
    assert psnr(picture, truth(place)[0]) > 28
    assert np.abs(picture.astype(int) - STRANGER).max(axis=2).min() > 100


def test_a_photograph_does_not_paint_a_post_on_the_wall_behind_it(site):
    place, post = (0.45, 0.0), list(BOXES).index("post")
    colour, _, shown = truth(place)
    wall = wrapped.erode(shown == list(BOXES).index("brick wall"), 1) & ~wrapped.dilate(shown == post, 2)
    darker = colour[..., 0].astype(int) - on_grey(Projector(site), place)[..., 0]
    assert (darker[wall] > 30).mean() < 0.002


def test_no_photograph_comes_or_goes_at_once(site):
    photographs, random = Photographs(site, read_floats), np.random.default_rng(0)
    photographs.stations = random.uniform(0, 6, (40, 3)).astype(np.float32)
    strengths = np.zeros((2000, 40))
    for step, eye in enumerate(np.linspace((0, 0, 0), (14, 12, 6), len(strengths))):
        for index, strength in photographs.nearest(eye):
            strengths[step, index] = strength
    assert np.abs(np.diff(strengths, axis=0)).max() < 0.15
    assert (strengths.max(axis=0) > 0.5).sum() > 4 and not strengths[-1].any()


def test_a_site_that_was_matched_to_another_place_keeps_that_tone(tmp_path):
    gain = 0.6, 0.75, 0.9
    picture = on_grey(Projector(photographed.make_site(tmp_path, gain)), PLACES[0])
    assert np.abs(picture.astype(int) - apply_gain(truth(PLACES[0])[0], np.array(gain))).mean() < 1


def test_a_moved_object_is_neither_painted_back_nor_painted_over(own_site, renderer):
    (table,) = own_site.objects()
    store_changes(own_site, [table.placed([Placement((2.5, 1.2, -1.6))])])
    projected, surface = rendered(own_site, renderer, PLACES[1])
    blue = [picture[76:, :, 2] > picture[76:, :, 0].astype(int) + 40 for picture in (projected, surface)]
    assert blue[1].sum() > 100 and (blue[0] != blue[1]).sum() < 5
    assert not blue[0][truth(PLACES[1])[2][76:] == TABLE].any()
    assert psnr(projected[95:, :40], truth(PLACES[1])[0][95:, :40]) > 40


def test_the_surface_of_an_edited_photograph_takes_no_other(own_site):
    path = own_site.file("spheres/000/panorama.png")
    write_image(path, read_colour(path) * np.uint8([0, 1, 0]))
    behind = on_grey(Projector(own_site), PLACES[1])[55:75, :10]
    assert behind[..., 0].max() <= GREY and on_grey(Projector(own_site), PLACES[0])[..., 0].max() == 0


def test_a_painted_sky_stays(own_site):
    write_image(own_site.file("spheres/000/backdrop.png"), np.full((8, 16, 3), GREY, np.uint8))
    picture, (colour, _, shown) = on_grey(Projector(own_site), PLACES[0]), truth(PLACES[0])
    assert (picture[shown < 0] == GREY).all() and psnr(picture[80:], colour[80:]) > 45


def test_no_photograph_is_projected_toward_a_join(own_site):
    spec = replace(own_site.spec, stops=(*own_site.spec.stops, Stop(prompt="a moor")), spacing=8.0)
    poses: list[Pose | None] = [*own_site.poses, None]
    world = replace(own_site, spec=spec, poses=poses, headings=[*own_site.headings, 0.0], fixed_graph=None)
    projector = Projector(world)
    picture, (colour, _, _) = on_grey(projector, PLACES[2]), truth(PLACES[2])
    assert (picture[:75, 110:146] == GREY).all() and psnr(picture[50:, :30], colour[50:, :30]) > 40
    assert not projector.reaches(Camera(tuple(world.eye_of("joins/002")), 4, 4))


def test_points_that_were_deleted_moved_or_painted_are_spared(site):
    stored = site.stored_points("spheres/001")
    edited = stored.select(sources := np.arange(10, len(stored)))
    edited.positions[5] += 0.5
    edited.colours[7] //= 2
    was, now = spared.of_edits(stored, edited, sources)
    assert np.array_equal(was.positions, stored.positions[[*range(10), 15, 17]])
    assert np.array_equal(now.positions, edited.positions[[5, 7]])
