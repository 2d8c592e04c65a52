"""Edit the lists of the request: panoramas, the walk, stops and LoRAs."""

# pyright: reportInvalidTypeForm=false

from pathlib import Path
from typing import Any

import bpy
from bpy.props import CollectionProperty, EnumProperty, StringProperty

from ..core.models.presets import EXAMPLE_PROMPTS
from .base import Action, Browser, SourceBrowser, hidden, only

_EDITS = {
    "ADD": "Add a row",
    "REMOVE": "Remove the chosen row",
    "UP": "Move the chosen row up",
    "DOWN": "Move the chosen row down",
}


class AddPanoramas(Browser):
    """Choose one or more 360° photographs"""

    bl_idname, bl_label, bl_options = "sphericaldreamer.add_panoramas", "Add Panoramas", {"UNDO"}

    directory: hidden(StringProperty, "Folder", "Where the files are", subtype="DIR_PATH")
    files: hidden(CollectionProperty, "Files", "The chosen files", type=bpy.types.OperatorFileListElement)
    filter_image: only("pictures")
    filter_folder: only("folders")

    def run(self, context: Any) -> None:
        for file in self.files:
            if file.name:
                context.scene.sphericaldreamer.panoramas.add().path = str(Path(self.directory, file.name))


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
