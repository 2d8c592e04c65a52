"""Labels for the web page: text objects with a mark, which are edited, moved and copied as any others."""

import hashlib
import math
from typing import Any

import bpy
import numpy as np
from mathutils import Euler, Matrix, Vector

from ....core.errors import UserError
from ....core.route.frames import point_of
from ....core.spec import Label
from ....core.storage.world import World
from ....core.types import Array
from ..members import remove_members, root_of
from ..nodes import Nodes, blank_material
from ..objects.own_objects import is_far
from ..world_links import LABEL, is_label, worlds_in
from .belongings import stand_of

SIZE = 0.04  # Of its letters, for each metre from the eye.
BOLDNESS = 0.015
INK = (8.0, 8.0, 8.0, 1.0)  # White, even on the side that Solid shading leaves dim.
_BROUGHT = "sphericaldreamer_labels"  # On a collection: the keys of the folder's labels that it was given.


def _ink() -> Any:
    if not (material := next((each for each in bpy.data.materials if LABEL in each), None)):
        material = blank_material("Label")
        nodes = Nodes(material.node_tree)
        nodes.add("ShaderNodeOutputMaterial", {0: nodes.add("ShaderNodeEmission").outputs[0]})
        material[LABEL], material.diffuse_color = True, INK
    return material


def add_label(collection: Any, text: str, place: Vector, eye: Vector, key: str = "") -> Any:
    """Stand one at a place, to be read from an eye. Both are in the world's frame."""
    data, away = bpy.data.curves.new("Label", "FONT"), place - eye
    data.body, data.size, data.align_x = text, SIZE * max(away.length, 1), "CENTER"
    data.offset = BOLDNESS * data.size
    data.materials.append(_ink())
    label = bpy.data.objects.new("Label", data)
    label[LABEL], label.parent, label.location = key, root_of(collection), place
    label.rotation_euler = Euler((math.pi / 2, 0, math.atan2(away.y, away.x) - math.pi / 2))
    label.show_in_front = label.hide_render = True
    collection.objects.link(label)
    return label


def _key(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def bring_labels(collection: Any, world: World) -> bool:
    """Follow the labels that come and go in the folder. Return whether any did.

    Each is brought once, so one that is deleted in the scene stays so. One that was retyped is the user's.
    """
    if collection.library or not world.complete:
        return False
    stored = {
        f"{_key(stop.id, label)} {_key(label.text)}": (label, stand)
        for index, stop in enumerate(world.spec.stops)
        if stop.labels and (stand := stand_of(collection, world, index))
        for label in stop.labels
    }
    if (brought := set(collection.get(_BROUGHT, ()))) == stored.keys():
        return False
    gone = (one for one in filter(is_label, collection.all_objects) if one[LABEL] in brought - stored.keys())
    remove_members([one for one in gone if one[LABEL].endswith(_key(one.data.body))])
    for key, (label, stand) in stored.items():
        if key not in brought:
            add_label(collection, label.text, stand @ Vector(label.at), stand.translation, key)
    collection[_BROUGHT] = list(stored)
    return True


def labels_in(scene: Any, collection: Any, world: World, scene_from_world: Array) -> tuple[Label, ...]:
    """Return those that show in a world, in its frame. They may have been moved to another collection."""
    foreign = {one for other in worlds_in(scene) if other != collection for one in other.all_objects}
    inward, labels = Matrix(scene_from_world.tolist()).inverted_safe(), []
    for one in filter(is_label, scene.objects):
        place = one.matrix_world.translation
        is_ours = one not in foreign and not is_far(np.array([place]), world.stations, scene_from_world)
        if is_ours and one.visible_get() and one.data.body.strip():
            try:
                labels.append(Label(one.data.body, point_of(np.array(inward @ place))))
            except UserError as error:
                raise UserError(f"{one.name}: {error.cause}", error.cure) from error
    return tuple(labels)
