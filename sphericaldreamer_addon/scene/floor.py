"""What points cannot give: a floor to walk and stand on, and the outline of the safe camera region."""

from typing import Any

import bpy
import numpy as np
from mathutils import Vector

from ...core.errors import UserError
from ...core.geometry.projection import lengths
from ...core.storage.world import World
from ...core.types import Layer
from .members import add_member
from .world_links import objects_of

CELL = 0.5  # m: a stride
NET_DEPTH = 0.5  # m below the lowest ground, where a walker who steps off the edge lands
NET_MARGIN = 500.0  # m
REGION_LIFT = 0.3  # m above the ground, to clear grass
ROPE_RADIUS = 0.05  # m
_ROPE = "SphericalDreamer Safe Region"


def _floor_mesh(world: World) -> Any:
    clouds = (world.points(part) for part in world.finished_parts())
    ground = np.concatenate([cloud.positions[cloud.layers == Layer.GROUND] for cloud in clouds])
    corner = ground.min(axis=0)
    cells = np.rint((ground[:, :2] - corner[:2]) / CELL).astype(np.int64)
    row = int(cells[:, 1].max()) + 2  # One spare column, so that no quad wraps into the next row.
    keys, members, counts = np.unique(
        cells[:, 0] * row + cells[:, 1], return_inverse=True, return_counts=True
    )
    plan = np.column_stack(np.divmod(keys, row)) * CELL + corner[:2]
    vertices = np.column_stack([plan, np.bincount(members, ground[:, 2]) / counts])
    wanted = keys[:, None] + np.array([0, row, row + 1, 1])
    quads = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    quads = quads[(keys[quads] == wanted).all(axis=1)]
    (west, south), (east, north) = plan.min(axis=0) - NET_MARGIN, plan.max(axis=0) + NET_MARGIN
    net = [
        (x, y, corner[2] - NET_DEPTH) for x, y in ((west, south), (east, south), (east, north), (west, north))
    ]
    mesh = bpy.data.meshes.new("Floor")
    mesh.from_pydata(np.vstack([vertices, net]), [], np.vstack([quads, len(keys) + np.arange(4)]).tolist())
    return mesh


def floor_of(collection: Any, world: World) -> Any:
    """An unseen mesh at the height of the ground. Walking, snapping and ray casts all pass through points."""
    if floors := objects_of(collection, "floor"):
        floors[0].hide_set(False)
        return floors[0]
    floor = add_member(collection, "floor", "Floor", _floor_mesh(world))
    # A hidden object stops no ray. An instancer that is not shown, and has nothing to instance, does.
    floor.instance_type, floor.show_instancer_for_viewport = "FACES", False
    floor.hide_render = floor.hide_select = True
    bpy.context.view_layer.update()
    return floor


def _ground_at(floor: Any, x: float, y: float) -> Any:
    """In the world's own axes. None beyond the ground."""
    hit, place, _, face = floor.ray_cast((x, y, floor.bound_box[6][2] + 1), (0, 0, -1))
    return place if hit and face < len(floor.data.polygons) - 1 else None


def drop(item: Any, floor: Any, depsgraph: Any) -> None:
    """Move an object up or down until its lowest corner is on the ground."""
    corners = np.array(
        [item.matrix_world @ Vector(corner) for corner in item.evaluated_get(depsgraph).bound_box]
    )
    place = _ground_at(floor, *(floor.matrix_world.inverted() @ Vector(corners.mean(axis=0))).xy)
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
    outline = np.array([_ground_at(floor, x, y) or (x, y, z) for x, y, z in outline])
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
