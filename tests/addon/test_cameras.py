"""The fly-through, videos and the floor that one walks on."""

import json
import os
import subprocess
import sys

import bpy
import numpy as np
import pytest
from addon.lit_world import SPACING, SUNS, add_camera, add_cube, core, open_world, sheet, write_world
from mathutils import Vector

ops = bpy.ops.sphericaldreamer
# FFmpeg's own reading of the file, by way of PyAV.
PROBE = """
import av, json, sys
frames = list(av.open(sys.argv[1]).decode(video=0))
print(json.dumps({
    "size": [frames[0].width, frames[0].height],
    "means": [frame.to_ndarray(format="rgb24").mean() for frame in frames],
    "marks": [kind.name for kind in frames[0].side_data.keys()],
}))
"""


def probe(path):
    python = os.environ.get("SPHERICALDREAMER_WORKER_PYTHON", sys.executable)
    return json.loads(subprocess.run([python, "-c", PROBE, path], capture_output=True, check=True).stdout)


def end_of_flight():
    scene = bpy.context.scene
    scene.frame_set(scene.frame_end)
    return scene.camera.location.x


def test_the_fly_through_follows_the_world_until_the_user_keys_it(addon, tmp_path):
    open_world(addon, tmp_path / "world", stops=2)
    ops.fly_through(speed=0.5)
    scene = bpy.context.scene
    camera, scene.camera.data.lens = scene.camera, 35
    for stops in (3, 2):
        write_world(addon, tmp_path / "world", stops)
        ops.reload()
        assert end_of_flight() == pytest.approx(SPACING * (stops - 1), abs=1e-3)
        assert (scene.camera, camera.data.lens, scene.frame_end) == (
            camera,
            35,
            1 + 48 * SPACING * (stops - 1),
        )
    camera.location.z = 5
    camera.keyframe_insert("location")
    write_world(addon, tmp_path / "world", 3)
    ops.reload()
    assert (end_of_flight(), camera.location.z) == pytest.approx((SPACING, 5))
    ops.fly_through()
    assert addon.objects("camera") == [scene.camera] != [camera] and camera.name in scene.objects


def test_a_video_is_of_the_users_own_shot_with_its_cuts_and_proportions(addon, tmp_path):
    open_world(addon, tmp_path / "world", stops=1)
    scene = bpy.context.scene
    scene.render.resolution_x, scene.render.resolution_y, scene.frame_start, scene.frame_end = 900, 1200, 5, 8
    for frame, x in ((5, -1.57), (7, 1.57)):
        scene.timeline_markers.new("Cut", frame=frame).camera = add_camera(x, 0, 1)
    ops.render_video(filepath=str(tmp_path / "shot"), width=48, samples=1)
    video = probe(tmp_path / "shot.mp4")
    assert video["size"] == [48, 64] and "SPHERICAL" not in video["marks"] and not addon.objects("camera")
    assert video["means"] == pytest.approx([153, 153, 199, 199], abs=4)


def test_a_360_video_says_so(addon, tmp_path):
    open_world(addon, tmp_path / "world", stops=2)
    ops.fly_through(speed=12 * SPACING)
    ops.render_video(filepath=str(tmp_path / "round"), panoramic=True, width=64, samples=1)
    video = probe(tmp_path / "round.mp4")
    assert video["size"] == [64, 32] and len(video["means"]) == 3 and "SPHERICAL" in video["marks"]


def test_in_a_video_each_object_has_its_own_stops_sun_as_the_camera_passes(addon, tmp_path):
    open_world(addon, tmp_path / "world", stops=2)
    ops.fly_through(speed=3 * SPACING)
    scene, _ = bpy.context.scene, [add_cube(x, 2, 0.5) for x in (0, SPACING)]
    scene.frame_end = 9
    addon.following.key_sun(scene)
    for frame, toward in ((1, SUNS[0]), (9, SUNS[1])):
        scene.frame_set(frame)
        assert tuple(addon.objects("sun")[0].matrix_world.col[2].xyz) == pytest.approx(toward, abs=1e-3)


def test_the_floor_is_no_larger_than_the_world(addon, tmp_path):
    world = open_world(addon, tmp_path / "world")
    floor = addon.floor.floor_of(addon.collection, world)
    addon.floor.spread_net(addon.collection, floor)
    assert bpy.context.scene.ray_cast(bpy.context.evaluated_depsgraph_get(), (99, 0, 2), (0, 0, -1))[0]
    watch = sys.modules[addon.registration.__package__.rpartition(".")[0] + ".ops.navigate"]._while_walking
    assert watch(None, None, addon.collection.session_uid) is None
    shown = [item.matrix_world @ Vector(c) for item in bpy.context.visible_objects for c in item.bound_box]
    assert np.abs(np.array(shown) - (SPACING, 0, 0)).max() < SPACING + 4.2


def test_one_walks_up_stairs_and_back_over_the_floor_below(addon, tmp_path):
    world = write_world(addon, tmp_path / "world")

    def stairs(x, _=None):
        return 0.2 * np.clip(np.floor(x / 0.28), 0, 14)

    surfaces = [
        sheet(addon, (-4, 6), (-1, 4)),
        sheet(addon, (0, 6), (-1, 1), stairs),
        sheet(addon, (-4, 6), (1, 4), 2.8),
        sheet(addon, (-4, 6), (1, 4), 2.5),
        sheet(addon, (-4, 6), (-1, 4), 5.3),
    ]
    feet = [(-3, 2.5, 0), (-2, 0, 0), (0, 0, 0), (2, 0, 1.4), (4.5, 0, 2.8), (4.5, 2.5, 2.8), (-3, 2.5, 2.8)]
    spec, pose = core(addon, "spec"), core(addon, "route.poses").Pose
    world.spec = spec.WorldSpec(tuple(spec.Stop(prompt="sky", id=index) for index in range(len(feet))))
    world.poses, world.parts = [pose(0, place, 0, (0, 0, 0), 1.7) for place in feet], {"spheres/000": "flat"}
    turn = core(addon, "geometry.projection").rotation(world.graph.places[0].world_from_place.yaw)

    def placed(places):
        return (np.array(places) - feet[0]) @ turn.T

    cloud = addon.floor.PointCloud.join(surfaces)
    cloud.positions[:] = placed(cloud.positions)
    core(addon, "storage.packed").pack_points(
        world.file("spheres/000/points.npz"), world.world_from_part("spheres/000").inverse().carry(cloud)
    )
    floor = addon.floor.floor_of(addon.world_objects.new_collection(bpy.context.scene, world), world)
    climb = [(x, y, stairs(x)) for x in np.arange(-2, 5, 0.1) for y in (-0.5, 0, 0.5)]
    storeys = [(x, y, z) for x in np.arange(-3, 0.1, 0.3) for y in (1.7, 3.3) for z in (0, 2.8)]
    for places, tolerance in ((climb, 0.25), (storeys, 0.02)):
        under_eye = [addon.floor.ground_at(floor, x, y, z + 1.7).z for x, y, z in placed(places)]
        assert under_eye == pytest.approx([z for *_, z in places], abs=tolerance)


def test_a_plank_rests_on_a_slope_and_a_post_stands_upright(addon):
    def height(x, y):
        return 0.3 * x - 0.1 * y

    cloud = sheet(addon, (-5, 5), (-5, 5), height)
    floor = bpy.data.objects.new("Floor", addon.floor.floor_mesh([cloud]))
    bpy.context.scene.collection.objects.link(floor)
    plank, post, locked = things = [add_cube(0, 0, 3) for _ in range(3)]
    plank.dimensions = locked.dimensions = (4, 0.4, 0.1)
    post.dimensions, plank.rotation_euler.z, locked.lock_rotation = (0.3, 0.3, 2), 0.5, (True, True, False)
    for _ in range(2):  # To drop them again changes nothing.
        for thing in things:
            addon.floor.drop(thing, floor, bpy.context.evaluated_depsgraph_get())
        bpy.context.view_layer.update()
        x, y, z = np.array([plank.matrix_world @ Vector(corner) for corner in plank.bound_box]).T
        assert np.sort(z - height(x, y))[:4] == pytest.approx([0] * 4, abs=0.01)
        assert (*post.rotation_euler, *locked.rotation_euler) == pytest.approx([0] * 6)
    over_a_ditch = np.array([(x, y, -1.0 * (x == 0)) for x in (-1, 0, 1) for y in (-1, 1)])
    assert addon.floor.resting_plane(over_a_ditch) == pytest.approx([0, 0, 0])
