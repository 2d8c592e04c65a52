"""The mesh view: a land for each part, and as its children a body for each copy of its objects.

A land lists the objects that it came with. One of those that has no body is deleted. Where the land itself is
gone, nothing is known of its objects, so deleting a part never deletes them from the world.
"""

import json
import uuid
import zlib
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ....core.storage.objects.catalogue import WorldObject
from ....core.storage.world import World
from ....core.types import Array
from ..members import hand_over, root_of
from ..world_links import PART, REVISION, ROLE, objects_of
from .portable import offer_to_exporters

SHEET = "sheet"  # On a material of a world's mesh, from the glTF file.
PHOTOGRAPH = "sphericaldreamer_photograph"  # On a repainted image: the one that it was made from.
_HOME = "sphericaldreamer_home"  # The same on a land and its bodies, whatever they are called or parented to.
_ROSTER = "sphericaldreamer_roster"  # On a land: its objects as they were found, as JSON.
_MESHES = "sphericaldreamer_meshes"  # On a land: its objects' meshes, so that a deleted one can come back.
_OBJECT = "sphericaldreamer_object"  # On a body: its object's sheet.
_FOUND_AT = "sphericaldreamer_identity"  # On a body: which object that is, should its land be deleted.
_SHAPE, _LOOK = "sphericaldreamer_shape", "sphericaldreamer_look"  # Checksums, as imported.
_REST = "sphericaldreamer_rest"  # A vertex attribute: its position as imported.
_CUT_OUTS = 64  # That a ray may pass. After Cycles' own 8, a thicket has black patches.


def lands_of(collection: Any) -> list[Any]:
    """A copy that the user has made of a land is the user's own."""
    firsts = {}
    for member in objects_of(collection, "mesh"):
        firsts.setdefault(member.get(_HOME, member), member)
    return list(firsts.values())


def hand_over_copies(collection: Any) -> None:
    """A land's copy would else stand in for it once that is deleted, and miss the bodies not copied."""
    for copy in set(objects_of(collection, "mesh")) - set(lands_of(collection)):
        for member in (copy, *(child for child in copy.children if child.get(ROLE) == "object")):
            for mark in (ROLE, _HOME, _ROSTER, _MESHES):
                member.pop(mark, None)


def is_current(land: Any, world: World) -> bool:
    return world.revisions().get(land[PART]) == land[REVISION]


@lru_cache(maxsize=512)
def _parsed(roster: str) -> list[WorldObject]:
    return list(map(WorldObject.from_json, json.loads(roster)))


def roster_of(land: Any) -> list[WorldObject]:
    return _parsed(land.get(_ROSTER, "[]"))


def bodies_of(lands: Sequence[Any]) -> dict[Any, dict[str, list[Any]]]:
    """List them for each land, by the sheet of each object. They count in any collection and any scene."""
    homes = {land.get(_HOME): land for land in lands}
    found: dict[Any, dict[str, list[Any]]] = {land: defaultdict(list) for land in lands}
    placed = {item for scene in bpy.data.scenes for item in scene.objects if item.get(ROLE) == "object"}
    for body in sorted(placed, key=lambda body: body.name):
        land, parent = homes.get(body.get(_HOME, "")), body.parent
        is_of_a_copy = parent and parent != land and _ROSTER in parent and parent[_HOME] == body.get(_HOME)
        if land and not (is_of_a_copy or body.library):
            found[land][body[_OBJECT]].append(body)
    return found


def with_bodies(lands: Sequence[Any]) -> list[Any]:
    bodies = (body for own in bodies_of(lands).values() for copies in own.values() for body in copies)
    return [*lands, *bodies]


def _vectors(mesh: Any, name: str) -> Array:
    values = np.empty((len(mesh.vertices), 3), np.float32)
    mesh.attributes[name].data.foreach_get("vector", values.ravel())
    return values


def _applied(body: Any) -> Array:
    """Fit what Apply Transform or Set Origin has moved from the object into its vertices."""
    mesh, matrix = body.data, np.eye(4)
    if body.type != "MESH" or body.mode != "OBJECT" or _REST not in mesh.attributes or not mesh.vertices:
        return matrix
    rest, now = _vectors(mesh, _REST), _vectors(mesh, "position")
    if (rest != now).any(axis=1).mean() > 0.5:
        matrix[:3] += np.linalg.lstsq(np.column_stack([rest, np.ones(len(rest))]), now - rest, 1e-4)[0].T
    return matrix


def matrix_in(item: Any, space: Any = None) -> Array:
    """Return `space_from_item`; None is the scene. `matrix_world` is stale while an object is hidden."""
    if item == space:
        return np.eye(4)
    if item is None:
        return np.linalg.pinv(matrix_in(space))
    link = np.array(item.matrix_parent_inverse) if item.parent else np.eye(4)
    return matrix_in(item.parent, space) @ link @ np.array(item.matrix_basis)


def pose_of(body: Any, land: Any) -> Array:
    """Return `world_from_object` for a body."""
    return matrix_in(body, land) @ _applied(body)


def _new_body(collection: Any, land: Any, thing: WorldObject) -> Any:
    if not (mesh := land[_MESHES].get(thing.sheet)):
        return None
    body = bpy.data.objects.new(thing.name, mesh)
    body[ROLE], body[_HOME], body[_OBJECT] = "object", land[_HOME], thing.sheet
    body[_FOUND_AT] = repr(thing.identity)
    body.delta_rotation_euler.z = np.radians(thing.stand.yaw)  # So that it starts with no rotation to show.
    body.hide_viewport, body.hide_render = land.hide_viewport, land.hide_render
    collection.objects.link(body)
    return body


def arrange(collection: Any, land: Any, thing: WorldObject, bodies: list[Any]) -> None:
    """Make an object's bodies what its placements say."""
    bpy.data.batch_remove(bodies[len(thing.placements) :])
    del bodies[len(thing.placements) :]
    bodies += filter(None, (_new_body(collection, land, thing) for _ in thing.placements[len(bodies) :]))
    for body, matrix in zip(bodies, thing.copies.values(), strict=False):
        body.parent, body.matrix_parent_inverse = land, Matrix()
        body.matrix_basis = Matrix((matrix @ np.linalg.pinv(_applied(body))).tolist())


def _shape(mesh: Any) -> str:
    return f"{len(mesh.polygons)} {zlib.crc32(_vectors(mesh, 'position').data) if mesh.vertices else 0}"


def _look(material: Any) -> str:
    nodes = list(material.node_tree.nodes)
    sockets = [socket for node in nodes for socket in node.inputs if hasattr(socket, "default_value")]
    values = [np.ravel(socket.default_value).tolist() for socket in sockets]
    return str(zlib.crc32(repr((len(nodes), len(material.node_tree.links), values)).encode()))


def is_reworked(member: Any) -> bool:
    """Tell whether the user has changed a land or a body in any way but its pose. In doubt, say yes."""
    if member.type != "MESH":
        return member.type != "EMPTY"
    materials = [slot.material for slot in member.material_slots]
    return (
        bool(member.modifiers)
        or member.data.get(_SHAPE) != _shape(member.data)
        or not all(m and _LOOK in m and m[_LOOK] == _look(m) for m in materials)
    )


def adopt(collection: Any, imported: Sequence[Any], objects: Sequence[WorldObject]) -> Any:
    """Make a land of one part's nodes from a glTF file. Its objects have no bodies yet."""
    (land,) = (node for node in imported if not node.parent)
    for node in (node for node in imported if node.type == "MESH"):
        node.data[_SHAPE] = _shape(node.data)
        for material in node.data.materials:
            for picture in pictures_of(material):
                if picture.outputs["Alpha"].is_linked:  # As it is imported, Solid shading cuts nothing out.
                    picture.image.alpha_mode = "STRAIGHT"
                offer_to_exporters(material, picture)
            material[_LOOK] = _look(material)
    meshes = {node[SHEET]: node.data for node in imported if node.parent and node.type == "MESH"}
    for mesh in meshes.values():
        rest = mesh.attributes.new(_REST, "FLOAT_VECTOR", "POINT")
        rest.data.foreach_set("vector", _vectors(mesh, "position").ravel())
    land[ROLE], land[_HOME], land[_MESHES] = "mesh", uuid.uuid4().hex, meshes
    land[_ROSTER] = json.dumps([thing.to_json() for thing in objects if thing.sheet in meshes])
    bpy.data.batch_remove([node for node in imported if node.parent])
    for holder in land.users_collection:
        holder.objects.unlink(land)
    collection.objects.link(land)
    land.parent = root_of(collection)
    for cycles in (scene.cycles for scene in land.users_scene if hasattr(scene, "cycles")):
        cycles.transparent_max_bounces = max(cycles.transparent_max_bounces, _CUT_OUTS)
    return land


def strays_of(collection: Any, successor: Any) -> list[Any]:
    """List the bodies whose land is gone, and whose objects this other land brings back."""
    known = set(with_bodies(lands_of(collection)))
    strays = [member for member in objects_of(collection, "object") if member not in known]
    returning = [repr(thing.identity) for thing in roster_of(successor)]
    return [body for body in strays if body.get(_FOUND_AT) in returning]


def retire(members: Sequence[Any]) -> list[str]:
    """Remove lands and bodies that are out of date, but hand over those that hold work of the user's.

    Return their names.
    """

    def is_wanted(member: Any) -> bool:
        extras = member.animation_data or member.constraints or set(member.children) - set(members)
        pictures = (node for slot in member.material_slots for node in pictures_of(slot.material))
        return bool(extras or is_reworked(member) or any(node.image.is_dirty for node in pictures))

    kept = list(filter(is_wanted, members))
    for member in kept:
        if member.parent in members and member.parent not in kept:
            outer_from_parent = Matrix(matrix_in(member.parent, member.parent.parent).tolist())
            member.matrix_parent_inverse = outer_from_parent @ member.matrix_parent_inverse
            member.parent = member.parent.parent
        hand_over(member)
    meshes = {mesh for land in members for mesh in land.get(_MESHES, {}).values() if mesh}
    for member in kept:
        member.pop(_MESHES, None)
    meshes |= {member.data for member in members if member.type == "MESH"}
    materials = {material for mesh in meshes for material in mesh.materials if material}
    pictures = {node.image for material in materials for node in pictures_of(material)}
    photographs = {picture[PHOTOGRAPH] for picture in pictures if picture.get(PHOTOGRAPH)}
    bpy.data.batch_remove([member for member in members if member not in kept])
    for blocks in (meshes, materials, pictures, photographs):
        bpy.data.batch_remove([block for block in blocks if not block.users])
    return [member.name for member in kept]


def pictures_of(material: Any) -> list[Any]:
    """List its image nodes."""
    nodes = material.node_tree.nodes if material and material.node_tree else ()
    return [node for node in nodes if node.type == "TEX_IMAGE" and node.image]
