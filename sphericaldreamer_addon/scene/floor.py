"""What points cannot give: a floor to walk and stand on, and the outline of the safe camera region."""

import math
from collections.abc import Sequence
from itertools import combinations, groupby, pairwise
from typing import Any
from zlib import crc32

import bpy
import numpy as np
from mathutils import Matrix, Vector, geometry, kdtree

from ...core.errors import UserError
from ...core.geometry.projection import lengths
from ...core.route.glide import glide
from ...core.route.tour import Tour
from ...core.storage.world import World
from ...core.types import Array, Layer, PointCloud
from .clean_data import new_mesh
from .members import add_member, remove_members, root_of
from .world_links import objects_of

CELL = 0.5  # m: a stride
SAMPLE = 60_000  # Points of each part that are looked at.
NEAREST_PARTS = 12  # The floor of a longer world is laid round where it is needed.
SURE = 6.0  # Radii: twice the side of a cell that holds several points. Far land has few, large ones.
BRIDGE = 4.0  # Cells across which the floor goes on.
TREAD = 0.25  # m: the depth of a stair
HEADROOM = 0.4  # m of nothing, above what can be stood on.
STEP_REACH = 0.55  # m above or below the photographer's feet: three stairs.
LYING = 1.5  # Times longer than high, from which an object lies on a slope, and does not stand upright.
FEELERS = 6  # Along each side of its underside, at which the ground is looked for.
NET_DEPTH = 0.5  # m below the lowest ground, where a walker who steps off the edge lands
NET_MARGIN = 500.0  # m
REGION_LIFT = 0.3  # m above the ground, to clear grass
ROPE_RADIUS = 0.03  # m
POST_EVERY = 16  # Points of its outline, which are up to 0.25 m apart.
_PARTS = "sphericaldreamer_floor_parts"  # On the floor: what it was made from.
_DRAWN = "sphericaldreamer_region"  # On the outline: a checksum of the region that it shows.
_ROPE = "SphericalDreamer Safe Region"


def _footing(land: Array) -> Array:
    """Keep one of the `_land` rows in each cell: the highest ground, or without any the lowest other land.

    Sheets of ground are tucked under each other, so cells grow until each is sure to hold the uppermost.
    """
    land = land[np.lexsort((np.where(land[:, 3] == Layer.GROUND, -1, 1) * land[:, 2], land[:, 3]))]
    cell = CELL
    while cell == CELL or cell < SURE * land[:, 4].max():
        x, y = np.rint(land[:, :2] / cell).astype(np.int64).T
        _, first, own = np.unique(x * 2**24 + y, return_index=True, return_inverse=True)
        is_fine = (cell > CELL) & (SURE * land[first[own], 4] < cell)
        land, cell = land[is_fine | (first[own] == np.arange(len(land)))], 2 * cell
    return land


def _land(cloud: PointCloud) -> Array:
    """Return rows of x, y, z, layer and radius."""
    return np.column_stack([cloud.positions, cloud.layers, cloud.radii])[cloud.layers != Layer.FOREGROUND]


def _terrain(land: Array) -> tuple[Array, Array]:
    """Return vertices and triangles. Other land counts where there is no ground; a ceiling never does."""
    footing = _footing(land)
    _, _, faces, sources, *_ = geometry.delaunay_2d_cdt(footing[:, :2].tolist(), [], [], 0, 1e-5)
    triangles = np.array([source[0] for source in sources], int)[np.array(faces, int).reshape(-1, 3)]
    corners = footing[triangles]
    longest = lengths(corners[..., :2] - np.roll(corners[..., :2], 1, axis=1)).max(axis=1)
    return footing[:, :3], triangles[longest < BRIDGE * np.maximum(SURE * corners[..., 4].max(axis=1), CELL)]


def _treads(points: Array, feet: Array) -> Array:
    """Find (N, 3) points of stairs and upper floors, clear above and level with the nearest `feet`."""
    cells = np.rint(points[:, :2] / TREAD).astype(np.int64)
    keys = cells[:, 0] * 2**24 + cells[:, 1]
    order = np.argsort(keys + (points[:, 2] - points[:, 2].min()) / (np.ptp(points[:, 2]) + 1.0))
    cells, keys, heights = cells[order], keys[order], points[order, 2]
    lasts = np.flatnonzero(np.append((np.diff(keys) != 0) | (np.diff(heights) > HEADROOM), True))
    firsts = np.append(0, lasts[:-1] + 1)
    tops = lasts - (lasts - firsts) // 8  # The very highest may be stray.
    is_wall = heights[lasts] - heights[firsts] > 2 * HEADROOM
    treads = np.column_stack([cells[lasts] * TREAD, heights[tops]])[~is_wall]
    below = treads[:, 2] - feet[_nearest(feet, treads), 2]
    treads = treads[np.abs(below) < STEP_REACH]
    # Whoever took the photographs stood on something, whether or not they show it.
    unseen = (
        lengths((treads[_nearest(treads, feet)] - feet) * (1, 1, 0.3)) > TREAD if len(treads) else slice(None)
    )
    return np.vstack([treads, feet[unseen]])


def _nearest(among: Array, points: Array) -> Array:
    """Return indices into `among`. Height counts threefold, as the storey above is far away on foot."""
    tree = kdtree.KDTree(len(among))
    for index, point in enumerate((among * (1, 1, 3)).tolist()):
        tree.insert(point, index)
    tree.balance()
    return np.array([tree.find(point)[1] for point in (points * (1, 1, 3)).tolist()], int)


def floor_mesh(clouds: Sequence[PointCloud], feet: Array | None = None) -> Any:
    """`feet` are (N, 3) positions along the ground of captured places, which may pass over themselves."""
    land = np.concatenate([_land(cloud) for cloud in clouds])
    if feet is not None:
        land[:, 3] = Layer.BACKGROUND  # What is ground to an upper stop is a ceiling below.
    vertices, triangles = _terrain(land)
    faces = triangles.tolist()
    if feet is not None:
        square = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]) * 0.75 * TREAD
        tiles = (_treads(land[:, :3], feet)[:, None] + square).reshape(-1, 3)
        faces += (len(vertices) + np.arange(len(tiles)).reshape(-1, 4)).tolist()
        vertices = np.vstack([vertices, tiles])
    return new_mesh("Floor", vertices, faces)


def _feet(world: World) -> Array | None:
    """Return (N, 3) positions on the ground along the links within captured places, if there are any."""
    graph, tour = world.graph, Tour.of(world.graph)
    ground = np.column_stack([tour.line[:, :2], tour.floors(world.camera_heights)])
    legs, lines = zip(tour.links, pairwise(tour.arrivals), strict=True), []
    for is_join, run in groupby(legs, lambda leg: leg[0] in graph.joins):
        ends = [end for _, pair in run for end in pair]
        lines += [] if is_join else [glide(ground[ends[0] : ends[-1] + 1])[0]]
    return np.vstack(lines) if lines else None


def _unseen(collection: Any, role: str, mesh: Any) -> Any:
    """A hidden object stops no ray. An instancer that is not shown, and has nothing to instance, does."""
    member = add_member(collection, role, mesh.name, mesh)
    member.instance_type, member.show_instancer_for_viewport = "FACES", False
    member.hide_render = member.hide_select = True
    bpy.context.view_layer.update()
    return member


def floor_of(collection: Any, world: World, near: Any = None) -> Any:
    """Lay an unseen mesh on the ground, since walking, snapping and ray casts all pass through points.

    It reaches at least the parts `near` a position in the scene.
    """
    parts = world.finished_parts()
    if near is not None:
        position = np.array(root_of(collection).matrix_world.inverted_safe() @ Vector(near))
        parts.sort(key=lambda part: float(lengths(world.eye_of(part) - position)))
    floors, needed = objects_of(collection, "floor"), parts if near is None else parts[: NEAREST_PARTS // 2]
    if floors and set(needed) <= set(floors[0].get(_PARTS, ())):
        floors[0].hide_set(False)
        return floors[0]
    parts = parts if near is None else parts[:NEAREST_PARTS]
    most = SAMPLE * NEAREST_PARTS // max(len(parts), NEAREST_PARTS)
    clouds = [world.coarse_points(part, most) for part in parts]
    remove_members(floors)
    floor = _unseen(collection, "floor", floor_mesh(clouds, _feet(world)))
    floor[_PARTS] = parts
    return floor


def spread_net(collection: Any, floor: Any) -> None:
    """Spread it only while the user walks, since Frame All would frame it."""
    remove_members(objects_of(collection, "net"))
    corners = np.array(floor.bound_box)
    low, high = corners.min(axis=0), corners.max(axis=0)
    (west, south), (east, north) = low[:2] - NET_MARGIN, high[:2] + NET_MARGIN
    outline = ((west, south), (east, south), (east, north), (west, north))
    _unseen(collection, "net", new_mesh("Net", [(x, y, low[2] - NET_DEPTH) for x, y in outline], [range(4)]))


def ground_at(floor: Any, x: float, y: float, z: float = np.inf) -> Any:
    """Find the highest ground below `z`, or else the lowest above, in the world's axes; None beyond it."""
    start = (x, y, min(z, floor.bound_box[6][2] + 1))
    casts = (floor.ray_cast(start, (0, 0, way)) for way in (-1, 1))
    return next((ground for hit, ground, *_ in casts if hit), None)


def _ground_under(floor: Any, position: Any) -> Any:
    """As `ground_at`, in the scene's axes."""
    ground = ground_at(floor, *(floor.matrix_world.inverted() @ Vector(position)))
    return None if ground is None else floor.matrix_world @ ground


def resting_plane(ground: Array) -> Array | None:
    """Return the two slopes and the height at the origin of a board laid on (N, 3) points.

    It is the lowest there of the planes through three of them that no other pokes through.
    """
    plan = np.column_stack([ground[:, :2], np.ones(len(ground))])
    triples = np.array(list(combinations(range(len(ground)), 3)), int).reshape(-1, 3)
    triples = triples[np.abs(np.linalg.det(plan[triples])) > 1e-6]
    planes = np.linalg.solve(plan[triples], ground[triples, 2:])[..., 0]
    gaps = planes @ plan.T - ground[:, 2]
    # Balanced on a ridge, it takes the side that leaves the smaller gaps.
    cost = np.where(gaps.min(axis=1) > -1e-4, planes[:, 2] + 1e-3 * gaps.std(axis=1), np.inf)
    return planes[cost.argmin()] if len(planes) else None


def _rested(placement: Any, box: Array, floor: Any) -> Any:
    """Return the placement in which a lying object's underside rests on the ground; None if it stands."""
    middle, halves = (
        placement @ Vector(box.mean(axis=0)),
        np.array(placement.to_3x3()) * np.ptp(box, axis=0) / 2,
    )
    axes = placement.to_3x3().normalized().col
    upright = max(range(3), key=lambda axis: abs(axes[axis].z))
    level = (axes[upright] * math.copysign(1, axes[upright].z)).rotation_difference((0, 0, 1))
    sides, height = np.delete(halves, upright, axis=1).T, float(lengths(halves[:, upright]))
    if lengths(sides).max() <= LYING * height:
        return None
    shares = np.stack(np.meshgrid(*[np.linspace(-1, 1, FEELERS)] * 2), axis=-1).reshape(-1, 2)
    found = (_ground_under(floor, place) for place in shares @ sides @ np.array(level.to_matrix()).T + middle)
    ground = np.array([place - middle for place in found if place is not None]).reshape(-1, 3)
    if (plane := resting_plane(ground)) is None:
        return None
    normal = Vector((-plane[0], -plane[1], 1)).normalized()
    turn = Vector((0, 0, 1)).rotation_difference(normal) @ level
    lifted = middle + Vector((0, 0, plane[2] + height / normal.z))
    return Matrix.Translation(lifted) @ turn.to_matrix().to_4x4() @ Matrix.Translation(-middle) @ placement


def drop(item: Any, floor: Any, depsgraph: Any) -> None:
    """Move an object up or down on to the ground. One that lies is tilted too, unless that is locked."""
    box, placement = np.array(item.evaluated_get(depsgraph).bound_box), item.matrix_world.copy()
    corners = np.array([placement @ Vector(corner) for corner in box])
    if (ground := _ground_under(floor, corners.mean(axis=0))) is None:
        raise UserError(f"{item.name} is not over the world's ground.", "Move it nearer to the path.")
    placement.translation.z += ground.z - corners[:, 2].min()
    may_tilt = item.type not in ("CAMERA", "LIGHT") and not any(item.lock_rotation[:2])
    rested = _rested(placement, box, floor) if may_tilt else None
    item.matrix_world = placement if rested is None else rested


def add_region(collection: Any, world: World) -> None:
    """Outline it on the ground and at its top, with posts between."""
    if not world.safe_region.areas:
        raise UserError("This world has no safe region.", "Keep the camera on the path.")
    floor, rope = floor_of(collection, world), bpy.data.curves.new("Safe Region", "CURVE")
    rope.dimensions, rope.bevel_depth = "3D", ROPE_RADIUS
    for line in world.safe_region.border():
        ground = [ground_at(floor, x, y, z) or (x, y, z - world.spec.eye_height) for x, y, z in line]
        low = np.add(ground, (0, 0, REGION_LIFT))
        high = np.column_stack([line[:, :2], np.maximum(world.safe_region.tops(line), line[:, 2])])
        for strand in (low, high, *np.stack([low, high], axis=1)[POST_EVERY // 2 :: POST_EVERY]):
            points = rope.splines.new("POLY").points
            points.add(len(strand) - 1)
            points.foreach_set("co", np.pad(strand, ((0, 0), (0, 1)), constant_values=1).ravel())
    rope.materials.append(bpy.data.materials.get(_ROPE) or bpy.data.materials.new(_ROPE))
    rope.materials[0].diffuse_color = (1, 0.3, 0, 1)
    member = add_member(collection, "region", "Safe Region", rope)
    member.hide_render, member[_DRAWN] = True, _digest(world)


def _digest(world: World) -> str:
    return f"{crc32(repr(world.safe_region).encode()):x}"


def follow_region(collection: Any, world: World) -> None:
    """Draw a region that is shown again, once a job has measured another."""
    shown = objects_of(collection, "region")
    if shown and world.complete and shown[0].get(_DRAWN) != _digest(world):
        remove_members(shown)
        if world.safe_region.areas:
            add_region(collection, world)
