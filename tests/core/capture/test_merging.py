"""Laws of merging, in a furnished flat whose true shape is known."""

from dataclasses import replace
from functools import cache

import cv2
import flats
import numpy as np
import places
import pytest
from fakes import FakePeople
from scipy.spatial import KDTree
from sphericaldreamer.core.capture.merging.borders import Exit, within_place
from sphericaldreamer.core.capture.merging.carving import FreeSpace, carved
from sphericaldreamer.core.capture.merging.consensus import find_consensus
from sphericaldreamer.core.capture.merging.ownership import Rival, owned
from sphericaldreamer.core.capture.merging.passing import find_movable
from sphericaldreamer.core.capture.merging.rivals import handicap, partners_of, ranks_of, rivals_of
from sphericaldreamer.core.capture.merging.tone import evened
from sphericaldreamer.core.capture.merging.visibility import Reprojection, penalties
from sphericaldreamer.core.capture.photograph import Photograph
from sphericaldreamer.core.geometry import wrapped
from sphericaldreamer.core.geometry.projection import latitudes, lengths, panorama_rays

WIDTH = 512
RAYS = panorama_rays(WIDTH)
STATIONS = np.float32([(-1.6, 0.2, 1.7), (-0.5, -0.1, 1.7), (0.6, 0.1, 1.7)])
NOTHING = np.zeros(RAYS.shape[:2], bool)


@cache
def photograph(index, stops=0.0):
    colour, _ = flats.photograph(STATIONS[index], np.eye(3), WIDTH, carpet=0.15, stops=stops)
    # The flat's own depth is averaged across edges, which no surface is.
    depth = cv2.medianBlur(flats.photograph(STATIONS[index], np.eye(3), WIDTH)[1], 3)
    return Photograph(STATIONS[index], colour, depth, np.ones_like(depth), NOTHING, NOTHING)


def seen_from(index, things):
    return [
        replace(thing, position=thing.position - STATIONS[index])
        for k, thing in enumerate(things)
        if k != index
    ]


def agreed(photographs, movable=NOTHING):
    return [
        find_consensus(own, movable if k == 1 else NOTHING, seen_from(k, photographs))
        for k, own in enumerate(photographs)
    ]


def merged(photographs, movable=NOTHING):
    """For each station, its layers and what it keeps of its land and of its near layer."""
    found = agreed(photographs, movable)
    layers = [
        places.layered(p.colour, f.depth, p.sky, NOTHING) for p, f in zip(photographs, found, strict=True)
    ]
    rivals = [
        Rival(
            p.position,
            f.depth,
            own.background_depth,
            penalties(f.depth, p.sky, p.painted, f.passing, p.trust),
            0 * f.depth,
        )
        for p, f, own in zip(photographs, found, layers, strict=True)
    ]
    results = []
    for k, own in enumerate(layers):
        block = places.block(own)
        masks = block.land.mask, block.near.mask
        land, near = owned(own, rivals[k].penalty, masks, seen_from(k, rivals))
        results.append((own, land.mask & masks[0], near.mask & masks[1]))
    return results


def points_of(results):
    return [
        STATIONS[k]
        + np.vstack([RAYS[land] * own.background_depth[land, None], RAYS[near] * own.depth[near, None]])
        for k, (own, land, near) in enumerate(results)
    ]


def compared(first, second):
    """For points that two stations truly share: the pixels of the first, and the sight from the second."""
    points = STATIONS[first] + RAYS * photograph(first).depth[..., None]
    shared = (
        np.abs(Reprojection.of(points - STATIONS[second], WIDTH).behind(1 / photograph(second).depth)) < 0.005
    )
    return shared, Reprojection.of(points[shared] - STATIONS[second], WIDTH)


@pytest.fixture(scope="module")
def world():
    return merged([photograph(k) for k in range(3)])


def test_stations_that_disagree_about_a_wall_come_to_agree():
    errors = (1.04, 0.97, 1.02)
    found = agreed(
        [replace(photograph(k), depth=photograph(k).depth * np.float32(errors[k])) for k in range(3)]
    )

    def disagreement(first, second):
        sight = Reprojection.of(STATIONS[0] - STATIONS[1] + RAYS * first[..., None], WIDTH)
        return np.median(np.abs(sight.behind(1 / second))[compared(0, 1)[0]])

    assert disagreement(photograph(0).depth * errors[0], photograph(1).depth * errors[1]) > 0.05
    assert disagreement(found[0].depth, found[1].depth) < 0.01


def test_true_depths_and_equal_exposures_are_left_alone():
    for k, found in enumerate(agreed([photograph(k) for k in range(3)])):
        assert np.percentile(np.abs(found.depth / photograph(k).depth - 1), 95) < 0.005
        assert np.abs(evened(photograph(k).colour, found.gain) - photograph(k).colour.astype(int)).mean() < 1


def test_exposure_is_evened_out():
    photographs = [photograph(k, stops) for k, stops in enumerate((-0.7, 0.2, -0.3))]
    colours = [
        evened(p.colour, found.gain) for p, found in zip(photographs, agreed(photographs), strict=True)
    ]
    shared, sight = compared(0, 1)

    def step(first, second):
        return np.median(np.abs(first[shared].astype(int) - sight.between(second)))

    assert step(photographs[0].colour, photographs[1].colour) > 25
    assert step(*colours[:2]) <= 4


def test_nothing_that_a_photograph_shows_is_lost(world):
    kept = KDTree(np.vstack(points_of(world)))
    for k in range(3):
        depth = photograph(k).depth[::3, ::3]
        missed = kept.query(STATIONS[k] + RAYS[::3, ::3] * depth[..., None])[0] > 0.04 * np.maximum(depth, 2)
        assert missed.mean() < 0.005


def test_each_wall_is_held_once(world):
    x, z = np.meshgrid(np.linspace(-2.8, 1.2, 120), np.linspace(2.0, 2.5, 12))
    wall = np.column_stack([x.ravel(), np.full(x.size, 2.0), z.ravel()])
    holders = sum(KDTree(points).query(wall)[0] < 0.035 for points in points_of(world))
    assert (holders == 0).mean() < 0.01 and holders.mean() < 1.25


def test_only_what_nobody_saw_is_filled(world):
    made = left = 0
    for k, (own, land, _) in enumerate(world):
        hidden = own.depth * 1.1 < own.background_depth
        points = STATIONS[k] + RAYS[hidden] * own.background_depth[hidden, None]
        others = (j for j in range(3) if j != k)
        seen = np.any(
            [
                Reprojection.of(points - STATIONS[j], WIDTH).behind(1 / photograph(j).depth) < 0.01
                for j in others
            ],
            axis=0,
        )
        made, left = made + seen.sum(), left + (seen & land[hidden]).sum()
    assert made > 1000 and left < 0.35 * made  # The rest is the overlap at the patches' borders.


def test_the_ground_under_a_rig_comes_from_another_photograph():
    rig = np.broadcast_to((latitudes(WIDTH // 2) < np.radians(-72))[:, None], NOTHING.shape).copy()
    results = merged([replace(photograph(k), painted=rig) for k in range(3)])
    assert not results[1][1][rig].any()
    under = STATIONS[1] + (RAYS * photograph(1).depth[..., None])[rig]
    assert KDTree(np.vstack(points_of(results))).query(under)[0].max() < 0.04


@pytest.mark.parametrize("has_depth", [True, False])
def test_a_passer_by_is_replaced_by_what_the_others_saw(has_depth):
    own = photograph(1)
    _, depth, _, person = places.photograph([places.box((-0.2, 0.2), (0.8, 1.0), 1.75, is_object=True)])
    person &= depth < own.depth
    colour = np.where(person[..., None], np.uint8([250, 10, 220]), own.colour)
    own = replace(own, colour=colour, depth=np.where(person & has_depth, depth, own.depth))
    layers, land, near = merged([photograph(0), own, photograph(2)], wrapped.dilate(person, 3))[1]
    shown = near | land & (layers.depth * 1.02 >= layers.background_depth)
    assert person.sum() > 1500 and shown[wrapped.erode(person, 1)].mean() < 0.1


def test_what_could_move_but_stays_in_every_photograph_is_no_passer_by():
    parked = (np.abs(RAYS[..., 0]) < 0.2) & (RAYS[..., 1] > 0.7) & (RAYS[..., 2] < 0)
    assert not agreed([photograph(k) for k in range(3)], parked)[1].passing.any()


def test_a_box_across_the_seam_is_one_region_where_the_thing_is():
    colour = np.zeros((256, 512, 3), np.uint8)
    colour[130:170, np.r_[-6:6]] = (255, 0, 0)
    found = find_movable(colour, FakePeople().boxes)
    assert wrapped.label(found)[1] == 1 and (found != (colour[..., 0] > 0)).sum() < 120


def test_a_post_whose_depth_was_guessed_slides_back_to_where_the_others_see_it():
    def depth_from(x):
        return places.photograph([places.box((-x - 0.15, -x + 0.15), (6, 6.3), 7, is_object=True)])[1:]

    (depth, sky, post), others = depth_from(0), {x: depth_from(x)[0] for x in (-3, 2.5)}
    spaces = [FreeSpace(np.float32([x, 0, 0]), 1 / other, NOTHING) for x, other in others.items()]
    found, top = carved(np.where(post, depth / 2, depth), sky, 0 * depth, spaces), post & (RAYS[..., 2] > 0.3)
    assert np.abs(np.log(found / depth))[top].mean() < 0.12
    assert (found == depth)[~post].all() and (carved(depth, sky, 0 * depth, spaces) == depth).all()


def test_a_far_wall_is_not_cut_into_a_sliver_for_each_station():
    stations = np.column_stack([0.3 * np.arange(100), np.zeros((100, 2))])
    wall = np.column_stack([np.linspace(0, 30, 500), np.full(500, 20), np.zeros(500)])
    costs = np.log(lengths(wall[:, None] - stations)) + list(map(handicap, ranks_of(range(100))))
    assert len(set(costs.argmin(axis=1))) <= 8


def test_a_station_has_few_rivals_however_long_the_walk_and_meets_those_of_a_loop():
    angles = np.linspace(0, 2 * np.pi, 400, endpoint=False)
    stations = 30 * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    rivals = [rivals_of(stations, ranks_of(range(400)), k) for k in range(400)]
    assert max(map(len, rivals)) <= 16
    assert 399 in rivals[0] and 399 in partners_of(stations, 0, [1])


def test_toward_a_join_only_the_last_station_keeps_land():
    points, everything = np.float32([(0, 3, 0), (2.5, 0, -1.7), (9, 1, 0), (40, 30, 5)]), np.ones(4, bool)
    end, beyond = np.float32([2, 0, 0]), np.float32([10, 0, 0])
    assert within_place(everything, points, [Exit(end, beyond)]).tolist() == [True, True, False, False]
    kept = within_place(~everything, points - end, [Exit(0 * end, beyond - end)])
    assert kept.tolist() == [False, False, True, True]


@pytest.mark.parametrize(("post", "is_lifted"), [(1, False), (3, True)])
def test_a_lamp_in_the_sky_is_lifted_only_with_its_post(post, is_lifted):
    sky, lamp = RAYS[..., 2] > 0.05, NOTHING.copy()
    lamp[80:88, 200:208] = True
    sky[80:130, 200 : 200 + post] = sky[lamp] = False
    depth = np.where(sky, 400, np.minimum(1.7 / np.maximum(-RAYS[..., 2], 1e-3), 10)).astype(np.float32)
    panorama = places.layered(photograph(0).colour, depth, sky, NOTHING)
    kept = np.logical_or(*(own.mask for own in owned(panorama, 0 * depth, (~sky, ~sky), [])))
    assert kept[lamp].mean() == is_lifted and kept[RAYS[..., 2] < 0].all()
