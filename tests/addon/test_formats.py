"""The `.blend` of every released format opens, with its world."""

import shutil
from pathlib import Path

import bpy
import numpy as np
import pytest


@pytest.mark.parametrize(
    "stored", sorted((Path(__file__).parents[1] / "formats").iterdir()), ids=lambda path: path.name
)
def test_a_stored_blend_file_opens_whole(addon, stored, tmp_path):
    folder = shutil.copytree(stored, tmp_path / "world")
    bpy.ops.wm.open_mainfile(filepath=str(folder / "world.blend"))
    assert addon.world.folder == folder
    assert addon.world_objects.is_current(addon.collection, addon.world)
    assert len(addon.values(addon.part("joins/000"))) == len(addon.world.points("joins/000"))
    bpy.ops.sphericaldreamer.reload()
    assert addon.sky.seen_from(bpy.context.scene.world, np.zeros(3))[0][0].size[0] == 128

    addon.part("spheres/001").data.points[0].co.z = 99
    addon.worker.WorldJob("Redo", bpy.context.scene, folder).close()
    assert [member.name for member in addon.objects() if addon.edits.is_edited(member)] == ["Sphere 1"]
