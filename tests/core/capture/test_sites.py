"""Photographs of one place are found in any order and across wide steps, and toured by ways that are free."""

import shutil
from itertools import permutations
from pathlib import Path

import flats
import houses
import numpy as np
import pytest
from fakes import save_meadow
from pictures import save
from scipy.spatial.distance import pdist
from sketches import done
from sphericaldreamer.core.capture.matching.retrieval import groups_matched
from sphericaldreamer.core.capture.poses.touring import walking_order
from sphericaldreamer.core.route.tour import Tour
from sphericaldreamer.core.storage.manifest import open_world
from thumbnails import thumbnails

POSITIONS, TURNS = flats.cameras(houses.WALK)
SHUFFLED = 2, 7, 0, 5, 3, 8, 1, 6, 4
SETTINGS = "--keep-rig", "--projection", "equirect", "--until", "panoramas"


def run(*words):
    with thumbnails():
        done(*words)


def generate(folder, files):
    given = (word for file in files for word in ("--panorama", file))
    run("generate", *given, *SETTINGS, "--quality", "draft", "--out", folder)
    return open_world(folder)


def names(world):
    return [Path(stop.file).stem for stop in world.spec.stops]


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("house")
    for number, camera in enumerate(zip(POSITIONS, TURNS, strict=True)):
        save(folder / f"{number}.png", houses.photograph(*camera, 768)[0])
    save_meadow(folder / "meadow.png", width=256, posts=())
    return folder


@pytest.fixture(scope="module")
def given(photos):
    return [photos / f"{name}.png" for name in (*SHUFFLED[:4], "meadow", *SHUFFLED[4:])]


@pytest.fixture(scope="module")
def house(given, tmp_path_factory):
    return generate(tmp_path_factory.mktemp("world"), given)


def test_a_shuffled_house_is_placed_whole_and_another_place_is_not_in_it(house):
    assert [place.stops for place in house.graph.places] == [tuple(range(9)), (9,)]
    assert names(house)[9] == "meadow" and list(house.graph.joins) == [8]
    true = POSITIONS[list(map(int, names(house)[:9]))]
    assert pdist(house.stations[:9]) == pytest.approx(pdist(true), rel=0.03)
    for index, stop_id in enumerate(house.stop_ids):
        assert f'"stop-{stop_id}"' in house.file(f"spheres/{index:03d}/steps.json").read_text()


def test_no_link_of_a_house_leads_through_a_wall_and_its_tour_is_short(house):
    true = POSITIONS[list(map(int, names(house)[:9]))]
    assert all(houses.is_clear(true[link.start], true[link.end]) for link in house.graph.links[:8])
    tour = Tour.of(house.graph)
    assert tour.walked[tour.arrivals[-2]] < 23  # 17.4 m from door to room, and 4.4 m back from a dead end.


def test_the_same_command_resumes_it_and_undo_takes_back_a_photograph(house, given, tmp_path):
    folder = shutil.copytree(house.folder, tmp_path / "world")
    assert generate(folder, given).poses == house.poses and not open_world(folder).past.changes
    run("remove", folder, "--sphere", 0, *SETTINGS[3:])
    run("extend", folder, "--panorama", given[0].with_stem(names(house)[0]), *SETTINGS)
    again = open_world(folder)
    assert [len(place.stops) for place in again.graph.places] == [9, 1]
    run("undo", folder, *SETTINGS[3:])
    assert names(open_world(folder)) == names(house)[1:]


def test_a_room_that_cannot_be_placed_stands_apart_until_it_is_given_a_join(photos, tmp_path, capsys):
    world = generate(tmp_path, [photos / f"{name}.png" for name in (0, 8, 1)])
    assert names(world) == ["0", "1", "8"] and world.aside == [2] and not world.graph.joins
    assert np.linalg.norm(world.stations[:2] - world.stations[2], axis=1).min() > 20
    told = capsys.readouterr().err
    assert "(8.png) seems to belong" in told and "sphericaldreamer place" in told
    run("link", tmp_path, "--spheres", 1, 2, "--layout", "open", *SETTINGS[3:])
    assert list(open_world(tmp_path).graph.joins) == [1]


def order_of(plan):
    positions = np.column_stack([plan, np.zeros(len(plan))])
    return walking_order(positions, {(a, b): 0.1 for b in range(len(plan)) for a in range(b)})[0]


def test_every_shuffle_of_a_row_is_walked_from_end_to_end():
    for given in permutations(range(5)):
        steps = np.diff(np.array(given)[order_of(np.outer(given, (1, 0)))])
        assert abs(steps.sum()) == np.abs(steps).sum()


def test_a_walk_that_comes_back_the_way_it_went_keeps_its_order():
    plan = [(x, 0) for x in range(6)] + [(4.5 - x, 0.2) for x in range(5)]
    assert order_of(plan) == list(range(11))


def test_the_pairs_that_are_matched_grow_with_the_photographs_and_no_faster():
    def tried(count):
        at, calls = np.random.default_rng(0).permutation(count), []
        votes = 1 / (1 + np.abs(at[:, None] - at))

        def match(one, other):
            calls.append(1)
            return at[one] // 10 == at[other] // 10 and abs(at[one] - at[other]) < 3

        assert sorted(map(len, groups_matched(votes, [], match))) == [10] * (count // 10)
        return len(calls) / count

    assert tried(200) < 1.3 * tried(40) < 8
