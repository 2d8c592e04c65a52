"""`world.json` and the finished parts it lists. Blender reads these too, so NumPy is all this may use."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import UserError
from ..route.line import Route, plan_route
from ..spec import WorldSpec
from ..types import Array, PointCloud
from .atomic import write_json
from .ply import read_points

FORMAT = 1
MANIFEST = "world.json"
SKY = "sky.png"
POINTS = "points.ply"
PANORAMA = "panorama.png"
REFINED = "refined"  # Holds a twin of each refined part's folder.


def sphere_name(index: int) -> str:
    return f"spheres/{index:03d}"


def join_name(index: int) -> str:
    """The join between sphere `index` and the next."""
    return f"joins/{index:03d}"


def part_names(spheres: int) -> list[str]:
    """In walking order."""
    return [name(index) for index in range(spheres) for name in (sphere_name, join_name)][:-1]


def cure_for(folder: str) -> str:
    """For a part's damaged files."""
    return f"{'Refine' if folder.startswith(REFINED) else 'Generate'} the world again; finished work is kept."


def inside(folder: Path, name: str) -> Path:
    """A file of the world. A folder from someone else must not lead anywhere outside itself."""
    path = folder / name
    if not path.resolve().is_relative_to(folder.resolve()):
        raise UserError(f"{name} leads outside the world folder {folder}.", "Replace it with a real file.")
    return path


@dataclass(frozen=True)
class Refined:
    """The record of one part's refinement."""

    revision: str  # A hash of its points.
    key: str  # Of all its inputs.
    sources: dict[str, str]  # The parts that were in view, and their revisions at the time.


@dataclass
class World:
    """A world folder, finished or not."""

    folder: Path
    spec: WorldSpec
    layout: str | None = None  # What `auto` chose.
    headings: list[float] = field(default_factory=list)  # Degrees, as used.
    spacings: list[float] = field(default_factory=list)  # Metres that each stop asked for.
    parts: dict[str, str] = field(default_factory=dict)  # Finished parts, and a hash of their points.
    safe_region: list[list[float]] = field(default_factory=list)  # Metres left and right of each route point.
    models: dict[str, str] = field(default_factory=dict)
    timings: dict[str, Any] = field(default_factory=dict)
    complete: bool = False
    refined: dict[str, Refined] = field(default_factory=dict)
    use_refined: bool = True

    @property
    def route(self) -> Route:
        return plan_route(self.spec, self.spacings)

    @property
    def stations(self) -> Array:
        return self.route.stations

    def file(self, *names: str) -> Path:
        return inside(self.folder, "/".join(names))

    def finished_parts(self) -> list[str]:
        return [name for name in part_names(len(self.spec.stops)) if name in self.parts]

    def refined_parts(self) -> list[str]:
        """A refinement lapses when a part that it saw changes, and counts again if that is brought back."""
        return [
            part
            for part in self.finished_parts()
            if part in self.refined
            and all(self.parts.get(name, seen) == seen for name, seen in self.refined[part].sources.items())
        ]

    def revisions(self) -> dict[str, str]:
        """Of each finished part as it is shown."""
        shown = self.refined_parts() if self.use_refined else []
        return self.parts | {part: self.refined[part].revision for part in shown}

    def shown(self, part: str) -> str:
        """The folder that holds a part's points and sheets as they are shown and exported."""
        return f"{REFINED}/{part}" if self.use_refined and part in self.refined_parts() else part

    def points(self, part: str) -> PointCloud:
        return self._read_points(self.shown(part))

    def coarse_points(self, part: str) -> PointCloud:
        """As generated, whatever has been refined."""
        return self._read_points(part)

    def _read_points(self, folder: str) -> PointCloud:
        return read_points(self.file(folder, POINTS), cure_for(folder))

    def require_complete(self) -> "World":
        if not self.complete:
            raise UserError(f"The world in {self.folder} is not finished.", "Generate it again to resume.")
        return self

    def save(self) -> None:
        write_json(
            self.file(MANIFEST),
            {
                "format": FORMAT,
                "complete": self.complete,
                "spec": self.spec.to_json(),
                "layout": self.layout,
                "stations": self.stations.tolist(),
                "headings": self.headings,
                "spacings": self.spacings,
                "parts": self.parts,
                "models": self.models,
                "timings": self.timings,
                "safe_region": self.safe_region,
                "refined": {part: asdict(record) for part, record in self.refined.items()},
                "use_refined": self.use_refined,
            },
        )


def open_world(folder: Path) -> World:
    path = inside(folder, MANIFEST)
    if not path.is_file():
        raise UserError(
            f"{folder} is not a world: it has no {MANIFEST}.", "Choose a generated world's folder."
        )
    try:
        data = json.loads(path.read_bytes())
        if data["format"] > FORMAT:
            raise UserError(
                f"The world in {folder} has format {data['format']}; this version reads format {FORMAT}.",
                "Update SphericalDreamer.",
            )
        world = World(
            folder,
            WorldSpec.from_json(data["spec"]),
            layout={None: None, "auto": "auto", "open": "open", "tunnel": "tunnel"}[data["layout"]],
            headings=[float(heading) for heading in data["headings"]],
            spacings=[float(spacing) for spacing in data.get("spacings", ())],
            parts={name: str(revision) for name, revision in data["parts"].items()},
            safe_region=np.array(data["safe_region"], float).reshape(-1, 2).tolist(),
            models=dict(data["models"]),
            timings=dict(data["timings"]),
            complete=bool(data["complete"]),
            refined={
                part: Refined(str(record["revision"]), str(record["key"]), dict(record["sources"]))
                for part, record in data.get("refined", {}).items()
            },
            use_refined=bool(data.get("use_refined", True)),
        )
        for stop in world.spec.stops:
            world.file(stop.panorama or stop.image or MANIFEST)
    except (AttributeError, KeyError, OverflowError, RecursionError, TypeError, ValueError) as error:
        raise UserError(
            f"{path} cannot be read ({error!r}).", "Restore it, or choose another folder."
        ) from error
    return world
