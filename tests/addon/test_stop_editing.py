import math
from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np
import pytest
from mathutils import Vector

ops = bpy.ops.sphericaldreamer


def own_object(addon, place):
    thing = bpy.data.objects.new("Mine", None)
    addon.collection.objects.link(thing)
    thing.location = place
    return thing


def seen_at(member, place):
    bpy.context.view_layer.update()
    return np.array(member.matrix_world @ Vector(place))


def test_the_handle_previews_what_apply_makes_and_take_back_undoes(addon, project):
    addon.root.location, addon.root.rotation_euler.z = (5, 6, 7), 1.0
    before, sphere = addon.world, addon.part("spheres/001")
    beside = before.stations[1] + (0, 1, 0)
    mine = own_object(addon, start := seen_at(addon.root, beside))
    ops.take_handle(index=1)
    (handle,) = addon.objects("handle")
    assert np.allclose(seen_at(sphere, beside), start, atol=1e-4) and not ops.export.poll()
    (whole,) = addon.objects("rough")
    assert [member.visible_get() for member in addon.objects()].count(True) == 1 and not sphere.visible_get()
    # The land toward its neighbour is there too, at the feet and on the horizon.
    around = addon.values(whole) - (0, 0, 1.7)
    around = around[np.abs(around[:, 2]) < 0.2 * np.hypot(around[:, 0], around[:, 1])]
    assert np.histogram(np.arctan2(around[:, 1], around[:, 0]), 36)[0].min() > 100 and whole.parent == handle
    handle.location.x = 1
    with pytest.raises(RuntimeError, match=r"1.0 m apart"):
        ops.apply_handle()
    handle.location = (before.stations[1, 0] - 1, 2, 0)
    handle.rotation_euler.z += math.pi / 2
    previewed = seen_at(sphere, beside)
    ops.apply_handle()
    after = addon.world
    assert np.allclose(after.stations - before.stations, [(0, 0, 0), (-1, 2, 0)])
    assert (after.headings[1] - before.headings[1]) % 360 == pytest.approx(90, abs=0.01)
    assert np.allclose(previewed, seen_at(addon.root, after.stations[1] + (-1, 0, 0)), atol=1e-3)
    assert np.allclose(mine.location, previewed, atol=1e-3)
    assert not addon.objects("handle") and not sphere.constraints
    assert not addon.objects("rough") and all(member.visible_get() for member in addon.objects())
    ops.take_back()
    assert addon.world.parts == before.parts and np.allclose(mine.location, start, atol=1e-3)


def test_clicks_become_the_options_of_the_keep_command(addon):
    module = addon.wishes
    wishes = module.Wishes(module.Stop(prompt="garden", keep=(90.0,)), 360, ways=1)
    assert not wishes.options()
    wishes.add(module.LEAVE, (9.5, 100))
    wishes.add(module.ARRIVE, (269.5, 100))
    assert wishes.options() == ["--thing=90.0", "--arrive-by=-90.0"]
    wishes.remove((250, 90))
    wishes.remove((250, 90))
    assert wishes.options() == ["--reset"]


def test_the_users_objects_wait_for_a_stop_that_has_left(addon, project):
    world = addon.world
    first, second = world.spec.stops
    mine = own_object(addon, place := world.stations[1] + (1, 1, 0))

    def arrange(*stops):
        sizes = {
            "headings": [world.headings[stop.id] for stop in stops],
            "spacings": [world.spacings[stop.id] for stop in stops],
        }
        now = replace(world, spec=replace(world.spec, stops=stops), **sizes)
        addon.belongings.carry_belongings(addon.collection, now)

    arrange(first)
    assert np.allclose(mine.location, place)
    arrange(second, first)
    assert np.allclose(mine.location, (1, 1, 1.7), atol=1e-4)


def test_stops_are_inserted_relinked_and_removed_before_the_3d_work(addon, tmp_path):
    def names():
        return [Path(stop.panorama).name for stop in addon.world.spec.stops]

    addon.ask_for(tmp_path)
    ops.generate(panoramas_only=True)
    before, photo = names(), Path(addon.meadows[2])
    addon.settings.keep_rig = True
    ops.insert(index=0, directory=str(photo.parent), files=[{"name": photo.name}])
    assert names() == [photo.name, *before] and addon.world.spec.stops[0].keep_rig
    ops.relink(index=1, kind="tunnel")
    ops.remove(index=0)
    assert names() == before and addon.world.spec.link_layout(0) == "tunnel"
    ops.forget()
    assert not ops.take_back.poll() and len(list(addon.world.file("sources").iterdir())) == 2
    assert not addon.objects()


def test_a_branch_is_added_and_linked_before_the_3d_work(addon, tmp_path):
    addon.ask_for(tmp_path)
    ops.generate(panoramas_only=True)
    ops.branch(index=1, direction=math.pi / 2, distance=8, panorama=addon.meadows[2])
    ops.link(index=2, other=0)
    assert [link.length for link in addon.world.graph.links] == pytest.approx([8, 8, 8 * 2**0.5], abs=1e-3)
    ops.unlink(index=0)
    assert [link.stops for link in addon.world.graph.links] == [(1, 2), (0, 2)]


def test_a_walk_is_asked_for_by_its_files_folders_and_videos(addon, tmp_path):
    addon.settings.source = "WALK"
    assert not ops.generate.poll()
    (video := tmp_path / "lane.mp4").touch()
    ops.add_walk(directory=str(tmp_path))
    ops.add_walk(directory=str(tmp_path), files=[{"name": video.name}])
    spec, _ = addon.request.requested_world(bpy.context)
    assert [stop.panorama for stop in spec.stops] == [str(tmp_path), str(video)]
