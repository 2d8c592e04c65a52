"""Thirty stops are reordered. All keys are the real ones, but each sphere is one slab and has no join."""

from dataclasses import replace

import numpy as np
import pytest
from fakes import FakeModels, save_meadow
from sphericaldreamer.core.pipeline import build, stage1_spheres
from sphericaldreamer.core.pipeline.placement import Placement
from sphericaldreamer.core.pipeline.survey import Survey
from sphericaldreamer.core.route.frames import Frame
from sphericaldreamer.core.spec import Stop, WorldSpec
from sphericaldreamer.core.storage.sheets import read_sheets
from sphericaldreamer.core.storage.steps import file_stamp
from sphericaldreamer.core.storage.world import sphere_name
from sphericaldreamer.core.types import Layer, Sheet
from sphericaldreamer.core.worker.events import Silent
from thumbnails import thumbnails

AHEAD = np.float32([[(2, 0, -1.7), (3, 0, -1.7)], [(2, 1, -1.7), (3, 1, -1.7)]])
BENT = ((0, 0, 0), (81.2, 60.9, 0), (-38.8, 220.9, 0))  # A right angle, which crowds stops 13 to 16.


def slab(placement, index):
    positions = Frame(yaw=placement.yaw(index)).turn(AHEAD)
    return [Sheet("slab", Layer.GROUND, positions, np.zeros((2, 2, 3), np.uint8), np.ones((2, 2), bool))]


def geometry(world, index):
    folder = world.file(sphere_name(index))
    return {path.name: file_stamp(path) for path in (*folder.glob("points*"), *folder.glob("sheets/*"))}


@pytest.mark.parametrize(
    ("path", "spacing", "true_size", "remade"),
    [((), None, False, set()), (BENT, 7.0, False, {13, 14, 15, 16}), ((), None, True, {1, 28})],
    ids=["straight", "bent", "open"],
)
def test_only_a_stop_that_comes_to_a_bend_or_beside_an_open_end_is_rewritten(
    tmp_path, monkeypatch, path, spacing, true_size, remade
):
    monkeypatch.setattr(Placement, "sheets", slab)
    monkeypatch.setattr(build, "fuse_pairs", lambda *_: None)
    monkeypatch.setattr(Survey, "_prefill", lambda *_: (AHEAD > 0, None))
    for name in ("keep_own_sky", "lend_skies"):
        monkeypatch.setattr(stage1_spheres, name, lambda *_: None)
    photo = str(save_meadow(tmp_path / "meadow.png", width=256))
    stops = tuple(Stop(photo, heading=11.0 * k, spacing=6 + 0.37 * (k % 5), id=k) for k in range(30))
    spec = WorldSpec(stops, quality="draft", path=path, spacing=spacing, true_size=true_size)
    order = [0, *range(20, 29), *range(1, 20), 29]
    with thumbnails():
        before = build.build_world(spec, tmp_path / "world", FakeModels(), None, Silent())
        stamps = [geometry(before, k) for k in range(30)]
        after = build.build_world(
            replace(spec, stops=tuple(stops[k] for k in order)), before.folder, FakeModels(), None, Silent()
        )
    rewritten = {k for index, k in enumerate(order) if geometry(after, index) != stamps[k]}
    assert all(stamps) and rewritten == remade | {order[index] for index in remade}
    for index in range(30):
        seen = Frame(tuple(after.stations[index]), after.yaw(index)).apply(AHEAD)
        assert np.allclose(read_sheets(after, sphere_name(index))[0].positions, seen, atol=0.02)
