"""Change a world that exists. The worker computes only what depends on the change."""

# pyright: reportInvalidTypeForm=false

import math
import random
from dataclasses import replace
from typing import Any

from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, StringProperty

from ..core.errors import UserError
from ..core.spec import EACH_SKY, MAX_SEED, Stop, WorldSpec
from ..core.storage.world import World, is_join, number_of
from ..sphericaldreamer_addon.properties import QUALITIES, path_field
from ..sphericaldreamer_addon.request import download_facts, existing_file, presets_for
from ..sphericaldreamer_addon.running import jobs
from ..sphericaldreamer_addon.running.worker import WorldJob
from ..sphericaldreamer_addon.scene.world_links import active_world, objects_of, part_label, world_of
from .base import WORKER, Action, Dialog, has_world, hidden, is_complete


def world_in(context: Any) -> World:
    return world_of(active_world(context.scene))


def regenerate(context: Any, title: str, spec: WorldSpec, panoramas_only: bool = False) -> None:
    job = WorldJob(title, context.scene, world_in(context).folder)
    job.generate(spec, panoramas_only)
    jobs.start(job)


def is_flat(context: Any) -> bool:
    """Tell whether the world is only panoramas so far. A change leaves it so."""
    return not objects_of(active_world(context.scene), "part")


def run_command(context: Any, title: str, command: str, *arguments: object) -> None:
    job = WorldJob(title, context.scene, world_in(context).folder)
    job.build(command, job.folder, *arguments)
    jobs.start(job)


def _part_option(context: Any, part: str) -> str:
    if part not in world_in(context).owners():
        raise UserError(f"This world has no part {part!r}.", "Choose a sphere or a join from its list.")
    return f"--{'join' if is_join(part) else 'sphere'}={number_of(part)}"


def draw_prompt(layout: Any, context: Any, operator: Any) -> None:
    """The first prompt in a world of photographs brings a large download."""
    layout.prop(operator, "prompt")
    column = layout.column(align=True)
    column.active = False
    for fact in download_facts(presets_for(world_in(context).spec.models.preset, generative=True)):
        column.label(text=fact)


class Resume(Action):
    """Make whatever is missing, and use any panorama, sky, mask or depth map that you edited in the folder"""

    bl_idname, bl_label = "sphericaldreamer.resume", "Resume"
    needs = (*WORKER, has_world)

    def run(self, context: Any) -> None:
        regenerate(context, "Generate", world_in(context).spec)


class Promote(Action):
    """Make this world again at another quality, from the same sources and seeds"""

    bl_idname, bl_label = "sphericaldreamer.promote", "Change Quality"
    needs = (*WORKER, has_world)

    quality: EnumProperty(name="Quality", description="The new quality", items=QUALITIES, default="standard")

    def run(self, context: Any) -> None:
        regenerate(
            context, self.bl_label, replace(world_in(context).spec, quality=self.quality), is_flat(context)
        )


class ChooseSky(Dialog):
    """Give each stop its own sky, or use one sphere's sky everywhere"""

    bl_idname, bl_label = "sphericaldreamer.choose_sky", "Sky"
    needs = (*WORKER, is_complete)

    one_sky: BoolProperty(name="One Sky for All", description="Use one sphere's sky everywhere")
    sphere: IntProperty(name="Sky of Sphere", description="Whose sky it is, counted from 0", min=0)

    def invoke(self, context: Any, event: Any) -> set[str]:
        sky = world_in(context).spec.sky
        self.one_sky, self.sphere = (False, 0) if sky == EACH_SKY else (True, sky)
        return super().invoke(context, event)

    def draw(self, _: Any) -> None:
        self.layout.prop(self, "one_sky")
        row = self.layout.row()
        row.active = self.one_sky
        row.prop(self, "sphere")

    def run(self, context: Any) -> None:
        sky = self.sphere if self.one_sky else EACH_SKY
        regenerate(context, self.bl_label, replace(world_in(context).spec, sky=sky))


class Redo(Dialog):
    """Make this part again with another seed. The present version can be brought back"""

    bl_idname, bl_label = "sphericaldreamer.redo", "Redo"
    needs = (*WORKER, is_complete)

    part: hidden(StringProperty, "Part", "Such as spheres/000 or joins/000")
    seed: IntProperty(
        name="Seed",
        description="The same number gives the same result",
        min=0,
        max=MAX_SEED,
        options={"SKIP_SAVE"},
    )
    use_heading: BoolProperty(name="Turn", description="Turn the panorama too", options={"SKIP_SAVE"})
    heading: FloatProperty(
        name="Heading",
        description="How far the panorama's centre turns left of the path",
        subtype="ANGLE",
        min=-6.283,
        max=6.283,
    )

    def invoke(self, context: Any, event: Any) -> set[str]:
        self.seed = random.randrange(100_000)
        return context.window_manager.invoke_props_dialog(
            self, title=f"Redo {part_label(self.part)}", confirm_text="Redo"
        )

    def draw(self, context: Any) -> None:
        self.layout.prop(self, "seed")
        if not (is_join(self.part) or world_in(context).graph.place_of(number_of(self.part)).is_captured):
            row = self.layout.row()
            row.prop(self, "use_heading")
            angle = row.row()
            angle.active = self.use_heading
            angle.prop(self, "heading")

    def run(self, context: Any) -> None:
        options = [f"--seed={self.seed}"] if self.properties.is_property_set("seed") else []
        if self.use_heading:
            options.append(f"--heading={math.degrees(self.heading):.2f}")
        run_command(context, "Redo", "redo", _part_option(context, self.part), *options)


class Revert(Action):
    """Bring back the version of this part from before it was redone"""

    bl_idname, bl_label = "sphericaldreamer.revert", "Bring Back"
    needs = (*WORKER, has_world)

    part: hidden(StringProperty, "Part", "Such as spheres/000 or joins/000")

    def run(self, context: Any) -> None:
        run_command(context, self.bl_label, "revert", _part_option(context, self.part))


class NewSphere(Dialog):
    """It asks for the source of one more sphere."""

    prompt: StringProperty(name="Prompt", description="What the new sphere shows", options={"SKIP_SAVE"})
    panorama: path_field("Panorama", "A 360° photograph for the new sphere. Clear it to type a prompt")

    def ask(self, context: Any, like: Stop) -> set[str]:
        self.prompt = like.prompt
        self.panorama = str(world_in(context).file(like.panorama)) if like.panorama else ""
        return context.window_manager.invoke_props_dialog(self, width=420, confirm_text=self.bl_label)

    def draw(self, context: Any) -> None:
        self.layout.prop(self, "panorama")
        if not self.panorama:
            draw_prompt(self.layout, context, self)

    def source(self) -> str:
        if not (self.panorama or self.prompt.strip()):
            raise UserError("The new sphere has no source.", "Give it a prompt or a panorama.")
        return f"--panorama={existing_file(self.panorama)}" if self.panorama else f"--prompt={self.prompt}"


class Extend(NewSphere):
    """Add a sphere at the end of the path"""

    bl_idname, bl_label = "sphericaldreamer.extend", "Extend"
    needs = (*WORKER, is_complete)

    def invoke(self, context: Any, event: Any) -> set[str]:
        return self.ask(context, world_in(context).spec.stops[-1])

    def run(self, context: Any) -> None:
        run_command(context, self.bl_label, "extend", self.source())
