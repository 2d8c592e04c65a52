"""Open a world from its `world.json`. Blender does so too, so NumPy is all this may use."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..errors import UserError
from ..route.graph import Graph
from ..route.poses import Pose
from ..route.safe_region import SafeRegion
from ..spec import LAYOUTS, WorldSpec
from ..validation import MAX_COORDINATE
from .atomic import patiently
from .changes.past import Past
from .older.reading import converted
from .world import BACKUP, FORMAT, MANIFEST, SOURCES, Refined, Repainted, World, inside


def manifest_bytes(folder: Path) -> bytes:
    """Read `world.json`, or its backup if it is missing, blank or cut off. Empty if there is neither."""
    paths = (inside(folder, name) for name in (MANIFEST, BACKUP))
    text, backup = (patiently(path.read_bytes) if path.is_file() else b"" for path in paths)
    return backup if backup.startswith(text.strip(b"\0 \r\n")) else text


def _refined(record: dict[str, Any]) -> Refined:
    sources = {owner: str(seen) for owner, seen in record["sources"].items()}
    return Refined(str(record["owner"]), str(record["revision"]), str(record["key"]), sources)


def _repainted(record: dict[str, Any]) -> Repainted:
    return Repainted(str(record["base"]), str(record["key"]), str(record["revision"]))


def _world(folder: Path, data: dict[str, Any], make: Callable[..., World]) -> World:
    world = make(
        folder,
        WorldSpec.from_json(data["spec"]),
        layout={name: name for name in (None, *LAYOUTS)}[data["layout"]],
        headings=[float(heading) for heading in data["headings"]],
        spacings=[float(spacing) for spacing in data["spacings"]],
        poses=[None if pose is None else Pose.from_json(pose) for pose in data["poses"]],
        apart=list(map(str, data["apart"])),
        parts={name: str(revision) for name, revision in data["parts"].items()},
        safe_region=SafeRegion.from_json(data),
        models=dict(data["models"]),
        timings=dict(data["timings"]),
        complete=bool(data["complete"]),
        refined={part: _refined(record) for part, record in data["refined"].items()},
        use_refined=bool(data["use_refined"]),
        repainted={owner: _repainted(record) for owner, record in data.get("repainted", {}).items()},
        resting=list(map(str, data.get("resting", ()))),
        past=Past.from_json(data["past"]),
    )
    if len(set(world.stop_ids)) < len(world.stop_ids):
        raise ValueError("two stops have one id")
    if len(world.poses) not in (0, len(world.stop_ids)):
        raise ValueError("it has not one pose for each stop")
    if not all(0 < spacing <= MAX_COORDINATE for spacing in world.spacings):
        raise ValueError("a spacing is no distance")
    world.past.check(world.spec.stops)
    world.fixed_graph = Graph.from_json(data, world.stop_ids)
    world.aside = world.fixed_graph.aside
    for name in {stop.file or MANIFEST for stop in world.remembered_stops}:
        world.file(name)
    return world


def open_world(folder: Path) -> World:
    """Open one of any format. Nothing is written."""
    path, text = folder / MANIFEST, manifest_bytes(folder)
    if not text and path.is_file():
        raise UserError(
            f"{path} is empty.",
            f"Generate into this folder with the same prompts, or the pictures in {SOURCES}; edits are kept.",
        )
    if not text:
        raise UserError(
            f"{folder} is not a world: it has no {MANIFEST}.", "Choose a generated world's folder."
        )
    try:
        data = json.loads(text)
        if int(data["format"]) > FORMAT:
            raise UserError(
                f"The world in {folder} has format {data['format']}; this version has format {FORMAT}.",
                "Update SphericalDreamer.",
            )
        return _world(folder, *converted(data, folder))
    except (AttributeError, LookupError, OverflowError, RecursionError, TypeError, ValueError) as error:
        reason = f"{error} is missing or not known" if isinstance(error, KeyError) else error
        raise UserError(
            f"{path} cannot be read: {reason}.",
            "Mend it, or delete it and generate into this folder again."
            if (folder / "spheres").is_dir()
            else "Choose another folder.",
        ) from error
