"""How to arrange the objects of the world in the scene, and to make more."""

from typing import Any

from ..sphericaldreamer_addon.scene import display
from ..sphericaldreamer_addon.scene.world_links import active_world
from .widgets import Section, button, paragraph


class Objects(Section):
    bl_idname, bl_label, bl_order = "SPHERICALDREAMER_PT_objects", "Objects", 2

    def draw(self, context: Any) -> None:
        layout, is_mesh = self.layout, display.shown_form(active_world(context.scene)) == "mesh"
        button(layout, "show_mesh", "Arrange Objects", "OBJECT_DATA", is_mesh)
        row = layout.row(align=True)
        button(row, "pick_object", icon="EYEDROPPER")
        button(row, "pick_object", "Remove", "TRASH", remove=True)
        button(layout, "drop_to_ground", icon="TRIA_DOWN_BAR")
        if is_mesh:
            paragraph(layout, "Move, copy or delete any object. The world keeps it.", quiet=True)
