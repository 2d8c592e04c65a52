"""The join between a high skyline and a low one."""

import numpy as np
import pytest
from places import EYE, GRASS, WIDTH, block, box, layered, photograph, points
from scipy.spatial import KDTree
from sphericaldreamer.core.fusion import opening
from sphericaldreamer.core.fusion.capsule import Capsule
from sphericaldreamer.core.fusion.filling import GapFill
from sphericaldreamer.core.geometry.projection import lengths

SAND, PAVING = (210, 190, 140), (90, 90, 110)


def floor_of(plan, texel):
    return np.tile(np.uint8(PAVING), (len(plan), 1))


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


def test_the_fill_goes_from_one_ground_to_the_other_over_a_composed_floor(capsule):
    blank = np.zeros((WIDTH // 2, WIDTH, 3), np.uint8)
    filled = GapFill(capsule, floor_of).painted(blank, blank, seed=0)
    floor = capsule.hole & (capsule.rays[..., 2] < -0.4)
    assert np.abs(filled[floor & (capsule.share < 0.02)].mean(axis=0) - GRASS).max() < 6
    assert np.abs(filled[floor & (capsule.share > 0.98)].mean(axis=0) - SAND).max() < 6
    assert np.abs(filled[-4:].mean(axis=(0, 1)) - PAVING).max() < 2
    assert not filled[~capsule.hole].any()


@pytest.mark.parametrize("capsule", ["open"], indirect=True)
def test_a_ridge_comes_down_across_the_join_and_ends_in_no_cut(capsule):
    land = capsule.hole & ~GapFill(capsule, floor_of).sky & (capsule.rays[..., 1] > 0)
    tenth = (capsule.share[land] * 9.99).astype(int)
    tops = np.array([capsule.roll[land][tenth == k].max() for k in range(10)])
    assert tops[0] > np.radians(15) and tops[-1] < np.radians(4)
    assert np.abs(np.diff(tops)).max() < 0.25 * tops[0]


def painted_over(sky=None, depth=None, objects=None):
    """A photograph whose masks or depth a user has flooded with one value."""
    colour, *planes = photograph([box((4, 5), (-1, 1), 3)])
    floods = (depth, sky, objects)
    return layered(
        colour, *(p if v is None else np.full_like(p, v) for p, v in zip(planes, floods, strict=True))
    )


@pytest.mark.parametrize(
    ("flood", "settings"),
    [
        ({"sky": False}, {"spacing": 16.0}),
        ({"objects": True}, {"layout": "auto"}),
        ({"depth": 0.3, "sky": False}, {"spacing": 4.0, "eye": 3.0}),
        ({"depth": 400}, {"layout": "tunnel", "eye": 0.5}),
    ],
    ids=["no sky", "all object", "all near", "all far"],
)
def test_any_masks_and_depth_give_finite_sheets_and_a_clear_way(flood, settings):
    panorama = painted_over(**flood)
    assert np.isfinite(points(block(panorama).sheets()).positions).all()
    capsule = Capsule(*(block(panorama, (way,), index=k, **settings) for k, way in enumerate((1, -1))), 0)
    GapFill(capsule, floor_of).painted(panorama.colour, panorama.colour, seed=0)
    blended = capsule.blend(0 * panorama.depth, panorama.background_depth, "harmonic")
    for sheets in (capsule.first.sheets(), capsule.sheets(panorama, blended)):
        cloud = points(sheets).positions
        assert (
            np.isfinite(cloud).all()
            and lengths(cloud[(cloud[:, 0] > 0) & (cloud[:, 0] < 1), 1:]).min() > 0.45
        )
