"""The first screen, and its closed subpanels."""

from pathlib import PurePath
from typing import Any

import bpy

from ..core.models.presets import PRESETS
from ..sphericaldreamer_addon import request
from ..sphericaldreamer_addon.preferences import chosen_path
from ..sphericaldreamer_addon.properties import MODEL_FIELDS
from ..sphericaldreamer_addon.running import environment, worker
from ..sphericaldreamer_addon.scene.world_links import active_world
from .setup import draw_leftovers, draw_setup
from .widgets import Sidebar, button, editable_list, paragraph


class _Rows(bpy.types.UIList):
    def draw_item(
        self,
        _context: Any,
        layout: Any,
        _owner: Any,
        item: Any,
        _icon: int,
        _active: Any,
        _name: str,
        index: int,
    ) -> None:
        self.draw_row(layout, item, index)

    def draw_row(self, layout: Any, item: Any, index: int) -> None:
        raise NotImplementedError


class PanoramaRows(_Rows):
    bl_idname = "SPHERICALDREAMER_UL_panoramas"

    def draw_row(self, layout: Any, item: Any, index: int) -> None:
        layout.label(text=PurePath(item.path).name, icon="IMAGE_DATA", translate=False)


class WalkRows(_Rows):
    bl_idname = "SPHERICALDREAMER_UL_walk"

    def draw_row(self, layout: Any, item: Any, index: int) -> None:
        path = chosen_path(item.path)
        is_video = path.suffix.lower() in bpy.path.extensions_movie
        icon = "FILE_FOLDER" if path.is_dir() else "FILE_MOVIE" if is_video else "IMAGE_DATA"
        layout.label(text=path.name, icon=icon, translate=False)


class StopRows(_Rows):
    bl_idname = "SPHERICALDREAMER_UL_stops"

    def draw_row(self, layout: Any, item: Any, index: int) -> None:
        layout.label(
            text=f"{index}: {PurePath(item.panorama).name or item.prompt or 'as above'}", translate=False
        )


class LoraRows(_Rows):
    bl_idname = "SPHERICALDREAMER_UL_loras"

    def draw_row(self, layout: Any, item: Any, index: int) -> None:
        split = layout.split(factor=0.7, align=True)
        split.prop(item, "model", text="", placeholder="Id or file")
        split.prop(item, "weight", text="")


def _draw_source(layout: Any, settings: Any) -> None:
    sources = layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
    for source in ("PANORAMAS", "WALK", "PROMPT", "PICTURE"):
        sources.prop_enum(settings, "source", source)
    if settings.source in ("PANORAMAS", "WALK") and getattr(settings, settings.source.lower()):
        return editable_list(layout, settings, settings.source.lower())
    if settings.source == "WALK":
        return button(layout, "add_walk", "Photographs, Folder or Video", "FILE_MOVIE")
    if settings.source == "PANORAMAS":
        return button(layout, "add_panoramas", icon="FILE_IMAGE")
    if settings.source == "PICTURE":
        layout.prop(settings, "picture", text="", placeholder="A photograph")
    row = layout.row(align=True)
    row.prop(settings, "prompt", text="", placeholder="Describe the place")
    if settings.source == "PROMPT":
        row.operator_menu_enum("sphericaldreamer.example_prompt", "example", text="", icon="PRESET")
    if settings.stops:
        paragraph(layout, f"{len(settings.stops)} stops have their own source.", quiet=True)


def _draw_download(layout: Any, settings: Any) -> None:
    lines = request.download_facts(request.possible_presets(settings))
    if request.model_options(settings):
        lines.append("Your own models come on top, under their own licences.")
    if not bpy.app.online_access:
        lines.append("Offline: only models already here work.")
    paragraph(layout, *lines, quiet=True)


def _draw_path(layout: Any, settings: Any) -> None:
    layout.prop(settings, "curve")
    if settings.curve:
        layout.prop(settings, "whole_curve")
    layout.prop(settings, "area")
    layout.prop(settings, "auto_spacing")
    if not settings.auto_spacing:
        layout.prop(settings, "spacing")
    layout.label(text="A source for each sphere:")
    editable_list(layout, settings, "stops")
    if 0 <= settings.stops_index < len(settings.stops):
        layout.prop(settings.stops[settings.stops_index], "prompt")
        layout.prop(settings.stops[settings.stops_index], "panorama")


def _draw_models(layout: Any, settings: Any) -> None:
    layout.prop(settings, "preset")
    for preset in request.possible_presets(settings):
        paragraph(layout.box(), f"{preset.name.title()}: {preset.summary}", *preset.facts())
    if settings.preset in PRESETS and not PRESETS[settings.preset].open_licence:
        button(layout, "paste_token", "Token Pasted" if worker.secrets else None, "PASTEDOWN")
    column = layout.column(align=True)
    for field in MODEL_FIELDS:
        column.prop(settings, field, placeholder="The preset's")
    layout.label(text="LoRAs:")
    editable_list(layout, settings, "loras")


def _draw_optional(layout: Any, settings: Any, switch: str, value: str) -> None:
    layout.prop(settings, switch)
    if getattr(settings, switch):
        layout.prop(settings, value)


def _draw_more(layout: Any, settings: Any) -> None:
    button(layout, "generate", "Panoramas First", "IMAGE_DATA", panoramas_only=True)
    for name in ("seed", "layout", "eye_height", "true_size", "match_colour"):
        layout.prop(settings, name)
    _draw_optional(layout, settings, "one_sky", "sky_sphere")
    if settings.source != "WALK":
        _draw_optional(layout, settings, "use_heading", "heading")
    if settings.source == "PICTURE":
        layout.prop(settings, "picture_fov")
    if settings.source in ("PANORAMAS", "WALK"):
        layout.prop(settings, "projection")
        _draw_optional(layout, settings, "use_horizon", "horizon")
        for name in ("keep_rig", "remove_people", "nadir_patch"):
            layout.prop(settings, name)
    layout.prop(settings, "folder", placeholder="SphericalDreamer")


def _draw_request(layout: Any, context: Any) -> None:
    settings = context.scene.sphericaldreamer
    _draw_source(layout, settings)
    column = layout.column()
    if settings.source == "WALK":
        column.prop(settings, "eye_height", text="Camera Height")
    elif settings.curve and settings.whole_curve:
        column.label(text=f"As long as {settings.curve.name}", icon="CURVE_DATA")
    elif settings.auto_spacing and not settings.curve:
        column.prop(settings, "spheres")
    else:
        column.prop(settings, "spheres", text=f"Spheres ({(settings.spheres - 1) * settings.spacing:g} m)")
    if settings.source != "WALK":
        column.prop(settings, "radius")
    column.row().prop(settings, "quality", expand=True)
    row = layout.row()
    row.scale_y = 1.5
    button(row, "generate", icon="PLAY")
    if reason := request.missing_source(settings):
        paragraph(layout, f"{reason}.")
    _draw_download(layout, settings)
    button(layout, "try_example", icon="WORLD")


def _draw_options(layout: Any, settings: Any) -> None:
    groups = {"Path and Stops": _draw_path} if settings.source != "WALK" else {}
    for title, draw in (groups | {"Models": _draw_models, "Seed and More": _draw_more}).items():
        header, body = layout.panel(f"sphericaldreamer{draw.__name__}", default_closed=True)
        header.label(text=title)
        if body:
            body.use_property_split, body.use_property_decorate = True, False
            draw(body, settings)


class _Form(Sidebar):
    bl_label = "New World"

    def draw(self, context: Any) -> None:
        layout, is_usable = self.layout, environment.is_usable()
        (_draw_request if is_usable else draw_setup)(layout, context)
        button(layout, "open_world", icon="FILE_FOLDER")
        if is_usable:
            draw_leftovers(layout, context)
            _draw_options(layout, context.scene.sphericaldreamer)


class FirstWorld(_Form):
    bl_idname, bl_order = "SPHERICALDREAMER_PT_new", 1

    @classmethod
    def poll(cls, context: Any) -> bool:
        return not (active_world(context.scene) and environment.is_usable())


class AnotherWorld(_Form):
    """Python cannot close a panel, so once there is a world, a closed twin takes the form's place."""

    bl_idname, bl_order, bl_options = "SPHERICALDREAMER_PT_another", 3, {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return not FirstWorld.poll(context)
