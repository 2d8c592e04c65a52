import export_scene as scene
import numpy as np
import pytest
from export_readers import GlbFile, export, psnr, reach, screenshots, top_at, z_up
from PIL import Image
from scipy import ndimage
from scipy.spatial.transform import Rotation
from sphericaldreamer.core.geometry.projection import lengths
from sphericaldreamer.core.route.tour import Tour

CHUNKS = ["sphere_000", "join_000", "sphere_001"]
COLLIDER = "collider-colonly"


def face_normals(corners):
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])


def test_nodes_textures_and_sky_file(hedge_glb):
    glb = GlbFile(hedge_glb)
    others = set(glb.nodes) - set(glb.with_role("terrain"))
    assert others == {*CHUNKS, "sky", "camera", COLLIDER, "fence-colonly", "spawn_000", "spawn_001"}
    assert all("KHR_materials_unlit" in material["extensions"] for material in glb.json["materials"])
    sheet = scene.objects(np.array([0, 0, 1.7]))
    objects = glb.pictures()["sphere_000_scenery"]
    surface = ndimage.binary_opening(sheet.mask, np.ones((2, 2)))
    first, here = (np.argwhere(mask)[0] for mask in (surface, objects[4:, 4:, 3] > 0))
    shown = objects[*(np.argwhere(surface) - first + here + 4).T]  # Past the gutter.
    assert shown[:, 3].all() and np.array_equal(shown[:, :3], sheet.colour[surface])
    assert np.array_equal(Image.open(hedge_glb.with_name("hedge_sky.png")), scene.sky())


def test_the_sky_holds_the_land_and_is_no_larger_than_it_must_be(hedge_glb, tmp_path):
    """Viewers take their distance and their near plane from it."""
    assert lengths(GlbFile(hedge_glb).attribute("sky", "POSITION")) == pytest.approx(100, rel=1e-4)
    glb = GlbFile(export(scene.stored_world(tmp_path, scene.plain()), tmp_path / "a.glb", "--no-collider"))
    land = lengths(glb.land_corners("sphere_000") - scene.EYE).max()
    assert 400 <= land < lengths(glb.attribute("sky", "POSITION")).min() < 1.1 * land


def test_three_js_draws_the_compressed_file_as_the_plain_one(hedge_glb, compressed_glb):
    assert compressed_glb.stat().st_size < hedge_glb.stat().st_size / 3
    assert GlbFile(compressed_glb).json["extensionsRequired"] == [
        "EXT_texture_webp",
        "KHR_draco_mesh_compression",
    ]
    assert "extensionsRequired" not in GlbFile(hedge_glb).json
    (plain,), (compressed,) = (screenshots(path, seconds=[0]) for path in (hedge_glb, compressed_glb))
    assert psnr(plain, compressed) > 38 and plain[..., :3].std() > 20


def test_the_collider_is_the_ground_along_the_path_and_under_the_crown(hedge_glb):
    corners = GlbFile(hedge_glb).corners(COLLIDER)
    places = np.random.default_rng(0).uniform((-3, -1.5), (15, 1.5), (300, 2))
    heights = np.array([top_at(corners, x, y, 1.7) for x, y in places])
    assert np.abs(heights - scene.ground_height(*places.T)).max() < 0.03


def test_the_collider_has_no_holes_and_holds_the_obstacles(hedge_glb):
    corners = GlbFile(hedge_glb).corners(COLLIDER)
    _, vertices = np.unique(corners.reshape(-1, 3), axis=0, return_inverse=True)
    edges = np.sort(vertices.reshape(-1, 3)[:, [(0, 1), (1, 2), (2, 0)]].reshape(-1, 2), axis=1)
    edges, uses = np.unique(edges, axis=0, return_counts=True)
    assert (uses == 1).sum() == 0
    for distance, bearing in ((scene.TRUNK, scene.TRUNK_BEARING + 1), (scene.HEDGE, 100.5)):
        way = np.array([np.cos(np.radians(bearing)), np.sin(np.radians(bearing)), 0])
        assert reach(corners, (0, 0, 1.2), way) == pytest.approx(distance, abs=0.35)


def test_chunks_leave_no_crack_and_keep_their_order(hedge_glb):
    glb = GlbFile(hedge_glb)
    sphere, join = map(glb.land_corners, CHUNKS[:2])
    sphere = sphere[sphere[..., 2].max(axis=1) < 1]
    for y in np.linspace(-2, 2, 21):
        assert 0 < top_at(sphere, 1.85, y) - top_at(join, 1.85, y) < 2 * scene.TUCK


@pytest.mark.parametrize("budget", [6000, 50_000])
def test_the_budget_holds_and_is_used(hedge_world, tmp_path, budget):
    glb = GlbFile(export(hedge_world, tmp_path / "small.glb", "--budget", budget))
    assert 0.6 * budget < sum(len(glb.land_corners(name)) for name in [*CHUNKS, "sky"]) <= budget


def test_one_lit_part_alone(hedge_world, tmp_path):
    options = ["--parts", "joins/000", "--lit", "--no-sky", "--no-camera", "--no-collider"]
    glb = GlbFile(export(hedge_world, tmp_path / "join.glb", *options))
    land = glb.land("join_000")
    assert set(glb.nodes) == set(land) and glb.json["extensionsUsed"] == ["KHR_materials_specular"]
    assert [path.name for path in tmp_path.iterdir()] == ["join.glb"]
    positions, normals = (
        z_up(np.vstack([glb.attribute(name, kind) for name in land])) for kind in ("POSITION", "NORMAL")
    )
    x, y, _ = positions.T
    slope = (scene.ground_height(x + 1e-2, y) - scene.ground_height(x - 1e-2, y)) / 2e-2
    assert normals[:, 2].min() > 0.9 and np.abs(normals[:, 0] / normals[:, 2] + slope).max() < 0.03


@pytest.mark.parametrize("mirror", [1, -1])
def test_everything_follows_the_transform(hedge_world, tmp_path, mirror):
    matrix = np.array([[0, -2 * mirror, 0, 5], [2, 0, 0, -1], [0, 0, 2, 3], [0, 0, 0, 1]])
    part = ["--parts", "joins/000", "--budget", 5000]
    plain = GlbFile(export(hedge_world, tmp_path / "plain.glb", *part))
    placed = GlbFile(export(hedge_world, tmp_path / "placed.glb", *part, "--matrix", *matrix.flat))
    for name in ("join_000", "terrain_join_000_1_0", COLLIDER):
        expected = z_up(plain.attribute(name, "POSITION")) @ matrix[:3, :3].T + matrix[:3, 3]
        assert np.allclose(z_up(placed.attribute(name, "POSITION")), expected, atol=1e-4)
        before, after = (face_normals(each.corners(name))[:, 2] for each in (plain, placed))
        assert before.max() > 0 and np.allclose(after, 4 * before, atol=1e-3)
    camera = placed.nodes["camera"]
    assert np.allclose(z_up(np.array(camera["translation"])), (5, 7, 6.4))
    assert np.allclose(z_up(Rotation.from_quat(camera["rotation"]).apply([0, 0, -1])), (0, 1, 0))
    turned = np.roll(scene.sky()[:, ::mirror], -scene.WIDTH // 4, axis=1)
    assert psnr(np.array(Image.open(tmp_path / "placed_sky.png")), turned + 1e-3) > 50


def test_a_generated_world_exports_in_every_way(small_world, tmp_path):
    glb = GlbFile(export(small_world, tmp_path / "world.glb", "--budget", 60_000))
    corners = glb.corners(COLLIDER)
    for x, y, z in Tour.of(small_world.graph).line:
        assert abs(top_at(corners, x, y, z) - (z - small_world.spec.eye_height)) < 0.5
    for kind, name in (("points", "points.glb"), ("splats", "splats.ply")):
        assert export(small_world, tmp_path / name, "--as", kind, "--budget", 20_000).stat().st_size > 300_000
