import export_scene as scene
import numpy as np
from export_readers import export
from plyfile import PlyData
from scipy.spatial.transform import Rotation


def fields(vertices, prefix, count):
    return np.column_stack([vertices[f"{prefix}_{index}"] for index in range(count)])


def test_splats_lie_in_the_surface_with_its_colour(hedge_world, tmp_path):
    options = ["--as", "splats", "--parts", "joins/000", "--no-sky", "--up", "z", "--budget", 20_000]
    vertices = PlyData.read(export(hedge_world, tmp_path / "splats.ply", *options))["vertex"]
    assert 18_000 < len(vertices) <= 20_000
    x, y, z = (vertices[axis].astype(float) for axis in "xyz")
    assert np.abs(z + scene.TUCK - scene.ground_height(x, y)).max() < 0.005

    scales = np.exp(fields(vertices, "scale", 3))
    assert (scales[:, 2] < 0.1 * scales[:, :2].min(axis=1)).all()
    thin = Rotation.from_quat(fields(vertices, "rot", 4)[:, [1, 2, 3, 0]]).apply([0, 0, 1])
    slope = (scene.ground_height(x + 1e-4, y) - scene.ground_height(x, y)) / 1e-4
    assert np.abs(thin[:, 0] / thin[:, 2] + slope).max() < 0.02

    colours = 255 * (0.5 + 0.28209479 * fields(vertices, "f_dc", 3))
    assert np.abs(colours - scene.paint(np.dstack([x, y, z]), (110, 130, 70))[0]).mean() < 2
    assert (1 / (1 + np.exp(-vertices["opacity"])) > 0.95).all()
