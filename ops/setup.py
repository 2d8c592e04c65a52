"""The private environment, and the running job."""

from typing import Any, ClassVar

import bpy

from ..sphericaldreamer_addon.preferences import preferences
from ..sphericaldreamer_addon.running import environment, jobs, worker
from .base import Action, idle, set_up


def _online(_: Any) -> str | None:
    return None if bpy.app.online_access else "Allow online access first"


class SetUp(Action):
    """Download a private Python with PyTorch, or finish or repair it. Blender's own is not touched"""

    bl_idname, bl_label = "sphericaldreamer.set_up", "Set Up"
    needs = (idle, _online)

    def run(self, context: Any) -> None:
        jobs.start(environment.SetUp())


class _Deletion(Action):
    folders: ClassVar[Any]  # A static method that lists them.

    def invoke(self, context: Any, event: Any) -> set[str]:
        message = f"Delete {' and '.join(map(str, self.folders()))}?"
        return context.window_manager.invoke_confirm(self, event, message=message)

    def run(self, context: Any) -> None:
        environment.uninstall(self.folders())


class Uninstall(_Deletion):
    """Delete the private Python. Worlds and downloaded models stay"""

    bl_idname, bl_label = "sphericaldreamer.uninstall", "Uninstall"
    needs = (idle, lambda _: None if environment.installations() else "Nothing is installed")
    folders = staticmethod(environment.installations)


class DeleteFormer(_Deletion):
    """Delete the private Pythons that an earlier version of this add-on left in Blender's own folders"""

    bl_idname, bl_label = "sphericaldreamer.delete_former", "Delete Old Copies"
    needs = (idle, lambda _: None if environment.former_roots() else "There is none")
    folders = staticmethod(environment.former_roots)


class CheckCluster(Action):
    """Ask the cluster for its workers' cards, and for the presets that they can run"""

    bl_idname, bl_label = "sphericaldreamer.check_cluster", "Check Cluster"
    needs = (idle, set_up, lambda _: None if preferences().cluster else "Choose a connection file first")

    def run(self, context: Any) -> None:
        job = worker.WorkerJob(self.bl_label, context.scene)
        job.build("doctor")
        jobs.start(job)


class Cancel(Action):
    """Stop now. Finished work is kept, and the same button resumes"""

    bl_idname, bl_label = "sphericaldreamer.cancel", "Cancel"
    needs = (lambda _: None if jobs.status.job else "Nothing is running",)

    def run(self, context: Any) -> None:
        jobs.cancel()


class Dismiss(Action):
    """Hide these messages"""

    bl_idname, bl_label = "sphericaldreamer.dismiss", "Dismiss"

    def run(self, context: Any) -> None:
        jobs.status.error, jobs.status.notes = None, []


class PasteToken(Action):
    """Use the Hugging Face token on the clipboard for gated models, until Blender closes. It is not saved"""

    bl_idname, bl_label = "sphericaldreamer.paste_token", "Paste Token"

    def run(self, context: Any) -> None:
        worker.remember_token(context.window_manager.clipboard)
