"""Exports as other programs draw them, against the product's own render."""

import export_scene as scene
import numpy as np
import pytest
from export_readers import export, psnr, screenshots
from sphericaldreamer.core.types import Camera

ACROSS = float(np.degrees(2 * np.arctan(np.tan(np.radians(30)) * 4 / 3)))  # The exported camera's lens.
POSES = [
    Camera((0, 0, 1.7), 320, 240, 40, -5, 90),
    Camera((4, -1.5, 1.7), 320, 240, -150, 10, 90),
    Camera((0, 0, 1.7), 320, 240, 0, 0, ACROSS),
    Camera((7, 0, 1.7), 320, 240, 0, 0, ACROSS),
]


@pytest.fixture(scope="module")
def renders(hedge_world, renderer):
    renderer.load([hedge_world.points(part) for part in hedge_world.finished_parts()])
    sky = scene.sky()
    return [renderer.render(camera, sky, 4).colour for camera in POSES]


def assert_alike(shot, render):
    assert psnr(shot, render) > 24
    assert psnr(shot[:, ::-1], render) < 21, "the scene must be able to show a mirror"
    assert np.abs(shot[..., :3].mean(axis=(0, 1)) - render.mean(axis=(0, 1))).max() < 2


def test_three_js_draws_the_mesh_and_flies_through_it(hedge_glb, renders):
    """A collider that could be seen would cover the ground in white."""
    shots = screenshots(hedge_glb, POSES[:2], seconds=[0, 7 / 1.4])
    for shot, render in zip(shots, renders, strict=True):
        assert_alike(shot, render)
        assert (shot[..., 3] == 255).mean() >= 0.999


def test_spark_draws_the_splats(hedge_world, tmp_path, renders):
    options = ["--as", "splats", "--budget", 100_000]
    ply, spz = (export(hedge_world, tmp_path / name, *options) for name in ("splats.ply", "splats.spz"))
    (whole,), (packed,) = (screenshots(path, POSES[:1]) for path in (ply, spz))
    assert_alike(whole, renders[0])
    assert psnr(packed, renders[0]) > psnr(whole, renders[0]) - 1
    assert spz.stat().st_size < ply.stat().st_size / 6
    assert min(whole[..., 3].min(), packed[..., 3].min()) >= 254
