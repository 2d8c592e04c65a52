import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sphericaldreamer.core.geometry import wrapped
from sphericaldreamer.core.geometry.projection import unit_vectors
from sphericaldreamer.core.refine import consistview
from sphericaldreamer.core.refine.trajectories import Pose
from sphericaldreamer.core.types import Clip


def cues_like(depth):
    return np.zeros((*depth.shape, 2), np.float32), np.zeros(depth.shape, np.uint8), np.zeros(3, np.float32)


def ball_clip(steps=2):
    """From inside a ball of radius 5, whose colour tells the place."""
    cameras = tuple(consistview.fan(Pose((0.5 * step, 0, 0), 30, -10), 512) for step in range(steps))
    depths, colours = [], []
    for views in cameras:
        eye = np.array(views[0].position)
        ahead = consistview.fan_rays(views) @ eye
        depths.append((np.sqrt(ahead**2 + 25 - eye @ eye) - ahead).astype(np.float32))
        colours.append(np.rint(128 + 20 * consistview.surface_points(views, depths[-1])).astype(np.uint8))
    depth = np.stack(depths)
    return Clip(cameras, np.stack(colours), depth, depth < 0, *cues_like(depth))


def test_the_views_stand_clockwise_round_the_forward_one():
    assert [camera.yaw for camera in consistview.fan(Pose((0, 0, 0), 10, 0), 1024)] == [
        154,
        82,
        10,
        -62,
        -134,
    ]


@given(st.floats(-180, 180), st.floats(-25, 25), st.floats(-180, 180))
def test_every_direction_near_the_horizon_is_found_in_the_joined_picture(yaw, pitch, heading):
    views = consistview.fan(Pose((1, 2, 3), heading, 0), 512)
    ray = unit_vectors(np.radians([yaw]), np.radians([pitch])).astype(np.float32)
    column, row, inside = consistview.locate(3 * ray, views)
    assert inside > 0
    assert wrapped.remap(consistview.fan_rays(views), column, row) == pytest.approx(ray, abs=2e-3)


@pytest.mark.parametrize(("link", "step", "other"), [(0, 0, 0), (1, 1, 0), (2, 0, 1)])
def test_links_lead_to_the_same_surface(link, step, other):
    clip = ball_clip()
    column, row, weight = np.moveaxis(consistview.links(clip, 8)[link, step], -1, 0)
    linked = weight > 0
    there = wrapped.remap(clip.colour[other], column, row)[linked].astype(int)
    assert 0.2 < linked.mean() < 1
    assert np.abs(there - clip.colour[step, 4::8, 4::8][linked]).max() <= 1
    if link == 0:
        assert (column // clip.side != consistview.own_view(clip.cameras[0], 8))[linked].all()


def test_a_wall_is_stretched_by_as_much_as_the_camera_is_nearer_than_the_station():
    views = consistview.fan(Pose((3.0, 0, 0), 0, 0), 1024)
    depth = (2 / np.maximum(consistview.fan_rays(views)[None, ..., 0], 0.1)).astype(np.float32)
    clip = Clip((views,), np.zeros((*depth.shape, 3), np.uint8), depth, depth < 0, *cues_like(depth))
    pixels = (2 * np.pi / 1024) / (1 / 96)  # Of a view, in one of the panorama at the same distance.
    assert 2 ** consistview.stretches(clip, 4)[0, 24, 120] == pytest.approx([pixels * 5 / 2] * 2, rel=0.02)


def test_the_first_step_has_none_before_it():
    assert not consistview.links(ball_clip(), 8)[1, 0, ..., 2].any()


def test_reconciling_ends_the_disagreement_and_leaves_the_middles():
    clip = ball_clip(1)
    restored = clip.colour + np.repeat(np.array([0, 20, 0, 10, 25], np.uint8), clip.side)[:, None]
    agreed = consistview.reconcile(clip, restored)
    assert consistview.disagreement(clip, clip.colour) < 0.2
    assert consistview.disagreement(clip, restored) > 15
    assert consistview.disagreement(clip, agreed) < 1.5
    middles = np.s_[:, :, clip.side // 2 :: clip.side]
    assert np.array_equal(agreed[middles], restored[middles])
