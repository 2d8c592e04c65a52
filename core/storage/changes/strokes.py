"""What the user has circled, and what is to become of it. Blender reads these too."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...geometry.projection import lengths
from ...route.frames import Frame, numbers_from, point_of
from ...spec import Point
from ...types import Array

ERASE, COMPOSE, PAINT, FLATTEN = "erase", "compose", "paint", "flatten"
KINDS = ERASE, COMPOSE, PAINT, FLATTEN


def aimed_along(rays: Array) -> tuple[float, float]:
    """Return the yaw and pitch of the middle of (N, 3) rays."""
    rays = rays / lengths(rays)[:, None]
    x, y, z = rays.min(axis=0) + rays.max(axis=0)
    yaw, pitch = np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))]).round(3).tolist()
    return yaw, pitch


@dataclass(frozen=True)
class Stroke:
    """It is stored in the frame of its `owner`, so it goes where that stop or link does."""

    kind: str
    eye: Point
    yaw: float  # Degrees, toward the middle of the lasso.
    pitch: float
    outline: tuple[tuple[float, float], ...]  # Right and down, on the plane one metre ahead.
    seed: int = 0
    prompt: str = ""
    owner: str = ""  # The stop or link that most of it lay on.
    picture: str = ""  # A key of what that showed.
    parts: tuple[str, ...] = ()  # The owners of all that it reached.
    distance: float = 0.0  # m to what was circled.

    def carried(self, frame: Frame) -> "Stroke":
        eye = point_of(frame.apply(numbers_from(self.eye, 3)))
        return replace(self, eye=eye, yaw=round(self.yaw + frame.yaw, 4))

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Stroke":
        outline = tuple((x, y) for x, y in numbers_from(data["outline"], -1, 2).tolist())
        yaw, pitch, distance = numbers_from([data["yaw"], data["pitch"], data["distance"]], 3).tolist()
        if data["kind"] not in KINDS or len(set(outline)) < 3 or int(data["seed"]) < 0 or distance <= 0:
            raise ValueError("a stroke has no known kind, outline, seed or distance")
        prompt, owner, picture = (str(data[name]) for name in ("prompt", "owner", "picture"))
        pose = point_of(numbers_from(data["eye"], 3)), yaw, pitch
        parts = tuple(map(str, data["parts"]))
        return cls(data["kind"], *pose, outline, int(data["seed"]), prompt, owner, picture, parts, distance)


Strokes = tuple[Stroke, ...]


@dataclass(frozen=True)
class StrokeChange:
    """One stroke was added, tried again or dropped."""

    index: int
    was: Stroke | None = None  # None if it was added.
    drops: bool = False

    def taken_back(self, after: Strokes) -> Strokes:
        later = after[self.index + (not self.drops) :]
        return (*after[: self.index], *([self.was] if self.was else []), *later)

    @property
    def words(self) -> str:
        verb = "dropping of " if self.drops else "another try of " if self.was else ""
        return f"{verb}stroke {self.index}"

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "StrokeChange":
        return cls(int(data["index"]), data["was"] and Stroke.from_json(data["was"]), bool(data["drops"]))
