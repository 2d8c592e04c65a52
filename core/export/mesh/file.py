"""A world as one GLB for a game engine: a textured mesh for each part, a sky, a camera and a collider."""

import math
from typing import Any

import numpy as np

from ...errors import UserError
from ...geometry.projection import unit_vectors
from ...geometry.tiles import corners_of, quads_of
from ...protocols import Reporter
from ...types import Array, Sheet
from ..collision.collider import collider, footprint
from ..flight import flight
from ..gltf import Glb, writing_glb
from ..request import Export, node_name
from ..sky_files import chosen_sky, turned, write_sky
from ..transform import UP_AXES, moved, volume_scale
from .meshing import CORNERS, Mesh, grid_triangles, is_cut_out, sheet_meshes
from .textures import encode_texture

TRIANGLES_PER_PART = 110_000
MAX_PARTS = 199  # A hundred spheres. More would pass a GLB's 4 GB only after long work.
SKY_SHARE = 0.05  # Of the budget, at most.
SKY_SEGMENTS = 128  # Round the horizon: the texture is then within half a pixel of its place at 2048.
ALPHA_CUTOFF = 0.45  # Under a half, so that half-open foliage does not vanish in the mipmaps.
COLLIDER = "collider-colonly"  # Godot makes a static body of this, and does not draw it.
CAMERA_FOV = 60.0  # Degrees, vertical.
CAMERA_NEAR = 0.1  # m


def export_mesh(export: Export, reporter: Reporter) -> int:
    """Returns the number of visible triangles."""
    export.require_suffix("meshes", ".glb")
    if len(export.parts) > MAX_PARTS:
        raise UserError(
            f"{len(export.parts)} parts are too many for one GLB file.",
            f"Export up to {MAX_PARTS} at a time.",
        )
    budget, count = export.budget or TRIANGLES_PER_PART * len(export.parts), 0
    matrix, footprints = export.placement("y"), []
    sky = turned(chosen_sky(export), export) if export.sky else None
    with writing_glb(export.path) as glb:
        sky_node = None
        if sky is not None:
            dome = _dome(min(SKY_SEGMENTS, math.isqrt(int(SKY_SHARE * budget))), export.sky_radius())
            sky_node, count = _add_sky(glb, export, dome, sky), len(dome.triangles)
        for part, share in export.shares(budget - count, reporter):
            sheets, eye = export.sheets(part), export.eye_line([part])[0]
            primitives = []
            for sheet, mesh in zip(sheets, sheet_meshes(sheets, eye, share), strict=True):
                if mesh is None:
                    continue
                material = _sheet_material(glb, node_name(part), sheet, export.lit)
                primitives.append(_primitive(glb, mesh, material, matrix, export.lit))
                count += len(mesh.triangles)
            glb.mesh_node(node_name(part), primitives)
            if export.collider:
                footprints.append(footprint(sheets, eye))
        if footprints and (solid := collider(footprints, export.world.spec.eye_height)):
            unseen = glb.material("collider", {"baseColorFactor": [1, 1, 1, 0]}, alphaMode="MASK")
            glb.mesh_node(COLLIDER, [_primitive(glb, solid, unseen, matrix)])
        if export.camera:
            _add_camera(glb, export, sky_node)
        if sky is not None:
            write_sky(export, sky, "sky", reporter)
    return count


def _primitive(glb: Glb, mesh: Mesh, material: int, matrix: Array, lit: bool = False) -> dict[str, Any]:
    triangles = mesh.triangles if volume_scale(matrix) > 0 else mesh.triangles[:, ::-1]
    attributes = {"POSITION": moved(mesh.positions, matrix)}
    if mesh.uvs is not None:
        attributes["TEXCOORD_0"] = mesh.uvs
    if lit:
        attributes["NORMAL"] = Mesh(attributes["POSITION"].astype(float), triangles).normals()
    return glb.primitive(material, triangles, **attributes)


def _sheet_material(glb: Glb, node: str, sheet: Sheet, lit: bool) -> int:
    name = "_".join(dict.fromkeys([node, sheet.layer.name.lower(), sheet.name]))
    cut_out = is_cut_out(sheet)
    texture = glb.texture(name, *encode_texture(sheet.picture, corners_of(quads_of(sheet.mask)), cut_out))
    alpha = {"alphaMode": "MASK", "alphaCutoff": ALPHA_CUTOFF} if cut_out else {}
    return glb.material(name, {"baseColorTexture": {"index": texture}}, lit, doubleSided=True, **alpha)


def _dome(segments: int, radius: float) -> Mesh:
    """A whole sphere that faces inward, mapped as a panorama."""
    u, v = np.meshgrid(np.linspace(0, 1, segments + 1), np.linspace(0, 1, segments // 2 + 1))
    positions = radius * unit_vectors((0.5 - u) * 2 * np.pi, (0.5 - v) * np.pi).reshape(-1, 3)
    firsts = np.arange(u.size).reshape(u.shape)[:-1, :-1].reshape(-1, 1)
    triangles = grid_triangles(firsts + CORNERS @ (segments + 1, 1))[:, ::-1]
    return Mesh(positions, triangles, np.column_stack([u.ravel(), v.ravel()]).astype(np.float32))


def _add_sky(glb: Glb, export: Export, dome: Mesh, sky: Array) -> int:
    material = glb.material("sky", {"baseColorTexture": {"index": glb.texture("sky", *encode_texture(sky))}})
    start = moved(export.eye_line(export.parts)[0], export.placement("y"))
    return glb.mesh_node("sky", [_primitive(glb, dome, material, UP_AXES["y"])], translation=start.tolist())


def _add_camera(glb: Glb, export: Export, sky_node: int | None) -> None:
    """The sky travels with the camera, which puts it infinitely far away."""
    yaw = export.world.route.yaw(int(export.parts[0].partition("/")[2]))
    times, positions, turns = flight(export.eye_line(export.parts), yaw, export.placement("y"))
    lens = {
        "yfov": math.radians(CAMERA_FOV),
        "znear": CAMERA_NEAR * abs(volume_scale(export.matrix)),
        "zfar": 2 * export.sky_radius(),
    }
    camera = glb.node(
        "camera",
        camera=glb.add("cameras", name="camera", type="perspective", perspective=lens),
        translation=positions[0].tolist(),
        rotation=turns[0].tolist(),
    )
    tracks = [(camera, "translation", positions), (camera, "rotation", turns)]
    if sky_node is not None:
        tracks.append((sky_node, "translation", positions))
    glb.animation("fly_through", times, tracks)
