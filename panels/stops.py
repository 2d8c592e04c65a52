"""A world's spheres and links in walking order, and what can be done with the chosen one."""

from pathlib import PurePath
from typing import Any

import bpy

from ..core.errors import UserError
from ..core.geometry.projection import lengths
from ..core.storage.changes.versions import last_change, previous_versions
from ..core.storage.world import PANORAMA, World, join_name, sphere_name
from ..ops.base import has_world
from ..ops.iterate import is_flat, world_in
from ..ops.show import part_objects
from ..sphericaldreamer_addon.properties import LAYOUT_ITEMS
from ..sphericaldreamer_addon.scene.stops import handles
from ..sphericaldreamer_addon.scene.thumbnails import icon_of
from ..sphericaldreamer_addon.scene.world_links import PART, active_world
from .widgets import Section, button, paragraph

SPHERES_LISTED = 5  # Round the chosen one. A walk may have hundreds.
REASONS_LISTED = 3
_LAYOUTS = {name: label for name, label, _ in LAYOUT_ITEMS}


def _chosen(context: Any) -> tuple[int, bool]:
    """A sphere, and whether the link after it is meant."""
    shown, last = active_world(context.scene).sphericaldreamer, len(world_in(context).links)
    return min(shown.stop, last), shown.on_link and shown.stop < last


class AddMenu(bpy.types.Menu):
    bl_idname, bl_label = "SPHERICALDREAMER_MT_add", "Add"
    bl_description = "Add spheres anywhere in the world"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return not has_world(context)

    def draw(self, context: Any) -> None:
        (index, on_link), count = _chosen(context), len(world_in(context).spec.stops)
        places = {index: f"Before Sphere {index}"} if not on_link else {}
        places |= {index + 1: f"After Sphere {index}", 0: "At the Start", count: "At the End"}
        for name, title, icon in (
            ("insert", "From Photographs", "FILE_IMAGE"),
            ("insert_prompt", "From a Prompt", "FONT_DATA"),
        ):
            self.layout.label(text=title, icon=icon)
            for place, text in sorted(places.items()):
                button(self.layout, name, text, index=place)


class ReplaceMenu(bpy.types.Menu):
    bl_idname, bl_label = "SPHERICALDREAMER_MT_replace", "Replace"
    bl_description = "Make this sphere from another source"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return not has_world(context)

    def draw(self, context: Any) -> None:
        index = _chosen(context)[0]
        button(self.layout, "replace", "With a Photograph", "FILE_IMAGE", index=index)
        button(self.layout, "reword", "With a Prompt", "FONT_DATA", index=index)


def _draw_placing(layout: Any, world: World, is_meant_as_walk: bool) -> None:
    """Which photographs were found to show one place, and why others were not."""
    if not (walks := world.walks):
        if is_meant_as_walk and any(world.apart):
            paragraph(layout, "No two photographs were found to show one place. Choose a join to see why.")
        return
    placed, count = sum(map(len, walks)), len(world.spec.stops)
    share = f"All {count}" if placed == count else f"{placed} of {count}"
    spans = ": " + ", ".join(f"{walk[0]} to {walk[-1]}" for walk in walks)
    paragraph(layout, f"{share} photographs are placed{spans * (walks != [range(count)])}.")
    reasons = list(filter(None, world.apart))
    more = [f"And {len(reasons) - REASONS_LISTED} more: choose a join."] * (len(reasons) > REASONS_LISTED)
    paragraph(layout, *reasons[:REASONS_LISTED], *more, quiet=True)


def _draw_picture(layout: Any, world: World, index: int) -> None:
    if icon := icon_of(world.file(sphere_name(index), PANORAMA)):
        layout.template_icon(icon, scale=6)


def _draw_list(layout: Any, context: Any, world: World) -> None:
    collection, chosen, count = active_world(context.scene), _chosen(context), len(world.spec.stops)
    first = max(min(chosen[0] - SPHERES_LISTED // 2, count - SPHERES_LISTED), 0)
    members = {member[PART]: member for member in part_objects(collection)}
    if count > SPHERES_LISTED:
        layout.prop(collection.sphericaldreamer, "stop", text=f"Sphere, of 0 to {count - 1}")
    column, stations = layout.column(align=True), world.stations

    def draw_row(index: int, link: bool, text: str, icon: str) -> None:
        row, part = column.row(align=True), (join_name if link else sphere_name)(index)
        button(row, "choose", text, icon, chosen == (index, link), index=index, link=link)
        if part in members:
            if not link:
                button(row, "jump", "", "VIEW_CAMERA", index=index)
            button(row, "hide_part", "", "HIDE_ON" if members[part].hide_get() else "HIDE_OFF", part=part)

    for index in range(first, end := min(first + SPHERES_LISTED, count)):
        stop = world.spec.stops[index]
        source = PurePath(stop.file or "").stem or stop.prompt
        draw_row(index, False, f"{index}  {source}", "TRACKER" if world.in_walk(index) else "SPHERE")
        if not members:
            _draw_picture(column, world, index)
        if index < end - 1 or chosen == (index, True):
            metres = f", {lengths(stations[index + 1] - stations[index]):.1f} m" * world.complete
            draw_row(
                index, True, ("One place" if world.is_captured(index) else f"Join {index}") + metres, "BLANK1"
            )


def _draw_versions(layout: Any, world: World, part: str) -> None:
    row = layout.row(align=True)
    button(row, "redo", icon="FILE_REFRESH", part=part)
    if previous_versions(world).get(part):
        button(row, "revert", "", "LOOP_BACK", part=part)
    button(row, "isolate_part", icon="SOLO_OFF", part=part)


def _draw_sphere(layout: Any, world: World, index: int, flat: bool) -> None:
    column, last = layout.column(align=True), len(world.links)
    if world.in_walk(index):
        paragraph(
            column, "It stands as it was photographed, so it cannot be moved or turned alone.", quiet=True
        )
    elif flat:
        button(column, "reroll", icon="FILE_REFRESH", index=index)
    else:
        row = column.row(align=True)
        button(row, "take_handle", icon="EMPTY_ARROWS", index=index)
        if world.spec.stops[index].offset:
            button(row, "put_on_path", "", "SNAP_ON", index=index)
    row = column.row(align=True)
    for text, icon, place in (("Earlier", "TRIA_UP", index - 1), ("Later", "TRIA_DOWN", index)):
        half = row.row(align=True)
        half.enabled = 0 <= place < last
        button(half, "swap", text, icon, index=place)
    row = column.row(align=True)
    row.menu(ReplaceMenu.bl_idname)
    half = row.row(align=True)
    half.enabled = last > 0
    button(half, "remove", icon="X", index=index)
    if not flat:
        _draw_versions(column, world, sphere_name(index))


def _draw_link(layout: Any, world: World, index: int, flat: bool) -> None:
    column, name = layout.column(align=True), _LAYOUTS[world.spec.link_layout(index)]
    column.operator_menu_enum("sphericaldreamer.relink", "kind", text=f"Layout: {name}").index = index
    if world.is_captured(index):
        paragraph(layout, "Both photographs show one place, so no join is needed.", quiet=True)
        return
    if not flat:
        _draw_versions(column, world, join_name(index))
    paragraph(layout, *world.apart[index : index + 1], quiet=True)


def _draw_handle(layout: Any, handle: Any, world: World) -> None:
    box = layout.box()
    box.label(text=handle.name, icon="EMPTY_ARROWS", translate=False)
    column = box.column(align=True)
    column.prop(handle, "location", text="")
    column.prop(handle, "rotation_euler", index=2, text="Turn")
    try:
        handles.asked_of(handle, world)
        paragraph(box, "Drag it in the viewport, or press G or R.", quiet=True)
    except UserError as error:
        warning = box.column()
        warning.alert = True
        paragraph(warning, error.cause, error.cure)
    row = box.row(align=True)
    button(row, "apply_handle", icon="CHECKMARK")
    button(row, "drop_handle", icon="X")


class Stops(Section):
    bl_idname, bl_label, bl_order, bl_options = "SPHERICALDREAMER_PT_stops", "Stops", 1, set()

    @classmethod
    def poll(cls, context: Any) -> bool:
        """Panoramas can be arranged before there are any points."""
        return not has_world(context)

    def draw(self, context: Any) -> None:
        layout, world, (index, on_link) = self.layout, world_in(context), _chosen(context)
        if handle := handles.handle_of(active_world(context.scene)):
            return _draw_handle(layout, handle, world)
        _draw_placing(layout, world, context.scene.sphericaldreamer.source == "WALK")
        _draw_list(layout, context, world)
        (_draw_link if on_link else _draw_sphere)(layout, world, index, is_flat(context))
        row = layout.row(align=True)
        row.menu(AddMenu.bl_idname, icon="ADD")
        button(row, "extend")
        if change := last_change(world):
            row = layout.row(align=True)
            button(row, "take_back", f"Take Back: {change}", "LOOP_BACK")
            button(row, "forget", "", "TRASH")
        return None


CLASSES = (AddMenu, ReplaceMenu, Stops)
