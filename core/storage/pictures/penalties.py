"""A captured stop's `penalty.png`: how badly it sees each of its pixels, as a log distance."""

from pathlib import Path
from typing import Final

import numpy as np

from ...types import Array
from ..images import read_pixels

PENALTY: Final = "penalty.png"
LEVELS: Final = 50  # To a unit of cost.


def read_penalty(path: Path) -> Array:
    return read_pixels(path)[..., 0] / np.float32(LEVELS)
