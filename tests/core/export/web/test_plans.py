"""The map's picture: a floor plan that lacks whatever the export lacks."""

import io
from dataclasses import replace

import export_scene as scene
import numpy as np
import pytest
import shapely
import toured
from PIL import Image
from sphericaldreamer.core.export.request import Export
from sphericaldreamer.core.export.web.maps import Map, storey_starts
from sphericaldreamer.core.export.web.plans import INK, MOST_PIXELS, WIDEST, Plan, squareness
from sphericaldreamer.core.route.frames import Frame
from sphericaldreamer.core.route.poses import Pose
from sphericaldreamer.core.spec import Stop, WorldSpec
from sphericaldreamer.core.storage.objects.listing import store_part
from sphericaldreamer.core.storage.objects.staging import Staging, write_edited
from sphericaldreamer.core.storage.world import World
from sphericaldreamer.core.types import Layer, Sheet

TABLE = (1.8, -1.1)


def drawn(world, **request):
    """Return the map's description, and a function from a place and a storey to its RGBA."""
    overview = Map(Export(world, world.folder.parent / "page.html", **request))
    described = overview.described()
    pictures = [np.array(Image.open(io.BytesIO(data)).convert("RGBA"), int) for _, data in overview.files()]

    def at(x, y, storey=0):
        plan, picture = described["storeys"][storey], pictures[storey]
        column, row = (np.subtract((x, -y), plan["corner"]) / plan["size"] * picture.shape[1::-1]).astype(int)
        return picture[row, column]

    return described, at


def is_ink(colour):
    return np.abs(colour[:3] - INK).max() < 30 and colour[3] > 200


def is_floor(colour):
    return colour[0] > colour[2] + 30 and colour[3] == 255


def test_a_room_has_walls_a_doorway_and_furniture_but_no_ceiling(loop):
    described, at = drawn(loop)
    assert all(is_ink(at(*place)) for place in [(0, 2.1), (-1, -2.4), (-3.2, 0), (3.4, -1), (0.65, 0.75)])
    assert all(is_floor(at(*place)) for place in [(0, 0), (-2, -1), (2.5, 1), (3.47, 0.15)])
    assert at(*TABLE)[2] > at(*TABLE)[0] + 30 and at(0, 3)[3] == 0
    ends = {tuple(np.abs(line[end]).round(3)) for line in described["links"] for end in (0, -1)}
    assert len(described["links"]) == 4 and ends == {(x, 0, y) for x, y in toured.ROUND_PILLAR}


def test_it_shows_nothing_that_was_hidden_deleted_or_left_out(loop, tmp_path):
    assert is_floor(drawn(loop, staging=Staging(hidden=("object_0_327",)))[1](*TABLE))
    cloud = loop.stored_points("spheres/000")
    kept = np.flatnonzero(cloud.positions[:, 0] > -1)
    write_edited(tmp_path / "edited.npz", cloud.select(kept), kept)
    _, at = drawn(loop, staging=Staging(edited={"spheres/000": tmp_path / "edited.npz"}))
    assert at(-2, -1)[3] == 0 and is_floor(at(-0.5, -1))
    described, at = drawn(loop, only=("spheres/000", "spheres/001"))
    assert at(0, 1.7)[3] == at(1.8, 1.7)[3] == 0 and len(described["links"]) == 1


def test_open_land_loses_its_crowns_and_keeps_its_hills(hedge_world):
    red, _, blue, alpha = drawn(hedge_world)[1](scene.CROWN, 0)
    assert red > blue and alpha == 255  # The crown's own colour has more blue.
    plan = Plan(shapely.box(-2, -2, 2, 2), np.zeros((1, 3)), np.inf)
    ground = scene.points_of(scene.ground("spheres/000"))
    plan.add(replace(ground, positions=ground.positions + np.float32([0, 0, 3])), is_open=True)
    assert plan.picture(plan.walls())[400, 400, 3] == 255


@pytest.mark.parametrize("degrees", [0, 20, -35])
def test_the_turn_of_the_walls_is_found(loop, degrees):
    plan = Plan(shapely.box(-2, -2, 2, 2), np.zeros((1, 3)), np.inf)
    for part in loop.parts:
        plan.add(Frame(yaw=degrees).carry(loop.points(part)), is_open=False)
    assert np.degrees(squareness(plan.walls())) == pytest.approx(degrees, abs=1.5)


def test_each_storey_has_its_own_plan_and_a_hillside_is_one(tmp_path):
    places, paints = [(0, 0, 0), (4, 0, 1.5), (0, 0.5, 3)], [(200, 0, 0), (200, 0, 0), (0, 0, 200)]
    poses = [Pose(0, place, 0, (0, 0, 0), 1.7) for place in places]
    world = World(tmp_path, WorldSpec((Stop(panorama="a.jpg"),) * 3), poses=poses, complete=True)
    for stop, (station, paint) in enumerate(zip(world.stations, paints, strict=True)):
        floor = (station + np.dstack([*np.mgrid[-1:1:0.05, -1:1:0.05], np.full((40, 40), -1.7)])).astype("f4")
        sheet = Sheet(
            "floor", Layer.GROUND, floor, np.full(floor.shape, paint, "u1"), np.ones((40, 40), bool)
        )
        store_part(world, part := f"spheres/{stop:03d}", [sheet], [scene.points_of(sheet)], [])
        world.parts[part] = "0"
    described, at = drawn(world)
    assert described["starts"] == pytest.approx([2.25])
    assert (at(0, 0.2)[:3].argmax(), at(0, 0.2, 1)[:3].argmax(), at(0, -0.8, 1)[3]) == (0, 2, 0)
    assert storey_starts(np.arange(50.0)[:, None] * (1, 0, 0.4)) == []


@pytest.mark.parametrize("size", [(30, 30), (500, 24), (2000, 24), (400, 400)])
def test_a_picture_of_any_world_is_small(size):
    rows, columns = Plan(shapely.box(0, 0, *size), np.zeros((1, 3)), np.inf).shape
    assert rows * columns < 1.1 * MOST_PIXELS and max(rows, columns) <= WIDEST
