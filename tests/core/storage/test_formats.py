"""Worlds of every released format open, and no damaged manifest gets past a message.

Each folder in tests/formats is a world that a release wrote, thinned to a few hundred points. Never remake
one. `1-edited` has a photograph with private tags, a prompt, a redo, edits and a refinement, and in
`view.png` what that release rendered from between its stations.
"""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from sketches import done, files, outcome, places_of, run, sketch, stopped_at
from sphericaldreamer.core.errors import UserError
from sphericaldreamer.core.storage.changes.snapshots import open_finished
from sphericaldreamer.core.storage.images import read_colour, read_pixels
from sphericaldreamer.core.storage.manifest import open_world
from sphericaldreamer.core.storage.ply import read_points
from sphericaldreamer.core.storage.sheets import read_sheets
from sphericaldreamer.core.types import Layer, PointCloud
from sphericaldreamer.core.worker import building
from sphericaldreamer.core.worker.events import Silent

FORMATS = Path(__file__).parents[2] / "formats"
EDITED = FORMATS / "1-edited"
EDITS = ("spheres/000/panorama.png", "joins/000/panorama.png", "sky.png")
SHELVED = next(EDITED.glob("history/edits-*/spheres/background.png"))
PRIVATE = (b"OWNER-OF-THE-CAMERA", b"SERIAL-0042", b"GPS-DATUM-HERE")


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(EDITED, tmp_path / "world")


@pytest.mark.parametrize("name", ["1", "1-edited"])
def test_a_stored_world_opens_whole(name):
    world = open_world(FORMATS / name).require_complete()
    assert world.finished_parts() == ["spheres/000", "joins/000", "spheres/001"]
    assert world.stations.tolist() == [[0, 0, 1.7], [8, 0, 1.7]]
    assert world.safe_region.holds(world.graph.links[0].line).all()
    for part in map(world.shown, world.finished_parts()):
        assert len(read_sheets(world, part)) == len(list(world.file(part, "sheets").glob("*.exr")))
    assert {sheet.layer for sheet in read_sheets(world, "spheres/000")} == {Layer.GROUND, Layer.FOREGROUND}


def test_a_format_1_world_renders_and_exports_as_it_did(old, tmp_path, monkeypatch):
    monkeypatch.delattr(building, "open_models")
    (old / "spheres/000/sheets/ground-surface (conflicted copy).png").write_text("half a file")
    before, view = files(old), tmp_path / "view.png"
    done("render", old, "--at", 4, 0, 1.7, "--equirect", "--width", 96, "--samples", 1, "--out", view)
    assert np.abs(read_pixels(view).astype(int) - read_pixels(EDITED / "view.png")).mean() < 0.5
    done("export", old, "--as", "points", "--out", tmp_path / "points.ply")
    parts = ("spheres/000", "joins/000", "spheres/001")
    refined = PointCloud.join([read_points(old / "refined" / part / "points.ply", "") for part in parts])
    exported = read_points(tmp_path / "points.ply", "")
    assert np.array_equal(exported.colours, refined.colours)
    assert np.allclose(exported.positions, refined.positions)
    assert files(old) == before
    done("refine", old, "--off")
    done("export", old, "--out", tmp_path / "mesh.glb")
    assert open_world(old).is_outdated and open_world(old).shown("spheres/000") == "spheres/000"


def test_changing_a_format_1_world_rebuilds_it_and_keeps_edits_and_the_old_version(old, monkeypatch, capsys):
    sketch(monkeypatch)
    was, before = open_world(old), files(old)
    done("extend", old, "--prompt", "a cave")
    assert "rebuilt by the new one" in capsys.readouterr().err
    world, kept = open_world(old).require_complete(), open_world(old / "method-1").require_complete()
    assert not world.is_outdated and not set(world.parts.values()) & set(was.parts.values())
    assert world.headings[:2] == was.headings and world.spec.spacing == 8
    for name in (*EDITS, "spheres/001/painted.png"):
        assert (old / name).read_bytes() == before[name]
    assert not list(old.glob("*/*/sheets/ground-surface.*")) and not (old / "refined").exists()
    assert kept.revisions() == was.revisions()
    shown = ("spheres", "joins", "refined")
    assert files(kept.folder, *shown) == files(EDITED, *shown)
    assert (kept.folder / "sky.png").read_bytes() == before["sky.png"]

    assert all(tag in before[was.spec.stops[0].panorama] for tag in PRIVATE)
    assert not [name for name, content in files(old).items() if any(tag in content for tag in PRIVATE)]
    assert np.array_equal(
        *(read_colour(one.file(one.spec.stops[0].panorama)) for one in (world, open_world(EDITED)))
    )

    done("revert", old, "--sphere", 1)
    assert places_of(SHELVED.read_bytes(), old) == ["spheres/001/background.png"]
    assert (old / "spheres/001/painted.png").read_bytes() == next(
        EDITED.glob("history/*/painted.png")
    ).read_bytes()


def test_a_rebuild_may_be_stopped_anywhere(old, tmp_path, monkeypatch):
    sketch(monkeypatch)
    with stopped_at(monkeypatch, None) as changes:
        done("redo", old, "--sphere", 1)
    for moment in range(0, len(changes), len(changes) // 6):
        stopped = shutil.copytree(EDITED, tmp_path / str(moment))
        with stopped_at(monkeypatch, moment):
            assert run("redo", stopped, "--sphere", 1) == 130
        assert open_finished(stopped, Silent()).complete
        done("redo", stopped, "--sphere", 1)
        assert outcome(stopped) == outcome(old)
        assert files(stopped, "method-1") == files(old, "method-1")
    assert any(place.startswith("edits/") for place in places_of((EDITED / EDITS[1]).read_bytes(), old))


def test_a_stopped_rebuild_finds_a_source_that_it_has_converted(tmp_path, monkeypatch):
    sketch(monkeypatch)
    old = shutil.copytree(FORMATS / "1", tmp_path / "world")
    source = next(old.glob("sources/*/meadow 0.png"))
    Image.fromarray(read_colour(source)).save(source.with_suffix(".tif"))
    source.unlink()
    (old / "world.json").write_text((old / "world.json").read_text().replace("0.png", "0.tif"))
    with stopped_at(monkeypatch, 90):
        assert run("extend", old, "--prompt", "a cave") == 130
    assert open_world(old).past.unfinished
    done("extend", old, "--prompt", "a cave")
    assert len(open_world(old).spec.stops) == 3 and list(source.parent.iterdir()) == [source]


def test_a_format_1_world_with_an_empty_manifest_is_taken_up_with_its_edits(old, tmp_path, monkeypatch):
    sketch(monkeypatch)
    spec = json.loads((old / "world.json").read_bytes())["spec"]
    (tmp_path / "spec.json").write_text(json.dumps(spec))
    (old / "world.json").write_bytes(b"")
    done("generate", "--spec", tmp_path / "spec.json", "--out", old)
    assert all((old / name).read_bytes() == (EDITED / name).read_bytes() for name in EDITS)
    assert places_of(SHELVED.read_bytes(), old)[0].startswith("edits/")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_manifest_saved_by_a_windows_editor_opens(tmp_path, encoding):
    (tmp_path / "world.json").write_text(
        (EDITED / "world.json").read_text(), encoding=encoding, newline="\r\n"
    )
    assert open_world(tmp_path).spec == open_world(EDITED).spec


def places(value, trail=()):
    yield trail
    children = (
        value.items() if isinstance(value, dict) else enumerate(value[:2]) if isinstance(value, list) else ()
    )
    for key, child in children:
        yield from places(child, (*trail, key))


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | st.just("a\0b"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=6,
)


@pytest.fixture(scope="module")
def manifests(tmp_path_factory):
    """One world in every format, and a folder to try changed ones in."""
    world = open_world(EDITED)
    world.folder = tmp_path_factory.mktemp("fuzzed")
    world.save()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda _: None)
        yield [(folder / "world.json").read_bytes() for folder in (EDITED, world.folder)], world.folder


@settings(max_examples=300)
@given(st.data(), json_values)
def test_any_change_to_a_manifest_gives_a_sound_world_or_a_message(manifests, data, value):
    texts, folder = manifests
    manifest = holder = json.loads(texts[data.draw(st.integers(0, len(texts) - 1))])
    trail = data.draw(st.sampled_from(list(places(manifest))[1:]))
    for key in trail[:-1]:
        holder = holder[key]
    holder[trail[-1]] = value
    (folder / "world.json").write_text(json.dumps(manifest))
    try:
        world = open_world(folder)
        assert np.isfinite(world.stations).all()
    except UserError as error:
        assert error.cause and error.cure
    else:
        world.save()
        assert open_world(folder).spec == world.spec
