"""Any curve object as a line of points."""

from typing import Any

import bpy
import numpy as np

from ...core.errors import UserError
from ...core.types import Array
from .nodes import Nodes, geometry_group
from .point_objects import attribute_values


def _centre_line(curve: Any, context: Any) -> Array:
    """Sample a copy without thickness, so that modifiers count and a bevel does not."""
    bare = curve.copy()
    bare.data = curve.data.copy()
    bare.hide_viewport = False
    if curve.type == "CURVE":
        bare.data.bevel_mode, bare.data.bevel_depth, bare.data.extrude, bare.data.offset = "ROUND", 0, 0, 0
        bare.data.splines[0].resolution_u = 64
    tree = _resampler()
    bare.modifiers.new("Points", "NODES").node_group = tree
    context.scene.collection.objects.link(bare)
    try:
        geometry = bare.evaluated_get(context.evaluated_depsgraph_get()).evaluated_geometry()
        cloud = geometry.pointcloud
        return attribute_values(cloud, "position", "vector", 3) if cloud else np.empty((0, 3))
    finally:
        bpy.data.batch_remove([bare, bare.data, tree])


def _resampler() -> Any:
    nodes = Nodes(tree := geometry_group("Points"))
    points = nodes.geometry("CurveToPoints", {0: nodes.add("NodeGroupInput").outputs[0]}, mode="EVALUATED")
    nodes.add("NodeGroupOutput", {0: points})
    return tree


def curve_points(curve: Any, context: Any) -> tuple[Array, bool]:
    """Return (N, 3) in the scene's axes, and whether the curve is a loop, which ends on its first point."""
    curve.update_from_editmode()
    strands = curve.data.splines if curve.type == "CURVE" else curve.data.curves
    if len(strands) != 1:
        raise UserError(
            f"The curve {curve.name} has {len(strands)} separate lines.", "Keep one, or join them into one."
        )
    points = _centre_line(curve, context)
    if len(points) < 2:
        raise UserError(
            f"The curve {curve.name} gives no line.",
            "Draw two points or more, and turn off modifiers that make it a mesh.",
        )
    if curve.type == "CURVE":
        closed = strands[0].use_cyclic_u
    else:
        closed = "cyclic" in curve.data.attributes and curve.data.attributes["cyclic"].data[0].value
    matrix = np.array(curve.matrix_world)
    return np.vstack([points, points[: int(closed)]]) @ matrix[:3, :3].T + matrix[:3, 3], closed
