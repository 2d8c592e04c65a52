"""Which skies a world shows, how each is turned, and where. NumPy only: Blender reads this too."""

import hashlib
import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..errors import UserError
from ..geometry.projection import lengths
from ..types import Array
from .atomic import write_json
from .world import SKY, World, sphere_name

BACKDROP = "backdrop.png"  # In a sphere's folder: its sky alone, in its panorama's axes.
RADIANCE = "radiance.exr"  # Beside it, if the source was HDR: the same sky in linear light, with its range.
HOLD = 0.1  # Of a link, at each end, in which the sky is still wholly that stop's.
SOFTNESS = 0.5  # m. Links that are this close to being the nearest count too, so a bend has no jump.
WALK_STRIDE = 4.0  # m between the stops of a captured walk that stand for it among other skies.
SKY_RECORD = "sky.json"  # How the first sphere was turned when `sky.png` was made, and that picture's hash.


@dataclass(frozen=True)
class Sky:
    path: Path
    yaw: float  # Degrees to turn the picture counter-clockwise into world axes.
    sphere: int  # At whose station it is seen alone.
    owner: int  # In whose folder it lies: the stops of a captured walk all show the first one's.

    @property
    def radiance(self) -> Path | None:
        path = self.path.with_name(RADIANCE)
        return path if self.path.name == BACKDROP and path.is_file() and not path.is_symlink() else None


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def note_shared_sky(world: World, is_own_copy: bool = True) -> None:
    """Record that `sky.png` fits the first sphere as it is turned now, and whether it is that one's sky."""
    made = _digest(world.file(SKY)) if is_own_copy else None
    write_json(world.file(SKY_RECORD), {"yaw": world.yaw(0), "made": made})


def _shared_sky(world: World) -> tuple[Sky, bool]:
    """`sky.png`, and whether it is the user's or an older version's rather than a copy of the first sky."""
    path, record = world.file(SKY), world.file(SKY_RECORD)
    if not (record.is_file() and path.is_file()):
        return Sky(path, 0.0, 0, 0), False
    try:
        noted = json.loads(record.read_bytes())
        since = world.yaw(0) - float(noted["yaw"]) if world.headings else 0.0
        return Sky(path, since, 0, 0), noted["made"] != _digest(path)
    except (KeyError, TypeError, ValueError) as error:
        raise UserError(f"{record} cannot be read ({error!r}).", "Delete it and generate again.") from error


def places_of(world: World) -> list[range]:
    """The stops that share a sky: those of a captured walk, or one alone."""
    walks = {index: walk for walk in world.walks for index in walk}
    places = (walks.get(index, range(index, index + 1)) for index in range(len(world.spec.stops)))
    return list(dict.fromkeys(places))


def _outline(stations: Array, place: range) -> list[int]:
    """Its ends, and a stop every few strides."""
    walked = np.cumsum([0, *lengths(np.diff(stations[place.start : place.stop], axis=0))])
    firsts = np.unique(walked // WALK_STRIDE, return_index=True)[1]
    return sorted({*(place.start + firsts).tolist(), place[-1]})


def skies_of(world: World) -> list[Sky]:
    """In walking order. One alone is seen everywhere. Its file may be missing while a world is being made."""
    shared, is_edited = _shared_sky(world)
    route = world.route
    own = {
        place: Sky(path, route.yaw(place.start) + world.headings[place.start], place.start, place.start)
        for place in places_of(world)
        if place.start < len(world.headings)
        and (path := world.file(sphere_name(place.start), BACKDROP)).is_file()
    }
    if is_edited or not own:
        return [shared]
    chosen = [sky for place, sky in own.items() if len(own) == 1 or world.spec.sky in place]
    return chosen or [
        replace(sky, sphere=index) for place, sky in own.items() for index in _outline(route.stations, place)
    ]


def progress_along(stations: Array, positions: Array) -> Array:
    """How far along (N, 3) stations some (..., 2 or 3) positions lie, seen from above: from 0 to N - 1."""
    plan = np.asarray(positions, float)[..., :2]
    nearest, total, weight = (np.full(plan.shape[:-1], start) for start in (np.inf, 0.0, 0.0))
    for index, (start, link) in enumerate(
        zip(stations[:, :2], np.diff(stations[:, :2], axis=0), strict=False)
    ):
        share = np.clip((plan - start) @ link / max(link @ link, 1e-9), 0, 1)
        distance = lengths(plan - start - share[..., None] * link)
        nearer = np.minimum(nearest, distance)
        old, new = np.exp((nearer - nearest) / SOFTNESS), np.exp((nearer - distance) / SOFTNESS)
        nearest, total, weight = nearer, old * total + new * (index + share), old * weight + new
    return total / np.maximum(weight, 1)


def weights_at(stations: Array, position: Array) -> Array:
    """(N,) shares of each station's sky. They sum to 1, and at most two neighbours have any."""
    apart = np.abs(progress_along(stations, position) - np.arange(len(stations)))
    share = np.clip((1 - HOLD - apart) / (1 - 2 * HOLD), 0, 1)
    return share * share * (3 - 2 * share)
