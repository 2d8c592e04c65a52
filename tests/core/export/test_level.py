"""Terrain tiles, water, atlases, closed objects and the collider's budget."""

from dataclasses import replace

import export_scene as scene
import numpy as np
import pytest
from export_readers import GlbFile, export, top_at, z_up
from export_scene import EYE, RAYS, TO_FLOOR, lifted
from graphs import boxes
from sphericaldreamer.core.export.collision import collider
from sphericaldreamer.core.export.collision.region import Region
from sphericaldreamer.core.export.level import atlases
from sphericaldreamer.core.export.level.kinds import kind_of
from sphericaldreamer.core.export.level.terrain import Terrain, Zone
from sphericaldreamer.core.export.mesh.meshing import skin_meshes
from sphericaldreamer.core.export.mesh.skins import skin_of
from sphericaldreamer.core.export.triangles import Mesh
from sphericaldreamer.core.geometry.projection import lengths, panorama_rays
from sphericaldreamer.core.storage.images import write_image
from sphericaldreamer.core.storage.world import WATER
from sphericaldreamer.core.types import Layer, Sheet

POND, POND_RADIUS = np.array([0, -6.0]), 2.5
WALKED = (-7, -2, 7, 5)  # m: the safe region's box.


def in_pond(plan):
    return np.maximum(1 - (lengths(plan - POND) / POND_RADIUS) ** 2, 0)


@pytest.fixture(scope="module")
def level(tmp_path_factory):
    """A plain that is seen from one station, with a pond that the depth has made a bowl of."""
    flat = np.minimum(TO_FLOOR, 40)
    bowl = in_pond((RAYS * flat[..., None])[..., :2])
    depth = flat * (1 + 0.25 * bowl)
    sheets = [
        lifted("surface", Layer.GROUND, depth, flat < 6),
        lifted("land", Layer.BACKGROUND, depth, (flat > 5.3) & (flat < 40)),
    ]
    folder = tmp_path_factory.mktemp("level")
    world = scene.stored_world(folder / "world", sheets, headings=[0.0], safe_region=boxes(WALKED))
    rays = panorama_rays(512)
    write_image(
        world.file("spheres/000", WATER), in_pond(rays[..., :2] * 1.7 / np.maximum(-rays[..., 2:], 1e-3)) > 0
    )
    return GlbFile(export(world, folder / "level.glb", "--no-sky", "--no-collider", "--lit"))


def triangles_of(glb, name):
    """Each one's corners, and its corners' texels."""
    (primitive,) = glb.primitives(name)
    indices, picture = glb.array(primitive["indices"]).reshape(-1, 3), glb.picture_of(primitive)
    return glb.corners(name), glb.attribute(name, "TEXCOORD_0")[indices] * picture.shape[1::-1], picture


def test_the_walkable_land_is_maps_of_an_even_fineness_that_show_it_in_its_place(level):
    scales, tiles = [], level.with_role("terrain")
    for name in tiles:
        corners, texels, picture = triangles_of(level, name)
        plan = np.column_stack([corners[..., :2].reshape(-1, 2), np.ones(corners.size // 3)])
        fit = np.linalg.lstsq(plan, texels.reshape(-1, 2), None)[0]
        assert np.abs(plan @ fit - texels.reshape(-1, 2)).max() < 0.05
        assert np.allclose(fit[:2], np.diag([1, -1]) * fit[0, 0], atol=0.05)
        scales.append(fit[0, 0])
        if name.endswith("_0_0"):
            column, row = texels.mean(axis=1).astype(int).T
            due = scene.paint(corners.mean(axis=1)[None], 128)[0]
            assert np.abs(picture[row, column] - due.astype(int)).max() < 8 < due.std()
    assert 60 < min(scales) < max(scales) / 2 and max(scales) < 4 * min(scales)
    ground = np.concatenate(list(map(level.corners, tiles)))
    for x, y in np.random.default_rng(0).uniform(WALKED[:2], WALKED[2:], (200, 2)):
        assert abs(top_at(ground, x, y)) < 0.01


def test_no_crack_opens_between_the_terrain_and_the_rest(level):
    land = level.land_corners("sphere_000")
    for angle in np.arange(0.1, 6.28, 0.9):
        way = np.array([np.cos(angle), np.sin(angle)])
        crossed = land[np.ptp(np.sign(land[..., :2] @ (way[1], -way[0])), axis=1) > 0]
        assert all(np.isfinite(top_at(crossed, *away * way)) for away in np.arange(3, 12, 0.03))


def test_water_is_one_level_plane_with_its_own_material_over_a_bed(level):
    corners, texels, picture = triangles_of(level, "water_sphere_000")
    assert np.ptp(corners[..., 2]) < 1e-5 and -0.4 < corners[0, 0, 2] < -0.1
    assert np.allclose(z_up(level.attribute("water_sphere_000", "NORMAL")), (0, 0, 1))
    names = [material["name"] for material in level.json["materials"]]
    assert names == ["sphere_000_ground", "sphere_000_scenery", "water"]
    others = np.concatenate([level.corners(name) for name in level.land("sphere_000") if "water" not in name])
    assert -0.6 < top_at(others, 0.01, -7.2) < top_at(corners, 0.01, -7.2) - 0.05
    column, row = texels.mean(axis=1).astype(int).T
    rays = corners.mean(axis=1)[picture[row, column, 3] == 255] - EYE
    assert (in_pond(rays[:, :2] * 1.7 / -rays[:, 2:]) > 0).all() and len(rays) > 10


def test_what_overhangs_the_ground_stays_in_its_sheet_and_makes_no_cliff():
    profile = np.array([(-2, 0), (1, 0), (0.3, 0.4), (0.3, 0.5), (1.5, 0.5), (3, 0)])
    x, z = (np.interp(np.linspace(0, 5, 151), range(6), axis)[:, None] for axis in profile.T)
    positions = np.dstack(np.broadcast_arrays(x, np.linspace(-1, 1, 41), z)).astype(np.float32)
    sheet = Sheet("surface", Layer.GROUND, positions, scene.paint(positions, 128), np.ones((151, 41), bool))
    region = Region(boxes((-2, -1, 2, 1)), EYE[None], np.zeros(1), np.zeros(0, bool))
    terrain = Terrain(Zone(region, 512), [sheet])
    heights, (rest,) = terrain.skin.sheet.positions[32], terrain.rest
    assert (
        np.abs(heights[heights[:, 0] < 0.9, 2]).max() < 0.04 and np.abs(np.diff(heights[:75, 2])).max() < 0.1
    )
    assert rest.mask[40:105].all() and not rest.mask[:25].any()


def test_pieces_show_the_same_from_atlases_and_fill_more_than_one_if_they_must(monkeypatch):
    monkeypatch.setattr(atlases, "OPTIONS", replace(atlases.OPTIONS, page=256))
    random, pieces = np.random.default_rng(0), []
    for shape in [*random.integers(3, 120, (30, 2)), (300, 20), (9, 400)]:
        uvs = (random.integers(0, shape[::-1], (30, 2)) + 0.5) / shape[::-1]
        mesh = Mesh(np.zeros((30, 3)), np.arange(30).reshape(-1, 3), uvs)
        pieces.append(atlases.Piece("", random.integers(0, 256, (*shape, 3), np.uint8), [mesh, None]))

    def shown(picture, mesh):
        return picture[*(mesh.uvs * picture.shape[1::-1]).astype(int).T[::-1]]

    found = {
        piece: shown(page, own[0])
        for page, placed in atlases.atlases(pieces)
        for piece, own in placed.items()
    }
    assert all(np.array_equal(found[piece], shown(piece.picture, piece.levels[0])) for piece in pieces)
    assert 1 < len(list(atlases.atlases(pieces))) < 8


def is_closed(mesh):
    edges = mesh.triangles[:, [(0, 1), (1, 2), (2, 0)]].reshape(-1, 2)
    return sorted(edges.tolist()) == sorted(edges[:, ::-1].tolist())


@pytest.mark.parametrize("budget", [900, 100_000])
def test_a_lacy_object_is_closed_and_has_at_most_5000_triangles(budget):
    sheet = scene.body((1, 3, 0))
    holes = np.random.default_rng(0).random(sheet.mask.shape) < 0.03
    skin = skin_of(replace(sheet, mask=sheet.mask & ~holes & ~holes[:, ::-1]))
    ((mesh,),) = skin_meshes([skin], EYE, EYE[None], budget)
    assert 0.8 * min(budget, 5000) < len(mesh.triangles) <= min(budget, 5000)
    assert is_closed(mesh)
    volume = np.einsum("ij,ij", mesh.face_normals(), mesh.positions[mesh.triangles[:, 0]]) / 6
    assert 0.4 < volume / (4 / 3 * np.pi * 0.6**3) < 1  # It narrows to each hole.


def test_a_bush_of_crossed_cards_is_closed_and_known():
    up, across = np.mgrid[1:0:60j, -0.5:0.5:60j]
    cards = [np.dstack([across * np.cos(turn), 3 + across * np.sin(turn), up]) for turn in (0, 1, 2)]
    positions = np.hstack(cards, dtype=np.float32)
    mask = np.tile(np.hypot(across - 0.05, up - 0.4) < 0.4, 3)
    sheet = Sheet("object-001", Layer.FOREGROUND, positions, scene.paint(positions, 128), mask)
    ((mesh,),) = skin_meshes([skin_of(sheet, is_object=True)], EYE, EYE[None], 100_000)
    assert is_closed(mesh) and 100 < len(mesh.triangles) <= 5000 and kind_of(sheet) == "bush"


@pytest.mark.parametrize(
    ("colour", "grain", "radius", "kind"),
    [
        ((60, 110, 40), 0.4, 0.6, "bush"),
        ((60, 110, 40), 0.4, 3, "tree"),
        ((60, 110, 40), 0, 1, ""),
        ((120, 110, 100), 0.4, 1, ""),
    ],
)
def test_only_what_is_green_and_rough_is_named_a_plant(colour, grain, radius, kind):
    sheet = scene.body((0, 5, 0), radius=radius)
    shade = 1 + np.random.default_rng(0).uniform(-grain, grain, (*sheet.mask.shape, 1))
    assert kind_of(replace(sheet, colour=(shade * colour).astype(np.uint8))) == kind


def test_the_collider_keeps_to_its_budget_and_is_truest_by_the_path(tmp_path, monkeypatch):
    def height(x, y):
        return 0.1 * np.sin(4 * x) * np.sin(3 * y)

    monkeypatch.setattr(collider, "LEAST_BUDGET", 5000)
    x, y = np.mgrid[-9:9:0.05, -9:9:0.05]
    positions = np.dstack([x, y, height(x, y)]).astype(np.float32)
    region = Region(boxes((-8, -8, 8, 8)), EYE[None], np.zeros(1), np.zeros(0, bool))
    solid = collider.Collider(region, tmp_path, parts=0)
    solid.add([Sheet("terrain", Layer.GROUND, positions, scene.paint(positions, 128), x < 10)], EYE)
    mesh = Mesh.join(list(solid.solid()))
    assert 3000 < len(mesh.triangles) <= 5000
    edges = np.sort(mesh.triangles[:, [(0, 1), (1, 2), (2, 0)]].reshape(-1, 2), axis=1)
    assert np.unique(edges, axis=0, return_counts=True)[1].min() > 1
    for reach, allowed in ((1, 0.03), (8, 0.25)):
        places = np.random.default_rng(0).uniform(-reach, reach, (100, 2))
        found = [top_at(mesh.positions[mesh.triangles], *place) for place in places]
        assert all(
            top_at(mesh.positions[mesh.triangles[:, ::-1]], *at) < z
            for at, z in zip(places, found, strict=True)
        )
        assert np.abs(found - height(*places.T)).max() < allowed
