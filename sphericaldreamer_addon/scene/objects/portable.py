"""Blender's own USD and FBX exporters read only a Principled BSDF, so each material has one for them.

It feeds an output for all renderers. Cycles and EEVEE each have an output of their own, which they prefer.
"""

from typing import Any

from ..light.shadows import FOR_EXPORTERS
from ..nodes import Nodes


def offer_to_exporters(material: Any, picture: Any) -> None:
    """`picture` is its image node."""
    # FBX tells pictures apart by their paths, which those from a GLB lack.
    ending = "png" if picture.outputs["Alpha"].is_linked else "jpg"
    picture.image.filepath_raw = f"//textures/{picture.image.name}.{ending}"
    nodes, (x, y) = Nodes(material.node_tree), picture.location
    inputs = {"Base Color": picture.outputs["Color"], "Roughness": 1, "Specular IOR Level": 0}
    if picture.outputs["Alpha"].is_linked:
        inputs["Alpha"] = picture.outputs["Alpha"]
    shader = nodes.add(
        "ShaderNodeBsdfPrincipled",
        inputs,
        name=FOR_EXPORTERS,
        label=FOR_EXPORTERS,
        location=(x + 400, y - 600),
    )
    nodes.add("ShaderNodeOutputMaterial", {0: shader.outputs[0]}, target="ALL", location=(x + 700, y - 600))
