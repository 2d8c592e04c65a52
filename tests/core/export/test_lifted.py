"""Sheets that are lifted along a panorama's rays: land to the horizon, rooms, bodies and fine textures."""

from dataclasses import replace

import export_scene as scene
import numpy as np
import pytest
from export_readers import GlbFile, export
from export_scene import EYE, RAYS, UP, lifted, plain
from plyfile import PlyData
from sphericaldreamer.core.export.mesh.meshing import skin_meshes
from sphericaldreamer.core.export.mesh.skins import skin_of
from sphericaldreamer.core.geometry.projection import lengths
from sphericaldreamer.core.spec import Stop, WorldSpec
from sphericaldreamer.core.storage.objects.listing import store_part
from sphericaldreamer.core.storage.world import World
from sphericaldreamer.core.types import Layer, Sheet


def seen_from(eye, sheets, budget, rays):
    """The distance along each of a few rays to the nearest triangle that alpha leaves there."""
    nearest = np.full(len(rays), np.inf)
    for sheet, mesh in zip(
        sheets, skin_meshes(list(map(skin_of, sheets)), EYE, EYE[None], budget)[0], strict=True
    ):
        corners = mesh.positions[mesh.triangles] - eye
        edges = np.cross(np.roll(corners, -1, axis=1), np.roll(corners, -2, axis=1))
        volumes = np.einsum("ti,ti->t", edges[:, 0], corners[:, 0])
        weights = (edges * np.sign(volumes)[:, None, None]) @ rays.T
        triangle, ray = np.nonzero((weights >= 0).all(axis=1) & (weights.sum(axis=1) > 0))
        weights = weights[triangle, :, ray]
        uvs = (
            np.einsum("nk,nkj->nj", weights, mesh.uvs[mesh.triangles[triangle]])
            / weights.sum(axis=1)[:, None]
        )
        column, row = (uvs * sheet.mask.shape[::-1]).astype(int).T
        shown = sheet.mask[row, column] | (sheet.layer == Layer.GROUND)
        np.minimum.at(nearest, ray[shown], (np.abs(volumes[triangle]) / weights.sum(axis=1))[shown])
    return nearest


@pytest.mark.parametrize("eye", [EYE, (0, 3, 1.7), (0, 0, 4.7)])
def test_land_to_the_horizon_has_no_hole_and_keeps_its_distance(eye):
    targets = np.random.default_rng(0).normal(size=(600, 3)) * (1, 1, 0)
    targets *= (np.geomspace(1, 60, len(targets)) / lengths(targets))[:, None]
    targets[::4, 0], targets[::4, 1] = -lengths(targets[::4]), 1e-4  # Where the sheets meet themselves.
    distances = lengths(targets - eye)
    found = seen_from(eye, plain(), 8000, (targets - eye) / distances[:, None])
    assert np.abs((1 - found / distances) * eye[2]).max() < 0.03  # Metres above or below the plain.


def test_a_thin_post_keeps_its_own_distance_and_the_wall_behind_it_too():
    columns = np.arange(UP.shape[1])
    post, gap = np.abs(columns - 200.5) < 1, np.abs(columns - 200.5) == 1.5
    sheet = lifted("near", Layer.BACKGROUND, np.where(post, 3.0, 9.0) + 0 * UP, (np.abs(UP) < 0.3) & ~gap)
    for column, depth in ((200, 3), (196, 9), (205, 9)):
        between = RAYS[110:146, column] + RAYS[111:147, column + 1] + RAYS[110:146, column + 1]
        assert np.allclose(
            seen_from(EYE, [sheet], 6000, between / lengths(between)[:, None]), depth, rtol=0.02
        )


@pytest.fixture(scope="module")
def textured_world(tmp_path_factory):
    """A wall whose stripes are too fine for its grid."""
    row, column = np.mgrid[:40, :60].astype(np.float32)
    positions = np.dstack([5 + 0 * row, 0.04 * column, 0.04 * row])
    texture = np.full((160, 240, 3), 28, np.uint8)
    texture[:, np.arange(240) % 4 < 2] = 228
    wall = Sheet("land", Layer.BACKGROUND, positions, np.full((40, 60, 3), 128, np.uint8), column < 45)
    world = World(tmp_path_factory.mktemp("wall"), WorldSpec((Stop(prompt="a wall"),)), complete=True)
    store_part(world, "spheres/000", [replace(wall, texture=texture)], [scene.points_of(wall)], [])
    world.parts["spheres/000"] = "0"
    world.save()
    return world, texture


def test_a_fine_texture_reaches_the_mesh(textured_world, tmp_path):
    world, texture = textured_world
    glb = GlbFile(export(world, tmp_path / "wall.glb", "--no-sky"))
    (wall,) = glb.primitives("sphere_000")
    picture = glb.picture_of(wall)
    left, top = (glb.attribute("sphere_000", "TEXCOORD_0").min(axis=0) * picture.shape[1::-1]).round()
    picture = picture[int(top) - 2 :, int(left) - 2 :][:160, :240]  # A vertex is in the middle of its texels.
    assert np.array_equal(picture[:, :180, :3], texture[:, :180])
    assert picture[:, :180, 3].min() > 127 > picture[:, 180:, 3].max()


def test_a_fine_texture_reaches_the_splats(textured_world, tmp_path):
    path = export(textured_world[0], tmp_path / "wall.ply", "--as", "splats", "--no-sky", "--up", "z")
    splats = PlyData.read(path)["vertex"]
    assert len(splats) == 16 * 39 * 44
    texel = np.rint(splats["y"] / 0.01 + 1.5).astype(int)
    assert np.array_equal(splats["f_dc_0"] > 0, texel % 4 < 2) and np.abs(splats["f_dc_0"]).min() > 0.5
