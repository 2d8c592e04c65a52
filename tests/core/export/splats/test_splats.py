import gzip
import json
import shutil
import struct
import tracemalloc
from dataclasses import replace

import export_scene as scene
import numpy as np
import pytest
from export_readers import export
from plyfile import PlyData
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from sphericaldreamer.core.export.splats import file as splats_file
from sphericaldreamer.core.export.splats.sky import sky_shells
from sphericaldreamer.core.spec import Stop
from sphericaldreamer.core.types import Camera
from sphericaldreamer.core.worker.cli import main
from web_readers import splat_shots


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


def shifted(x, scale=1):
    return ["--matrix", scale, 0, 0, x, 0, scale, 0, 0, 0, 0, scale, 0, 0, 0, 0, 1]


def centres(path):
    vertices = PlyData.read(path)["vertex"]
    return np.column_stack([vertices[axis] for axis in "xyz"])


def spz_centres(path):
    """By the format's description, without gsply."""
    data = gzip.decompress(path.read_bytes())
    magic, version, count, degree, bits = struct.unpack_from("<4sIIBB", data)
    assert (magic, version, degree, len(data)) == (b"NGSP", 3, 0, 16 + 20 * count)
    fixed = np.frombuffer(data, np.uint8, 9 * count, 16).reshape(-1, 3, 3) @ (1, 2**8, 2**16)
    return ((fixed + 2**23) % 2**24 - 2**23) / 2**bits


@pytest.mark.parametrize("x", [0, 3000])
def test_spz_has_y_up_and_clips_nothing(hedge_world, tmp_path, x):
    options = ["--as", "splats", "--budget", 9000, *shifted(x)]
    ply, spz = (export(hedge_world, tmp_path / name, *options) for name in ("a.ply", "a.spz"))
    sizes = np.exp(PlyData.read(ply)["vertex"]["scale_1"])
    packed = spz_centres(spz)
    errors = KDTree(packed).query(centres(ply) * (1, -1, -1), p=np.inf)[0]
    assert len(packed) == len(errors)
    assert (errors < 0.2 * sizes + 0.001).all()


@pytest.mark.parametrize("matrix", [shifted(50_000), shifted(0, 0.001), shifted(0, 100)])
def test_what_spz_cannot_hold_is_refused(hedge_world, tmp_path, capsys, matrix):
    options = ["--as", "splats", "--out", tmp_path / "a.spz", "--events", *matrix]
    assert main(["export", str(hedge_world.folder), *map(str, options)]) == 2
    assert "cannot hold" in capsys.readouterr().out and not list(tmp_path.iterdir())


def test_far_splats_come_also_in_chunks_that_16_bits_can_hold(hedge_world, tmp_path):
    options = ["--as", "splats", "--budget", 30_000]
    near = centres(export(hedge_world, tmp_path / "near.ply", *options))
    whole = centres(export(hedge_world, tmp_path / "far.ply", *options, *shifted(150)))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["far.ply", "far_ply_chunks", "near.ply"]
    chunks = json.loads((tmp_path / "far_ply_chunks/chunks.json").read_bytes())["chunks"]
    assert [each["file"] for each in chunks] == [
        "sky.ply",
        "sphere_000.ply",
        "join_000.ply",
        "sphere_001.ply",
    ]
    own = [centres(tmp_path / "far_ply_chunks" / each["file"]) for each in chunks]
    assert np.abs(np.vstack(own[1:])).max() < 16
    placed = np.vstack([each + chunk["position"] for each, chunk in zip(own, chunks, strict=True)])
    assert np.allclose(placed, near + np.array([150, 0, 0]), atol=1e-3)
    assert len(placed) < len(whole) <= 30_000 and KDTree(whole).query(placed)[0].max() < 1e-3


def test_chunks_replace_only_an_untouched_export(hedge_world, tmp_path):
    def names_after(x):
        export(
            hedge_world, tmp_path / "a.ply", "--as=splats", "--parts=joins/000", "--budget=2000", *shifted(x)
        )
        return sorted(path.name for path in tmp_path.iterdir())

    assert names_after(150) == names_after(200) == ["a.ply", "a_ply_chunks"]
    (tmp_path / "a_ply_chunks/join_000.ply").write_text("cleaned up")
    assert names_after(150) == ["a.ply", "a_ply_chunks", "a_ply_chunks (2)"]
    assert names_after(0) == ["a.ply", "a_ply_chunks"]
    assert (tmp_path / "a_ply_chunks/join_000.ply").read_text() == "cleaned up"


def test_the_backing_closes_the_stripes_that_spark_tears(tmp_path, monkeypatch):
    world = scene.stored_world(tmp_path / "world", scene.plain())
    options = ["--as", "splats", "--no-sky", "--budget", 25_000, *shifted(300)]

    def shows_through():
        (shot,) = splat_shots(
            export(world, tmp_path / "a.ply", *options), [Camera((300, 0, 1.7), 160, 120, 30, -50, 90)]
        )
        return 1 - shot[..., 3].mean() / 255

    assert shows_through() < 0.005
    monkeypatch.setattr(splats_file, "BACKING_SHARE", 0)
    assert shows_through() > 0.05


def test_the_sky_is_opaque_and_even_in_every_direction():
    """The share of the picture that the front shell gives must not ripple, or it shows as a lattice."""
    rays = Rotation.random(2000, np.random.default_rng(0)).apply([1, 0, 0])
    rays = np.vstack([rays, [[0, 0, 1], [0, 0, -1]]])
    clear = []
    for shell in sky_shells(scene.sky(), np.eye(3), 900, 20_000):
        deviation = shell.scales[0, 0] / np.linalg.norm(shell.positions[0])
        apart = KDTree(shell.normals).query(rays, 40)[0] / deviation
        clear.append(np.prod(1 - shell.opacity * np.exp(-(apart**2) / 2) * (apart < 8**0.5), axis=1))
    assert (clear[0] * clear[1]).max() < 0.1 / 255
    assert clear[1].std() < 0.01


def test_memory_does_not_grow_with_the_number_of_parts(hedge_world, tmp_path):
    def peak(spheres):
        spec = replace(hedge_world.spec, stops=(Stop(prompt="a hedge"),) * spheres)
        world = replace(hedge_world, folder=tmp_path / str(spheres), spec=spec)
        world.parts = dict.fromkeys(world.planned_parts(), "0")
        for part in world.parts:
            shutil.copytree(hedge_world.file("joins/000"), world.file(part))
        world.save()
        tracemalloc.start()
        export(world, tmp_path / "a.spz", "--as", "splats", "--no-sky", *shifted(150))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(1)  # Imports gsply.
    assert peak(4) < 1.05 * peak(2)
