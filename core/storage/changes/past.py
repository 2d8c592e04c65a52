"""A world's one list of changes, from which `undo` and `revert` both follow. Blender reads this too."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

from ...spec import Stop, stops_from_json
from .strokes import Stroke, StrokeChange, Strokes

CHANGES_KEPT = 10  # That `undo` can take back. Of older ones, only what `revert` needs is kept.
_VERSIONED = ("seed", "heading", "spacing", "join_seed")

Stops = tuple[Stop, ...]
Version = dict[str, Any]  # The settings of one part, as fields of the stop that holds them.


def version_name(part: str, stop_id: int | None, rank: int = 0) -> str:
    """Name a part wherever it moves: a sphere by its stop, and a join by the stop that it leads to.

    Of several joins that lead to one stop, each has its `rank` there.
    """
    return f"{part.partition('/')[0]}/stop-{stop_id}" + f"+{rank}" * bool(rank)


def linked_pairs(stops: Stops) -> set[tuple[int, int]]:
    """Return the numbers of the two stops of each link, the lower first."""
    return {
        (min(way.start, end), max(way.start, end)) for end, stop in enumerate(stops) for way in stop.ways(end)
    }


def _replaced_versions(was: Stop, now: Stop, index: int) -> dict[str, Version]:
    versions = {}
    if (was.seed, was.heading) != (now.seed, now.heading):
        sphere = {"seed": was.seed, "heading": was.heading, "spacing": was.spacing}
        versions[version_name("spheres", was.id)] = sphere
    for rank, (old, new) in enumerate(zip(was.ways(index), now.ways(index), strict=False)):
        if old.seed != new.seed:
            versions[version_name("joins", was.id, rank)] = {"join_seed": old.seed}
    return versions


@dataclass(frozen=True)
class StopsChange:
    """What one change to a world's stops or strokes replaced."""

    order: tuple[int | None, ...] = ()  # The ids before it. Empty once it can no longer be taken back.
    stops: Stops = ()  # Those that it altered or removed, as they were.
    # By `version_name`, the version that it replaced, or None where it brought one back.
    versions: dict[str, Version | None] = field(default_factory=dict)
    stroke: StrokeChange | None = None

    @classmethod
    def between(cls, before: Stops, after: Stops, reverts: bool = False) -> "StopsChange":
        order, now, versions = tuple(stop.id for stop in before), {stop.id: stop for stop in after}, {}
        altered = tuple(stop for stop in before if stop != now.get(stop.id))
        # When stops or links come, go or change places, the headings that are set only hold the others.
        if order == tuple(now) and linked_pairs(before) == linked_pairs(after):
            for index, stop in enumerate(before):
                versions |= _replaced_versions(stop, now[stop.id], index)
        return cls(order, altered, dict.fromkeys(versions) if reverts else versions)

    def taken_back(self, after: Stops) -> Stops:
        """Return the stops before this change, given those after it."""
        by_id = {stop.id: stop for stop in (*after, *self.stops)}
        return tuple(by_id[stop_id] for stop_id in self.order)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "StopsChange":
        stops = stops_from_json(data["stops"])
        versions = {
            name: None if version is None else {key: version[key] for key in _VERSIONED if key in version}
            for name, version in data["versions"].items()
        }
        stroke = StrokeChange.from_json(data["stroke"]) if data.get("stroke") else None
        return cls(tuple(map(int, data["order"])), stops, versions, stroke)


@dataclass(frozen=True)
class Command:
    """What a command that changes stops is known by when it is run again."""

    name: str
    options: str = ""  # A hash of them, if it has any.


@dataclass(frozen=True)
class Past:
    """What a world remembers of its changes."""

    changes: tuple[StopsChange, ...] = ()  # Oldest first.
    unfinished: Command | None = None  # It makes the last of them, and has not seen that through.
    former: dict[int, str] = field(default_factory=dict)  # Stops that have left, and a key of their source.
    extended: tuple[int, ...] = ()  # Stops that a command added.
    count: int = 0  # Of the changes that commands have ever seen through.
    strokes: Strokes = ()  # Oldest first. Each repaints what those before it have left.

    @property
    def last(self) -> StopsChange | None:
        """Return the last change, if it can be taken back."""
        return self.changes[-1] if self.changes and self.changes[-1].order else None

    @property
    def is_undoing(self) -> bool:
        return self.unfinished is not None and self.unfinished.name == "undo"

    def versions(self) -> dict[str, list[Version]]:
        """List by `version_name` what `revert` can bring back, oldest first."""
        versions = defaultdict(list)
        for change in self.changes:
            for name, version in change.versions.items():
                versions[name] = versions[name][:-1] if version is None else [*versions[name], version]
        return {name: earlier for name, earlier in versions.items() if earlier}

    def with_change(self, before: Stops, after: Stops, command: Command | None) -> "Past":
        """Add a change, which is unfinished until `seen_through`. One of `generate` counts at once."""
        change = StopsChange.between(before, after, command is not None and command.name == "revert")
        past = replace(self, changes=(*self.changes, change), unfinished=command)
        if command:
            return past
        # `generate` keeps nothing of a stop that it lets go.
        lets_go = not {stop.id for stop in after}.issuperset(change.order)
        return self if before == after else past.shortened(after, 0 if lets_go else CHANGES_KEPT)

    def with_stroke(self, index: int, stroke: Stroke | None, stops: Stops) -> "Past":
        """Put a stroke in the place of another, or after the last. None drops one."""
        was = self.strokes[index] if index < len(self.strokes) else None
        change = replace(StopsChange.between(stops, stops), stroke=StrokeChange(index, was, not stroke))
        strokes = (*self.strokes[:index], *([stroke] if stroke else []), *self.strokes[index + 1 :])
        past = replace(self, changes=(*self.changes, change), count=self.count + 1, strokes=strokes)
        return past.shortened(stops, CHANGES_KEPT)

    def without_last_stroke(self) -> "Past":
        """Take back the last change, which is one to the strokes."""
        assert self.last and self.last.stroke
        return replace(self, changes=self.changes[:-1], strokes=self.last.stroke.taken_back(self.strokes))

    def rearranged(self, before: Stops, after: Stops) -> "Past":
        """Let the last change take in that the world has put its stops in another order."""
        if not (last := self.last) or before == after:
            return self
        change = StopsChange.between(last.taken_back(before), after)
        return replace(
            self, changes=(*self.changes[:-1], replace(last, order=change.order, stops=change.stops))
        )

    def given_up(self) -> "Past":
        return replace(self, changes=self.changes[:-1], unfinished=None)

    def seen_through(self, stops: Stops) -> "Past":
        """End the unfinished change, which led to `stops`. An undo leaves with the change that it undid."""
        if not self.unfinished:
            return self
        if self.changes[-1].taken_back(stops) == stops:
            return self.given_up()
        added = [stop.id for stop in stops if stop.id is not None and stop.id not in self.changes[-1].order]
        changes = self.changes[:-2] if self.is_undoing else self.changes
        past = Past(changes, None, self.former, (*self.extended, *added), self.count + 1, self.strokes)
        return past.shortened(stops, CHANGES_KEPT)

    def shortened(self, stops: Stops, kept: int) -> "Past":
        """Let `undo` reach only the last `kept` changes. A stop that cannot return loses its versions."""
        first = max(len(self.changes) - kept, 0)
        older, recent = self.changes[:first], self.changes[first:]
        ids = {stop.id for stop in stops}.union(*(change.order for change in recent))
        names = {version_name(kind, stop_id) for kind in ("spheres", "joins") for stop_id in ids}
        versions = (
            {name: one for name, one in change.versions.items() if name.partition("+")[0] in names}
            for change in older
        )
        return replace(self, changes=(*(StopsChange(versions=left) for left in versions if left), *recent))

    def check(self, stops: Stops) -> None:
        """Raise `LookupError` or `ValueError` unless the changes lead to `stops`."""
        for change in reversed(self.changes):
            stops = change.taken_back(stops)
        if self.unfinished and not self.last:
            raise ValueError("its unfinished change is not listed")

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Past":
        return cls(
            tuple(map(StopsChange.from_json, data["changes"])),
            Command(**data["unfinished"]) if data["unfinished"] else None,
            {int(stop_id): str(source) for stop_id, source in data["former"].items()},
            tuple(map(int, data["extended"])),
            int(data["count"]),
            tuple(map(Stroke.from_json, data.get("strokes", ()))),
        )
