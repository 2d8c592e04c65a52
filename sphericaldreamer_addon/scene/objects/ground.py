"""Repaint a land where its objects have left. It wears a copy of its picture, and the photograph is kept.

This runs between undo steps, so it writes only pixels. Undo would free a new image, and leave the material
pointing at it.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ....core.storage.objects.bare import marks_of, overlay, targets_of
from ....core.storage.objects.catalogue import WorldObject
from ....core.storage.world import World
from ..clean_data import pack
from ..world_links import PART
from .bodies import PHOTOGRAPH, SHEET, pictures_of

_LEFT = "sphericaldreamer_left"  # On an image: the objects that have left, as it is packed.

_painted: dict[int, str] = {}  # The same of its pixels, by session_uid. Undo leaves those as they are.


def _pictures(land: Any) -> list[tuple[str, Any]]:
    """List each sheet's name and image node."""
    materials = (slot.material for slot in land.material_slots)
    return [(m[SHEET], node) for m in materials if m and SHEET in m for node in pictures_of(m)[:1]]


def make_paintable(land: Any, world: World) -> None:
    targets = targets_of(world, world.shown(land[PART]))
    for node in (node for sheet, node in _pictures(land) if sheet in targets):
        photograph, node.image = node.image, node.image.copy()
        node.image[PHOTOGRAPH] = photograph


def repaint(land: Any, world: World, objects: Sequence[WorldObject]) -> None:
    left = " ".join(thing.sheet for thing in objects if thing.has_left)
    for sheet, node in _pictures(land):
        image, photograph = node.image, node.image.get(PHOTOGRAPH)
        if not photograph or image.get(_LEFT, "") == _painted.get(image.session_uid, left) == left:
            continue
        if image.is_dirty or image.size[:] != photograph.size[:]:  # The user is painting on it.
            continue
        width, height = photograph.size
        marks = marks_of(world, world.shown(land[PART]), objects, sheet, width * height)
        pixels = np.empty((width * height, 4), np.float32)
        photograph.pixels.foreach_get(pixels.ravel())
        # Blender's rows run upward.
        overlay(
            [((height - 1 - at // width) * width + at % width, new) for at, new in marks], pixels, white=1
        )
        image.pixels.foreach_set(pixels.ravel())
        pack(image)
        image.update()
        image[_LEFT] = _painted[image.session_uid] = left
