"""The world that is in the scene: walk, export, change and inspect it."""

from typing import Any

import bpy

from ..core.errors import UserError
from ..core.storage.world import World
from ..core.types import Layer
from ..ops.take_back import STOPS, changes_in, has_changes
from ..sphericaldreamer_addon import request
from ..sphericaldreamer_addon.scene import display
from ..sphericaldreamer_addon.scene.world_links import active_world, objects_of, world_of, worlds_in
from .widgets import Section, Sidebar, button, paragraph


def _eye(is_shown: bool) -> str:
    return "HIDE_OFF" if is_shown else "HIDE_ON"


def _draw_refinement(layout: Any, world: World) -> None:
    refined, row = len(world.refined_parts()), layout.row(align=True)
    button(row, "refine", icon="SHADERFX")
    if refined:
        button(row, "show_refinement", "", _eye(world.use_refined), show=not world.use_refined)
    if 0 < refined < len(world.parts):
        paragraph(layout, f"{refined} of {len(world.parts)} parts are refined.", quiet=True)


class TakeBackMenu(bpy.types.Menu):
    bl_idname, bl_label = "SPHERICALDREAMER_MT_take_back", "Take Back"
    bl_description = "List the changes to this world, and take one back"

    def draw(self, context: Any) -> None:
        layout = self.layout
        if reason := has_changes(context):
            layout.label(text=reason, translate=False)
            return
        layout.operator_context = "INVOKE_DEFAULT"
        for name, change in changes_in(context).items():
            button(layout, "take_back", change.label, change=name)
        if STOPS in changes_in(context):
            layout.separator()
            button(layout, "forget", icon="TRASH")


class WorldPanel(Sidebar):
    bl_idname, bl_label, bl_order = "SPHERICALDREAMER_PT_world", "World", 2

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(active_world(context.scene))

    def draw(self, context: Any) -> None:
        layout, scene = self.layout, context.scene
        collection = active_world(scene)
        if len(worlds_in(scene)) > 1:
            layout.prop(scene.sphericaldreamer, "world", text="", placeholder=collection.name)
        try:
            world = world_of(collection)
        except UserError as error:
            paragraph(layout, error.cause, error.cure)
            button(layout, "find_folder", icon="FILE_FOLDER")
            return
        if world.is_outdated:
            warning = "An earlier version made it. Any change rebuilds it all, and keeps a copy."
            paragraph(layout, warning, quiet=True)
        row = layout.row(align=True)
        row.scale_y = 1.5
        button(row, "walk")
        button(row, "export", kind="mesh.glb")
        button(row, "export", "Web Page", kind="web.html")
        row = layout.row(align=True)
        row.menu(TakeBackMenu.bl_idname, icon="LOOP_BACK")
        row.operator("wm.path_open", text="", icon="FILE_FOLDER").filepath = str(world.folder)
        presets = request.presets_for(world.spec.models.preset, world.spec.is_generative)
        if any(request.gigabytes_left(presets)):
            paragraph(layout, "To change this world:", *request.download_facts(presets), quiet=True)


class Rebuild(Section):
    bl_idname, bl_label, bl_order = "SPHERICALDREAMER_PT_rebuild", "Quality", 5

    def draw(self, context: Any) -> None:
        layout, world = self.layout, world_of(active_world(context.scene))
        layout.operator_menu_enum("sphericaldreamer.promote", "quality", text=world.spec.quality.title())
        _draw_refinement(layout, world)
        button(layout, "resume", "Use Edited Files", "GREASEPENCIL")


class Display(Section):
    bl_idname, bl_label, bl_order = "SPHERICALDREAMER_PT_display", "Display", 6

    @classmethod
    def poll(cls, context: Any) -> bool:
        """It works without the folder."""
        collection = active_world(context.scene)
        return bool(collection and objects_of(collection, "part"))

    def draw(self, context: Any) -> None:
        layout, collection = self.layout, active_world(context.scene)
        row, form = layout.row(align=True), display.shown_form(collection)
        button(row, "show_points", "Parts", depress=form == "part")
        button(row, "show_points", "One Object", depress=form == "assembled", whole=True)
        button(row, "show_mesh", depress=form == "mesh")
        layout.row().prop(collection.sphericaldreamer, "look", expand=True)
        column = layout.column(align=True)
        for layer in Layer:
            row, shown = column.row(align=True), collection.sphericaldreamer.layers[layer]
            button(row, "select_layer", layer.name.title(), layer=int(layer))
            row.prop(collection.sphericaldreamer, "layers", index=layer, text="", icon=_eye(shown))
            button(row, "isolate_layer", "", "SOLO_OFF", layer=int(layer))
        layout.prop(context.scene.sphericaldreamer, "point_budget")
        layout.prop(context.scene.sphericaldreamer, "solid_sky")
        button(layout, "safe_region", icon="MESH_GRID", depress=bool(objects_of(collection, "region")))
