"""What the user sees standing in a world is exported with it, and what is not is named."""

import shutil

import bpy
import numpy as np
import pytest

ops = bpy.ops.sphericaldreamer
KINDS = ("objects", "meshes", "materials", "collections", "node_groups", "pointclouds", "hair_curves")


@pytest.fixture
def put(addon, project):
    """Add an object outside the world's collection, by a world that has been moved far and turned."""
    addon.root.location, addon.root.rotation_euler.z = (3000, -10, 2), 1.0

    def add(name, operator=bpy.ops.mesh.primitive_cube_add, offset=(2, 3, 1), **options):
        operator(**options)
        item = bpy.context.object
        item.name, item.location = name, np.add(addon.root.location, offset)
        return item

    return add


def export(addon, path, **options):
    """The notes."""
    ops.export(filepath=str(path), budget=9000, sky=False, collider=False, camera=False, **options)
    return " ".join(addon.jobs.status.notes)


def imported(path):
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.import_scene.gltf(filepath=str(path))
    return bpy.data.objects


def boxes():
    """By each object without a parent: the box round the vertices of all that it draws, in the scene."""
    points = {}
    for piece in bpy.context.evaluated_depsgraph_get().object_instances:
        item, drawn = (piece.parent or piece.object).original, piece.object
        while item.parent:
            item = item.parent
        if drawn.type == "MESH" and item.name.startswith("My") and piece.show_self:
            points.setdefault(item.name, []).extend(piece.matrix_world @ v.co for v in drawn.data.vertices)
    return {name: np.array([np.min(own, axis=0), np.max(own, axis=0)]) for name, own in points.items() if own}


def scatter(addon, item, count):
    """Replace its mesh by a row of instances."""
    group = bpy.data.node_groups.new("Scatter", "GeometryNodeTree")
    group.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")
    graph = addon.nodes.Nodes(group)
    row, cone = graph.add("GeometryNodeMeshLine", {"Count": count}), graph.add("GeometryNodeMeshCone")
    cones = graph.add("GeometryNodeInstanceOnPoints", {"Points": row.outputs[0], "Instance": cone.outputs[0]})
    graph.add("NodeGroupOutput", {0: cones.outputs[0]})
    item.modifiers.new("Scatter", "NODES").node_group = group


def test_geometry_of_any_type_in_any_collection_is_exported_where_it_stands(addon, put, tmp_path):
    props, kit = bpy.data.collections.new("Props"), bpy.data.collections.new("Kit")
    bpy.context.scene.collection.children.link(props)
    box = put("My box")
    box.users_collection[0].objects.unlink(box)
    props.objects.link(box)
    box.data.materials.append(None)
    box.material_slots[0].link, box.material_slots[0].material = "OBJECT", bpy.data.materials.new("Paint")
    lid = put("Lid", bpy.ops.mesh.primitive_cone_add)
    box.scale, lid.parent, lid.location = (1, 2, 3), box, (0, 0, 2)
    put("My sign", bpy.ops.object.text_add, (1, 1, 2))
    put("My blob", bpy.ops.object.metaball_add, (4, 1, 2))
    put("My hoop", bpy.ops.curve.primitive_bezier_circle_add).data.bevel_depth = 0.1
    put("My shell", bpy.ops.surface.primitive_nurbs_surface_sphere_add)
    put("My plain", bpy.ops.mesh.primitive_plane_add, (900, 0, 0), size=2000)
    scatter(addon, put("My row"), 5)
    kit.objects.link(bpy.data.objects.new("Chair", lid.data))
    kit.instance_offset = (1, 2, 3)
    chairs = put("My chairs", bpy.ops.object.empty_add)
    chairs.instance_type, chairs.instance_collection = "COLLECTION", kit
    grid, seed = put("My grid", bpy.ops.mesh.primitive_plane_add), put("Seed")
    grid.instance_type, seed.parent, seed.location = "VERTS", grid, (0, 0, 1)
    shapeless = {
        "Dust": put("Dust", bpy.ops.object.pointcloud_random_add),
        "Fur": put("Fur", bpy.ops.object.curves_random_add),
        "Stroke": put("Stroke", bpy.ops.object.grease_pencil_add, type="STROKE"),
    }
    put("Lamp", bpy.ops.object.light_add)
    wanted, blocks = boxes(), [len(getattr(bpy.data, kind)) for kind in KINDS]
    sizes = {name: np.array(item.dimensions) for name, item in shapeless.items()}

    assert "Left out" not in export(addon, tmp_path / "scene.glb")
    assert [len(getattr(bpy.data, kind)) for kind in KINDS] == blocks
    found = imported(tmp_path / "scene.glb")
    assert len(wanted) == 9 and (got := boxes()).keys() == wanted.keys()
    for name, box in wanted.items():
        assert np.allclose(got[name], box, atol=0.01), name
    for name, size in sizes.items():
        assert found[name].data.polygons and np.allclose(found[name].dimensions, size, atol=0.15), name
    assert found["My box"].material_slots[0].name == "Paint" and found["Lid"].parent == found["My box"]
    assert sum(item.name.startswith("Seed") for item in found) == 4
    assert len({cone.data for cone in found["My row"].children}) == 1 and found["Lamp"].type == "LIGHT"


def test_what_is_left_out_is_named(addon, put, tmp_path):
    put("Bench")
    put("Comet", offset=(0, 5000, 0))
    put("Cutter").hide_render = True
    put("Spare").hide_set(True)
    put("Smoke", bpy.ops.object.volume_add)
    scatter(addon, put("Lawn"), 10_001)
    fog = bpy.data.materials.new("Fog")
    if not fog.node_tree:
        fog.use_nodes = True
    fog.node_tree.nodes.clear()
    graph = addon.nodes.Nodes(fog.node_tree)
    graph.add("ShaderNodeOutputMaterial", {"Volume": graph.add("ShaderNodeVolumeScatter").outputs[0]})
    put("Mist").data.materials.append(fog)
    put("Sketch", bpy.ops.object.grease_pencil_add, type="MONKEY")
    put("Brush").modifiers.new("Bristles", "PARTICLE_SYSTEM").particle_system.settings.type = "HAIR"
    names = {"Bench", "Comet", "Cutter", "Spare", "Smoke", "Lawn", "Mist", "Sketch", "Brush"}

    notes = export(addon, tmp_path / "scene.ply", kind="splats.ply")
    assert {name for name in names if name in notes} == names - {"Cutter", "Spare"}
    notes = export(addon, tmp_path / "scene.glb")
    assert {name for name in names if name in notes} == names - {"Bench", "Cutter", "Spare"}
    drawn = {item.name for item in imported(tmp_path / "scene.glb") if item.data}
    assert drawn & names == {"Bench", "Sketch", "Brush"}
    assert len(bpy.data.objects["Sketch"].material_slots) > 1


@pytest.mark.parametrize("is_touched", [False, True])
def test_the_start_up_cube_is_the_users_once_it_is_touched(addon, generated, tmp_path, is_touched):
    bpy.ops.wm.read_homefile(use_factory_startup=True)
    folder = shutil.copytree(next(generated.rglob("world.json")).parent, tmp_path / "world")
    cube = bpy.data.objects["Cube"]
    cube.location.y = 2 * is_touched
    addon.worker.show_world(bpy.context.scene, folder)
    assert cube.visible_get() == is_touched
    cube.hide_render = False
    cube.hide_set(False)
    bpy.ops.mesh.primitive_cube_add()
    bpy.context.object.name = "Crate"
    notes = export(addon, tmp_path / "scene.glb")
    found = set(imported(tmp_path / "scene.glb").keys())
    assert found & {"Cube", "Light", "Crate"} == {"Crate", *["Cube"] * is_touched}
    assert "Cube" not in notes and "Light" not in notes


def test_another_world_keeps_its_own_objects(addon, put, tmp_path):
    first, root = addon.collection, addon.root
    put("Ours")
    put("Theirs", offset=(0, 1000, 0))
    lent, balloon, between = put("Lent"), put("Balloon"), put("Between", offset=(0, 990, 0))
    balloon.parent, balloon.location = root, (0, 0, 900)
    folder = shutil.copytree(addon.world.folder, tmp_path / "other")
    addon.worker.show_world(bpy.context.scene, folder, np.add(root.location, (0, 1000, 0)))
    other_root = addon.root
    addon.collection.objects.link(lent)
    addon.settings.world = first
    assert "Left out" not in export(addon, tmp_path / "scene.glb")
    other_root.location.y = between.location.y = root.location.y + 100
    assert "nearer to another world: Between." in export(addon, tmp_path / "near.glb")
    found = set(imported(tmp_path / "scene.glb").keys())
    assert found & {"Ours", "Theirs", "Lent", "Balloon", "Between"} == {"Ours", "Balloon"}
    assert not [name for name in found if name.startswith("Sphere")]
