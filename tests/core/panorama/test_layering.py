"""Depth, sky and the layered panorama, on a scene with a known answer."""

import numpy as np
import pytest
from fakes import EYE_HEIGHT, FakeDepth, FakeMasks, meadow
from sphericaldreamer.core.fusion.heading import clearest_heading
from sphericaldreamer.core.geometry import wrapped
from sphericaldreamer.core.geometry.projection import panorama_rays
from sphericaldreamer.core.panorama import layering
from sphericaldreamer.core.panorama.depth import SKY_DEPTH, estimate_depth
from sphericaldreamer.core.panorama.foreground import depth_edges, foreground_score, hull
from sphericaldreamer.core.panorama.terrain import fit_terrain
from sphericaldreamer.core.types import LayeredPanorama


@pytest.fixture(scope="module")
def scene():
    colour, depth, posts = meadow()
    return colour, np.minimum(depth, SKY_DEPTH), np.isinf(depth), posts


def overlap(first, second):
    return (first & second).sum() / (first | second).sum()


@pytest.mark.parametrize("eye_height", [EYE_HEIGHT, 1.2])
def test_views_with_any_scale_and_shift_align_to_metres(scene, eye_height):
    colour, true, true_sky, _ = scene
    depth, sky = estimate_depth(colour, FakeDepth(), eye_height)
    assert np.abs(depth / true * EYE_HEIGHT / eye_height - 1)[true < 8].mean() < 0.03
    assert overlap(sky, true_sky) > 0.98


@pytest.mark.parametrize(
    ("box_depth", "score"), [(2, np.log(4)), (8, 0), (32, -np.log(4))], ids=["box", "decal", "pit"]
)
def test_the_score_is_the_outward_jump_in_log_depth(box_depth, score):
    mask = np.zeros((256, 512), bool)
    mask[100:150, 200:260] = True
    depth = np.where(mask, box_depth, 8).astype(np.float32)
    edges = wrapped.dilate(depth_edges(depth, np.zeros_like(depth)), 1)
    assert foreground_score(mask, np.log(depth), edges, epsilon=3) == pytest.approx(score, abs=0.02)


def test_posts_are_foreground_even_on_the_seam_and_a_patch_of_ground_is_not(scene):
    colour, depth, sky, posts = scene

    class AlsoGround(FakeMasks):
        def segment(self, picture, prompts, detail):
            logits, scores = super().segment(picture, prompts)
            patch = np.full_like(logits[:1], -8)
            patch[0, 300:350, 100:200] = 8
            return np.concatenate([logits, patch]), np.append(scores, 1)

    found = layering.find_foreground(colour, depth, sky, np.ones_like(sky), AlsoGround(), EYE_HEIGHT)
    assert overlap(found, posts) > 0.97
    assert found[:, 0].any() and found[:, -1].any()


def test_behind_a_post_lies_the_ground_and_above_the_ground_the_hull(scene):
    _, depth, sky, posts = scene
    bare = meadow(posts=())[1]
    walled = np.minimum(depth, 30 + 10 * panorama_rays(1024)[..., 1])
    behind = layering.background_depth(walled, np.zeros_like(sky), posts, EYE_HEIGHT)
    assert np.allclose(behind[posts & (bare < 10)], bare[posts & (bare < 10)], rtol=0.05)
    high = posts & np.isinf(bare) & (panorama_rays(1024)[..., 2] > 0.1)
    assert np.allclose(behind[high], np.broadcast_to(hull(walled, ~posts), posts.shape)[high], rtol=0.02)
    assert (behind[~layering.hidden_by(posts)] == walled[~layering.hidden_by(posts)]).all()


def test_a_slope_is_kept_and_what_stands_on_it_is_not_ground(scene):
    _, depth, _, posts = scene
    rays = panorama_rays(1024)
    slope = EYE_HEIGHT / np.maximum(0.15 * rays[..., 0] - rays[..., 2], 1e-3)
    terrain = fit_terrain(np.where(posts, np.minimum(depth, slope), slope), slope < 100, EYE_HEIGHT)
    plan = np.array([[0, 0], [6, 0], [-4, 0], [0.5, 3]])
    assert np.allclose(terrain.height(plan), 0.15 * plan[:, 0] - EYE_HEIGHT, atol=0.08)


@pytest.mark.parametrize("exit_", [0.0, 180.0])
def test_the_path_leaves_through_the_one_gap_in_a_fence(exit_):
    angles = np.radians(np.arange(100, 401, 15))  # Open from 40° to 100°.
    colour, depth, posts = meadow(posts=3 * np.stack([np.cos(angles), np.sin(angles)], axis=1))
    sky, depth = np.isinf(depth), np.minimum(depth, SKY_DEPTH)
    panorama = LayeredPanorama(colour, depth, sky, posts, colour, depth)
    heading = clearest_heading(
        panorama, fit_terrain(depth, ~sky & ~posts, EYE_HEIGHT), EYE_HEIGHT, [exit_], [], None
    )
    assert (exit_ - heading) % 360 == pytest.approx(70, abs=10)
