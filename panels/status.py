"""The running job, or how the last one ended. Its height never changes, so it moves no button."""

import textwrap
from typing import Any

import bpy

from ..ops.base import has_world
from ..ops.iterate import is_flat, world_in
from ..sphericaldreamer_addon.running.jobs import status
from ..sphericaldreamer_addon.scene.world_links import active_world
from ..sphericaldreamer_addon.scene.world_objects import is_current
from .widgets import Sidebar, button, draw_lines, wrapped

LINES = 3
NOTES_SHOWN = 12  # The last ones.
POPOVER_UNITS, POPOVER_CHARACTERS = 22, 70  # Its width.


class Messages(bpy.types.Panel):
    bl_idname, bl_label = "SPHERICALDREAMER_PT_messages", "Details"
    bl_description = "Read all that the last job said"
    bl_space_type, bl_region_type, bl_ui_units_x = "VIEW_3D", "HEADER", POPOVER_UNITS

    def draw(self, _: Any) -> None:
        texts = [status.error.cause, status.error.cure] if status.error else status.notes[-NOTES_SHOWN:]
        for text in texts:
            draw_lines(self.layout, textwrap.wrap(text, POPOVER_CHARACTERS))
        row = self.layout.row(align=True)
        if status.log:
            row.operator("wm.path_open", text="Open Log", icon="TEXT").filepath = str(status.log)
        button(row, "dismiss", icon="X")


def _draw_text(layout: Any, texts: list[str], quiet: bool) -> None:
    lines = wrapped(*texts)
    if len(lines) > LINES:
        lines[LINES - 1 :] = [f"{lines[LINES - 1]}…"]
    draw_lines(layout, lines + [""] * (LINES - len(lines)), quiet, alert=bool(status.error))


def draw_status(layout: Any, at_rest: str = "") -> Any:
    """`at_rest` is said when there is no news. Return the row of buttons."""
    job, error = status.job, status.error
    news = [f"{job.title}: {job.stage}"] if job else status.notes[::-1]  # The latest comes first.
    news = [error.cause, error.cure] if error else news
    _draw_text(layout, news or [at_rest], quiet=not news)
    row = layout.row(align=True)
    if job:
        row.progress(factor=job.fraction, text=job.progress_text())
        row = row.row(align=True)
        row.ui_units_x = 3
        button(row, "cancel")
    else:
        details = row.row(align=True)
        details.enabled = bool(news)
        details.popover(Messages.bl_idname)
    return row


class Status(Sidebar):
    bl_idname, bl_label = "SPHERICALDREAMER_PT_status", "Status"

    def draw(self, context: Any) -> None:
        if has_world(context):
            draw_status(self.layout, "Progress and messages appear here.")
            return
        world = world_in(context)
        is_behind = world.complete and not is_current(active_world(context.scene), world)
        size = f"{len(world.spec.stops)} spheres, {world.spec.quality}."
        row = draw_status(self.layout, "The scene differs from the folder." if is_behind else size)
        if not (status.job or world.complete):
            button(row, "resume", "Build in 3D" if is_flat(context) else "Resume", "PLAY")
        elif is_behind and not status.job:
            button(row, "reload", icon="FILE_REFRESH")
