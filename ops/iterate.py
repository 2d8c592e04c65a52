"""Change a world that exists. The worker computes only what depends on the change."""

# pyright: reportInvalidTypeForm=false

import random
from dataclasses import replace
from typing import Any

from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, StringProperty

from ..core.errors import UserError
from ..core.spec import DEFAULT_REACH, EACH_SKY, MAX_SEED, REACH_RANGE, Stop, WorldSpec
from ..core.storage.atomic import write_json
from ..core.storage.world import World, is_join, number_of
from ..sphericaldreamer_addon.properties import QUALITIES
from ..sphericaldreamer_addon.running import jobs
from ..sphericaldreamer_addon.running.worker import WorldJob
from ..sphericaldreamer_addon.scene.cameras import scene_camera_poses
from ..sphericaldreamer_addon.scene.world_links import active_world, objects_of, part_label, world_of
from .base import WORKER, Action, Dialog, has_world, hidden, is_complete


def world_in(context: Any) -> World:
    return world_of(active_world(context.scene))


def stop_in(context: Any, index: int) -> Stop:
    stops = world_in(context).spec.stops
    if not 0 <= index < len(stops):
        raise UserError(f"This world has no sphere {index}.", "Choose one from its list.")
    return stops[index]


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


def change_stops(context: Any, title: str, command: str, *arguments: object) -> None:
    run_command(context, title, command, *arguments, *["--until=panoramas"] * is_flat(context))


def can_change(context: Any) -> str | None:
    return has_world(context) or (None if is_flat(context) else is_complete(context))


def part_option(world: World, part: str) -> str:
    if part not in world.owners():
        raise UserError(f"This world has no part {part!r}.", "Choose a sphere or a join from its list.")
    return f"--{'join' if is_join(part) else 'sphere'}={number_of(part)}"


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
    """Make this part again with another seed. Before the 3D work, a photograph gets another heading"""

    bl_idname, bl_label = "sphericaldreamer.redo", "Redo"
    needs = (*WORKER, can_change)

    part: hidden(StringProperty, "Part", "Such as spheres/000 or joins/000")
    seed: IntProperty(
        name="Seed",
        description="The same number gives the same result",
        min=0,
        max=MAX_SEED,
        options={"SKIP_SAVE"},
    )

    def invoke(self, context: Any, event: Any) -> set[str]:
        self.seed = random.randrange(100_000)
        if is_flat(context):
            return self.execute(context)
        return context.window_manager.invoke_props_dialog(
            self, title=f"Redo {part_label(self.part)}", confirm_text="Redo"
        )

    def run(self, context: Any) -> None:
        world = world_in(context)
        options = [part_option(world, self.part)]
        options += [f"--seed={self.seed}"] * self.properties.is_property_set("seed")
        if is_flat(context) and not is_join(self.part) and world.spec.stops[number_of(self.part)].panorama:
            options.append(f"--heading={random.randrange(-180, 180)}")
        change_stops(context, self.bl_label, "redo", *options)


class Refine(Dialog):
    """Build the land that the camera needs. The result is a layer that can be switched off"""

    bl_idname, bl_label = "sphericaldreamer.refine", "Refine"
    needs = (*WORKER, is_complete)

    beside_path: BoolProperty(
        name="Beside the Path", description="Refine for a walk on and off the path", default=True
    )
    reach: FloatProperty(
        name="Reach",
        description="How far the camera will leave the path",
        unit="LENGTH",
        default=DEFAULT_REACH,
        min=REACH_RANGE[0],
        max=REACH_RANGE[1],
    )
    use_camera: BoolProperty(name="Scene Camera", description="Refine along the scene camera's animation")

    def draw(self, context: Any) -> None:
        self.layout.prop(self, "beside_path")
        row = self.layout.row()
        row.active = self.beside_path
        row.prop(self, "reach")
        self.layout.prop(self, "use_camera")

    def run(self, context: Any) -> None:
        if self.use_camera and not context.scene.camera:
            raise UserError("The scene has no camera.", "Add one, or turn off Scene Camera.")
        if not (self.beside_path or self.use_camera):
            raise UserError("There is no camera to refine for.", "Turn on Beside the Path or Scene Camera.")
        job = WorldJob(self.bl_label, context.scene, world_in(context).folder)
        options = [f"--reach={self.reach:.2f}" if self.beside_path else "--trajectory=none"]
        if self.use_camera:
            write_json(
                job.scratch / "camera.json", scene_camera_poses(context.scene, active_world(context.scene))
            )
            options.append(f"--camera={job.scratch / 'camera.json'}")
        job.build("refine", job.folder, *options)
        jobs.start(job)


class ShowRefinement(Action):
    """Switch between the refined world and the world as generated, in the scene and in exports"""

    bl_idname, bl_label = "sphericaldreamer.show_refinement", "Show Refinement"
    needs = (*WORKER, has_world)

    show: hidden(BoolProperty, "Show", "Use the refined layer")

    def run(self, context: Any) -> None:
        run_command(context, self.bl_label, "refine", "--on" if self.show else "--off")
