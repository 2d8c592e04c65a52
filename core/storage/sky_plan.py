"""Which skies a world shows, how each is turned, and where. Blender reads this too, so it uses only NumPy."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..errors import UserError
from ..route.graph import Graph, Place
from .atomic import sha256_of, write_json
from .world import SKY, World, sphere_name

BACKDROP = "backdrop.png"  # In a sphere's folder: its sky alone, in its panorama's axes.
RADIANCE = "radiance.exr"  # Beside it, if the source was HDR: the same sky in linear light, with its range.
SKY_RECORD = "sky.json"  # How the first sphere was turned when `sky.png` was made, and that picture's hash.


@dataclass(frozen=True)
class SkyPlanOptions:
    """The settings of `skies_of`."""

    stride: float = 4.0  # m between the stops of a captured place that stand for it among other skies.


SKY_PLAN_OPTIONS = SkyPlanOptions()


@dataclass(frozen=True)
class Sky:
    path: Path
    yaw: float  # Degrees to turn the picture counter-clockwise into world axes.
    stop: int  # At whose station it is seen alone.
    owner: int  # In whose folder it lies: the stops of a captured place all show the first one's.

    @property
    def radiance(self) -> Path | None:
        path = self.path.with_name(RADIANCE)
        return path if self.path.name == BACKDROP and path.is_file() and not path.is_symlink() else None


def note_shared_sky(world: World, is_own_copy: bool = True) -> None:
    """Record that `sky.png` fits the first sphere as it is turned now, and whether it is that one's sky."""
    made = sha256_of(world.file(SKY)) if is_own_copy else None
    write_json(world.file(SKY_RECORD), {"yaw": world.yaw(0), "made": made})


def _shared_sky(world: World) -> tuple[Sky, bool]:
    """Return `sky.png`, and whether it is anything but a copy of the first stop's sky."""
    path, record = world.file(SKY), world.file(SKY_RECORD)
    if not (record.is_file() and path.is_file()):
        return Sky(path, 0.0, 0, 0), False
    try:
        noted = json.loads(record.read_bytes())
        since = world.yaw(0) - float(noted["yaw"]) if world.headings else 0.0
        return Sky(path, since, 0, 0), noted["made"] != sha256_of(path)
    except (KeyError, TypeError, ValueError) as error:
        raise UserError(f"{record} cannot be read ({error!r}).", "Delete it and generate again.") from error


def _standing_for(graph: Graph, place: Place) -> list[int]:
    """Pick the stops that stand for a place: where ways end, fork or leave it, and one in every stride."""
    if not place.is_captured:
        return list(place.stops)
    stops = np.array(place.stops)
    strides = graph.distances_from(place.stops[0])[stops] // SKY_PLAN_OPTIONS.stride
    turning = (stop for stop in place.stops if len(graph.links_at(stop)) != 2 or graph.joins_at(stop))
    return sorted({*stops[np.unique(strides, return_index=True)[1]].tolist(), *turning})


def skies_of(world: World) -> list[Sky]:
    """List them by stop. One alone is seen everywhere. Its file may be missing in an unfinished world."""
    shared, is_edited = _shared_sky(world)
    own = {}
    for place in world.graph.places:
        first = place.stops[0]
        if first < len(world.headings) and (path := world.file(sphere_name(first), BACKDROP)).is_file():
            own[place] = Sky(path, world.yaw(first), first, first)
    if is_edited or not own:
        return [shared]
    chosen = [sky for place, sky in own.items() if len(own) == 1 or world.spec.sky in place.stops]
    by_stop = {stop: sky for place, sky in own.items() for stop in _standing_for(world.graph, place)}
    return chosen or [replace(by_stop[stop], stop=stop) for stop in sorted(by_stop)]
