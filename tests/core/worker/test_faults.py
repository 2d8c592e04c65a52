"""A worker that is killed or runs out of disk loses nothing, and leaves nothing running."""

import errno
import json
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from fakes import FakeModels
from sphericaldreamer.core.pipeline import placement
from sphericaldreamer.core.storage.atomic import replacing
from sphericaldreamer.core.storage.world import open_world
from sphericaldreamer.core.worker import building
from sphericaldreamer.core.worker.cli import main

WORKER = """
from fakes import FakeModels
from sphericaldreamer.core.worker import building, cli
building.open_models = lambda *_: FakeModels()
raise SystemExit(cli.main())
"""


@pytest.fixture
def command(meadow_files, tmp_path, monkeypatch):
    monkeypatch.setattr(building, "open_models", lambda *_: FakeModels())
    files = map(str, meadow_files[:2])
    return ["generate", "--panorama", *files, "--out", str(tmp_path), "--quality", "draft", "--heading", "0"]


def start(command):
    arguments = [sys.executable, "-c", WORKER, *command, "--events"]
    return subprocess.Popen(arguments, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE)


def reaches(worker, stage):
    return any(json.loads(line).get("stage") == stage for line in worker.stdout)


def test_a_worker_killed_at_every_stage_ends_with_the_same_world(command, small_world, tmp_path):
    stages = [f"Sphere 1: {stage}" for stage in ("panorama", "depth", "foreground", "background", "lift")]
    stages += [
        *(f"Join 0: {stage}" for stage in ("render", "fill", "depth", "background", "lift")),
        "Assembly",
    ]
    blenders = []
    for stage in stages:
        with start(command) as worker:
            assert reaches(worker, stage), stage
            blenders += psutil.Process(worker.pid).children()
            worker.kill()
        assert not open_world(tmp_path).complete
    assert blenders
    _, alive = psutil.wait_procs(blenders, timeout=5)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)
    assert main(command) == 0
    world = open_world(tmp_path)
    assert world.parts == small_world.parts and list(world.timings["stages"]) == ["assembly"]
    assert not list(tmp_path.rglob(".partial*"))


def test_a_second_job_is_refused_and_a_killed_blender_is_a_message(command, small_world, tmp_path, capsys):
    with start(command) as worker:
        assert reaches(worker, "Sphere 0: depth")
        assert main(command) == 2 and "Another job" in capsys.readouterr().err
        assert reaches(worker, "Join 0: render")
        while not (children := psutil.Process(worker.pid).children()):
            time.sleep(0.01)
        children[0].kill()
        assert "Blender stopped" in json.loads(worker.stdout.readlines()[-1])["cause"]
    assert worker.returncode == 2
    assert main(command) == 0
    world = open_world(tmp_path)
    assert world.parts == small_world.parts and "foreground" not in world.timings["stages"]


def test_a_full_disk_is_a_message_and_keeps_the_old_file(world_copy, command, monkeypatch, capsys):
    def overflow(path, cloud):
        with replacing(path) as scratch:
            scratch.write_bytes(b"ply")
            raise OSError(errno.ENOSPC, "No space left on device")

    points = world_copy.file("spheres/001/points.ply").read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(placement, "write_points", overflow)
        assert main(["redo", str(world_copy.folder), "--sphere", "1"]) == 2
    assert "Free some disk space" in capsys.readouterr().err
    assert world_copy.file("spheres/001/points.ply").read_bytes() == points
    assert main(["revert", str(world_copy.folder), "--sphere", "1"]) == 0
    assert open_world(world_copy.folder).parts == world_copy.parts
