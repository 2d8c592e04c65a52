"""Photographs that are placed by hand. What the commands make of it is tested with the core."""

import math
from dataclasses import replace

import bpy
import pytest
from addon.lit_world import core
from addon.test_panels import sidebar

ops = bpy.ops.sphericaldreamer


@pytest.fixture
def asked(project, scripted_worker, tmp_path):
    """A function that gives what the worker was last asked to do."""
    scripted_worker(f"""echo "$@" > "{tmp_path}/words"; echo '{{"event": "done"}}'""")
    return (tmp_path / "words").read_text


def test_a_photograph_is_placed_where_its_handle_is_left(addon, asked):
    world, pose = addon.world, core(addon, "route.poses").Pose
    replace(world, headings=[90.0, 0.0]).save()
    ops.take_handle(index=1, placing=True)
    (handle,) = addon.objects("handle")
    handle.location, handle.rotation_euler.z = (1, 2, 0.5), math.radians(140)
    assert "one place with 0 (meadow 0), 2.3 m off" in sidebar(addon)
    ops.apply_handle()
    assert "--sphere=1 --beside=0 --turn=50.00 --at 2.000 -1.000 0.500" in asked()
    poses = [pose(0, (k, 0, 0), 0, (0, 0, 0), 1.7, "guess") for k in range(2)]
    parts = {name: revision for name, revision in world.parts.items() if name != "joins/000"}
    replace(world, poses=poses, parts=parts, fixed_graph=None).save()
    ops.reload()
    assert len(addon.objects()) == 2 and "is a guess: too little" in sidebar(addon)


def test_the_panel_names_a_photograph_that_is_not_placed(addon, project):
    world, pose = addon.world, core(addon, "route.poses").Pose
    stops = (*world.spec.stops, replace(world.spec.stops[1], id=2))
    poses = [*(pose(0, (k, 0, 0), 0, (0, 0, 0), 1.7) for k in range(2)), None]
    stood = {"headings": [0] * 3, "spacings": [8] * 3, "apart": ["", ""], "aside": [2], "fixed_graph": None}
    replace(world, spec=replace(world.spec, stops=stops), poses=poses, **stood).save()
    ops.choose(index=2)
    assert all(
        text in sidebar(addon) for text in ("Not placed: 2 (meadow 1)", "Give It a Join", "By Its Handle")
    )


def test_clicks_reach_the_worker_in_pairs(addon, asked):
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
    assert f"--sphere=1 --beside=0 {same}" in asked()
