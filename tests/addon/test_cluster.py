import bpy
import pytest

ops = bpy.ops.sphericaldreamer


def test_the_preference_sends_the_models_away_and_no_file_holds_the_key(addon, scripted_worker, tmp_path):
    def arguments():
        return (tmp_path / "arguments").read_text().splitlines()

    scripted_worker(f"printf '%s\\n' \"$@\" > '{tmp_path}/arguments'")
    preferences, key = addon.preferences.preferences(), "-----BEGIN PRIVATE KEY-----\nmadeUpForThisTest"
    (file := tmp_path / "cluster.json").write_text(key)
    addon.ask_for(tmp_path)
    preferences.model_cache, preferences.cluster = str(tmp_path), str(file)
    with pytest.raises(RuntimeError, match="Blender is offline"):
        ops.generate()
    bpy.context.preferences.system.use_online_access = True
    ops.generate()
    assert arguments()[arguments().index("--cluster") + 1] == str(file) and "--model-cache" not in arguments()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scene.blend"), compress=False)
    for saved in (tmp_path / "scene.blend", addon.jobs.status.log):
        assert b"madeUp" not in saved.read_bytes()

    presets = addon.request.presets_for("auto", generative=True)
    assert "light or best, on the cluster, by its smallest card" in addon.request.download_facts(presets)[0]
    assert not any(addon.request.gigabytes_left(presets))
    preferences.cluster = "localhost:8786"
    ops.check_cluster()
    assert {"doctor", "--cluster", "localhost:8786"} <= set(arguments())
    preferences.cluster = key
    assert not preferences.cluster and "text of its key" in str(addon.jobs.status.error)
