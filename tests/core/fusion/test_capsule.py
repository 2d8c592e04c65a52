"""The join between a high skyline and a low one."""

import numpy as np
import pytest
from places import EYE, GRASS, WIDTH, block, box, layered, photograph
from scipy.spatial import KDTree
from sphericaldreamer.core.fusion import opening
from sphericaldreamer.core.fusion.capsule import Capsule
from sphericaldreamer.core.fusion.filling import GapFill
from sphericaldreamer.core.geometry.projection import lengths

SAND = (210, 190, 140)


@pytest.fixture(scope="module", params=["open", "tunnel"])
def capsule(request):
    ridge, plain = photograph([box((-90, 90), (30, 31), 14)]), photograph(ground=SAND)
    first, second = (
        block(layered(*place), (way,), request.param, index=index)
        for index, (place, way) in enumerate(((ridge, 1), (plain, -1)))
    )
    return Capsule(first, second, 0)


def rim_gaps(capsule, depth):
    """From each point of the two rims to the filling block, over its distance from the middle."""
    tree, gaps = KDTree((capsule.rays * depth[..., None])[capsule.hole]), []
    for rim in capsule.rims:
        out = opening.direction(opening.ROLLS, np.array(np.pi / 2), rim.link)
        points = out * rim.radius[:, None] + (rim.ahead - rim.link.length)[:, None] * rim.link.axis
        gaps.append(tree.query(points)[0] / lengths(points))
    return np.concatenate(gaps)


def test_the_blend_meets_both_rims_and_keeps_the_estimates_relief(capsule):
    mound = 0.25 * np.exp(-(lengths(capsule.rays - (0, -0.95, -0.3)) ** 2) / 0.01)
    unseen, wrong = np.zeros_like(capsule.expected_depth), 0.6 * capsule.expected_depth
    plain, raised = (capsule.blend(unseen, wrong * relief, "harmonic") for relief in (1, 1 - mound))
    assert np.percentile(rim_gaps(capsule, raised), 95) < 0.025
    assert np.percentile(rim_gaps(capsule, capsule.blend(unseen, wrong, "naive")), 95) > 0.1
    assert (raised / plain)[mound > 0.2].mean() < 0.92
    floor = (capsule.rays * raised[..., None])[capsule.hole & (capsule.rays[..., 2] < 0)]
    assert np.allclose(floor[np.abs(floor[:, 1]) < 0.7, 2], -EYE, atol=0.03)


def test_the_fill_goes_from_one_ground_to_the_other(capsule):
    blank = np.zeros((WIDTH // 2, WIDTH, 3), np.uint8)
    filled = GapFill(capsule).painted(blank, blank, seed=0)
    floor = capsule.hole & (capsule.rays[..., 2] < -0.4)
    assert np.abs(filled[floor & (capsule.share < 0.05)].mean(axis=0) - GRASS).max() < 6
    assert np.abs(filled[floor & (capsule.share > 0.95)].mean(axis=0) - SAND).max() < 6
    assert not filled[~capsule.hole].any()


@pytest.mark.parametrize("capsule", ["open"], indirect=True)
def test_a_ridge_comes_down_across_the_join_and_ends_in_no_cut(capsule):
    land = capsule.hole & ~GapFill(capsule).sky & (capsule.rays[..., 1] > 0)
    tenth = (capsule.share[land] * 9.99).astype(int)
    tops = np.array([capsule.roll[land][tenth == k].max() for k in range(10)])
    assert tops[0] > np.radians(15) and tops[-1] < np.radians(4)
    assert np.abs(np.diff(tops)).max() < 0.25 * tops[0]
