"""Add, remove, reorder, move and relink the stops of a world, and take such changes back."""

# pyright: reportInvalidTypeForm=false

import math
from contextlib import suppress
from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, StringProperty

from ..core.errors import UserError
from ..core.spec import SPACING_RANGE, USUAL_SPACING
from ..core.storage.changes.versions import require_loose
from ..sphericaldreamer_addon.properties import LAYOUT_ITEMS, length_field, path_field
from ..sphericaldreamer_addon.request import download_facts, existing_file, panorama_options, presets_for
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
    SourceBrowser,
    has_points,
    hidden,
    idle,
    in_viewport,
    is_complete,
    object_mode,
    only,
    set_up,
)
from .iterate import can_change, change_stops, run_command, stop_in, world_in
from .show import choose


def _draw_prompt(layout: Any, context: Any, operator: Any) -> None:
    """The first prompt in a world of photographs brings a large download."""
    layout.prop(operator, "prompt")
    column = layout.column(align=True)
    column.active = False
    for fact in download_facts(presets_for(world_in(context).spec.models.preset, generative=True)):
        column.label(text=fact)


class _StopAction(Action):
    needs = (*WORKER, can_change)
    index: hidden(IntProperty, "Sphere", "Counted from 0")


class _SourceAction(_StopAction):
    """It asks for photographs in the file browser, or for a prompt in a dialog."""

    painted: hidden(BoolProperty, "Painted", "Ask for a prompt, and not for a file")
    prompt: hidden(StringProperty, "Prompt", "What this sphere shows")

    def invoke(self, context: Any, event: Any) -> set[str]:
        if not self.painted:
            context.window_manager.fileselect_add(self)
            return {"RUNNING_MODAL"}
        self.prompt = stop_in(context, min(self.index, len(world_in(context).spec.stops) - 1)).prompt
        return context.window_manager.invoke_props_dialog(self, width=420, confirm_text="Paint")

    def draw(self, context: Any) -> None:
        if self.painted:
            _draw_prompt(self.layout, context, self)

    def photographs(self) -> list[Path]:
        raise NotImplementedError

    def source_options(self, context: Any) -> list[str]:
        if self.painted or self.prompt:
            return [f"--prompt={self.prompt}"]
        files = (f"--panorama={path}" for path in self.photographs())
        return [*files, *panorama_options(context.scene.sphericaldreamer)]


class Insert(_SourceAction, SourceBrowser):
    """Add spheres here: from 360° photographs, a folder of them, a 360° video or a prompt"""

    bl_idname, bl_label = "sphericaldreamer.insert", "Insert"

    def photographs(self) -> list[Path]:
        return self.sources()

    def run(self, context: Any) -> None:
        # At the end, the last sphere may turn toward the way that now leads on.
        is_last = self.index == len(world_in(context).spec.stops)
        command = ["extend"] if is_last else ["insert", f"--at={self.index}"]
        options = self.source_options(context)
        choose(context, self.index)
        change_stops(context, self.bl_label, *command, *options)


class Branch(_StopAction):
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
    prompt: StringProperty(name="Prompt", description="What the new sphere shows", options={"SKIP_SAVE"})
    panorama: path_field("Panorama", "A 360° photograph for the new sphere. Clear it to type a prompt")

    def invoke(self, context: Any, event: Any) -> set[str]:
        self.distance = (*world_in(context).spacings[self.index :], USUAL_SPACING)[0]
        like = stop_in(context, self.index)
        self.prompt = like.prompt
        self.panorama = str(world_in(context).file(like.panorama)) if like.panorama else ""
        return context.window_manager.invoke_props_dialog(self, width=420, confirm_text=self.bl_label)

    def draw(self, context: Any) -> None:
        for name in ("direction", "distance", "panorama"):
            self.layout.prop(self, name)
        if not self.panorama:
            _draw_prompt(self.layout, context, self)

    def source(self) -> str:
        if not (self.panorama or self.prompt.strip()):
            raise UserError("The new sphere has no source.", "Give it a prompt or a panorama.")
        return f"--panorama={existing_file(self.panorama)}" if self.panorama else f"--prompt={self.prompt}"

    def run(self, context: Any) -> None:
        where = f"--direction={math.degrees(self.direction):.2f}", f"--distance={self.distance:.3f}"
        options = panorama_options(context.scene.sphericaldreamer) if self.panorama else ()
        change_stops(
            context, self.bl_label, "branch", f"--sphere={self.index}", *where, self.source(), *options
        )


class Replace(_SourceAction):
    """Make this sphere from another 360° photograph or prompt"""

    bl_idname, bl_label = "sphericaldreamer.replace", "Replace"

    filepath: hidden(StringProperty, "Panorama", "The new panorama", subtype="FILE_PATH")
    filter_image: only("pictures")
    filter_folder: only("folders")

    def photographs(self) -> list[Path]:
        return [Path(existing_file(self.filepath))]

    def run(self, context: Any) -> None:
        change_stops(
            context, self.bl_label, "replace", f"--sphere={self.index}", *self.source_options(context)
        )


class Remove(_StopAction):
    """Take this sphere out of the world. Take Back returns it, with its photograph and your edits"""

    bl_idname, bl_label = "sphericaldreamer.remove", "Remove"

    def run(self, context: Any) -> None:
        change_stops(context, self.bl_label, "remove", f"--sphere={self.index}")


class Swap(_StopAction):
    """Change places with the neighbouring sphere"""

    bl_idname, bl_label = "sphericaldreamer.swap", "Reorder"

    def run(self, context: Any) -> None:
        first, second = self.index, self.index + 1
        chosen = active_world(context.scene).sphericaldreamer.stop
        choose(context, {first: second, second: first}.get(chosen, chosen))
        change_stops(context, self.bl_label, "reorder", f"--sphere={first}", f"--to={second}")


class Relink(_StopAction):
    """Choose how the spheres at the two ends of this link are joined"""

    bl_idname, bl_label = "sphericaldreamer.relink", "Layout"

    kind: EnumProperty(name="Layout", description="How they are joined", items=LAYOUT_ITEMS)

    def run(self, context: Any) -> None:
        change_stops(context, self.bl_label, "link", f"--join={self.index}", f"--layout={self.kind}")


class Link(_StopAction):
    """Make a way between these two spheres"""

    bl_idname, bl_label = "sphericaldreamer.link", "Link"

    other: hidden(IntProperty, "Other Sphere", "Counted from 0")

    def run(self, context: Any) -> None:
        # A place that stands apart has its link in the spec already, and only a layout makes a join of it.
        layout = ["--layout=open"] * (world_in(context).spec.link_between(self.index, self.other) is not None)
        change_stops(context, self.bl_label, "link", "--spheres", self.index, self.other, *layout)


class Unlink(_StopAction):
    """Take this link away, if another way leads between its spheres"""

    bl_idname, bl_label = "sphericaldreamer.unlink", "Unlink"

    def run(self, context: Any) -> None:
        change_stops(context, self.bl_label, "unlink", f"--join={self.index}")


class Keep(_StopAction):
    """See what is cut from this sphere's photograph. Click on a thing to keep it, or on a way to leave by"""

    bl_idname, bl_label = "sphericaldreamer.keep", "Choose What Stays"
    needs = (*WORKER, is_complete)
    hint = (
        "Click: keep a thing. Ctrl+click: leave that way. Shift+click: arrive that way. "
        "Right click: remove a mark. Enter: apply. Esc: cancel."
    )

    wishes: hidden(StringProperty, "Wishes", "Options of the keep command, such as --thing=115 --leave-by=25")

    def invoke(self, context: Any, event: Any) -> set[str]:
        try:
            if reason := in_viewport(context):
                raise UserError(f"{reason}.", "Its sidebar has this button.")
            stop, world = stop_in(context, self.index), world_in(context)
            require_loose(world, self.index)
            self._wishes = Wishes(stop, world.spec.width, len(world.graph.joins_at(self.index)))
            self._shown = Photographs(context, world, [self.index], [[]])
        except (UserError, OSError) as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        context.workspace.status_text_set(self.hint)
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
        self._shown.say(
            f"Red will be cut. {warnings or 'Click on a thing to keep it.'}" if picture else warnings
        )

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
        stop_in(context, self.index)
        if not self.placing:
            require_loose(world_in(context), self.index)
        collection = active_world(context.scene)
        if display.shown_form(collection) == "assembled":  # One object cannot show one sphere moved.
            bpy.ops.sphericaldreamer.show_points()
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
        would_turn = any(move) and world.spec.stops[index].is_directed  # But it is to stand as previewed.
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
