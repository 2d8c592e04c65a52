"""The settings of a world's parts, and what they were before their changes. Blender reads this too."""

from dataclasses import replace
from typing import Any

from ...errors import UserError
from ..manifest import open_world
from ..world import LAST_FINISHED, World, is_join, join_name, number_of, sphere_name
from .past import Stops, StopsChange, Version, linked_pairs, version_name

# How a change to each field of a stop, and of a link, is named.
_SPHERE_WORDS = {
    "keep": "turn sphere",
    "leave_by": "turn sphere",
    "offset": "move sphere",
    "seed": "redo sphere",
    "heading": "turn sphere",
    "name": "name of sphere",
    "view": "start view of sphere",
    "labels": "labels of sphere",
}
_LINK_WORDS = {"layout": "layout of link", "seed": "redo join"}


def require_part(world: World, kind: str, number: int) -> str:
    """Return the name of a "sphere", or of the part on a "join" or "link"."""
    count = len(world.spec.stops if kind == "sphere" else world.graph.links)
    if not 0 <= number < count:
        raise UserError(f"The world has no {kind} {number}.", f"It has {count}, counted from 0.")
    return sphere_name(number) if kind == "sphere" else join_name(number)


def with_settings(world: World, part: str, **settings: Any) -> Stops:
    """Return the stops with some of a part's settings changed. Those of a join are `link` and `join_seed`."""
    spec, number = world.spec, number_of(part)
    if not is_join(part):
        return spec.with_stop(number, replace(spec.stops[number], **settings)).stops
    way = spec.way(number)
    way = replace(way, layout=settings.get("link", way.layout), seed=settings.get("join_seed", way.seed))
    return spec.with_way(number, way).stops


def holder_of(world: World, part: str) -> int:
    """Return the stop that holds a part's settings: a sphere's own, or the one that a join leads to."""
    return world.stops_of(part)[-1]


def name_of_versions(world: World, part: str) -> str:
    index = holder_of(world, part)
    rank = number_of(part) - [end for end, _ in world.spec.links].index(index) if is_join(part) else 0
    return version_name(part, world.spec.stop_id(index), rank)


def previous_versions(world: World, part: str) -> list[Version]:
    """List the settings that each redo of a part replaced, oldest first."""
    return world.past.versions().get(name_of_versions(world, part), [])


def stopped_change(world: World) -> StopsChange | None:
    """Return the change that a command left half made."""
    return world.past.last if world.past.unfinished and not world.complete else None


def without_stopped_change(world: World) -> World:
    """Return the world that the next change starts from. One that lacked only its last act counts as made."""
    if not (change := stopped_change(world)):
        return replace(world, past=world.past.seen_through(world.spec.stops))
    spec, kept = world.spec.with_stops(change.taken_back(world.spec.stops)), world.file(LAST_FINISHED)
    was = open_world(kept) if kept.is_dir() else None
    if not was or was.spec.stops != spec.stops:
        was = World(world.folder, spec)  # How it stood is no longer known.
    return replace(was, folder=world.folder, spec=spec, past=world.past.given_up())


def last_change(world: World) -> str | None:
    """Say in a few words what `undo` would take back."""
    if not (change := world.past.last):
        return None
    if change.stroke:
        return change.stroke.words
    states = change.taken_back(world.spec.stops), world.spec.stops
    before, after = reversed(states) if world.past.is_undoing else states
    old, new = ({stop.id: index for index, stop in enumerate(stops)} for stops in (before, after))
    gone, added = [old[k] for k in old if k not in new], [new[k] for k in new if k not in old]
    if places := gone or added:
        verb = "replace" if gone and added else "remove" if gone else "add"
        return f"{verb} sphere {places[0]}" if len(places) == 1 else f"{verb} {len(places)} spheres"
    if old != new:
        return "reorder spheres"
    if pairs := linked_pairs(before) ^ linked_pairs(after):
        verb = "link" if min(pairs) in linked_pairs(after) else "unlink"
        return "{} spheres {} and {}".format(verb, *min(pairs)) if len(pairs) == 1 else "links between stops"
    ways = ([way for k, stop in enumerate(stops) for way in stop.ways(k)] for stops in (before, after))
    for things, words in (
        (zip(*ways, strict=True), _LINK_WORDS),
        (zip(before, after, strict=True), _SPHERE_WORDS),
    ):
        things = list(things)
        for name, verb in words.items():
            changed = [k for k, (was, now) in enumerate(things) if getattr(was, name) != getattr(now, name)]
            if len(changed) == 1:
                return f"{verb} {changed[0]}"
    return "the unfinished change" if before == after else "settings of stops"


def require_loose(world: World, stop: int) -> None:
    """Refuse to move or turn a sphere of a captured walk."""
    if world.graph.place_of(stop).is_captured:
        raise UserError(
            f"Sphere {stop} stands as it was photographed, so it cannot be moved or turned alone.",
            "To free it from its walk, give its links the layout open.",
        )
