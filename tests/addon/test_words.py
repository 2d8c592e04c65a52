"""Names, start views and labels go from the panel to the page, and follow their stop."""

import json
import math

import bpy
import numpy as np
import pytest
from mathutils import Euler, Vector
from page_files import files_in

ops = bpy.ops.sphericaldreamer
ODD = '--x </script><b>"$title" 🌋 שלום\nsecond line'


def labels():
    return {one.data.body: one for one in bpy.context.scene.objects if one.type == "FONT"}


def command(addon, name, *options):
    job = addon.worker.WorkerJob("Test", bpy.context.scene)
    job.run(name, addon.world.folder, *options)
    addon.jobs.start(job)
    addon.watching.catch_up(at_once=True)


def test_words_reach_the_page_from_a_world_that_is_moved_saved_and_opened(addon, project, tmp_path):
    addon.root.location, addon.root.rotation_euler.z = (5, 6, 7), 1.0
    bpy.context.view_layer.update()
    before, window = addon.world, bpy.context.window_manager.windows[0]
    area = next(area for area in window.screen.areas if area.type == "VIEW_3D")
    view = area.spaces[0].region_3d
    view.view_rotation = Euler((math.radians(70), 0, 1.0 + math.radians(30))).to_quaternion()
    ops.rename(index=1, text=ODD)
    with bpy.context.temp_override(window=window, area=area):
        ops.use_view(index=1)
        ops.jump(index=0)
        ops.jump(index=1)
    assert view.view_rotation.to_euler()[:] == pytest.approx((math.radians(70), 0, 1.52), abs=0.01)
    for text, place in ((ODD, (1, 2, 1.5)), ("Hidden", (2, 2, 1)), ("Nowhere", (0, 3000, 1))):
        bpy.context.scene.cursor.location = addon.root.matrix_world @ Vector(place)
        ops.add_label(text=text)
    labels()["Hidden"].hide_set(True)
    command(addon, "labels", "--add=Bell", "--at", 7, -1, 1)
    labels()["Bell"].location.z += 1
    bpy.ops.wm.save_mainfile()
    bpy.ops.wm.revert_mainfile()
    assert addon.world.parts == before.parts
    ops.export(filepath=str(tmp_path / "page"), kind="web.html", budget=8000, sky=False)
    tour = json.loads(files_in(tmp_path / "page.html")[1]["tour.json"])
    assert tour["stops"][1]["name"] == ODD
    assert tour["stops"][1]["view"] == pytest.approx({"yaw": 120, "pitch": -20}, abs=0.1)
    assert {label["text"]: label["at"] for label in tour["labels"]} == {
        ODD: pytest.approx([1, 1.5, -2], abs=1e-3),
        "Bell": pytest.approx([7, 2, 1], abs=1e-3),
    }
    labels()[ODD].data.body = "x" * 2001
    with pytest.raises(RuntimeError, match="Label: The label has 2001 characters"):
        ops.export(filepath=str(tmp_path / "page"), kind="web.html")


def test_the_folders_labels_come_once_and_go_unless_they_were_retyped(addon, project):
    world = addon.world
    first, second = world.spec.stops
    Label, replace = addon.labels.Label, addon.worker.replace

    def follow(*texts, turn=0):
        stop = replace(second, labels=tuple(Label(text, (1, 0, 0)) for text in texts))
        now = replace(world, spec=replace(world.spec, stops=(first, stop)), headings=[0, turn])
        addon.labels.bring_labels(addon.collection, now)  # The watcher may see it before the job does.
        addon.belongings.carry_belongings(addon.collection, now)

    follow("kept", "deleted", "retyped", "dropped", turn=90)
    assert np.allclose(labels()["kept"].location, world.stations[1] + (0, 1, 0), atol=1e-3)
    bpy.data.objects.remove(labels()["deleted"])
    labels()["retyped"].data.body = "mine"
    follow("kept", "deleted")
    assert labels().keys() == {"kept", "mine"}
    assert np.allclose(labels()["mine"].location, world.stations[1] + (1, 0, 0), atol=1e-3)
    depsgraph = bpy.context.evaluated_depsgraph_get()
    assert not any(addon.own_objects.own_objects(depsgraph, addon.collection, world.stations, np.eye(4)))
