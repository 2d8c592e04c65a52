"""Worlds of every released format open, and no damaged manifest gets past a message.

Each folder in tests/formats is a world of that format, thinned to a few hundred points. Never remake one.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sphericaldreamer.core.errors import UserError
from sphericaldreamer.core.storage.images import read_colour
from sphericaldreamer.core.storage.sheets import read_sheets
from sphericaldreamer.core.storage.world import FORMAT, open_world
from sphericaldreamer.core.types import Camera, Layer

FORMATS = Path(__file__).parents[2] / "formats"
MANIFEST = (FORMATS / str(FORMAT) / "world.json").read_text(encoding="utf-8")


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_stored_world_opens_whole(version, tmp_path, renderer):
    world = open_world(shutil.copytree(FORMATS / str(version), tmp_path / "world")).require_complete()
    assert world.finished_parts() == ["spheres/000", "joins/000", "spheres/001"]
    assert world.stations.tolist() == [[0, 0, 1.7], [8, 0, 1.7]]
    assert len(world.safe_region) == len(world.route.line)
    assert {sheet.layer for sheet in read_sheets(world, "spheres/000")} == {Layer.GROUND, Layer.FOREGROUND}
    renderer.load([world.points(part) for part in world.finished_parts()])
    view = renderer.render(Camera((4, 0, 1.7), 64, 32), read_colour(world.file("sky.png")))
    assert np.median(view.depth[-3:][view.mask[-3:]]) == pytest.approx(1.7, abs=0.15)
    assert view.colour[:4, :, 2].min() > 240


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_manifest_saved_by_a_windows_editor_opens(tmp_path, encoding):
    (tmp_path / "world.json").write_text(MANIFEST, encoding=encoding, newline="\r\n")
    assert open_world(tmp_path).spec == open_world(FORMATS / str(FORMAT)).spec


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


@settings(max_examples=600)
@given(st.sampled_from(list(places(json.loads(MANIFEST)))[1:]), json_values)
def test_any_change_to_a_manifest_gives_a_sound_world_or_a_message(tmp_path_factory, trail, value):
    manifest = holder = json.loads(MANIFEST)
    for key in trail[:-1]:
        holder = holder[key]
    holder[trail[-1]] = value
    folder = tmp_path_factory.getbasetemp() / "fuzzed"
    folder.mkdir(exist_ok=True)
    (folder / "world.json").write_text(json.dumps(manifest))
    try:
        world = open_world(folder)
        assert np.isfinite(world.stations).all()
    except UserError as error:
        assert error.cause and error.cure
    else:
        world.save()
        assert open_world(folder).spec == world.spec
