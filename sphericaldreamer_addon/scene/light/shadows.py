"""The shadows of the user's objects on a world whose colours are already lit.

A surface of the world emits its colour, less the sun's share. That share comes back by way of an unseen lamp,
which lights the world alone and which the world does not block: so only what the user adds takes light away.
The lamp is hundreds of suns strong and the surface as many times too dark, so no other light shows on it.

The shader reads its figures from the scene's World. Under any other World they are zero, and it only emits.
"""

import math
from collections.abc import Iterable
from typing import Any

import bpy

from ..members import add_member
from ..world_links import objects_of
from .shading import Shader

GAIN = 400.0  # The sky then adds under a level of 255. More would leave dark colours without shadows.
CUTOFF = 1.2e-5  # Cycles drops a closure that is darker than 1e-5.
SHARES = (0.4, 0.9)  # Of the light, the least and most that a shadow takes.
WIDENING = 0.4  # The least grows by this for each radian of the lamp's width: a wide lamp stands for the sky.
# Custom properties of a World.
SWITCH, TOWARD, ANGLE, SUNLIGHT, AMBIENT = (
    f"sphericaldreamer_{name}" for name in ("shadows", "toward", "angle", "sunlight", "ambient")
)
FOR_EXPORTERS = "For USD and FBX"  # The name of a shader that no renderer uses.
_LINKED = "sphericaldreamer_takes_shadows"  # On an object that the lamp lights.
_CLEAR = "sphericaldreamer_casts_none"  # On an object whose shadow was switched off here, not by the user.
_MARK = "sphericaldreamer_shadows"  # On the node group and the collection, which all worlds share.
_UNLIT = ("EMISSION", "MIX_SHADER", "BSDF_TRANSPARENT")
_FAINT = 1e-6  # The energy of a lamp that Cycles is to overlook.


def _marked(blocks: Any, mark: str) -> Any:
    return next((block for block in blocks if block.get(_MARK) == mark and not block.library), None)


def _figure(tree: Shader, name: str, kind: str = "VIEW_LAYER") -> Any:
    return tree.add("ShaderNodeAttribute", attribute_type=kind, attribute_name=name).outputs


def _share(tree: Shader, toward: Any) -> Any:
    """Return the sun's share of the light on level ground."""
    height = tree.math("MAXIMUM", tree.vector("DOT_PRODUCT", toward, (0, 0, 1 / math.pi)), 0)
    direct = tree.vector("MULTIPLY", _figure(tree, SUNLIGHT)["Vector"], height)
    share = tree.vector("DIVIDE", direct, tree.vector("ADD", direct, _figure(tree, AMBIENT)["Vector"]))
    least = tree.math("MULTIPLY_ADD", _figure(tree, ANGLE)["Fac"], WIDENING, SHARES[0])
    share = tree.vector("MINIMUM", tree.vector("MAXIMUM", share, least), [SHARES[1]] * 3)
    is_on = tree.math("MULTIPLY", _figure(tree, SWITCH)["Fac"], _figure(tree, _LINKED, "OBJECT")["Fac"])
    return tree.vector("MULTIPLY", share, is_on)


def _emission(tree: Shader, colour: Any, lost: Any) -> Any:
    return tree.add("ShaderNodeEmission", {"Color": tree.vector("SUBTRACT", colour, lost)}).outputs[0]


def _for_cycles(tree: Shader, colour: Any, sunlit: Any, toward: Any) -> Any:
    # Cycles gives no light where the lamp's disc straddles the surface's own horizon.
    facing = tree.vector("DOT_PRODUCT", tree.add("ShaderNodeNewGeometry").outputs["Normal"], toward)
    grazing = tree.math("SINE", tree.math("MULTIPLY_ADD", _figure(tree, ANGLE)["Fac"], 0.5, 0.01))
    is_clear = tree.math("GREATER_THAN", tree.math("ABSOLUTE", facing), grazing)
    is_bright = tree.math("GREATER_THAN", tree.vector("DOT_PRODUCT", sunlit, [1 / 3] * 3), GAIN * CUTOFF)
    sunlit = tree.vector("MULTIPLY", sunlit, tree.math("MULTIPLY", is_clear, is_bright))
    # For a diffuse surface it would pass over a lamp behind the true normal, as half of every point has it.
    taking: dict[str | int, Any] = {
        "Color": tree.vector("MULTIPLY", sunlit, [1 / GAIN] * 3),
        "Normal": tree.vector("MULTIPLY", toward, [-1] * 3),
    }
    lit = tree.add("ShaderNodeBsdfTranslucent", taking).outputs[0]
    return tree.add("ShaderNodeAddShader", {0: _emission(tree, colour, sunlit), 1: lit}).outputs[0]


def _for_eevee(tree: Shader, colour: Any, sunlit: Any, toward: Any) -> Any:
    """A second lamp, blue and never blocked, tells a shadow from a viewport that shows no lamps."""
    paper = tree.add("ShaderNodeBsdfDiffuse", {"Color": (1, 1, 1, 1), "Normal": toward}).outputs[0]
    light = tree.add("ShaderNodeShaderToRGB", {0: paper}).outputs[0]
    arrived, sent = (tree.vector("DOT_PRODUCT", light, axis) for axis in ((1, 0, 0), (-1, 0, 1)))
    blocked = tree.math("MAXIMUM", tree.math("SUBTRACT", 1, tree.math("DIVIDE", arrived, sent)), 0)
    blocked = tree.math("MULTIPLY", blocked, tree.math("GREATER_THAN", sent, GAIN / 4))
    return _emission(tree, colour, tree.vector("MULTIPLY", sunlit, blocked))


def _shader() -> Any:
    if group := _marked(bpy.data.node_groups, "shader"):
        return group
    group = bpy.data.node_groups.new("SphericalDreamer Photograph", "ShaderNodeTree")
    group[_MARK] = "shader"
    group.interface.new_socket("Color", in_out="INPUT", socket_type="NodeSocketColor")
    for name in ("Cycles", "EEVEE"):
        group.interface.new_socket(name, in_out="OUTPUT", socket_type="NodeSocketShader")
    tree = Shader(group)
    colour = tree.add("NodeGroupInput").outputs[0]
    toward = tree.vector("NORMALIZE", _figure(tree, TOWARD)["Vector"])
    sunlit = tree.vector("MULTIPLY", colour, _share(tree, toward))
    shaders = (make(tree, colour, sunlit, toward) for make in (_for_cycles, _for_eevee))
    tree.add("NodeGroupOutput", dict(enumerate(shaders)))
    return group


def _takes_shadows(material: Any) -> bool:
    """Tell whether it still is as `rewire` left it. The lamp would burn out any other shader."""
    nodes = material.node_tree.nodes if material and material.node_tree else ()
    nodes = [node for node in nodes if node.name != FOR_EXPORTERS]
    return any(
        node.type == "GROUP" and node.node_tree and _MARK in node.node_tree and node.outputs[0].is_linked
        for node in nodes
    ) and not any(node.type.startswith("BSDF") and node.type != "BSDF_TRANSPARENT" for node in nodes)


def _source(socket: Any) -> Any:
    return socket.links[0].from_socket if socket.is_linked else socket.default_value


def rewire(material: Any) -> None:
    """Give the shader to a material that only emits, as those of points and glTF's unlit meshes do."""
    nodes = list(material.node_tree.nodes) if material.node_tree and not material.library else []
    emissions = [node for node in nodes if node.type == "EMISSION" and node.outputs[0].is_linked]
    shaders = [node for node in nodes if any(socket.type == "SHADER" for socket in node.outputs)]
    if len(emissions) != 1 or any(node.type not in _UNLIT for node in shaders):
        return
    # glTF's importer mixes twice: by alpha, and so that only the camera sees the colour.
    mixes = (_source(node.inputs[0]) for node in shaders if node.type == "MIX_SHADER")
    alphas = [way for way in mixes if isinstance(way, bpy.types.NodeSocket) and way.node.type != "LIGHT_PATH"]
    tree, colour = Shader(material.node_tree), _source(emissions[0].inputs["Color"])
    photograph = tree.add("ShaderNodeGroup", {0: colour}, node_tree=_shader())
    photograph.location = x, y = emissions[0].location
    for node in [*shaders, *(node for node in nodes if node.type in ("OUTPUT_MATERIAL", "LIGHT_PATH"))]:
        material.node_tree.nodes.remove(node)
    for row, (target, shader) in enumerate(zip(("CYCLES", "EEVEE"), photograph.outputs, strict=True)):
        if alphas:
            clear = tree.add("ShaderNodeBsdfTransparent", location=(x, y - 150 * (row + 1))).outputs[0]
            cut_out: dict[str | int, Any] = {0: alphas[0], 1: clear, 2: shader}
            shader = tree.add("ShaderNodeMixShader", cut_out, location=(x + 220, y - 150 * row)).outputs[0]
        tree.add("ShaderNodeOutputMaterial", {0: shader}, target=target, location=(x + 440, y - 150 * row))
    material.cycles.emission_sampling, material.cycles.use_bump_map_correction = "NONE", False


def take_shadows(members: Iterable[Any]) -> None:
    """Give a world's unlit meshes the shader."""
    for material in {slot.material for member in members for slot in member.material_slots} - {None}:
        rewire(material)


def _takers() -> Any:
    """Return the collection of all that has the shader. It is in no scene."""
    if not (takers := _marked(bpy.data.collections, "takers")):
        takers = bpy.data.collections.new("SphericalDreamer Takes Shadows")
        takers[_MARK] = "takers"
    return takers


def let_lamps_through(scene: Any, is_on: bool) -> None:
    """The photographs hold the world's own shadows. Shadow linking would do, but is slow among points."""
    takers = linked_takers()
    for item in [item for item in scene.objects if not item.library]:
        if (is_clear := is_on and item in takers) != bool(item.get(_CLEAR)):
            item[_CLEAR], item.visible_shadow = is_clear, not is_clear


def linked_takers() -> set[Any]:
    """Return the objects that the lamp lights, without making their collection."""
    return set(takers.objects) if (takers := _marked(bpy.data.collections, "takers")) else set()


def unlink_takers() -> None:
    """Call it before an undo, or links made since the last step would outlive the objects that it frees."""
    for item in linked_takers():
        _takers().objects.unlink(item)


def link_takers() -> None:
    """Follow what was added, deleted or given another material."""
    takers = _takers()
    placed = {item for scene in bpy.data.scenes for item in scene.objects if not item.library}
    shaded = set(filter(_takes_shadows, bpy.data.materials))
    wanted = {
        item for item in placed if item.material_slots and {s.material for s in item.material_slots} <= shaded
    }
    linked = set(takers.objects)
    for item in linked - wanted:
        takers.objects.unlink(item)
    for item in wanted - linked:
        takers.objects.link(item)
    for item in placed:
        if (item in wanted) != bool(item.get(_LINKED)):
            item[_LINKED] = float(item in wanted)
            item.update_tag()


def shadow_lamps(collection: Any) -> list[Any]:
    """Return the lamp that is blocked, and its child that is not. Make both if either is missing."""
    lamps = objects_of(collection, "shadow")
    if len(lamps) == 2:
        return sorted(lamps, key=lambda lamp: not lamp.data.use_shadow)
    bpy.data.batch_remove(lamps)
    blocked, free = lamps = [
        add_member(collection, "shadow", name, bpy.data.lights.new(name, "SUN"))
        for name in ("Shadows", "Shadows (Reference)")
    ]
    blocked.data.energy = math.pi * GAIN
    # Only EEVEE heeds the factor.
    free.data.energy, free.data.diffuse_factor = _FAINT, math.pi * GAIN / _FAINT
    free.data.color, free.data.use_shadow, free.parent = (0, 0, 1), False, blocked
    for lamp in lamps:
        lamp.data.specular_factor = lamp.data.volume_factor = 0
        lamp.data.cycles.use_multiple_importance_sampling = lamp.visible_volume_scatter = False
        lamp.light_linking.receiver_collection, lamp.hide_select = _takers(), True
    return lamps
