import math

import bpy
import pytest

ops = bpy.ops.sphericaldreamer


def add_camera(location):
    camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    bpy.context.scene.collection.objects.link(camera)
    camera.location, camera.rotation_euler = location, (math.radians(70), 0, 0)
    bpy.context.scene.camera = camera
    return camera


def test_the_scene_camera_is_read_in_the_worlds_own_axes(addon, project):
    scene, camera = bpy.context.scene, add_camera((10, 1, 1.7))
    addon.root.location.x, addon.root.rotation_euler.z = 10, math.pi / 2
    camera.keyframe_insert("location", frame=scene.frame_start)
    camera.location.y = 5
    camera.keyframe_insert("location", frame=scene.frame_end)
    scene.frame_set(17)
    first, *_, last = addon.cameras.scene_camera_poses(scene, addon.collection)
    assert first["position"] + last["position"] == pytest.approx([1, 0, 1.7, 5, 0, 1.7], abs=1e-5)
    assert (first["yaw"], first["pitch"]) == pytest.approx((0, -20), abs=1e-4)
    assert scene.frame_current == 17


def test_refine_swaps_in_a_layer_that_can_be_hidden_and_discarded_and_loses_no_edit(addon, project):
    def counts():
        return [len(addon.part(name).data.points) for name in ("spheres/000", "spheres/001")]

    with pytest.raises(RuntimeError, match="no camera"):
        ops.refine(use_camera=True)

    def delete_foreground():
        ops.choose(index=0)
        ops.select_layer(layer=1)
        bpy.ops.pointcloud.delete()
        bpy.ops.object.mode_set(mode="OBJECT")

    delete_foreground()
    coarse = counts()
    assert coarse[0] < len(addon.world.points("spheres/000"))
    add_camera((1, -7, 1.7))
    ops.safe_region()
    bpy.context.view_layer.update()
    narrow = addon.objects("region")[0].dimensions.y
    ops.refine(beside_path=False, use_camera=True)
    bpy.context.view_layer.update()
    assert addon.objects("region")[0].dimensions.y > narrow
    refined = counts()
    assert refined == [len(addon.world.points("spheres/000")), coarse[1]]
    assert refined[0] not in (coarse[0], addon.world.point_count("spheres/000"))
    assert addon.world_objects.is_current(addon.collection, addon.world)
    delete_foreground()
    assert counts()[0] < refined[0]
    refined = counts()
    ops.show_refinement(show=False)
    assert counts() == coarse
    ops.show_refinement(show=True)
    assert counts() == refined
    ops.take_back(change="refinement")
    assert counts() == coarse and not addon.world.file("refined").exists()
    assert [len(kept.data.points) for kept in addon.objects("edited")] == refined[:1]
