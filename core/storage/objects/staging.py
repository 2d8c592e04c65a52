"""What a Blender scene holds that the world folder does not. The add-on writes it for one export."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from ...errors import UserError
from ...spec import Label, label_from
from ...types import Array, PointCloud
from ..atomic import write_json
from ..packed import read_npz


@dataclass(frozen=True)
class Shot:
    """The user's own camera in the scene's axes. It looks along its -Z, with its +Y up."""

    times: list[float]  # Seconds
    positions: list[list[float]]
    turns: list[list[float]]  # Quaternions, w last.
    fov: float  # Radians, vertical.
    aspect: float  # Width over height.

    def __post_init__(self) -> None:
        count = len(self.times)
        if (np.shape(self.positions), np.shape(self.turns)) != ((count, 3), (count, 4)):
            raise ValueError("its camera has not one pose for each time")


@dataclass(frozen=True)
class Staging:
    """The default is the world just as its folder has it."""

    edited: dict[str, Path] = field(default_factory=dict)  # By part: its points as the user has them.
    hidden: tuple[str, ...] = ()  # Objects and their copies, by name.
    as_found: bool = False  # Every object where it was found, for Blender to place them itself.
    shot: Shot | None = None  # It takes the place of the fly-through.
    labels: tuple[Label, ...] | None = None  # In the world's frame. They take the place of the stops' own.

    def write(self, path: Path) -> None:
        edited = {part: file.name for part, file in self.edited.items()}
        write_json(path, asdict(self) | {"edited": edited})

    @staticmethod
    def read(path: Path | None) -> "Staging":
        if path is None:
            return Staging()
        try:
            data = json.loads(path.read_bytes())
            edited = {part: path.with_name(name) for part, name in data["edited"].items()}
            shot = Shot(**data["shot"]) if data.get("shot") else None
            labels = None if data.get("labels") is None else tuple(map(label_from, data["labels"]))
            return Staging(edited, tuple(map(str, data["hidden"])), bool(data["as_found"]), shot, labels)
        except (AttributeError, KeyError, OSError, TypeError, ValueError) as error:
            raise UserError(
                f"{path} is no description of a scene: {error}.", "Export from Blender."
            ) from error


def write_edited(path: Path, cloud: PointCloud, sources: Array) -> None:
    """`sources` are the points' indices in the part's own file, or -1 where that is not known."""
    np.savez(path, sources=sources, **vars(cloud))


def read_edited(path: Path) -> tuple[PointCloud, Array]:
    arrays = read_npz(path)
    sources = arrays.pop("sources")
    return PointCloud(**arrays), sources
