"""A world and the finished parts in its folder. Blender reads these too, so NumPy is all this may use."""

import json
import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..errors import UserError
from ..route.frames import Frame, point_of
from ..route.graph import Graph
from ..route.planning import plan_graph
from ..route.poses import Pose
from ..route.safe_region import SafeRegion
from ..spec import Stop, WorldSpec
from ..types import Array, PointCloud
from .atomic import PARTIAL_PREFIX, replacing
from .changes.past import Past
from .changes.revisions import placed_revision
from .objects.bare import healed_points
from .objects.catalogue import WorldObject, objects_in, placed_points
from .packed import Packed, open_packed, unpack_points

FORMAT = 3
MANIFEST = "world.json"
BACKUP = "world.backup.json"  # Takes over from a manifest that a crash or a sync has emptied.
SKY = "sky.png"
EXPOSURE = "exposure.json"  # The tones that every sphere is matched to.
POINTS = "points.npz"
ROUGH = f"{PARTIAL_PREFIX}rough.ply"  # Stands in for the first sphere while a job makes it.
PANORAMA = "panorama.png"
REMOVED = "removed.png"  # Where the rig and people were painted out of it.
PASSING = "passing.png"  # In a captured walk: where it shows something that the other photographs do not.
SKY_MASK = "sky.png"
WATER = "water.png"  # Where it shows open water.
REFINED = "refined"  # Holds a twin of each refined part's folder.
REPAINTED = "repainted"  # Holds parts as strokes have left them, in `<key>/<owner>`.
TOUCHED = "touched.npz"  # There: where they have changed it.
SOURCES = "sources"
LEDGER = "sources.json"  # What was done to the copies there.
PLACE = "place.json"  # In a part's folder: the hash of its points.
HISTORY = "history"  # Networks' results that were replaced. Nothing in it is the user's.
EDITS = "edits"  # The user's files that belong to no part of the world as it is now.
# Pictures of the world that commands leave in its folder.
EVALUATION, PREVIEW, PREVIEW_PAGE = "evaluation", "preview.png", "preview.html"
LAST_FINISHED = ".last-finished"  # The whole world, while a change to it is unfinished.
OWN_NAMES = re.compile(
    r"world(\.backup)?\.json|sky\.(png|json)|(steps|objects|clicks|by_hand|exposure|sources)\.json|\.lock|\.last-finished"
    r"|spheres|joins|refined|repainted|sources|history|edits|method-\d+",
    re.IGNORECASE,
)


def sphere_name(stop: int) -> str:
    return f"spheres/{stop:03d}"


def join_name(link: int) -> str:
    return f"joins/{link:03d}"


def is_join(part: str) -> bool:
    return part.startswith("joins")


def number_of(part: str) -> int:
    """Return a sphere's stop, or a join's link."""
    return int(part.rpartition("/")[2])


def stop_owner(stop_id: int) -> str:
    return f"stop-{stop_id}"


def cure_for(folder: str) -> str:
    """Say what to do about a part's damaged files."""
    if folder.startswith(REPAINTED):
        return (
            f"Delete the folder {folder.rpartition('/')[0]}, and generate the world again; strokes are kept."
        )
    return f"{'Refine' if folder.startswith(REFINED) else 'Generate'} the world again; finished work is kept."


def inside(folder: Path, name: str) -> Path:
    """Return a file of the world. A folder from someone else must not lead anywhere outside itself."""
    path = folder / name
    if not path.resolve().is_relative_to(folder.resolve()):
        raise UserError(f"{name} leads outside the world folder {folder}.", "Replace it with a real file.")
    return path


def check_output(path: Path) -> None:
    """Refuse to write a picture or an export over a file of any world."""
    # A link may lead into a world, or be one of its files.
    for spelled in (path.resolve(), path.parent.resolve() / path.name):
        for folder in spelled.parents:
            is_own = OWN_NAMES.fullmatch(spelled.relative_to(folder).parts[0])
            if is_own and any((folder / name).is_file() for name in (MANIFEST, BACKUP)):
                raise UserError(
                    f"{path} is among the own files of the world in {folder}.",
                    "Give another name, or another folder.",
                )


class Method(NamedTuple):
    """What a step's result depends on beside its inputs."""

    version: int = 0
    settings: str = ""  # A hash of its algorithms' options, and of how its networks run.


@dataclass(frozen=True)
class Refined:
    """The record of one part's refinement."""

    owner: str  # The stop or link whose part it refines.
    revision: str  # A hash of its points.
    key: str  # A hash of all its inputs.
    sources: dict[str, str]  # The owners of the parts that were in view, and their hashes at the time.


@dataclass(frozen=True)
class Repainted:
    """The record of one part as its strokes have left it."""

    base: str  # A hash of the points on which they were made.
    key: str  # A hash of all that went into the last of them.
    revision: str  # Names its points.


@dataclass
class World:
    """A world folder, finished or not. Its parts are stored in their own frames, and read in the world's."""

    folder: Path
    spec: WorldSpec
    layout: str | None = None  # What `auto` chose.
    headings: list[float] = field(default_factory=list)  # Degrees, as used.
    spacings: list[float] = field(default_factory=list)  # Metres that each stop asked for.
    poses: list[Pose | None] = field(default_factory=list)  # For each stop that was placed in a walk.
    apart: list[str] = field(default_factory=list)  # For each link that was tried in vain, a sentence on why.
    aside: list[int] = field(default_factory=list)  # The first stop of each place that no link leads to.
    parts: dict[str, str] = field(default_factory=dict)  # Finished parts, and a hash of their points.
    safe_region: SafeRegion = field(default_factory=SafeRegion)
    models: dict[str, str] = field(default_factory=dict)
    timings: dict[str, Any] = field(default_factory=dict)
    complete: bool = False
    refined: dict[str, Refined] = field(default_factory=dict)
    use_refined: bool = True
    repainted: dict[str, Repainted] = field(default_factory=dict)  # By owner.
    resting: list[str] = field(default_factory=list)  # A sentence on each stroke that cannot apply now.
    past: Past = field(default_factory=Past)
    # None lays the stops out along the spec's path.
    fixed_graph: Graph | None = field(default=None, compare=False, repr=False)
    announce: Callable[[str], None] = field(default=lambda _: None, compare=False, repr=False)
    before_access: Callable[[], None] = field(default=lambda: None, compare=False, repr=False)
    # A job gives this, for the name of each step.
    method_of: Callable[[str], Method] = field(default=lambda _: Method(), compare=False, repr=False)

    def __post_init__(self) -> None:
        stops = (replace(stop, id=self.spec.stop_id(index)) for index, stop in enumerate(self.spec.stops))
        self.spec = replace(self.spec, stops=tuple(stops))
        self._planned: tuple[object, Graph] | None = None

    @property
    def is_outdated(self) -> bool:
        """Tell whether an earlier method made its parts, which list no objects and change when rebuilt."""
        return False

    @property
    def stop_ids(self) -> list[int]:
        return [self.spec.stop_id(index) for index in range(len(self.spec.stops))]

    @property
    def remembered_stops(self) -> list[Stop]:
        """Return those that it has now, and then those that `undo` can bring back."""
        return [*self.spec.stops, *(stop for change in reversed(self.past.changes) for stop in change.stops)]

    @property
    def remembered_ids(self) -> set[int]:
        return {stop.id for stop in self.remembered_stops if stop.id is not None}

    @property
    def graph(self) -> Graph:
        """Return it as it was stored or, while a job learns spacings and poses, as far as those are known."""
        if self.fixed_graph:
            return self.fixed_graph
        plan, planned = (
            (self.spec, tuple(self.spacings), tuple(self.poses), True, tuple(self.aside)),
            self._planned,
        )
        if not planned or planned[0] != plan:
            planned = self._planned = plan, plan_graph(*plan)
        return planned[1]

    @property
    def stations(self) -> Array:
        return self.graph.stations

    @property
    def camera_heights(self) -> Array:
        """Return the (N,) metres from each station down to the ground."""
        poses = self.poses or [None] * len(self.spec.stops)
        return np.array([pose.height if pose else self.spec.eye_height for pose in poses])

    def yaw(self, stop: int) -> float:
        """Return the direction of a panorama's centre in the world, in degrees."""
        return self.graph.forward(stop) + self.headings[stop]

    def owners(self) -> dict[str, str]:
        """Name the stop or link that owns each folder. A sphere comes before the joins that lead from it."""
        ids, graph, owners = self.stop_ids, self.graph, {}
        for stop, stop_id in enumerate(ids):
            owners[sphere_name(stop)] = stop_owner(stop_id)
            for number, link in graph.links_at(stop).items():
                owners |= {join_name(number): f"join-{stop_id}-{ids[link.end]}"} if link.start == stop else {}
        return owners

    def owned(self) -> dict[str, str]:
        """Name the folder of each stop and link."""
        return {owner: part for part, owner in self.owners().items()}

    def planned_parts(self) -> list[str]:
        """List all that the finished world has. A link within one place has no join."""
        joins = self.graph.joins
        return [part for part in self.owners() if not is_join(part) or number_of(part) in joins]

    def finished_parts(self) -> list[str]:
        return [part for part in self.owners() if part in self.parts]

    def stops_of(self, part: str) -> tuple[int, ...]:
        """Return a sphere's stop, or the two that a join lies between."""
        return self.graph.links[number_of(part)].stops if is_join(part) else (number_of(part),)

    def eye_of(self, part: str) -> Array:
        """Return a sphere's station, or a join's middle."""
        return self.graph.links[number_of(part)].middle if is_join(part) else self.stations[number_of(part)]

    def world_from_part(self, part: str) -> Frame:
        """Return the frame of a part's files and its twin's: at its eye, for a sphere in its place's axes."""
        part = part.removeprefix(f"{REFINED}/")
        if part.startswith(REPAINTED):
            part = self.owned()[part.rpartition("/")[2]]
        yaw = 0.0 if is_join(part) else self.graph.place_of(number_of(part)).world_from_place.yaw
        return Frame(point_of(self.eye_of(part)), yaw)

    def file(self, *names: str) -> Path:
        self.before_access()
        return inside(self.folder, "/".join(names))

    def users_file(self, name: str) -> Path:
        """Return a file that holds for every version of the world, also for the last finished one."""
        return inside(self.folder.parent if self.folder.name == LAST_FINISHED else self.folder, name)

    def unlisted_sheets(self, folder: str) -> list[str]:
        """Name the files of a part's sheets, if it has no index of them."""
        return []

    def obsolete_files(self) -> tuple[str, ...]:
        """Name the files that a part or a twin may hold, and must lose when it is cleared or written anew."""
        return ()

    def refined_parts(self) -> list[str]:
        """A refinement lapses when a part that it saw changes or leaves, and counts again if that returns."""
        if not self.refined:
            return []
        owners = self.owners()
        hashes = {owner: self.parts.get(part) for part, owner in owners.items()}
        return [
            part
            for part, owner in owners.items()
            if part in self.parts and (record := self.refined.get(part)) and record.owner == owner
            if all(hashes.get(source, "") in (seen, None) for source, seen in record.sources.items())
        ]

    def base_hashes(self) -> dict[str, str]:
        """Name the points of each finished part as they are shown without strokes."""
        twins = {part: self.refined[part].revision for part in self.refined_parts() if self.use_refined}
        return {part: twins.get(part, self.parts[part]) for part in self.finished_parts()}

    def repainted_parts(self) -> dict[str, Repainted]:
        """A part that has been made again shows no strokes until they are applied to it."""
        if not self.repainted:
            return {}
        bases, owned = self.base_hashes(), self.owned()
        records = {owned[owner]: record for owner, record in self.repainted.items() if owner in owned}
        return {part: record for part, record in records.items() if record.base == bases.get(part)}

    def revisions(self) -> dict[str, str]:
        """Name each finished part as it is shown: which points, and where they stand."""
        hashes = self.base_hashes() | {part: one.revision for part, one in self.repainted_parts().items()}
        return {part: placed_revision(name, self.world_from_part(part)) for part, name in hashes.items()}

    def shown(self, part: str) -> str:
        """Return the folder that holds a part's points and sheets as they are shown and exported."""
        if record := self.repainted_parts().get(part):
            return f"{REPAINTED}/{record.key}/{self.owners()[part]}"
        return f"{REFINED}/{part}" if self.use_refined and part in self.refined_parts() else part

    def objects(self) -> list[WorldObject]:
        """List those of all finished parts as the user has placed them, the deleted ones too."""
        return [thing for part in self.finished_parts() for thing in objects_in(self, part)]

    def points(self, part: str) -> PointCloud:
        """Read them as they are shown, with each object where the user has put it."""
        objects = objects_in(self, part)
        return placed_points(
            healed_points(self, self.shown(part), self.stored_points(part), objects), objects
        )

    def stored_points(self, part: str, most: int | None = None) -> PointCloud:
        """Read them as they are shown, with each object where it was found."""
        return self.coarse_points(self.shown(part), most)

    def coarse_points(self, folder: str, most: int | None = None) -> PointCloud:
        """Read them as generated, whatever has been refined. With `most`, read an even sample, grown."""
        every = max(-(-self.point_count(folder) // most), 1) if most else 1
        cloud = self.world_from_part(folder).carry(self._own_points(folder, every))
        return replace(cloud, radii=cloud.radii * every**0.5) if every > 1 else cloud

    def _own_points(self, folder: str, every: int) -> PointCloud:
        with self._packed_points(folder) as stored:
            return unpack_points(stored, every)

    def point_count(self, folder: str) -> int:
        """Count the points of a part or a twin without reading them."""
        with self._packed_points(folder) as stored:
            return int(stored["count"][0])

    def point_colours(self, folder: str) -> Array:
        with self._packed_points(folder) as stored:
            return stored["colours"]

    def _packed_points(self, folder: str) -> AbstractContextManager[Packed]:
        return open_packed(self.file(folder, POINTS), cure_for(folder))

    def touched_points(self, part: str) -> PointCloud:
        """Read balls that cover what strokes have changed in a part, as it was and as it is."""
        if not (path := self.file(folder := self.shown(part), TOUCHED)).is_file():
            return PointCloud.none()
        with open_packed(path, cure_for(folder)) as stored:
            return self.world_from_part(part).carry(unpack_points(stored))

    def placed_coarse_points(self, part: str) -> PointCloud:
        """Read them as generated, but with each object where the user has put it."""
        return placed_points(self.coarse_points(part), objects_in(self, part, coarse=True))

    def require_complete(self) -> "World":
        if not self.complete:
            raise UserError(
                f"The world in {self.folder} is not finished.",
                "Resume it with `generate --out` and its folder.",
            )
        lacking = [name for name in self.planned_parts() if name not in self.parts]
        if lacking or len(self.headings) not in (0, len(self.spec.stops)):
            raise UserError(
                f"{self.folder / MANIFEST} does not list {lacking[0] if lacking else 'every heading'}.",
                "Mend it with `generate --out` and the world's folder; finished work is kept.",
            )
        return self

    def to_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "complete": self.complete,
            "spec": self.spec.to_json(),
            "layout": self.layout,
            "stations": self.stations.tolist(),
            **self.graph.to_json(self.stop_ids),
            "headings": self.headings,
            "spacings": self.spacings,
            "poses": [pose and asdict(pose) for pose in self.poses],
            "apart": self.apart,
            "parts": self.parts,
            "models": self.models,
            "timings": self.timings,
            "refined": {part: asdict(record) for part, record in self.refined.items()},
            "use_refined": self.use_refined,
            "repainted": {owner: asdict(record) for owner, record in self.repainted.items()},
            "resting": self.resting,
            "past": asdict(self.past),
            **self.safe_region.to_json(),
        }

    def save(self) -> None:
        """Only the spec is indented: that takes ten times as long, and a job saves after every part."""
        entries = (
            f"{json.dumps(key)}: {json.dumps(value, indent=1 if key == 'spec' else None)}"
            for key, value in self.to_json().items()
        )
        text = "{\n" + ",\n".join(entries) + "\n}\n"
        for name in (BACKUP, MANIFEST):
            with replacing(self.file(name)) as scratch:
                scratch.write_text(text, encoding="utf-8")
