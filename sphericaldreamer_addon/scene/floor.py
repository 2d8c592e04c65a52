"""What points cannot give: a floor to walk and stand on, and the outline of the safe camera region."""

from collections.abc import Iterable
from typing import Any

import bpy
import numpy as np
from mathutils import Vector, geometry

from ...core.errors import UserError
from ...core.geometry.projection import lengths
from ...core.storage.world import World
from ...core.types import Array, Layer, PointCloud
from .members import add_member
from .world_links import objects_of

CELL = 0.5  # m: a stride
FINEST_RADIUS = 0.04  # m. Smaller points are thinned to the density of these: some 70 to a cell.
BRIDGE = 8.0  # Radii, or half cells, across which the floor goes on. Far land has few, large points.
NET_DEPTH = 0.5  # m below the lowest ground, where a walker who steps off the edge lands
NET_MARGIN = 500.0  # m
REGION_LIFT = 0.3  # m above the ground, to clear grass
ROPE_RADIUS = 0.05  # m
_ROPE = "SphericalDreamer Safe Region"


def _lowest_in_cells(points: Array) -> Array:
    """Of (N, 4+) rows of x, y, z and rank, the lowest in each cell among those of the least rank."""
    x, y = np.rint(points[:, :2] / CELL).astype(np.int64).T
    keys = x * 2**24 + y
    order = np.lexsort((points[:, 2], points[:, 3], keys))
    return points[order[np.unique(keys[order], return_index=True)[1]]]


def _footing(cloud: PointCloud) -> Array:
    """Rows of x, y, z, layer and radius. Other land counts where there is no ground; a ceiling never does."""
    # Near a station, thousands of points share a cell.
    lots = np.random.default_rng(0).random(len(cloud), np.float32)
    land = cloud.select((cloud.layers != Layer.FOREGROUND) & (lots < (cloud.radii / FINEST_RADIUS) ** 2))
    return _lowest_in_cells(np.column_stack([land.positions, land.layers, land.radii]))


def floor_mesh(clouds: Iterable[PointCloud]) -> Any:
    """Its last face is the net."""
    footing = _lowest_in_cells(np.concatenate([_footing(cloud) for cloud in clouds]))
    _, _, faces, sources, *_ = geometry.delaunay_2d_cdt(footing[:, :2].tolist(), [], [], 0, 1e-5)
    triangles = np.array([source[0] for source in sources], int)[np.array(faces, int).reshape(-1, 3)]
    corners = footing[triangles]
    longest = lengths(corners[..., :2] - np.roll(corners[..., :2], 1, axis=1)).max(axis=1)
    triangles = triangles[longest < BRIDGE * np.maximum(corners[..., 4].max(axis=1), CELL / 2)]
    low, high = footing[:, :3].min(axis=0), footing[:, :3].max(axis=0)
    (west, south), (east, north) = low[:2] - NET_MARGIN, high[:2] + NET_MARGIN
    outline = ((west, south), (east, south), (east, north), (west, north))
    net = [(x, y, low[2] - NET_DEPTH) for x, y in outline]
    mesh = bpy.data.meshes.new("Floor")
    mesh.from_pydata(
        np.vstack([footing[:, :3], net]), [], [*triangles.tolist(), (len(footing) + np.arange(4)).tolist()]
    )
    return mesh


def floor_of(collection: Any, world: World) -> Any:
    """An unseen mesh at the height of the ground. Walking, snapping and ray casts all pass through points."""
    if floors := objects_of(collection, "floor"):
        floors[0].hide_set(False)
        return floors[0]
    floor = add_member(collection, "floor", "Floor", floor_mesh(map(world.points, world.finished_parts())))
    # A hidden object stops no ray. An instancer that is not shown, and has nothing to instance, does.
    floor.instance_type, floor.show_instancer_for_viewport = "FACES", False
    floor.hide_render = floor.hide_select = True
    bpy.context.view_layer.update()
    return floor


def ground_at(floor: Any, x: float, y: float) -> Any:
    """In the world's own axes. None beyond the ground."""
    hit, place, _, face = floor.ray_cast((x, y, floor.bound_box[6][2] + 1), (0, 0, -1))
    return place if hit and face < len(floor.data.polygons) - 1 else None


def drop(item: Any, floor: Any, depsgraph: Any) -> None:
    """Move an object up or down until its lowest corner is on the ground."""
    corners = np.array(
        [item.matrix_world @ Vector(corner) for corner in item.evaluated_get(depsgraph).bound_box]
    )
    place = ground_at(floor, *(floor.matrix_world.inverted() @ Vector(corners.mean(axis=0))).xy)
    if place is None:
        raise UserError(f"{item.name} is not over the world's ground.", "Move it nearer to the path.")
    placement = item.matrix_world.copy()
    placement.translation.z += (floor.matrix_world @ place).z - corners[:, 2].min()
    item.matrix_world = placement


def add_region(collection: Any, world: World) -> None:
    line, reach = world.route.line, np.array(world.safe_region)
    if len(reach) != len(line):
        raise UserError("This world has no safe region yet.", "Finish generating it.")
    if len(line) == 1:  # One sphere: as far ahead and behind as to the nearer side.
        line, reach = line + reach.min() * np.array([[-1, 0, 0], [1, 0, 0]]), np.repeat(reach, 2, axis=0)
    left = np.cross((0, 0, 1), np.gradient(line, axis=0))
    left /= np.maximum(lengths(left), 1e-9)[:, None]
    level = line - (0, 0, world.spec.eye_height)
    outline = np.vstack([level + left * reach[:, :1], (level - left * reach[:, 1:])[::-1]])
    floor = floor_of(collection, world)
    outline = np.array([ground_at(floor, x, y) or (x, y, z) for x, y, z in outline])
    outline[:, 2] += REGION_LIFT
    rope = bpy.data.curves.new("Safe Region", "CURVE")
    rope.dimensions, rope.bevel_depth = "3D", ROPE_RADIUS
    loop = rope.splines.new("POLY")
    loop.use_cyclic_u = True
    loop.points.add(len(outline) - 1)
    loop.points.foreach_set("co", np.column_stack([outline, np.ones(len(outline))]).ravel())
    rope.materials.append(bpy.data.materials.get(_ROPE) or bpy.data.materials.new(_ROPE))
    rope.materials[0].diffuse_color = (1, 0.3, 0, 1)
    add_member(collection, "region", "Safe Region", rope).hide_render = True
