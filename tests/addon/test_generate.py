import json
import os
import struct
import time
from pathlib import Path

import bpy
import numpy as np
import pytest

ops = bpy.ops.sphericaldreamer


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    state = Path(f"/proc/{pid}/stat")
    return not (state.exists() and state.read_text().rpartition(")")[2].split()[0] == "Z")


def glb_points(path):
    data = path.read_bytes()
    (length,) = struct.unpack_from("<I", data, 12)
    gltf = json.loads(data[20 : 20 + length])
    return [
        gltf["accessors"][p["attributes"]["POSITION"]] for mesh in gltf["meshes"] for p in mesh["primitives"]
    ]


def test_generate_gives_a_point_cloud_for_each_part(addon, project):
    assert addon.world.complete
    assert sorted(member.name for member in addon.objects()) == ["Join 0", "Sphere 0", "Sphere 1"]
    for name in addon.world.finished_parts():
        member, cloud = addon.part(name), addon.world.points(name)
        assert member.type == "POINTCLOUD"
        assert np.array_equal(addon.values(member), cloud.positions)
        assert np.array_equal(addon.point_objects.cloud_of(member).colours, cloud.colours)
        assert np.array_equal(addon.point_objects.cloud_of(member).radii, cloud.radii)
    assert bpy.context.scene.world == addon.collection[addon.sky.OWN_SKY]
    assert bpy.context.scene.view_settings.view_transform == "AgX"


def test_the_same_request_gives_the_same_world_without_work(addon, project, scripted_worker):
    scripted_worker("exit 1")
    ops.generate()
    assert len(addon.world_links.worlds_in(bpy.context.scene)) == 1
    assert "already made" in addon.jobs.status.notes[0]


def test_one_object_holds_every_point(addon, project):
    ops.show_points(whole=True)
    (whole,) = addon.objects("assembled")
    assert len(whole.data.points) == sum(len(member.data.points) for member in addon.objects())
    assert not whole.hide_render and all(member.hide_render for member in addon.objects())
    ops.show_points()
    assert whole.hide_render and not any(member.hide_render for member in addon.objects())


def test_export_of_selected_points_follows_the_transform(addon, project):
    addon.root.location, addon.root.scale = (5, 7, -2), (2, 2, 2)
    ops.choose(index=0, link=True)
    ops.export(filepath=str(project / "join v1.2"), kind="points.glb", selected=True)
    accessors, points = glb_points(project / "join v1.2.glb"), addon.values(addon.part("joins/000"))
    assert sum(accessor["count"] for accessor in accessors) == len(points)
    x, y, z = (points * 2 + (5, 7, -2)).T
    assert np.allclose(np.min([a["min"] for a in accessors], axis=0), [x.min(), z.min(), -y.max()], atol=1e-3)


def test_parts_that_were_moved_apart_are_not_exported_wrongly(addon, project):
    addon.part("spheres/001").location.z = 1
    with pytest.raises(RuntimeError, match="moved apart"):
        ops.export(filepath=str(project / "out.glb"))
    with pytest.raises(RuntimeError, match="is selected"):
        ops.export(filepath=str(project / "out.glb"), selected=True)


def test_cancel_keeps_finished_parts_and_generate_resumes(addon, tmp_path, in_background):
    addon.ask_for(tmp_path)
    ops.generate()
    assert not ops.generate.poll()
    addon.pump(until=lambda: addon.collection and addon.objects("rough") + addon.objects())
    (painted_in_solid_shading,) = addon.solid_view.painted_members(addon.collection)
    assert [painted_in_solid_shading] == addon.objects("rough")
    assert len(painted_in_solid_shading.data.points) > 1000
    addon.pump(until=addon.objects)
    assert not addon.objects("rough")
    worker, scratch = addon.jobs.status.process._child.pid, addon.jobs.status.job.scratch
    ops.cancel()
    assert not is_running(worker) and not scratch.exists()
    assert not addon.world.complete and 1 <= len(addon.objects()) < 3
    depth = addon.world.file("spheres/000", "depth.exr")
    made = depth.stat().st_mtime_ns

    bpy.ops.wm.read_homefile(use_empty=True)  # As after a crash: only the folder is left.
    addon.ask_for(tmp_path)
    ops.generate()
    addon.pump()
    assert addon.jobs.status.error is None
    assert addon.world.complete and len(addon.objects()) == 3
    assert depth.stat().st_mtime_ns == made


@pytest.mark.parametrize("how", ["cancel", "load", "disable"])
def test_no_process_is_left_behind(addon, tmp_path, scripted_worker, in_background, how):
    pids = tmp_path / "pids"
    scripted_worker(f"sleep 600 & echo $$ $! > '{pids}.new'; mv '{pids}.new' '{pids}'; wait")
    addon.ask_for(tmp_path)
    ops.generate()
    addon.pump(until=pids.exists)
    started = [int(pid) for pid in pids.read_text().split()]
    assert all(map(is_running, started))
    if how == "cancel":
        ops.cancel()
    elif how == "load":
        bpy.ops.wm.read_homefile(use_empty=True)
    else:
        bpy.ops.preferences.addon_disable(module=addon.preferences.EXTENSION)
    for _ in range(200):  # A signal takes a moment to land.
        if any(map(is_running, started)):
            time.sleep(0.05)
    assert not any(map(is_running, started))


def test_a_workers_refusal_reaches_the_panel(addon, tmp_path):
    (tmp_path / "notes.jpg").write_text("not a picture")
    addon.settings.folder = str(tmp_path / "worlds")
    ops.add_panoramas(directory=str(tmp_path), files=[{"name": "notes.jpg"}])
    with pytest.raises(RuntimeError, match=r"notes\.jpg"):
        ops.generate()
    assert "JPEG" in addon.jobs.status.error.cure
    assert addon.collection is None and ops.generate.poll()


def test_a_crash_is_reported_with_a_log(addon, tmp_path, scripted_worker):
    scripted_worker("echo 'Traceback'; printf 'MemoryError: caf\\351'; exit 3")
    addon.ask_for(tmp_path)
    with pytest.raises(RuntimeError, match=r"code 3.*MemoryError"):
        ops.generate()
    assert b"Traceback" in addon.jobs.status.log.read_bytes()
    addon.use_worker(tmp_path / "no such python")
    with pytest.raises(RuntimeError, match="cannot be started"):
        ops.generate()


def test_the_worker_gets_its_settings_and_the_token_leaks_nowhere(
    addon, tmp_path, scripted_worker, monkeypatch
):
    token = "hf_" + "x1" * 17
    monkeypatch.setattr(addon.worker, "secrets", {})
    monkeypatch.setenv("PYTHONPATH", "/blender/modules")
    with pytest.raises(Exception, match="no token"):
        addon.worker.remember_token("my shopping list")
    addon.worker.remember_token(f" {token}\n")
    scripted_worker(f"env > '{tmp_path}/env'; printf '%s\\n' \"$@\" > '{tmp_path}/arguments'")
    addon.preferences.preferences().model_cache = str(tmp_path / "other drive")
    addon.ask_for(tmp_path)
    addon.settings.depth_model = "someone/depth"
    lora = addon.settings.loras.add()
    lora.model, lora.weight = "someone/style", 0.5
    ops.generate()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scene.blend"), compress=False)

    variables, arguments = ((tmp_path / name).read_text().splitlines() for name in ("env", "arguments"))
    assert {f"HF_TOKEN={token}", "HF_HUB_OFFLINE=1"} <= set(variables)
    assert not any(line.startswith("PYTHONPATH=") for line in variables)
    assert {"--depth-model=someone/depth", "--lora=someone/style:0.5", str(tmp_path / "other drive")} <= set(
        arguments
    )
    for file in (tmp_path / "arguments", tmp_path / "scene.blend", addon.jobs.status.log):
        assert token.encode() not in file.read_bytes()
