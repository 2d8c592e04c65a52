"""How a camera moved between two photographs, from matches of which many may be wrong."""

import pickle
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np

from ...errors import UserError
from ...geometry.projection import panorama_pixels
from ...types import Array

_PROGRAM = Path(__file__).with_name("colmap_child.py")
_FROM_COLMAP = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])  # Its cameras' axes are right, down, ahead.
_WIDTH = 2048  # Of the camera that pycolmap is told of; any would do.


class MotionFinder:
    """Starts its process when it is first asked, which in most worlds is never."""

    def __init__(self) -> None:
        self._child: subprocess.Popen[bytes] | None = None

    def find(self, rays: Array, tolerance: float) -> tuple[Array, Array] | None:
        """A pair's turn and heading, from (N, 2, 3) rays that may miss by `tolerance` radians."""
        pipe = subprocess.PIPE
        self._child = self._child or subprocess.Popen(
            [sys.executable, "-P", _PROGRAM], stdin=pipe, stdout=pipe
        )
        assert self._child.stdin and self._child.stdout
        pixels = np.stack(panorama_pixels(rays.astype(float), _WIDTH), axis=2).swapaxes(0, 1) + 0.5
        try:
            pickle.dump((_WIDTH, *pixels, tolerance * _WIDTH / (2 * np.pi)), self._child.stdin)
            self._child.stdin.flush()
            found = pickle.load(self._child.stdout)
        except (EOFError, OSError) as error:
            raise UserError(
                "pycolmap, which compares photographs, stopped or is not installed.",
                "Set up the environment again, or choose the layout open, which does without it.",
            ) from error
        if found is None or not (length := np.linalg.norm(found[1])) > 0:
            return None
        return _FROM_COLMAP @ found[0] @ _FROM_COLMAP.T, _FROM_COLMAP @ found[1] / length

    def close(self) -> None:
        if self._child:
            with suppress(OSError), self._child:
                self._child.kill()
            self._child = None
