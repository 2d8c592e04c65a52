"""The shader of a world's skies. It reads the camera's position itself, so it needs no add-on and no script.

Several skies are the tiles of one UDIM image, and a map of the ground says which two are seen from where.
So the shader is the same for 2 stops and for 500, and stays within EEVEE's count of textures.
"""

import math
from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np

from ....core.storage.sky_plan import HOLD, progress_along
from ....core.types import Array
from ..nodes import Graph

MAP_MARGIN = 30.0  # m round the stations. Farther out, the sky is that of the map's edge.
MAP_CELL = 0.5  # m, if the map is then within the two limits below.
MAP_CELLS = 100_000  # Blender waits while each is compared with every link.
MAP_SIDE = 4096  # Every card takes a texture this wide.
UDIM_ROW = 10


def _in_root_axes(graph: Graph, vector: Any, root: Any, channels: Sequence[str]) -> Any:
    mapping = graph.add("ShaderNodeMapping", {"Vector": vector}, vector_type="TEXTURE")
    for channel in channels:
        socket = mapping.inputs[{"LOC": "Location", "ROT": "Rotation", "SCALE": "Scale"}[channel]]
        for axis, curve in zip("XYZ", socket.driver_add("default_value"), strict=True):
            curve.driver.type = "AVERAGE"  # Needs no Python, so it works where scripts are not trusted.
            variable = curve.driver.variables.new()
            variable.type = "TRANSFORMS"
            target = variable.targets[0]
            target.id, target.transform_type, target.rotation_mode = root, f"{channel}_{axis}", "XYZ"
    return mapping.outputs[0]


def _direction(graph: Graph, root: Any) -> Any:
    return _in_root_axes(graph, graph.add("ShaderNodeTexCoord").outputs["Generated"], root, ["ROT"])


def _vector(graph: Graph, x: Any, y: Any) -> Any:
    return graph.add("ShaderNodeCombineXYZ", {0: x, 1: y}).outputs[0]


def _table(name: str, values: Array) -> Any:
    """(H, W) numbers as a packed image."""
    image = bpy.data.images.new(name, values.shape[1], values.shape[0], float_buffer=True, is_data=True)
    image.use_half_precision = False
    image.pixels.foreach_set(np.dstack([values] * 3 + [np.ones_like(values)]).astype(np.float32).ravel())
    image.pack()
    return image


def _look_up(graph: Graph, image: Any, place: Any, interpolation: str) -> Any:
    settings = {"image": image, "interpolation": interpolation, "extension": "EXTEND"}
    return graph.add("ShaderNodeTexImage", {"Vector": place}, **settings).outputs["Color"]


def _number(graph: Graph, table: Any, place: Any, interpolation: str) -> Any:
    return graph.add("ShaderNodeSeparateColor", {0: _look_up(graph, table, place, interpolation)}).outputs[0]


def _progress(graph: Graph, root: Any, stations: Array) -> Any:
    """`progress_along` the stations, at the camera."""
    corner = stations[:, :2].min(axis=0) - MAP_MARGIN
    span = stations[:, :2].max(axis=0) + MAP_MARGIN - corner
    cell = max(MAP_CELL, math.sqrt(span.prod() / MAP_CELLS), span.max() / MAP_SIDE)
    counts = np.ceil(span / cell).astype(int)
    centres = corner + cell * (np.dstack(np.meshgrid(*map(np.arange, counts))) + 0.5)
    spaces = {"vector_type": "POINT", "convert_from": "CAMERA", "convert_to": "WORLD"}
    camera = graph.add("ShaderNodeVectorTransform", {0: (0, 0, 0)}, **spaces).outputs[0]
    on_map: dict[str | int, Any] = {
        "Vector": _in_root_axes(graph, camera, root, ["LOC", "ROT", "SCALE"]),
        "Location": (*corner, 0),
        "Scale": (*(counts * cell), 1),
    }
    place = graph.add("ShaderNodeMapping", on_map, vector_type="TEXTURE").outputs[0]
    return _number(graph, _table("Sky Map", progress_along(stations, centres)), place, "Linear")


def one_sky(graph: Graph, root: Any, image: Any, yaw: float) -> Any:
    """The colour of a panorama that is turned by `yaw` degrees."""
    turn: dict[str | int, Any] = {"Vector": _direction(graph, root), "Rotation": (0, 0, math.radians(yaw))}
    turned = graph.add("ShaderNodeMapping", turn, vector_type="TEXTURE").outputs[0]
    return graph.add("ShaderNodeTexEnvironment", {"Vector": turned}, image=image).outputs["Color"]


def changing_sky(graph: Graph, root: Any, tiles: Any, yaws: Sequence[float], stations: Array) -> Any:
    """The colour of the two tiles whose stations the camera is between, as `weights_at` mixes them."""
    x, y, z = graph.add("ShaderNodeSeparateXYZ", {0: _direction(graph, root)}).outputs
    across = graph.math("MULTIPLY_ADD", graph.math("ARCTAN2", y, x), -1 / math.tau, 0.5)
    up = graph.math("MULTIPLY_ADD", graph.math("ARCSINE", z), 1 / math.pi, 0.5)
    turns = _table("Sky Turns", np.array([yaws]) / 360 % 1)

    def inside(share: Any) -> Any:
        """Rounding must not reach into the next tile."""
        return graph.add("ShaderNodeClamp", {0: share, 1: 1e-5, 2: 1 - 1e-5}).outputs[0]

    def tile(index: Any) -> Any:
        column = graph.math("MULTIPLY_ADD", index, 1 / len(yaws), 0.5 / len(yaws))
        turn = _number(graph, turns, _vector(graph, column, 0.5), "Closest")
        u = inside(graph.math("FRACT", graph.math("ADD", across, turn)))
        row = graph.math("FLOOR", graph.math("MULTIPLY_ADD", index, 1 / UDIM_ROW, 0.5 / UDIM_ROW))
        u = graph.math("ADD", u, graph.math("MULTIPLY_ADD", row, -UDIM_ROW, index))
        # With linear interpolation, EEVEE would draw a line from its smallest mipmap where `u` wraps.
        return _look_up(graph, tiles, _vector(graph, u, graph.math("ADD", inside(up), row)), "Cubic")

    progress = _progress(graph, root, stations)
    before = graph.math("MINIMUM", graph.math("FLOOR", progress), len(yaws) - 2)
    ramp = {0: graph.math("SUBTRACT", progress, before), "From Min": HOLD, "From Max": 1 - HOLD}
    share = graph.add("ShaderNodeMapRange", ramp, interpolation_type="SMOOTHSTEP").outputs[0]
    pair: dict[str | int, Any] = {0: share, 1: tile(before), 2: tile(graph.math("ADD", before, 1))}
    return graph.add("ShaderNodeMixRGB", pair).outputs[0]
