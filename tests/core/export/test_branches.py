"""A world with a loop and a fork is exported whole and in parts."""

from dataclasses import replace

import export_scene as scene
import numpy as np
import pytest
from export_readers import GlbFile, export, reach, top_at, z_up
from graphs import world_of
from sphericaldreamer.core.export.collision.region import Region
from sphericaldreamer.core.export.request import Export
from sphericaldreamer.core.export.web.tour import tour
from sphericaldreamer.core.geometry.projection import lengths, unit_vectors
from sphericaldreamer.core.route.clearance import measure_safe_region
from sphericaldreamer.core.route.sight import Sight
from sphericaldreamer.core.storage.images import write_image
from sphericaldreamer.core.storage.objects.listing import store_part
from sphericaldreamer.core.storage.sheets import read_sheets
from sphericaldreamer.core.storage.world import SKY

AROUND = unit_vectors(np.radians(np.arange(1, 360, 30)), np.zeros(1))
RADIUS = 3.6  # m of land round each station and join.


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    world = world_of(tmp_path_factory.mktemp("branches"), complete=True)
    around = np.dstack([*np.meshgrid(*[np.linspace(-RADIUS, RADIUS, 40)] * 2)])
    for part in world.planned_parts():
        positions = np.pad(around + world.eye_of(part)[:2], ((0, 0), (0, 0), (0, 1))).astype(np.float32)
        colour = scene.paint(positions, 128)
        sheet = scene.Sheet("ground", scene.Layer.GROUND, positions, colour, lengths(around) < RADIUS)
        store_part(world, part, [sheet], [scene.points_of(sheet)], [])
        world.parts[part] = "0"
    # A plain lies far below, so that cameras see no hole.
    plain = replace(
        sheet, positions=np.pad(40 * around, ((0, 0), (0, 0), (0, 1)), constant_values=-20).astype(np.float32)
    )
    sheets = [plain, *(each for part in world.parts for each in read_sheets(world, part))]
    sight = Sight.of(sheets, world.stations.mean(axis=0), 40, world.spec.width).excused()
    world.safe_region = measure_safe_region(world.graph, world.camera_heights, sight)
    write_image(world.file(SKY), scene.sky()[::16, ::16])
    world.save()
    return world


def walls_of(world, parts):
    return [mesh.positions[mesh.triangles] for mesh in Region.of(world, parts).fences()]


def test_the_fence_encloses_every_link_and_leaves_a_hole_in_the_loop(world):
    fence, gates = walls_of(world, world.planned_parts())
    assert not len(gates)
    for link in world.graph.links:
        start, end = link.line[[0, -1]]
        assert min(reach(side, start, end - start) for side in (fence, fence[:, ::-1])) > 1
        for eye in link.line[::24]:
            assert all(1.5 < reach(fence, eye, way) < 40 for way in AROUND)
    # From the loop's middle one meets the backs of walls, all round.
    assert all(1.5 < reach(fence[:, ::-1], (6, 6, 1.7), way) < 6 for way in AROUND)


@pytest.mark.parametrize(
    "parts",
    [
        ["spheres/004", "joins/004", "joins/005", "joins/006"],
        ["spheres/000", "joins/003", "spheres/003"],
    ],
    ids=["a fork", "where the loop closes"],
)
def test_some_parts_are_toured_within_their_own_fence_and_gates(world, parts, tmp_path):
    line, walls = Export(world, tmp_path / "a.glb", tuple(parts)).tour.line, walls_of(world, parts)
    eyes = np.array([world.eye_of(part) for part in parts])
    apart = lengths(line[:, None] - eyes)
    assert apart.min(axis=0).max() < 1e-3 and apart.min(axis=1).max() < 3.01
    assert lengths(np.diff(line, axis=0)).max() < 0.3
    assert len(walls[1]) and all(reach(np.vstack(walls), eye, way) < 20 for eye in eyes for way in AROUND)


def test_the_page_lists_the_stops_as_it_reaches_them_and_knows_the_way_back(world, tmp_path):
    stops = tour(Export(world, tmp_path / "a.html"), {})["stops"]
    assert [stop["time"] for stop in stops] == sorted(stop["time"] for stop in stops)
    assert len(stops) == 7 and len(stops[4]["visits"]) == 2


def test_the_mesh_has_every_part_a_floor_along_every_link_and_a_flight_to_every_stop(world, tmp_path):
    glb = GlbFile(export(world, tmp_path / "all.glb", "--budget", 30_000))
    assert {node["extras"]["part"] for node in glb.nodes.values() if "part" in node.get("extras", ())} == {
        *world.parts
    }
    solid = glb.corners("collider-colonly")
    assert all(abs(top_at(solid, *eye)) < 0.03 for link in world.graph.links for eye in link.line[::8])
    flown = z_up(glb.array(glb.json["animations"][0]["samplers"][0]["output"]))
    assert lengths(flown[:, None] - world.stations).min(axis=0).max() < 0.4
    assert lengths(np.diff(flown, axis=0)).max() < 0.3
    for stop, station in enumerate(world.stations):
        spawn = z_up(np.array(glb.nodes[f"spawn_{stop:03d}"]["translation"]))
        assert np.allclose(spawn, station - scene.EYE, atol=0.03)
