"""What all operators share: a reason when they are disabled, and mistakes shown with their cure."""

# pyright: reportInvalidTypeForm=false

from pathlib import Path
from typing import Any, ClassVar

import bpy
from bpy.props import BoolProperty, CollectionProperty, StringProperty

from ..core.errors import UserError
from ..sphericaldreamer_addon.preferences import chosen_path
from ..sphericaldreamer_addon.running import environment, jobs
from ..sphericaldreamer_addon.scene.world_links import active_world, objects_of, world_of


def idle(_: Any) -> str | None:
    return f"Wait for {jobs.status.job.title}, or cancel it" if jobs.status.job else None


def set_up(_: Any) -> str | None:
    return None if environment.is_usable() else "Press Set Up first"


def object_mode(context: Any) -> str | None:
    return None if context.mode == "OBJECT" else "Switch to Object Mode first"


def in_viewport(context: Any) -> str | None:
    return None if context.area and context.area.type == "VIEW_3D" else "Use this in the 3D Viewport"


def has_collection(context: Any) -> str | None:
    return None if active_world(context.scene) else "Generate or open a world first"


def has_world(context: Any) -> str | None:
    if not (collection := active_world(context.scene)):
        return has_collection(context)
    try:
        world_of(collection)
    except UserError as error:
        return str(error)
    return None


def has_points(context: Any) -> str | None:
    collection = active_world(context.scene)
    return None if collection and objects_of(collection, "part") else "The world has no points yet"


def is_complete(context: Any) -> str | None:
    return has_world(context) or (
        None if world_of(active_world(context.scene)).complete else "Finish the world first"
    )


def hands_free(context: Any) -> str | None:
    """While a handle is out, its sphere only seems to stand there."""
    collection = active_world(context.scene)
    return "Apply or cancel the move first" if collection and objects_of(collection, "handle") else None


WORKER = (idle, set_up, object_mode, hands_free)


class Action(bpy.types.Operator):
    """Subclasses define `run`. Each of `needs` returns what is lacking, or None."""

    needs: ClassVar[tuple[Any, ...]] = ()

    @classmethod
    def obstacle(cls, context: Any) -> str | None:
        return next(filter(None, (need(context) for need in cls.needs)), None)

    @classmethod
    def poll(cls, context: Any) -> bool:
        if reason := cls.obstacle(context):
            cls.poll_message_set(reason)
        return not reason

    def run(self, context: Any) -> None:
        raise NotImplementedError

    def execute(self, context: Any) -> set[str]:
        try:
            self.run(context)
        except (UserError, OSError) as error:
            jobs.status.error = jobs.explained(error)
            jobs.redraw()
            self.report({"ERROR"}, str(jobs.status.error))
            return {"CANCELLED"}
        return {"FINISHED"}


class Dialog(Action):
    def invoke(self, context: Any, event: Any) -> set[str]:
        return context.window_manager.invoke_props_dialog(self, confirm_text=self.bl_label)


class Browser(Action):
    def invoke(self, context: Any, event: Any) -> set[str]:
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}


def hidden(kind: Any, name: str, description: str, **options: Any) -> Any:
    """Make a property that a button sets, and that Blender must not remember for the next call."""
    return kind(name=name, description=description, options={"HIDDEN", "SKIP_SAVE"}, **options)


def only(kind: str) -> Any:
    """Make the file browser list one kind of thing."""
    return hidden(BoolProperty, "Filter", f"List {kind}", default=True)


class SourceBrowser(Browser):
    directory: hidden(StringProperty, "Folder", "Where the files are", subtype="DIR_PATH")
    files: hidden(CollectionProperty, "Files", "The chosen files", type=bpy.types.OperatorFileListElement)
    filter_image: only("pictures")
    filter_movie: only("videos")
    filter_folder: only("folders")

    def sources(self) -> list[Path]:
        """Return the chosen files, or with none their folder."""
        if not self.directory:
            raise UserError("Nothing was chosen.", "Choose photographs, a video or a folder.")
        folder = chosen_path(self.directory)
        return [folder / file.name for file in self.files if file.name] or [folder]
