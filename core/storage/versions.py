"""The settings that a part had before each redo, so that it can be brought back."""

import json
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from ..errors import UserError
from ..spec import Stop, WorldSpec
from .atomic import write_json
from .world import World, join_name, sphere_name

_FILE = "history/versions.json"


def previous_versions(world: World) -> dict[str, list[dict[str, Any]]]:
    """For each part's name, the fields of its stop that each redo replaced, oldest first."""
    path = world.file(_FILE)
    try:
        stored = json.loads(path.read_text(encoding="utf-8")) if path.is_file() else {}
        return {name: [dict(version) for version in versions] for name, versions in stored.items()}
    except (AttributeError, TypeError, ValueError) as error:
        raise UserError(
            f"{path} cannot be read ({error!r}).", "Delete it; the world is not affected."
        ) from error


def note_versions(before: WorldSpec, world: World) -> None:
    """Remember the settings that the world's spec replaces. Going back to the last version forgets it."""
    versions = previous_versions(world)
    noted = json.dumps(versions)
    for index, (old, new) in enumerate(zip_longest(before.stops, world.spec.stops)):
        for name, fields in (
            (sphere_name(index), ("seed", "heading")),
            (join_name(index - 1), ("join_seed",)),
        ):
            if not (old and new and _source(old) == _source(new)):
                versions.pop(name, None)
                continue
            was, now = ({field: getattr(stop, field) for field in fields} for stop in (old, new))
            if was != now:
                earlier = versions.get(name, [])
                versions[name] = earlier[:-1] if earlier[-1:] == [now] else [*earlier, was]
    if json.dumps(versions) != noted:
        write_json(world.file(_FILE), versions)


def _source(stop: Stop) -> Stop:
    return replace(stop, seed=None, heading=None, join_seed=None)
