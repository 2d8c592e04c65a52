"""This program answers each pair of pixel lists on its input with their relative pose, by pycolmap.

pycolmap must not share a process with torch. On a Mac each brings its own OpenMP, and the second aborts.
"""

import os
import pickle
import signal
import sys
import zlib  # noqa: F401  If pycolmap loads before zlib does, the heap is corrupted.
from contextlib import suppress
from importlib import import_module
from typing import Any


def _relative_pose(width: int, first: Any, second: Any, ransac: dict[str, float]) -> tuple[Any, Any] | None:
    colmap = import_module("pycolmap")
    camera = colmap.Camera(model="EQUIRECTANGULAR", width=width, height=width // 2, params=[width, width / 2])
    views = camera, first, camera, second
    if not (rough := colmap.estimate_relative_pose(*views, colmap.RANSACOptions(random_seed=0, **ransac))):
        return None
    found = colmap.refine_relative_pose(rough["cam2_from_cam1"], *views, rough["inlier_mask"]) or rough
    cam1_from_cam2 = found["cam2_from_cam1"].inverse()
    return cam1_from_cam2.rotation.matrix(), cam1_from_cam2.translation.copy()


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # It ends with its input, however its parent ends.
    with suppress(EOFError, BrokenPipeError), os.fdopen(os.dup(1), "wb") as answers:
        os.dup2(2, 1)  # What the library prints is no answer.
        while True:
            pickle.dump(_relative_pose(*pickle.load(sys.stdin.buffer)), answers)
            answers.flush()
