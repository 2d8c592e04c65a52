"""Estimate the relative pose of two photographs by RANSAC, from matches of which many may be outliers."""

import pickle
import sys
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE, Popen
from typing import Final

import numpy as np

from ...errors import UserError
from ...geometry.projection import panorama_pixels
from ...types import Array
from .options import OPTIONS

_COMMAND = sys.executable, "-P", Path(__file__).with_name("colmap_child.py")
_OURS_FROM_COLMAP: Final = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])  # Its axes are right, down, ahead.
_WIDTH: Final = 2048  # Of the camera that pycolmap is told of; any would do.


class PoseSolver:
    """It starts its process when it is first asked, which in most worlds is never."""

    def __init__(self) -> None:
        self._child: Popen[bytes] | None = None

    def relative_pose(self, rays: Array, max_error: float) -> tuple[Array, Array] | None:
        """Return `cam1_from_cam2` and the unit baseline, for (N, 2, 3) rays and an error in radians."""
        self._child = self._child or Popen(_COMMAND, stdin=PIPE, stdout=PIPE)
        assert self._child.stdin and self._child.stdout
        pixels = np.stack(panorama_pixels(rays.astype(float), _WIDTH), axis=2).swapaxes(0, 1) + 0.5
        error, (least, most) = max_error * _WIDTH / (2 * np.pi), OPTIONS.trials
        ransac = {"max_error": error, "min_num_trials": least, "max_num_trials": most}
        try:
            pickle.dump((_WIDTH, *pixels, ransac), self._child.stdin)
            self._child.stdin.flush()
            found = pickle.load(self._child.stdout)
        except (EOFError, OSError) as cause:
            raise UserError(
                "pycolmap, which compares photographs, stopped or is not installed.",
                "Set up the environment again, or choose the layout open, which does without it.",
            ) from cause
        if found is None or not (length := np.linalg.norm(found[1])) > 0:
            return None
        return _OURS_FROM_COLMAP @ found[0] @ _OURS_FROM_COLMAP.T, _OURS_FROM_COLMAP @ found[1] / length

    def close(self) -> None:
        if self._child:
            with suppress(OSError), self._child:
                self._child.kill()
            self._child = None
