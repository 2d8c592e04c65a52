"""Shaders and drivers, written as expressions."""

import math
from typing import Any

import bpy
import numpy as np

from ....core.types import Array
from ..clean_data import pack
from ..nodes import Nodes

UDIM_ROW = 10


class Shader(Nodes):
    def vector(self, operation: str, *operands: Any) -> Any:
        node = self.add("ShaderNodeVectorMath", dict(enumerate(operands)), operation=operation)
        return node.outputs["Value" if operation in ("DOT_PRODUCT", "LENGTH", "DISTANCE") else "Vector"]

    def combined(self, *components: Any) -> Any:
        return self.add("ShaderNodeCombineXYZ", dict(enumerate(components))).outputs[0]

    def separated(self, vector: Any) -> Any:
        return self.add("ShaderNodeSeparateXYZ", {0: vector}).outputs

    def clamped(self, value: Any, least: Any, most: Any) -> Any:
        return self.add("ShaderNodeClamp", {0: value, 1: least, 2: most}).outputs[0]

    def fading(self, value: Any, start: float, end: float) -> Any:
        """Fall smoothly from 1 at `start` to 0 at `end`."""
        inputs = dict(enumerate((value, start, end, 1, 0)))
        return self.add("ShaderNodeMapRange", inputs, interpolation_type="SMOOTHSTEP").outputs[0]

    def mixed(self, share: Any, first: Any, second: Any) -> Any:
        return self.add("ShaderNodeMixRGB", {0: share, 1: first, 2: second}).outputs[0]

    def look_up(self, image: Any, uv: Any, interpolation: str) -> Any:
        settings = {"image": image, "interpolation": interpolation, "extension": "EXTEND"}
        return self.add("ShaderNodeTexImage", {"Vector": uv}, **settings).outputs["Color"]

    def in_panorama(self, direction: Any) -> tuple[Any, Any]:
        """Return how far across and up a panorama a unit vector appears."""
        x, y, z = self.separated(direction)
        across = self.math("MULTIPLY_ADD", self.math("ARCTAN2", y, x), -1 / math.tau, 0.5)
        return across, self.math("MULTIPLY_ADD", self.math("ARCSINE", z), 1 / math.pi, 0.5)

    def in_rows(self, number: Any, length: int) -> Any:
        """Return the column and row of a whole number, among rows of this length."""
        row = self.math("FLOOR", self.math("MULTIPLY_ADD", number, 1 / length, 0.5 / length))
        return self.combined(self.math("ROUND", self.math("MULTIPLY_ADD", row, -length, number)), row)

    def in_tile(self, tile: Any, u: Any, v: Any) -> Any:
        """Return a place in a UDIM image. Rounding must not reach into the next tile."""
        inside = self.combined(*(self.clamped(share, 1e-5, 1 - 1e-5) for share in (u, v)))
        return self.vector("ADD", self.in_rows(tile, UDIM_ROW), inside)


def table(name: str, channels: Array) -> Any:
    """Pack (C ≤ 3, H, W) numbers as an image."""
    count, height, width = channels.shape
    pixels = np.ones((height, width, 4), np.float32)
    pixels[..., :count] = np.moveaxis(channels, 0, -1)
    image = bpy.data.images.new(name, width, height, float_buffer=True, is_data=True)
    image.use_half_precision = False
    image.pixels.foreach_set(pixels.ravel())
    pack(image)
    return image


def drive(owner: Any, path: str, index: int, *factors: tuple[Any, str]) -> None:
    """Drive a property by the product of others. Blender works that out without running a script."""
    driver = owner.driver_add(path, index).driver
    for number, (block, source) in enumerate(factors):
        variable = driver.variables.new()
        variable.name, target = f"factor{number}", variable.targets[0]
        target.id_type, target.id, target.data_path = block.id_type, block, source
    driver.expression = " * ".join(variable.name for variable in driver.variables)
