"""`by_hand.json`: photographs that the user has placed, and lengths that they know. Blender reads it too.

Stops go by their ids, and all is measured from photographs, so an entry holds wherever its site is put.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any, TypeVar

import numpy as np

from ...route.poses import BY_EYE_HEIGHT, BY_GPS, BY_LENGTH, GUESSED
from ...spec import Point
from ..objects.records import numbers, read_records, write_records
from ..world import World

BY_HAND = "by_hand.json"
_KEY = "by_hand"
_SCALES = {
    BY_LENGTH: "is set by a known length. By that, the camera was {:.2f} m high.",
    BY_GPS: "rests on GPS. By that, the camera was {:.2f} m high.",
    BY_EYE_HEIGHT: "is a guess, unless you know that the camera was {:.2f} m above the ground.",
    GUESSED: "is a guess: too little of the ground under the camera was matched.",
}


@dataclass(frozen=True)
class Ruler:
    """How large a site was when an entry was measured in it, as seen from one of its stops."""

    height: float  # m of that camera over the ground
    stops: tuple[tuple[int, float], ...] = ()  # Others nearby, and the metres to each.


@dataclass(frozen=True)
class Placing:
    """Where one photograph was taken, in the level frame of another, whose centre looks along +X."""

    stop: int
    beside: int
    at: Point  # m ahead, left and up
    turn: float  # Degrees from the other's centre leftward to its own.
    ruler: Ruler  # From `beside`.

    @property
    def stops(self) -> tuple[int, int]:
        return self.stop, self.beside


@dataclass(frozen=True)
class End:
    stop: int
    at: Point  # m ahead, left and up, in the photograph's own frame.


@dataclass(frozen=True)
class Length:
    metres: float  # As it truly is.
    ends: tuple[End, End]
    ruler: Ruler  # From the stop of the first end.

    @property
    def stops(self) -> tuple[int, int]:
        return self.ends[0].stop, self.ends[1].stop


Entry = Placing | Length
Kind = TypeVar("Kind", bound=Entry)


def _known(data: dict[str, Any], kind: Any) -> dict[str, Any]:
    if unknown := sorted(data.keys() - {field.name for field in fields(kind)}):
        raise ValueError(f'"{unknown[0]}" is not known')
    return data


def _id(value: Any) -> int:
    if float(value) != int(value):
        raise ValueError(f"{value} is not the id of a stop")
    return int(value)


def _metres(value: Any) -> float:
    if (metres := numbers([value], 1)[0]) <= 0:
        raise ValueError(f"{value} is not a length")
    return metres


def _entry(data: dict[str, Any]) -> Entry:
    ruler = _known(data["ruler"], Ruler)
    ruler = Ruler(_metres(ruler["height"]), tuple((_id(k), _metres(m)) for k, m in ruler.get("stops", ())))
    if "ends" in data:
        first, second = (End(_id(end["stop"]), numbers(end["at"], 3)) for end in _known(data, Length)["ends"])
        if first == second:
            raise ValueError("a length has the same point at both ends")
        return Length(_metres(data["metres"]), (first, second), ruler)
    stop, beside = (_id(_known(data, Placing)[name]) for name in ("stop", "beside"))
    if stop == beside:
        raise ValueError(f"stop {stop} stands beside itself")
    return Placing(stop, beside, numbers(data["at"], 3), numbers([data["turn"]], 1)[0], ruler)


def read_by_hand(world: World) -> list[Entry]:
    """The oldest comes first."""
    cure = "Mend it, or delete it to take back every placing and every length."
    return read_records(world.users_file(BY_HAND), _KEY, _entry, cure)


def write_by_hand(world: World, entries: Sequence[Entry]) -> None:
    write_records(world.users_file(BY_HAND), _KEY, list(map(asdict, entries)))


def given_for(world: World, sphere: int, kind: type[Kind]) -> Kind | None:
    """Return the last placing of a sphere in its site, or the length by which that site is scaled."""
    site = set(map(world.spec.stop_id, world.graph.place_of(sphere).stops))
    given = [entry for entry in read_by_hand(world) if isinstance(entry, kind) and site >= set(entry.stops)]
    own = (one for one in reversed(given) if kind is Length or one.stops[0] == world.spec.stop_id(sphere))
    return next(own, None)


def scale_note(world: World, sphere: int) -> str:
    """Say what the scale of a sphere's site rests on."""
    stops, pose = world.graph.place_of(sphere).stops, world.poses[sphere]
    basis = _SCALES.get(pose.scale if pose else "", _SCALES[BY_EYE_HEIGHT])
    height = np.median(world.camera_heights[list(stops)])
    return f"The scale of spheres {stops[0]} to {stops[-1]} {basis.format(height)}"
