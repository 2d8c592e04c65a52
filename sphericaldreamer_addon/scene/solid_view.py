"""Solid shading draws point clouds grey and has no sky. This paints both over it."""

from functools import cache
from typing import Any

import bpy
import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader

from . import display
from .point_objects import COLOUR, attribute_values
from .sky import OWN_SKY, seen_from
from .world_links import objects_of, worlds_in

# Each disc lies just in front of Blender's grey ball, and is a little wider, so that none of the grey shows.
# It hides the selection outline too, so some points of a selected object turn orange instead.
_POINT_VERTEX = """
void main() {
  vec4 eye = to_view * vec4(position, 1.0);
  float size = radius * length(to_view[0].xyz);
  vec4 centre = projection * eye;
  bool perspective = projection[3][3] == 0.0;
  vec3 ray = perspective ? normalize(eye.xyz) : vec3(0.0, 0.0, -1.0);
  gl_Position = projection * vec4(eye.xyz - ray * size * 2.0, 1.0);
  gl_PointSize = 1.0 + height * size * projection[1][1] / (centre.w * -ray.z);
  shade = selected > 0.5 && gl_VertexID % 16 == 0 ? vec3(1.0, 0.3, 0.0) : colour;
}"""
_POINT_FRAGMENT = """
void main() {
  if (length(gl_PointCoord - vec2(0.5)) > 0.55) { discard; }
  result = vec4(shade, 1.0);
}"""
_SKY_VERTEX = """
void main() {
  gl_Position = vec4(corner, 1.0, 1.0);
  vec4 near = to_sky * vec4(corner, -1.0, 1.0);
  shade = near.xyz / near.w;
}"""
_SKY_FRAGMENT = """
void main() {
  vec2 angles = vec2(-atan(shade.y, shade.x) * 0.5, atan(shade.z, length(shade.xy)));
  vec2 place = angles / 3.14159265 + 0.5;
  vec3 before = textureLod(first, vec2(fract(place.x + turns.x), place.y), 0.0).rgb;
  vec3 after = textureLod(second, vec2(fract(place.x + turns.y), place.y), 0.0).rgb;
  result = vec4(mix(before, after, share), 1.0);
}"""

_batches: dict[int, Any] = {}  # By the object's session_uid.


def _shader_info(vertex: str, fragment: str) -> Any:
    between = gpu.types.GPUStageInterfaceInfo("sphericaldreamer_shade")
    between.smooth("VEC3", "shade")
    info = gpu.types.GPUShaderCreateInfo()
    info.vertex_out(between)
    info.fragment_out(0, "VEC4", "result")
    info.vertex_source(vertex)
    info.fragment_source(fragment)
    return info, between


@cache
def _point_shader() -> Any:
    info, _between = _shader_info(_POINT_VERTEX, _POINT_FRAGMENT)
    for slot, (kind, name) in enumerate((("VEC3", "position"), ("VEC3", "colour"), ("FLOAT", "radius"))):
        info.vertex_in(slot, kind, name)
    for kind, names in (("MAT4", ("to_view", "projection")), ("FLOAT", ("height", "selected"))):
        for name in names:
            info.push_constant(kind, name)
    return gpu.shader.create_from_info(info)


@cache
def _sky_shader() -> Any:
    info, _between = _shader_info(_SKY_VERTEX, _SKY_FRAGMENT)
    info.vertex_in(0, "VEC2", "corner")
    info.push_constant("MAT4", "to_sky")
    info.push_constant("VEC2", "turns")
    info.push_constant("FLOAT", "share")
    info.sampler(0, "FLOAT_2D", "first")
    info.sampler(1, "FLOAT_2D", "second")
    return gpu.shader.create_from_info(info)


def painted_members(collection: Any) -> list[Any]:
    return [*display.point_members(collection), *objects_of(collection, "rough")]


def _batch(member: Any, depsgraph: Any) -> Any:
    """Batch the evaluated points, so that the budget, hidden layers and the user's modifiers all count."""
    if member.session_uid not in _batches:
        data, batch = member.evaluated_get(depsgraph).data, None
        if len(data.points) and COLOUR in data.attributes and "radius" in data.attributes:
            content = {
                "position": attribute_values(data, "position", "vector", 3),
                "colour": np.ascontiguousarray(attribute_values(data, COLOUR, "color", 4)[:, :3]),
                "radius": attribute_values(data, "radius", "value", 1)[:, 0],
            }
            batch = batch_for_shader(_point_shader(), "POINTS", content)
        _batches[member.session_uid] = batch
    return _batches[member.session_uid]


def _draw_points(context: Any, members: list[Any]) -> None:
    view, shader, depsgraph = context.region_data, _point_shader(), context.evaluated_depsgraph_get()
    for member in members:
        if member.mode != "EDIT" and (batch := _batch(member, depsgraph)):
            shader.bind()
            shader.uniform_float("to_view", view.view_matrix @ member.matrix_world)
            shader.uniform_float("projection", view.window_matrix)
            shader.uniform_float("height", gpu.state.viewport_get()[3])
            shader.uniform_float("selected", float(member.select_get()))
            batch.draw(shader)


def _draw_sky(context: Any, collection: Any) -> None:
    if not (roots := objects_of(collection, "root")):
        return
    view, placement = context.region_data, roots[0].matrix_world
    eye = placement.inverted_safe() @ view.view_matrix.inverted().translation
    if not (seen := seen_from(collection[OWN_SKY], np.array(eye))):
        return
    (first, first_yaw, _), (second, second_yaw, share) = seen[0], seen[-1]
    textures = {"first": gpu.texture.from_image(first), "second": gpu.texture.from_image(second)}
    shader, turn = _sky_shader(), view.view_matrix.to_quaternion() @ placement.to_quaternion()
    shader.bind()
    shader.uniform_float("to_sky", (view.window_matrix @ turn.to_matrix().to_4x4()).inverted())
    shader.uniform_float("turns", (first_yaw / 360, second_yaw / 360))
    shader.uniform_float("share", share)
    for name, texture in textures.items():
        shader.uniform_sampler(name, texture)
    batch_for_shader(shader, "TRIS", {"corner": [(-1, -1), (3, -1), (-1, 3)]}).draw(shader)


def draw() -> None:
    context = bpy.context
    space, scene = context.space_data, context.scene
    if space.shading.type != "SOLID" or not (worlds := worlds_in(scene)):
        return
    gpu.state.depth_test_set("LESS_EQUAL")
    gpu.state.depth_mask_set(True)
    gpu.state.program_point_size_set(True)
    members = (member for world in worlds for member in painted_members(world))
    _draw_points(context, [member for member in members if member.visible_get(viewport=space)])
    gpu.state.program_point_size_set(False)
    gpu.state.depth_mask_set(False)
    # X-ray leaves no depth to tell the sky from the user's objects.
    can_show_sky = context.region_data.is_perspective and not space.shading.show_xray
    if scene.sphericaldreamer.solid_sky and can_show_sky:
        for collection in worlds:
            if scene.world and collection.get(OWN_SKY) == scene.world:
                _draw_sky(context, collection)
    gpu.state.depth_test_set("NONE")


def forget_changed(depsgraph: Any) -> None:
    if _batches:
        changed = {each.id.original.session_uid for each in depsgraph.updates if each.is_updated_geometry}
        unchanged = {member.session_uid for member in bpy.data.objects} - changed
        for stale in _batches.keys() - unchanged:
            del _batches[stale]


def forget_all() -> None:
    _batches.clear()


def release() -> None:
    """Call it while Blender still has its GPU context."""
    forget_all()
    _point_shader.cache_clear()
    _sky_shader.cache_clear()
