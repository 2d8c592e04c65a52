"""Mend a spot by drawing round it."""

from typing import Any

from ..core.storage.changes.strokes import COMPOSE, ERASE, FLATTEN
from ..ops.iterate import world_in
from .widgets import Section, button, paragraph


class Repainting(Section):
    bl_idname, bl_label, bl_order = "SPHERICALDREAMER_PT_repaint", "Repaint", 2

    def draw(self, context: Any) -> None:
        grid = self.layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
        button(grid, "repaint", "Erase", "TRASH", to=ERASE)
        button(grid, "repaint", "Compose", "TEXTURE", to=COMPOSE)
        button(grid, "repaint", "Flatten", "MESH_GRID", to=FLATTEN)
        button(grid, "paint", "Paint…", "BRUSH_DATA")
        button(self.layout, "repaint_again", icon="FILE_REFRESH")
        paragraph(self.layout, *world_in(context).resting[-3:], quiet=True)
