"""Captured walks: spheres without joins, each with ragged patches of the surface."""

from dataclasses import replace
from itertools import pairwise

import cv2
import export_scene as scene
import numpy as np
import pytest
from export_readers import GlbFile, export, reach, top_at, z_up
from sphericaldreamer.core.export.mesh.meshing import skin_meshes
from sphericaldreamer.core.export.mesh.skins import skin_of
from sphericaldreamer.core.export.mesh.textures import picture_of
from sphericaldreamer.core.geometry.tiles import corners_of, quads_of
from sphericaldreamer.core.route.poses import Pose
from sphericaldreamer.core.route.tour import Tour
from sphericaldreamer.core.spec import Stop, WorldSpec
from sphericaldreamer.core.storage.objects.listing import store_part
from sphericaldreamer.core.storage.world import World, sphere_name

HEIGHT = 1.3  # m from the camera to the floor, which is not the spec's eye height.


def blots(shape, share, seed):
    noise = cv2.resize(np.random.default_rng(seed).random((5, 9)), shape[::-1], interpolation=cv2.INTER_CUBIC)
    noise += np.random.default_rng(seed).normal(0, 0.01, shape)
    return noise > np.quantile(noise, 1 - share)


@pytest.mark.parametrize(("share", "fineness"), [(0.03, 1), (0.1, 2), (0.4, 1)])
def test_an_atlas_is_small_and_shows_every_texel_in_its_place(share, fineness):
    shape = (450, 900)
    rows, columns = np.indices(shape, np.float32)
    positions = np.dstack([0.01 * columns, 0.01 * rows, 0 * rows])
    texture = np.random.default_rng(0).integers(0, 256, (*np.multiply(shape, fineness), 3), np.uint8)
    colour, mask = texture[::fineness, ::fineness], blots(shape, share, 1)
    skin = skin_of(scene.Sheet("surface", scene.Layer.GROUND, positions, colour, mask, texture), patchy=True)
    atlas, picture = skin.atlas, picture_of(skin)
    ((whole,),) = skin_meshes([skin], scene.EYE, scene.EYE[None], 2000)
    mesh, packed = atlas.mapped(whole), atlas.packed(picture)
    assert np.array_equal(mesh.positions[mesh.triangles], whole.positions[whole.triangles])
    assert packed.size < (2 * share + 0.1) * picture.size

    surface, canvas = corners_of(quads_of(mask)), np.zeros(shape, np.uint8)
    cells = whole.uvs * shape[::-1] - 0.5
    for corners in np.rint(cells[whole.triangles]).astype(np.int32):
        cv2.fillConvexPoly(canvas, corners, 1)
    assert canvas[surface].all()
    places = cells[whole.triangles].mean(axis=1) + 0.5
    shifts = mesh.uvs[mesh.triangles].mean(axis=1) * atlas.shape[::-1] - places
    assert np.abs(shifts - np.rint(shifts)).max() < 0.01
    source = np.minimum(places * fineness, np.array(picture.shape[1::-1]) - 1).astype(int)
    target = source + np.rint(shifts).astype(int) * fineness
    assert np.array_equal(packed[*target.T[::-1]], picture[*source.T[::-1]])


def test_a_walk_that_turns_and_climbs_is_cut_out_packed_and_walkable(tmp_path):
    places = [(0, 0, 0), (1.5, 0, 0), (1.5, 1.5, 0.6), (0.2, 1.5, 0.6)]
    poses = [Pose(0, place, 0.0, (0, 0, 0), HEIGHT) for place in places]
    world = World(tmp_path, WorldSpec((Stop(prompt="a hill"),) * 4), poses=poses, complete=True)

    def floor(y):
        return 1.7 - HEIGHT + 0.4 * np.clip(y, 0, 1.5)

    x, y = np.meshgrid(np.linspace(-6, 8, 400), np.linspace(-6, 8, 400))
    positions = np.dstack([x, y, floor(y)]).astype(np.float32)
    whole = scene.Sheet("surface", scene.Layer.GROUND, positions, scene.paint(positions, 128), x < 9)
    apart = np.linalg.norm(positions[:, :, None] - world.stations, axis=-1)
    for k in range(4):
        own = (apart[..., k] < apart.min(axis=-1) + 0.1) & (apart[..., k] < 2.5)
        sheet = replace(whole, mask=own)
        store_part(world, sphere_name(k), [sheet], [scene.points_of(sheet)], [])
        world.parts[sphere_name(k)] = "0"
    world.save()

    glb = GlbFile(export(world, tmp_path / "walk.glb", "--no-sky"))
    assert all(material["alphaMode"] == "MASK" for material in glb.json["materials"])
    assert sum(picture[..., 0].size for picture in glb.pictures().values()) < whole.mask.size
    solid, fence = glb.corners("collider-colonly"), glb.corners("fence-colonly")
    assert "gates-colonly" not in glb.nodes
    for before, after in pairwise(Tour.of(world.graph).line):
        assert top_at(solid, *after) == pytest.approx(floor(after[1]), abs=0.04)
        assert reach(fence, before, after - before) > 1
    for k, (x, y, _) in enumerate(world.stations):
        assert np.allclose(
            z_up(np.array(glb.nodes[f"spawn_{k:03d}"]["translation"])), (x, y, floor(y)), atol=0.04
        )
