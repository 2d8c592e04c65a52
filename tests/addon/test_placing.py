"""Photographs that are placed by hand. What the commands make of it is tested with the core."""

import math
from dataclasses import replace

import bpy
import numpy as np
import pytest
from addon.lit_world import core
from addon.test_panels import sidebar

ops = bpy.ops.sphericaldreamer


def test_a_photograph_joins_a_site_where_its_handle_is_left(addon, project):
    before = addon.world
    ops.take_handle(index=1, placing=True)
    (handle,) = addon.objects("handle")
    handle.location, handle.rotation_euler.z = (1, 2, 0), math.radians(before.yaw(0) + 50)
    assert "one place with 0 (meadow 0), 2.2 m off" in sidebar(addon).replace("  ", " ")
    ops.apply_handle()
    after = addon.world
    step = complex(*(after.stations[1] - after.stations[0])[:2])
    seen = (1 + 2j) * np.exp(1j * np.radians(after.yaw(0) - before.yaw(0)))
    assert not after.graph.joins and abs(step - seen) < 0.02
    assert (after.yaw(1) - after.yaw(0)) % 360 == pytest.approx(50, abs=0.8)
    ops.choose(index=1)
    assert all(text in sidebar(addon) for text in ("Place Again", "take_back_by_hand", "is a guess"))


def test_the_panel_names_a_photograph_that_is_not_placed(addon, project):
    world, pose = addon.world, core(addon, "route.poses").Pose
    stops = (*world.spec.stops, replace(world.spec.stops[1], id=2))
    poses = [*(pose(0, (k, 0, 0), 0, (0, 0, 0), 1.7) for k in range(2)), None]
    stood = {"headings": [0] * 3, "spacings": [8] * 3, "apart": ["", ""], "fixed_graph": None}
    replace(world, spec=replace(world.spec, stops=stops), poses=poses, **stood).save()
    assert "Not placed: 2 (meadow 1)" in sidebar(addon)


def test_clicks_reach_the_worker_in_pairs(addon, project, scripted_worker, tmp_path):
    scripted_worker(f'echo "$@" > "{tmp_path}/words"')
    sites = addon.registration.ops.sites
    marks = sites.marks_on(bpy.context, [1, 0])
    for which, pixel in (
        (0, (1, 1)),
        (0, (2, 2)),
        (1, (3, 3)),
        (1, (9, 9)),
        (0, (8, 8)),
        (0, (4, 4)),
        (1, (5, 5)),
    ):
        sites.mark(marks, which, pixel)
    sites.unmark(marks, 1, (8, 9))
    ops.click_photographs(index=1, beside=0)
    same = "--same 2.00 2.00 3.00 3.00 --same 4.00 4.00 5.00 5.00 --events"
    assert f"--sphere=1 --beside=0 {same}" in (tmp_path / "words").read_text()
