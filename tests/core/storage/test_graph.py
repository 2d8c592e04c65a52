"""A branch and a loop go through the storage and route code, with no picture."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sketches import files
from sphericaldreamer.core.errors import UserError
from sphericaldreamer.core.geometry.resampling import resample
from sphericaldreamer.core.route.frames import Frame
from sphericaldreamer.core.route.graph import Graph, Link, Place
from sphericaldreamer.core.route.half_links import crowding, half_links
from sphericaldreamer.core.route.tour import Tour
from sphericaldreamer.core.spec import Stop, WorldSpec
from sphericaldreamer.core.storage.manifest import open_world
from sphericaldreamer.core.storage.objects.listing import store_part
from sphericaldreamer.core.storage.parts import arrange
from sphericaldreamer.core.storage.sheets import read_sheets
from sphericaldreamer.core.storage.steps import Part
from sphericaldreamer.core.storage.world import World
from sphericaldreamer.core.types import Layer, Sheet

IDS = (7, 3, 11, 0, 5, 9)
PAIRS = [
    (0, 1),
    (1, 2),
    (2, 3),
    (3, 0),
    (1, 4),
    (4, 5),
]  # A square, and from stop 1 a branch to a captured walk.
WALK_FRAME = Frame((20.0, 0.0, 1.7), 90.0)


def graph(walk_frame=WALK_FRAME, pairs=PAIRS):
    square = [(0, 0), (10, 0), (10, 10), (0, 10)]
    places = [Place((k,), Frame((x, y, 1.7)), np.zeros((1, 3)), (0.0,)) for k, (x, y) in enumerate(square)]
    places.append(Place((4, 5), walk_frame, np.array([(0, 0, 0), (2, 0, 0.5)]), (walk_frame.yaw,) * 2))
    at = np.vstack([place.world_from_place.apply(place.stations) for place in places])
    return Graph(tuple(places), tuple(Link(a, b, np.linspace(at[a], at[b], 33).round(4)) for a, b in pairs))


def floor_under(eye):
    plan = np.stack(np.meshgrid(np.linspace(0, 3, 8), np.linspace(-1, 1, 6)), axis=-1)
    positions = (np.dstack([plan, np.full((6, 8), -1.7)]) + eye).astype(np.float32)
    return Sheet("floor", Layer.GROUND, positions, np.full((6, 8, 3), 99, np.uint8), np.ones((6, 8), bool))


@pytest.fixture
def world(tmp_path):
    spec = WorldSpec(tuple(Stop(prompt=f"moor {stop_id}", id=stop_id) for stop_id in IDS))
    world = World(tmp_path, spec, headings=[0.0] * 6, complete=True, fixed_graph=graph())
    parts = arrange(world)
    for name in world.planned_parts():
        sheet = floor_under(world.eye_of(name))
        store_part(world, name, [sheet], [resample(sheet, world.stations.astype(np.float32), 64)], [])
        world.parts[name] = name
        parts[name].save()
    world.save()
    return open_world(tmp_path).require_complete()


def test_it_opens_as_it_was_saved(world):
    assert world.stations[4:].tolist() == [[20, 0, 1.7], [20, 2, 2.2]]
    for stored, made in zip(world.graph.links, graph().links, strict=True):
        assert stored.stops == made.stops and np.allclose(stored.line, made.line, atol=2e-4)
    assert json.loads(world.file("world.json").read_bytes())["links"][3]["end"] == IDS[0]
    assert sorted(world.graph.neighbours(1)) == [0, 2, 4]


def test_each_link_between_two_places_owns_a_join(world):
    joins = {name: Part(world, name).owner for name in world.finished_parts() if name.startswith("joins")}
    assert joins == {f"joins/00{k}": f"join-{IDS[a]}-{IDS[b]}" for k, (a, b) in enumerate(PAIRS[:5])}
    assert world.stops_of("joins/003") == (3, 0) and world.eye_of("joins/003").tolist() == [0, 5, 1.7]


def test_a_join_follows_its_link_when_another_link_goes(world):
    branch = files(world.folder / "joins/004")
    arrange(replace(world, fixed_graph=graph(pairs=PAIRS[:3] + PAIRS[4:])))
    assert files(world.folder / "joins/003") == branch
    assert "join-0-7" not in {Part(world, f"joins/00{k}").owner for k in range(6)}


def test_moving_a_place_rewrites_no_file_of_it(world):
    before, stored = world.points("spheres/005"), files(world.folder, "spheres")
    frame = Frame((19.0, -3.0, 2.7), -45.0)
    replace(world, fixed_graph=graph(frame)).save()
    moved, move = open_world(world.folder), frame @ WALK_FRAME.inverse()
    assert files(world.folder, "spheres") == stored
    assert np.allclose(moved.points("spheres/005").positions, move.apply(before.positions), atol=1e-3)
    (sheet,) = read_sheets(moved, "spheres/005")
    assert np.allclose(sheet.positions, move.apply(floor_under(world.stations[5]).positions), atol=1e-3)
    assert np.array_equal(moved.points("spheres/002").positions, world.points("spheres/002").positions)
    assert {name for name, _ in moved.revisions().items() - world.revisions().items()} == {
        "spheres/004",
        "spheres/005",
        "joins/004",
    }


def test_a_fork_opens_three_ways_and_distances_take_the_shorter_way_round():
    ways = half_links(graph(), 1)
    assert {k: (*way.axis[:2], way.length) for k, way in ways.items()} == {
        0: (-1, 0, 5),
        1: (0, 1, 5),
        4: (1, 0, 5),
    }
    assert list(half_links(graph(), 5)) == []
    assert graph().distances_from(3) == pytest.approx([10, 20, 10, 0, 30, 32])
    assert crowding(graph(), 0, 8).tolist() == [[10, 10, 0]]
    around = graph().line_around(1)
    assert {(5, 0), (10, 5), (15, 0)} <= set(map(tuple, around[:, :2].tolist()))
    assert np.linalg.norm(np.diff(around, axis=0), axis=1).max() < 0.32


def test_a_tour_takes_every_link_without_a_jump():
    tour = Tour.of(graph())
    assert set(tour.stops) == set(range(6)) and set(tour.links) == set(range(6))
    assert np.allclose(tour.line[list(tour.arrivals)], graph().stations[list(tour.stops)])
    assert np.diff(tour.walked).max() < 0.32


@pytest.mark.parametrize(
    ("links", "cause"),
    [([0, 1, 2, 3, 5], "reach every stop"), ([0, 0, 1, 2, 4, 5], "another two stops")],
    ids=["an island", "a link twice"],
)
def test_a_manifest_whose_graph_cannot_be_walked_is_refused(world, links, cause):
    manifest = world.to_json()
    manifest["links"] = [manifest["links"][k] for k in links]
    world.file("world.json").write_text(json.dumps(manifest))
    with pytest.raises(UserError, match=cause):
        open_world(world.folder)


coordinates = st.tuples(*[st.floats(-1000, 1000)] * 3)
frames = st.builds(Frame, coordinates, st.floats(-360, 360))


@given(frames, frames, coordinates)
def test_frames_compose_and_invert(a_from_b, b_from_c, point):
    point = np.array(point)
    assert np.allclose((a_from_b @ b_from_c).apply(point), a_from_b.apply(b_from_c.apply(point)), atol=1e-6)
    assert np.allclose(a_from_b.inverse().apply(a_from_b.apply(point)), point, atol=1e-6)
