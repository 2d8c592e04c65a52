"""Tell a world what matching could not find: where a photograph was taken, and how long something is."""

# pyright: reportInvalidTypeForm=false

import math
from typing import Any

from bpy.props import IntProperty

from ..core.errors import UserError
from ..core.storage.world import PANORAMA, sphere_name
from ..sphericaldreamer_addon.scene.stops.clicking import NAVIGATION, Marks, Photographs
from ..sphericaldreamer_addon.scene.world_links import active_world
from .base import WORKER, Action, hidden, in_viewport, is_complete
from .iterate import run_command, world_in

_KEYS = "Wheel: zoom. Middle button: pan. Right click: remove the nearest mark. Enter: apply. Esc: cancel."

# By the pictures that they were made on, so that clicks which were refused can be mended.
_marks: dict[tuple[object, ...], Marks] = {}


def marks_on(context: Any, spheres: list[int]) -> Marks:
    world = world_in(context)
    if not all(0 <= sphere < len(world.spec.stops) for sphere in spheres):
        raise UserError("This world has no such sphere.", "Choose one from its list.")
    files = [world.file(sphere_name(sphere), PANORAMA) for sphere in spheres]
    return _marks.setdefault(tuple((file, file.stat().st_size) for file in files), [[] for _ in spheres])


def mark(marks: Marks, which: int, pixel: tuple[float, float]) -> None:
    """A click that is one too many moves the last."""
    kept = len(marks[1 - which]) if len(marks) > 1 else 1
    marks[which][kept:] = [pixel]


def unmark(marks: Marks, which: int, pixel: tuple[float, float]) -> None:
    """Its twin in the other photograph goes with it."""
    if distances := [math.dist(one, pixel) for one in marks[which]]:
        nearest = distances.index(min(distances))
        for own in marks:
            del own[nearest : nearest + 1]


class ClickPhotographs(Action):
    """Click on points in the photographs themselves"""

    bl_idname, bl_label = "sphericaldreamer.click_photographs", "Click in Photographs"
    needs = (*WORKER, is_complete)

    index: hidden(IntProperty, "Sphere", "Counted from 0")
    beside: hidden(IntProperty, "Beside", "The sphere to place it by. With none, a length is set", default=-1)

    @classmethod
    def description(cls, _: Any, properties: Any) -> str:
        if properties.beside < 0:
            return "Click on both ends of a thing of this length in the photograph, to set the site's scale"
        return "Click on three or more things that both photographs show, to place this one beside that"

    def _spheres(self) -> list[int]:
        return [self.index, self.beside][: 1 + (self.beside >= 0)]

    def _prompt(self, context: Any) -> str:
        counts = list(map(len, self._shown.marks))
        if self.beside < 0:
            metres = active_world(context.scene).sphericaldreamer.length
            return (
                f"Click on both ends of the thing that is {metres:g} m long"
                if counts[0] < 2
                else "Press Enter"
            )
        if counts[0] != counts[1]:
            return (
                f"Click on thing {max(counts)} in the {'lower' if counts[0] > counts[1] else 'upper'} one too"
            )
        return f"Click on a thing that both show. {counts[0]} so far: give 4 or more, in different directions"

    def invoke(self, context: Any, event: Any) -> set[str]:
        try:
            if reason := in_viewport(context):
                raise UserError(f"{reason}.", "Its sidebar has this button.")
            marks = marks_on(context, self._spheres())
        except (UserError, OSError) as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        self._shown = Photographs(context, world_in(context), self._spheres(), marks)
        self._shown.say(self._prompt(context))
        context.workspace.status_text_set(_KEYS)
        context.window.cursor_modal_set("CROSSHAIR")
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> set[str]:
        key, marks = event.type if event.value == "PRESS" else "", self._shown.marks
        if key in ("ESC", "RET", "NUMPAD_ENTER"):
            self.cancel(context)
            return {"CANCELLED"} if key == "ESC" or self.obstacle(context) else self.execute(context)
        if key == "LEFTMOUSE" and (clicked := self._shown.under(event)):
            mark(marks, *clicked)
        elif key == "RIGHTMOUSE" and (clicked := self._shown.under(event)):
            unmark(marks, *clicked)
        else:
            return {"PASS_THROUGH"} if event.type.startswith(NAVIGATION) else {"RUNNING_MODAL"}
        self._shown.say(self._prompt(context))
        return {"RUNNING_MODAL"}

    def cancel(self, context: Any) -> None:
        self._shown.close()
        context.window.cursor_modal_restore()
        context.workspace.status_text_set(None)

    def run(self, context: Any) -> None:
        marks, sphere = marks_on(context, self._spheres()), f"--sphere={self.index}"
        words = [[[f"{axis:.2f}" for axis in pixel] for pixel in own] for own in marks]
        if self.beside < 0:
            if len(marks[0]) < 2:
                raise UserError("A length has two ends.", "Click on both, then press Enter.")
            metres = f"--metres={active_world(context.scene).sphericaldreamer.length:.4f}"
            return run_command(
                context, "Scale", "scale", sphere, metres, "--ends", *words[0][0], *words[0][1]
            )
        if not (
            same := [word for own, other in zip(*words, strict=False) for word in ("--same", *own, *other)]
        ):
            raise UserError("No thing was clicked in both photographs.", "Click on three or more.")
        return run_command(context, "Place", "place", sphere, f"--beside={self.beside}", *same)
