"""The sun lamp, and the shadows of the user's objects, seen from above."""

import json

import bpy
import numpy as np
import pytest
from addon.blender_pictures import render
from addon.lit_world import SPACING, SUNS, add_camera, add_cube, open_world, write_world
from mathutils import Vector

ops = bpy.ops.sphericaldreamer
# A cube of 1 m under a sun 45° high, at 16 pixels a metre.
TOP, NORTH, SOUTH = np.s_[26:38, 58:70], np.s_[10:22, 58:70], np.s_[42:54, 58:70]
AWAY = np.s_[:, np.r_[:50, 78:128]]


def from_above(x):
    lens = add_camera(x, 0, 10).data
    lens.type, lens.ortho_scale = "ORTHO", 8


def toward_sun(addon):
    bpy.context.view_layer.update()
    return tuple(addon.objects("sun")[0].matrix_world.to_3x3() @ Vector((0, 0, 1)))


def linear(levels):
    return ((levels / 255 + 0.055) / 1.055) ** 2.4


def assert_shadow_lies_south(plain, shaded):
    sunlight = 3 * SUNS[0][2] / np.pi
    assert (linear(shaded) / linear(plain))[SOUTH].mean() == pytest.approx(0.3 / (0.3 + sunlight), abs=0.02)
    assert np.abs(shaded - plain)[NORTH].max() < 1.5 and np.abs(shaded - plain)[AWAY].max() < 1.5
    assert linear(shaded)[TOP].mean() == pytest.approx(0.8 * (0.3 + sunlight), abs=0.03)


def test_a_cube_casts_its_stops_shadow_and_changes_no_other_colour(addon, tmp_path):
    open_world(addon, tmp_path / "world")
    from_above(0)
    plain = render(tmp_path / "view.png")
    cube, bpy.context.scene.render.use_persistent_data = add_cube(0, 0, 0.5), True
    assert_shadow_lies_south(plain, render(tmp_path / "view.png"))
    ops.shadows()
    assert np.abs(render(tmp_path / "view.png") - plain)[SOUTH].max() == 0
    ops.shadows()
    assert_shadow_lies_south(plain, render(tmp_path / "view.png"))

    cube.location.x = SPACING
    assert toward_sun(addon) == pytest.approx(SUNS[1], abs=1e-3)
    cube.location.x = 2 * SPACING
    assert (
        toward_sun(addon) == pytest.approx((0, 0, 1), abs=1e-3) and addon.objects("sun")[0].data.energy == 0
    )

    addon.root.rotation_euler.z = np.pi
    cube.location.x = -SPACING
    assert toward_sun(addon) == pytest.approx(SUNS[0], abs=1e-3)
    bpy.context.scene.camera.location.x, cube.hide_render = -SPACING, True
    plain, cube.hide_render = render(tmp_path / "view.png"), False
    assert_shadow_lies_south(plain, render(tmp_path / "view.png"))


def test_an_unlit_mesh_takes_shadows_and_keeps_its_cut_out(addon, tmp_path):
    open_world(addon, tmp_path / "world", stops=1)
    bpy.data.batch_remove(addon.objects())
    bpy.ops.mesh.primitive_plane_add(size=10)
    bpy.ops.export_scene.gltf(
        filepath=str(path := tmp_path / "plane.gltf"), export_format="GLTF_SEPARATE", use_selection=True
    )
    bpy.ops.object.delete()
    image = bpy.data.images.new("Picture", 8, 1, alpha=True)
    image.pixels = [0.7, 0.5, 0.4, 1] * 6 + [0.7, 0.5, 0.4, 0] * 2
    image.save(filepath=str(tmp_path / "picture.png"))
    unlit = {"KHR_materials_unlit": {}}
    material = {
        "pbrMetallicRoughness": {"baseColorTexture": {"index": 0}},
        "alphaMode": "MASK",
        "extensions": unlit,
    }
    file = json.loads(path.read_text()) | {"materials": [material], "extensionsUsed": list(unlit)}
    file["meshes"][0]["primitives"][0]["material"] = 0
    path.write_text(json.dumps(file | {"textures": [{"source": 0}], "images": [{"uri": "picture.png"}]}))
    bpy.ops.import_scene.gltf(filepath=str(path))
    plane = bpy.context.object
    from_above(0)
    plain = render(tmp_path / "view.png")
    assert np.abs(plain[:, -2] - 150).max() < 1.5 and np.abs(plain[:, 9] - (178.5, 127.5, 102)).max() < 1.5
    addon.shadows.take_shadows([plane])
    add_cube(0, 0, 0.5)
    assert_shadow_lies_south(plain, render(tmp_path / "view.png"))


def test_the_world_keeps_its_colours_whatever_is_done_to_it_or_to_its_lamps(addon, tmp_path):
    open_world(addon, tmp_path / "world")
    from_above(0)
    plain, scene = render(tmp_path / "view.png", samples=8), bpy.context.scene
    add_cube(0, 30, 0.5)

    def is_unchanged():
        bpy.context.view_layer.update()
        return np.abs(render(tmp_path / "view.png", samples=8) - plain).max() < 1.5

    part = addon.part("spheres/000")
    scene.collection.objects.link(twin := part.copy())
    part.hide_render = True
    assert is_unchanged()
    bpy.data.objects.remove(addon.objects("sun")[0])
    assert is_unchanged()
    ops.reload()
    assert not addon.objects("sun")
    ops.match_sun()
    assert toward_sun(addon) == pytest.approx(SUNS[0], abs=1e-3) and is_unchanged()
    write_world(addon, tmp_path / "second")
    first = addon.collection
    ops.open_world(directory=str(tmp_path / "second"))
    assert is_unchanged()
    ops.use_sky()
    assert is_unchanged() and addon.sun.lamp_of(first).hide_render and not addon.objects("sun")[0].hide_render
    scene.world = None
    assert is_unchanged()
    ops.use_sky()

    twin.data = twin.data.copy()
    twin.data.materials[0] = bpy.data.materials.new("The user's")
    bpy.context.view_layer.update()
    assert 100 < render(tmp_path / "view.png").mean() < 240

    deleted = [part.name for part in addon.objects()]
    bpy.data.collections.remove(addon.collection)
    bpy.context.view_layer.update()
    assert not any(bpy.data.objects[name].users_collection for name in deleted)


def test_a_lamp_that_the_user_has_turned_stays_and_undo_brings_it_back(addon, tmp_path):
    open_world(addon, tmp_path / "world")
    addon.objects("sun")[0].rotation_euler = (0, 0, 0)
    add_cube(SPACING, 0, 0.5)
    ops.reload()
    assert toward_sun(addon) == pytest.approx((0, 0, 1))
    bpy.ops.ed.undo_push(message="Before")
    ops.match_sun()
    bpy.ops.ed.undo_push(message="After")
    assert toward_sun(addon) == pytest.approx(SUNS[1], abs=1e-3)
    bpy.ops.ed.undo()
    assert toward_sun(addon) == pytest.approx((0, 0, 1))


def test_undoing_a_copy_of_a_part_leaves_no_link_to_it(addon, tmp_path):
    open_world(addon, tmp_path / "world", stops=1)
    bpy.ops.ed.undo_push(message="Before")
    addon.collection.objects.link(addon.objects()[0].copy())
    bpy.ops.ed.undo_push(message="After")
    bpy.context.view_layer.update()  # In a window too, handlers run after the step is stored.
    for step, count in ((bpy.ops.ed.undo, 1), (bpy.ops.ed.redo, 2)):
        step()
        takers = addon.objects("shadow")[0].light_linking.receiver_collection
        assert len(takers.objects) == count and set(takers.objects) == set(addon.objects())


def test_a_saved_file_has_shadows_without_the_addon(addon, tmp_path):
    addon.blend_file.save_blend(str(write_world(addon, tmp_path / "world").folder), str(tmp_path / "a.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"), use_scripts=False)
    bpy.context.scene.render.dither_intensity = 0
    from_above(0)
    plain = render(tmp_path / "view.png")
    add_cube(0, 0, 0.5)
    assert_shadow_lies_south(plain, render(tmp_path / "view.png"))


@pytest.mark.parametrize("stops", [1, 2])
def test_an_hdr_sky_shows_its_range_and_leaves_its_sun_to_the_lamp(addon, tmp_path, stops):
    world = write_world(addon, tmp_path / "world", stops)
    light = np.full((128, 256, 4), (0.6, 0.6, 0.6, 1), np.float32)
    light[81:87, 125:131, :3] = 100_000
    image = bpy.data.images.new("Radiance", 256, 128, float_buffer=True)
    image.pixels, settings = light.ravel(), bpy.context.scene.render.image_settings
    settings.file_format, settings.color_depth = "OPEN_EXR", "32"
    image.save_render(str(world.file("spheres/000/radiance.exr")))
    settings.file_format, settings.color_depth = "PNG", "8"
    ops.open_world(directory=str(world.folder))
    ops.photo_colours()
    from_above(0)
    add_cube(0, 0, 0.5)
    addon.objects("sun")[0].data.energy = 0
    assert linear(render(tmp_path / "view.png"))[TOP].mean() == pytest.approx(0.8 * 0.6, abs=0.02)
    scene = bpy.context.scene
    scene.camera.data.type, scene.camera.rotation_euler = "PERSP", (np.radians(118), 0, -np.pi / 2)
    scene.view_settings.exposure = -17
    assert linear(render(tmp_path / "view.png"))[32, 64] == pytest.approx([100_000 / 2**17] * 3, rel=0.1)
    scene.camera.rotation_euler.z, scene.view_settings.exposure = np.pi / 2, 0
    assert np.abs(render(tmp_path / "view.png") - 150).max() < 2
