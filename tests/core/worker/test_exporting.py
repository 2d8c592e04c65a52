"""An export is of one version of a world, tells no date, and leaves nothing else behind."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from page_files import files_in
from sketches import done, run
from sphericaldreamer.core.worker.events import Terminal
from thumbnails import thumbnails

TITLES = {
    "IMG_20240512_143012_00_007": "Stop 1",
    "2024-05-12 14.30.12 Old harbour": "Old harbour",
    "WhatsApp Image 12 mai 2024 at 2.30.12 PM": "Stop 3",
    "Anna's garden, May 12": "Anna's garden",
    "PXL_20240512_143012345.PHOTOSPHERE": "Stop 5",
    "sun_deck_102": "sun deck 102",
}


@pytest.fixture(scope="module", autouse=True)
def small():
    with thumbnails(coarse=True):
        yield


@pytest.fixture(scope="module")
def row(photos, tmp_path_factory):
    """Long enough for its splats to come in chunks."""
    folder = tmp_path_factory.mktemp("row")
    shots = [shutil.copy(photos[k % 4], folder / f"{name}.png") for k, name in enumerate(TITLES)]
    done("generate", "--panorama", *shots, "--quality", "draft", "--spacing", 8, "--out", folder / "world")
    return folder / "world"


def test_a_stops_title_tells_no_date(row, tmp_path):
    done("export", row, "--budget", 30_000, "--out", tmp_path / "page.html")
    tour = json.loads(files_in(tmp_path / "page.html")[1]["tour.json"])
    assert [stop["name"] for stop in tour["stops"]] == list(TITLES.values())


@pytest.mark.parametrize("change", ["is done", "is under way", "ends"])
def test_an_export_during_a_change_is_of_one_world(row, tmp_path, monkeypatch, change):
    world = shutil.copytree(row, tmp_path / "world")
    reorder = ("reorder", world, "--sphere", 4, "--to", 5)

    def points():
        done("export", world, "--as", "points", "--out", tmp_path / "points.ply")
        return (tmp_path / "points.ply").read_bytes()

    def cancelling(reporter, stage, fraction):
        if stage == "Assembly":
            raise KeyboardInterrupt

    def begin():
        with monkeypatch.context() as patch:
            patch.setattr(Terminal, "progress", cancelling)
            assert run(*reorder) == 130

    before, progress = points(), Terminal.progress
    pending = [begin if change == "is under way" else lambda: done(*reorder)]
    if change == "ends":
        begin()

    def changing_meanwhile(reporter, stage, fraction):
        if stage == "Exporting joins/004" and pending:
            pending.pop()()
        progress(reporter, stage, fraction)

    monkeypatch.setattr(Terminal, "progress", changing_meanwhile)
    meanwhile = points()
    assert not pending and meanwhile == points()
    assert (meanwhile == before) == (change == "is under way")


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL], ids=["terminated", "killed"])
@pytest.mark.parametrize(("kind", "name"), [("web", "page.html"), ("splats", "splats.spz")])
def test_an_export_that_is_stopped_leaves_nothing(row, tmp_path, monkeypatch, kind, name, stop):
    out, temporary = tmp_path / "out", tmp_path / "temporary"
    temporary.mkdir()
    words = ("export", row, "--as", kind, "--budget", 30_000, "--out", out / name, "--events")
    with subprocess.Popen(
        [sys.executable, "-m", "sphericaldreamer.core.worker", *map(str, words)],
        stdout=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(temporary)},
    ) as worker:
        assert any(json.loads(line).get("stage") == "Exporting spheres/001" for line in worker.stdout)
        worker.send_signal(stop)
        worker.stdout.read()
    assert worker.returncode and not list(out.glob("*"))
    if stop == signal.SIGKILL:  # Which may also come in the moment in which the file is written.
        out.mkdir(exist_ok=True)
        (out / f".partial-{worker.pid}-7.html").write_text("half a page")
        monkeypatch.setattr("tempfile.tempdir", str(temporary))
        done("export", row, "--as", "points", "--out", out / "points.ply")
        assert [path.name for path in out.iterdir()] == ["points.ply"]
    assert not list(temporary.iterdir())


def test_a_manifest_that_is_being_replaced_is_waited_for(row, monkeypatch):
    """Windows refuses to open a file in the moment in which another takes its name."""
    refusals, read = [PermissionError(13, "Permission denied")] * 2, Path.read_bytes

    def read_on_windows(path):
        if path.name == "world.json" and refusals:
            raise refusals.pop()
        return read(path)

    monkeypatch.setattr(Path, "read_bytes", read_on_windows)
    done("objects", row)
    assert not refusals
