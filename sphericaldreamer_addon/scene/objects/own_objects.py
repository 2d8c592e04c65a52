"""The user's own objects in a world's collection, as a GLB from Blender's own exporter."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bpy

from ..nodes import Graph
from ..world_links import ROLE
from .bodies import SHEET, pictures_of, strays_of

_NOT_EXPORTED = ("CAMERA", "LIGHT_PROBE", "SPEAKER", "LATTICE")


def own_objects(collection: Any) -> list[Any]:
    """Those that show. A rock whose part was deleted is the user's now."""
    members = [*(member for member in collection.all_objects if ROLE not in member), *strays_of(collection)]
    return [member for member in members if member.visible_get() and member.type not in _NOT_EXPORTED]


def _unlit(image: Any) -> Any:
    material = bpy.data.materials.new(image.name)
    if bpy.app.version < (5, 0):
        material.use_nodes = True
    material.node_tree.nodes.clear()
    graph = Graph(material.node_tree)
    colour, alpha = graph.add("ShaderNodeTexImage", image=image, extension="EXTEND").outputs
    clear, shown = graph.add("ShaderNodeBsdfTransparent"), graph.add("ShaderNodeBackground", {0: colour})
    cut_out: dict[str | int, Any] = {0: graph.math("ROUND", alpha), 1: clear.outputs[0], 2: shown.outputs[0]}
    graph.add("ShaderNodeOutputMaterial", {0: graph.add("ShaderNodeMixShader", cut_out).outputs[0]})
    return material


@contextmanager
def _plain_materials(members: Sequence[Any]) -> Iterator[None]:
    """The exporter cannot read the shader with which a world's own materials take shadows."""
    slots = [(slot, slot.material) for member in members for slot in member.material_slots]
    slots = [
        (slot, material)
        for slot, material in slots
        if material and SHEET in material and pictures_of(material)
    ]
    plain = {material: _unlit(pictures_of(material)[0].image) for material in {m for _, m in slots}}
    try:
        for slot, material in slots:
            slot.material = plain[material]
        yield
    finally:
        for slot, material in slots:
            slot.material = material
        bpy.data.batch_remove(list(plain.values()))


def write_glb(members: Sequence[Any], path: Path) -> None:
    """As they are in this frame, with their modifiers, in the scene's coordinates."""
    chosen = bpy.data.collections.new("Export")
    try:
        for member in members:
            chosen.objects.link(member)
        with _plain_materials(members):
            bpy.ops.export_scene.gltf(
                filepath=str(path),
                export_format="GLB",
                collection=chosen.name,
                use_active_scene=True,
                export_apply=True,
                export_lights=True,
                export_animations=False,
                export_current_frame=True,
                export_skins=False,
                export_morph=False,
            )
    finally:
        bpy.data.collections.remove(chosen)
