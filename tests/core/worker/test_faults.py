"""A worker that is killed or runs out of disk loses nothing, and leaves nothing running."""

import errno
import json
import subprocess
import sys
from pathlib import Path

import pytest
import sketches
from fakes import FakeModels
from sketches import done, files, refused
from sphericaldreamer.core.storage.atomic import replacing
from sphericaldreamer.core.storage.manifest import open_world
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
    photos = map(str, meadow_files[:2])
    return [
        "generate",
        "--panorama",
        *photos,
        "--out",
        str(tmp_path),
        "--quality",
        "draft",
        "--heading",
        "0",
        "--spacing",
        "8",
    ]


def start(command):
    arguments = [sys.executable, "-c", WORKER, *command, "--events"]
    return subprocess.Popen(arguments, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE)


def reaches(worker, stage):
    return any(json.loads(line).get("stage") == stage for line in worker.stdout)


def test_a_killed_worker_and_a_second_job_change_nothing(command, small_world, tmp_path, capsys):
    with start(command) as worker:
        assert reaches(worker, "Sphere 0: depth")
        assert main(command) == 2 and "Another job" in capsys.readouterr().err
        assert reaches(worker, "Join 0: render")
        worker.kill()

    with start(command) as worker:
        assert reaches(worker, "Join 0: lift")
        worker.kill()
    assert not open_world(tmp_path).complete

    assert main(command) == 0
    world = open_world(tmp_path)
    assert world.parts == small_world.parts
    assert set(world.timings["stages"]) == {"heading", "lift", "assembly"}
    assert not list(tmp_path.rglob(".partial*"))


def test_a_full_disk_is_a_message_and_loses_nothing(folder, monkeypatch, capsys):
    def overflow(path, cloud):
        with replacing(path) as scratch:
            scratch.write_bytes(b"ply")
            raise OSError(errno.ENOSPC, "No space left on device")

    before = open_world(folder).parts, files(folder, "spheres/001/sheets")
    with monkeypatch.context() as patch:
        patch.setattr(sketches, "pack_points", overflow)
        refused(capsys, "Free some disk space", "redo", folder, "--sphere", 1)
    done("revert", folder, "--sphere", 1)
    assert (open_world(folder).parts, files(folder, "spheres/001/sheets")) == before
