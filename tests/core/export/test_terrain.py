"""Terrain and plants in the exports."""

import numpy as np
import pytest
from export_readers import GlbFile, export, top_at
from sphericaldreamer.core.export.mesh.cards import card_meshes
from sphericaldreamer.core.fusion.landscape.plants.cards import Planted, card_sheets
from sphericaldreamer.core.fusion.landscape.plants.finding import Plants
from sphericaldreamer.core.geometry.projection import lengths
from sphericaldreamer.core.geometry.tiles import corners_of, quads_of

PATH, COUNT = np.float32([(0, 0, 0), (10, 0, 0)]), 40


@pytest.fixture(scope="module")
def sheets():
    """Copies of two plants, the farther ones last, with positions only where they are stored."""
    row, column = np.mgrid[-1:1:96j, -1:1:96j]
    shapes = np.array([np.hypot(row, column) < 0.8, np.abs(column - 0.2) < 0.3 * (1 + row)])
    pictures = np.stack(np.broadcast_arrays(100 + 90 * row, 100 + 90 * column, 60 * shapes, 255 * shapes), -1)
    plants = Plants(pictures.astype(np.uint8), np.float32([1, 1]), *np.zeros((4, 2, 3)))
    random, aside = np.random.default_rng(0), np.geomspace(2, 30, COUNT)
    feet = np.column_stack([random.uniform(0, 10, COUNT), aside, np.zeros(COUNT)])
    planted = Planted(np.arange(COUNT) % 2, feet, random.uniform(0, 6, COUNT), aside)
    made = card_sheets("0", plants, planted, 2048)
    for sheet in made:
        sheet.positions[~sheet.mask] = 0
    return made


def test_each_card_is_two_triangles_that_show_its_sheet_and_copies_share_a_picture(sheets):
    skins, (meshes,) = card_meshes(sheets, PATH, 10_000)
    assert sum(len(mesh.triangles) for mesh in meshes) == 4 * COUNT
    for sheet, skin, mesh in zip(sheets, skins, meshes, strict=True):
        assert skin.sheet.mask.sum() <= 2.5 * sheet.mask.sum() / (len(mesh.triangles) / 2)
        weights = np.array([0.45, 0.1, 0.1, 0.35])
        middles, uvs = (weights @ each.reshape(-1, 4, each.shape[1]) for each in (mesh.positions, mesh.uvs))
        column, row = (uvs * skin.sheet.mask.shape[::-1]).astype(int).T
        mask = corners_of(quads_of(sheet.mask))
        apart = lengths(sheet.positions[mask] - middles[:, None])
        assert apart.min(axis=1).max() < 0.06
        assert (
            np.abs(
                sheet.colour[mask][apart.argmin(axis=1)] - skin.sheet.colour[row, column].astype(int)
            ).max()
            < 25
        )


def test_a_small_budget_keeps_the_plants_that_look_largest(sheets):
    _, (finer, coarser) = card_meshes(sheets, PATH, COUNT * 2, (1, 0.25))
    for meshes, count, farthest in ((finer, 2 * COUNT, 10), (coarser, COUNT // 2, 4)):
        assert sum(len(mesh.triangles) for mesh in meshes if mesh) == count
        assert max(mesh.positions[:, 1].max() for mesh in meshes if mesh) < farthest


def test_the_mesh_has_ground_to_the_horizon_and_the_collider_a_floor_beside_the_path(small_world, tmp_path):
    glb = GlbFile(export(small_world, tmp_path / "open.glb"))
    land = np.concatenate([glb.land_corners(name) for name in ("sphere_000", "join_000", "sphere_001")])
    random = np.random.default_rng(0)
    places = np.geomspace(1, 400, 60) * np.exp(2j * np.pi * random.random(60)) + 4
    heights = np.array([top_at(land, place.real, place.imag) for place in places])
    assert np.isfinite(heights).all() and np.abs(heights[np.abs(places - 4) < 8]).max() < 0.15
    solid = glb.corners("collider-colonly")
    assert np.allclose([top_at(solid, 4.03, y, 1) for y in (-8.03, -1.03, 0.03, 8.03)], 0, atol=0.2)
