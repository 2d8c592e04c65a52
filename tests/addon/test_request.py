import math
import os
import shutil

import bpy
import numpy as np
import pytest

ops = bpy.ops.sphericaldreamer


def requested(addon):
    return addon.request.requested_world(bpy.context)[0]


def drawn(*lines):
    """A line that ends on its first point is a cyclic spline."""
    data = bpy.data.curves.new("Path", "CURVE")
    data.dimensions = "3D"
    for points in lines:
        spline = data.splines.new("POLY")
        spline.use_cyclic_u = points[0] == points[-1]
        spline.points.add(len(points) - 1 - spline.use_cyclic_u)
        for point, place in zip(spline.points, points, strict=False):
            point.co = (*place, 1)
    bpy.context.scene.collection.objects.link(curve := bpy.data.objects.new("Path", data))
    return curve


def follow(addon, *lines):
    curve = addon.settings.curve = drawn(*lines)
    addon.settings.source, addon.settings.prompt = "PROMPT", "a meadow"
    return curve


def test_panoramas_are_used_in_turn_and_a_stop_overrides_them(addon, tmp_path):
    addon.ask_for(tmp_path, spheres=4)
    addon.settings.use_heading, addon.settings.heading = True, math.radians(30)
    for _ in range(2):
        ops.edit_list(rows="stops", edit="ADD")
    addon.settings.stops[0].panorama = addon.bundled("forest")
    ops.edit_list(rows="stops", edit="UP")
    stops = requested(addon).stops
    first, second, _ = addon.meadows
    assert [stop.panorama for stop in stops] == [first, addon.bundled("forest"), first, second]
    assert [stop.heading for stop in stops] == [30, 30, 210, 210]


def test_spacing_is_automatic_until_it_is_set_and_other_settings_reach_the_spec(addon, tmp_path):
    addon.ask_for(tmp_path)
    settings, plain = addon.settings, requested(addon)
    assert (plain.spacing, plain.sky, plain.stops[0].horizon) == (None, "each", None)
    settings.spacing, settings.quality, settings.one_sky, settings.sky_sphere = 8, "full", True, 1
    settings.keep_rig = settings.remove_people = settings.use_horizon = True
    spec = requested(addon)
    assert (spec.spacing, spec.quality, spec.sky) == (8, "full", 1)
    assert spec.remove_people and {(stop.keep_rig, stop.horizon) for stop in spec.stops} == {(True, 0.5)}
    settings.auto_spacing = True
    assert requested(addon).spacing is None
    settings.auto_spacing = False
    assert requested(addon).spacing == 8


def test_an_example_gives_each_stop_its_prompt(addon):
    assert not ops.generate.poll()
    ops.example_prompt(example="Meadow to cave")
    addon.settings.spheres = 4
    prompts = [stop.prompt for stop in requested(addon).stops]
    assert (
        "meadow" in prompts[0] and "firs" in prompts[1] and "cave" in prompts[2] and prompts[3] == prompts[2]
    )
    assert [preset.name for preset in addon.request.possible_presets(addon.settings)] == ["light", "best"]


def test_the_example_is_three_places_and_generate_resumes_it(addon, tmp_path, scripted_worker, in_background):
    scripted_worker("read _")
    addon.settings.folder = str(tmp_path)
    ops.try_example()
    spec = requested(addon)
    assert len({stop.panorama for stop in spec.stops}) == 3
    assert addon.jobs.status.job.folder == addon.request.folder_for(bpy.context.scene, spec, [])


def test_a_picture_is_the_first_stop(addon):
    settings = addon.settings
    settings.source, settings.picture, settings.picture_fov = (
        "PICTURE",
        addon.bundled("city"),
        math.radians(60),
    )
    assert {stop.image for stop in requested(addon).stops} == {settings.picture}
    settings.prompt = "--a street"
    first, second, _ = requested(addon).stops
    assert (first.image, first.image_fov, second.image, second.prompt) == (
        settings.picture,
        60,
        None,
        "--a street",
    )


def test_a_curve_is_followed_where_it_lies_in_the_scene(addon):
    curve = follow(addon, [(0, 0, 0), (8, 0, 1), (8, 8, 1)])
    curve.location, curve.scale, curve.data.bevel_depth = (100, 50, 3), (2, 2, 1), 0.5
    before = len(bpy.data.objects), len(bpy.data.curves), len(bpy.data.node_groups)
    spec, origin = addon.request.requested_world(bpy.context)
    stations = addon.request.plan_graph(spec).stations + origin - (100, 50, 3 + 1.7)
    assert np.allclose(stations, [(0, 0, 0), (8, 0, 0.5), (16, 0, 1), (16, 8, 1), (16, 16, 1)], atol=1e-3)
    assert (len(bpy.data.objects), len(bpy.data.curves), len(bpy.data.node_groups)) == before


@pytest.mark.parametrize("convert", [False, True], ids=["bezier", "curves"])
def test_a_circle_is_filled_once_and_makes_a_loop(addon, convert):
    bpy.ops.curve.primitive_bezier_circle_add(radius=20)
    if convert:
        bpy.ops.object.convert(target="CURVES")
    addon.settings.curve, addon.settings.source, addon.settings.prompt = (
        bpy.context.object,
        "PROMPT",
        "a meadow",
    )
    spec, origin = addon.request.requested_world(bpy.context)
    graph = addon.request.plan_graph(spec)
    assert len(graph.stations) == len(graph.links) == round(2 * math.pi * 20 / 8)
    assert np.allclose(np.hypot(*(graph.stations + origin)[:, :2].T), 20, atol=0.1)


SQUARE = [(0, 0, 0), (8, 0, 0), (8, 8, 0), (0, 8, 0), (0, 0, 0)]


def test_a_spline_that_ends_on_another_is_a_branch_and_one_that_crosses_is_refused(addon):
    follow(addon, SQUARE, [(8.4, 8, 0), (24, 8, 0)]).location = (100, 50, 3)
    spec, origin = addon.request.requested_world(bpy.context)
    graph = addon.request.plan_graph(spec)
    assert origin == (100, 50, 3) and [len(graph.links_at(k)) for k in range(6)] == [2, 2, 3, 2, 2, 1]
    assert np.allclose(graph.stations - (0, 0, 1.7), [*SQUARE[:4], (16, 8, 0), (24, 8, 0)], atol=0.3)
    follow(addon, SQUARE, [(0, 0, 0), (14, 10, 0)])
    with pytest.raises(RuntimeError, match="would cross"):
        ops.generate()


def test_a_closed_outline_marks_an_area_round_the_curve_or_round_the_first_stop(addon):
    follow(addon, [(2, 4, 0), (12, 4, 0)])
    addon.settings.area, addon.settings.radius = drawn(SQUARE), 12
    for middle in ((2, 4, 0), (4, 4, 0)):
        spec, origin = addon.request.requested_world(bpy.context)
        assert origin == middle and np.allclose(np.add(spec.area, origin), SQUARE[:4]) and spec.radius == 12
        addon.settings.curve = None
    addon.settings.area = drawn(SQUARE[:4])
    with pytest.raises(RuntimeError, match="not one closed outline"):
        ops.generate()


@pytest.mark.parametrize(
    ("points", "message"),
    [
        ([(0, 0, 0), (16, 0, 0), (0, 2, 0)], "too tight"),
        ([(0, 0, 0), (16, 0, 16)], "too steep"),
        ([(0, 0, 0), (2, 0, 0)], "2.0 m long"),
    ],
)
def test_a_curve_that_cannot_hold_a_world_gets_a_message(addon, points, message):
    follow(addon, points)
    with pytest.raises(RuntimeError, match=message):
        ops.generate()


def test_another_request_or_an_edited_file_gets_another_folder(addon, tmp_path):
    def folder():
        return addon.request.folder_for(bpy.context.scene, requested(addon), [])

    addon.settings.folder = str(tmp_path)
    addon.settings.panoramas.add().path = str(shutil.copy(addon.bundled("forest"), tmp_path / "Forêt: 1.exr"))
    first = folder()
    assert first == folder() and first.parent == tmp_path and first.name.startswith("forêt-1-")
    os.utime(tmp_path / "Forêt: 1.exr", (1, 1))
    second = folder()
    addon.settings.seed = 1
    assert len({first, second, folder()}) == 3
    (tmp_path / "Forêt: 1.exr").unlink()
    with pytest.raises(RuntimeError, match="does not exist"):
        ops.generate()


def test_every_panorama_that_is_added_gets_a_stop(addon, tmp_path):
    names = [f"{number}.png" for number in range(addon.settings.spheres + 2)]
    for name in names:
        shutil.copyfile(addon.meadows[0], tmp_path / name)
    ops.add_panoramas(directory=str(tmp_path), files=[{"name": name} for name in names])
    assert [stop.panorama for stop in requested(addon).stops] == [str(tmp_path / name) for name in names]
