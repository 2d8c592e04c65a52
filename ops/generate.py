"""Ask for a world and make it, or open one that exists."""

# pyright: reportInvalidTypeForm=false

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, CollectionProperty, EnumProperty, StringProperty

from ..core.models.presets import EXAMPLE_PROMPTS
from ..core.spec import EXAMPLE_PANORAMAS, Point, Stop, WorldSpec
from ..core.storage.manifest import open_world
from ..core.storage.world import MANIFEST
from ..sphericaldreamer_addon import request
from ..sphericaldreamer_addon.preferences import chosen_path
from ..sphericaldreamer_addon.running import jobs
from ..sphericaldreamer_addon.running.worker import WorldJob, load_world, show_world
from ..sphericaldreamer_addon.scene.world_links import active_world, collection_for, folder_of, link_folder
from .base import (
    WORKER,
    Action,
    Browser,
    SourceBrowser,
    has_collection,
    has_world,
    hidden,
    idle,
    object_mode,
    only,
)

_EDITS = {
    "ADD": "Add a row",
    "REMOVE": "Remove the chosen row",
    "UP": "Move the chosen row up",
    "DOWN": "Move the chosen row down",
}


def _start(
    scene: Any, spec: WorldSpec, origin: Point | None, options: Sequence[str], panoramas_only: bool
) -> None:
    folder = request.folder_for(scene, spec, list(options))
    if (folder / MANIFEST).is_file():  # It may have been rerolled or extended since; that must not be undone.
        world = open_world(folder)
        if all(world.file(stop.file or MANIFEST).is_file() for stop in world.spec.stops):
            spec = world.spec
        show_world(scene, folder, origin)
        scene.sphericaldreamer.world = collection_for(scene, folder)
        if world.complete:
            jobs.status.error = None
            jobs.status.notes = ["This world is already made. Change the seed to get another."]
            return
    job = WorldJob("Generate", scene, folder, origin)
    job.generate(spec, panoramas_only, options)
    jobs.start(job)


class Generate(Action):
    """Make the world, or resume it after a cancel or a crash"""

    bl_idname, bl_label = "sphericaldreamer.generate", "Generate"
    needs = (*WORKER, lambda context: request.missing_source(context.scene.sphericaldreamer))

    panoramas_only: hidden(BoolProperty, "Panoramas Only", "Stop after the panoramas")

    @classmethod
    def description(cls, _: Any, properties: Any) -> str:
        first = "Make only the panoramas, to keep, redo or reorder before the 3D work"
        return first if properties.panoramas_only else ""

    def run(self, context: Any) -> None:
        options = request.model_options(context.scene.sphericaldreamer)
        _start(context.scene, *request.requested_world(context), options, self.panoramas_only)


class TryExample(Action):
    """Make a three-sphere draft from panoramas that come with Blender. It needs no graphics card"""

    bl_idname, bl_label = "sphericaldreamer.try_example", "Try the Example"
    needs = WORKER

    @classmethod
    def description(cls, _context: Any, _properties: Any) -> str:
        return "\n".join([f"{cls.__doc__}.", *request.download_facts(request.presets_for("auto", False))])

    def run(self, context: Any) -> None:
        settings = context.scene.sphericaldreamer
        files = [str(request.bundled_panorama(name)) for name in EXAMPLE_PANORAMAS]
        if settings.source == "PANORAMAS" and not settings.panoramas and not settings.stops:
            # An empty form shows how the example is made, and Generate then resumes it.
            for file in files:
                settings.panoramas.add().path = file
            settings.spheres, settings.quality = len(files), "draft"
        _start(context.scene, WorldSpec(tuple(map(Stop, files)), quality="draft"), None, (), False)


class _FolderBrowser(Browser):
    directory: hidden(StringProperty, "Folder", f"The folder that holds {MANIFEST}", subtype="DIR_PATH")
    filter_folder: only("folders")

    def folder(self) -> Path:
        return open_world(chosen_path(self.directory).resolve()).folder


class OpenWorld(_FolderBrowser):
    """Load a world's folder, such as one made on another computer"""

    bl_idname, bl_label, bl_options = "sphericaldreamer.open_world", "Open World", {"UNDO"}
    needs = (object_mode,)

    def run(self, context: Any) -> None:
        load_world(self.bl_label, context.scene, self.folder())


class FindFolder(_FolderBrowser):
    """Say where this world's folder has moved to"""

    bl_idname, bl_label, bl_options = "sphericaldreamer.find_folder", "Find Folder", {"UNDO"}
    needs = (idle, object_mode, has_collection)

    def run(self, context: Any) -> None:
        link_folder(active_world(context.scene), self.folder(), bpy.data.filepath)


class Reload(Action):
    """Load the parts that have changed in the world's folder"""

    bl_idname, bl_label, bl_options = "sphericaldreamer.reload", "Reload", {"UNDO"}
    needs = (object_mode, has_world)

    def run(self, context: Any) -> None:
        load_world(self.bl_label, context.scene, folder_of(active_world(context.scene)))


class AddPanoramas(Browser):
    """Choose one or more 360° photographs"""

    bl_idname, bl_label, bl_options = "sphericaldreamer.add_panoramas", "Add Panoramas", {"UNDO"}

    directory: hidden(StringProperty, "Folder", "Where the files are", subtype="DIR_PATH")
    files: hidden(CollectionProperty, "Files", "The chosen files", type=bpy.types.OperatorFileListElement)
    filter_image: only("pictures")
    filter_folder: only("folders")

    def run(self, context: Any) -> None:
        settings = context.scene.sphericaldreamer
        for file in self.files:
            if file.name:
                settings.panoramas.add().path = str(Path(self.directory, file.name))
        settings.spheres = max(settings.spheres, len(settings.panoramas))  # Or the last would be left out.


class AddWalk(SourceBrowser):
    """Choose a walk's 360° photographs, or a 360° video. With no file chosen, the whole folder is taken"""

    bl_idname, bl_label, bl_options = "sphericaldreamer.add_walk", "Add Walk", {"UNDO"}

    def run(self, context: Any) -> None:
        for path in self.sources():
            context.scene.sphericaldreamer.walk.add().path = str(path)


class EditList(Action):
    """Add, remove or move a row"""

    bl_idname, bl_label, bl_options = "sphericaldreamer.edit_list", "Edit List", {"UNDO", "INTERNAL"}

    rows: hidden(StringProperty, "List", "The name of the list")
    edit: hidden(StringProperty, "Edit", "ADD, REMOVE, UP or DOWN")

    @classmethod
    def description(cls, _: Any, properties: Any) -> str:
        return _EDITS[properties.edit]

    def run(self, context: Any) -> None:
        settings = context.scene.sphericaldreamer
        rows, index = getattr(settings, self.rows), getattr(settings, f"{self.rows}_index")
        target = index + {"UP": -1, "DOWN": 1}.get(self.edit, 0)
        if self.edit == "ADD":
            rows.add()
            target = len(rows) - 1
        elif self.edit == "REMOVE":
            rows.remove(index)
        elif 0 <= target < len(rows):
            rows.move(index, target)
        setattr(settings, f"{self.rows}_index", max(0, min(target, len(rows) - 1)))


class ExamplePrompt(Action):
    """Fill in an example, in place of the prompt and the stops"""

    bl_idname, bl_label, bl_options = "sphericaldreamer.example_prompt", "Example Prompts", {"UNDO"}

    example: EnumProperty(
        name="Example",
        description="Which example",
        items=[(title, title, ". Then: ".join(prompts)) for title, prompts in EXAMPLE_PROMPTS.items()],
    )

    def run(self, context: Any) -> None:
        settings, prompts = context.scene.sphericaldreamer, EXAMPLE_PROMPTS[self.example]
        settings.source, settings.prompt = "PROMPT", prompts[-1]
        settings.stops.clear()
        if len(prompts) > 1:
            settings.spheres = max(settings.spheres, len(prompts))
            for prompt in prompts:
                settings.stops.add().prompt = prompt
