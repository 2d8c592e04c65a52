"""Choose what is seen of a world."""

# pyright: reportInvalidTypeForm=false

from typing import Any, ClassVar

import bpy
import numpy as np
from bpy.props import BoolProperty, IntProperty, StringProperty

from ..core.errors import UserError
from ..core.storage.world import join_name, sphere_name
from ..sphericaldreamer_addon.running import exports, jobs, watching
from ..sphericaldreamer_addon.scene import display, floor
from ..sphericaldreamer_addon.scene.members import remove_members
from ..sphericaldreamer_addon.scene.objects import bodies
from ..sphericaldreamer_addon.scene.objects.moved_points import add_modifier
from ..sphericaldreamer_addon.scene.point_objects import LAYER, attribute_values, set_attribute
from ..sphericaldreamer_addon.scene.sky import OWN_SKY, use_sky
from ..sphericaldreamer_addon.scene.world_links import PART, active_world, objects_of, world_of
from ..sphericaldreamer_addon.scene.world_objects import use_photo_colours
from .base import (
    WORKER,
    Action,
    has_collection,
    has_points,
    has_world,
    hidden,
    idle,
    in_viewport,
    is_complete,
    object_mode,
)


def part_objects(collection: Any) -> list[Any]:
    """List one for each part. In the mesh view that is its land."""
    return display.holders_of(collection, "mesh" if display.shown_form(collection) == "mesh" else "part")


def _show_points(context: Any, form: str) -> None:
    collection = active_world(context.scene)
    display.show_form(collection, form)
    display.update(context.scene)
    for member in [] if has_world(context) else display.point_members(collection):
        add_modifier(member, world_of(collection))
    watching.refresh()


def _select(context: Any, members: list[Any], extend: bool = False) -> None:
    for other in [] if extend else context.selected_objects:
        other.select_set(False)
    for member in members:
        member.hide_set(False)
        member.select_set(True)
        context.view_layer.objects.active = member
    display.update(context.scene)


class _View(Action):
    bl_options: ClassVar = {"UNDO"}
    needs = (object_mode, has_points)


def _split(context: Any, part: str) -> tuple[list[Any], list[Any]]:
    """Return a part's objects, its land last, and the world's others."""
    collection = active_world(context.scene)
    if display.shown_form(collection) == "assembled":
        _show_points(context, "part")
    layer = context.view_layer.objects
    holders = [member for member in part_objects(collection) if member.name in layer]
    members = [member for member in bodies.with_bodies(holders)[::-1] if member.name in layer]
    own = bodies.with_bodies([member for member in holders if member[PART] == part])
    return [m for m in members if m in own], [m for m in members if m not in own]


def choose(context: Any, index: int, link: bool = False) -> None:
    shown = active_world(context.scene).sphericaldreamer
    shown.stop, shown.on_link = index, link


class Choose(Action):
    """Work on this sphere or link, and select it. Shift adds it to the selection"""

    bl_idname, bl_label, bl_options = "sphericaldreamer.choose", "Choose", {"UNDO"}
    needs = (has_world,)

    index: hidden(IntProperty, "Number", "Counted from 0")
    link: hidden(BoolProperty, "Link", "The number is that of a link")
    extend: hidden(BoolProperty, "Extend", "Keep what is selected")

    def invoke(self, context: Any, event: Any) -> set[str]:
        self.extend = event.shift
        return self.execute(context)

    def run(self, context: Any) -> None:
        choose(context, self.index, self.link)
        if not (object_mode(context) or has_points(context)):
            part = (join_name if self.link else sphere_name)(self.index)
            _select(context, _split(context, part)[0], self.extend)


class HidePart(_View):
    """Hide or show this part. A hidden part is not exported. Ctrl shows it alone, or all again"""

    bl_idname, bl_label = "sphericaldreamer.hide_part", "Hide"

    part: hidden(StringProperty, "Part", "Such as spheres/000 or joins/000")
    isolate: hidden(BoolProperty, "Isolate", "Hide all others, or show them again")

    def invoke(self, context: Any, event: Any) -> set[str]:
        self.isolate = event.ctrl or event.oskey
        return self.execute(context)

    def run(self, context: Any) -> None:
        own, others = _split(context, self.part)
        if self.isolate:
            is_alone = all(member.hide_get() == (member in others) for member in own + others)
            for member in own + others:
                member.hide_set(member in others and not is_alone)
        else:
            hide = bool(own) and not own[-1].hide_get()
            for member in own:
                member.hide_set(hide)
        display.update(context.scene)


class IsolateLayer(_View):
    """Show only this layer in the viewport. Press again to show them all"""

    bl_idname, bl_label = "sphericaldreamer.isolate_layer", "Isolate Layer"

    layer: hidden(IntProperty, "Layer", "0 is the ground, 1 the foreground, 2 the background")

    def run(self, context: Any) -> None:
        shown = active_world(context.scene).sphericaldreamer
        alone = [index == self.layer for index in range(len(shown.layers))]
        shown.layers = [True] * len(alone) if list(shown.layers) == alone else alone


class SelectLayer(_View):
    """Enter Edit Mode with this layer's points selected, to move or delete them"""

    bl_idname, bl_label = "sphericaldreamer.select_layer", "Select Layer"
    needs = (
        *_View.needs,
        lambda context: None if _visible_points(context) else "Show the world as points first",
    )

    layer: hidden(IntProperty, "Layer", "0 is the ground, 1 the foreground, 2 the background")

    def run(self, context: Any) -> None:
        members = _visible_points(context)
        members = [member for member in members if member.select_get()] or members
        for data in (member.data for member in members):
            if old := data.attributes.get(".selection"):
                data.attributes.remove(old)
            layers = attribute_values(data, LAYER, "value", 1, np.int32)
            set_attribute(data, ".selection", "BOOLEAN", "value", layers == self.layer)
        _select(context, members)
        bpy.ops.object.mode_set(mode="EDIT")


def _visible_points(context: Any) -> list[Any]:
    return [member for member in display.point_members(active_world(context.scene)) if member.visible_get()]


class ShowPoints(_View):
    """Show a point cloud for each sphere and join, or one for the whole world"""

    bl_idname, bl_label = "sphericaldreamer.show_points", "Points"

    whole: hidden(BoolProperty, "One Object", "Join the parts, as they are now, into one point cloud")

    def run(self, context: Any) -> None:
        collection = active_world(context.scene)
        if self.whole and (reason := idle(context) or is_complete(context)):
            raise UserError("The parts cannot be joined yet.", f"{reason.rstrip('.')}.")
        if self.whole and not exports.is_assembled(collection):
            jobs.start(exports.AssembleJob(context.scene, collection))
        else:
            _show_points(context, "assembled" if self.whole else "part")


class ShowMesh(Action):
    """Show the world as textured meshes, in which each rock or tree can be moved, copied or deleted"""

    bl_idname, bl_label, bl_options = "sphericaldreamer.show_mesh", "Mesh", {"UNDO"}
    needs = (*WORKER, is_complete)

    def run(self, context: Any) -> None:
        collection = active_world(context.scene)
        if not in_viewport(context) and context.area.spaces[0].shading.type == "SOLID":
            context.area.spaces[0].shading.color_type = "TEXTURE"  # Or the mesh is grey.
            context.area.spaces[0].shading.light = "FLAT"  # The photographs are lit already.
        if exports.has_mesh(collection):
            display.show_form(collection, "mesh")
        jobs.start(exports.MeshJob(context.scene, collection))  # Points may have been edited since.


class SafeRegion(_View):
    """Show or hide the outline of where a camera can go, from the ground to as high as it can rise"""

    bl_idname, bl_label = "sphericaldreamer.safe_region", "Safe Camera Region"
    needs = (object_mode, is_complete)

    def run(self, context: Any) -> None:
        collection = active_world(context.scene)
        if regions := objects_of(collection, "region"):
            remove_members(regions)
        else:
            floor.add_region(collection, world_of(collection))
            # From afar its ropes are thinner than a pixel, but the outline of a selection is not.
            bpy.ops.object.select_all(action="DESELECT")
            objects_of(collection, "region")[0].select_set(True)


class PhotoColours(Action):
    """Set the scene's view transform to Standard, so that renders show the panoramas' own colours"""

    bl_idname, bl_label, bl_options = "sphericaldreamer.photo_colours", "Use Photo Colours", {"UNDO"}

    def run(self, context: Any) -> None:
        use_photo_colours(context.scene)


class UseSky(Action):
    """Make this world's sky the scene's background and light. The present one stays in the file"""

    bl_idname, bl_label, bl_options = "sphericaldreamer.use_sky", "Use This Sky", {"UNDO"}
    needs = (
        has_collection,
        lambda context: None if active_world(context.scene).get(OWN_SKY) else "It has no sky yet",
    )

    def run(self, context: Any) -> None:
        use_sky(context.scene, active_world(context.scene))
