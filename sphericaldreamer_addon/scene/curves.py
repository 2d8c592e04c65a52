"""Any curve object as lines of points."""

from typing import Any

import bpy
import numpy as np

from ...core.errors import UserError
from ...core.types import Array
from .nodes import Nodes, geometry_group
from .point_objects import attribute_values

# What each point keeps of its spline, and the node that tells it.
_MARKS = {"spline": "InputIndex", "is_cyclic": "InputSplineCyclic"}


def _centre_lines(curve: Any, context: Any) -> list[Array]:
    """Sample a copy without thickness, so that modifiers count and a bevel does not."""
    bare = curve.copy()
    bare.data = curve.data.copy()
    bare.hide_viewport = False
    if curve.type == "CURVE":
        bare.data.bevel_mode, bare.data.bevel_depth, bare.data.extrude, bare.data.offset = "ROUND", 0, 0, 0
        for spline in bare.data.splines:
            spline.resolution_u = 64
    tree = _resampler()
    bare.modifiers.new("Points", "NODES").node_group = tree
    context.scene.collection.objects.link(bare)
    try:
        geometry = bare.evaluated_get(context.evaluated_depsgraph_get()).evaluated_geometry()
        if not (cloud := geometry.pointcloud):
            return []
        points = attribute_values(cloud, "position", "vector", 3)
        splines, cyclic = (attribute_values(cloud, name, "value", 1, np.int32)[:, 0] for name in _MARKS)
        numbers = np.split(np.arange(len(points)), np.flatnonzero(np.diff(splines)) + 1)
        return [points[np.append(own, own[: cyclic[own[0]]])] for own in numbers if len(own) > 1]
    finally:
        bpy.data.batch_remove([bare, bare.data, tree])


def _resampler() -> Any:
    nodes = Nodes(tree := geometry_group("Points"))
    curves = nodes.add("NodeGroupInput").outputs[0]
    for name, kind in _MARKS.items():
        inputs = {0: curves, "Name": name, "Value": nodes.geometry(kind)}
        curves = nodes.geometry("StoreNamedAttribute", inputs, data_type="INT", domain="CURVE")
    nodes.add("NodeGroupOutput", {0: nodes.geometry("CurveToPoints", {0: curves}, mode="EVALUATED")})
    return tree


def curve_lines(curve: Any, context: Any) -> list[Array]:
    """Return (N, 3) in the scene's axes for each spline. A cyclic one ends on its first point."""
    curve.update_from_editmode()
    if not (lines := _centre_lines(curve, context)):
        raise UserError(
            f"The curve {curve.name} gives no line.",
            "Draw two points or more, and turn off modifiers that make it a mesh.",
        )
    matrix = np.array(curve.matrix_world)
    return [line @ matrix[:3, :3].T + matrix[:3, 3] for line in lines]
