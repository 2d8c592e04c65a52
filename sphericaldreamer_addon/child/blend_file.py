"""A world as a `.blend` of its own, saved by a background Blender."""

from pathlib import Path

import bpy

from ...core.storage.atomic import replacing
from ...core.storage.manifest import open_world
from ..scene.cameras import fly_through, look_from
from ..scene.clean_data import overwrite_path
from ..scene.light.following import switch_shadows
from ..scene.world_links import FOLDER, link_folder
from ..scene.world_objects import load_parts, new_collection, use_photo_colours


def save_blend(folder: str, path: str) -> None:
    """Replace the open file by one that shows this world, and save it. The add-on need not be registered."""
    world, target = open_world(Path(folder).resolve()), Path(path).resolve()
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene = bpy.context.scene
    collection = new_collection(scene, world, name="World")
    load_parts(scene, collection, world)
    fly_through(scene, collection, world)
    use_photo_colours(scene)
    switch_shadows(scene, in_advance=True)  # No add-on may be there to do it when an object is added.
    scene.render.engine = "CYCLES"
    scene.cycles.samples, scene.cycles.preview_samples, scene.cycles.use_denoising = 16, 16, False
    for area in (area for screen in bpy.data.screens for area in screen.areas if area.type == "VIEW_3D"):
        look_from(area.spaces[0], collection, world, 0)
    for area in bpy.data.screens["Layout"].areas:
        if area.type == "VIEW_3D":
            area.spaces[0].shading.type = "MATERIAL"  # Without the add-on, Solid draws points grey.
    link_folder(collection, world.folder, str(target))
    collection[FOLDER] = ""  # A world folder holds no absolute paths.
    overwrite_path(scene.render, "filepath", "//")
    for space in (space for screen in bpy.data.screens for area in screen.areas for space in area.spaces):
        if space.type == "FILE_BROWSER" and space.params:
            overwrite_path(space.params, "directory", b"//")
    with replacing(target) as scratch:
        bpy.ops.wm.save_as_mainfile(filepath=str(scratch), copy=True, compress=True, relative_remap=False)
