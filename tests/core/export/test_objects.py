"""Objects as nodes of their own, levels of detail, and the user's own objects."""

from dataclasses import replace

import export_scene as scene
import numpy as np
import pytest
from export_readers import GlbFile, export, reach, z_up
from export_scene import EYE
from scipy import sparse
from sphericaldreamer.core.export.mesh.meshing import skin_meshes
from sphericaldreamer.core.export.mesh.skins import skin_of
from sphericaldreamer.core.export.mesh.textures import picture_of
from sphericaldreamer.core.geometry.projection import lengths
from sphericaldreamer.core.storage.objects.catalogue import objects_in
from sphericaldreamer.core.storage.objects.changes import store_changes
from sphericaldreamer.core.storage.objects.placements import Placement

FEET = [(1.0, 4.0, 0.0), (-2.0, 5.0, 0.0)]
RADIUS = 0.6
BALL, OTHER = "object_0_000", "object_0_001"
SMALL = ["--budget", 6000, "--no-sky", "--no-camera"]


def balls(folder):
    objects = [(scene.body(foot, f"object-{k:03d}"), foot) for k, foot in enumerate(FEET, 1)]
    floor = scene.lifted("surface", scene.Layer.GROUND, np.minimum(scene.TO_FLOOR, 9), scene.TO_FLOOR < 7)
    return scene.stored_world(folder, [floor], objects)


@pytest.fixture(scope="module")
def ball_world(tmp_path_factory):
    return balls(tmp_path_factory.mktemp("balls"))


@pytest.fixture(scope="module")
def ball_glb(ball_world, tmp_path_factory):
    return export(ball_world, tmp_path_factory.mktemp("glb") / "balls.glb", *SMALL)


@pytest.mark.parametrize("back_differs", [False, True])
def test_a_body_is_round_faces_outward_and_shows_each_side_its_own_colours(back_differs):
    sheet = scene.body(FEET[0])
    if back_differs:
        sheet = replace(sheet, colour=np.where(np.arange(99)[:, None] > 49, np.uint8(7), sheet.colour))
    skin = skin_of(sheet)
    ((mesh,),), picture = skin_meshes([skin], EYE, EYE[None], 2500), picture_of(skin)
    assert picture.shape == (49, 49 * (1 + back_differs), 4) and len(mesh.triangles) <= 2500
    outward = mesh.positions[mesh.triangles].mean(axis=1) - FEET[0] - (0, 0, RADIUS)
    column, row = (mesh.uvs[mesh.triangles].mean(axis=1) * picture.shape[1::-1]).astype(int).T
    thick = (np.abs(outward[:, 1]) > 0.15) & (picture[row, column, 3] > 0)
    assert (np.einsum("ij,ij->i", mesh.face_normals(), outward)[thick] > 0).all()
    assert np.abs(lengths(outward[thick]) - RADIUS).max() < 0.03 and np.ptp(outward[:, 1]) > 1.9 * RADIUS
    assert np.array_equal(picture[row, column, 0][thick] == 7, back_differs & (outward[thick, 1] > 0))


def test_an_object_is_one_welded_node_on_its_foot_with_a_collider(ball_glb):
    glb = GlbFile(ball_glb)
    assert glb.with_role("object") == glb.children("sphere_000")[-2:] == [BALL, OTHER]
    assert np.allclose(z_up(np.array(glb.nodes[BALL]["translation"])), FEET[0])
    (primitive,) = glb.primitives(BALL)
    triangles = glb.array(primitive["indices"]).reshape(-1, 3)
    edges = triangles.ravel(), np.roll(triangles, 1, axis=1).ravel()
    joined = sparse.coo_matrix((np.ones(triangles.size), edges))
    assert sparse.csgraph.connected_components(joined, directed=False)[0] == 1

    (name,) = glb.children(BALL)
    assert name == "collider_0_000-convcolonly" and len(glb.corners(name)) <= 48
    centre = np.add(FEET[0], (0, 0, RADIUS))
    for way in np.random.default_rng(0).normal(size=(30, 3)):
        way /= lengths(way)
        assert reach(glb.corners(name), centre - 2 * way, way) == pytest.approx(2 - RADIUS, abs=0.12)
    # Or it would leave a ghost behind when it is moved.
    assert glb.corners("collider-colonly")[..., 2].max() < 0.05


@pytest.mark.parametrize("stretch", [(2, 2, 2), (-1, 1, 1), (1, 3, 1)])
def test_objects_are_where_they_were_put(ball_glb, tmp_path, stretch):
    world = balls(tmp_path / "world")
    ball, other = objects_in(world, "spheres/000")
    places = [Placement(), Placement((3, -2, -1.7), (10, 0, 70), (1, 2, 0.5))]
    store_changes(world, [ball.placed(places), other.placed([])])
    matrix = np.diag([*stretch, 1])
    glb = GlbFile(export(world, tmp_path / "a.glb", *SMALL, "--no-collider", "--matrix", *matrix.flat))
    copy = f"{BALL}.001"
    assert glb.with_role("object") == [BALL, copy]
    assert sum(len(glb.land_corners(name)) for name in ("sphere_000", BALL, copy)) <= 6000
    assert (glb.nodes[BALL]["mesh"] == glb.nodes[copy]["mesh"]) == (stretch[1] != 3)
    found, put = (glb.corners(name).reshape(-1, 3) / stretch for name in (BALL, copy))
    assert np.allclose(
        (found.min(axis=0) + found.max(axis=0)) / 2, np.add(FEET[0], (0, 0, RADIUS)), atol=0.06
    )
    move = objects_in(world, "spheres/000")[0].moves[1]
    assert np.allclose(np.sort(found @ move[:3, :3].T + move[:3, 3], axis=0), np.sort(put, axis=0), atol=1e-3)


def test_each_level_of_detail_has_a_quarter_of_the_last_and_the_same_textures(ball_world, ball_glb, tmp_path):
    glb, plain = GlbFile(export(ball_world, tmp_path / "a.glb", *SMALL, "--lods")), GlbFile(ball_glb)
    assert glb.pictures().keys() == plain.pictures().keys()
    counts = np.zeros(3)
    for name in (*plain.land("sphere_000"), BALL, OTHER):
        levels = [f"{name}_LOD{level}" for level in range(3)]
        assert glb.children(name)[:3] == levels and "mesh" not in glb.nodes[name]
        assert np.array_equal(glb.corners(levels[0]), plain.corners(name))
        counts += [len(glb.corners(level)) if "mesh" in glb.nodes[level] else 0 for level in levels]
    assert np.allclose(counts[1:] / counts[:-1], 1 / 4, rtol=0.15)


@pytest.mark.parametrize("options", [[], ["--compress"]])
def test_an_included_file_comes_whole_and_collides(hedge_world, ball_world, tmp_path, options):
    own = GlbFile(export(ball_world, tmp_path / "own.glb", "--budget", 3000, "--no-collider", "--lit"))
    part = ["--parts", "joins/000", *SMALL, *options, "--matrix", *np.diag([2, 2, 2, 1]).flat]
    glb = GlbFile(export(hedge_world, tmp_path / "a.glb", *part, "--include", tmp_path / "own.glb"))
    assert np.array_equal(glb.corners(BALL), own.corners(BALL))
    assert np.allclose(glb.corners("collider_0_000-colonly"), own.corners(BALL), atol=2e-3)
    assert np.array_equal(*(each.picture_of(each.primitives(BALL)[0]) for each in (glb, own)))
    assert glb.json["nodes"][glb.json["animations"][0]["channels"][0]["target"]["node"]]["name"] == "camera"
