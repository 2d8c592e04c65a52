"""Masks and the ground under them, on a scene with a known answer."""

import numpy as np
import pytest
from fakes import EYE_HEIGHT, FakeMasks, meadow
from sphericaldreamer.core.geometry import wrapped
from sphericaldreamer.core.geometry.projection import panorama_rays
from sphericaldreamer.core.panorama.depth import SKY_DEPTH
from sphericaldreamer.core.panorama.foreground import depth_edges, find_foreground, foreground_score
from sphericaldreamer.core.panorama.terrain import fit_terrain


@pytest.fixture(scope="module")
def scene():
    colour, depth, posts = meadow()
    return colour, np.minimum(depth, SKY_DEPTH), np.isinf(depth), posts


def overlap(first, second):
    return (first & second).sum() / (first | second).sum()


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
            patch[0, -60:-10, 100:200] = 8
            return np.concatenate([logits, patch]), np.append(scores, 1)

    found = find_foreground(colour, depth, sky, np.ones_like(sky), AlsoGround(), EYE_HEIGHT)
    assert overlap(found, posts) > 0.97
    assert found[:, 0].any() and found[:, -1].any()


def test_a_slope_is_kept_and_what_stands_on_it_is_not_ground(scene):
    _, depth, _, posts = scene
    rays = panorama_rays(1024)
    slope = EYE_HEIGHT / np.maximum(0.15 * rays[..., 0] - rays[..., 2], 1e-3)
    terrain = fit_terrain(np.where(posts, np.minimum(depth, slope), slope), slope < 100, EYE_HEIGHT)
    plan = np.array([[0, 0], [6, 0], [-4, 0], [0.5, 3]])
    assert np.allclose(terrain.height(plan), 0.15 * plan[:, 0] - EYE_HEIGHT, atol=0.08)
