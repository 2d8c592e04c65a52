"""A world that is written out directly: level ground under plain skies, with its own sun at each stop."""

import importlib
import json

import bpy
import numpy as np
from addon.blender_pictures import save_picture

SPACING = 8.0
SUNS = [(0.0, 0.7071, 0.7071), (0.0, -0.7071, 0.7071), None]


def core(addon, name):
    return importlib.import_module(addon.request.WorldSpec.__module__.replace("spec", name))


def sheet(addon, xs, ys, height=0.0, step=0.08):
    x, y = (axis.ravel() for axis in np.meshgrid(np.arange(*xs, step), np.arange(*ys, step)))
    colours = np.column_stack([160 + 70 * np.sin(x), 150 + 70 * np.cos(y), 150 + 0 * x]).astype(np.uint8)
    positions = np.column_stack([x, y, height(x, y) if callable(height) else height + 0 * x]).astype("f")
    return addon.floor.PointCloud(positions, colours, np.full(len(x), 0.8 * step, "f"), np.zeros(len(x), "B"))


def write_world(addon, folder, stops=3):
    spec = core(addon, "spec")
    request = spec.WorldSpec(tuple(spec.Stop(prompt="sky") for _ in range(stops)), spacing=SPACING)
    world = addon.world_links.World(folder, request, headings=[0.0] * stops, complete=True)
    for index, toward in enumerate(SUNS[:stops]):
        part, x = f"spheres/{index:03d}", index * SPACING
        save_picture(world.file(part, "backdrop.png"), np.full((16, 32, 3), 150.0))
        sun = toward and {"toward": toward, "colour": (1, 1, 1), "strength": 3, "angle": 1}
        light = {"sun": sun, "ambient": [0.3] * 3, "outdoors": True, "ceiling": 2}
        world.file(part, "light.json").write_text(json.dumps(light))
        core(addon, "storage.packed").pack_points(
            world.file(part, "points.npz"),
            world.world_from_part(part).inverse().carry(sheet(addon, (x - 4, x + 4), (-4, 4))),
        )
        world.parts[part] = "as written"
    world.save()
    return world


def open_world(addon, folder, stops=3):
    world = write_world(addon, folder, stops)
    bpy.ops.sphericaldreamer.open_world(directory=str(folder))
    bpy.ops.sphericaldreamer.photo_colours()
    bpy.context.scene.render.dither_intensity = 0
    return world


def add_camera(*location):
    """It looks straight down."""
    bpy.ops.object.camera_add(location=location)
    bpy.context.scene.camera = bpy.context.object
    return bpy.context.object


def add_cube(*location):
    bpy.ops.mesh.primitive_cube_add(size=1, location=location)
    bpy.context.view_layer.update()
    return bpy.context.object
