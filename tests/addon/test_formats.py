"""The `.blend` of every released format opens, with its world."""

import shutil
from pathlib import Path

import bpy
import numpy as np
import pytest

FORMATS = Path(__file__).parents[1] / "formats"


def assert_shows_every_point(addon):
    """As stored, and as drawn with the objects where the user has put them."""
    for name in addon.world.finished_parts():
        assert np.array_equal(addon.values(addon.part(name)), addon.world.stored_points(name).positions)
        drawn = addon.point_objects.cloud_of(
            addon.part(name).evaluated_get(bpy.context.evaluated_depsgraph_get())
        )
        both = (np.sort(cloud.positions, axis=0) for cloud in (drawn, addon.world.points(name)))
        assert np.allclose(*both, atol=1e-3)


@pytest.mark.parametrize("stored", sorted(FORMATS.iterdir()), ids=lambda path: path.name)
def test_a_stored_world_opens_whole(addon, stored):
    bpy.ops.sphericaldreamer.open_world(directory=str(stored))
    assert_shows_every_point(addon)
    (image, yaw, _), *others = addon.sky.seen_from(bpy.context.scene.world, addon.world.stations[0])
    assert all(other[:2] == (image, yaw) for other in others)
    own = stored / "spheres/000/backdrop.png"
    sky = (own, addon.world.headings[0]) if own.is_file() else (stored / "sky.png", 0)
    columns = image.size[0] / 360  # A sky is turned by whole ones.
    assert image.packed_file.data == sky[0].read_bytes() and yaw * columns == pytest.approx(
        round(sky[1] * columns)
    )


@pytest.mark.parametrize(
    "stored", sorted(path.parent for path in FORMATS.glob("*/world.blend")), ids=lambda path: path.name
)
def test_a_stored_blend_file_opens_whole(addon, stored, tmp_path):
    folder = shutil.copytree(stored, tmp_path / "world")
    bpy.ops.wm.open_mainfile(filepath=str(folder / "world.blend"))
    assert addon.world.folder == folder
    assert addon.world_objects.is_current(addon.collection, addon.world)
    assert_shows_every_point(addon)


def test_a_blend_file_of_format_1_keeps_its_edits_when_rebuilt(addon, tmp_path):
    folder = shutil.copytree(stored := FORMATS / "1", tmp_path / "world")
    bpy.ops.wm.open_mainfile(filepath=str(folder / "world.blend"))
    bpy.ops.sphericaldreamer.reload()
    assert addon.sky.seen_from(bpy.context.scene.world, np.zeros(3))[0][0].size[0] == 128

    addon.part("spheres/001").data.points[0].co.z = 99
    bpy.ops.sphericaldreamer.resume()
    assert not addon.world.is_outdated and addon.world_objects.is_current(addon.collection, addon.world)
    assert [kept.name for kept in addon.objects("edited")] == ["Sphere 1 (edited)"]
    # This world has no record of its steps, so its sky counts as the user's.
    ((image, _, _),) = addon.sky.seen_from(bpy.context.scene.world, addon.world.eye_of("joins/000"))
    assert image.packed_file.data == (stored / "sky.png").read_bytes()


def test_the_meshes_of_format_1_each_get_their_own_part(addon, tmp_path):
    folder = shutil.copytree(FORMATS / "1", tmp_path / "world")
    bpy.ops.wm.open_mainfile(filepath=str(folder / "world.blend"))
    links, revisions = addon.world_links, addon.world.revisions()
    del addon.collection[links.SAVED_FORMAT]
    for part in revisions:
        land = addon.members.add_member(addon.collection, "mesh", part, bpy.data.meshes.new(part))
        land[links.PART], land[links.REVISION] = part, " ".join(revisions.values())
    bpy.ops.sphericaldreamer.reload()
    assert {land[links.PART]: land[links.REVISION] for land in addon.objects("mesh")} == revisions
    assert tuple(addon.part("joins/000", "mesh")[links.STOPS]) == (0, 1)
