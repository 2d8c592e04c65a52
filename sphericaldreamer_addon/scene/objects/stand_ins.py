"""The user's own objects as a GLB.

Blender's glTF exporter drops metaballs, points, hair, drawings and the instances of Geometry Nodes, and
misplaces others. So it is given plain meshes that stand in for what the viewport draws.
"""

import json
import struct
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import bpy

from ..nodes import Nodes, blank_material, geometry_group
from .bodies import SHEET, pictures_of

MOST_INSTANCES = 10_000  # Of one object. Each is a node, and Blender waits while they are written.
MOST_POINTS = 200_000  # Of a point cloud, hair or a drawing. Each becomes up to 20 triangles.
TUBE_SIDES = 4
# Text, metaballs and the older curves are drawn as an instance of a mesh.
_DRAWN = ("MESH", "POINTCLOUD", "CURVES", "GREASEPENCIL", "VOLUME", "LIGHT")


def pieces_of(depsgraph: Any, items: Collection[Any]) -> Iterator[tuple[Any, Any]]:
    """Yield each thing that one of these objects draws, with that object. A piece lasts until the next."""
    for piece in depsgraph.object_instances:
        drawn = piece.object
        if (item := (piece.parent or drawn).original) in items and drawn.type in _DRAWN:
            is_seen = piece.show_self and (piece.is_instance or _draws_itself(drawn))
            if (is_seen and (drawn.type != "MESH" or drawn.data.polygons)) or _has_strands(drawn):
                yield item, piece


def _draws_itself(drawn: Any) -> bool:
    """Answer for a render. The viewport also shows the pattern from which a parent makes its instances."""
    if drawn.parent and drawn.parent.instance_type in ("VERTS", "FACES"):
        return False
    return drawn.show_instancer_for_render or not (drawn.is_instancer or drawn.particle_systems)


def _has_strands(drawn: Any) -> bool:
    return any(system.settings.render_type == "PATH" for system in drawn.particle_systems)


def _materials(drawn: Any) -> tuple[Any, ...]:
    return tuple(slot.material and slot.material.original for slot in drawn.material_slots)


def _is_fog(material: Any) -> bool:
    output = material and material.node_tree and material.node_tree.get_output_node("ALL")
    return bool(output and output.inputs["Volume"].is_linked and not output.inputs["Surface"].is_linked)


def _drawings(drawn: Any) -> list[Any]:
    return [frame.drawing for layer in drawn.data.layers if (frame := layer.current_frame())]


def _point_count(drawn: Any) -> int:
    holders = _drawings(drawn) if drawn.type == "GREASEPENCIL" else [drawn.data]
    return sum(holder.attributes.domain_size("POINT") for holder in holders)


def _obstacle(drawn: Any) -> str | None:
    """Say what this is, if no mesh can stand in for it."""
    materials = _materials(drawn)
    if drawn.type == "VOLUME" or (materials and all(map(_is_fog, materials))):
        return "a volume"
    if drawn.type not in ("MESH", "LIGHT") and _point_count(drawn) > MOST_POINTS:
        return f"over {MOST_POINTS:,} points"
    return None


def _shortfall(drawn: Any) -> str | None:
    """Say what its mesh lacks."""
    if _has_strands(drawn):
        return "particle hair"
    if drawn.type != "GREASEPENCIL":
        return None
    used = {stroke.material_index for drawing in _drawings(drawn) for stroke in drawing.strokes}
    styles = (each.grease_pencil for slot, each in enumerate(_materials(drawn)) if each and slot in used)
    return "a drawing's fills" if any(style and style.show_fill for style in styles) else None


class _StandIns:
    """Everything that is made here is in `blocks`, to be removed."""

    def __init__(self, scene: Any) -> None:
        self.collection = bpy.data.collections.new("Export")
        self.blocks: list[Any] = [self.collection]
        self.names: dict[tuple[str, str], str] = {}  # By glTF's list and Blender's name: the name to have.
        self.left_out: dict[tuple[str, str], None] = {}  # An object's name, and what of it.
        self._scene = scene
        self._data: dict[tuple[Any, ...], Any] = {}
        self._plain: dict[Any, Any] = {}
        self._unmeshed: list[tuple[Any, Any]] = []  # An empty mesh, and the data that it is to be made from.

    def add(self, depsgraph: Any, items: Sequence[Any]) -> None:
        """An object's node holds its only piece, or has its pieces as children."""
        counts = Counter(item for item, _ in pieces_of(depsgraph, set(items)))
        crowds = {item for item, count in counts.items() if count > MOST_INSTANCES}
        self.left_out |= {(item.name, f"over {MOST_INSTANCES:,} instances"): None for item in crowds}
        pieces: dict[Any, list[tuple[str, Any, Any]]] = {item: [] for item in items}
        for item, piece in pieces_of(depsgraph, pieces):
            drawn = piece.object
            if piece.is_instance and item in crowds:
                continue
            if lost := (obstacle := _obstacle(drawn)) or _shortfall(drawn):
                self.left_out[item.name, lost] = None
            if not obstacle and (piece.is_instance or _draws_itself(drawn)):
                pieces[item].append((drawn.name, self._data_for(drawn), piece.matrix_world.copy()))
        places = {item: item.evaluated_get(depsgraph).matrix_world.copy() for item in items}
        nodes = {}
        for item, own in pieces.items():
            itself = next((each for each in own if each[0] == item.name and each[2] == places[item]), None)
            nodes[item] = self._node(item.name, itself and itself[1], places[item])
            for piece in own:
                if piece is not itself:
                    _adopt(nodes[item], self._node(*piece))
        for item, node in nodes.items():
            if item.parent in nodes:
                _adopt(nodes[item.parent], node)
        self._scene.collection.children.link(self.collection)
        for mesh, source in self._unmeshed:
            self._make_triangles(mesh, source)

    def _made(self, block: Any) -> Any:
        self.blocks.append(block)
        return block

    def _node(self, name: str, data: Any, matrix: Any) -> Any:
        node = self._made(bpy.data.objects.new(f"Stand-in {len(self.blocks)}", data))
        node.matrix_world, self.names["nodes", node.name] = matrix, name
        self.collection.objects.link(node)
        return node

    def _data_for(self, drawn: Any) -> Any:
        """Instances of one thing share it."""
        if drawn.type == "LIGHT":
            return drawn.data.original
        materials = _materials(drawn)
        if (key := (drawn.data.as_pointer(), *materials)) not in self._data:
            if drawn.type == "MESH":
                mesh = self._made(bpy.data.meshes.new_from_object(drawn))
            else:
                mesh = self._made(bpy.data.meshes.new(drawn.data.name))
                self._unmeshed.append((mesh, self._made(drawn.data.copy())))
            _give_materials(mesh, list(map(self._readable, materials)))
            self._data[key], self.names["meshes", mesh.name] = mesh, drawn.data.name
        return self._data[key]

    def _readable(self, material: Any) -> Any:
        """The exporter reads neither a drawing's material, nor the shader with which ours take shadows."""
        if not material or not (material.grease_pencil or (SHEET in material and pictures_of(material))):
            return material
        if material not in self._plain:
            plain = self._plain[material] = self._made(_unlit(material))
            self.names["materials", plain.name] = material.name
        return self._plain[material]

    def _make_triangles(self, mesh: Any, source: Any) -> None:
        holder, maker = (self._made(bpy.data.objects.new("Stand-in", data)) for data in (source, mesh))
        maker.modifiers.new("Triangles", "NODES").node_group = self._made(_triangles_of(holder))
        self.collection.objects.link(maker)
        made = bpy.data.meshes.new_from_object(maker.evaluated_get(bpy.context.evaluated_depsgraph_get()))
        self.collection.objects.unlink(maker)
        _give_materials(made, list(mesh.materials))
        self.names["meshes", self._made(made).name] = self.names["meshes", mesh.name]
        mesh.user_remap(made)


def _give_materials(mesh: Any, materials: Sequence[Any]) -> None:
    """Clearing its list would put every face in the first slot."""
    for index, material in enumerate(materials):
        if index < len(mesh.materials):
            mesh.materials[index] = material
        else:
            mesh.materials.append(material)


def _adopt(parent: Any, child: Any) -> None:
    child.parent, child.matrix_parent_inverse = parent, parent.matrix_world.inverted_safe()


def _unlit(original: Any) -> Any:
    material = blank_material(original.name)
    nodes = Nodes(material.node_tree)
    if original.grease_pencil:
        surface = nodes.add("ShaderNodeBackground", {0: original.grease_pencil.color})
    else:
        image = pictures_of(original)[0].image
        colour, alpha = nodes.add("ShaderNodeTexImage", image=image, extension="EXTEND").outputs
        clear, shown = nodes.add("ShaderNodeBsdfTransparent"), nodes.add("ShaderNodeBackground", {0: colour})
        cut = {0: nodes.math("ROUND", alpha), 1: clear.outputs[0], 2: shown.outputs[0]}
        surface = nodes.add("ShaderNodeMixShader", cut)
    nodes.add("ShaderNodeOutputMaterial", {0: surface.outputs[0]})
    return material


def _triangles_of(holder: Any) -> Any:
    """Build Geometry Nodes that make a ball of each point, and a tube of each hair or stroke."""
    nodes = Nodes(group := geometry_group("Triangles"))
    node = nodes.geometry
    geometry = nodes.add("GeometryNodeObjectInfo", {"Object": holder}).outputs["Geometry"]
    radius = node("InputRadius")
    if holder.type == "POINTCLOUD":
        ball = node("MeshIcoSphere", {"Radius": 1, "Subdivisions": 1})
        shapes = node("InstanceOnPoints", {"Points": geometry, "Instance": ball, "Scale": radius})
    else:
        if holder.type == "GREASEPENCIL":
            geometry = node("GreasePencilToCurves", {0: geometry})
        # A curve's own material index would not reach its tube.
        slots = {0: geometry, "Name": "slot", "Value": nodes.attribute("material_index")}
        geometry = node("StoreNamedAttribute", slots)
        ring = node("CurvePrimitiveCircle", {"Resolution": TUBE_SIDES, "Radius": 1})
        shapes = node("CurveToMesh", {"Curve": geometry, "Profile Curve": ring, "Scale": radius})
        shapes = node("SetMaterialIndex", {0: shapes, "Material Index": nodes.attribute("slot", "INT")})
    nodes.add("NodeGroupOutput", {0: node("RealizeInstances", {0: shapes})})
    return group


def _rename(path: Path, names: dict[tuple[str, str], str]) -> None:
    """In Blender a stand-in cannot have the name of what it stands for."""
    data = path.read_bytes()
    (size,) = struct.unpack_from("<I", data, 12)
    document, rest = json.loads(data[20 : 20 + size]), data[20 + size :]
    for kind in ("nodes", "meshes", "materials"):
        for entry in document.get(kind, ()):
            entry["name"] = names.get((kind, entry["name"]), entry["name"])
    text = json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    header = struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text) + len(rest), len(text), b"JSON")
    path.write_bytes(header + text + rest)


def write_glb(items: Sequence[Any], path: Path) -> list[tuple[str, str]]:
    """Write them as they are now, in the scene's coordinates. Return what is left out, by object's name."""
    stand_ins = _StandIns(bpy.context.scene)
    try:
        stand_ins.add(bpy.context.evaluated_depsgraph_get(), items)
        bpy.context.view_layer.update()
        bpy.ops.export_scene.gltf(
            filepath=str(path),
            export_format="GLB",
            collection=stand_ins.collection.name,
            use_active_scene=True,
            export_lights=True,
            export_animations=False,
            export_current_frame=True,
            export_skins=False,
            export_morph=False,
        )
    finally:
        bpy.data.batch_remove(stand_ins.blocks)
    _rename(path, stand_ins.names)
    return sorted(stand_ins.left_out)
