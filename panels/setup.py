"""Set Up, as the sidebar and the preferences show it."""

# pyright: reportInvalidTypeForm=false

from typing import Any

import bpy
from bpy.props import EnumProperty, StringProperty

from ..core.cluster.connection import KEY_FOR_FILE, is_key
from ..core.errors import UserError
from ..sphericaldreamer_addon.preferences import EXTENSION
from ..sphericaldreamer_addon.running import environment, jobs, worker
from .status import draw_status
from .widgets import button, paragraph

_STATES = {
    "MISSING": ("SphericalDreamer needs its own Python with PyTorch.", "Set Up"),
    "UNFINISHED": ("Set Up has not finished.", "Resume Set Up"),
    "OUTDATED": ("This version or PyTorch build needs other packages.", "Update"),
    "MISPLACED": (
        "The private Python lies in Blender's own folder, where upgrading Blender breaks it. "
        "Replace It sets one up outside, then deletes this one.",
        "Replace It",
    ),
    "READY": ("Set up and ready.", "Repair"),
}


def draw_setup(layout: Any, context: Any) -> None:
    state = environment.state()
    if state == "OWN":
        paragraph(layout, "Using your own Python.")
        return
    if isinstance(jobs.status.job, environment.SetUp):
        return
    message, label = _STATES[state]
    paragraph(layout, message)
    if state != "READY":
        paragraph(layout, environment.SIZES, quiet=True)
    if not bpy.app.online_access:
        if bpy.app.online_access_override:
            paragraph(layout, "Blender was started in offline mode. Start it without that option.")
        else:
            layout.prop(context.preferences.system, "use_online_access", text="Allow Online Access")
    row = layout.row()
    row.scale_y = 1.5
    button(row, "set_up", label, "IMPORT")


def draw_leftovers(layout: Any, context: Any) -> None:
    """Beside an environment that works, show what an earlier version has left to put right."""
    if environment.state() == "MISPLACED":
        draw_setup(layout.box(), context)
    elif folders := environment.former_roots():
        box = layout.box()
        paragraph(box, "An earlier version left a private Python of some gigabytes in:", *map(str, folders))
        button(box, "delete_former", icon="TRASH")


def _refuse_key(preferences: Any, _context: Any) -> None:
    """The preferences are saved as a .blend, and a command is written to the log."""
    if is_key(preferences.cluster):
        preferences.cluster, jobs.status.error = "", UserError(*KEY_FOR_FILE)


class Preferences(bpy.types.AddonPreferences):
    bl_idname = EXTENSION

    environment_folder: StringProperty(
        name="Install In",
        description="Where the private Python goes, such as another drive. Empty uses your data folder",
        subtype="DIR_PATH",
    )
    torch_build: EnumProperty(
        name="PyTorch Build",
        description="Which PyTorch Set Up installs",
        items=[
            ("AUTO", "For This Computer", "CUDA, ROCm, Apple or CPU, by the graphics card and its driver"),
            ("CPU", "CPU Only", "The smallest download. Enough for your own panoramas"),
            (
                "INDEX",
                "From the Package Index",
                "For networks that reach a Python package index but not PyTorch's own",
            ),
        ],
    )
    model_cache: StringProperty(
        name="Model Cache",
        description="Where models are downloaded to. Empty shares your Hugging Face cache",
        subtype="DIR_PATH",
    )
    cluster: StringProperty(
        name="Cluster",
        description="Run the models on other computers' cards: the connection file that "
        "`sphericaldreamer serve` wrote there, or a scheduler's address. Empty runs them here",
        subtype="FILE_PATH",
        update=_refuse_key,
    )
    python: StringProperty(
        name="Own Python",
        description="A Python program that has this project's dependencies, used in place of the private one",
        subtype="FILE_PATH",
    )

    def draw(self, context: Any) -> None:
        layout = self.layout
        draw_setup(layout, context)
        if environment.installations():
            button(layout, "uninstall", icon="TRASH")
        if jobs.status.job or jobs.status.error or jobs.status.notes:
            draw_status(layout.box())
        fields = layout.column()
        fields.use_property_split = True
        for name in ("environment_folder", "torch_build", "model_cache", "python", "cluster"):
            fields.prop(self, name)
        if self.cluster:
            button(layout, "check_cluster", icon="NETWORK_DRIVE")
        label = "Token Pasted" if worker.secrets else "Paste Hugging Face Token"
        button(layout, "paste_token", label, "PASTEDOWN")
