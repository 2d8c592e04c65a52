"""A captured site in Blender, whose surface is blurrier than its photographs."""

import math
import shutil
import subprocess
from pathlib import Path

import bpy
import numpy as np
import pytest
from addon.blender_pictures import pixels, render
from addon.conftest import WORKER_PYTHON

ops = bpy.ops.sphericaldreamer
STATION, BETWEEN = (0.9, 0, 1.6), (1.3, -0.3, 1.6)
TABLE = np.s_[42:50, 78:88]  # As seen from the station.
BEHIND = np.s_[36:56, :24]


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """The world, and beside it the true views from `STATION` and `BETWEEN`."""
    folder = tmp_path_factory.mktemp("site")
    places = [str(number) for place in (STATION, BETWEEN) for number in place[:2]]
    subprocess.run(
        [WORKER_PYTHON, Path(__file__).parents[1] / "photographed.py", folder, *places], check=True
    )
    return folder


@pytest.fixture
def site(addon, written, tmp_path):
    ops.open_world(directory=str(shutil.copytree(written / "world", tmp_path / "world")))
    ops.photo_colours()
    addon.cameras.fly_through(bpy.context.scene, addon.collection, addon.world)
    return tmp_path


def view_from(position, folder):
    """In the axes of the world's empty."""
    scene = bpy.context.scene
    scene.camera.animation_data_clear()
    scene.camera.location, scene.camera.rotation_euler = position, (math.pi / 2, 0, -math.pi / 2)
    scene.camera.data.type, scene.camera.data.panorama_type = "PANO", "EQUIRECTANGULAR"
    scene.cycles.filter_width, scene.render.dither_intensity = 0.01, 0
    bpy.context.view_layer.update()
    return render(folder / "view.png", samples=1)


def error(view, written, number, within=np.s_[:]):
    return np.abs(view - pixels(written / f"{number}.png"))[within].mean()


def is_blue(view):
    return view[..., 2] > view[..., 0] + 30


def test_the_camera_sees_the_photographs_without_the_addon_wherever_the_empty_is(addon, written, tmp_path):
    folder = shutil.copytree(written / "world", tmp_path / "world")
    addon.blend_file.save_blend(str(folder), str(tmp_path / "alone.blend"))
    shutil.rmtree(folder)
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "alone.blend"), use_scripts=False)
    assert not hasattr(bpy.context.scene, "sphericaldreamer")
    root = bpy.context.scene.camera.parent
    root.location, root.rotation_euler, root.scale = (30, -40, 5), (0.2, 0, 2.0), (3, 3, 3)
    view = view_from(STATION, tmp_path)
    assert error(view, written, 0) < 1 and error(view, written, 0, np.s_[:16]) < 1
    assert error(view_from(BETWEEN, tmp_path), written, 1) < 2.5


def test_the_switch_and_a_hidden_part_show_the_surface_alone(addon, site, written):
    ops.photographs()
    assert error(view_from(STATION, site), written, 0) > 3
    ops.photographs()
    assert error(view_from(STATION, site), written, 0) < 1
    addon.part("spheres/002").hide_render = True
    assert error(view_from(STATION, site), written, 0, BEHIND) > 3


def test_the_viewports_mask_is_not_painted_over(addon, site):
    addon.collection.sphericaldreamer.look = "MASK"
    for member in addon.objects():
        member.modifiers["Viewport Points"].show_render = True
    assert np.median(view_from(STATION, site)[BEHIND]) < 30


def test_points_that_were_deleted_or_painted_stay_so(addon, site, written):
    member = addon.part("spheres/000")
    positions, colours = addon.values(member), addon.values(member, "colour", "color", 4)
    colours[positions[:, 0] < -3, :3] = 0, 1, 0
    addon.point_objects.set_attribute(member.data, "colour", "FLOAT_COLOR", "color", colours)
    positions[addon.values(member, "layer", "value", 1, np.int32)[:, 0] == 1, 2] -= 5
    addon.point_objects.set_attribute(member.data, "position", "FLOAT_VECTOR", "vector", positions)
    member.data.update_tag()
    view = view_from(STATION, site)
    assert (view[28:34, :6, 0] < 5).all() and is_blue(pixels(written / "0.png"))[TABLE].mean() > 0.5
    assert not is_blue(view)[TABLE].any() and error(view, written, 0, np.s_[44:56, 30:50]) < 1


def test_the_mesh_shows_them_but_not_an_object_that_was_deleted(addon, site, written):
    ops.show_mesh()
    assert error(view_from(STATION, site), written, 0) < 1.5
    bpy.data.batch_remove(addon.objects("object"))
    view = view_from(STATION, site)
    assert not is_blue(view)[TABLE].any() and error(view, written, 0, BEHIND) < 1
    addon.part("spheres/000", "mesh").modifiers.new("Work", "SMOOTH")
    assert error(view_from(STATION, site), written, 0, BEHIND) > 3


def test_other_photographs_replace_the_old_ones_in_the_file(addon, site):
    names = sorted(bpy.data.images.keys())
    shutil.copyfile(*(addon.world.file("spheres/000", name) for name in ("sky.png", "panorama.png")))
    ops.reload()
    assert sorted(name.partition(".0")[0] for name in bpy.data.images.keys()) == names  # noqa: SIM118
    assert view_from((0, 0, 1.6), site)[BEHIND].max() < 5
