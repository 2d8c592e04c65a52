"""The `.blend` of every released format opens, with its world."""

import shutil
from pathlib import Path

import bpy
import numpy as np
import pytest

FORMATS = Path(__file__).parents[1] / "formats"


@pytest.mark.parametrize("stored", sorted(FORMATS.iterdir()), ids=lambda path: path.name)
def test_a_stored_world_opens_whole(addon, stored):
    bpy.ops.sphericaldreamer.open_world(directory=str(stored))
    for part in addon.world.finished_parts():
        assert np.array_equal(addon.values(addon.part(part)), addon.world.points(part).positions)
    ((image, yaw, _),) = addon.sky.seen_from(bpy.context.scene.world, np.zeros(3))
    assert (image.packed_file.data, yaw) == ((stored / "sky.png").read_bytes(), 0)


@pytest.mark.parametrize(
    "stored", sorted(path.parent for path in FORMATS.glob("*/world.blend")), ids=lambda path: path.name
)
def test_a_stored_blend_file_opens_whole_and_keeps_its_edits_when_rebuilt(addon, stored, tmp_path):
    folder = shutil.copytree(stored, tmp_path / "world")
    bpy.ops.wm.open_mainfile(filepath=str(folder / "world.blend"))
    assert addon.world.folder == folder
    assert addon.world_objects.is_current(addon.collection, addon.world)
    assert len(addon.values(addon.part("joins/000"))) == len(addon.world.points("joins/000"))
    bpy.ops.sphericaldreamer.reload()
    assert addon.sky.seen_from(bpy.context.scene.world, np.zeros(3))[0][0].size[0] == 128

    addon.part("spheres/001").data.points[0].co.z = 99
    bpy.ops.sphericaldreamer.resume()
    assert addon.world.method > 1 and addon.world_objects.is_current(addon.collection, addon.world)
    assert [kept.name for kept in addon.objects("edited")] == ["Sphere 1 (edited)"]
    # This world has no record of its steps, so its sky counts as the user's.
    ((image, _, _),) = addon.sky.seen_from(bpy.context.scene.world, addon.world.route.midpoint(0))
    assert image.packed_file.data == (stored / "sky.png").read_bytes()
