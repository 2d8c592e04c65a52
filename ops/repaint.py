"""Draw a lasso in the viewport, and have the worker make again what it encloses."""

# pyright: reportInvalidTypeForm=false

from typing import Any

import bpy
import gpu
import numpy as np
from bpy.props import EnumProperty, FloatProperty, FloatVectorProperty, StringProperty
from bpy_extras import view3d_utils
from gpu_extras.batch import batch_for_shader

from ..core.errors import UserError
from ..core.geometry.projection import perspective_pixels, rotation
from ..core.models.presets import PRESETS
from ..core.storage.changes.strokes import COMPOSE, ERASE, FLATTEN, PAINT, aimed_along
from ..core.types import Array, Camera
from ..sphericaldreamer_addon.request import download_facts
from ..sphericaldreamer_addon.scene.members import root_of
from ..sphericaldreamer_addon.scene.world_links import active_world
from .base import WORKER, Action, Dialog, hidden, in_viewport, is_complete
from .iterate import run_command, world_in

KINDS = (
    (ERASE, "Erase", "Circle a thing with its shadow to be rid of it. The land closes where it stood"),
    (COMPOSE, "Compose", "Circle land to give it a new picture, from pieces of the land round it"),
    (FLATTEN, "Flatten", "Circle ground to make it level"),
    (PAINT, "Paint", "Circle anything to have it painted under a prompt"),
)
OWN = "OWN"
STEP = 3  # Pixels between a lasso's corners, at least.
LINES = ((4, (0, 0, 0, 1)), (2, (1, 0.8, 0, 1)))  # Width and colour: yellow, edged with black.
NAVIGATION = ("MIDDLEMOUSE", "WHEEL", "TRACKPAD", "NDOF", "NUMPAD")


def _model_options(preset: str) -> list[str]:
    return [] if preset == OWN else [f"--preset={preset}"]


def _preset() -> Any:
    choices = [(name, name.title(), one.summary) for name, one in PRESETS.items() if name != "photo"]
    own = OWN, "The World's Own", "The diffusion model that made this world, if one did"
    return EnumProperty(name="Preset", description="The model that paints", items=[own, *choices])


def _in_world(context: Any, eye: Any, rays: Array) -> tuple[Array, Array]:
    """Take a position and (N, 3) directions from the scene's axes to the world's."""
    matrix = np.array(root_of(active_world(context.scene)).matrix_world.inverted_safe())
    return matrix[:3] @ (*eye, 1), rays @ matrix[:3, :3].T


class Repaint(Action):
    """Circle something in the viewport, and have it made again from there"""

    bl_idname, bl_label = "sphericaldreamer.repaint", "Repaint"
    needs = (*WORKER, is_complete)

    to: hidden(EnumProperty, "To", "What becomes of it", items=KINDS)
    prompt: hidden(StringProperty, "Prompt", "What to paint")
    preset: _preset()
    eye: hidden(FloatVectorProperty, "Eye", "For a script: where in the scene it is seen from")
    target: hidden(FloatVectorProperty, "Target", "For a script: the middle of a circle, in place of a lasso")
    radius: hidden(FloatProperty, "Radius", "For a script: of that circle", default=0.5, min=0)

    @classmethod
    def description(cls, context: Any, properties: Any) -> str:
        return next(text for kind, _, text in KINDS if kind == properties.to)

    def invoke(self, context: Any, event: Any) -> set[str]:
        reason = in_viewport(context)
        if reason or not context.area.spaces[0].region_3d.is_perspective:
            self.report({"ERROR"}, f"{reason or 'Switch to a perspective view first (numpad 5)'}.")
            return {"CANCELLED"}
        self._area, self._corners = context.area, []
        self._region = next(region for region in self._area.regions if region.type == "WINDOW")
        self._drawing = bpy.types.SpaceView3D.draw_handler_add(self._draw, (), "WINDOW", "POST_PIXEL")
        self._area.header_text_set(f"{self.to.title()}: hold the left button and draw round it. Esc cancels")
        context.window.cursor_modal_set("CROSSHAIR")
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def _draw(self) -> None:
        if bpy.context.region != self._region or len(self._corners) < 2:
            return
        shader = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
        line = [(x, y, 0) for x, y in (*self._corners, self._corners[0])]
        batch = batch_for_shader(shader, "LINE_STRIP", {"pos": line})
        shader.uniform_float("viewportSize", (self._region.width, self._region.height))
        for width, colour in LINES:
            shader.uniform_float("lineWidth", width * bpy.context.preferences.system.pixel_size)
            shader.uniform_float("color", colour)
            batch.draw(shader)

    def modal(self, context: Any, event: Any) -> set[str]:
        region, corners = self._region, self._corners
        x, y = event.mouse_x - region.x, event.mouse_y - region.y
        if event.type in ("ESC", "RIGHTMOUSE"):
            self.cancel(context)
            return {"CANCELLED"}
        if not corners:
            is_inside = 0 <= x < region.width and 0 <= y < region.height
            corners += [(x, y)] * (event.type == "LEFTMOUSE" and event.value == "PRESS" and is_inside)
            return {"PASS_THROUGH"} if event.type.startswith(NAVIGATION) else {"RUNNING_MODAL"}
        if np.hypot(x - corners[-1][0], y - corners[-1][1]) >= STEP:
            corners.append((x, y))
            region.tag_redraw()
        if event.type != "LEFTMOUSE" or event.value != "RELEASE":
            return {"RUNNING_MODAL"}
        if len(corners) < 3:  # A click is no lasso yet.
            corners.clear()
            return {"RUNNING_MODAL"}
        self.cancel(context)
        if reason := self.obstacle(context):
            self.report({"ERROR"}, f"{reason}.")
            return {"CANCELLED"}
        return self.execute(context)

    def cancel(self, context: Any) -> None:
        bpy.types.SpaceView3D.draw_handler_remove(self._drawing, "WINDOW")
        self._area.header_text_set(None)
        self._area.tag_redraw()
        context.window.cursor_modal_restore()

    def _lasso(self) -> tuple[Any, Array]:
        """Return the eye, and rays through the lasso's corners."""
        if corners := getattr(self, "_corners", None):
            view = self._area.spaces[0].region_3d
            rays = [view3d_utils.region_2d_to_vector_3d(self._region, view, corner) for corner in corners]
            return view.view_matrix.inverted().translation, np.array(rays)
        if not (ahead := np.subtract(self.target, self.eye)).any():
            raise UserError("There is no lasso.", "Draw one in the viewport, or give an eye and a target.")
        turns, across = np.linspace(0, 2 * np.pi, 32), rotation(*aimed_along(ahead[None]))[:, 1:]
        return self.eye, ahead + self.radius * np.column_stack([np.cos(turns), np.sin(turns)]) @ across.T

    def run(self, context: Any) -> None:
        eye, rays = _in_world(context, *self._lasso())
        camera = Camera((0, 0, 0), 1024, 1024, *aimed_along(rays), fov=90)
        # A line of the command holds only so much on Windows.
        pixels = np.column_stack(perspective_pixels(rays, camera)[:2])[:: len(rays) // 400 + 1]
        view = f"--yaw={camera.yaw}", f"--pitch={camera.pitch}", "--height=1024", "--at", *_words(eye)
        painting = [f"--prompt={self.prompt}", *_model_options(self.preset)] * (self.to == PAINT)
        lasso = "--lasso", *_words(pixels.clip(-1e5, 1e5))
        run_command(context, self.to.title(), "repaint", f"--to={self.to}", *view, *lasso, *painting)


def _words(numbers: Array) -> list[str]:
    return [f"{number:.4f}" for number in numbers.ravel()]


class AskPrompt(Dialog):
    """Say what to paint, then circle where. Its diffusion model needs a graphics card or a cluster"""

    bl_idname, bl_label = "sphericaldreamer.paint", "Paint"
    needs = (*WORKER, is_complete, in_viewport)

    prompt: StringProperty(name="Prompt", description="What to paint")
    preset: _preset()

    def draw(self, context: Any) -> None:
        self.layout.prop(self, "prompt")
        self.layout.prop(self, "preset")
        for fact in download_facts([PRESETS[self.preset]]) if self.preset != OWN else ():
            self.layout.label(text=fact, translate=False)

    def run(self, context: Any) -> None:
        if not self.prompt.strip():
            raise UserError("There is no prompt.", "Say what to paint.")
        bpy.ops.sphericaldreamer.repaint("INVOKE_DEFAULT", to=PAINT, prompt=self.prompt, preset=self.preset)


def _has_seeded_stroke(context: Any) -> str | None:
    if not (strokes := world_in(context).past.strokes):
        return "Circle something first"
    return "Flattened ground has no other version" if strokes[-1].kind == FLATTEN else None


class TryAgain(Action):
    """Make the last stroke again with another seed. Take Back returns to this version"""

    bl_idname, bl_label = "sphericaldreamer.repaint_again", "Try Again"
    needs = (*WORKER, is_complete, _has_seeded_stroke)

    def run(self, context: Any) -> None:
        preset = context.window_manager.operator_properties_last(AskPrompt.bl_idname).preset
        run_command(context, self.bl_label, "repaint", "--again", *_model_options(preset))
