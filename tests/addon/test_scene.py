import math
import shutil
import tempfile
from pathlib import Path

import bpy
import numpy as np
import pytest
import zstandard
from addon.blender_pictures import pixels, render
from mathutils import Vector

ops = bpy.ops.sphericaldreamer


def drawn(addon, name="position", field="vector", columns=3, dtype=np.float32):
    """What the viewport gets."""
    depsgraph = bpy.context.evaluated_depsgraph_get()
    members = [member.evaluated_get(depsgraph) for member in addon.objects() if member.visible_get()]
    return np.concatenate(
        [addon.values(m, name, field, columns, dtype) for m in members if len(m.data.points)]
    )


def look_round():
    ops.fly_through()
    lens = bpy.context.scene.camera.data
    lens.type, lens.panorama_type = "PANO", "EQUIRECTANGULAR"


def test_a_render_has_the_panoramas_colours_however_the_world_is_placed_and_shown(addon, project):
    look_round()
    developed = render(project / "agx.png")
    ops.photo_colours()
    plain = render(project / "plain.png")
    panorama = pixels(addon.world.file("spheres/000", "panorama.png"))
    turned = np.roll(panorama, -round(addon.world.headings[0] / 360 * 256), axis=1)
    expected = turned.reshape(64, 2, 128, 2, 3).mean(axis=(1, 3))
    behind = np.r_[0:32, 96:128]  # Ahead, the sphere is opened.
    error, agx_error = (np.median(np.abs(view - expected)[:, behind]) for view in (plain, developed))
    assert error < 4 < agx_error

    addon.root.location, addon.root.rotation_euler.z = (30, -10, 2), 1.0
    addon.settings.point_budget = 0.01
    addon.collection.sphericaldreamer.look = "DEPTH"
    assert np.abs(render(project / "moved.png") - plain).mean() < 0.5


def test_the_budget_is_shared_among_what_is_visible(addon, project):
    addon.settings.point_budget = 0.01
    assert len(drawn(addon)) == pytest.approx(10_000, rel=0.03)
    thinned = addon.part("joins/000").evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    assert addon.point_objects.point_material() in [
        material.original for material in thinned.materials if material
    ]
    ops.hide_part(part="joins/000", isolate=True)
    assert [member.name for member in addon.objects() if member.visible_get()] == ["Join 0"]
    assert len(drawn(addon)) == pytest.approx(10_000, rel=0.03)
    ops.hide_part(part="joins/000", isolate=True)
    ops.hide_part(part="joins/000")
    addon.settings.point_budget = 100
    assert len(drawn(addon)) == sum(len(addon.part(f"spheres/00{k}").data.points) for k in range(2))


def test_layers_can_be_shown_alone_coloured_and_selected(addon, project):
    addon.settings.point_budget = 100
    member = addon.part("spheres/000")
    layers = addon.values(member, "layer", "value", 1, np.int32)[:, 0]
    assert 0 < (layers == 1).mean() < 1
    ops.hide_part(part="spheres/000", isolate=True)
    addon.collection.sphericaldreamer.look = "MASK"
    assert np.array_equal(drawn(addon, "colour", "color", 4)[:, 0] > 0.5, layers == 1)
    addon.collection.sphericaldreamer.look = "DEPTH"
    distance = np.linalg.norm(drawn(addon) - addon.world.stations[0], axis=1)
    assert np.corrcoef(np.log(distance), drawn(addon, "colour", "color", 4)[:, 0])[0, 1] < -0.9
    ops.isolate_layer(layer=1)
    assert len(drawn(addon)) == (layers == 1).sum()
    ops.select_layer(layer=1)
    assert bpy.context.mode == "EDIT_POINTCLOUD"
    bpy.ops.pointcloud.delete()
    bpy.ops.object.mode_set(mode="OBJECT")
    assert len(member.data.points) == (layers != 1).sum()


def test_the_camera_flies_from_the_first_station_to_the_last(addon, project):
    ops.fly_through(speed=1)
    ops.fly_through(speed=2)
    scene = bpy.context.scene
    assert addon.objects("camera") == [scene.camera]
    length = addon.world.stations[-1, 0]
    for frame, x in ((1, 0), (25, 2), (1 + round(12 * length), length)):
        scene.frame_set(frame)
        assert np.allclose(scene.camera.matrix_world.translation, (x, 0, 1.7), atol=0.03)
        assert np.allclose(scene.camera.matrix_world.to_3x3() @ Vector((0, 0, -1)), (1, 0, 0), atol=1e-4)


@pytest.mark.parametrize(("panoramic", "height"), [(False, 36), (True, 32)])
def test_a_video_is_rendered_without_changing_the_scene(addon, project, panoramic, height):
    ops.fly_through(speed=6 * addon.world.stations[-1, 0])
    ops.render_video(filepath=str(project / "flight"), panoramic=panoramic, width=64, samples=1)
    clip = bpy.data.movieclips.load(str(project / "flight.mp4"))
    assert (*clip.size, clip.frame_duration) == (64, height, 5)
    scene = bpy.context.scene
    assert (scene.camera.data.type, scene.view_settings.view_transform, scene.render.resolution_x) == (
        "PERSP",
        "AgX",
        1920,
    )
    assert addon.world.folder.is_relative_to(project)


def test_an_object_stands_on_the_ground_lit_by_the_sky(addon, project):
    addon.root.location.z = 3
    bpy.ops.mesh.primitive_cube_add(size=1, location=(3, 0, 20))
    cube = bpy.context.object
    ops.drop_to_ground()
    assert cube.location.z == pytest.approx(3.5, abs=0.15)
    ops.fly_through()
    ops.photo_colours()
    lit = render(project / "lit.png")
    cube.hide_render = True
    on_cube = np.abs(lit - render(project / "without.png")).max(axis=2) > 20
    bpy.context.scene.world, cube.hide_render = None, False
    assert on_cube.sum() > 50 and lit[on_cube].mean() > render(project / "dark.png")[on_cube].mean() + 10
    cube.location.y = 2000
    with pytest.raises(RuntimeError, match="not over"):
        ops.drop_to_ground()


def test_the_floor_lies_under_a_ceiling_and_on_far_hills(addon):
    def patch(reach, step, height, layer, east=0):
        x, y = (axis.ravel() for axis in np.meshgrid(*[np.arange(-reach, reach, step)] * 2))
        positions = np.column_stack([x + east, y, height(x + east)]).astype(np.float32)
        colours, radii = np.zeros((len(x), 3), np.uint8), np.full(len(x), 0.75 * step, np.float32)
        return addon.floor.PointCloud(positions, colours, radii, np.full(len(x), layer, np.uint8))

    ground, ceiling = patch(4, 0.02, lambda x: 0.1 * x, 0), patch(4, 0.02, lambda x: 3 + 0 * x, 2)
    table, hill = patch(1, 0.02, lambda x: 1 + 0 * x, 1), patch(40, 2, lambda x: 0.2 * x, 2, east=300)
    tucked = patch(4, 0.3, lambda x: 0.1 * x - 1, 0)
    floor = bpy.data.objects.new("Floor", addon.floor.floor_mesh([tucked, ground, ceiling, table, hill]))
    bpy.context.scene.collection.objects.link(floor)
    bpy.context.view_layer.update()
    heights = [addon.floor.ground_at(floor, x, 0.3).z for x in (-3.1, 0.2, 281.1, 320.7)]
    assert heights == pytest.approx([-0.31, 0.02, 56.22, 64.14], abs=0.01)
    assert addon.floor.ground_at(floor, 100, 0) is None


def test_the_safe_region_is_outlined(addon, project):
    ops.safe_region()
    drawn = [point.co.xyz for spline in addon.objects("region")[0].data.splines for point in spline.points]
    border, drawn = np.vstack(addon.world.safe_region.border()), np.array(drawn)
    apart = np.linalg.norm(drawn[:, None, :2] - border[:, :2], axis=2)
    assert max(apart.min(axis=0).max(), apart.min(axis=1).max()) < 1e-4
    assert drawn[:, 2].max() == pytest.approx(addon.world.safe_region.tops(border).max())
    ops.safe_region()
    assert not addon.objects("region")


def test_the_mesh_lies_where_the_points_do(addon, project):
    addon.root.location, addon.root.rotation_euler.z = (10, 20, 0), math.pi / 2
    ops.show_mesh()
    assert all(member.hide_render for member in addon.objects())
    bpy.context.view_layer.update()
    for name in addon.world.finished_parts():
        mesh, points = addon.part(name, "mesh"), addon.part(name)
        assert mesh.name in addon.collection.objects and mesh.name not in bpy.context.scene.collection.objects
        assert np.allclose(mesh.matrix_world, addon.root.matrix_world, atol=1e-5)
        # Far points are large, and the surface passes through their balls, not their centres.
        centres, radii = addon.values(points), addon.values(points, "radius", "value", 1)
        vertices = np.array([vertex.co for vertex in list(mesh.data.vertices)[::10]])
        outside = [(np.linalg.norm(centres - vertex, axis=1) - radii[:, 0]).min() for vertex in vertices]
        assert np.median(outside) < 0.02  # The rest are the clear margins of what is cut out by alpha.
        corner = np.min(mesh.bound_box, axis=0)
        assert (corner < (centres + radii).min(axis=0) + 0.5).all()
        nodes = mesh.material_slots[0].material.node_tree.nodes
        assert {"GROUP", "TEX_IMAGE"} <= {node.type for node in nodes}
        assert all(node.image.packed_file for node in nodes if node.type == "TEX_IMAGE")


def test_a_blend_finds_its_folder_after_either_has_moved(addon, project, tmp_path):
    folder = addon.world.folder
    addon.collection.name = addon.root.name = "Renamed"
    (tmp_path / "elsewhere").mkdir()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "elsewhere" / "copy.blend"), copy=True)
    assert addon.world.folder == folder
    alone = shutil.move(tmp_path / "elsewhere" / "copy.blend", tmp_path / "alone.blend")
    bpy.ops.wm.open_mainfile(filepath=str(alone))
    assert addon.world.folder == folder
    moved = shutil.move(folder, tmp_path / "moved")
    assert not ops.resume.poll() and ops.isolate_layer.poll()
    ops.find_folder(directory=str(moved))
    assert addon.world.folder == moved and ops.resume.poll()


def test_two_worlds_share_a_scene_and_undo_takes_one_away(addon, project, tmp_path):
    first, sky = addon.world.folder, bpy.context.scene.world.name
    second = shutil.copytree(first, tmp_path / "from the server")
    bpy.ops.ed.undo_push(message="One world")
    ops.open_world(directory=str(second))
    bpy.ops.ed.undo_push(message="Two worlds")
    assert addon.world.folder == second and addon.root.location.y == 2000 and len(addon.objects()) == 3
    assert bpy.context.scene.world.name == sky
    ops.use_sky()
    assert bpy.context.scene.world.name != sky
    addon.settings.point_budget = 0.05
    assert len(drawn(addon)) == pytest.approx(25_000, rel=0.03)
    bpy.ops.ed.undo_push(message="Budget")
    bpy.ops.ed.undo()
    bpy.ops.ed.undo()
    assert addon.world.folder == first and len(bpy.data.pointclouds) == 3
    with pytest.raises(RuntimeError, match="not a world"):
        ops.open_world(directory=str(tmp_path))


def test_a_users_own_sky_is_kept(addon, generated):
    own = bpy.context.scene.world = addon.sky.sky_world("Mine", addon.request.bundled_panorama("city"))
    ops.open_world(directory=str(next(generated.glob("worlds/*"))))
    assert bpy.context.scene.world == own
    ops.use_sky()
    assert bpy.context.scene.world != own and own.use_fake_user


def test_a_saved_blend_travels_with_its_folder_and_works_with_the_addon(
    addon, project, start_afresh, tmp_path
):
    folder = addon.world.folder
    addon.blend_file.save_blend(str(folder), str(folder / "world.blend"))
    with (folder / "world.blend").open("rb") as file:
        content = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True).read()
    for path in (bytes(folder), bytes(Path.home()) + b"/", bytes(Path(tempfile.gettempdir())) + b"/"):
        pieces = {path[start : start + 12] for start in range(max(len(path) - 11, 1))}
        assert [piece for piece in pieces if piece in content] == []
    moved = shutil.move(folder, tmp_path / "moved")
    addon = start_afresh()
    bpy.ops.wm.open_mainfile(filepath=str(moved / "world.blend"))
    scene = bpy.context.scene
    assert addon.world.folder == moved and len(addon.objects()) == 3
    assert scene.camera and scene.world and addon.world_objects.has_photo_colours(scene)
    assert ops.redo.poll() and not list(moved.glob(".partial*"))
