"""Shaders and drivers, written as expressions."""

from typing import Any

from ..nodes import Nodes


class Shader(Nodes):
    def vector(self, operation: str, *operands: Any) -> Any:
        node = self.add("ShaderNodeVectorMath", dict(enumerate(operands)), operation=operation)
        return node.outputs["Value" if operation == "DOT_PRODUCT" else "Vector"]


def drive(owner: Any, path: str, index: int, *factors: tuple[Any, str]) -> None:
    """Drive a property by the product of others. Blender works that out without running a script."""
    driver = owner.driver_add(path, index).driver
    for number, (block, source) in enumerate(factors):
        variable = driver.variables.new()
        variable.name, target = f"factor{number}", variable.targets[0]
        target.id_type, target.id, target.data_path = block.id_type, block, source
    driver.expression = " * ".join(variable.name for variable in driver.variables)
