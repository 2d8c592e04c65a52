"""A saved `.blend` holds nothing that merely lay in Blender's memory, such as another project's path."""

import ctypes
import platform

import bpy
import pytest

ops = bpy.ops.sphericaldreamer
M_PERTURB, MARK = -6, 0x5A

pytestmark = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs glibc's mallopt")


@pytest.fixture
def holds_stray_memory(tmp_path):
    """While this lasts, glibc fills new memory with a mark. It is a function that saves and looks for it."""

    def holds():
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "saved.blend"), copy=True, compress=False)
        return bytes([MARK] * 24) in (tmp_path / "saved.blend").read_bytes()

    ctypes.CDLL(None).mallopt(M_PERTURB, MARK ^ 0xFF)
    yield holds
    ctypes.CDLL(None).mallopt(M_PERTURB, 0)


def test_skies_meshes_repainted_ground_and_floors_bring_none(addon, project, holds_stray_memory):
    folder = addon.world.folder
    bpy.ops.wm.read_homefile(use_empty=True)
    ops.open_world(directory=str(folder))
    assert "Sky Map" in bpy.data.images and not holds_stray_memory()
    addon.floor.spread_net(addon.collection, addon.floor.floor_of(addon.collection, addon.world))
    assert not holds_stray_memory()
    ops.show_mesh()
    assert not holds_stray_memory()
    packed = {image: image.packed_file.size for image in bpy.data.images if image.packed_file}
    addon.part("spheres/000", "mesh").children[0].location.x += 2
    bpy.context.view_layer.update()
    addon.tracking.store(addon.collection, addon.world)
    addon.tracking.follow(addon.collection, addon.world)
    assert any(image.packed_file.size != size for image, size in packed.items())
    assert not holds_stray_memory()
