"""Read a world of format 1 or 2 as one of today's, without writing to it. NumPy only: Blender does so too."""

import json
import re
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ...route.frames import Frame
from ...route.poses import Pose
from ...spec import WorldSpec
from ...types import Array, PointCloud
from ..changes.past import Past, version_name
from ..ply import mapped_points, read_points
from ..world import HISTORY, POINTS, World, cure_for, inside, stop_owner
from .past import past_from_format_2
from .safe_region import from_widths

_PARTS_FORMAT = "parts_format"  # In today's manifest, until the world is first changed.
_POINTS = "points.ply"
_FORMAT_1_SHEET = re.compile(
    r"(ground-surface|background-(wall|patches-\d)|foreground-(own|before|after)-(front|back))\.(png|exr)"
)


@dataclass
class OlderWorld(World):
    """A world whose parts an earlier release stored, in world coordinates."""

    parts_format: int = 2

    @property
    def is_outdated(self) -> bool:
        return self.parts_format == 1

    def world_from_part(self, part: str) -> Frame:
        return Frame()

    def unlisted_sheets(self, folder: str) -> list[str]:
        names = (path.name for path in self.file(folder, "sheets").glob("*"))
        return list(filter(_FORMAT_1_SHEET.fullmatch, names))

    def obsolete_files(self) -> tuple[str, ...]:
        return _POINTS, "blended_depth.exr"

    def _is_packed(self, folder: str) -> bool:
        """A twin that is made for such a world has today's files."""
        return self.file(folder, POINTS).is_file()

    def _records(self, folder: str) -> Array:
        return mapped_points(self.file(folder, _POINTS), cure_for(folder))

    def _own_points(self, folder: str, every: int) -> PointCloud:
        if self._is_packed(folder):
            return super()._own_points(folder, every)
        return read_points(self.file(folder, _POINTS), cure_for(folder), every)

    def point_count(self, folder: str) -> int:
        return super().point_count(folder) if self._is_packed(folder) else len(self._records(folder))

    def point_colours(self, folder: str) -> Array:
        if self._is_packed(folder):
            return super().point_colours(folder)
        return self._records(folder)["colour"].copy()

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {_PARTS_FORMAT: self.parts_format}


def _format_2_from_1(data: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Its stops take their numbers as their ids, which leaves every derived seed as it was."""
    try:
        versions = {}
        for part, earlier in json.loads(inside(folder, f"{HISTORY}/versions.json").read_bytes()).items():
            kind, _, index = part.partition("/")
            versions[version_name(kind, int(index) + (kind == "joins"))] = list(map(dict, earlier))
    except (AttributeError, FileNotFoundError, TypeError, ValueError):
        versions = {}  # Format 1 allowed its history to be deleted.
    spec = data["spec"] | {"match_colour": bool(data["spec"]["match_colour"])}
    past = {"versions": versions, "former": {}, "extended": [], "changes": 0, "settled": None}
    absent = {"refined": {}, "use_refined": True, "spacings": []}
    return absent | data | {"method": 1, "spec": spec, "past": past}


def _refinements(data: dict[str, Any], world: World) -> dict[str, Any]:
    """Format 2 named what a refinement saw by its folder. One that has lapsed may show any stop."""
    owners, records = world.owners(), {}
    for part, record in data["refined"].items():
        if part in owners and record["sources"].items() <= data["parts"].items():
            sources = {owners[name]: seen for name, seen in record["sources"].items()}
            records[part] = record | {"owner": owners[part], "sources": sources}
        else:
            shown = record.get("stops") or world.remembered_ids
            records[part] = record | {"owner": "", "sources": dict.fromkeys(map(stop_owner, shown), "")}
    return records


def _format_3_from_2(data: dict[str, Any], folder: Path) -> dict[str, Any]:
    data = {"poses": [], "apart": []} | data
    spec = data["spec"] | {"stops": [dict(stop) for stop in data["spec"]["stops"]]}
    spec["true_size"] = False  # Its joins, with their edits and refinement, were made for a bound.
    if data["method"] == 1:
        # Today's method would turn its spheres another way.
        for stop, heading in zip(spec["stops"], data["headings"], strict=False):
            stop["heading"] = heading if stop.get("heading") is None else stop["heading"]
    world = World(folder, WorldSpec.from_json(spec), past=Past.from_json(data["past"]))
    world.spacings = list(map(float, data["spacings"]))
    world.poses = [None if pose is None else Pose.from_json(pose) for pose in data["poses"]]
    changed = {"spec": spec, "refined": _refinements(data, world), _PARTS_FORMAT: data["method"]}
    changed |= from_widths(world, data["safe_region"]).to_json()
    return data | world.graph.to_json(world.stop_ids) | changed


def converted(data: dict[str, Any], folder: Path) -> tuple[dict[str, Any], Callable[..., World]]:
    """Return a manifest of any format as one of today's, and the class of world that can read its parts."""
    if int(data["format"]) == 1:
        data = _format_2_from_1(data, folder)
    if "versions" in data["past"]:
        data = data | {"past": asdict(past_from_format_2(data))}
    if int(data["format"]) < 3:
        data = _format_3_from_2(data, folder)
    if _PARTS_FORMAT not in data:
        return data, World
    return data, partial(OlderWorld, parts_format={1: 1, 2: 2}[data[_PARTS_FORMAT]])
