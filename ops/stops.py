"""Add, remove, reorder, move and relink the stops of a world, and take such changes back."""

# pyright: reportInvalidTypeForm=false

import math
import random
from contextlib import suppress
from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, StringProperty

from ..core.errors import UserError
from ..core.spec import SPACING_RANGE, USUAL_SPACING, Stop
from ..core.storage.changes.versions import last_change, require_loose
from ..core.storage.world import join_name, sphere_name
from ..sphericaldreamer_addon.properties import LAYOUT_ITEMS, length_field
from ..sphericaldreamer_addon.request import existing_file, panorama_options
from ..sphericaldreamer_addon.running import jobs
from ..sphericaldreamer_addon.running.cuts import CutJob
from ..sphericaldreamer_addon.scene import display
from ..sphericaldreamer_addon.scene.stops import handles
from ..sphericaldreamer_addon.scene.stops.clicking import NAVIGATION, Photographs
from ..sphericaldreamer_addon.scene.stops.wishes import ARRIVE, KEEP, LEAVE, Wishes
from ..sphericaldreamer_addon.scene.world_links import active_world
from .base import (
    WORKER,
    Action,
    Browser,
    Dialog,
    SourceBrowser,
    has_points,
    has_world,
    hidden,
    idle,
    in_viewport,
    is_complete,
    object_mode,
    only,
    set_up,
)
from .iterate import NewSphere, draw_prompt, is_flat, run_command, world_in


def _can_change(context: Any) -> str | None:
    return has_world(context) or (None if is_flat(context) else is_complete(context))


def _change(context: Any, title: str, command: str, *arguments: object) -> None:
    run_command(context, title, command, *arguments, *["--until=panoramas"] * is_flat(context))


def _stop(context: Any, index: int) -> Stop:
    stops = world_in(context).spec.stops
    if not 0 <= index < len(stops):
        raise UserError(f"This world has no sphere {index}.", "Choose one from its list.")
    return stops[index]


def _choose(context: Any, index: int, link: bool = False) -> None:
    shown = active_world(context.scene).sphericaldreamer
    shown.stop = index
    shown.on_link = link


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
        _choose(context, self.index, self.link)
        if not (object_mode(context) or has_points(context)):
            part = (join_name if self.link else sphere_name)(self.index)
            bpy.ops.sphericaldreamer.select_part(part=part, extend=self.extend)


class _StopAction(Action):
    needs = (*WORKER, _can_change)
    index: hidden(IntProperty, "Sphere", "Counted from 0")


class Insert(_StopAction, SourceBrowser):
    """Add spheres here from 360° photographs, a folder of them, or a 360° video"""

    bl_idname, bl_label = "sphericaldreamer.insert", "Insert"

    def run(self, context: Any) -> None:
        sources = [f"--panorama={path}" for path in self.sources()]
        options = panorama_options(context.scene.sphericaldreamer)
        _choose(context, self.index)
        _change(context, self.bl_label, "insert", f"--at={self.index}", *sources, *options)


class _PromptAction(_StopAction, Dialog):
    prompt: StringProperty(name="Prompt", description="What this sphere shows")

    def invoke(self, context: Any, event: Any) -> set[str]:
        self.prompt = _stop(context, min(self.index, len(world_in(context).spec.stops) - 1)).prompt
        return context.window_manager.invoke_props_dialog(self, width=420, confirm_text="Paint")

    def draw(self, context: Any) -> None:
        draw_prompt(self.layout, context, self)


class InsertPrompt(_PromptAction):
    """Add a sphere here that is painted from a prompt"""

    bl_idname, bl_label = "sphericaldreamer.insert_prompt", "Insert from Prompt"

    def run(self, context: Any) -> None:
        _choose(context, self.index)
        _change(context, "Insert", "insert", f"--at={self.index}", f"--prompt={self.prompt}")


class Branch(_StopAction, NewSphere):
    """Add a sphere beside this one, in any direction. All others stay where they stand"""

    bl_idname, bl_label = "sphericaldreamer.branch", "Branch"

    direction: FloatProperty(
        name="Direction",
        description="Left of the path at this sphere; to the right is negative",
        subtype="ANGLE",
        default=math.pi / 2,
        min=-2 * math.pi,
        max=2 * math.pi,
    )
    distance: length_field("Distance", "From this sphere to the new one", USUAL_SPACING, SPACING_RANGE)

    def invoke(self, context: Any, event: Any) -> set[str]:
        self.distance = (*world_in(context).spacings[self.index :], USUAL_SPACING)[0]
        return self.ask(context, _stop(context, self.index))

    def draw(self, context: Any) -> None:
        self.layout.prop(self, "direction")
        self.layout.prop(self, "distance")
        NewSphere.draw(self, context)

    def run(self, context: Any) -> None:
        where = f"--direction={math.degrees(self.direction):.2f}", f"--distance={self.distance:.3f}"
        options = panorama_options(context.scene.sphericaldreamer) if self.panorama else ()
        _change(context, self.bl_label, "branch", f"--sphere={self.index}", *where, self.source(), *options)


class Reword(_PromptAction):
    """Paint this sphere's panorama from another prompt"""

    bl_idname, bl_label = "sphericaldreamer.reword", "Replace with Prompt"

    def run(self, context: Any) -> None:
        _change(context, "Replace", "replace", f"--sphere={self.index}", f"--prompt={self.prompt}")


class Replace(_StopAction, Browser):
    """Use a 360° photograph for this sphere"""

    bl_idname, bl_label = "sphericaldreamer.replace", "Replace with File"

    filepath: hidden(StringProperty, "Panorama", "The new panorama", subtype="FILE_PATH")
    filter_image: only("pictures")
    filter_folder: only("folders")

    def run(self, context: Any) -> None:
        source, settings = f"--panorama={existing_file(self.filepath)}", context.scene.sphericaldreamer
        _change(context, "Replace", "replace", f"--sphere={self.index}", source, *panorama_options(settings))


class Remove(_StopAction):
    """Take this sphere out of the world. Take Back returns it, with its photograph and your edits"""

    bl_idname, bl_label = "sphericaldreamer.remove", "Remove"

    def run(self, context: Any) -> None:
        _change(context, self.bl_label, "remove", f"--sphere={self.index}")


class Reroll(_StopAction):
    """Paint another panorama for this sphere. A photograph is turned to another heading"""

    bl_idname, bl_label = "sphericaldreamer.reroll", "Reroll"

    def run(self, context: Any) -> None:
        options = [f"--sphere={self.index}", f"--seed={random.randrange(100_000)}"]
        if _stop(context, self.index).panorama:
            options.append(f"--heading={random.randrange(-180, 180)}")
        _change(context, self.bl_label, "redo", *options)


class Swap(_StopAction):
    """Change places with the neighbouring sphere"""

    bl_idname, bl_label = "sphericaldreamer.swap", "Reorder"

    def run(self, context: Any) -> None:
        first, second = self.index, self.index + 1
        chosen = active_world(context.scene).sphericaldreamer.stop
        _choose(context, {first: second, second: first}.get(chosen, chosen))
        _change(context, self.bl_label, "reorder", f"--sphere={first}", f"--to={second}")


class Relink(_StopAction):
    """Choose how the spheres at the two ends of this link are joined"""

    bl_idname, bl_label = "sphericaldreamer.relink", "Layout"

    kind: EnumProperty(name="Layout", description="How they are joined", items=LAYOUT_ITEMS)

    def run(self, context: Any) -> None:
        _change(context, self.bl_label, "link", f"--join={self.index}", f"--layout={self.kind}")


class Link(_StopAction):
    """Make a way between these two spheres"""

    bl_idname, bl_label = "sphericaldreamer.link", "Link"

    other: hidden(IntProperty, "Other Sphere", "Counted from 0")

    def run(self, context: Any) -> None:
        # A place that stands apart has its link in the spec already, and only a layout makes a join of it.
        layout = ["--layout=open"] * (world_in(context).spec.link_between(self.index, self.other) is not None)
        _change(context, self.bl_label, "link", "--spheres", self.index, self.other, *layout)


class Unlink(_StopAction):
    """Take this link away, if another way leads between its spheres"""

    bl_idname, bl_label = "sphericaldreamer.unlink", "Unlink"

    def run(self, context: Any) -> None:
        _change(context, self.bl_label, "unlink", f"--join={self.index}")


def _has_change(context: Any) -> str | None:
    return has_world(context) or (None if last_change(world_in(context)) else "No stop has been changed")


class TakeBack(Action):
    """Take back the last change to this world's stops, in its folder and in the scene"""

    bl_idname, bl_label = "sphericaldreamer.take_back", "Take Back"
    needs = (*WORKER, _has_change)

    def run(self, context: Any) -> None:
        _change(context, self.bl_label, "undo")


class Forget(Action):
    """Keep all changes for good, and delete the folder's copies of the photographs that you removed"""

    bl_idname, bl_label = "sphericaldreamer.forget", "Forget Changes"
    needs = (*WORKER, _has_change)

    def invoke(self, context: Any, event: Any) -> set[str]:
        message = "They can no longer be taken back."
        return context.window_manager.invoke_confirm(self, event, message=message, confirm_text="Forget")

    def run(self, context: Any) -> None:
        run_command(context, self.bl_label, "undo", "--forget")


class Keep(_StopAction):
    """See what is cut from this sphere's photograph. Click on a thing to keep it, or on a way to leave by"""

    bl_idname, bl_label = "sphericaldreamer.keep", "Choose What Stays"
    needs = (*WORKER, is_complete)
    keys = (
        "Click: keep a thing. Ctrl+click: leave that way. Shift+click: arrive that way. "
        "Right click: remove a mark. Enter: apply. Esc: cancel."
    )

    wishes: hidden(StringProperty, "Wishes", "Options of the keep command, such as --thing=115 --leave-by=25")

    def invoke(self, context: Any, event: Any) -> set[str]:
        try:
            if reason := in_viewport(context):
                raise UserError(f"{reason}.", "Its sidebar has this button.")
            stop, world = _stop(context, self.index), world_in(context)
            require_loose(world, self.index)
            self._wishes = Wishes(stop, world.spec.width, len(world.graph.joins_at(self.index)))
            self._shown = Photographs(context, world, [self.index], [[]])
        except (UserError, OSError) as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        context.workspace.status_text_set(self.keys)
        context.window.cursor_modal_set("CROSSHAIR")
        context.window_manager.modal_handler_add(self)
        self._foresee(context)
        return {"RUNNING_MODAL"}

    def _foresee(self, context: Any) -> None:
        jobs.abandon()  # The answer to the click before is no longer wanted.
        self._shown.labels, self._shown.marks[0] = self._wishes.labels, self._wishes.pixels
        self._shown.say("Finding what will be cut...")
        self._is_refused, options = False, [f"--sphere={self.index}", *self._wishes.options()]
        with suppress(UserError):  # The job tells of it.
            jobs.start(CutJob(context.scene, world_in(context).folder, options, self._show))

    def _show(self, picture: Path | None, warnings: str) -> None:
        if picture:
            self._shown.show(picture)
        self._is_refused = not picture
        self._shown.say(warnings or "Red will be cut. Click on a thing to keep it, and press Enter to apply.")

    def modal(self, context: Any, event: Any) -> set[str]:
        key = event.type if event.value == "PRESS" else ""
        if key == "ESC" or (key in ("RET", "NUMPAD_ENTER") and not self._is_refused):
            self.cancel(context)
            self.wishes = " ".join(self._wishes.options())
            is_due = key != "ESC" and self.wishes and not self.obstacle(context)
            return self.execute(context) if is_due else {"CANCELLED"}
        if key in ("LEFTMOUSE", "RIGHTMOUSE") and (clicked := self._shown.under(event)):
            if key == "RIGHTMOUSE":
                self._wishes.remove(clicked[1])
            else:
                self._wishes.add(LEAVE if event.ctrl else ARRIVE if event.shift else KEEP, clicked[1])
            self._foresee(context)
        return {"PASS_THROUGH"} if event.type.startswith(NAVIGATION) else {"RUNNING_MODAL"}

    def cancel(self, context: Any) -> None:
        jobs.abandon()
        jobs.status.error, jobs.status.notes = None, []
        self._shown.close()
        context.window.cursor_modal_restore()
        context.workspace.status_text_set(None)

    def run(self, context: Any) -> None:
        run_command(context, "Turn", "keep", f"--sphere={self.index}", *self.wishes.split())


class TakeHandle(Action):
    """Get a handle to move and turn this sphere by. The whole sphere follows it as a preview"""

    bl_idname, bl_label, bl_options = "sphericaldreamer.take_handle", "Move and Turn", {"UNDO"}
    needs = (idle, object_mode, is_complete, has_points)

    index: hidden(IntProperty, "Sphere", "Counted from 0")
    placing: hidden(BoolProperty, "Place", "Put its photograph into the site where the handle is left")

    def run(self, context: Any) -> None:
        _stop(context, self.index)
        if not self.placing:
            require_loose(world_in(context), self.index)
        collection = active_world(context.scene)
        if display.shown_form(collection) == "assembled":  # One object cannot show one sphere moved.
            bpy.ops.sphericaldreamer.show_parts()
        handle = handles.take_out(collection, world_in(context), self.index, self.placing)
        for other in context.selected_objects:
            other.select_set(False)
        handle.select_set(True)
        context.view_layer.objects.active = handle
        if not in_viewport(context):
            space = context.area.spaces[0]
            space.show_gizmo_object_translate = space.show_gizmo_object_rotate = True


def _has_handle(context: Any) -> str | None:
    collection = active_world(context.scene)
    return None if collection and handles.handle_of(collection) else "Press Move and Turn first"


class ApplyHandle(Action):
    """Make the world again round this sphere, as its handle stands"""

    bl_idname, bl_label = "sphericaldreamer.apply_handle", "Apply"
    needs = (idle, set_up, object_mode, is_complete, _has_handle)

    def run(self, context: Any) -> None:
        collection, world = active_world(context.scene), world_in(context)
        # Argparse takes "-1e-03" for an option, but not "-0.001".
        if handles.is_placing(handle := handles.handle_of(collection)):
            index, host, at, turn = handles.placing_of(handle, world)
            options = [f"--beside={host}", f"--turn={turn:.2f}", "--at", *(f"{metres:.3f}" for metres in at)]
            handles.put_away(collection)
            return run_command(context, "Place", "place", f"--sphere={index}", *options)
        index, move, heading = handles.asked_of(handle, world)
        options = ["--by", *(f"{metres:.3f}" for metres in move)] * any(move)
        stop = world.spec.stops[index]
        would_turn = any(move) and (
            stop.keep or stop.leave_by is not None
        )  # But it is to stand as previewed.
        if would_turn or abs(math.remainder(heading - world.headings[index], 360)) > 0.01:
            options.append(f"--heading={heading}")
        handles.put_away(collection)
        if options:
            run_command(context, "Move", "move", f"--sphere={index}", *options)
        return None


class DropHandle(Action):
    """Leave the sphere as it was"""

    bl_idname, bl_label, bl_options = "sphericaldreamer.drop_handle", "Cancel", {"UNDO"}
    needs = (object_mode, _has_handle)

    def run(self, context: Any) -> None:
        handles.put_away(active_world(context.scene))


class PutOnPath(_StopAction):
    """Return this sphere to its place on the path"""

    bl_idname, bl_label = "sphericaldreamer.put_on_path", "Back on the Path"

    def run(self, context: Any) -> None:
        _change(context, "Move", "move", f"--sphere={self.index}", "--reset")
