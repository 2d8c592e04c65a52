"""Land that was drawn in slides back out along its station's rays."""

from dataclasses import replace

import numpy as np
import pytest
from sphericaldreamer.core.geometry import wrapped
from sphericaldreamer.core.geometry.projection import lengths
from sphericaldreamer.core.refine import loosening
from sphericaldreamer.core.refine.stretch import Stretch
from sphericaldreamer.core.route.poses import Pose
from sphericaldreamer.core.storage.images import read_floats
from sphericaldreamer.core.storage.sheets import read_sheets
from sphericaldreamer.core.types import Layer


@pytest.fixture(scope="module")
def loosened(bounded_world):
    stretch, sheets = Stretch(bounded_world, 0), read_sheets(bounded_world, "spheres/000")
    return list(zip(sheets, loosening.loosened(stretch, sheets), strict=True))


def points_of(pairs, layers):
    return (
        np.concatenate([pair[k].positions[pair[k].mask] for pair in pairs if pair[k].layer in layers])
        for k in (0, 1)
    )


def test_loosening_brings_the_meadow_nearer_to_level_unseen_by_its_station(loosened, bounded_world):
    before, after = (each - (0, 0, 1.7) for each in points_of(loosened, (Layer.GROUND, Layer.BACKGROUND)))
    growth = lengths(after) / lengths(before)
    assert np.abs(after - growth[:, None] * before).max() < 1e-3
    assert growth.min() > 1 - 1e-6 and 1.2 < growth.max() < loosening.OPTIONS.wider + 1e-3
    curled = (np.abs(before[:, 1]) > 5) & (before[:, 2] < -0.5) & (growth > 1.05)
    assert curled.sum() > 500
    assert np.mean(after[curled, 2] + 1.7) < 0.8 * np.mean(before[curled, 2] + 1.7)
    assert after[growth > 1.01, 0].max() < 4
    estimated = wrapped.sample(
        read_floats(bounded_world.file("spheres/000/depth.exr"))[..., 0], after[curled]
    )
    shown = lengths(before[curled]) < estimated  # And not hidden behind something.
    assert shown.mean() > 0.5
    assert np.percentile((lengths(after[curled]) / estimated)[shown], 95) < 1.05


def test_the_rims_the_path_and_the_objects_stay(loosened, bounded_world):
    posts, moved_posts = points_of(loosened, [Layer.FOREGROUND])
    assert np.array_equal(posts, moved_posts)
    before, after = points_of(loosened, (Layer.GROUND, Layer.BACKGROUND))
    moved, join = before[lengths(after - before) > 0.005], bounded_world.points("joins/000").positions
    for fixed, least in ((join, 0.1), (posts, 0.25), (bounded_world.graph.links[0].line, 0.9)):
        assert lengths(moved[::97, None] - fixed[:: len(fixed) // 500 + 1]).min() > least


def test_only_what_was_drawn_in_is_loosened(bounded_world, monkeypatch):
    spec, poses = bounded_world.spec, [Pose(0, (x, 0.0, 0.0), 0.0, (0, 0, 0), 1.7) for x in (0.0, 3.0)]
    others = ({"spec": replace(spec, layout="tunnel")}, {"spec": replace(spec, stops=spec.stops[:1])})
    sheets = read_sheets(bounded_world, "spheres/000")
    for change in (*others, {"poses": poses}):
        assert (
            loosening.loosened(Stretch(replace(bounded_world, fixed_graph=None, **change), 0), sheets)
            is sheets
        )
    assert loosening.loosened(Stretch(bounded_world, 0), sheets) is not sheets
    monkeypatch.setattr(type(bounded_world), "is_outdated", True)
    assert loosening.loosened(Stretch(bounded_world, 0), sheets) is sheets


def test_land_at_its_true_size_is_not_loosened(small_world):
    sheets = read_sheets(small_world, "spheres/000")
    assert loosening.loosened(Stretch(small_world, 0), sheets) is sheets
