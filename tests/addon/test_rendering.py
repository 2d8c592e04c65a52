"""The worker draws points as Blender does."""

import importlib

import bpy
import numpy as np
import pytest
from addon.blender_pictures import render


@pytest.mark.parametrize("fov", [70, None])
def test_the_workers_picture_is_that_of_cycles(addon, tmp_path, fov):
    package = addon.jobs.__name__.partition(".sphericaldreamer_addon")[0]
    types, rasterising = (
        importlib.import_module(f"{package}.core.{n}") for n in ("types", "viewing.rasterising")
    )
    rng, count, scene = np.random.default_rng(0), 4000, bpy.context.scene
    positions, radii = rng.normal(0, 3, (count, 3)).astype("f"), rng.uniform(0.01, 0.2, count).astype("f")
    cloud = types.PointCloud(positions, rng.integers(30, 256, (count, 3), "u1"), radii, np.zeros(count, "u1"))
    camera = types.Camera((0.5, -1, 0.2), 128, 64, 40, -15, fov)
    scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    for item in (
        scene.camera,
        bpy.data.objects.new("Points", addon.point_objects.point_data("Points", cloud)),
    ):
        scene.collection.objects.link(item)
    addon.studio.aim(scene.camera, camera.position, camera.yaw, camera.pitch, fov)
    scene.view_settings.view_transform, scene.render.dither_intensity = "Standard", 0
    scene.cycles.filter_width = 0.01
    canvas = rasterising.Canvas(camera)
    canvas.draw(cloud)
    view = canvas.view()
    is_same = np.abs(render(tmp_path / "view.png", samples=1) - view.colour).max(axis=2) <= 1.5
    assert 0.3 < view.mask.mean() < 0.99 and is_same.mean() > 0.995
