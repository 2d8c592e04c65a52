"""Pictures as (H, W, 3) levels from 0 to 255, by way of Blender alone."""

import bpy
import numpy as np


def pixels(path):
    image = bpy.data.images.load(str(path))
    values = np.empty((image.size[1], image.size[0], 4), np.float32)
    image.pixels.foreach_get(values.ravel())
    bpy.data.images.remove(image)
    return values[::-1, :, :3] * 255


def save_picture(path, levels):
    path.parent.mkdir(parents=True, exist_ok=True)
    image = bpy.data.images.new("Picture", levels.shape[1], levels.shape[0])
    image.pixels.foreach_set(np.dstack([levels / 255, np.ones(levels.shape[:2])])[::-1].astype("f").ravel())
    image.save(filepath=str(path))
    bpy.data.images.remove(image)


def render(path, samples=4):
    scene = bpy.context.scene
    scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", samples, False
    scene.render.resolution_x, scene.render.resolution_y, scene.render.filepath = 128, 64, str(path)
    bpy.ops.render.render(write_still=True)
    return pixels(path)
