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


def _save_copy(path: str) -> None:
    """Without a thumbnail, for which Blender would draw the whole world again."""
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
        """Through the camera `flight` for as long as that moves, or with None the scene's own shot."""
        super().__init__()
        self._path, self._rendered = path, self.scratch / "video.mp4"
        lens = (flight or scene.camera).data
        options["panoramic"] |= (
            getattr(lens, "type", "") == "PANO" and lens.panorama_type == "EQUIRECTANGULAR"
        )
        self._is_spherical = options["panoramic"]
        blend = str(self.scratch / "copy.blend")
        _save_copy(blend)
        request = {
            "blend": blend,
            "scene": scene.name,
            "flight": flight and flight.name,
            "out": str(self._rendered),
            **options,
        }
        if bpy.app.binary_path:  # With the user's preferences, which say what Cycles renders on.
            program = [
                bpy.app.binary_path,
                "--background",
                "--python-exit-code",
                "1",
                "--python",
                _SCRIPT,
                "--",
            ]
        else:
            program = [sys.executable, "-P", _SCRIPT]
        self.commands.append([*program, json.dumps(request)])

    def on_success(self) -> None:
        if self._is_spherical:
            mark_as_spherical(self._rendered)
        with replacing(self._path) as scratch:
            shutil.move(self._rendered, scratch)
        status.notes.append(f"Saved {self._path}.")
