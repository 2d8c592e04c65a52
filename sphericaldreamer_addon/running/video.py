"""A video. It renders from a copy of the file, so the user's settings stay as they are."""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

import bpy

from ...core.storage.atomic import replacing
from .jobs import Job, status
from .spherical import mark_as_spherical

_SCRIPT = str(Path(__file__).parents[1] / "child" / "video.py")
_IN_BACKGROUND = ("--background", "--python-exit-code", "1", "--python", _SCRIPT, "--")


def _save_copy(path: str) -> None:
    """Save it without a thumbnail, for which Blender would draw the whole world again."""
    preferences = bpy.context.preferences
    kind, changed = preferences.filepaths.file_preview_type, preferences.is_dirty
    preferences.filepaths.file_preview_type = "NONE"
    try:
        bpy.ops.wm.save_as_mainfile(filepath=path, copy=True, compress=False)
    finally:
        preferences.filepaths.file_preview_type, preferences.is_dirty = kind, changed


class VideoJob(Job):
    title = "Video"

    def __init__(self, scene: Any, flight: Any, path: Path, **options: Any) -> None:
        """Film through the camera `flight` for as long as that moves, or with None the scene's own shot."""
        super().__init__()
        self._path, self._rendered = path, self.scratch / "video.mp4"
        lens = (flight or scene.camera).data
        is_wide = getattr(lens, "type", "") == "PANO" and lens.panorama_type == "EQUIRECTANGULAR"
        self._is_spherical = options["panoramic"] = options["panoramic"] or is_wide
        blend = str(self.scratch / "copy.blend")
        _save_copy(blend)
        shot = {"blend": blend, "scene": scene.name, "flight": flight and flight.name}
        program = [sys.executable, "-P", _SCRIPT]
        if bpy.app.binary_path:  # With the user's preferences, which say what Cycles renders on.
            program = [bpy.app.binary_path, *_IN_BACKGROUND]
        self.commands.append([*program, json.dumps(shot | options | {"out": str(self._rendered)})])

    def on_success(self) -> None:
        if self._is_spherical:
            mark_as_spherical(self._rendered)
        with replacing(self._path) as scratch:
            shutil.move(self._rendered, scratch)
        status.notes.append(f"Saved {self._path}.")
