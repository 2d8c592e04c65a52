"""What a player meets. Rays count only the fronts of triangles, as in an engine."""

from dataclasses import replace

import export_scene as scene
import numpy as np
import pytest
from export_readers import GlbFile, export, reach, top_at, z_up
from export_scene import EYE, UP, lifted, plain, room
from graphs import boxes
from scipy.spatial.transform import Rotation
from sphericaldreamer.core.export.collision import blocks
from sphericaldreamer.core.export.collision.collider import REACH, Collider, Passage
from sphericaldreamer.core.export.collision.hulls import hulls_of
from sphericaldreamer.core.export.collision.region import LEAST_WIDTH, Region
from sphericaldreamer.core.export.triangles import Mesh
from sphericaldreamer.core.geometry.projection import lengths, panorama_rays, unit_vectors
from sphericaldreamer.core.route.safe_region import SafeRegion, enclosed
from sphericaldreamer.core.route.tour import Tour
from sphericaldreamer.core.storage.images import write_image
from sphericaldreamer.core.storage.older.safe_region import swept as swept_areas
from sphericaldreamer.core.storage.world import WATER
from sphericaldreamer.core.types import Layer, Sheet

AROUND = unit_vectors(np.radians(np.arange(1, 360, 15)), np.zeros(1))
RISE, TREAD = 0.18, 0.28


def region_along(*corners, width=2.0):
    """Through places on the floor."""
    corners = np.array(corners, float)
    walked = np.append(0, np.cumsum(lengths(np.diff(corners, axis=0))))
    along = np.linspace(0, walked[-1], int(walked[-1] / 0.25) + 1)
    floor = np.column_stack([np.interp(along, walked, axis) for axis in corners.T])
    eyes, steps = Tour(floor + EYE), np.ones(len(floor) - 1, bool)
    sides = (eyes.positions(eyes.walked, left)[:, :2] for left in (width, -width))
    areas, circle = swept_areas(eyes.line, floor[:, 2], *sides), width * AROUND[:, :2]
    for x, y, z in floor[[0, -1]]:
        areas += enclosed(z, z + EYE[2], circle + np.array([x, y]))
    return Region(SafeRegion(tuple(areas)), eyes.line, floor[:, 2], steps)


def corners_of(*meshes):
    mesh = Mesh.join(meshes)
    return mesh.positions[mesh.triangles]


def solid_of(folder, sheets, region=None, eye=EYE):
    collider = Collider(region or region_along((0, 0, 0)), folder)
    collider.add(sheets, np.array(eye))
    return corners_of(*collider.solid())


def swept(profile, side=1.0):
    """A sheet through (x, z) corners, from y = -side to side."""
    profile = np.array(profile, float)
    along = np.linspace(0, len(profile) - 1, 8 * len(profile) - 7)
    x, z = (np.interp(along, np.arange(len(profile)), axis)[:, None] for axis in profile.T)
    positions = np.dstack(np.broadcast_arrays(x, np.linspace(-side, side, 21), z)).astype(np.float32)
    return Sheet(
        "land", Layer.BACKGROUND, positions, scene.paint(positions, 128), np.ones(positions.shape[:2], bool)
    )


def test_a_room_has_its_floor_walls_and_ceiling(tmp_path):
    corners = solid_of(tmp_path, room(), region_along((-1, 0, 0), (1, 0, 0)))
    for x, y in np.random.default_rng(0).uniform((-2.4, -1.4), (2.4, 1.4), (40, 2)):
        assert abs(top_at(corners, x, y, 1.0)) < 0.03
        assert reach(corners, (x, y, 1), (0, 0, 1)) == pytest.approx(1.3, abs=0.06)
        for way, wall in (((1, 0, 0), 3 - x), ((-1, 0, 0), 3 + x), ((0, 1, 0), 2 - y), ((0, -1, 0), 2 + y)):
            assert reach(corners, (x, y, 1), way) == pytest.approx(wall, abs=0.06)


def test_stairs_lead_to_a_floor_above_another(tmp_path):
    steps = [(TREAD * (k // 2), RISE * ((k + 1) // 2)) for k in range(31)]
    top, end = steps[-1][1], steps[-1][0]
    region = region_along(
        (-3, 0, 0),
        (-0.1, 0, 0),
        (end - 0.1, 0, top),
        (end + 1, 0, top),
        (end + 1, 2.5, top),
        (-3, 2.5, top),
        width=0.8,
    )
    collider = Collider(region, tmp_path)
    upstairs = swept([(-4, top), (0, top), (4, top), (7, top)])
    upstairs.positions[..., 1] += 2.5
    collider.add([swept([(-4, 0), *steps, (7, top)]), upstairs], np.array([-2, 0, 6]))
    collider.add([swept([(-4, 0), (-1, 0)], 4)], EYE)
    corners = corners_of(*collider.solid())
    for k in range(14):
        assert top_at(corners, TREAD * (k + 0.5), 0.2, 5) == pytest.approx(RISE * (k + 1), abs=0.06)
    assert top_at(corners, -2, 2.5, 5) == pytest.approx(top, abs=0.02)
    assert top_at(corners, -2, 2.5, 1.7) == pytest.approx(0, abs=0.02)
    # Nobody saw the floor between the stairs' head and the landing.
    assert top_at(corners, end + 1, 1.25, 5) == pytest.approx(top, abs=0.03)


def test_inside_the_fence_there_is_a_floor_and_the_path_is_clear(tmp_path):
    ground, _ = plain()
    holed = replace(ground, mask=ground.mask & (lengths(ground.positions - (3, 1, 0)) > 1.2))
    curtain = swept([(2, 0), (2, 1.5), (2, 3)], 2)
    corners = solid_of(tmp_path, [holed, curtain], region_along((0, 0, 0), (30, 0, 0)))
    for x, y in np.random.default_rng(0).uniform((2.3, -2), (30, 2), (150, 2)):
        assert abs(top_at(corners, x, y, 1.7)) < 0.03
    for y, z in ((0, 0.45), (0.2, 0.7), (-0.2, 1.7)):
        assert reach(corners, (0, y, z), (1, 0, 0)) == np.inf
    assert reach(corners, (0, 0.7, 1), (1, 0, 0)) == pytest.approx(2, abs=0.05)


def test_a_part_with_nothing_left_still_has_a_floor(tmp_path):
    assert abs(top_at(solid_of(tmp_path, []), 0.3, 0.2)) < 0.01


def test_a_thin_post_stops_a_player(tmp_path):
    corners = solid_of(tmp_path, [plain()[0], swept([(1.5, 0), (1.5, 1), (1.5, 2)], 0.03)])
    for height in (0.4, 1.0, 1.7):
        assert reach(corners, (0, 0, height), (1, 0, 0)) == pytest.approx(1.5, abs=0.05)


def test_a_ledge_beside_a_floor_that_nobody_saw_leaves_no_slit(tmp_path):
    ledge = swept([(1.2, 0.5), (1.6, 0.9), (3, 0.95)], 3)
    ledge.positions[..., 0] += 0.3 * ledge.positions[..., 1] + 1
    corners = solid_of(tmp_path, [ledge], region_along((0, 0, 0), width=3))
    assert min(top_at(corners, x, y) for x in np.arange(1.5, 2.7, 0.02) for y in (-1, -0.3, 0.4)) > -0.02


def test_the_collider_is_whole_within_its_reach_and_a_spike_in_depth_adds_nothing(tmp_path):
    depth = np.full(UP.shape, 6.0)
    depth[128, 256] = 18
    corners = solid_of(tmp_path, [*plain(), lifted("near", Layer.BACKGROUND, depth, np.abs(UP) < 0.1)])
    assert corners[lengths(corners[..., :2]) < 5, 2].max() < 0.03
    assert (
        max(abs(top_at(corners, *(away * np.array([0.6, 0.8])), 0.5)) for away in np.arange(0, 17, 0.3))
        < 0.01
    )
    assert lengths(corners[..., :2]).max() < REACH + 1


def test_water_is_met_before_the_ground_and_only_where_it_is(tmp_path):
    collider = Collider(region_along((0, 0, 0)), tmp_path)
    collider.add(plain()[:1], EYE, lambda places: places[:, 1] > 1 + np.sin(places[:, 0]))
    solid, water = corners_of(*collider.solid()), corners_of(*collider.water())
    for x in np.arange(-6, 6, 0.7):
        shore = 1 + np.sin(x)
        assert 0 < top_at(water, x, shore + 0.4) - top_at(solid, x, shore + 0.4) < 0.07
        assert top_at(water, x, shore - 0.4) == -np.inf


@pytest.mark.parametrize(
    "corners",
    [
        [(0, 0, 0)],
        [(0, 0, 0), (8, 0, 0), (8, 8, 0), (0, 8, 0), (0, 1, 0)],
        [(0, 0, 0), (6, 0, 0), (1, 0.3, 0)],
        [(0, 0, 0), (20, 0, 5)],
        [(0, 0, 0), (4, 0, 0), (7, 0, 1.5), (8, 1, 1.5), (7, 2, 1.5), (4, 2, 3), (0, -1, 3)],
    ],
    ids=["one stop", "a loop", "a hairpin", "a hill", "two storeys"],
)
def test_the_fence_holds_a_wanderer_in_and_lets_a_walker_through(corners):
    region = region_along(*corners, width=0.9)
    fence, gates = map(corners_of, region.fences())
    assert not len(gates)
    for before, after in zip(region.line, region.line[1:], strict=False):
        for lift in (0, -1.2):
            assert (
                min(
                    reach(each, np.add(before, (0, 0, lift)), after - before)
                    for each in (fence, fence[:, ::-1])
                )
                > 1
            )
    for eye in region.line[::3]:
        found = np.array([reach(fence, eye, way) for way in AROUND])
        assert LEAST_WIDTH - 0.05 < found.min() < 1.9
        # A level ray leaves a slope over or under its fence, but not sideways.
        assert np.isfinite(found).all() or (np.ptp(region.floors) > 0 and np.isfinite(found).mean() > 0.7)


def test_the_fence_stands_at_the_safe_region_and_each_stop_has_a_spawn_point(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BATCH", 500)
    world = replace(scene.make_world(tmp_path / "world"), safe_region=boxes((-1.5, 0, 8, 1.5), (0, -4, 4, 0)))
    world.save()
    glb = GlbFile(export(world, tmp_path / "a.glb", "--parts", "spheres/000", "joins/000", "--budget", 4000))
    fence, gates = glb.corners("fence-colonly"), glb.corners("gates-colonly")
    found = [reach(fence, (x, 0, 1), (0, side, 0)) for x in (2, 5) for side in (1, -1)]
    assert found == pytest.approx([1.5, 4, 1.5, LEAST_WIDTH], abs=0.02)
    assert reach(fence, EYE, (-1, 0, 0)) == pytest.approx(1.5, abs=0.02)
    assert reach(fence, EYE, (1, 0, 0)) == np.inf and 6 < reach(gates, EYE, (1, 0, 0)) < 7
    assert len(glb.primitives("collider-colonly")) > 1
    spawn = glb.nodes["spawn_000"]
    assert "spawn_001" not in glb.nodes and spawn["extras"]["eye_height"] == pytest.approx(1.7, abs=0.02)
    assert np.allclose(spawn["translation"], 0, atol=0.02)
    assert np.allclose(z_up(Rotation.from_quat(spawn["rotation"]).apply([0, 0, -1])), (1, 0, 0))


def test_one_walks_between_the_trunks_and_under_the_crown_of_one_object():
    sheet = swept([(5, 0), (5, 1.5), (5, 3), (4, 4)], 2.5)
    _, y, z = np.moveaxis(sheet.positions, -1, 0)
    sheet = replace(sheet, mask=(np.abs(y) > 1.9) | (z > 2.5))
    hulls = corners_of(*(hulls_of(sheet, np.array([5, 0, 0]), Passage(region_along((0, 0, 0))))))
    assert reach(hulls, (0, 0, 1), (1, 0, 0)) == np.inf
    assert max(reach(hulls, (0, y, 1), (1, 0, 0)) for y in (-2.25, 2.25)) < 5


def test_water_lies_where_the_turned_panorama_shows_it(tmp_path):
    world = scene.stored_world(tmp_path / "world", plain()[:1], headings=[90.0])
    rays = panorama_rays(256)
    write_image(world.file("spheres/000", WATER), (rays[..., 0] > -rays[..., 2]) & (rays[..., 2] < 0))
    glb = GlbFile(export(world, tmp_path / "a.glb", "--budget", 2000, "--no-sky"))
    water = glb.corners("water-colonly")
    assert glb.nodes["water-colonly"]["extras"] == {"role": "water"}
    assert water[..., 1].min() == pytest.approx(1.7, abs=0.45) and abs(top_at(water, 0.1, 8)) < 0.1
