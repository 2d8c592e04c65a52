"""What a stop keeps is foreseen as a build then makes it, and the path takes the ways that are asked for."""

import numpy as np
import pytest
from places import box, photograph
from sketches import done, files, refused
from sphericaldreamer.core.fusion.cut import cut_from, is_cut
from sphericaldreamer.core.geometry import wrapped
from sphericaldreamer.core.geometry.projection import longitudes, panorama_rays, pixel_indices
from sphericaldreamer.core.pipeline.headings import exits_of
from sphericaldreamer.core.storage.changes.versions import last_change
from sphericaldreamer.core.storage.images import read_colour
from sphericaldreamer.core.storage.manifest import open_world
from sphericaldreamer.core.types import Layer, Sheet


def test_a_thing_is_cut_if_it_is_gone_or_something_else_is_seen_in_its_place():
    towers = [box((9, 10), (-2, 2), 6), box((-2, 2), (9, 10), 6), box((-2, 2), (-10, -9), 6, (230, 20, 20))]
    colour, depth, sky, _ = photograph(towers)
    rays, objects = panorama_rays(sky.shape[1]), np.zeros(sky.shape, int)
    positions = (rays * np.where(sky, 1, depth)[..., None]).astype(np.float32)
    painted = np.where(rays[..., 1:2] < -0.8, np.uint8(120), colour)
    land = Sheet("land", Layer.BACKGROUND, positions, painted, ~sky & (rays[..., 0] < 0.7))
    cut = cut_from(colour, sky, objects, [land])
    assert [is_cut(cut, sky, bearing) for bearing in (0, 90, -90)] == [True, False, True]
    assert not cut[sky].any()
    objects[~sky & (rays[..., 0] > 0.7)] = 1
    aside = Sheet("object-001", Layer.FOREGROUND, positions + np.float32(3), colour, objects > 0)
    assert not cut_from(colour, sky, objects, [land, aside])[objects > 0].any()
    assert cut_from(colour, sky, objects, [land])[objects > 0].all()


@pytest.mark.parametrize("name", ["small_world", "bounded_world"])
def test_the_preview_marks_what_the_build_left_out_and_stores_nothing(name, request, tmp_path):
    world = request.getfixturevalue(name)
    photograph, before = read_colour(world.file("spheres/000/panorama.png")), files(world.folder, "spheres")

    def marks(*options):
        done("keep", world.folder, "--sphere", 0, *options, "--preview", tmp_path / "cut.png")
        return wrapped.resize((read_colour(tmp_path / "cut.png") != photograph).any(axis=2), 256)

    built = np.zeros((128, 256), bool)
    built.flat[pixel_indices(world.points("spheres/000").positions - world.stations[0], 256)] = True
    land = ~wrapped.resize(read_colour(world.file("spheres/000/sky.png"))[..., 0] > 127, 256)
    land[-8:] = False  # Straight down, pixels are smaller than points.
    marked, behind = marks(), np.abs(longitudes(256)) > np.pi / 4  # No way is drawn there.
    assert marked[land & ~built].mean() > 0.9 and marked[built & behind].mean() < 0.05
    if name == "bounded_world":
        turned = marks("--leave-by", 90)
        assert (np.roll(turned, 64, axis=1) & marked).sum() > 0.9 * marked.sum()
    assert files(world.folder, "spheres") == before


def test_two_ways_bend_the_path_at_a_stop_and_no_other_moves(folder, photos, capsys):
    done("extend", folder, "--panorama", photos[2])
    before = open_world(folder)
    refused(capsys, "cannot bend", "keep", folder, "--sphere", 0, "--arrive-by", 0, "--leave-by", 120)
    refused(capsys, "Nothing says", "keep", folder, "--sphere", 1)
    refused(capsys, "direction to keep", "keep", folder, "--sphere", 1, "--thing", "nan")
    refused(capsys, "turn", "keep", folder, "--sphere", 1, "--arrive-by", 0, "--leave-by", 60)
    done("keep", folder, "--sphere", 1, "--arrive-by", -85, "--leave-by", 25, "--thing", 115)
    world = open_world(folder)
    back, on = exits_of(world.graph, 1, 0)
    assert (on - back) % 360 == pytest.approx(110, abs=0.1) and last_change(world) == "turn sphere 1"
    for end in (0, 2):
        now, was = (exits_of(each.graph, end, each.yaw(end)) for each in (world, before))
        assert now == pytest.approx(was, abs=0.05)
    assert np.allclose(world.stations[::2], before.stations[::2])
    assert (world.spec.stops[1].keep, world.spec.stops[1].leave_by) == ((115,), 25)
    done("keep", folder, "--sphere", 1, "--reset")
    assert not open_world(folder).spec.stops[1].keep
