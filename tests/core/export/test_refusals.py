import json
import shutil

import pytest
from sphericaldreamer.core.export import gltf
from sphericaldreamer.core.export.mesh import file as mesh_file
from sphericaldreamer.core.worker.cli import main


def refusal(capsys, folder, path, options=""):
    assert main(["export", str(folder), "--out", str(path), "--events", *options.split()]) == 2
    error = json.loads(capsys.readouterr().out.splitlines()[-1])
    assert error["cure"]
    return error["cause"]


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("world.obj", "", "not a name for"),
        ("world.glb", "--as splats", "not a name for"),
        ("world.glb", "--parts spheres/002", "no finished part"),
        ("world.glb", "--parts ../other", "no finished part"),
        ("world.glb", "--sky 2", "no sphere 2"),
        ("world.glb", "--include no-such.glb", "cannot be included"),
        ("world.glb", "--staging no-such.json", "no description"),
        ("world.glb", "--budget 0", "budget"),
        ("world.glb", "--budget 5999", "budget"),
        ("world.glb", "--matrix 1 0 0 0 0 1 0 0 0 0 0 0 0 0 0 1", "flattens"),
        ("world.glb", "--matrix 1 0 0 0 0 1 0 0 0 0 1 0 5 0 0 1", "not an object's transform"),
        ("world.glb", "--matrix nan 0 0 0 0 1 0 0 0 0 1 0 0 0 0 1", "not an object's transform"),
    ],
)
def test_bad_requests_write_nothing(hedge_world, tmp_path, capsys, name, options, cause):
    assert cause in refusal(capsys, hedge_world.folder, tmp_path / name, options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("kept", [0, 10, 5000])
def test_an_included_file_that_is_cut_short_is_refused(hedge_world, hedge_glb, tmp_path, capsys, kept):
    (tmp_path / "own.glb").write_bytes(hedge_glb.read_bytes()[:kept])
    assert "cannot be included" in refusal(
        capsys, hedge_world.folder, tmp_path / "a.glb", f"--include {tmp_path}/own.glb"
    )


def test_the_worlds_own_folders_take_no_export(hedge_world, capsys):
    own = hedge_world.file("joins/000/points.ply")
    assert "own files" in refusal(capsys, hedge_world.folder, own, "--as points")


@pytest.mark.parametrize(
    ("kind", "name"), [("mesh", "old.glb"), ("splats", "old.ply"), ("points", "old.glb")]
)
@pytest.mark.parametrize("damage", ["cut short", "missing"])
def test_a_failure_half_way_keeps_the_old_file(hedge_world, tmp_path, capsys, kind, name, damage):
    folder = shutil.copytree(hedge_world.folder, tmp_path / "world")
    for file in (folder / "joins/000").rglob("*.*"):
        if damage == "cut short":
            file.write_bytes(file.read_bytes()[:100])
        elif (file.name == "points.npz") == (kind == "points"):
            file.unlink()
    old = tmp_path / name
    old.write_text("yesterday's")
    assert "000" in refusal(capsys, folder, old, f"--as {kind} --budget 6000")
    assert old.read_text() == "yesterday's" and sorted(tmp_path.iterdir()) == [old, folder]


def test_an_unfinished_world_gives_only_the_parts_that_are_named(hedge_world, tmp_path, capsys):
    folder = shutil.copytree(hedge_world.folder, tmp_path / "world")
    manifest = folder / "world.json"
    manifest.write_text(json.dumps({**json.loads(manifest.read_text()), "complete": False}))
    assert "not finished" in refusal(capsys, folder, tmp_path / "a.glb")
    assert main(["export", str(folder), "--out", str(tmp_path / "a.glb"), "--parts", "joins/000"]) == 0


def test_more_than_a_glb_holds_is_refused(hedge_world, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(gltf, "MAX_BYTES", 100_000)
    assert "4 GB" in refusal(capsys, hedge_world.folder, tmp_path / "a.glb", "--as points")
    assert "4 GB" in refusal(capsys, hedge_world.folder, tmp_path / "a.glb", "--budget 6000")
    monkeypatch.setattr(mesh_file, "MAX_PARTS", 2)
    assert "too many" in refusal(capsys, hedge_world.folder, tmp_path / "a.glb")
    assert not list(tmp_path.iterdir())
