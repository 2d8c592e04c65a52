"""The objects of the world in the scene: what has become of them, and how to make more."""

from functools import lru_cache
from pathlib import Path
from typing import Any

from ..core.errors import UserError
from ..core.storage.manifest import open_world
from ..core.storage.objects.catalogue import WorldObject
from ..core.storage.objects.clicks import read_clicks
from ..sphericaldreamer_addon.running.watching import stamp_of
from ..sphericaldreamer_addon.scene import display
from ..sphericaldreamer_addon.scene.world_links import active_world
from .widgets import Section, button, paragraph


@lru_cache(maxsize=4)
def _stored(folder: Path, *_stamps: object) -> tuple[list[WorldObject], bool]:
    """Return the objects, and whether any was made by a click."""
    world = open_world(folder)
    return world.objects(), bool(read_clicks(world))


def _state(thing: WorldObject) -> str:
    return {0: "deleted", 1: "moved"}.get(len(thing.placements), f"×{len(thing.placements)}")


class Objects(Section):
    bl_idname, bl_label, bl_order = "SPHERICALDREAMER_PT_objects", "Objects", 2

    def draw(self, context: Any) -> None:
        layout, collection = self.layout, active_world(context.scene)
        try:
            things, has_clicks = _stored(*stamp_of(collection))
        except UserError as error:
            return paragraph(layout, error.cause, error.cure)
        if display.shown_form(collection) == "mesh":
            hint = f"Move, copy or delete any of the {len(things)} objects. The world keeps it."
            paragraph(layout, hint, quiet=True)
        else:
            button(layout, "show_mesh", "Arrange Objects", "OBJECT_DATA")
        row = layout.row(align=True)
        button(row, "pick_object", icon="EYEDROPPER")
        button(row, "pick_object", "Remove", "TRASH", remove=True)
        if has_clicks:
            button(layout, "take_back_click", icon="LOOP_BACK")
        button(layout, "drop_to_ground", icon="TRIA_DOWN_BAR")
        column = layout.column(align=True)
        for thing in (thing for thing in things if thing.is_changed):
            row = column.row(align=True)
            row.label(text=f"{thing.name}: {_state(thing)}", translate=False)
            button(row, "restore_object", "", "LOOP_BACK", object_name=thing.name)
