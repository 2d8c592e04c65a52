from dataclasses import replace

import numpy as np
import pytest
from sphericaldreamer.core.evaluation.poses import view_camera
from sphericaldreamer.core.geometry.colour import to_linear
from sphericaldreamer.core.geometry.projection import camera_rays, lengths, panorama_pixels, panorama_rays
from sphericaldreamer.core.research.scenes.landscapes import canyon
from sphericaldreamer.core.research.true_walk import TrueWalk
from sphericaldreamer.core.research.truth import Truth, station
from sphericaldreamer.core.spec import PANORAMA_WIDTHS
from sphericaldreamer.core.storage.images import read_colour
from sphericaldreamer.core.worker.blender import BlenderChild
from sphericaldreamer.core.worker.commands.research.benchmark import SCENES

WIDTH = 256


@pytest.fixture(scope="module")
def blender():
    with BlenderChild() as child:
        yield child


@pytest.fixture(autouse=True)
def small_panoramas(monkeypatch):
    monkeypatch.setitem(PANORAMA_WIDTHS, "draft", WIDTH)


def look_up(panorama, vectors):
    column, row = panorama_pixels(vectors, WIDTH)
    return panorama[np.rint(row).astype(int).clip(0, WIDTH // 2 - 1), np.rint(column).astype(int) % WIDTH]


@pytest.mark.parametrize("name", SCENES)
def test_colour_depth_and_views_show_one_scene_from_eye_height(blender, tmp_path, name):
    truth = Truth(blender, tmp_path, name, 0, "draft")
    first, second, colour = truth.depth(0), truth.depth(1), truth.panorama(1)
    assert np.median(second[-4:]) == pytest.approx(1.7, abs=0.03)
    assert (second > 0).all() if name == "room" else 0.1 < (second == 0).mean() < 0.5

    lifted = (panorama_rays(WIDTH) * first[..., None] + station(0) - station(1))[first > 0]
    reach = 5.5 if name == "room" else 7  # A wall hides what is farther.
    lifted = lifted[(lengths(lifted) < reach) & (lifted[:, 0] < 0)]
    assert np.median(np.abs(look_up(second, lifted) / lengths(lifted) - 1)) < 0.03

    camera = view_camera(station(1), 110, width=48)
    pictures = look_up(colour, camera_rays(camera)), truth.view(camera)
    # In blocks, because the two sample grass and leaves at different places.
    expected, view = (picture.reshape(6, 6, 8, 6, 3).mean(axis=(1, 3)) for picture in pictures)
    assert np.abs(view - expected).mean() < 5 < np.abs(view[:, ::-1] - expected).mean()

    assert not replace(truth.spec(2), layout="auto").may_capture(0)

    again = Truth(None, tmp_path, name, 0, "draft")  # What was rendered needs no Blender.
    assert np.array_equal(again.panorama(1), colour)


def test_a_walks_poses_are_those_of_its_pictures_also_up_the_stairs(blender, tmp_path):
    walk = TrueWalk(blender, tmp_path, "street", 0, WIDTH)
    positions, rotations, (first, second) = walk.positions, walk.rotations, map(walk.depth, (2, 3))
    assert positions[-1, 2] - positions[0, 2] == pytest.approx(1.53)
    assert look_up(second, np.array([[0, 0, -1]]) @ rotations[3]) == pytest.approx(1.7, abs=0.02)
    lifted = (
        (panorama_rays(WIDTH) * first[..., None])[first > 0] @ rotations[2].T + positions[2] - positions[3]
    )
    assert np.median(np.abs(look_up(second, lifted @ rotations[3]) / lengths(lifted) - 1)) < 0.015

    upward = panorama_rays(WIDTH)[:8]  # The sky is the same from everywhere, but for the exposure.
    taken = look_up(read_colour(walk.photographs(1)[0]), upward @ rotations[0])
    stops = np.log2(to_linear(taken)[..., 0].mean() / to_linear(walk.between(0)[:8])[..., 0].mean())
    assert stops == pytest.approx(walk.stops[0], abs=0.05) and abs(stops) > 0.1


def test_the_seed_decides_the_scene_and_viewpoints_stay_free():
    def copies(seed, viewpoints=()):
        land = canyon(np.random.default_rng(seed), np.array(viewpoints).reshape(-1, 2))
        return np.vstack([found for _, found in land.things])

    rocks = copies(1)
    assert np.array_equal(rocks, copies(1))
    assert not np.array_equal(rocks, copies(2))
    boulder = rocks[rocks[:, 4].argmax()]
    assert not (copies(1, boulder[:2]) == boulder).all(axis=1).any()
