"""The objects of a part, as its `sheets/index.json` lists them and as the user has placed them.

Blender reads these too, so NumPy is all this may use.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from ...route.frames import Frame
from ...types import Array, PointCloud
from .changes import AS_FOUND, Change, read_changes
from .outlines import Identity, matches
from .placements import Placement, Stand
from .records import Folder, identity_from, numbers, read_records

INDEX = "sheets/index.json"
CURE = "Generate the world again; finished work is kept."


@dataclass(frozen=True)
class WorldObject:
    """A rock, a tree or a chair. Its sheet and its points are stored where it was found."""

    name: str  # `object_<its stop's id>_<its bearing>`
    identity: Identity
    stand: Stand
    sheet: str  # The name of its sheet.
    points: tuple[int, int] = (0, 0)  # Its first point in the part's file, and the one after its last.
    placements: tuple[Placement, ...] = AS_FOUND

    @property
    def rest(self) -> Array:
        """Return the 4×4 `world_from_object` as it was found. Its origin is its foot, and Z is up."""
        return self.stand.matrix(Placement())

    @property
    def copies(self) -> dict[str, Array]:
        """Return each copy's name and 4×4 `world_from_object`. A deleted object has none."""
        return {copy_name(self.name, k): self.stand.matrix(place) for k, place in enumerate(self.placements)}

    @property
    def moves(self) -> list[Array]:
        """Return for each copy a 4×4 from where it was found to where that copy stands."""
        return [matrix @ np.linalg.inv(self.rest) for matrix in self.copies.values()]

    @property
    def is_changed(self) -> bool:
        return self.placements != AS_FOUND

    @property
    def has_left(self) -> bool:
        """Tell whether no copy stands as it was found. Even a turned one uncovers what it hid."""
        return Placement() not in self.placements

    def carried(self, frame: Frame) -> "WorldObject":
        return replace(self, stand=self.stand.carried(frame))

    def placed(self, placements: Sequence[Placement]) -> Change:
        return Change(self.name, self.identity, tuple(placements))

    def to_json(self) -> dict[str, Any]:
        """Leave its placements out."""
        stored = {"name": self.name, "sheet": self.sheet, "points": self.points}
        return stored | asdict(self.stand) | asdict(self.identity)

    @staticmethod
    def from_json(data: dict[str, Any]) -> "WorldObject":
        stand = Stand(numbers(data["station"], 3), numbers([data["yaw"]], 1)[0], numbers(data["foot"], 3))
        first, end = map(int, data["points"])
        return WorldObject(str(data["name"]), identity_from(data), stand, str(data["sheet"]), (first, end))


def copy_name(name: str, index: int) -> str:
    """Number a copy as Blender does."""
    return f"{name}.{index:03d}" if index else name


def listed_objects(world: Folder, folder: str) -> list[WorldObject]:
    """Read them as they were found. `folder` is a part, or its refined twin."""
    path = world.file(folder, INDEX)
    stored = read_records(path, "objects", WorldObject.from_json, CURE, ("files", "unfinished"))
    return [thing.carried(world.world_from_part(folder)) for thing in stored]


def with_changes(found: Sequence[WorldObject], changes: Sequence[Change]) -> list[WorldObject]:
    """A changed object keeps its name, though its bearing differs a little from one quality to another."""
    own = matches([change.identity for change in changes], [thing.identity for thing in found])
    placed = []
    for index, thing in enumerate(found):
        if index in own:
            placed.append(
                replace(thing, name=changes[own[index]].name, placements=changes[own[index]].placements)
            )
        else:
            taken = any((c.name, c.identity.picture) == (thing.name, thing.identity.picture) for c in changes)
            placed.append(replace(thing, name=thing.name + "_new" * taken, placements=AS_FOUND))
    return placed


def objects_in(world: Folder, part: str, coarse: bool = False) -> list[WorldObject]:
    """List a part's objects, also deleted ones: as shown, or as generated if `coarse`."""
    found = listed_objects(world, part if coarse else world.shown(part))
    return with_changes(found, read_changes(world)) if found else []


def transformed(positions: Array, matrix: Array) -> Array:
    return (positions @ matrix[:3, :3].T + matrix[:3, 3]).astype(np.float32)


def growth_of(move: Array) -> float:
    """Return the greatest stretch. Radii grow by it, or gaps would open along it."""
    return float(np.linalg.norm(move[:3, :3], 2))


def moved_points(cloud: PointCloud, move: Array) -> PointCloud:
    radii = cloud.radii * np.float32(growth_of(move))
    return replace(cloud, positions=transformed(cloud.positions, move), radii=radii)


def placed_points(
    cloud: PointCloud, objects: Sequence[WorldObject], sources: Array | None = None
) -> PointCloud:
    """Move objects' points. `sources` are their indices in the part's file, if it is not whole."""
    if not (changed := [thing for thing in objects if thing.is_changed]):
        return cloud
    sources = np.arange(len(cloud)) if sources is None else sources
    stays, copies = np.ones(len(cloud), bool), []
    for thing in changed:
        own = (sources >= thing.points[0]) & (sources < thing.points[1])
        stays &= ~own
        copies += [moved_points(cloud.select(own), move) for move in thing.moves]
    return PointCloud.join([cloud.select(stays), *copies])
