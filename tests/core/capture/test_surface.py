"""Laws of fusing depths, in a corridor with blank walls and open doors."""

from dataclasses import replace

import cv2
import furnished
import houses
import numpy as np
import pytest
from sphericaldreamer.core.capture.merging.blending import Sight, blend_change, blended
from sphericaldreamer.core.capture.merging.rivals import partners_of, visited_by
from sphericaldreamer.core.capture.photograph import Photograph
from sphericaldreamer.core.capture.surface.casting import first_hits
from sphericaldreamer.core.capture.surface.fusion import fused_depth
from sphericaldreamer.core.capture.surface.layout import is_ceiling, laid_out, room_of
from sphericaldreamer.core.capture.surface.standing import stood_up
from sphericaldreamer.core.geometry import wrapped
from sphericaldreamer.core.geometry.projection import lengths, panorama_rays

WIDTH = 384
RAYS = panorama_rays(WIDTH)
NOTHING = np.zeros(RAYS.shape[:2], bool)
ROOMS = ((0.0, 0.0), (8.0, 1.5)), ((0.0, 1.5), (8.0, 4.5)), ((0.0, -3.0), (8.0, 0.0))
DOORS = (4.1, 1.5), (1.5, 0.0)
STATIONS = np.float32([(4.0, 0.7, 1.7), (3.0, 0.8, 1.7), (5.0, 0.75, 1.7)])


@pytest.fixture(scope="module")
def corridor():
    """The photographs, with their true depth."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(houses, "ROOMS", ROOMS)
        patch.setattr(houses, "DOORS", DOORS)
        boxes = [
            box
            for box in houses.boxes.__wrapped__()
            if not (box[2] and 0 < box[0][:, 1].mean() < 1.5 and box[0][1, 2] > 0)
        ]
        patch.setattr(houses, "boxes", lambda seed: boxes)
        pictures = [houses.photograph(station, np.eye(3), WIDTH) for station in STATIONS]
    trust = np.full(NOTHING.shape, 0.3, np.float32)
    return [
        Photograph(station, colour, cv2.medianBlur(depth, 3), trust, NOTHING, NOTHING)
        for station, (colour, depth) in zip(STATIONS, pictures, strict=True)
    ]


def wrong(depth, true):
    return np.abs(np.log(depth / true)) > 0.08


def places(photograph):
    return photograph.position + RAYS * photograph.depth[..., None]


def through_the_door(photograph):
    _, y, z = np.moveaxis(places(photograph), 2, 0)
    return wrapped.erode((y > 2) & (z > 0.1) & (z < 2.4), 3)


def too_far(photograph):
    """As the network has it: one round room with no doors."""
    depth = np.minimum(2.5 / np.hypot(RAYS[..., 0], RAYS[..., 1]), 1.7 / np.abs(RAYS[..., 2]))
    return replace(photograph, depth=depth, trust=0 * depth + np.float32(0.02))


def test_rays_meet_another_stations_surface_where_it_is_and_pass_through_its_doors(corridor):
    own, other, _ = corridor
    hits = first_hits(other.position - own.position, other.depth, RAYS)
    assert (hits > 0).mean() > 0.85 and wrong(hits[hits > 0], own.depth[hits > 0]).mean() < 0.03
    door = through_the_door(own)
    assert door.sum() > 1000 and ((hits == 0) | (hits > 1.5))[door].mean() > 0.9


def test_a_blank_wall_stands_where_the_floor_ends_and_its_door_is_open(corridor):
    own, *others = corridor
    found = laid_out(too_far(own), others, room_of(own, others, 1.7))
    assert wrong(too_far(own).depth, own.depth).mean() > 0.5 and wrong(found.depth, own.depth).mean() < 0.1
    assert (places(found)[..., 1] > 2)[through_the_door(own)].mean() > 0.95


def test_under_the_sky_no_room_is_looked_for(corridor):
    own = replace(too_far(corridor[0]), sky=RAYS[..., 2] > 0.7)
    assert room_of(own, corridor[1:], 1.7) is None


def test_a_station_that_missed_the_walls_takes_them_from_those_that_did_not(corridor):
    own, *others = corridor
    guess, walls = too_far(own), np.abs(places(own)[..., 1] - 0.75) < 0.75
    assert wrong(fused_depth(guess, guess.depth, others), own.depth)[walls].mean() < 0.08


def test_a_door_that_one_station_looks_through_is_not_walled_up_by_those_that_pass_it(corridor):
    def walled(photograph):
        to_wall = (1.44 - photograph.position[1]) / np.maximum(RAYS[..., 1], 1e-6)
        return replace(photograph, depth=np.minimum(photograph.depth, to_wall), trust=photograph.trust / 3)

    own, *others = corridor
    found = fused_depth(own, walled(own).depth, list(map(walled, others)))
    assert wrong(found, own.depth)[through_the_door(own)].mean() < 0.05


def test_a_scrap_that_the_others_see_through_goes_and_true_depth_stays(corridor):
    own, *others = corridor
    scrap = lengths(RAYS - np.float32([0.8, -0.6, 0])) < 0.15
    found = fused_depth(replace(own, depth=own.depth * np.float32(1 - 0.5 * scrap)), own.depth, others)
    assert wrong(found, own.depth)[scrap].mean() < 0.02 and wrong(found, own.depth).mean() < 0.02


def test_a_blank_room_has_no_sky_but_a_walled_garden_has(corridor):
    own = corridor[0]
    assert is_ceiling(own.colour, RAYS[..., 2] > 0.35)
    overhead = places(own)[..., 2] > houses.CEILING - 0.005
    assert is_ceiling(own.colour, overhead)
    for sky in (240 - 30 * RAYS[..., 2:].clip(0), 255):
        assert not is_ceiling(np.where(overhead[..., None], sky, own.colour).astype(np.uint8), overhead)
    assert not is_ceiling(own.colour, NOTHING)


def test_two_photographs_blend_to_one_colour_where_they_meet(corridor):
    colours = [corridor[0].colour, corridor[1].colour - np.uint8(30) * (corridor[1].colour > 30)]

    def sight(k, origin):
        return Sight(STATIONS[k] - STATIONS[origin], colours[k], corridor[k].depth, 0 * corridor[k].depth)

    mixed = [blended(colours[k], blend_change(sight(k, k), NOTHING, [sight(1 - k, k)])) for k in (0, 1)]
    seam = np.float32([(3.5, 0.06, 1.0), (3.5, 0.06, 2.0), (3.3, 0.7, 2.6)])

    def step(pair):
        return np.abs(np.subtract(*(wrapped.sample(pair[k], seam - STATIONS[k]).astype(int) for k in (0, 1))))

    assert step(colours).min() > 25 and step(mixed).max() < 5


def test_partners_stand_apart_however_short_the_steps():
    stations = np.column_stack([0.1 * np.arange(41), np.zeros((41, 2))])
    chosen = stations[partners_of(stations, 20, [19, 21]), 0] - 2
    assert len(chosen) == 4 and np.abs(chosen).min() > 0.29 and chosen.min() < 0 < chosen.max()


def test_a_station_that_sees_into_a_far_room_contests_with_that_rooms_own():
    stations = np.column_stack([3.0 * np.arange(30), np.zeros((30, 2))])
    seen = np.float32([(1, 1, 0), (4, 0, 0), (60.5, 1, 0)])
    assert visited_by(stations, seen, [0, 1]) == [20]


@pytest.mark.parametrize("is_there", [True, False])
def test_a_flattened_thing_stands_up_at_its_foot_but_not_one_that_the_network_made_up(is_there):
    room = [box for name, box in furnished.FLAT.items() if name not in ("post", "table")]
    bin_ = furnished.Box((0.2, 0.7), (-1.5, -1.2), (0, 1.3), (40, 90, 160))
    photographs = []
    for place in [(0, 0), (1.2, 0.1), (-1.1, 0.1)]:
        colour = furnished.cast(place, WIDTH, room + [bin_] * is_there)[0].clip(0, 255).astype(np.uint8)
        flat, station = furnished.cast(place, WIDTH, room)[1], np.float32([*place, furnished.EYE])
        photographs.append(Photograph(station, colour, flat, 0 * flat, NOTHING, NOTHING))
    own, (_, upright, shown) = photographs[0], furnished.cast((0, 0), WIDTH, [*room, bin_])
    depth, thing = stood_up(own, 0.7 * upright, photographs[1:]), shown == len(room)
    assert np.array_equal(depth[~thing], own.depth[~thing])
    assert wrong(depth, upright if is_there else own.depth)[thing].mean() < 0.15
    assert wrong(own.depth, upright)[thing].mean() > 0.8
