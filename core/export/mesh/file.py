"""A world as one GLB for a game engine: textured parts and objects, a sky, a camera and colliders."""

import math
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ...errors import UserError
from ...geometry.projection import unit_vectors
from ...protocols import Reporter
from ...types import Array
from ..collision.nodes import Collision
from ..collision.region import Region
from ..flight import flight, shot_flight
from ..gltf import Glb, writing_glb
from ..included import include, read_glb
from ..request import Export
from ..sky_files import chosen_sky, turned, write_sky
from ..sunlight import add_sun
from ..transform import UP_AXES, moved
from ..triangles import CORNERS, Mesh, grid_triangles
from .parts import PartWriter
from .pieces import TRIANGLES_PER_PART
from .textures import encode_texture

MAX_PARTS = 199  # A hundred spheres. More would pass a GLB's 4 GB only after long work.
PRECISION = 0.001  # m to which compressed vertices are rounded.
SKY_SHARE = 0.05  # Of the budget, at most.
SKY_SEGMENTS = 128  # Round the horizon: the texture is then within half a pixel of its due at 2048.
LEAST_SKY = 100.0  # m. From a step aside, a nearer sky would be seen to move.
SKY_IN_TOURS = 10.0  # Its least radius, in reaches of the tour.
CAMERA_FOV = 60.0  # Degrees, vertical.
CAMERA_NEAR = 0.1  # m


def export_mesh(export: Export, reporter: Reporter) -> int:
    """Write the file, and return the number of visible triangles."""
    export.require_suffix("meshes", ".glb")
    if len(export.parts) > MAX_PARTS:
        raise UserError(
            f"{len(export.parts)} parts are too many for one GLB file.",
            f"Export up to {MAX_PARTS} at a time.",
        )
    if export.included:
        read_glb(export.included)  # A bad file is refused before the long work.
    budget = export.budget or TRIANGLES_PER_PART * len(export.parts)
    sky = turned(chosen_sky(export), export) if export.sky else None
    dome = _dome(min(SKY_SEGMENTS, math.isqrt(int(SKY_SHARE * budget))))
    in_sky = len(dome.triangles) * export.sky
    precision = PRECISION * export.scale if export.compress else None
    with writing_glb(export.path, precision) as glb, TemporaryDirectory() as scratch:
        region = Region.of(export.world, export.parts)
        collision = Collision(glb, export, region, Path(scratch)) if export.collider else None
        parts = PartWriter(glb, export, region, collision)
        parts.write(budget - in_sky, reporter)
        radius = _sky_radius(export, parts.reach)
        sky_node = None if sky is None else _add_sky(glb, export, dome, radius, sky)
        if export.lit:
            add_sun(glb, export)
        if export.camera:
            _add_camera(glb, export, sky_node)
        for node in include(glb, export.included) if export.included else ():
            if collision:
                collision.add_to_included(node)
        if sky is not None:
            write_sky(export, sky, "sky", reporter, export.sky_stop)
    return parts.triangles + in_sky


def _sky_radius(export: Export, reach: float) -> float:
    """Keep the sky small: viewers frame the whole file, and set their near plane by its size."""
    # The first has scenery in its sky, and the others may lie anywhere.
    if export.world.is_outdated or export.included or export.staging.shot:
        return export.sky_radius()
    least = max(LEAST_SKY * export.scale, SKY_IN_TOURS * export.tour_reach)
    return min(max(1.05 * reach + export.tour_reach, least), export.sky_radius())


def _dome(segments: int) -> Mesh:
    """Make a whole unit sphere that faces inward, mapped as a panorama."""
    u, v = np.meshgrid(np.linspace(0, 1, segments + 1), np.linspace(0, 1, segments // 2 + 1))
    positions = unit_vectors((0.5 - u) * 2 * np.pi, (0.5 - v) * np.pi).reshape(-1, 3)
    firsts = np.arange(u.size).reshape(u.shape)[:-1, :-1].reshape(-1, 1)
    triangles = grid_triangles(firsts + CORNERS @ (segments + 1, 1))[:, ::-1]
    return Mesh(positions, triangles, np.column_stack([u.ravel(), v.ravel()]).astype(np.float32))


def _add_sky(glb: Glb, export: Export, dome: Mesh, radius: float, sky: Array) -> int:
    texture = glb.texture("sky", *encode_texture(sky, export.compress))
    material = glb.material("sky", {"baseColorTexture": {"index": texture}})
    surface = glb.surface(material, dome.moved(UP_AXES["y"] @ np.diag([radius, radius, radius, 1])))
    start = moved(export.tour.line[0], export.placement("y"))
    return glb.mesh_node("sky", [surface], translation=start.tolist(), extras={"role": "sky"})


def _add_camera(glb: Glb, export: Export, sky_node: int | None) -> None:
    """The sky travels with the camera, which puts it infinitely far away."""
    shot = export.staging.shot
    times, positions, turns = (
        shot_flight(shot, UP_AXES["y"]) if shot else flight(export, export.placement("y"))
    )
    lens = {
        **({"yfov": shot.fov, "aspectRatio": shot.aspect} if shot else {"yfov": math.radians(CAMERA_FOV)}),
        "znear": CAMERA_NEAR * export.scale,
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
    glb.animation("shot" if shot else "fly_through", times, tracks)
