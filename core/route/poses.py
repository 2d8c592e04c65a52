"""Where the photographs of a walk were taken. NumPy only: Blender reads this too."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from ..spec import PANORAMA_WIDTHS, Point
from ..validation import MAX_COORDINATE

YAW_STEP = 360 / min(PANORAMA_WIDTHS.values())  # Degrees. A turn by this moves whole pixels at any quality.
BY_EYE_HEIGHT, BY_GPS, BY_LENGTH, GUESSED = "eye height", "GPS", "length", "guess"  # What a scale rests on.


@dataclass(frozen=True)
class Pose:
    """Of one photograph, in its walk's own level axes."""

    walk: int  # The same for stops in a row that show one place, and another for the stops beside them.
    position: Point  # m
    yaw: float  # Degrees to the centre of the levelled panorama, in whole `YAW_STEP`s.
    tilt: Point  # A rotation vector, radians: it takes the photograph's directions to the levelled ones.
    height: float  # m from the camera down to the ground.
    scale: str = ""  # What its walk's size rests on. Older worlds do not say.
    back: int = 1  # Its link comes from the stop so many before it: more than 1 after a dead end.

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Pose":
        (x, y, z), (a, b, c) = (map(float, data[name]) for name in ("position", "tilt"))
        yaw, height, scale = float(data["yaw"]), float(data["height"]), str(data.get("scale", ""))
        pose = cls(int(data["walk"]), (x, y, z), yaw, (a, b, c), height, scale, int(data.get("back", 1)))
        if not (np.abs([*pose.position, *pose.tilt, pose.yaw, pose.height]) <= MAX_COORDINATE).all():
            raise ValueError("a pose is not made of finite numbers")
        return pose


def walks_of(poses: Sequence[Pose | None]) -> list[range]:
    """The indices of each run of stops that show one place."""
    runs = groupby(range(len(poses)), lambda index: (pose := poses[index]) and pose.walk)
    members = (list(run) for walk, run in runs if walk is not None)
    return [range(run[0], run[-1] + 1) for run in members if len(run) > 1]
