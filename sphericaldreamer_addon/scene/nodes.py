"""Node trees, written as expressions."""

from typing import Any

import bpy


class Graph:
    def __init__(self, group: Any) -> None:
        self._group = group

    def add(self, kind: str, inputs: dict[str | int, Any] | None = None, **settings: Any) -> Any:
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

    def math(self, operation: str, *operands: Any) -> Any:
        return self.add("ShaderNodeMath", dict(enumerate(operands)), operation=operation).outputs[0]

    def setting(self, name: str) -> Any:
        return self.add("ShaderNodeValue", name=name, label=name).outputs[0]

    def attribute(self, name: str, kind: str = "FLOAT") -> Any:
        return self.add("GeometryNodeInputNamedAttribute", {"Name": name}, data_type=kind).outputs[0]

    def switch(self, condition: Any, false: Any, true: Any) -> Any:
        inputs: dict[str | int, Any] = {"Switch": condition, "False": false, "True": true}
        return self.add("GeometryNodeSwitch", inputs, input_type="RGBA").outputs[0]
