import os
import subprocess
import sys

import numpy as np
import pytest
from export_readers import HERE, GlbFile, export, node, z_up
from PIL import Image
from plyfile import PlyData
from scipy.spatial import KDTree


def columns(vertices, names):
    return np.column_stack([vertices[name] for name in names])


def test_glb_reads_back_as_the_worlds_points(hedge_world, tmp_path):
    glb = GlbFile(export(hedge_world, tmp_path / "points.glb", "--as", "points"))
    assert list(glb.nodes) == ["sphere_000", "join_000", "sphere_001"]
    for name, part in zip(glb.nodes, hedge_world.finished_parts(), strict=True):
        cloud = hedge_world.points(part)
        assert glb.primitives(name)[0]["mode"] == 0
        assert np.array_equal(z_up(glb.attribute(name, "POSITION")), cloud.positions)
        linear = glb.attribute(name, "COLOR_0")[:, :3] / 65535
        srgb = np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
        assert np.array_equal(np.rint(srgb * 255), cloud.colours)


def test_the_validator_finds_a_broken_file(hedge_world, tmp_path):
    path = export(hedge_world, tmp_path / "points.glb", "--as", "points", "--parts", "joins/000")
    path.write_bytes(path.read_bytes().replace(b'"VEC3"', b'"VEC2"'))
    assert node("validate.js", path)["numErrors"] > 0


@pytest.mark.parametrize(
    ("up", "order", "signs"), [("z", [0, 1, 2], (1, 1, 1)), ("-y", [0, 2, 1], (1, -1, 1))]
)
def test_ply_of_one_part_follows_the_transform(hedge_world, tmp_path, up, order, signs):
    matrix = np.array([[-4e-08, -2, 0, 5], [2, -4e-08, 0, -1], [0, 0, 2, 3], [0, 0, 0, 1]])
    options = ["--as", "points", "--parts", "joins/000/", "--up", up, "--matrix", *matrix.flat]
    vertices = PlyData.read(export(hedge_world, tmp_path / "points.ply", *options))["vertex"]
    cloud = hedge_world.points("joins/000")
    x, y, z = cloud.positions.T
    expected = np.column_stack([5 - 2 * y, 2 * x - 1, 2 * z + 3])[:, order] * signs
    assert np.allclose(columns(vertices, "xyz"), expected, atol=1e-5)
    assert np.array_equal(columns(vertices, ["red", "green", "blue"]), cloud.colours)
    assert np.allclose(vertices["radius"], 2 * cloud.radii)


def test_a_budget_thins_evenly(hedge_world, tmp_path):
    path = export(hedge_world, tmp_path / "points.ply", "--as", "points", "--budget", 40_000)
    vertices = PlyData.read(path)["vertex"]
    assert 39_990 <= len(vertices) <= 40_000
    distances, nearest = KDTree(columns(vertices, "xyz")).query(hedge_world.points("spheres/000").positions)
    assert np.mean(distances < 1.5 * vertices["radius"][nearest]) > 0.98


@pytest.mark.parametrize("python", list(filter(None, (sys.executable, os.environ.get("BLENDER_5_PYTHON")))))
def test_blender_renders_a_ply_after_the_documented_steps(hedge_world, tmp_path, python):
    """The ground is closed only if the radii arrive."""
    path = export(hedge_world, tmp_path / "points.ply", "--as", "points", "--parts", "joins/000")
    subprocess.run([python, HERE / "points_in_blender.py", path, tmp_path / "a.png"], check=True, timeout=300)
    picture = np.array(Image.open(tmp_path / "a.png"))
    assert picture[..., 3].mean() > 250
    assert picture[..., :3].mean(axis=(0, 1)) == pytest.approx((110, 130, 70), abs=4)
    assert picture[..., 1].std() > 10
