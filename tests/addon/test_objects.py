import json
import math
import shutil
from pathlib import Path

import bmesh
import bpy
import numpy as np
import pytest
from addon.test_panels import sidebar

ops = bpy.ops.sphericaldreamer


@pytest.fixture(scope="session")
def meshed(generated, start_afresh, tmp_path_factory):
    start_afresh()
    folder = shutil.copytree(generated, tmp_path_factory.mktemp("meshed") / "project")
    bpy.ops.wm.open_mainfile(filepath=str(folder / "scene.blend"))
    ops.show_mesh()
    bpy.ops.wm.save_mainfile()
    return folder


@pytest.fixture
def posts(meshed, addon, tmp_path):
    """The project in the mesh view, moved and turned as a whole. These are the names of its first objects."""
    bpy.ops.wm.open_mainfile(filepath=str(shutil.copytree(meshed, tmp_path / "project") / "scene.blend"))
    addon.root.location, addon.root.rotation_euler.z = (30, -10, 2), 1.0
    step()
    return [body.name for body in addon.part("spheres/000", "mesh").children]


def step():
    bpy.context.view_layer.update()
    bpy.ops.ed.undo_push(message="Step")


def select(*names):
    for item in bpy.context.view_layer.objects:
        item.select_set(item.name in names)
    bpy.context.view_layer.objects.active = bpy.data.objects[names[0]]


def stored(addon):
    path = addon.world.folder / "objects.json"
    return (
        {entry["name"]: entry["placements"] for entry in json.loads(path.read_text())["objects"]}
        if path.exists()
        else {}
    )


def direct(posts):
    """Delete the first post; move, turn and stretch the second, and copy it."""
    select(posts[0])
    bpy.ops.object.delete()
    step()
    moved = bpy.data.objects[posts[1]]
    moved.location.y += 1.5
    moved.rotation_euler, moved.scale = (0.3, 0, 1), (1, 2, 0.5)
    step()
    select(posts[1])
    bpy.ops.object.duplicate()
    bpy.context.object.location.x += 2
    step()


def corners(item):
    points = np.array([item.matrix_world @ vertex.co for vertex in item.data.vertices])
    return np.array([points.min(axis=0), points.max(axis=0)])


def ground_pixels(addon):
    slots = addon.part("spheres/000", "mesh").material_slots
    (material,) = (slot.material for slot in slots if slot.material["sheet"] == "surface")
    return np.array(addon.bodies.pictures_of(material)[0].image.pixels[:])


def imported(addon, path):
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.import_scene.gltf(filepath=str(path))
    bpy.context.view_layer.update()
    return bpy.data.objects


def test_each_object_is_one_piece_that_stands_on_its_origin(addon, posts):
    assert len(posts) >= 2 and not stored(addon)
    for body in addon.objects("object"):
        assert body.name.startswith("object_") and np.allclose(body.rotation_euler, 0, atol=1e-5)
        points = np.array([vertex.co for vertex in body.data.vertices])
        assert abs(points[:, 2].min()) < 0.15 and np.abs(points[:, :2].mean(axis=0)).max() < 0.3
        mesh = bmesh.new()
        mesh.from_mesh(body.data)
        mesh.verts.ensure_lookup_table()
        reached, front = set(), {mesh.verts[0]}
        while front:
            reached |= front
            front = {end for vertex in front for edge in vertex.link_edges for end in edge.verts} - reached
        assert len(reached) == len(points)


def test_changes_are_stored_shown_in_the_points_and_followed_through_undo(addon, posts):
    photograph, pictures = ground_pixels(addon), set(bpy.data.images)
    direct(posts)
    assert set(bpy.data.images) == pictures  # One made between undo steps would crash the next undo.
    changed = stored(addon)
    assert {name: len(places) for name, places in changed.items()} == {posts[0]: 0, posts[1]: 2}
    assert np.abs(ground_pixels(addon) - photograph).max() > 0.02

    addon.settings.point_budget = 100
    ops.show_points()
    shown = addon.part("spheres/000").evaluated_get(bpy.context.evaluated_depsgraph_get())
    seen, wanted = addon.point_objects.cloud_of(shown), addon.world.points("spheres/000")
    assert len(seen) == len(wanted) != len(addon.world.stored_points("spheres/000"))
    for name in ("positions", "colours", "radii"):
        assert np.allclose(*(np.sort(getattr(cloud, name), axis=0) for cloud in (seen, wanted)), atol=1e-3)
    assert stored(addon) == changed and not addon.edits.is_edited(addon.part("spheres/000"))
    step()

    for _ in range(4):
        bpy.ops.ed.undo()
    assert not stored(addon) and np.array_equal(ground_pixels(addon), photograph)
    for _ in range(3):
        bpy.ops.ed.redo()
    assert stored(addon) == changed


def test_only_moving_or_deleting_an_object_changes_it(addon, posts):
    select(posts[0])
    bpy.ops.object.transform_apply(isolate_users=True)
    bpy.ops.object.origin_set(type="ORIGIN_GEOMETRY")
    bpy.ops.object.parent_clear(type="CLEAR_KEEP_TRANSFORM")
    elsewhere, body = bpy.data.collections.new("Props"), bpy.data.objects[posts[1]]
    bpy.context.scene.collection.children.link(elsewhere)
    elsewhere.objects.link(body)
    addon.collection.objects.unlink(body)
    body.name = "My post"
    step()
    ops.hide_part(part="spheres/000")
    assert not body.visible_get()
    ops.hide_part(part="spheres/000")
    land = addon.part("spheres/000", "mesh")
    select(land.name, "My post")
    bpy.ops.object.duplicate()
    step()
    select(land.name, "My post")
    bpy.ops.object.delete()
    step()
    select(*(member.name for member in addon.objects("mesh") + addon.objects("object")))
    bpy.ops.object.delete()
    step()
    assert not stored(addon)


def test_a_blend_follows_the_folder_and_keeps_what_was_done_while_that_was_away(addon, posts, tmp_path):
    bpy.ops.wm.save_mainfile()
    direct(posts)
    changed, boxes = stored(addon), [corners(bpy.data.objects[posts[1] + end]) for end in ("", ".001")]
    project = shutil.move(tmp_path / "project", tmp_path / "moved")
    bpy.ops.wm.open_mainfile(filepath=str(project / "scene.blend"))
    bpy.context.view_layer.update()
    assert stored(addon) == changed and posts[0] not in bpy.data.objects
    assert np.allclose([corners(bpy.data.objects[posts[1] + end]) for end in ("", ".001")], boxes, atol=0.01)

    assert f"{posts[0]}: deleted" in sidebar(addon) and f"{posts[1]}: ×2" in sidebar(addon)
    ops.take_back(change=posts[0])
    folder = addon.world.folder
    away = shutil.move(folder, tmp_path / "away")
    bpy.data.objects[posts[0]].rotation_euler.z = math.radians(30)
    bpy.ops.wm.save_mainfile()
    shutil.move(away, folder)
    bpy.ops.wm.open_mainfile(filepath=str(project / "scene.blend"))
    assert stored(addon)[posts[0]] == [{"at": None, "turn": [0, 0, 30], "scale": [1, 1, 1]}]


def test_an_export_holds_what_the_scene_shows(addon, posts, tmp_path):
    direct(posts)
    ops.hide_part(part="joins/000")
    hidden, reshaped, *_ = addon.part("spheres/001", "mesh").children
    hidden.hide_set(True)
    reshaped.modifiers.new("Twice", "ARRAY")
    bpy.ops.mesh.primitive_cube_add(location=(31, -7, 3))
    cube = bpy.context.object
    cube.data.materials.append(bpy.data.materials.new("Paint"))
    bpy.ops.mesh.primitive_cone_add()
    for member in (cube, cone := bpy.context.object):
        addon.collection.objects.link(member)
    cone.hide_set(True)
    bpy.context.view_layer.update()
    boxes = {name: corners(bpy.data.objects[name]) for name in (posts[1], posts[1] + ".001", "Cube")}
    hidden, reshaped, faces = hidden.name, reshaped.name, len(reshaped.data.polygons)

    ops.export(filepath=str(tmp_path / "scene.glb"), sky=False)
    found = imported(addon, tmp_path / "scene.glb")
    assert not {posts[0], hidden, "join_000", "Cone"} & set(found.keys())
    for name, box in boxes.items():
        assert np.allclose(corners(found[name]), box, atol=0.1)
    assert found["Cube"].material_slots[0].name == "Paint" and found["Cube"].children
    assert len(found[reshaped].data.polygons) == 2 * faces
    assert addon.bodies.pictures_of(found[reshaped].material_slots[0].material)


def test_deleted_points_stay_deleted_in_the_mesh_view_and_in_exports(addon, posts, tmp_path):
    direct(posts)
    changed, untouched = stored(addon), addon.part("spheres/000", "mesh").session_uid
    ops.show_points()
    ops.choose(index=1)
    ops.select_layer(layer=0)
    bpy.ops.pointcloud.delete()
    bpy.ops.object.mode_set(mode="OBJECT")
    ops.export(filepath=str(tmp_path / "points.ply"), kind="points.ply", selected=True)
    count = len(addon.part("spheres/001").data.points)
    assert f"element vertex {count}\n".encode() in (tmp_path / "points.ply").read_bytes()[:100]
    ops.show_mesh()
    sheets = {slot.material["sheet"] for slot in addon.part("spheres/001", "mesh").material_slots}
    assert sheets and "surface" not in sheets
    assert addon.part("spheres/000", "mesh").session_uid == untouched and stored(addon) == changed
    assert not [item for item in bpy.data.objects if "old" in item.name]


def test_a_click_removes_the_copy_that_it_meets(addon, posts):
    direct(posts)
    kept, copy = stored(addon)[posts[1]][0], bpy.data.objects[posts[1] + ".001"]
    middle = corners(copy).mean(axis=0)
    ops.pick_object(remove=True, origin=np.add(middle, (0, 0.3, 0.3)), direction=(0, -1, -1))
    assert stored(addon)[posts[1]] == [kept] and posts[1] + ".001" not in bpy.data.objects


def test_edited_points_and_moved_objects_go_along_when_a_stop_is_added_before_them(addon, posts):
    def add_first(photo):
        ops.insert(index=0, directory=str(photo.parent), files=[{"name": photo.name}])
        ops.show_mesh()

    add_first(Path(addon.meadows[2]))  # Of two stops, the other is lifted again to share its horizon.
    body, points = addon.part("spheres/002", "mesh").children[0], addon.part("spheres/002")
    body.location.y += 1
    points.data.points[0].co.z = 99
    step()
    name, station = body.name, addon.world.stations[2]
    was, foot = addon.values(points) - station, np.array(body.location) - station
    add_first(Path(addon.meadows[0]))
    station = addon.world.stations[3]
    assert addon.part("spheres/003") == points and not addon.objects("edited")
    assert np.allclose(addon.values(points) - station, was, atol=1e-3)
    assert np.allclose(np.array(bpy.data.objects[name].location) - station, foot, atol=0.01)
    assert len(addon.objects("mesh")) == 7 and not [item for item in bpy.data.objects if "old" in item.name]


def textured(item):
    """Its faces, its bounds, and each material's mean colour and opacity as an exporter finds them."""
    looks = []
    for slot in item.material_slots:
        (shader,) = (node for node in slot.material.node_tree.nodes if node.type == "BSDF_PRINCIPLED")
        image = shader.inputs["Base Color"].links[0].from_node.image
        pixels = np.empty(len(image.pixels), np.float32)
        image.pixels.foreach_get(pixels)
        looks.append([shader.inputs["Alpha"].is_linked, *pixels.reshape(-1, 4).mean(axis=0, dtype=float)])
    return len(item.data.polygons), corners(item), np.array(sorted(looks))


@pytest.mark.parametrize("kind", ["usdz", "fbx"])
def test_the_mesh_view_goes_out_whole_through_blenders_own_exporters(addon, posts, tmp_path, kind):
    direct(posts)
    path, members = str(tmp_path / f"world.{kind}"), [*addon.objects("mesh"), *addon.objects("object")]
    due = list(map(textured, members))
    if kind == "fbx":
        bpy.ops.export_scene.fbx(filepath=path, use_visible=True, path_mode="COPY", embed_textures=True)
    else:
        bpy.ops.wm.usd_export(filepath=path)
    bpy.ops.wm.read_homefile(use_empty=True)
    (bpy.ops.import_scene.fbx if kind == "fbx" else bpy.ops.wm.usd_import)(filepath=path)
    bpy.context.view_layer.update()
    assert not any(item.type == "POINTCLOUD" for item in bpy.data.objects)
    found = [textured(item) for item in bpy.data.objects if item.type == "MESH" and item.data.uv_layers]
    assert len(found) == len(due) > 4
    for faces, box, looks in due:
        (twin,) = (each for each in found if np.allclose(each[1], box, atol=0.01))
        assert twin[0] == faces and np.allclose(twin[2], looks, atol=0.002)
