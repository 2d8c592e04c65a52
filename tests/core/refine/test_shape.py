"""Land slides along its station's rays, to where its photograph or other pictures put it."""

from dataclasses import replace

import numpy as np
import pytest
from sphericaldreamer.core.geometry import wrapped
from sphericaldreamer.core.geometry.projection import lengths, panorama_pixels, panorama_rays
from sphericaldreamer.core.refine.shape.loosening import WIDER, loosening
from sphericaldreamer.core.refine.shape.sliding import Slider
from sphericaldreamer.core.refine.shape.sweep import Sweep
from sphericaldreamer.core.refine.stretch import Stretch
from sphericaldreamer.core.route.poses import Pose
from sphericaldreamer.core.storage.images import read_floats
from sphericaldreamer.core.storage.sheets import read_sheets
from sphericaldreamer.core.types import Layer


@pytest.fixture(scope="module")
def loosened(small_world):
    stretch, sheets = Stretch(small_world, 0), read_sheets(small_world, "spheres/000")
    slider, slide = Slider(stretch, sheets), loosening(stretch)
    return [(sheet, slider.slid(sheet, slide)) for sheet in sheets]


def points_of(pairs, layers):
    return (
        np.concatenate([pair[k].positions[pair[k].mask] for pair in pairs if pair[k].layer in layers])
        for k in (0, 1)
    )


def test_loosening_brings_the_meadow_nearer_to_level_unseen_by_its_station(loosened, small_world):
    before, after = (each - (0, 0, 1.7) for each in points_of(loosened, (Layer.GROUND, Layer.BACKGROUND)))
    growth = lengths(after) / lengths(before)
    assert np.abs(after - growth[:, None] * before).max() < 1e-3
    assert growth.min() > 1 - 1e-6 and 1.2 < growth.max() < WIDER + 1e-3
    curled = (np.abs(before[:, 1]) > 5) & (before[:, 2] < -0.5) & (growth > 1.05)
    assert curled.sum() > 500
    assert np.mean(after[curled, 2] + 1.7) < 0.8 * np.mean(before[curled, 2] + 1.7)
    assert after[growth > 1.01, 0].max() < 4
    estimated = wrapped.sample(read_floats(small_world.file("spheres/000/depth.exr"))[..., 0], after[curled])
    shown = lengths(before[curled]) < estimated  # And not hidden behind something.
    assert shown.mean() > 0.5
    assert np.percentile((lengths(after[curled]) / estimated)[shown], 95) < 1.05


def test_the_rims_the_path_and_the_objects_stay(loosened, small_world):
    posts, moved_posts = points_of(loosened, [Layer.FOREGROUND])
    assert np.array_equal(posts, moved_posts)
    before, after = points_of(loosened, (Layer.GROUND, Layer.BACKGROUND))
    moved, join = before[lengths(after - before) > 0.005], small_world.points("joins/000").positions
    for fixed, least in ((join, 0.1), (posts, 0.25), (small_world.route.line, 0.9)):
        assert lengths(moved[::97, None] - fixed[:: len(fixed) // 500 + 1]).min() > least


def test_only_what_was_drawn_in_is_loosened(small_world):
    spec, poses = small_world.spec, [Pose(0, (x, 0.0, 0.0), 0.0, (0, 0, 0), 1.7) for x in (0.0, 3.0)]
    others = ({"spec": replace(spec, layout="tunnel")}, {"spec": replace(spec, stops=spec.stops[:1])})
    for change in (*others, {"method": 1}, {"poses": poses}):
        assert loosening(Stretch(replace(small_world, **change), 0)) is None


@pytest.mark.parametrize("true_radius", [4.6, 5.0, 5.5])
def test_another_picture_says_how_far_a_wall_is(true_radius):
    eye, rays = np.float32([1.5, 0, 0]), panorama_rays(512)
    paint = wrapped.resize(np.random.default_rng(0).integers(0, 255, (64, 128, 3), np.uint8), 512)

    def ball(radius):
        ahead = rays @ eye
        return eye + rays * (np.sqrt(ahead**2 + radius**2 - eye @ eye) - ahead)[..., None]

    sweep, pictures = (
        Sweep(np.zeros(3, np.float32)),
        (wrapped.sample(paint, ball(r)) for r in (5, true_radius)),
    )
    sweep.add(ball(5).reshape(-1, 3), *pictures, lambda points: panorama_pixels(points - eye, 512))
    if true_radius == 5:
        assert sweep.slide() is None
    else:
        aside = np.float32([[0, 1, 0], [0, -1, 0], [0.6, 0.8, 0]])
        assert 5 * np.exp(sweep.slide()(aside, None)) == pytest.approx([true_radius] * 3, abs=0.15)
