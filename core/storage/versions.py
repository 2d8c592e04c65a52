"""The settings that a part had before each redo, so that it can be brought back. Blender reads these too."""

from dataclasses import replace
from typing import Any

from ..spec import Stop
from .world import Past, World, join_name, sphere_name, version_name

VERSIONED = {"spheres": ("seed", "heading"), "joins": ("join_seed",)}  # The fields of a stop, by part.


def past_at(world: World, stops: tuple[Stop, ...]) -> Past:
    """The world's past once these stops stand. Going back to a part's last version forgets that version."""
    before = {stop.id: stop for stop in world.past.settled or world.spec.stops}
    versions = {}
    for stop in stops:
        for kind, fields in VERSIONED.items():
            name = version_name(kind, stop.id)
            earlier = world.past.versions.get(name, [])
            was, now = (
                {key: getattr(one, key) for key in fields} for one in (before.get(stop.id, stop), stop)
            )
            if was != now:
                earlier = earlier[:-1] if earlier[-1:] == [now] else [*earlier, was]
            versions |= {name: earlier} if earlier else {}
    past = replace(world.past, versions=versions, settled=None)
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
