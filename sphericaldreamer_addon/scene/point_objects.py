"""Whole arrays into Blender point-cloud objects that render in their own colours."""

from typing import Any

import bpy
import numpy as np

from ...core.errors import UserError
from ...core.geometry.colour import to_linear, to_srgb
from ...core.types import Array, PointCloud
from .nodes import Nodes, blank_material
from .world_links import HELD, PART

COLOUR = "colour"
LAYER = "layer"
SOURCE = "source"  # A point's index in its part's file, which outlasts any edit.
SLOT = "part"  # In the assembled object: which of its parts a point is from.
OWNER, HEALED = "moved_object", "healed_colour"  # What the modifier for changed objects reads.
_LINEAR = to_linear(np.arange(256))
_MATERIAL_TAG = "sphericaldreamer_points"

Attributes = dict[tuple[str, str, str], Array]  # By the name, kind and field that `set_attribute` takes.


def point_material() -> Any:
    for material in bpy.data.materials:
        if material.get(_MATERIAL_TAG) and not material.library:
            return material
    material = blank_material("SphericalDreamer Points")
    material[_MATERIAL_TAG] = True
    material.cycles.emission_sampling = "NONE"  # Or Cycles prepares millions of lamps.
    nodes = Nodes(material.node_tree)
    colour = nodes.add("ShaderNodeAttribute", attribute_name=COLOUR, location=(-220, 0)).outputs["Color"]
    emission = nodes.add("ShaderNodeEmission", {"Color": colour}, location=(0, 0)).outputs[0]
    nodes.add("ShaderNodeOutputMaterial", {"Surface": emission}, location=(220, 0))
    return material


def material_like_points(name: str) -> Any:
    """Make a copy of the material that points share."""
    material = point_material().copy()
    material.name = name
    del material[_MATERIAL_TAG]
    return material


def _blank_points(name: str, count: int) -> Any:
    points: Any = bpy.data.pointclouds.new(name)
    if hasattr(points, "resize"):
        points.resize(count)
        return points
    # Before 5.2 only converting a mesh can give a point cloud its size.
    bpy.data.pointclouds.remove(points)
    mesh = bpy.data.meshes.new(name)
    mesh.vertices.add(count)
    carrier: Any = bpy.data.objects.new(name, mesh)
    scene: Any = bpy.data.scenes.new(name)
    scene.collection.objects.link(carrier)
    with bpy.context.temp_override(
        scene=scene,
        view_layer=scene.view_layers[0],
        active_object=carrier,
        selected_editable_objects=[carrier],
    ):
        scene.view_layers[0].update()
        carrier.select_set(True, view_layer=scene.view_layers[0])
        scene.view_layers[0].objects.active = carrier
        bpy.ops.object.convert(target="POINTCLOUD")
    points = carrier.data
    bpy.data.batch_remove([carrier, scene, mesh])
    points.name = name
    return points


def set_attribute(points: Any, name: str, kind: str, field: str, values: np.ndarray) -> None:
    attribute = points.attributes.get(name) or points.attributes.new(name, kind, "POINT")
    attribute.data.foreach_set(field, values.ravel())


def attribute_values(data: Any, name: str, field: str, columns: int, dtype: type = np.float32) -> Array:
    values = np.empty((len(data.points), columns), dtype)
    data.attributes[name].data.foreach_get(field, values.ravel())
    return values


def cloud_of(member: Any) -> PointCloud:
    """Read its points as they are now, with any edits, in its own axes."""
    data = member.data
    try:
        return PointCloud(
            attribute_values(data, "position", "vector", 3),
            to_srgb(attribute_values(data, COLOUR, "color", 4)[:, :3]),
            attribute_values(data, "radius", "value", 1)[:, 0],
            attribute_values(data, LAYER, "value", 1, np.int32)[:, 0].astype(np.uint8),
        )
    except (AttributeError, KeyError, RuntimeError) as error:
        raise UserError(
            f"{member.name} has lost its points' colours, radii or layers.", "Delete it, and press Reload."
        ) from error


def parts_held(member: Any) -> list[str]:
    return [member[PART]] if PART in member else member.get(HELD, "").split()


def sources_by_part(member: Any) -> dict[str, tuple[Array, Array]]:
    """Return which of its points are each part's, and their indices in that part's file or else -1."""
    data, parts = member.data, parts_held(member)

    def numbers(name: str, absent: int) -> Array:
        if name not in data.attributes or data.attributes[name].data_type != "INT":
            return np.full(len(data.points), absent, np.int32)
        return attribute_values(data, name, "value", 1, np.int32)[:, 0]

    sources, slots = numbers(SOURCE, -1), numbers(SLOT, 0)
    return {part: (which := np.flatnonzero(slots == slot), sources[which]) for slot, part in enumerate(parts)}


def attributes_of(cloud: PointCloud) -> Attributes:
    colours = np.ones((len(cloud), 4), np.float32)
    for channel in range(3):  # NumPy is slow along rows of three.
        colours[:, channel] = _LINEAR.take(cloud.colours[:, channel])
    return {
        ("position", "FLOAT_VECTOR", "vector"): cloud.positions,
        ("radius", "FLOAT", "value"): cloud.radii,
        (COLOUR, "FLOAT_COLOR", "color"): colours,
        (LAYER, "INT", "value"): cloud.layers.astype(np.int32),
    }


def empty_points(name: str, count: int) -> Any:
    """Make a point-cloud data block that waits for its attributes."""
    points = _blank_points(name, count)
    points.materials.append(point_material())
    return points


def point_data(name: str, cloud: PointCloud) -> Any:
    """Make a point-cloud data block with position, radius, colour and layer."""
    points = empty_points(name, len(cloud))
    for key, values in attributes_of(cloud).items():
        set_attribute(points, *key, values)
    points.update_tag()
    return points
