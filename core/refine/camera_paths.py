"""A user's camera as JSON: a list of `{"position": [x, y, z], "yaw": degrees, "pitch": degrees}`."""

import json
from pathlib import Path

from ..errors import UserError
from ..spec import MAX_COORDINATE
from .trajectories import Pose

MAX_BYTES = 32_000_000  # An hour at 60 frames a second.
_CURE = 'Give a list of poses such as {"position": [2, 1, 1.7], "yaw": 30, "pitch": -10}.'


def _pose(position: list[float], yaw: float = 0.0, pitch: float = 0.0) -> Pose:
    x, y, z = position
    if not all(isinstance(value, int | float) for value in (x, y, z, yaw, pitch)):
        raise ValueError(f"the pose at {position} holds something that is not a number")
    if not (all(abs(value) <= MAX_COORDINATE for value in (x, y, z, yaw)) and abs(pitch) <= 90):
        raise ValueError(f"the pose at {position} is out of range")
    return Pose((float(x), float(y), float(z)), float(yaw), float(pitch))


def read_camera_path(path: Path) -> list[Pose]:
    if path.stat().st_size > MAX_BYTES:
        raise UserError(
            f"{path} is larger than {MAX_BYTES // 10**6} MB.", "Give fewer poses; one a metre is enough."
        )
    try:
        poses = [_pose(**pose) for pose in json.loads(path.read_bytes())]
    except (RecursionError, TypeError, ValueError) as error:
        raise UserError(f"{path} cannot be read as a camera ({error}).", _CURE) from error
    if not poses:
        raise UserError(f"{path} holds no poses.", _CURE)
    return poses
