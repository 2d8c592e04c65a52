"""Each stop's sky in Blender, on worlds that have skies and nothing else."""

import importlib
import math

import bpy
import numpy as np
import pytest
from addon.blender_pictures import render, save_picture
from mathutils import Vector

STOPS = 12  # UDIM tiles come in rows of ten.
WIDTH = 128


def sky_of(index):
    """Brighter toward the zenith and toward the picture's centre, with a colour of its own."""
    column, row = np.meshgrid(
        np.linspace(-np.pi, np.pi, WIDTH, endpoint=False), np.linspace(1, 0, WIDTH // 2)
    )
    return np.dstack([130 + 100 * np.cos(column), 30 + 200 * row, np.full_like(row, 20 + 97 * index % 220)])


def linear(levels):
    return ((levels / 255 + 0.055) / 1.055) ** 2.4


def seen(world, index):
    turn = world.yaw(index) / 360 * WIDTH
    return np.roll(sky_of(index), -round(turn), axis=1)


@pytest.fixture
def world(addon, tmp_path):
    spec = importlib.import_module(addon.request.WorldSpec.__module__)
    request = spec.WorldSpec(
        tuple(spec.Stop(prompt="sky") for _ in range(STOPS)), path=((0, 0, 0), (44, 0, 0), (44, 60, 0))
    )
    world = addon.world_links.World(tmp_path / "skies", request)
    world.headings = [45.0 * index - 180 for index in range(STOPS)]
    for index in range(STOPS):
        save_picture(world.file(f"spheres/{index:03d}/backdrop.png"), sky_of(index))
    world.save()
    return world


def look_round_from(position, path):
    """In the axes of the world's empty."""
    scene = bpy.context.scene
    scene.camera.animation_data_clear()
    scene.camera.location, scene.camera.rotation_euler = Vector(position), (math.pi / 2, 0, -math.pi / 2)
    scene.camera.data.type, scene.camera.data.panorama_type = "PANO", "EQUIRECTANGULAR"
    scene.cycles.filter_width = 0.01
    return render(path, samples=1)


def test_the_sky_follows_the_camera_and_the_empty_without_the_addon(addon, world, tmp_path):
    addon.blend_file.save_blend(str(world.folder), str(tmp_path / "alone.blend"))
    world.folder.rename(tmp_path / "gone")
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "alone.blend"), use_scripts=False)
    assert not hasattr(bpy.context.scene, "sphericaldreamer")
    root = bpy.context.scene.camera.parent
    root.location, root.rotation_euler, root.scale = (300, -40, 5), (0.2, 0, 2.0), (3, 3, 3)
    stations = world.stations
    for index in (0, 1, 6, 10, 11):
        assert np.abs(look_round_from(stations[index], tmp_path / "view.png") - seen(world, index)).max() < 5
    between = look_round_from(stations[9:11].mean(axis=0) + np.array([2, 0, 0]), tmp_path / "view.png")
    assert np.abs(linear(between) - (linear(seen(world, 9)) + linear(seen(world, 10))) / 2).max() < 0.03


def test_the_skies_mix_as_in_the_worker_at_a_fork_and_where_a_loop_closes(addon, world, tmp_path):
    graphs = importlib.import_module(type(world.graph).__module__)
    stations = world.stations
    cuts = [graphs.Link(a, b, np.linspace(stations[a], stations[b], 9)) for a, b in ((3, 9), (4, 6))]
    world.fixed_graph = graphs.Graph(world.graph.places, (*world.graph.links, *cuts))
    world.save()
    mix, pictures = addon.sky.SkyMix.of(world.graph), linear(np.array([seen(world, k) for k in range(STOPS)]))
    addon.blend_file.save_blend(str(world.folder), str(tmp_path / "loop.blend"))
    on_links = [stations[3], stations[3] + (3, 0, 0), *cuts[0].line[[2, 4, 8]]]
    among_three = (39, 1, 1.7)
    assert np.count_nonzero(mix.shares(among_three) > 0.1) == 3
    for position in [*on_links, among_three]:
        due = np.tensordot(mix.shares(position), pictures, 1)
        assert np.abs(linear(look_round_from(position, tmp_path / "view.png")) - due).max() < 0.03


def test_the_camera_keeps_its_speed_where_stops_are_unevenly_spaced(addon, world):
    world.spec, world.spacings = addon.request.replace(world.spec, path=()), [4.0, 16.0] + [4.0] * 10
    scene = bpy.context.scene
    camera = addon.cameras.fly_through(
        scene, addon.world_objects.new_collection(scene, world), world, speed=2
    )
    for seconds in (1, 6, 28):
        scene.frame_set(1 + 24 * seconds)
        assert camera.location.x == pytest.approx(2 * seconds, abs=0.01)
    assert world.stations[-1, 0] == 56


def test_one_sky_for_all_keeps_the_users_own_nodes(addon, world, tmp_path):
    bpy.ops.sphericaldreamer.open_world(directory=str(world.folder))
    scene = bpy.context.scene
    (first, yaw, share), (second, *_) = addon.sky.seen_from(scene.world, world.stations[1:3].mean(axis=0))
    assert first != second and (yaw, share) == pytest.approx((-135, 0.5))
    nodes, links = scene.world.node_tree.nodes, scene.world.node_tree.links
    invert, background = nodes.new("ShaderNodeInvert"), nodes["Background"]
    links.new(background.inputs["Color"].links[0].from_socket, invert.inputs["Color"])
    links.new(invert.outputs[0], background.inputs["Color"])

    world.spec = addon.request.replace(world.spec, sky=3)
    world.save()
    bpy.ops.sphericaldreamer.reload()
    assert len(bpy.data.images) == 1
    addon.cameras.fly_through(scene, addon.collection, world)
    addon.world_objects.use_photo_colours(scene)
    view = look_round_from(world.stations[8], tmp_path / "view.png")
    assert np.abs(1 - linear(view) - linear(seen(world, 3))).max() < 0.03
