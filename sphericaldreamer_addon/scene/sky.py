"""A world's backdrop as a Blender world."""

from pathlib import Path
from typing import Any

import bpy


def sky_world(name: str, path: Path) -> Any:
    """The picture is packed, so the `.blend` does not need the file."""
    world: Any = bpy.data.worlds.new(name)
    if bpy.app.version < (5, 0):
        world.use_nodes = True
    nodes, links = world.node_tree.nodes, world.node_tree.links
    nodes.clear()
    texture, background = nodes.new("ShaderNodeTexEnvironment"), nodes.new("ShaderNodeBackground")
    output = nodes.new("ShaderNodeOutputWorld")
    texture.image = bpy.data.images.load(str(path))
    texture.image.pack()
    texture.location.x, output.location.x = -320, 220
    links.new(texture.outputs["Color"], background.inputs["Color"])
    links.new(background.outputs[0], output.inputs["Surface"])
    return world
