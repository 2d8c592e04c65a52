import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sphericaldreamer.core.geometry import wrapped
from sphericaldreamer.core.geometry.projection import unit_vectors
from sphericaldreamer.core.refine import consistview
from sphericaldreamer.core.refine.trajectories import Pose
from sphericaldreamer.core.types import Clip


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
    return Clip(cameras, np.stack(colours), depth, depth < 0)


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


def test_overlaps_lead_to_the_same_surface_in_another_view():
    clip = ball_clip(1)
    column, row, weight = consistview.overlaps(clip.cameras[0])
    both = weight > 0
    assert 0.2 < both.mean() < 1
    assert (
        np.abs(wrapped.remap(clip.colour[0], column, row)[both].astype(int) - clip.colour[0][both]).max() <= 1
    )
    assert (column // clip.side != np.arange(5 * clip.side) // clip.side)[both].all()


def test_reconciling_ends_the_disagreement_and_leaves_the_middles():
    clip = ball_clip(1)
    restored = clip.colour + np.repeat(np.array([0, 20, 0, 10, 25], np.uint8), clip.side)[:, None]
    agreed = consistview.reconcile(clip, restored)
    assert consistview.disagreement(clip, clip.colour) < 0.2
    assert consistview.disagreement(clip, restored) > 15
    assert consistview.disagreement(clip, agreed) < 1.5
    middles = np.s_[:, :, clip.side // 2 :: clip.side]
    assert np.array_equal(agreed[middles], restored[middles])
