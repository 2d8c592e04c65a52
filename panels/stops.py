"""A world's spheres and links, and what can be done with the chosen one."""

from typing import Any

import bpy
import numpy as np

from ..core.errors import UserError, first_few
from ..core.geometry.projection import lengths
from ..core.route.branching.checks import require_sound
from ..core.route.branching.network import Network
from ..core.route.planning import plan_graph
from ..core.spec import SPACING_RANGE, groups_of
from ..core.storage.changes.by_hand import Placing, given_for, scale_note
from ..core.storage.world import PANORAMA, World, is_join, join_name, number_of, sphere_name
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
LINKS_OFFERED = 8
HOSTS_OFFERED = 60
_LAYOUTS = {name: label for name, label, _ in LAYOUT_ITEMS}


def _chosen(context: Any) -> str:
    """Name the chosen sphere, or the part on the chosen link."""
    shown, world = active_world(context.scene).sphericaldreamer, world_in(context)
    if shown.on_link and world.graph.links:
        return join_name(min(shown.stop, len(world.graph.links) - 1))
    return sphere_name(min(shown.stop, len(world.spec.stops) - 1))


class _Menu(bpy.types.Menu):
    @classmethod
    def poll(cls, context: Any) -> bool:
        return not has_world(context)


class AddMenu(_Menu):
    bl_idname, bl_label = "SPHERICALDREAMER_MT_add", "Add"
    bl_description = "Add spheres anywhere in the world"

    def draw(self, context: Any) -> None:
        world, part = world_in(context), _chosen(context)
        index, count = world.stops_of(part)[0], len(world.spec.stops)
        places = {} if is_join(part) else {index: f"Before Sphere {index}"}
        places |= {index + 1: f"After Sphere {index}", 0: "At the Start", count: "At the End"}
        layout = self.layout
        layout.operator_context = "INVOKE_DEFAULT"
        for title, icon, painted in (
            ("From Photographs", "FILE_IMAGE", False),
            ("From a Prompt", "FONT_DATA", True),
        ):
            layout.label(text=title, icon=icon)
            for place, text in sorted(places.items()):
                button(layout, "insert", text, index=place, painted=painted)
        if not is_join(part):
            layout.separator()
            button(layout, "branch", f"Branch Beside Sphere {index}", "OUTLINER_DATA_EMPTY", index=index)


class ReplaceMenu(_Menu):
    bl_idname, bl_label = "SPHERICALDREAMER_MT_replace", "Replace"
    bl_description = "Make this sphere from another source"

    def draw(self, context: Any) -> None:
        index, self.layout.operator_context = number_of(_chosen(context)), "INVOKE_DEFAULT"
        button(self.layout, "replace", "With a Photograph", "FILE_IMAGE", index=index)
        button(self.layout, "replace", "With a Prompt", "FONT_DATA", index=index, painted=True)


def _can_link(world: World, first: int, second: int) -> bool:
    network = Network.of(world.spec, world.spacings, world.poses)
    network.link(first, second)
    try:
        spec = world.spec.with_stops(network.written())
        require_sound(spec, plan_graph(spec, world.spacings, world.poses), world.graph)
    except UserError:
        return False
    return True


def _near(world: World, index: int) -> list[tuple[float, int]]:
    """List the nearest spheres that one is not linked to and could be, after their distances."""
    apart = lengths((world.stations - world.stations[index])[:, :2])
    apart[world.graph.neighbours(index)] = 0
    near = np.flatnonzero((apart >= SPACING_RANGE[0]) & (apart <= SPACING_RANGE[1]))
    nearest = sorted(zip(apart[near].tolist(), near.tolist(), strict=True))[:LINKS_OFFERED]
    return [(metres, other) for metres, other in nearest if _can_link(world, index, other)]


class LinkMenu(_Menu):
    bl_idname, bl_label = "SPHERICALDREAMER_MT_link", "Link To"
    bl_description = "Make a way from this sphere to another that stands near it"

    def draw(self, context: Any) -> None:
        world = world_in(context)
        index = world.stops_of(_chosen(context))[0]
        for metres, other in (near := _near(world, index)):
            text, icon = _label(world, sphere_name(other))
            button(self.layout, "link", f"{text}, {metres:.1f} m", icon, index=index, other=other)
        if not near:
            self.layout.label(text=f"No free way to a sphere within {SPACING_RANGE[1]:g} m")


class PlaceMenu(_Menu):
    bl_idname, bl_label = "SPHERICALDREAMER_MT_place", "Place"
    bl_description = "Say where this photograph was taken, so that it becomes one place with another"

    def draw(self, context: Any) -> None:
        layout, world = self.layout, world_in(context)
        index, layout.operator_context = world.stops_of(_chosen(context))[0], "INVOKE_DEFAULT"
        button(layout, "take_handle", "By Its Handle", "EMPTY_ARROWS", index=index, placing=True)
        layout.separator()
        layout.label(text="By Clicks, Beside", icon="EYEDROPPER")
        hosts = sorted(handles.hosts_for(world, index), key=lambda other: abs(other - index))
        for other in sorted(hosts[:HOSTS_OFFERED]):
            button(layout, "click_photographs", *_label(world, sphere_name(other)), index=index, beside=other)


def _is_walk(context: Any, world: World) -> bool:
    return bool(world.graph.captured) or context.scene.sphericaldreamer.source == "WALK"


def _draw_placing(layout: Any, world: World) -> None:
    """Say which photographs were found to show one place, and why others were not."""
    if not (walks := [place.stops for place in world.graph.captured]):
        if any(world.apart):
            paragraph(layout, "No two photographs were found to show one place. Choose a join to see why.")
            paragraph(layout, "To say where one was taken, choose it and press Place.")
        return
    placed, count = sum(map(len, walks)), len(world.spec.stops)
    share = f"All {count}" if placed == count else f"{placed} of {count}"
    spans = ": " + ", ".join(f"{min(walk)} to {max(walk)}" for walk in walks)
    paragraph(layout, f"{share} photographs are placed{spans * (len(world.graph.places) > 1)}.")
    lone = [k for k, stop in enumerate(world.spec.stops) if stop.panorama and not world.poses[k]]
    if names := [f"{k} ({_source(world, k)})" for k in sorted({*lone, *world.graph.aside})]:
        paragraph(layout, f"Not placed: {first_few(names)}. Choose one and press Place.")
    reasons = list(filter(None, world.apart))
    more = [f"And {len(reasons) - REASONS_LISTED} more."] * (len(reasons) > REASONS_LISTED)
    paragraph(layout, *reasons[:REASONS_LISTED], *more, quiet=True)


def _source(world: World, index: int) -> str:
    return world.spec.stops[index].caption


def _label(world: World, part: str) -> tuple[str, str]:
    """Return a row's text and icon."""
    graph, number = world.graph, number_of(part)
    if not is_join(part):
        icon = "TRACKER" if graph.place_of(number).is_captured else "SPHERE"
        return f"{number}  {_source(world, number)}", icon
    start, end = graph.links[number].stops
    text = f"Join {number}" if number in graph.joins else "One place"
    onward = [link.end for link in graph.links_at(start).values() if link.start == start]
    ends = f" ({start} to {end})" * (onward != [start + 1])  # Otherwise they are listed above and below it.
    metres = f", {lengths(world.stations[end] - world.stations[start]):.1f} m" * world.complete
    return text + ends + metres, "BLANK1"


def _draw_list(layout: Any, context: Any, world: World) -> None:
    """List the spheres round the chosen one, the links among them, and every link of its own."""
    collection, chosen, count = active_world(context.scene), _chosen(context), len(world.spec.stops)
    centre = world.stops_of(chosen)[0]
    first = max(min(centre - SPHERES_LISTED // 2, count - SPHERES_LISTED), 0)
    listed = set(range(first, first + SPHERES_LISTED))
    members = {member[PART]: member for member in part_objects(collection)}
    if count > SPHERES_LISTED:
        kind, last = ("Link", len(world.graph.links) - 1) if is_join(chosen) else ("Sphere", count - 1)
        layout.prop(collection.sphericaldreamer, "stop", text=f"{kind}, of 0 to {last}")
    column = layout.column(align=True)
    for part in world.owners():
        if not (listed.issuperset(stops := world.stops_of(part)) or centre in stops):
            continue
        row, number = column.row(align=True), number_of(part)
        button(row, "choose", *_label(world, part), part == chosen, index=number, link=is_join(part))
        if part in members:
            if not is_join(part):
                button(row, "jump", "", "VIEW_CAMERA", index=number)
            button(row, "hide_part", "", "HIDE_ON" if members[part].hide_get() else "HIDE_OFF", part=part)
        elif not (members or is_join(part)) and (icon := icon_of(world.file(part, PANORAMA))):
            column.template_icon(icon, scale=6)


def _draw_by_hand(layout: Any, shown: Any, world: World, index: int) -> None:
    """Offer to place a photograph, and to give its site a length."""
    column = layout.column(align=True)
    if handles.hosts_for(world, index):
        text = "Place Again" if given_for(world, index, Placing) else "Place"
        column.menu(PlaceMenu.bl_idname, text=text, icon="TRACKER")
    if not world.graph.place_of(index).is_captured:
        return
    row = column.row(align=True)
    row.prop(shown, "length", text="")
    button(row, "click_photographs", "Set Scale", "DRIVER_DISTANCE", index=index)
    paragraph(layout, scale_note(world, index), quiet=True)


def _draw_words(layout: Any, world: World, index: int, flat: bool) -> None:
    column, has_view = layout.column(align=True), bool(world.spec.stops[index].view)
    row = column.row(align=True)
    button(row, "rename", icon="GREASEPENCIL", index=index)
    if flat:
        return
    button(row, "add_label", icon="FONT_DATA")
    row = column.row(align=True)
    button(row, "use_view", icon="VIEW_CAMERA", depress=has_view, index=index)
    if has_view:
        button(row, "use_view", "", "X", index=index, forget=True)


def _draw_sphere(layout: Any, world: World, index: int, flat: bool) -> None:
    _draw_words(layout, world, index, flat)
    column, last = layout.column(align=True), len(world.spec.stops) - 1
    if index in world.graph.aside:
        paragraph(column, "It could not be placed, and stands apart. If it shows another place:", quiet=True)
        button(column, "link", "Give It a Join", "LINKED", index=index - 1, other=index)
    elif world.graph.place_of(index).is_captured:
        paragraph(
            column, "It stands as it was photographed, so it cannot be moved or turned alone.", quiet=True
        )
    elif not flat:
        button(column, "keep", icon="EYEDROPPER", index=index)
        button(column, "take_handle", icon="EMPTY_ARROWS", index=index)
    row = column.row(align=True)
    for text, icon, place in (("Earlier", "TRIA_UP", index - 1), ("Later", "TRIA_DOWN", index)):
        half = row.row(align=True)
        half.enabled = 0 <= place < last
        button(half, "swap", text, icon, index=place)
    row = column.row(align=True)
    for menu in (AddMenu, ReplaceMenu, LinkMenu):
        row.menu(menu.bl_idname)
    row = column.row(align=True)
    button(row, "redo", icon="FILE_REFRESH", part=sphere_name(index))
    half = row.row(align=True)
    half.enabled = last > 0
    button(half, "remove", icon="X", index=index)


def _draw_link(layout: Any, world: World, index: int, flat: bool) -> None:
    column, name = layout.column(align=True), _LAYOUTS[world.spec.link_layout(index)]
    column.operator_menu_enum("sphericaldreamer.relink", "kind", text=f"Layout: {name}").index = index
    column.menu(AddMenu.bl_idname)
    others = (link.stops for number, link in enumerate(world.graph.links) if number != index)
    groups, (start, end) = groups_of(len(world.stations), others), world.graph.links[index].stops
    if groups[start] == groups[end]:  # Only a loop can spare one.
        button(column, "unlink", icon="UNLINKED", index=index)
    if index not in world.graph.joins:
        paragraph(layout, "Both photographs show one place, so no join is needed.", quiet=True)
        return
    if not flat:
        button(column, "redo", icon="FILE_REFRESH", part=join_name(index))
    # Between different places a join is what was asked for, and needs no excuse.
    if _is_walk(bpy.context, world):
        paragraph(layout, *world.apart[index : index + 1], quiet=True)


def _draw_handle(layout: Any, handle: Any, world: World) -> None:
    box = layout.box()
    box.label(text=handle.name, icon="EMPTY_ARROWS", translate=False)
    column = box.column(align=True)
    column.prop(handle, "location", text="")
    column.prop(handle, "rotation_euler", index=2, text="Turn")
    try:
        if handles.is_placing(handle):
            _, host, at, _ = handles.placing_of(handle, world)
            paragraph(
                box, f"It will be one place with {host} ({_source(world, host)}), {at.length:.1f} m off."
            )
        else:
            handles.asked_of(handle, world)
        paragraph(box, "Drag it in the viewport, or press G or R.", quiet=True)
    except UserError as error:
        paragraph(box, error.cause, error.cure, alert=True)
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
        layout, world, part = self.layout, world_in(context), _chosen(context)
        if handle := handles.handle_of(active_world(context.scene)):
            return _draw_handle(layout, handle, world)
        _draw_list(layout, context, world)
        (_draw_link if is_join(part) else _draw_sphere)(layout, world, number_of(part), is_flat(context))
        if world.complete and not is_join(part):
            try:
                _draw_by_hand(layout, active_world(context.scene).sphericaldreamer, world, number_of(part))
            except UserError as error:
                paragraph(layout, error.cause, error.cure)
        if _is_walk(context, world):
            _draw_placing(layout, world)
        return None
