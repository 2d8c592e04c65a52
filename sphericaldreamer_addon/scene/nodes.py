"""Node trees, written as expressions."""

from typing import Any

import bpy


class Nodes:
    """It adds nodes to one tree, and links them as they are added."""

    def __init__(self, group: Any) -> None:
        self._group = group

    def add(self, kind: str, inputs: dict[Any, Any] | None = None, **settings: Any) -> Any:
        """Each input is a socket to link or a value."""
        node = self._group.nodes.new(kind)
        place = len(self._group.nodes)
        node.location = (200 * (place // 4), -220 * (place % 4))
        for name, value in settings.items():
            setattr(node, name, value)
        for key, source in (inputs or {}).items():
            if isinstance(source, bpy.types.NodeSocket):
                self._group.links.new(source, node.inputs[key])
            else:
                node.inputs[key].default_value = source
        return node

    def geometry(self, kind: str, inputs: dict[Any, Any] | None = None, **settings: Any) -> Any:
        """Add a geometry node, and return its first output."""
        return self.add(f"GeometryNode{kind}", inputs, **settings).outputs[0]

    def math(self, operation: str, *operands: Any) -> Any:
        return self.add("ShaderNodeMath", dict(enumerate(operands)), operation=operation).outputs[0]

    def setting(self, name: str) -> Any:
        return self.add("ShaderNodeValue", name=name, label=name).outputs[0]

    def attribute(self, name: str, kind: str = "FLOAT") -> Any:
        return self.geometry("InputNamedAttribute", {"Name": name}, data_type=kind)

    def switch(self, condition: Any, false: Any, true: Any) -> Any:
        inputs = {"Switch": condition, "False": false, "True": true}
        return self.geometry("Switch", inputs, input_type="RGBA")


def geometry_group(name: str) -> Any:
    """Make an empty node group that takes geometry and gives geometry."""
    group = bpy.data.node_groups.new(name, "GeometryNodeTree")
    for direction in ("INPUT", "OUTPUT"):
        group.interface.new_socket("Geometry", in_out=direction, socket_type="NodeSocketGeometry")
    return group


def blank_material(name: str) -> Any:
    material = bpy.data.materials.new(name)
    if bpy.app.version < (5, 0):
        material.use_nodes = True
    material.node_tree.nodes.clear()
    return material
