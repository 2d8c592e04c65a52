"""What a world and its parts were before each change, so that it can be taken back. Blender reads this."""

from dataclasses import replace
from typing import Any

from ...errors import UserError
from ...spec import Stop
from ..world import World, join_name, sphere_name
from .past import Past, version_name

VERSIONED = {"spheres": ("seed", "heading"), "joins": ("join_seed",)}  # The fields of a stop, by part.
CHANGES_KEPT = 10
# How a change to each field of a stop is named. A join's number is that of the sphere before it.
_CHANGES = {
    "offset": "move sphere {sphere}",
    "link": "layout of link {join}",
    "seed": "redo sphere {sphere}",
    "heading": "turn sphere {sphere}",
    "join_seed": "redo join {join}",
}


def _earlier_at(world: World, stops: tuple[Stop, ...]) -> tuple[tuple[Stop, ...], ...]:
    earlier, before = world.past.earlier, world.past.settled or world.spec.stops
    if before == stops:
        return earlier
    return (
        earlier[:-1]
        if world.past.undoing and earlier[-1:] == (stops,)
        else (*earlier, before)[-CHANGES_KEPT:]
    )


def past_at(world: World, stops: tuple[Stop, ...]) -> Past:
    """The world's past once these stops stand. Going back to a part's last version forgets that version."""
    before = {stop.id: stop for stop in world.past.settled or world.spec.stops}
    arrangements = _earlier_at(world, stops)
    known = {stop.id for kept in (*arrangements, stops) for stop in kept}
    names = {version_name(kind, stop_id) for kind in VERSIONED for stop_id in known}
    versions = {name: earlier for name, earlier in world.past.versions.items() if name in names}
    # When stops come, go or change places, the headings that are set only hold the others as they were.
    for stop in stops if list(before) == [stop.id for stop in stops] else ():
        for kind, fields in VERSIONED.items():
            name = version_name(kind, stop.id)
            earlier = versions.pop(name, [])
            was, now = ({key: getattr(one, key) for key in fields} for one in (before[stop.id], stop))
            if was != now:
                earlier = earlier[:-1] if earlier[-1:] == [now] else [*earlier, was]
            versions |= {name: earlier} if earlier else {}
    past = replace(world.past, versions=versions, earlier=arrangements, settled=None, undoing=False)
    if world.past.settled in (None, stops) or stops != world.spec.stops:
        return past
    added = (stop_id for stop_id in world.stop_ids if stop_id not in before)
    return replace(past, extended=(*past.extended, *added), changes=past.changes + 1)


def previous_versions(world: World) -> dict[str, list[dict[str, Any]]]:
    """For each part's name, the fields of its stop that each redo replaced, oldest first."""
    versions = past_at(world, world.spec.stops).versions
    return {
        part: versions[version_name(kind, stop_id)]
        for index, stop_id in enumerate(world.stop_ids)
        for kind, part in (("spheres", sphere_name(index)), ("joins", join_name(index - 1)))
        if version_name(kind, stop_id) in versions and (index or kind == "spheres")
    }


def _spheres(places: list[int]) -> str:
    return f"sphere {places[0]}" if len(places) == 1 else f"{len(places)} spheres"


def last_change(world: World) -> str | None:
    """In a few words, what `undo` would take back."""
    if not (before := world.past.settled or next(reversed(world.past.earlier), None)):
        return None
    old, new = [stop.id for stop in before], world.stop_ids
    gone, added = (
        [k for k, one in enumerate(ids) if one not in other]
        for ids, other in ((old, set(new)), (new, set(old)))
    )
    if gone or added:
        return f"{'replace' if gone and added else 'remove' if gone else 'add'} {_spheres(gone or added)}"
    if old != new:
        return "reorder spheres"
    for name, words in _CHANGES.items():
        changed = [
            k for k, stop in enumerate(world.spec.stops) if getattr(stop, name) != getattr(before[k], name)
        ]
        if len(changed) == 1:
            return words.format(sphere=changed[0], join=changed[0] - 1)
    return "settings of stops"


def require_loose(world: World, index: int) -> None:
    """Before a sphere is moved or turned."""
    if world.in_walk(index):
        raise UserError(
            f"Sphere {index} stands as it was photographed, so it cannot be moved or turned alone.",
            "To free it from its walk, give its links the layout open.",
        )
