"""Pieces that several panels draw."""

import textwrap
from collections.abc import Sequence
from typing import Any

import bpy

from ..ops.base import has_points, has_world

CHARACTER_WIDTH = 6.0  # Pixels at scale 1: a little over the average of Blender's font.
MARGINS = 58  # Pixels of a sidebar that tabs, borders and padding take.


class Sidebar(bpy.types.Panel):
    bl_space_type, bl_region_type, bl_category = "VIEW_3D", "UI", "SphericalDreamer"


class Section(Sidebar):
    """A section of the World panel shows once there is something to see."""

    bl_parent_id, bl_options = "SPHERICALDREAMER_PT_world", {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return not (has_world(context) or has_points(context))


def button(
    layout: Any, name: str, text: str | None = None, icon: str = "NONE", depress: bool = False, **values: Any
) -> None:
    label = {} if text is None else {"text": text, "translate": False}
    operator = layout.operator(f"sphericaldreamer.{name}", icon=icon, depress=depress, **label)
    for key, value in values.items():
        setattr(operator, key, value)


def wrapped(*texts: str) -> list[str]:
    """Blender's labels do not wrap."""
    context = bpy.context
    width = context.region.width / (context.preferences.system.ui_scale or 1) if context.region else 280
    length = max(16, int((width - MARGINS) / CHARACTER_WIDTH))
    return [line for text in texts for line in textwrap.wrap(text, length)]


def draw_lines(layout: Any, lines: Sequence[str], quiet: bool = False, alert: bool = False) -> None:
    column = layout.column(align=True)
    column.scale_y, column.active, column.alert = 0.8, not quiet, alert
    for line in lines:
        column.label(text=line, translate=False)


def paragraph(layout: Any, *texts: str, quiet: bool = False, alert: bool = False) -> None:
    draw_lines(layout, wrapped(*texts), quiet, alert)


def editable_list(layout: Any, settings: Any, name: str) -> None:
    row = layout.row()
    row.template_list(f"SPHERICALDREAMER_UL_{name}", "", settings, name, settings, f"{name}_index", rows=3)
    side = row.column(align=True)
    if name in ("panoramas", "walk"):
        button(side, f"add_{name}", "", "ADD")
    else:
        button(side, "edit_list", "", "ADD", rows=name, edit="ADD")
    for edit, icon in (("REMOVE", "REMOVE"), ("UP", "TRIA_UP"), ("DOWN", "TRIA_DOWN")):
        button(side, "edit_list", "", icon, rows=name, edit=edit)
