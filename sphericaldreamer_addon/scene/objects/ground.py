"""Repaint a land where its objects have left. The photograph's own picture is kept beside the new one."""

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np

from ....core.storage.objects.bare import marks_of, overlay
from ....core.storage.objects.catalogue import WorldObject
from ....core.storage.world import World
from ..world_links import PART
from .bodies import PHOTOGRAPH, SHEET, pictures_of

_LEFT = "sphericaldreamer_left"  # On a material: the objects that its picture shows to have left.


def _repainted(photograph: Any, world: World, part: str, sheet: str, objects: Sequence[WorldObject]) -> Any:
    width, height = photograph.size
    if not (marks := marks_of(world, world.shown(part), objects, sheet, width * height)):
        return None
    pixels = np.empty((width * height, 4), np.float32)
    photograph.pixels.foreach_get(pixels.ravel())
    # Blender's rows run upward.
    overlay([((height - 1 - at // width) * width + at % width, new) for at, new in marks], pixels, white=1)
    image = photograph.copy()
    image.pixels.foreach_set(pixels.ravel())
    image.pack()
    image[PHOTOGRAPH] = photograph
    return image


def repaint(land: Any, world: World, objects: Sequence[WorldObject]) -> None:
    left = " ".join(thing.sheet for thing in objects if thing.has_left)
    materials = (slot.material for slot in land.material_slots)
    for material in (m for m in materials if m and SHEET in m and m.get(_LEFT, "") != left):
        for node in pictures_of(material)[:1]:
            old = node.image
            if old.is_dirty or (old.filepath_raw and not old.packed_file):  # The user is painting on it.
                continue
            photograph = old.get(PHOTOGRAPH) or old
            node.image = _repainted(photograph, world, land[PART], material[SHEET], objects) or photograph
            if not old.users:
                bpy.data.images.remove(old)
        material[_LEFT] = left
