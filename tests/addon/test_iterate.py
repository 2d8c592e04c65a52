from pathlib import Path

import bpy
import numpy as np

ops = bpy.ops.sphericaldreamer


def pictures(addon):
    return [addon.world.file(f"spheres/00{index}", "panorama.png").read_bytes() for index in range(2)]


def test_redo_replaces_one_part_and_take_back_restores_it_with_its_edits(addon, project):
    first, second = addon.part("spheres/000"), addon.part("spheres/001")
    second.name = "Renamed"
    first.data.points[0].co.z = second.data.points[0].co.z = 99
    before = addon.values(second)
    ops.redo(part="spheres/001", seed=5)
    assert addon.world.spec.stops[1].seed == 5
    assert second.name == "Renamed" and not np.array_equal(addon.values(second), before)
    assert np.array_equal(addon.values(second), addon.world.points("spheres/001").positions)
    assert first.data.points[0].co.z == 99 and len(bpy.data.pointclouds) == 4
    kept = bpy.data.objects["Renamed (edited)"]
    assert np.array_equal(addon.values(kept), before) and kept.hide_render
    assert any(kept.name in note for note in addon.jobs.status.notes)
    ops.take_back()
    assert np.array_equal(addon.values(second), before) and len(bpy.data.pointclouds) == 3


def test_a_stop_at_the_end_adds_parts_and_keeps_the_old_assembled_object(addon, project):
    ops.show_points(whole=True)
    photo = Path(addon.meadows[2])
    ops.insert(index=2, directory=str(photo.parent), files=[{"name": photo.name}])
    assert addon.world.complete and len(addon.objects()) == 5
    assert not any(member.hide_render for member in addon.objects())
    ops.show_points(whole=True)
    (whole,) = addon.objects("assembled")
    assert len(whole.data.points) == sum(len(member.data.points) for member in addon.objects())
    assert bpy.data.objects["Assembled World (old)"].hide_render


def test_an_object_and_a_chosen_sky_follow_their_stop(addon, project):
    first, join = addon.part("spheres/000"), addon.part("joins/000")
    first.modifiers.new("Mine", "NODES")
    join.data.points[0].co.z = 99
    ops.choose_sky(one_sky=True, sphere=0)
    ops.swap(index=0)
    assert addon.world.spec.sky == 1
    assert len(addon.sky.seen_from(bpy.context.scene.world, addon.world.graph.links[0].middle)) == 1
    assert addon.part("spheres/001") == first and first.name == "Sphere 1" and "Mine" in first.modifiers
    assert np.array_equal(addon.values(first), addon.world.points("spheres/001").positions)
    assert addon.part("spheres/000").name == "Sphere 0" and len(addon.objects()) == 3
    assert [kept.data.points[0].co.z for kept in addon.objects("edited")] == [99]


def test_panoramas_first_can_be_reordered_replaced_rerolled_and_promoted(addon, tmp_path):
    addon.ask_for(tmp_path)
    ops.generate(panoramas_only=True)
    first, second = pictures(addon)
    ops.replace(index=1, filepath=addon.bundled("forest"))
    assert Path(addon.world.spec.stops[1].panorama).name == "forest.exr"
    assert pictures(addon)[0] == first and pictures(addon)[1] != second
    ops.replace(index=1, prompt="a meadow")
    painted = pictures(addon)[1]
    ops.swap(index=0)
    assert pictures(addon) == [painted, first]
    ops.redo(part="spheres/000")
    assert pictures(addon)[0] != painted and pictures(addon)[1] == first
    ops.promote(quality="standard")
    assert bpy.data.images.load(str(addon.world.file("spheres/001", "panorama.png"))).size[0] == 512
    assert not addon.objects() and not addon.world.complete
