"""Ground truth for the benchmarks: a procedural place in a background Blender, and its exact depth.

The sun casts shadows, and the sky's light is a term of each material. No bounce is traced, so a few samples
give a picture without noise.
"""

from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...core.research.scenes.built_places import add_stairs, room, street
from ...core.research.scenes.landscapes import HAZE, Landscape, canyon, forest, terrain
from ...core.research.scenes.shapes import Shape
from .studio import aim

LANDSCAPES = {scene.__name__: scene for scene in (terrain, forest, canyon, street, room)}
SUN_STRENGTH = 3.6
SKY_WIDTH = 2048
# Cycles of grain in a metre along each axis, its contrast, and its relief in metres.
SURFACES = {
    "soil": ((4, 4, 4), 0.75, 0.0),
    "stone": ((1.6, 1.6, 3), 0.55, 0.12),
    "bark": ((14, 14, 2), 0.9, 0.0),
    "paint": ((3, 3, 3), 0.25, 0.0),
    "plaster": ((2, 2, 2), 0.08, 0.0),
    "leaf": None,
}
SHADOWLESS = "plaster"  # The shell of a room lets the sun through, in place of lamps.
SMOOTH = ("paint", "plaster")  # They light nothing else, because the noise of it would show on them.
_DISTANCE = "Distance"


def _node(tree: Any, kind: str, inputs: dict[str | int, Any] | None = None, **settings: Any) -> Any:
    """Add a shader node, and return its outputs. Each input is a value or a socket to link."""
    node = tree.nodes.new(f"ShaderNode{kind}")
    for name, value in settings.items():
        setattr(node, name, value)
    for name, value in (inputs or {}).items():
        if isinstance(value, bpy.types.NodeSocket):
            tree.links.new(value, node.inputs[name])
        else:
            node.inputs[name].default_value = value
    return node.outputs


def _empty_tree(owner: Any) -> Any:
    if bpy.app.version < (5, 0):
        owner.use_nodes = True
    owner.node_tree.nodes.clear()
    return owner.node_tree


def _new_material(name: str) -> tuple[Any, Any]:
    material: Any = bpy.data.materials.new(name)
    material.cycles.emission_sampling = "NONE"
    return material, _empty_tree(material)


def _surface(name: str, land: Landscape) -> Any:
    material, tree = _new_material(name)

    def times(first: Any, second: Any) -> Any:
        return _node(tree, "VectorMath", {0: first, 1: second}, operation="MULTIPLY")[0]

    def stretch(value: Any, *ranges: float) -> Any:
        return _node(tree, "MapRange", dict(enumerate((value, *ranges))))[0]

    geometry = _node(tree, "NewGeometry")
    albedo, normal = _node(tree, "Attribute", attribute_name="colour")["Color"], geometry["Normal"]
    if surface := SURFACES[name]:
        frequency, contrast, relief = surface
        at = times(geometry["Position"], frequency)
        grain = _node(tree, "TexNoise", {"Vector": at, "Scale": 1, "Detail": 5, "Roughness": 0.75})[0]
        albedo = times(albedo, stretch(grain, 0.25, 0.75, 1 - contrast, 1 + contrast))
        if relief:
            normal = _node(tree, "Bump", {"Height": grain, "Distance": relief})[0]
    facing_up = stretch(_node(tree, "SeparateXYZ", {0: normal})["Z"], -1, 1, 0.3 if surface else 0.8, 1)
    ambient = _node(tree, "Emission", {0: times(albedo, land.ambient), 1: facing_up})[0]
    sunlit = _node(tree, "BsdfDiffuse", {"Color": albedo, "Normal": normal})[0]
    lit = _node(tree, "AddShader", {0: ambient, 1: sunlit})[0]
    distance = _node(tree, "CameraData")["View Distance"]
    clear = _node(tree, "Math", {0: np.exp(-1 / land.visibility), 1: distance}, operation="POWER")[0]
    haze = _node(tree, "Emission", {0: (*HAZE, 1)})[0]
    _node(tree, "OutputMaterial", {0: _node(tree, "MixShader", {0: clear, 1: haze, 2: lit})[0]})
    return material


def _mesh(shape: Shape, material: Any) -> Any:
    mesh: Any = bpy.data.meshes.new(shape.material)
    mesh.vertices.add(len(shape.vertices))
    mesh.vertices.foreach_set("co", shape.vertices.astype(np.float32).ravel())
    mesh.loops.add(shape.triangles.size)
    mesh.loops.foreach_set("vertex_index", shape.triangles.astype(np.int32).ravel())
    mesh.polygons.add(len(shape.triangles))
    mesh.polygons.foreach_set("loop_start", np.arange(0, shape.triangles.size, 3, dtype=np.int32))
    colours = np.column_stack([shape.colours, np.ones(len(shape.colours))]).astype(np.float32)
    mesh.attributes.new("colour", "FLOAT_COLOR", "POINT").data.foreach_set("color", colours.ravel())
    mesh.materials.append(material)
    mesh.update()
    return mesh


def _add(scene: Any, data: Any) -> Any:
    thing = bpy.data.objects.new(f"{len(bpy.data.objects)}", data)
    scene.collection.objects.link(thing)
    return thing


def _light(scene: Any, land: Landscape) -> None:
    lamp: Any = bpy.data.lights.new("Sun", "SUN")
    lamp.energy, lamp.color, lamp.angle = SUN_STRENGTH * land.sunshine, (1, 0.95, 0.86), 0.005
    x, y, z = land.sun
    _add(scene, lamp).rotation_euler = (0, np.arccos(z), np.arctan2(y, x))
    light = land.sky(SKY_WIDTH)[::-1]
    image: Any = bpy.data.images.new("Sky", SKY_WIDTH, SKY_WIDTH // 2, float_buffer=True)
    image.pixels.foreach_set(np.dstack([light, np.ones(light.shape[:2])]).astype(np.float32).ravel())
    scene.world = bpy.data.worlds.new("Sky")
    scene.world.cycles.sampling_method, scene.world.cycles_visibility.diffuse = "NONE", False
    tree = _empty_tree(scene.world)
    _node(tree, "OutputWorld", {0: _node(tree, "TexEnvironment", image=image)[0]})


def build(name: str, seed: int, viewpoints: list[list[float]], stairs: float | None = None) -> list[float]:
    """Replace the scene with a landscape that leaves each viewpoint's x, y free. Return their ground's z.

    `stairs` is the x at which a flight starts to climb from the trail.
    """
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene: Any = bpy.context.scene
    scene.render.engine, scene.render.use_persistent_data = "CYCLES", True
    scene.render.dither_intensity, scene.view_settings.view_transform = 0, "Standard"
    scene.cycles.use_denoising = scene.cycles.use_adaptive_sampling = scene.cycles.use_light_tree = False
    scene.cycles.max_bounces = 0
    scene.camera = _add(scene, bpy.data.cameras.new("Camera"))
    land = LANDSCAPES[name](np.random.default_rng(seed), np.array(viewpoints).reshape(-1, 2))
    if stairs is not None:
        add_stairs(land, stairs)
    materials = {surface: _surface(surface, land) for surface in SURFACES}
    for shapes, copies in land.things:
        for shape in shapes:
            mesh = _mesh(shape, materials[shape.material])
            for x, y, z, yaw, scale in copies.tolist():
                thing = _add(scene, mesh)
                thing.location, thing.rotation_euler, thing.scale = (x, y, z), (0, 0, yaw), (scale,) * 3
                thing.visible_shadow = shape.material != SHADOWLESS
                thing.visible_diffuse = shape.material not in SMOOTH
    _light(scene, land)
    _, tree = _new_material(_DISTANCE)
    distance = _node(tree, "CameraData")["View Distance"]
    _node(tree, "OutputMaterial", {0: _node(tree, "Emission", {0: (1, 1, 1, 1), 1: distance})[0]})
    return land.height(*land.viewpoints.T).tolist()


def render(
    path: str, samples: int, width: int, height: int, roll: float = 0.0, stops: float = 0.0, **pose: Any
) -> None:
    """Write colour to a `.png`, or to an `.exr` the metres along each pixel's ray, and 0 for the sky.

    `roll` is in degrees that raise the camera's left side, and `stops` brighten the colour.
    """
    scene: Any = bpy.context.scene
    depth = Path(path).suffix == ".exr"
    aim(scene.camera, **pose)
    scene.camera.rotation_euler.rotate_axis("Z", -np.radians(roll))
    scene.view_settings.exposure = stops
    if scene.render.film_transparent != depth:
        scene.render.film_transparent = depth
        scene.view_layers[0].material_override = bpy.data.materials[_DISTANCE] if depth else None
    settings = scene.render.image_settings
    settings.file_format = "OPEN_EXR" if depth else "PNG"
    settings.color_mode, settings.color_depth = "RGB", "32" if depth else "8"
    scene.cycles.samples, scene.cycles.filter_width = (1, 0.01) if depth else (samples, 1.5)
    scene.render.resolution_x, scene.render.resolution_y, scene.render.filepath = width, height, path
    bpy.ops.render.render(write_still=True)
