"""A video of the fly-through. It renders from a copy of the file, so the user's settings stay as they are."""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

import bpy

from ...core.storage.atomic import replacing
from .jobs import Job, status

_SCRIPT = str(Path(__file__).parents[1] / "child" / "video.py")


class VideoJob(Job):
    title = "Video"

    def __init__(self, scene: Any, camera: Any, path: Path, **options: Any) -> None:
        super().__init__()
        self._path, self._rendered = path, self.scratch / "video.mp4"
        blend = str(self.scratch / "copy.blend")
        bpy.ops.wm.save_as_mainfile(filepath=blend, copy=True, compress=False)
        request = {
            "blend": blend,
            "scene": scene.name,
            "camera": camera.name,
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
        with replacing(self._path) as scratch:
            shutil.move(self._rendered, scratch)
        status.notes.append(f"Saved {self._path}.")
