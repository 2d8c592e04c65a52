"""python import_in_blender.py FILE.glb REPORT.json: what Blender's own importer makes of a file."""

import json
import sys
from pathlib import Path

import bpy
import numpy as np


def is_painted(image):
    pixels = np.empty(len(image.pixels), np.float32)
    image.pixels.foreach_get(pixels)
    return bool(pixels[::4].any())


def described(item):
    materials = item.data.materials if item.type == "MESH" else []
    images = [node.image for each in materials for node in each.node_tree.nodes if node.type == "TEX_IMAGE"]
    return {
        "type": item.type,
        "size": list(item.dimensions),
        "location": list(item.matrix_world.translation),
        "animated": item.animation_data is not None,
        "textures": sorted([*image.size, is_painted(image)] for image in images),
    }


bpy.ops.wm.read_factory_settings(use_empty=True)
bpy.ops.import_scene.gltf(filepath=sys.argv[-2])
bpy.context.scene.frame_set(0)
objects = {item.name: described(item) for item in bpy.context.scene.objects}
Path(sys.argv[-1]).write_text(json.dumps({"version": bpy.app.version_string, "objects": objects}))
