"""python points_in_blender.py FILE.ply OUT.png: the recipe of docs/export.md, then a look straight down."""

import re
import sys
from pathlib import Path

import bpy

DOCS = Path(__file__).parents[3] / "docs" / "export.md"

bpy.ops.wm.read_factory_settings(use_empty=True)
bpy.ops.wm.ply_import(filepath=sys.argv[-2])
exec(re.search(r"```python\n(.*?)```", DOCS.read_text(encoding="utf-8"), re.DOTALL)[1])
bpy.ops.object.camera_add(location=(4, 0, 3))
scene = bpy.context.scene
scene.camera = bpy.context.object
scene.render.engine, scene.render.film_transparent, scene.render.filepath = "CYCLES", True, sys.argv[-1]
scene.render.resolution_x = scene.render.resolution_y = 32
scene.cycles.samples, scene.cycles.use_denoising = 4, False
scene.view_settings.view_transform = "Standard"
bpy.ops.render.render(write_still=True)
