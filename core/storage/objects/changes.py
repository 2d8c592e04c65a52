"""`objects.json`: the objects that the user has moved, copied or deleted. Blender reads and writes it too.

A change whose object is not in the world now stays in the file, and counts again when the object is back.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from .outlines import Identity, matches
from .placements import Placement
from .records import Folder, identity_from, numbers, read_records, write_records

CHANGES = "objects.json"
AS_FOUND = (Placement(),)


@dataclass(frozen=True)
class Change:
    name: str
    identity: Identity
    placements: tuple[Placement, ...]  # None if it is deleted; several if it is copied.


def _change(data: dict[str, Any]) -> Change:
    placements = (
        Placement(**{name: numbers(values, 3) for name, values in place.items() if values is not None})
        for place in data["placements"]
    )
    if not (isinstance(name := data["name"], str) and name.strip()):
        raise ValueError("an object has no name")
    return Change(name, identity_from(data), tuple(placements))


def read_changes(world: Folder) -> list[Change]:
    cure = "Mend it, or delete it to put every object back where it was found."
    return read_records(world.users_file(CHANGES), "objects", _change, cure)


def store_changes(world: Folder, changes: Sequence[Change]) -> None:
    """Replace what was stored for these objects. The others' changes stay."""
    stored = read_changes(world)
    replaced = matches([old.identity for old in stored], [new.identity for new in changes]).values()
    kept = [old for index, old in enumerate(stored) if index not in replaced]
    records = [
        {"name": change.name, "placements": list(map(asdict, change.placements)), **asdict(change.identity)}
        for change in sorted([*kept, *changes], key=lambda change: change.name)
        if change.placements != AS_FOUND
    ]
    write_records(world.users_file(CHANGES), "objects", records)
